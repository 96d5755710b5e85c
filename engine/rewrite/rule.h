#pragma once

#include <algorithm>
#include <tuple>

#include "engine/graph/model.h"
#include "engine/rewrite/draft.h"

namespace tenon {

struct Replacement {
  ValueId from;
  ValueId to;
};

/// One way to rewrite at one place.
struct Proposal {
  /// The matched nodes, the root first. With the replacement, they are what the check runs.
  const std::vector<NodeId>& nodes;
  /// Runs in a transaction. Gives nothing, or throws Declined, to leave the place alone.
  std::function<std::vector<Replacement>(Draft&)> build;
};

/// Answers whether to stop looking for further proposals.
using Offer = std::function<bool(const Proposal&)>;

/// Something that a matched node is sure to show.
struct KeyPart {
  enum class Kind : uint8_t { op, attribute, scalar_operand };
  Kind kind;
  /// Of the op or the attribute.
  std::string name;
  std::string value;

  friend bool operator<(const KeyPart& a, const KeyPart& b) {
    return std::tie(a.kind, a.name, a.value) < std::tie(b.kind, b.name, b.value);
  }
};
/// A path in the discrimination tree of rules. From the root upstream: a qualified op and any other
/// parts about its node, then the same for a node that gives it an input, and so on.
using IndexKey = std::vector<KeyPart>;

struct RuleSource;

/// The phase of whatever names no other.
inline constexpr const char* kMainPhase = "main";

/// A rewrite as the driver sees it, whatever it was written in.
struct Rule {
  std::string name;
  /// Offers each way to rewrite at a node. The graph is as before when an offer is turned down.
  std::function<void(const Graph&, NodeId, const Offer&)> propose;
  /// Each match has one of these. They only rule out matches cheaply, and
  /// the empty key rules out none.
  std::set<IndexKey> index_keys = {IndexKey()};
  /// How many nodes upstream of the root it may look.
  int reach = 1;
  /// Rules of higher priority run to a fixed point before any of lower priority is tried.
  int priority = 0;
  /// See `CheckOptions::tolerance`.
  double tolerance = 0;
  int64_t steps = 0;
  InputDomain domain;
  /// Those in which it runs. The steps of a move follow their move.
  std::set<std::string> phases = {kMainPhase};
  /// It fires only on a node that is not legal, and only on the way to nodes that are.
  bool is_lowering = false;
  /// It comes with Tenon. Any other rule names its ops on purpose, so only a target holds it back.
  bool is_shipped = false;
  /// It is proved for tensors of up to so many axes, and lists of up to so many items.
  int proved_rank = 0;
  /// What `propose` was made from, for tools that look inside a rule. The engine does not read it.
  std::shared_ptr<const RuleSource> source;

  bool is_approximate() const { return tolerance > 0 || steps > 0; }

  bool may_match_at(const Node& node) const {
    const std::string op = node.qualified_op();
    return std::ranges::any_of(
        index_keys, [&](const IndexKey& key) { return key.empty() || key.front().name == op; });
  }
};

/// Rules that run as one transaction: a start tags a node, and the steps pass the tag on or absorb
/// it.
struct Move {
  std::string name;
  std::vector<Rule> starts;
  std::vector<Rule> steps;
  /// The move commits if the total cost fell or, if this is empty, if no tag is left.
  CostModel cost;
  /// The move is undone if it may leave these ops more elements to compute than before.
  std::set<std::string> no_more_work;
  std::set<std::string> phases = {kMainPhase};
};

/// A runtime or a device.
struct Target {
  std::string name;
  std::optional<int> opset;
  /// Empty if it takes what onnxruntime's CPU provider does.
  Legality legality;
  CostModel cost = default_cost;
};

struct RuleSet {
  std::vector<Rule> rules;
  /// Tried in this order, once the rules have settled.
  std::vector<Move> moves;
  /// Ops that the rules declare, each with a reference body.
  std::vector<std::shared_ptr<const Function>> ops;
  /// Each runs until its rules and moves have settled, and does not run again.
  std::vector<std::string> phases = {kMainPhase};
  Target target;
};

}  // namespace tenon
