#pragma once

#include <cmath>

#include "engine/graph/graph.h"

// What constants take in a model's file, and how much more a fold may make them take.
namespace tenon {

/// What a fold may add to the file for each result. That much is worth a node less.
inline constexpr int64_t kSmallGrowth = 4096;

/// Whether the file lists only those elements of a constant that are not zero.
bool is_sparse(const Graph& graph, ValueId id);
int64_t stored_bytes(const Graph& graph, ValueId constant);
/// What a constant of this type would take. Infinite unless it is a tensor of a static shape.
double bytes_if_stored(const Type& type);

/// A constant that is longer than any shape or list of axes.
bool is_weight(const Value& value);

/// The fewest bits for each element with which the weights behind a value are stored.
class Packing {
 public:
  /// Of a value that comes from no weight.
  Packing() = default;
  Packing(const Graph& graph, ValueId constant);

  void include(Packing other);
  /// Whether storing this result would undo what a sparse or narrow weight saves.
  bool is_undone_by(const Type& result) const;

 private:
  double bits_ = INFINITY;
};

}  // namespace tenon
