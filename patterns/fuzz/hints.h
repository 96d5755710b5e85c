#pragma once

#include "patterns/fuzz/site.h"

namespace tenon::fuzzer {

struct Ranks {
  int64_t least = 0, most = BiasedRandom::kMaxRank;
};

/// How to draw operands and attributes for an op that would seldom accept blind draws. A hint need
/// not be right: inference judges what it proposes.
struct Hint {
  void (*propose)(Site&) = nullptr;
  /// Of the op's first input.
  Ranks ranks;
};

struct HintedFamily {
  std::vector<std::string_view> ops;
  Hint hint;
};

/// For the ops that move elements about, for the layers of networks, and for the rest.
std::vector<HintedFamily> layout_hints();
std::vector<HintedFamily> network_hints();
std::vector<HintedFamily> special_hints();

/// An empty one if the op needs none.
const Hint& hint_for(const NodeInfo& node);

}  // namespace tenon::fuzzer
