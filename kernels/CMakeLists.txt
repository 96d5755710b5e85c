find_package(PkgConfig REQUIRED)
pkg_check_modules(HWY REQUIRED IMPORTED_TARGET GLOBAL libhwy)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)

tenon_library(tenon_kernels)
target_link_libraries(tenon_kernels PRIVATE PkgConfig::HWY TBB::tbb Threads::Threads)
# Only an explicit MulAdd may fuse, so that seeded random values are the same on every CPU.
target_compile_options(tenon_kernels PRIVATE -ffp-contract=off)

# Each of these includes itself once for each SIMD target, so it must be compiled alone.
file(GLOB simd_sources CONFIGURE_DEPENDS simd/*.cc)
set_source_files_properties(${simd_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(TENON_SANITIZE)
  target_compile_options(tenon_kernels PRIVATE -O1)
  # Highway inlines thousands of one-line wrappers, and checks on each take minutes to compile. So
  # only this CPU's best target is built, and only its accesses to memory are checked.
  set_source_files_properties(${simd_sources} PROPERTIES
    COMPILE_OPTIONS "-march=native;-DHWY_COMPILE_ONLY_STATIC;-fno-sanitize=undefined")
endif()
if(TENON_SANITIZE STREQUAL thread)
  # It would take what oneTBB's templates hand from thread to thread for races.
  set_source_files_properties(threads.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_OPTIONS "-fno-sanitize=thread;-DTENON_THREAD_SANITIZER")
endif()
if(TENON_SANITIZE MATCHES fuzzer)
  # Tracing each comparison in a kernel's loops is slow, and leads libFuzzer nowhere.
  target_compile_options(tenon_kernels PRIVATE -fno-sanitize=fuzzer-no-link)
endif()
