#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace tenon {

/// Why an op, or work made of ops, gave no result. Where Tenon tries things out, that is an
/// ordinary outcome; see result.h.
struct Refusal {
  enum class Cause : uint8_t {
    /// The op does not accept them: shapes that do not fit, an index out of range.
    operands,
    /// The specification forbids the node or gives it no meaning, but some runtime runs it.
    irregular,
    /// Valid ONNX that the interpreter cannot run, whatever the inputs.
    unsupported,
    /// The work or the memory is past a budget, or past one of the limits in limits.h.
    limit,
    /// The result is mostly NaN or infinite, so it shows nothing.
    not_finite,
    /// A SIMD kernel and its scalar twin gave different results.
    kernels_disagree,
  };
  Cause cause;
  std::string reason;

  bool is_invalid_op() const { return cause == Cause::operands || cause == Cause::irregular; }
  /// For a caller that cannot go on without the result.
  [[noreturn]] void raise() const;
};

/// Bad input or usage. The message is complete: it names the place and the cause.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string message, std::optional<Refusal::Cause> cause = std::nullopt);

  /// Set if this is a refusal on its way to the caller that tried the work.
  std::optional<Refusal::Cause> cause() const { return cause_; }
  /// Puts "`place`: " before the message.
  void add_place(std::string_view place);

 private:
  std::optional<Refusal::Cause> cause_;
};

class InvalidOp : public Error {
 public:
  explicit InvalidOp(std::string message, Refusal::Cause cause = Refusal::Cause::operands)
      : Error(std::move(message), cause) {}
};

/// It is never run or made. One that a model holds is carried along, with no shape for its results.
class IrregularOp : public InvalidOp {
 public:
  explicit IrregularOp(std::string message)
      : InvalidOp(std::move(message), Refusal::Cause::irregular) {}
};

/// The message names the op, dtype or attribute.
class Unsupported : public Error {
 public:
  explicit Unsupported(std::string message)
      : Error(std::move(message), Refusal::Cause::unsupported) {}
};

class LimitExceeded : public Error {
 public:
  explicit LimitExceeded(std::string message) : Error(std::move(message), Refusal::Cause::limit) {}
};

template <class E = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw E(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace tenon
