#include "patterns/expression/literal.h"

#include <cmath>

namespace tenon {
namespace {

DType natural_dtype(const Literal& literal) {
  if (literal.has<Real>()) return DType::float32;
  return literal.has<bool>() && !literal.has<Dim>() ? DType::boolean : DType::int64;
}

/// Infinities stand for the ends of the dtype's range.
int64_t whole_number(const Term& element, DType dtype) {
  const int bits = bit_width(dtype) - (is_signed_integer(dtype) || dtype == DType::uint64);
  const auto highest = static_cast<int64_t>((uint64_t{1} << bits) - 1);
  const int64_t lowest = is_signed_integer(dtype) ? -highest - 1 : 0;
  int64_t number =
      element.is<Dim>() ? element.as<Dim>()->number() : element.is<bool>() && *element.as<bool>();
  if (const auto* real = element.as<Real>()) {
    if (std::isinf(real->value))
      return real->value < 0 ? lowest : dtype == DType::uint64 ? -1 : highest;
    if (!(std::abs(real->value) < 0x1p63))
      throw Declined{fmt::format("{} is no {}", real->value, name_of(dtype))};
    number = std::llrint(real->value);
  }
  if (number < lowest || number > highest)
    throw Declined{fmt::format("{} does not fit {}", number, name_of(dtype))};
  return number;
}

template <class T, class Convert>
std::optional<Attribute> attribute_list(const List& list, Convert convert) {
  std::vector<T> values;
  for (const Term& item : list) {
    const std::optional<Attribute> value = convert(item);
    if (!value) return std::nullopt;
    values.push_back(std::get<T>(*value));
  }
  return values;
}

AttributeSchema::Kind natural_kind(const Term& term) {
  using Kind = AttributeSchema::Kind;
  const List* list = term.as<List>();
  if (!list)
    return term.is<Real>()          ? Kind::real
           : term.is<std::string>() ? Kind::string
           : term.is<Tensor>()      ? Kind::tensor
                                    : Kind::integer;
  if (std::ranges::any_of(*list, &Term::is<std::string>)) return Kind::strings;
  return std::ranges::any_of(*list, &Term::is<Real>) ? Kind::reals : Kind::integers;
}

std::optional<Attribute> attribute_of_kind(const Term& term, AttributeSchema::Kind kind) {
  using Kind = AttributeSchema::Kind;
  if (term.is<Unknown>() || (term.is<Dim>() && !term.as<Dim>()->is_number())) return std::nullopt;
  const auto each = [](Kind item_kind) {
    return [item_kind](const Term& item) { return attribute_of_kind(item, item_kind); };
  };
  const auto* list = term.as<List>();
  const auto* text = term.as<std::string>();
  switch (kind) {
    case Kind::integer:
      if (term.is<Dim>() || term.is<bool>()) return whole_number(term, DType::int64);
      if (const auto dtype = text ? dtype_named(*text) : std::nullopt)
        return static_cast<int64_t>(*dtype);
      mistake("expected an integer or the name of a dtype");
    case Kind::real:
      if (term.is<Real>()) return static_cast<float>(term.as<Real>()->value);
      if (term.is<Dim>()) return static_cast<float>(term.as<Dim>()->number());
      mistake("expected a number");
    case Kind::string:
      if (text) return *text;
      mistake("expected a string");
    case Kind::tensor: {
      const Tensor tensor =
          term.is<Tensor>() ? *term.as<Tensor>() : literal_tensor(term, DType::undefined);
      return tensor ? std::optional<Attribute>(tensor) : std::nullopt;
    }
    case Kind::graph:
    case Kind::other: mistake("an attribute of this kind cannot be written in a rule");
    default: break;
  }
  if (!list) mistake("expected a list");
  if (kind == Kind::integers) return attribute_list<int64_t>(*list, each(Kind::integer));
  if (kind == Kind::reals) return attribute_list<float>(*list, each(Kind::real));
  return attribute_list<std::string>(*list, each(Kind::string));
}

}  // namespace

Literal::Literal(const Term& term) {
  for (const Term* level = &term; level && level->is<List>();) {
    const List& list = *level->as<List>();
    shape.push_back(std::ssize(list));
    level = list.empty() ? nullptr : &list.front();
  }
  gather(term, 0);
}

void Literal::gather(const Term& term, size_t axis) {
  const List* list = term.as<List>();
  if ((list != nullptr) != (axis < shape.size()) || (list && std::ssize(*list) != shape[axis])) {
    mistake("these lists differ in length, so they make no tensor");
  }
  if (!list && !term.is<Dim>() && !term.is<Real>() && !term.is<bool>() && !term.is<Unknown>()) {
    mistake("only numbers make a tensor");
  }
  if (!list) return elements.push_back(&term);
  for (const Term& item : *list) gather(item, axis + 1);
}

Tensor literal_tensor(const Term& literal, DType dtype) {
  const Literal parsed(literal);
  if (dtype == DType::undefined) dtype = natural_dtype(parsed);
  if (!is_computable(dtype)) throw Declined{fmt::format("a number cannot be a {}", name_of(dtype))};
  std::vector<double> reals;
  std::vector<int64_t> integers;
  for (const Term* element : parsed.elements) {
    if (element->is<Unknown>() || (element->is<Dim>() && !element->as<Dim>()->is_number()))
      return {};
    if (is_integer(dtype)) {
      integers.push_back(whole_number(*element, dtype));
    } else {
      reals.push_back(element->is<Real>()
                          ? element->as<Real>()->value
                          : static_cast<double>(whole_number(*element, DType::int64)));
    }
  }
  return is_integer(dtype) ? Tensor::from_ints(dtype, parsed.shape, integers)
                           : Tensor::from_doubles(dtype, parsed.shape, reals);
}

std::optional<Attribute> to_attribute(const Term& plain, const AttributeSchema* formal) {
  return attribute_of_kind(plain, formal ? formal->kind : natural_kind(plain));
}

}  // namespace tenon
