#pragma once

#include <unordered_map>

#include "engine/symbolic/term.h"

namespace tenon::symbolic {

/// Sorts formulas into groups that share no unknown, each of which can be solved alone.
class Independence {
 public:
  /// Takes out of `formulas` those that share unknowns with `seed`, directly or through others.
  std::vector<Formula> extract(std::vector<Formula>& formulas, const Formula& seed);
  /// Whether the last `extract` met all unknowns of this formula.
  bool covers(const Formula& formula);

 private:
  /// The ids of its variables and flags, and one id for each tensor that it reads.
  const std::vector<uint32_t>& unknowns_of(const Formula& formula);
  bool is_marked(uint32_t unknown) const { return marks_[unknown] == round_; }

  std::unordered_map<Ref, std::vector<uint32_t>> unknowns_;
  std::vector<uint64_t> marks_;
  uint64_t round_ = 0;
};

}  // namespace tenon::symbolic
