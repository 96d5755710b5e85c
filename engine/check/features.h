#pragma once

#include "engine/interpreter/program.h"

namespace tenon {

/// Something about the nodes or inputs of a region that calls for a strategy.
enum class Feature : uint8_t {
  /// Some op does not work element by element.
  mixes,
  /// Some op sums many terms, so that a small result may carry the error of large ones.
  sums,
  /// Some op reads a float constant of many irregular numbers, as training leaves them.
  weights,
  jumps,
  /// Some op chooses or compares, as Relu, MaxPool, Where and If do.
  selects,
  /// The two sides do not have the same such ops, with the same bounds.
  changes_selection,
  /// Some op chooses among many elements, as MaxPool does.
  pools,
  /// Some op is a function of one float that rounds, as activations are.
  bends,
  explodes,
  /// Some op is NaN or infinite on some finite operands, as Log is.
  partial,
  tests_finiteness,
  /// Some constant is infinite, so an infinity in a result need be no overflow.
  infinity,
  /// Some scalar is small enough to be an epsilon.
  epsilon,
  /// The replacement computes in narrower floats than the original.
  narrows,
  /// Some op rounds to float16 a value that is no result of the region.
  float16_inside,
  /// Some op turns integers of under 64 bits into numbers of another dtype.
  converts_integers,
  /// Some extent is not told by the inputs' shapes, so a large integer may ask for a large tensor.
  sized_by_data,
  /// Some extent involves min, max or division, or is unknown: large sizes may behave differently.
  piecewise,
  // Some input whose elements are read, and not known, is of this kind.
  float_input,
  integer_input,
  sequence_input,
  optional_input,
  input_with_default,
};

/// What the two sides of a region pair say about which values and sizes are worth trying.
struct Features {
  /// One bit for each Feature.
  uint32_t original = 0, replacement = 0;
  /// Scalar constants and float attributes: where behaviour may change. Each set is bounded.
  std::set<double> landmarks;
  /// The magnitudes of small integer constants and attributes.
  std::set<int64_t> integers;
  /// The extents of tensors that computed integers may index or slice.
  std::set<int64_t> indexed_extents;
  /// The extents of constants.
  std::set<int64_t> constant_extents;
  /// By position: the inputs of which only the type and shape matter.
  std::set<size_t> unread_inputs;

  static Features of(const Program& before, const Program& after);
  /// Takes over what `other` says of nodes, but nothing that it says of inputs.
  void adopt_nodes_of(const Features& other);

  static constexpr uint32_t bit(Feature feature) { return uint32_t{1} << index_of(feature); }
  bool has(Feature feature) const { return ((original | replacement) & bit(feature)) != 0; }
  bool original_has(Feature feature) const { return (original & bit(feature)) != 0; }
  bool replacement_has(Feature feature) const { return (replacement & bit(feature)) != 0; }
  /// The least magnitude of a landmark that is not zero, or 1 if that is less.
  double smallest_landmark() const;
};

/// Infinity if either end of the tensor is not finite, which is where a mask would show it. Else
/// the element of the greatest magnitude in a sample, or 0 if the tensor holds no floats.
double extreme_element(const Tensor& tensor);
/// Whether inference knows each element, as it does of a shape.
bool is_known_in_full(const Type& type);
bool holds_weights(const Tensor& constant);
/// Whether the node can give NaN or an infinity on finite operands of ordinary size.
bool may_leave_finite_range(const Graph& graph, NodeId id);
bool is_finiteness_test(const Node& node);

}  // namespace tenon
