#pragma once

#include "engine/graph/graph.h"

namespace tenon {

/// The newest ONNX opset that Tenon knows. Graphs hold its ops, whatever the opset of a file.
inline constexpr int kOpset = 29;
/// The opset of whatever states none: a rule, ONNX text without a header, a new model. Stored files
/// rely on it, so it never changes.
inline constexpr int kDefaultOpset = 26;

/// Versions by domain; ONNX's own is "".
using Opsets = std::map<std::string, int, std::less<>>;

struct OpDefinition;
struct Schema;

/// An op defined by a graph: one of a model's local functions, or an op that a pack declares.
struct Function {
  std::string domain;
  /// With ":overload" appended for an overloaded function, as in the `op` of its callers.
  std::string name;
  Graph body;
  /// The attributes that callers may give, some of which have defaults.
  std::vector<std::string> parameters;
  Attributes defaults;
  /// Empty if the function is new, and so follows the model.
  Opsets opsets;
  /// The body only says what a runtime's own op computes, and is not written to files.
  bool reference_only = false;
  OriginPtr origin;
  /// A pack's op with a signature has these, as Tenon's own ops do, and no body.
  std::shared_ptr<const Schema> schema;
  std::shared_ptr<const OpDefinition> definition;
};

/// A graph, and what its file says around it.
struct Model {
  Graph graph;
  Opsets opsets = {{"", kDefaultOpset}};
  int64_t ir_version = 10;
  /// Inputs that stand for constants whose data the file lacks.
  std::vector<std::string> absent_constants;
  OriginPtr origin;

  int opset() const {
    const auto found = opsets.find("");
    return found == opsets.end() ? kDefaultOpset : found->second;
  }
};

}  // namespace tenon
