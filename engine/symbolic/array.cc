#include "engine/symbolic/array.h"

#include <algorithm>

namespace tenon::symbolic {
namespace {

Poly broadcast_extent(Poly a, Poly b) {
  Path& at = path();
  a = at.simplified(a);
  b = at.simplified(b);
  if (a.is(b) || b.is(1)) return a;
  if (a.is(1)) return b;
  if (at.is_proving && at.holds(b == 1 || a == b)) return a;
  if (at.is_proving && at.holds(a == 1 || a == b)) return b;
  at.require(a == b || a == 1 || b == 1, "the shapes broadcast");
  return if_then_else(a == 1, b, a);
}

/// The index in `from` of the element that has `index` in `to`. It reads the index as digits from
/// the back, and regroups them only as far as the shapes differ.
Index reshaped_index(const Polys& from, const Polys& to, const Index& index) {
  Path& at = path();
  const auto is_unit = [&](const Poly& extent) { return at.simplified(extent).is(1); };
  const auto first = static_cast<size_t>(std::ranges::find_if_not(from, is_unit) - from.begin());
  Index source(from.size(), 0);
  Poly value = 0, radix = 1;
  size_t left = to.size();
  const auto take_digit = [&] {
    --left;
    if (!is_unit(to[left])) value = value + radix * index[left];
    radix = at.simplified(radix * to[left]);
  };
  for (size_t axis = from.size(); axis-- > first + 1;) {
    if (is_unit(from[axis])) continue;
    std::optional<Poly> rest;
    while (!(rest = at.known_quotient(radix, from[axis]))) {
      if (!radix.is(1) && at.holds(radix == from[axis])) rest = 1;
      if (rest || left == 0) break;
      take_digit();
    }
    const Poly carry = rest && rest->is(1) ? 0 : at.divide(value, from[axis]);
    source[axis] = value - carry * from[axis];
    value = carry;
    radix = rest.value_or(1);
  }
  while (left > 0) take_digit();
  if (first < from.size()) source[first] = value;
  return source;
}

}  // namespace

Array make_array(ArrayBody body) { return std::make_shared<const ArrayBody>(std::move(body)); }

Array unknown_array(const std::string& name, const DTypeVariable& dtype, Polys shape) {
  const auto tensor = std::make_shared<Unknowns>(
      Unknowns{name + "#" + std::to_string(path().next_number("#" + name)), dtype, shape});
  return make_array({dtype, std::move(shape),
                     [tensor](const Index& index) { return contents().read(*tensor, index); }});
}

Poly item_at(const Polys& items, const Poly& position) {
  const Poly place = path().simplified(position);
  Poly item = items.empty() ? 0 : items.back();
  for (size_t i = items.size(); i-- > 1;) item = if_then_else(place == i - 1, items[i - 1], item);
  return item;
}

Array array_of(const DTypeVariable& dtype, const Shape& shape, Polys elements) {
  return make_array({.dtype = dtype,
                     .shape = Polys(shape.begin(), shape.end()),
                     .at =
                         [shape, elements = std::move(elements)](const Index& index) {
                           Poly position = 0;
                           for (size_t axis = 0; axis < shape.size(); ++axis)
                             position = position * shape[axis] + index[axis];
                           return item_at(elements, position);
                         },
                     .is_constant = true});
}

Polys elements_of(const Tensor& tensor) {
  constexpr int64_t kMostElements = 256;
  if (!is_computable(tensor.dtype()) || tensor.size() > kMostElements)
    throw Unmodelled{"the constant " + to_string(tensor)};
  Polys elements;
  if (is_float(tensor.dtype())) {
    for (const double number : tensor.to_doubles())
      elements.emplace_back(Rational::near(number, tensor.dtype() == DType::float32));
    return elements;
  }
  for (const int64_t number : tensor.to_ints()) {
    elements.push_back(tensor.dtype() == DType::uint64 ? Rational(static_cast<uint64_t>(number), 1)
                                                       : Rational(number));
  }
  return elements;
}

Poly integer_at(const Array& array, const Index& index) {
  const Element element = in_range(array->at(index), array->dtype);
  if (!path().is_syntactic && !path().holds(element.exact))
    throw Unmodelled{"an integer that is computed from floats"};
  return floor_of(element.value);
}

Polys broadcast_shape(Polys a, Polys b) {
  a.insert(a.begin(), std::max(a.size(), b.size()) - a.size(), 1);
  b.insert(b.begin(), a.size() - b.size(), 1);
  std::ranges::transform(a, b, a.begin(), broadcast_extent);
  return a;
}

Element broadcast_at(const Array& array, const Polys& shape, const Index& index) {
  Path& at = path();
  const size_t skipped = shape.size() - array->shape.size();
  Index own;
  for (size_t axis = 0; axis < array->shape.size(); ++axis) {
    const Poly extent = at.simplified(array->shape[axis]);
    const Poly& position = index[skipped + axis];
    own.push_back(extent.is(1)                                ? 0
                  : at.holds(extent == shape[skipped + axis]) ? position
                  : at.holds(extent == 1)                     ? 0
                                          : if_then_else(extent == 1, Poly(0), position));
  }
  return array->at(own);
}

Array reshaped(const Array& array, Polys shape) {
  const Array source = array->reshapes ? array->reshapes : array;
  ElementAt at = [source, shape](const Index& index) {
    return source->at(reshaped_index(source->shape, shape, index));
  };
  return make_array({array->dtype, std::move(shape), std::move(at), source});
}

Array transposed(const Array& array, const std::vector<int64_t>& perm) {
  Polys shape;
  for (const int64_t axis : perm) shape.push_back(array->shape[axis]);
  return make_array({array->dtype, std::move(shape), [array, perm](const Index& index) {
                       Index source(index.size());
                       for (size_t axis = 0; axis < perm.size(); ++axis)
                         source[perm[axis]] = index[axis];
                       return array->at(source);
                     }});
}

Array compacted(const Array& array) {
  Polys shape;
  for (const Poly& extent : array->shape) {
    const bool is_unit = path().simplified(extent).is(1);
    shape.push_back(is_unit ? 1 : path().fresh("m", kNatural));
    path().assume(shape.back() == extent || (shape.back() == 1 && product_of(array->shape) != 0));
  }
  const auto at = [array, shape](const Index& index) {
    if (path().is_syntactic) return array->at(index);
    // Along a uniform axis any position will do, so it takes one that has been read before.
    const auto term = [&](const Index& place) { return array->at(place).value.node(); };
    std::optional<Element> latest;
    for (const Index& other : contents().likely_indices(array->shape, term, true)) {
      Formula fits = is_inside(other, array->shape);
      for (size_t axis = 0; axis < shape.size(); ++axis)
        fits = fits && (shape[axis] == 1 || other[axis] == index[axis]);
      if ((fits.node()->loops & ~path().loops_in_use()) != 0 || !path().holds(fits)) continue;
      const Element element = in_range(array->at(other), array->dtype);
      if (latest) path().add_law(where_exact(element + *latest, element.value == latest->value));
      latest = element;
    }
    return latest ? *latest : array->at(index);
  };
  return make_array({.dtype = array->dtype, .shape = shape, .at = at, .is_constant = true});
}

Index any_index(const Polys& shape) {
  Index index;
  for (const Poly& extent : shape)
    index.push_back(path().simplified(extent).is(1) ? 0 : path().fresh("i", kNatural));
  return index;
}

std::optional<std::vector<Index>> every_index(const Polys& shape) {
  constexpr int64_t kFew = 64;
  std::vector<Index> all(1);
  for (const Poly& extent : shape) {
    const std::optional<int64_t> count = path().simplified(extent).as_int64();
    if (!count || *count > kFew || *count * std::ssize(all) > kFew) return std::nullopt;
    std::vector<Index> longer;
    for (const Index& start : all) {
      for (int64_t i = 0; i < *count; ++i) longer.emplace_back(start).emplace_back(i);
    }
    all = std::move(longer);
  }
  return all;
}

void require_everywhere(const Polys& shape, std::function<Formula(const Index&)> condition,
                        std::string_view what) {
  if (!path().is_proving) return contents().add_fact(shape, std::move(condition));
  const Index index = any_index(shape);
  const Path::Scope scope(is_inside(index, shape));
  const Formula claim = condition(index);
  contents().add_goal(index);
  contents().instantiate_facts(true);
  if (!path().proves(claim)) throw Unproved{std::string(what), path().scope() && !claim};
}

}  // namespace tenon::symbolic
