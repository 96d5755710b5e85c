#include "engine/ops/defs/common/merging.h"

#include <algorithm>

namespace tenon {
namespace {

std::optional<Dims> shared_dims(const std::optional<Dims>& a, const std::optional<Dims>& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  Dims dims(a->size());
  for (size_t i = 0; i < dims.size(); ++i) {
    if ((*a)[i] == (*b)[i]) dims[i] = (*a)[i];
  }
  return dims;
}

}  // namespace

Type either(const Type& a, const Type& b) {
  const Type& typed = a.dtype == DType::undefined ? b : a;
  const bool one_shape = a.static_shape() && a.shape == b.shape;
  const bool both_typed = a.dtype != DType::undefined && b.dtype != DType::undefined;
  return {typed.dtype, shared_dims(a.shape, b.shape),
          one_shape ? shared_dims(a.values, b.values) : std::nullopt,
          both_typed ? std::max(a.kind, b.kind) : typed.kind};
}

Type without_symbols(Type type) {
  for (size_t i = 0; type.shape && i < type.shape->size(); ++i) {
    if (!(*type.shape)[i].is_number()) (*type.shape)[i] = Dim::unknown();
  }
  type.values.reset();
  return type;
}

Type item_type(const Type& sequence) { return without_symbols({sequence.dtype, sequence.shape}); }

Type sequence_type(const Type& item) {
  return {item.dtype, item.shape, std::nullopt, Type::Kind::sequence};
}

}  // namespace tenon
