#include "engine/graph/type.h"

#include <fmt/core.h>

#include <algorithm>

namespace tenon {
namespace {

bool identical_dims(const std::optional<Dims>& a, const std::optional<Dims>& b) {
  if (!a || !b) return !a && !b;
  return std::ranges::equal(*a, *b, [](const Dim& x, const Dim& y) {
    return x == y || (!x.is_known() && !y.is_known());
  });
}

/// How much a dimension tells: a number most, then the model's own symbols, then anonymous ones.
int informativeness(const Dim& dim) {
  if (!dim.is_known()) return 0;
  if (dim.is_number()) return 3;
  std::set<std::string> symbols;
  dim.collect_symbols(symbols);
  return std::ranges::any_of(symbols, is_anonymous) ? 1 : 2;
}

std::optional<Dims> refine_dims(const std::optional<Dims>& known,
                                const std::optional<Dims>& learnt) {
  if (!known || !learnt || known->size() != learnt->size()) return learnt ? learnt : known;
  Dims dims = *learnt;
  for (size_t i = 0; i < dims.size(); ++i) {
    const Dim& old = (*known)[i];
    if (old != dims[i] && informativeness(old) > informativeness(dims[i])) dims[i] = old;
  }
  return dims;
}

}  // namespace

Type Type::of(const Tensor& tensor) {
  Type type{tensor.dtype(), to_dims(tensor.shape())};
  const bool tracked = is_integer(type.dtype) || type.dtype == DType::boolean;
  if (tracked && tensor.size() <= kMaxValues) {
    const std::vector<int64_t> elements = tensor.to_ints();
    const bool wrapped = type.dtype == DType::uint64 &&
                         std::ranges::any_of(elements, [](int64_t e) { return e < 0; });
    if (!wrapped) type.values = to_dims(elements);
  }
  return type;
}

Tensor Type::as_constant() const {
  if (!values || kind != Kind::tensor) return {};
  const auto extents = static_shape();
  const auto elements = to_numbers(*values);
  return extents && elements ? Tensor::from_ints(dtype, *extents, *elements) : Tensor();
}

void Type::collect_symbols(std::set<std::string>& names) const {
  for (const auto* dims : {&shape, &values}) {
    if (!*dims) continue;
    for (const Dim& dim : **dims) dim.collect_symbols(names);
  }
}

Type Type::substitute(const SymbolSizes& sizes) const {
  Type type = *this;
  for (auto* dims : {&type.shape, &type.values}) {
    if (!*dims) continue;
    for (Dim& dim : **dims) dim = dim.substitute(sizes);
  }
  return type;
}

Dim elements_of(const Type& type) { return type.shape ? product(*type.shape) : Dim::unknown(); }

Dim extent_of(const Type& type, int64_t axis) {
  const int64_t rank = type.rank().value_or(0);
  return axis >= -rank && axis < rank ? (*type.shape)[(axis + rank) % rank] : Dim::unknown();
}

bool identical(const Type& a, const Type& b) {
  return a.kind == b.kind && a.dtype == b.dtype && identical_dims(a.shape, b.shape) &&
         identical_dims(a.values, b.values);
}

bool contradict(const Type& a, const Type& b) {
  if (a.dtype == DType::undefined || b.dtype == DType::undefined) return false;
  if (a.kind != b.kind || a.dtype != b.dtype) return true;
  if (!a.shape || !b.shape) return false;
  return !std::ranges::equal(*a.shape, *b.shape,
                             [](const Dim& x, const Dim& y) { return !differ(x, y); });
}

Type refine(const Type& known, const Type& learnt) {
  const Type& typed =
      learnt.dtype == DType::undefined && learnt.kind == Type::Kind::tensor ? known : learnt;
  return {typed.dtype, refine_dims(known.shape, learnt.shape),
          refine_dims(known.values, learnt.values), typed.kind};
}

std::string to_string(const Type& type) {
  std::string tensor(type.dtype == DType::undefined ? "?" : name_of(type.dtype));
  tensor += type.shape ? to_string(*type.shape) : "[...]";
  switch (type.kind) {
    case Type::Kind::tensor: return tensor;
    case Type::Kind::sequence: return fmt::format("seq({})", tensor);
    case Type::Kind::optional_tensor: return fmt::format("optional({})", tensor);
    case Type::Kind::optional_sequence: return fmt::format("optional(seq({}))", tensor);
    case Type::Kind::other: break;
  }
  return "opaque";
}

}  // namespace tenon
