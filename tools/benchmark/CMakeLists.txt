# What benchmark.py needs beside the command.
add_custom_target(benchmark DEPENDS tenon fma_peak fuzz_cases)

add_executable(fma_peak EXCLUDE_FROM_ALL fma_peak.cc)
target_compile_options(fma_peak PRIVATE -march=native -ffp-contract=fast)
