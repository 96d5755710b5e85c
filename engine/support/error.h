#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace tenon {

/// Bad input or usage. The message is complete: it names the place and the cause.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string message);
};

/// Operands that an op does not accept: shapes that do not fit, an index out of range.
class InvalidOp : public Error {
 public:
  using Error::Error;
};

/// Valid ONNX that the interpreter cannot run. The message names the op, dtype or attribute.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// Work refused because it is past one of the limits in limits.h.
class LimitExceeded : public Error {
 public:
  using Error::Error;
};

template <class E = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw E(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace tenon
