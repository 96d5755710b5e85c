#include "engine/support/words.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace tenon {
namespace {

/// Edits between two words, ignoring case; swapping neighbours is one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](size_t i, size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
           std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& best = cost[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      best = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + !same(i, j)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        best = std::min(best, cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr size_t kLongestWord = 300;  // comparing takes quadratic time and memory
  if (word.size() > kLongestWord) return "";
  const std::string* best = nullptr;
  size_t fewest = word.size() / 3 + 2;
  for (const std::string& candidate : candidates) {
    if (word.size() > candidate.size() + fewest) continue;
    const size_t edits = edit_distance(word, candidate);
    if (edits < fewest) {
      best = &candidate;
      fewest = edits;
    }
  }
  return best ? fmt::format("; did you mean '{}'?", *best) : "";
}

}  // namespace tenon
