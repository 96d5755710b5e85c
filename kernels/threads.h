#pragma once

namespace tenon::kernels {

/// How many threads kernels may use, the caller's included. Zero, the default, means one for each
/// CPU that the process may run on. No result depends on it.
void set_thread_count(int count);
int thread_count();

}  // namespace tenon::kernels
