#pragma once

#include "patterns/match/match.h"

namespace tenon::fuzzer {

/// One of the ways in which a part of a pattern can match. A rule may be wrong in one way alone, so
/// the fuzzer must see it fire in each.
struct Alternative {
  enum class Kind : uint8_t {
    /// `part` is an operand of `|`, or an optional input or op that is there.
    present,
    /// `part` is an optional input or op that is left out.
    absent,
    /// `part` is a choice of ops, and matches `op`.
    op,
  };

  Kind kind;
  Pattern part;
  std::string op;

  bool is_taken_by(const Match& match) const;
  /// "with b", "without b", "root as Tanh"
  std::string text() const;
};

/// Those of all parts but the negated and the derived ones, which bind nothing.
std::vector<Alternative> alternatives_of(const std::vector<Pattern>& roots);

}  // namespace tenon::fuzzer
