#pragma once

#include <unordered_map>

#include "engine/graph/graph.h"

namespace tenon {

/// A few elements of a value in one run, by which the same value is found in another model.
class Signature {
 public:
  explicit Signature(const Tensor& tensor);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  /// The mean magnitude of the finite elements.
  double magnitude() const { return magnitude_; }
  /// Whether two values are unlikely to share it by chance, as masks and extents do.
  bool is_distinctive() const;

  /// The largest difference of elements, relative to the magnitude. Infinite if the types differ.
  double distance(const Signature& other) const;
  /// Whether they are as close as the same value is in two right models.
  bool agrees_with(const Signature& other) const;

 private:
  DType dtype_;
  Shape shape_;
  std::vector<float> elements_;
  double magnitude_ = 0;
};

/// A value in a loop has that of the first trip.
using Signatures = std::unordered_map<ValueId, Signature>;

/// Finds values by their signatures.
class SignatureIndex {
 public:
  void add(ValueId value, const Signature& signature);
  /// A few that agree with `signature`, the closest first.
  std::vector<ValueId> find(const Signature& signature) const;

 private:
  std::multimap<std::pair<Shape, double>, std::pair<ValueId, const Signature*>> entries_;
};

}  // namespace tenon
