#pragma once

#include "engine/interpreter/program.h"

namespace tenon {

/// What the nodes under test say about which inputs are worth trying, and how much they may round.
struct Profile {
  /// Every op works element by element.
  bool elementwise = true;
  /// Some op sums many terms, so that a small result may carry the error of large ones.
  bool accumulates = false;
  bool jumps = false;
  /// Some op chooses or compares, as Relu, MaxPool, Where and If do.
  bool selects = false;
  /// The two sides do not have the same such ops, with the same bounds.
  bool changes_selection = false;
  /// Some op chooses among many elements, as MaxPool does.
  bool pools = false;
  /// Some op is a function of one float that rounds, as activations are.
  bool bends = false;
  /// The replacement's smallest landmark is not the original's.
  bool changes_epsilon = false;
  bool replacement_has_epsilon = false;
  /// Some op turns integers of under 64 bits into numbers of another dtype.
  bool converts_integers = false;
  /// The replacement has an op that overflows on modest values, or computes in narrower floats.
  bool explodes = false;
  bool random = false;
  /// Some extent is not told by the inputs' shapes, so a large integer may ask for a large tensor.
  bool sized_by_data = false;
  /// Some extent involves min, max or division, or is unknown: large sizes may behave differently.
  bool piecewise = false;
  /// An infinity is written in the original, so one in a result is no overflow.
  bool has_infinity = false;
  /// Scalar constants and float attributes: where behaviour may change. Each set is bounded.
  std::set<double> landmarks;
  /// The magnitudes of small integer constants and attributes.
  std::set<int64_t> integers;
  /// The extents of tensors that computed integers may index.
  std::set<int64_t> indexed_extents;
  /// Only where the inputs' extents are not all numbers.
  std::set<int64_t> extents;
  /// By position: the inputs of which only the type and shape matter.
  std::set<size_t> unread_inputs;

  static Profile of(const Program& before, const Program& after);
  /// The least magnitude of a landmark that is not zero, or 1 if that is less.
  double smallest_landmark() const;
  /// A landmark below this may be an epsilon.
  static constexpr double kSmall = 1e-2;
};

/// Whether some op, as 1 / x or log(x), can give an infinity that is no overflow.
bool has_pole(const Program& program);

}  // namespace tenon
