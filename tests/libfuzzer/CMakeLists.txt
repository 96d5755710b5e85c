add_library(libfuzzer_targets OBJECT targets.cc)
target_link_libraries(libfuzzer_targets PUBLIC tenon_patterns)

# Without libFuzzer it is only compiled, so that it cannot rot.
add_library(libfuzzer_entry OBJECT entry.cc)
target_link_libraries(libfuzzer_entry PUBLIC tenon_engine)

if(TENON_SANITIZE MATCHES fuzzer)
  add_executable(libfuzzer)
  target_link_libraries(libfuzzer PRIVATE libfuzzer_entry libfuzzer_targets -fsanitize=fuzzer)
endif()

add_executable(test_libfuzzer inputs_test.cc)
target_link_libraries(test_libfuzzer PRIVATE tenon_test_main libfuzzer_targets)
add_test(NAME libfuzzer COMMAND test_libfuzzer WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
