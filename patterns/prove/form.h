#pragma once

#include <deque>

#include "engine/ops/meanings/application.h"
#include "patterns/match/pattern_node.h"
#include "patterns/yaml/pack.h"

namespace tenon::prover {

using namespace symbolic;

/// One way in which a rule's pattern can match: a choice of alternatives, optional parts, ops and
/// lengths of lists, as a small graph. Each is made on a path of its own, as the matcher would find
/// it. What only narrows the matches, such as `~p`, is left out, so there may be more than real
/// ones.
class Form {
 public:
  static constexpr int kNone = -1;

  /// A value of the graph.
  struct Cell {
    std::string name;
    /// Set if it turned out to be another cell.
    int same = kNone;
    int node = kNone;
    size_t output = 0;
    bool is_constant = false, is_computed = false;
    /// The parts of the pattern that demand a value, a dtype or a shape of it.
    std::vector<const PatternNode*> demands;
    int uses = 0;
    Array array;
  };

  struct Node {
    Op op;
    /// kNone for an omitted input.
    std::vector<int> inputs;
    /// Those that the pattern or the rule has asked for.
    std::map<size_t, int> outputs;
    Attributes wanted;
    /// Its two operands may be in the other order. Only `inputs_of` can tell.
    bool may_swap = false;
    bool is_tagged = false;
    std::shared_ptr<Application> application;
  };

  /// As Binding.
  struct Bound {
    Binding::State state = Binding::State::unbound;
    int cell = kNone, node = kNone;
    std::vector<Bound> items;
  };

  explicit Form(const RuleDefinition& rule);

  const Bound& bound(const Pattern& part) { return bindings_[&*part]; }
  /// The one that stands for all that are the same.
  int resolved(int cell) const;
  const Cell& cell(int id) const { return cells_[resolved(id)]; }
  const std::deque<Node>& nodes() const { return nodes_; }

  /// In their true order.
  const std::vector<int>& inputs_of(int node);
  std::vector<int> outputs_of(int node);
  bool is_computed_from(int cell, int source) const;

  /// Chooses all ranks, and assumes that the graph is well formed and within the rule's domain. It
  /// is put off until something asks, since a guard on ops may end the path before.
  void evaluate();
  const Array& array(int cell);
  Application& application(int node);

  /// "Conv(x: rank 4, w: rank 4)"
  std::string describe() const;

 private:
  int new_cell();
  int output_cell(int node, size_t output);
  void unify(int a, int b);
  void match(const Pattern& part, int cell);
  void match_through(const Pattern& part, const Pattern& inner, int cell);
  void match_op(const Pattern& part, int cell);
  int new_node(const PatternNode& part, int cell);
  std::vector<bool> choose_inputs(const PatternNode& part, const Op& op);
  void match_inputs(std::span<const Pattern> parts, std::span<const int> given);
  void match_each(const Pattern& list, const Pattern& element, std::span<const int> cells);
  bool may_be_omitted(const Pattern& part) const;

  const Array& evaluate_cell(int id);
  Array unknown_leaf(const Cell& cell);
  void assume_domain();

  const RuleDefinition& rule_;
  std::vector<Pattern> roots_;
  PatternParts optional_parts_;
  std::deque<Cell> cells_;
  std::deque<Node> nodes_;
  std::map<const PatternNode*, Bound> bindings_;
  bool is_evaluated_ = false;
};

/// One of Tenon's ops, or one that the scope declares.
Op op_in(const Scope& scope, std::string name, int opset);

}  // namespace tenon::prover
