#include "engine/check/signature.h"

#include <algorithm>
#include <cmath>

#include "engine/check/closeness.h"
#include "engine/support/hash.h"

namespace tenon {

Signature::Signature(const Tensor& tensor) : dtype_(tensor.dtype()), shape_(tensor.shape()) {
  constexpr int64_t kElements = 32;
  const int64_t count = is_computable(dtype_) ? std::min(tensor.size(), kElements) : 0;
  elements_.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    const auto index = count == tensor.size() ? i : static_cast<int64_t>(mix(0, i) % tensor.size());
    const float element = elements_.emplace_back(static_cast<float>(tensor.at(index)));
    if (std::isfinite(element)) magnitude_ += std::abs(element) / static_cast<double>(count);
  }
}

bool Signature::is_distinctive() const {
  if (is_float(dtype_)) {
    return std::ranges::any_of(elements_,
                               [](float v) { return std::isfinite(v) && v != std::trunc(v); });
  }
  std::set<float> values(elements_.begin(), elements_.end());
  values.erase(0);
  return values.size() > 8;
}

double Signature::distance(const Signature& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return INFINITY;
  double largest = 0;
  for (size_t i = 0; i < elements_.size(); ++i) {
    const double a = elements_[i], b = other.elements_[i];
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    if (!std::isfinite(a - b)) return INFINITY;
    largest = std::max(largest, std::abs(a - b) / (std::abs(a) + magnitude_));
  }
  return largest;
}

bool Signature::agrees_with(const Signature& other) const {
  return distance(other) <= (is_float(dtype_) ? std::max(1e-3, 32 * rounding_unit(dtype_)) : 0);
}

void SignatureIndex::add(ValueId value, const Signature& signature) {
  if (signature.is_distinctive())
    entries_.emplace(std::pair(signature.shape(), signature.magnitude()),
                     std::pair(value, &signature));
}

std::vector<ValueId> SignatureIndex::find(const Signature& signature) const {
  constexpr int kNeighbours = 8;
  auto entry = entries_.lower_bound({signature.shape(), signature.magnitude()});
  for (int i = 0; i < kNeighbours && entry != entries_.begin(); ++i) --entry;
  std::set<std::pair<double, ValueId>> ranked;
  for (int i = 0; i < 2 * kNeighbours && entry != entries_.end(); ++i, ++entry) {
    const auto& [value, other] = entry->second;
    if (other->agrees_with(signature)) ranked.emplace(other->distance(signature), value);
  }
  std::vector<ValueId> found;
  found.reserve(ranked.size());
  for (const auto& [distance, value] : ranked) found.push_back(value);
  return found;
}

}  // namespace tenon
