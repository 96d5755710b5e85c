find_package(Catch2 REQUIRED)

add_library(tenon_test_main OBJECT main.cc)
target_include_directories(tenon_test_main PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_test_main PUBLIC Catch2::Catch2)
# Assertion macros are slow to optimise, and the time is spent in the libraries anyway.
target_compile_options(tenon_test_main PUBLIC -O0)
target_compile_definitions(tenon_test_main PUBLIC CATCH_CONFIG_FAST_COMPILE)

# One program of the tests below `folder`, named test_FOLDER.
function(tenon_tests folder)
  string(REPLACE "/" "_" name test_${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${name} ${sources})
  tenon_unify_by_folder(${name} ${sources})
  target_link_libraries(${name} PRIVATE tenon_test_main ${ARGN})
  add_test(NAME ${folder} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

tenon_tests(kernels tenon_kernels)
foreach(part support graph interpreter check rewrite)
  tenon_tests(engine/${part} tenon_engine)
endforeach()
tenon_tests(engine/formats tenon_engine tenon_onnx_proto)
tenon_tests(engine/ops tenon_engine tenon_onnx_proto)
foreach(part driver match expression yaml authoring fuzz prove)
  tenon_tests(patterns/${part} tenon_patterns)
endforeach()
add_test(NAME rules/proofs COMMAND test_patterns_prove [shipped] WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
tenon_tests(rules tenon_patterns tenon_onnx_proto)

add_test(NAME rules/examples COMMAND tenon test)
add_test(NAME rules/lint COMMAND tenon lint --strict)
file(GLOB showcase CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.yaml patterns/yaml/data/*.yaml)
list(FILTER showcase EXCLUDE REGEX any_scale)  # wrong on purpose
add_test(NAME language/examples COMMAND tenon test ${showcase})
add_test(NAME language/fuzz COMMAND tenon fuzz ${showcase} --cases 100)
add_test(NAME rules/fuzz COMMAND tenon fuzz --seed 1 --cases 1000)
add_test(NAME rules/fuzz-whole COMMAND tenon fuzz default --whole --seed 1 --cases 500)

if(TENON_PYTHON)
  foreach(folder install python)
    add_test(NAME ${folder} COMMAND Python::Interpreter -m pytest -q tests/${folder}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_property(TEST ${folder} PROPERTY ENVIRONMENT
      TENON_BUILD=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  endforeach()
  set_tests_properties(install PROPERTIES LABELS slow)
endif()
add_subdirectory(libfuzzer)

add_test(NAME vendor COMMAND ${PROJECT_SOURCE_DIR}/tools/scripts/onnxruntime-python
                             -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/vendor)
set_tests_properties(vendor PROPERTIES ENVIRONMENT TENON=$<TARGET_FILE:tenon>)

foreach(folder docs tools)
  add_test(NAME ${folder} COMMAND /usr/bin/python3 -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT TENON=$<TARGET_FILE:tenon>)
endforeach()

add_test(NAME judges COMMAND ${PROJECT_SOURCE_DIR}/tools/scripts/onnxruntime-python
                             -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/judges)
set_tests_properties(judges PROPERTIES ENVIRONMENT TENON=$<TARGET_FILE:tenon>)

# The quick tier leaves these out. Their cost makes them start first, so that the cores end together.
set_tests_properties(tools judges rules/proofs rules/fuzz patterns/prove patterns/fuzz
                     PROPERTIES LABELS slow COST 1000)
set_tests_properties(tools PROPERTIES COST 2000)
