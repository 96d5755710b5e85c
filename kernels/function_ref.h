#pragma once

namespace tenon::kernels {

/// A reference to a callable, which must outlive it. Unlike std::function, it never allocates.
template <class Signature>
class FunctionRef;

template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class F>
  FunctionRef(const F& f)
      : callable_(&f), call_([](const void* callable, Args... args) -> Result {
          return (*static_cast<const F*>(callable))(args...);
        }) {}

  Result operator()(Args... args) const { return call_(callable_, args...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

}  // namespace tenon::kernels
