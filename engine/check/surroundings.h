#pragma once

#include "engine/interpreter/program.h"

namespace tenon {

/// What the rest of a graph can give a region, and what it can see of the region's results.
struct Surroundings {
  /// By input: NaN, infinities and huge constants, such as a mask's, that it may hold.
  std::map<size_t, std::vector<float>> extremes;
  /// A later node tests for NaN or infinity, so those in a result must stay where they are.
  bool tests_finiteness = false;
  /// A node such as Log follows closely, so a result that was not 0 must not become 0.
  bool has_pole = false;
  /// Some float input is no input of the model, and may be as large as its dtype allows.
  bool has_computed_input = false;
  /// Describes an op, such as Floor, that follows so closely that it sees a result's last bit.
  std::string last_bit_user;
};

/// What one pass over a graph tells of the surroundings of any region in it. That stays true as
/// the graph is rewritten, since a value keeps its meaning.
class Survey {
 public:
  explicit Survey(const Graph& graph);

  Surroundings surroundings(const Region& region) const;

 private:
  bool may_be_non_finite(const Graph& graph, ValueId start) const;

  /// By value, for those that the graph had.
  std::vector<bool> is_finite_;
  bool tests_finiteness_ = false;
};

}  // namespace tenon
