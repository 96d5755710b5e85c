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

Error::Error(std::string message) : std::runtime_error(without_zero_bytes(std::move(message))) {}

}  // namespace tenon
