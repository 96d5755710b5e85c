cmake_minimum_required(VERSION 3.22)
project(tenon VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Pattern rewrites for tensor graphs, each checked numerically")

option(TENON_TESTS "Build the tests" ON)
option(TENON_PYTHON "Build the Python package" OFF)
option(TENON_WERROR "Treat compiler warnings as errors" OFF)
set(TENON_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)
# GCC 12 reports these inside std::optional, std::variant and std::string when it optimises.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized$<SEMICOLON>-Wno-restrict>)
if(TENON_WERROR)
  add_compile_options(-Werror)
endif()
if(TENON_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -D_GLIBCXX_ASSERTIONS")
  if(TENON_SANITIZE STREQUAL thread)
    # Its runs are too short to repay optimisation.
    set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g1")
  endif()
  add_compile_options(-fsanitize=${TENON_SANITIZE} -fno-sanitize-recover=all)
  # These are slow to compile, and AddressSanitizer stops at nearly all that they would.
  add_compile_options(-fno-sanitize=null,object-size,vptr)
  add_link_options(-fsanitize=${TENON_SANITIZE})
endif()

include(cmake/helpers.cmake)
if(TENON_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
endif()

add_subdirectory(kernels)
add_subdirectory(engine)
add_subdirectory(patterns)
add_subdirectory(tools)
include(cmake/install.cmake)
if(TENON_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
