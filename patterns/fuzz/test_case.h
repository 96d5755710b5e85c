#pragma once

#include <bitset>

#include "engine/graph/model.h"
#include "engine/support/limits.h"
#include "patterns/match/pattern_node.h"

namespace tenon::fuzzer {

/// Output `index` of a step; with no step, leaf `index`; with neither, an omitted input.
struct Wire {
  int step = -1;
  int index = -1;

  bool is_omitted() const { return index < 0; }
  bool is_leaf() const { return step < 0 && index >= 0; }
  friend bool operator==(Wire, Wire) = default;
};

/// A constant, or an input of the graph with a sample of its values.
struct Leaf {
  std::string name;
  Tensor data;
  bool constant = false;
  /// The pattern leaves it open whether this is a constant.
  bool either = false;
  /// Axes, extents or indices: an op accepts `data`, and few other values.
  bool structural = false;
  /// Fitting is to choose its type. What it has of `data` is stretched to that.
  bool open = true;
  /// Fitting is to leave it alone.
  bool pinned = false;
  /// For an input: the axes whose extents are symbols.
  std::bitset<limits::kRank> symbolic;
  /// The parts of the pattern that dictate its value, and its dtype or shape.
  const PatternNode *literal = nullptr, *constraint = nullptr;

  bool is_data_input() const { return !constant && !structural; }
};

/// A node.
struct Step {
  NodeInfo node;
  std::vector<Wire> inputs;
  size_t output_count = 1;
  /// Fitting is to choose all of its attributes, or only the one named.
  bool open = true;
  std::string reopened;
  /// The attributes that the pattern dictates, and those that the constraint solver has chosen.
  std::vector<std::string> dictated, pinned;
  /// Of its first result.
  std::string name;
};

/// A small graph as a plain value. Generating, mutating, solving and shrinking all edit
/// one and leave it to `fit` to fill in what is open and to mend what no longer fits.
struct TestCase {
  /// Which symbolic axes of equal extent share their symbol.
  enum class Symbols : uint8_t { all, aligned, none };

  std::vector<Leaf> leaves;
  /// In the order in which they run.
  std::vector<Step> steps;
  std::vector<Wire> outputs;
  int opset = kOpset;
  Symbols symbols = Symbols::all;
  /// What open leaves get where their op has no wishes, so that separate branches tend to agree.
  Shape shape;
  DType dtype = DType::float32;

  Wire add(Leaf leaf);
  Wire add(Step step);
};

using Functions = std::vector<std::shared_ptr<const Function>>;

/// A test case as a graph.
struct Instance {
  Graph graph;
  /// In step with the test case's. None for a leaf that nothing uses.
  std::vector<ValueId> leaves;
  std::vector<NodeId> steps;

  Instance(const TestCase& test_case, const Functions& functions);

  /// Adds the step's leaves, unless they are there, and then its node, and says why if that is
  /// ill-typed. If `concrete`, all extents are numbers and all structural leaves are constants.
  [[nodiscard]] std::optional<std::string> add(const TestCase& test_case, size_t step,
                                               bool concrete);
  void add_outputs(const TestCase& test_case);
  ValueId operator[](Wire wire) const;
  /// The leaves' samples, for the inputs of the graph.
  std::vector<Datum> samples(const TestCase& test_case) const;

 private:
  ValueId add_leaf(const TestCase& test_case, size_t index, bool concrete);
  ValueId computed_from_shapes(const TestCase& test_case, const Tensor& numbers);

  std::vector<uint64_t> symbol_keys_;
};

/// Nothing if the graph has bodies, or inputs that are not tensors of known rank.
std::optional<TestCase> test_case_of(const Graph& graph);

/// Equal for test cases that differ in no more than their samples.
uint64_t fingerprint(const TestCase& test_case);

/// The same elements at the same positions, repeated or cut off to fill `shape`.
Tensor stretched(const Tensor& tensor, const Shape& shape);

/// As `cast`, but a finite number stays finite.
Tensor retyped(const Tensor& tensor, DType dtype);

// Edits that keep the leaves in agreement.
void change_dtype(TestCase& test_case, DType from, DType to);
/// With `in_numbers`, also where structural leaves hold that number.
void change_extent(TestCase& test_case, int64_t from, int64_t to, bool in_numbers);
/// The axis is counted from the end, as broadcasting aligns them.
void drop_axis(TestCase& test_case, size_t from_end);

}  // namespace tenon::fuzzer
