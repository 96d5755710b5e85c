find_package(Boost REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)

add_subdirectory(report)
if(NOT SKBUILD)
  add_subdirectory(benchmark)
  add_subdirectory(cases)
  add_subdirectory(library)
endif()

file(GLOB sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(tenon ${sources})
tenon_unify_by_folder(tenon ${sources})
target_link_libraries(tenon PRIVATE tenon_report Boost::headers CLI11::CLI11)
target_compile_definitions(tenon PRIVATE TENON_VERSION="${PROJECT_VERSION}")

# Graphs of small tensors spend a third of their time in glibc's malloc. Sanitizers bring their own.
if(NOT TENON_SANITIZE AND NOT SKBUILD)
  pkg_check_modules(JEMALLOC REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(tenon PRIVATE PkgConfig::JEMALLOC)
endif()

if(TENON_PYTHON)
  add_subdirectory(python)
endif()
