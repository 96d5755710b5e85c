#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace tenon {

/// "1 node", "2 nodes", "3 matches".
std::string counted(std::integral auto count, std::string_view noun) {
  const char* plural = noun.ends_with('s') || noun.ends_with("ch") ? "es" : "s";
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : plural);
}

}  // namespace tenon
