#pragma once

#include <unordered_map>

#include "engine/ops/biased_random.h"
#include "engine/ops/decomposition/decomposition.h"
#include "engine/ops/evaluation.h"
#include "engine/ops/op_name_hash.h"
#include "engine/ops/op_version.h"

namespace tenon {

/// What the matcher, the passes and the check know of ops, since they know none by name.
enum class Trait : uint16_t {
  none = 0,
  /// Its two operands may be swapped.
  commutative = 1 << 0,
  /// Each result element comes from the operands' elements at the same (broadcast) position.
  elementwise = 1 << 1,
  /// It never rounds: it moves, selects or compares.
  exact = 1 << 2,
  /// A tiny change of a float input can change the result greatly: Floor, ArgMax, Cast, Greater.
  jumps = 1 << 3,
  /// It gives its input unchanged.
  copies = 1 << 4,
  /// It reads only the shapes of its inputs.
  reads_shape = 1 << 5,
  /// Runtimes look for it, so it stays even where its inputs are constant: DequantizeLinear.
  never_folded = 1 << 6,
  /// It also takes the dtypes that are not computable, or refuses them itself.
  any_dtype = 1 << 7,
  /// It has bodies. Its `infer` reads their types from the graph, and does not run before
  /// `evaluate`.
  control_flow = 1 << 9,
  /// Of its second input it reads only the type: CastLike.
  takes_template = 1 << 10,
  /// It overflows on modest inputs: Exp, Pow.
  explodes = 1 << 11,
  /// It gives NaN or an infinity on some finite operands: Div, Log, Sqrt.
  partial = 1 << 12,
  /// It tells NaN or infinities from numbers.
  tests_finiteness = 1 << 13,
};
constexpr Trait operator|(Trait a, Trait b) {
  return static_cast<Trait>(index_of(a) | index_of(b));
}

class OperandDraw;
namespace symbolic {
class Application;
}

struct Ranks {
  int64_t least = 0, most = BiasedRandom::kMaxRank;
};

/// How the fuzzer draws operands and attributes for an op that would seldom accept blind draws. It
/// need not always be right: inference judges what it proposes.
struct DrawRule {
  void (*propose)(OperandDraw&) = nullptr;
  /// Of the op's first input.
  Ranks ranks;
};

/// All that Tenon knows of an op beyond its schema.
struct OpDefinition {
  std::function<void(Inference&)> infer;
  /// Null if the interpreter lacks the op.
  std::function<void(Evaluation&)> evaluate;
  Trait traits = Trait::none;
  /// Defaults that depend on the operands: `perm`, `pads`, `strides`.
  std::optional<Attribute> (*computed_default)(const Call&, std::string_view name) = nullptr;
  /// Whether this call may draw random numbers.
  bool (*is_random)(const Call&) = nullptr;
  /// Whether runtimes give different results on these actual operands, because the specification
  /// leaves the case open or contradicts itself. The interpreter gives one of them, and no check
  /// can show that it is the one the user's runtime gives, so it must not be written into a model.
  bool (*is_implementation_defined)(Inference&) = nullptr;
  /// The types that a body's inputs have in its first iteration, as far as the operands tell.
  std::vector<Type> (*body_inputs)(const Call&) = nullptr;
  /// The body's results that become its last inputs in the next iteration, if shapes may change.
  std::vector<ValueId> (*carried_results)(const Call&) = nullptr;
  /// The body that a call is known to run exactly once, as all that it does.
  std::optional<BlockId> (*decided_body)(const Call&) = nullptr;
  /// For an op that sums products: how many, in a call that has been inferred. The cost of any
  /// other op follows from its traits; see cost.h.
  Dim (*multiply_adds)(Inference&) = nullptr;
  DrawRule draw;
  /// What it computes for all sizes, attributes and data, for the prover; see meanings/meanings.h.
  /// An op that has neither this nor `infer` is read from its decomposition.
  void (*meaning)(symbolic::Application&) = nullptr;

  /// For an op that is not in ONNX's own table; see signature_text.h.
  std::string_view signature;
  /// What the op equals. It stands in for `infer` and for `evaluate`, if they are null.
  Decomposition decomposition;

  /// Oldest first. Each version in the schemas but the first needs an entry, unless it only adds
  /// dtypes.
  std::vector<OpVersion> versions;
  /// Unless 0, the definition also covers the nodes that keep the meaning of this opset or a later
  /// one; see `Call::is_older_than`.
  int oldest_opset = 0;
  /// What a node equals that keeps the meaning which the op had before the opset `until`, because
  /// no one op of today can say it. This types it, runs it, and replaces it in a newer opset.
  struct {
    int until = 0;
    Decomposition decomposition;
  } older;

  /// Any of `wanted`.
  bool has(Trait wanted) const { return (index_of(traits) & index_of(wanted)) != 0; }
  bool reads_elements_of(size_t input) const {
    return !has(Trait::reads_shape) && !(input == 1 && has(Trait::takes_template));
  }
};

/// Each file in defs/ adds one family of ops to it. An op is named with its domain, as in
/// `NodeInfo::qualified_op`: "Conv", "com.microsoft.Gelu".
using Registry = std::unordered_map<std::string_view, OpDefinition, OpNameHash>;

/// Fills in what follows from the rest of a definition. The registry's are complete.
void complete_definition(OpDefinition& definition, bool is_standard);

const Registry& all_definitions();
const OpDefinition* find_definition(std::string_view op);
/// Null for an unknown op, and for a version of the op that its definition does not cover.
const OpDefinition* find_definition(const NodeInfo& node);
/// Also finds the ops that packs have declared in the graph.
const OpDefinition* find_definition(const Graph& graph, const NodeInfo& node);

/// Those of a standard op, under its name or a former one.
const std::vector<OpVersion>& versions_of(std::string_view op);

/// Asks the definition of a call that has been inferred on actual operands.
bool is_implementation_defined(Inference& call);

inline DrawRule draw_rule_of(const NodeInfo& node) {
  const OpDefinition* definition = find_definition(node);
  return definition ? definition->draw : DrawRule();
}

inline bool has_trait(const NodeInfo& node, Trait trait) {
  const OpDefinition* definition = find_definition(node);
  return definition && definition->has(trait);
}

}  // namespace tenon
