#pragma once

#include <cstdint>

#include "kernels/budget.h"

namespace tenon {

/// An element that contributes to an interpolated value.
struct Tap {
  int64_t index;
  double weight;
};
using Taps = kernels::CountedVector<Tap>;

/// The weight of an element that lies `distance` from the point that is interpolated.
double linear_weight(double distance);
/// The same for Keys' cubic convolution with the coefficient `a`.
double cubic_weight(double distance, double a);

/// Between the two elements around a position. Those that lie outside `extent` count as zero.
Taps linear_taps(double position, int64_t extent);
/// Adds an axis of `extent` behind those that `outer` covers, so that indices stay flat.
Taps crossed(const Taps& outer, const Taps& inner, int64_t extent);
double weighted_sum(const Taps& taps, const double* elements);

}  // namespace tenon
