#pragma once

#include "engine/check/verdict.h"
#include "engine/rewrite/cost_model.h"

namespace tenon {

/// What an edit did, for the driver to learn where to look next. Later edits may have removed some
/// of the nodes that it lists.
struct Change {
  std::vector<NodeId> added;
  std::vector<NodeId> removed;
  /// Nodes that have another input than before.
  std::vector<NodeId> rewired;
  /// Values that have fewer uses than before.
  std::vector<ValueId> relieved;
  /// Of constants.
  int64_t bytes_added = 0;
  /// If set, `cost_added` is kept up as nodes go, since a removed node forgets its inputs.
  const CostModel* cost_model = nullptr;
  Cost cost_added;

  void append(const Change& other);
};

/// Says why a node may not stand in a model of some opset, or nothing if it may.
using Legality = std::function<std::optional<std::string>(const Graph&, NodeId, int opset)>;

/// What kept a rule from firing where its pattern matched.
enum class Veto : uint8_t {
  other,
  outside_user,
  opset,
  dtype,
  overflow,
  domain,
  clause,
  callback,
  range
};

/// What came of one proposal.
struct Attempt {
  enum class Status : uint8_t {
    /// A guard, the opset or a limit said no.
    declined,
    /// It only tagged a node, to start a move.
    tagged,
    checked,
    /// Applied without a verdict.
    unchecked,
    /// Undone, since it could not be checked.
    skipped,
    /// Undone, since it is ill-formed or failed the check.
    rejected,
    /// Undone, since it fails on an edge case that can come here, such as an empty tensor.
    unsafe,
  };
  Status status = Status::declined;
  std::string reason;
  Veto veto = Veto::other;
  Verdict verdict;
  /// The root, in words.
  std::string place;
  /// Of one that took effect.
  std::vector<NodeId> matched;
  Change change;
  std::vector<NodeId> tagged;
  /// On request: the matched nodes and their replacement, as graphs with the same inputs.
  std::shared_ptr<const Graph> before, after;
  /// The values that those inputs stand for.
  std::vector<ValueId> boundary;
  /// If the opset declined it: the next one at which its nodes could be made, or 0 for none.
  int needed_opset = 0;
  /// See `Declined::clause`.
  size_t clause = 0;
  /// The rule's proof covers this match.
  bool is_proved = false;

  bool took_effect() const {
    return status == Status::tagged || status == Status::checked || status == Status::unchecked;
  }
};

}  // namespace tenon
