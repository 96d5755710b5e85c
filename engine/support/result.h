#pragma once

#include <type_traits>
#include <variant>

#include "engine/support/error.h"

namespace tenon {

/// A value, or the refusal that stands in its place.
template <class T = std::monostate>
class [[nodiscard]] Result {
 public:
  Result(T value = {}) : outcome_(std::move(value)) {}
  Result(Refusal refusal) : outcome_(std::move(refusal)) {}

  explicit operator bool() const { return outcome_.index() == 0; }
  T& operator*() { return std::get<0>(outcome_); }
  const T& operator*() const { return std::get<0>(outcome_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

  const Refusal& refusal() const { return std::get<1>(outcome_); }
  bool is_refused_for(Refusal::Cause cause) const { return !*this && refusal().cause == cause; }

  T value_or(T other) && { return *this ? std::move(**this) : std::move(other); }
  /// Raises the refusal as an error.
  T or_raise() && {
    if (!*this) refusal().raise();
    return std::move(**this);
  }

 private:
  std::variant<T, Refusal> outcome_;
};

/// An op states its preconditions where it needs them, often deep in shared helpers, and unwinds
/// when one fails. This is the one place where that becomes a value. Bad input and broken
/// invariants are no refusals, and go on as exceptions.
template <class Work>
auto refusable(const Work& work) {
  using Value = std::invoke_result_t<Work>;
  using Outcome = Result<std::conditional_t<std::is_void_v<Value>, std::monostate, Value>>;
  try {
    if constexpr (std::is_void_v<Value>) {
      work();
      return Outcome();
    } else {
      return Outcome(work());
    }
  } catch (const Error& error) {
    const std::optional<Refusal::Cause> cause = error.cause();
    if (!cause) throw;
    return Outcome(Refusal{*cause, error.what()});
  }
}

}  // namespace tenon
