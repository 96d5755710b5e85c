#pragma once

#include <array>
#include <bit>

#include "engine/graph/model.h"

namespace tenon {

/// An input or output in an op's signature.
struct Parameter {
  enum class Arity : uint8_t { single, optional, variadic };

  std::string name;
  Arity arity;
  /// Parameters with the same variable have the same dtype. Empty for a list of mixed types.
  std::string type_variable;
  /// For each Type::Kind but the last, a bit for each dtype that is allowed.
  std::array<uint32_t, 4> allowed;

  bool allows(DType dtype, Type::Kind kind = Type::Kind::tensor) const {
    return kind == Type::Kind::other || (allowed[index_of(kind)] >> index_of(dtype) & 1) != 0;
  }
  /// Of a tensor. Undefined if it allows several.
  DType only_dtype() const {
    return std::has_single_bit(allowed[0]) ? static_cast<DType>(std::countr_zero(allowed[0]))
                                           : DType::undefined;
  }
};

struct AttributeSchema {
  /// The first eight are in the order of Attribute's alternatives.
  enum class Kind : uint8_t {
    integer,
    real,
    string,
    integers,
    reals,
    strings,
    tensor,
    graph,
    other
  };
  /// Of the first eight, in signatures.
  static constexpr std::array<std::string_view, 8> kKindNames = {
      "int", "float", "string", "ints", "floats", "strings", "tensor", "graph"};

  Kind kind;
  bool required;
  std::optional<Attribute> fallback;
};

/// One version of an op, as the ONNX specification gives it.
struct Schema {
  /// With its domain, as in `NodeInfo::qualified_op`.
  std::string op;
  int since;
  size_t min_inputs;
  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;
  std::map<std::string, AttributeSchema, std::less<>> attributes;
  /// The specification says the same of the version before, save that it allows fewer dtypes.
  bool only_adds_dtypes = false;
  /// For a signature that an op's definition states: the last version of its domain that has it.
  int until = 0;

  bool is_standard() const { return until == 0; }

  /// The parameter at a position, the last one repeating if it is variadic. Null past the end.
  const Parameter* input(size_t index) const;
  const Parameter* output(size_t index) const;
};

/// The version of an op that is in force at `opset`, or null if there is none. An op of another
/// domain is named with it, and has one signature for all versions that Tenon knows.
const Schema* find_schema(std::string_view op, int opset = kOpset);
/// Null for an unknown op.
const Schema* find_schema(const NodeInfo& node);
/// Also finds the ops that packs have declared in the graph.
const Schema* find_schema(const Graph& graph, const NodeInfo& node);

/// The standard ops of `kOpset`, sorted.
const std::vector<std::string>& standard_ops();

/// Why an op with these operands does not fit `schema` (arity, attributes, dtypes), or nothing if
/// it does. A null input is an omitted one; what is unknown fits.
std::optional<std::string> signature_mismatch(const Schema& schema, const Attributes& attributes,
                                              const std::vector<const Type*>& inputs,
                                              const std::vector<const Type*>& outputs);

}  // namespace tenon
