#pragma once

#include <cstdint>

#include "kernels/threads.h"

namespace tenon::kernels {

/// A reference to a callable, which must outlive it. Unlike std::function, it never allocates.
template <class... Args>
class FunctionRef {
 public:
  template <class F>
  FunctionRef(const F& f)
      : callable_(&f), call_([](const void* callable, Args... args) {
          (*static_cast<const F*>(callable))(args...);
        }) {}

  void operator()(Args... args) const { call_(callable_, args...); }

 private:
  const void* callable_;
  void (*call_)(const void*, Args...);
};

/// Takes `begin` and `end`.
using RangeFunction = FunctionRef<int64_t, int64_t>;

/// Calls `body` on disjoint ranges that cover [0, count), each starting at a multiple of `grain`,
/// and returns when all are done. Runs on the calling thread alone if `count <= grain` or if the
/// pool is in use (by an enclosing call or another thread). Rethrows an exception from `body`.
void parallel_for(int64_t count, int64_t grain, RangeFunction body);

}  // namespace tenon::kernels
