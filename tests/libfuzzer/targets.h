#pragma once

#include <string_view>

namespace tenon {

/// Reads any bytes, and puts what it has read to use. An Error is a proper refusal, for which it
/// gives false. Anything else that escapes is a bug.
bool run_fuzz_target(std::string_view name, std::string_view bytes);

}  // namespace tenon
