# For the judges in tests/judges, and for the benchmark.
add_executable(fuzz_cases fuzz_cases.cc)
target_link_libraries(fuzz_cases PRIVATE tenon_patterns)
if(NOT TENON_TESTS)
  set_target_properties(fuzz_cases PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
