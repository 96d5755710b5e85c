#pragma once

#include <memory>

#include "engine/ops/evaluation.h"

namespace tenon {

class Builder;

class Source;
namespace decomposition {
struct Script;
}

/// Says that an op equals some others. docs/decompositions.md describes the text.
class Decomposition {
 public:
  Decomposition() = default;
  /// Both are literals, parsed at first use. `library` holds functions that several ops share.
  Decomposition(const char* text, const char* library = "");
  /// Parses at once, and throws Error with the place of a mistake.
  Decomposition(const Source& text, const Schema& schema);

  explicit operator bool() const { return state_ != nullptr; }
  const decomposition::Script& script(const Schema& schema) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// The shape rule and the evaluation of an op whose definition has a decomposition.
void infer_by_decomposition(Inference& call);
void evaluate_by_decomposition(Evaluation& call);

/// Adds the decomposition of a node beside it, as `opset` would best write it, and gives what
/// stands for the node's results: new values, one for each. Throws Unsupported if there is none, or
/// if the types of the operands do not decide its conditions. What was added by then is for a
/// transaction to undo.
std::vector<ValueId> decompose(Builder& builder, NodeId id, int opset);

}  // namespace tenon
