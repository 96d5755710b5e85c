#pragma once

#include <set>

#include "engine/ops/meanings/attribute_values.h"

namespace tenon::symbolic {

/// An op as the prover finds it: one of Tenon's, or one that a pack declares.
struct Op {
  /// With its domain.
  std::string name;
  /// Whose meaning it has.
  int opset = kOpset;
  const Function* declared = nullptr;

  /// At its opset, or the first one that has it. Null for an unknown op and for a plain function.
  const Schema* schema() const;
};

/// One op applied to symbolic operands, as its `meaning` sees it. A meaning requires exactly what
/// the op's shape rule does, and then says what each element of each result is.
class Application {
 public:
  /// Null for an omitted input. The others are made when they are first needed, so that a rank
  /// which does not fit ends the path before the next one is chosen.
  using Input = std::function<Array()>;

  struct Outputs {
    size_t least = 1;
    /// An original may have more.
    bool is_exact = true;
  };

  Application(Op op, std::vector<Input> inputs, std::shared_ptr<AttributeValues> attributes,
              Outputs outputs);

  /// Works out the results. Throws Unmodelled if the meaning leaves out an input or an attribute.
  void run();
  /// Throws Unmodelled if the meaning has not given it.
  const Array& output(size_t i) const;
  size_t output_count();
  /// Without deciding how many an original has.
  size_t least_outputs() const { return outputs_.least; }

  const std::string& op() const { return op_.name; }
  bool is_older_than(int opset) const { return op_.opset < opset; }
  const Schema& schema() const { return *schema_; }
  const std::shared_ptr<AttributeValues>& attributes() const { return attributes_; }

  size_t input_count() const { return inputs_.size(); }
  bool has_input(size_t i) const { return i < inputs_.size() && inputs_[i]; }
  const Array& input(size_t i);
  /// These require the rank, the shape, or one element. An omitted input is not asked for.
  const Array& input_of_rank(size_t i, int64_t least, int64_t most = INT64_MAX);
  const Array& input_of_shape(size_t i, const Polys& shape);
  Element scalar(size_t i);
  /// Requires that it broadcasts to the shape.
  const Array& input_within(size_t i, const Polys& shape);
  /// The elements of an integer vector. In an original, it has at most `most`.
  Polys list(size_t i, int64_t most);
  /// The same, where each is required to be an extent.
  Polys extents(size_t i);
  /// The different axes that an input lists, counted from the front.
  Shape axes(size_t i, int64_t rank);
  /// The same where their order does not matter. They are sorted.
  Shape axis_set(size_t i, int64_t rank);

  bool has_attribute(const std::string& name) { return attributes_->is_given(name); }
  /// A number or a word. `fallback` is for a default that the schema does not have.
  Poly number(const std::string& name, const std::optional<Poly>& fallback = std::nullopt);
  /// Requires 0 or 1. `flag` also decides it.
  Formula condition(const std::string& name);
  bool flag(const std::string& name) { return path().decide(condition(name)); }
  /// Requires one of the words. `choice` also decides which.
  Poly one_of(const std::string& name, std::initializer_list<std::string_view> words);
  size_t choice(const std::string& name, std::initializer_list<std::string_view> words);
  /// Requires `count` integers of at least `least`.
  Polys integers(const std::string& name, size_t count, const std::optional<Polys>& fallback,
                 int64_t least, bool is_effective = true);
  DTypeVariable dtype(const std::string& name);
  /// For those that have no effect on the results which the meaning gives.
  void ignore(std::initializer_list<std::string_view> names);

  /// The dtype that the signature gives a result.
  DTypeVariable result_dtype(size_t i = 0);
  void set(Polys shape, ElementAt at, size_t i = 0);
  void set(const Array& result, size_t i = 0);
  /// Sets the results to those of the op's decomposition.
  void decompose();

 private:
  DTypeSet allowed(const Parameter& formal, const Parameter* newest, bool is_sequence) const;
  void require_known_attributes();

  Op op_;
  const Schema* schema_;
  const OpDefinition* definition_;
  std::vector<Input> inputs_;
  std::vector<Array> operands_, results_;
  std::shared_ptr<AttributeValues> attributes_;
  std::set<std::string, std::less<>> ignored_;
  std::map<std::string, DTypeVariable> type_variables_;
  Outputs outputs_;
};

/// An axis that may count from the end, as each position that it can have. Requires it in range.
int64_t axis_of(const Poly& axis, int64_t rank);
/// Requires that it is not negative. In an original, it is then known to be natural by its form.
Poly extent_of(const Poly& number);

/// The first result of a new node.
Array apply(const std::string& op, const std::vector<Array>& inputs,
            const Attributes& attributes = {});
/// The results of a graph without subgraphs.
std::vector<Array> apply_graph(const Graph& graph, const std::vector<Array>& inputs);

/// While it is set, a Cast between floats is taken to be exact, as rounding is throughout.
inline thread_local bool casts_only_round = false;

}  // namespace tenon::symbolic
