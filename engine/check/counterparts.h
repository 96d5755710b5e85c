#pragma once

#include "engine/check/miter.h"
#include "engine/check/signature.h"

namespace tenon {

/// Guesses which values of the first model a value of the second is meant to equal.
class Counterparts {
 public:
  Counterparts(const Miter& miter, const Signatures& signatures);

  /// Null if the value was not computed in the run, or after the two runs had drifted apart.
  const Signature* signature(ValueId value) const;
  /// Unknown unless both have a signature.
  Truth agree(ValueId a, ValueId b) const;
  bool are_namesakes(ValueId a, ValueId b) const;
  /// Notes that two values are equal. If their signatures are not, those of later values mislead.
  void note_equal(ValueId a, ValueId b);
  /// Call it for each node of the second model, in order.
  void propagate_drift(NodeId id);

  std::vector<ValueId> namesakes(ValueId value) const;
  /// The likeliest first: by name, by signature, and as a result of the same op on the same
  /// operand.
  std::vector<ValueId> of(ValueId value) const;
  /// The first value that these nodes give whose counterpart had other elements, with that.
  std::optional<std::pair<ValueId, ValueId>> first_disagreement(
      const std::vector<NodeId>& nodes) const;

 private:
  /// What finds a value that has lost its name. It is built when it is first needed.
  struct Index {
    SignatureIndex by_signature;
    std::unordered_map<std::string_view, NodeId> nodes_by_name;
  };
  const Index& index() const;
  std::vector<ValueId> by_place(ValueId value) const;

  const Miter& miter_;
  const Graph& graph_;
  const Signatures& signatures_;
  mutable Signatures of_constants_;
  mutable std::optional<Index> index_;
  std::unordered_multimap<std::string_view, ValueId> values_by_name_;
  std::vector<bool> has_drifted_;
};

}  // namespace tenon
