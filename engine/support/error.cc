#include "engine/support/error.h"

#include <algorithm>

namespace tenon {
namespace {

/// One in a name would end `what()` before the cause.
std::string without_zero_bytes(std::string text) {
  std::ranges::replace(text, '\0', '?');
  return text;
}

}  // namespace

Error::Error(std::string message, std::optional<Refusal::Cause> cause)
    : std::runtime_error(without_zero_bytes(std::move(message))), cause_(cause) {}

void Error::add_place(std::string_view place) {
  *this = Error(fmt::format("{}: {}", place, what()), cause_);
}

void Refusal::raise() const {
  switch (cause) {
    case Cause::operands: throw InvalidOp(reason);
    case Cause::irregular: throw IrregularOp(reason);
    case Cause::unsupported: throw Unsupported(reason);
    case Cause::limit: throw LimitExceeded(reason);
    default: throw Error(reason, cause);
  }
}

}  // namespace tenon
