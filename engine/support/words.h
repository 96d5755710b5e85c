#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

namespace tenon {

/// "1 node", "2 nodes", "3 matches".
std::string counted(std::integral auto count, std::string_view noun) {
  const char* plural = noun.ends_with('s') || noun.ends_with("ch") ? "es" : "s";
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : plural);
}

/// "; did you mean 'Conv'?" if one of `candidates` is close to `word`, else nothing.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace tenon
