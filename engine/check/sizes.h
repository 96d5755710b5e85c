#pragma once

#include "engine/check/generator.h"

namespace tenon {

/// Chooses sizes for the symbols of a region's inputs.
class SizeSolver {
 public:
  SizeSolver(const Program& program, const Generator& generator, const Features& features)
      : program_(program), generator_(generator), features_(features) {}

  /// Those that are the first extent of an input, as a batch size is, come last.
  std::vector<std::string> symbols() const;
  /// Small sizes that differ from each other, times `factor` and plus `offset`. A batch stays
  /// small.
  SymbolSizes distinct(int64_t factor = 1, int64_t offset = 0) const;
  /// Other sizes to start from, for what shape rules cannot tell, as in a branch.
  std::vector<SymbolSizes> guesses() const;

  /// Whether each dynamic extent of an input is at least 2.
  bool is_ample(const SymbolSizes& sizes) const { return scant_extents(sizes) == 0; }
  /// Changes symbols other than `fixed` so that extents which are broadcast together are equal.
  SymbolSizes balanced(SymbolSizes sizes, const std::string& fixed = "") const;
  /// Whether at these sizes some node broadcasts a dynamic axis of size 1 against a longer one.
  bool broadcasts_dynamic_axis(const SymbolSizes& sizes) const;
  /// Changes one symbol at a time until the shape rule of each op accepts its operands and gives
  /// something, or no change gets further.
  SymbolSizes solve(SymbolSizes sizes);
  /// The least size of `symbol` at which each input's extent that grows with it reaches `extent`.
  int64_t size_reaching(const SymbolSizes& sizes, const std::string& symbol, int64_t extent) const;

  /// Smaller static extents for those that no constant of the region seems to depend on.
  std::map<int64_t, int64_t> shrunk_extents() const;
  /// The elements of the inputs and of all that is computed from them, as far as types tell.
  double computed_elements(const SymbolSizes& sizes) const;

 private:
  int64_t scant_extents(const SymbolSizes& sizes) const;
  int64_t progress(const SymbolSizes& sizes);
  std::vector<int64_t> candidates(const SymbolSizes& sizes, const std::string& symbol) const;
  /// The sizes that the graph's file declares for what inference leaves open.
  SymbolSizes declared() const;
  std::map<std::string, std::string> declared_names() const;
  std::set<std::string> leading_symbols() const;

  const Program& program_;
  const Generator& generator_;
  const Features& features_;
  /// A copy of the region, in which types are inferred anew.
  std::optional<Graph> copy_;
  std::vector<NodeId> nodes_;
  int64_t inferences_left_ = 0;
  /// Pairs of extents that are broadcast against each other.
  mutable std::optional<std::vector<std::array<Dim, 2>>> broadcasts_;
};

}  // namespace tenon
