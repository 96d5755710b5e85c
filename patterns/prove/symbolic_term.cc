#include "patterns/prove/symbolic_term.h"

#include <algorithm>
#include <cmath>

namespace tenon::prover {
namespace {

void add_identity(const SymbolicTerm& term, std::vector<int>& key) {
  key.push_back(static_cast<int>(term.known.node()->id));
  if (const auto* truth = term.as<Formula>()) key.push_back(static_cast<int>(truth->node()->id));
  if (const auto* number = term.as<Number>())
    key.push_back(static_cast<int>(number->value.node()->id));
}

template <class Test>
bool has_item(const SymbolicTerm& term, Test test) {
  const auto* list = term.as<Items>();
  return list ? std::ranges::any_of(*list,
                                    [&](const SymbolicTerm& item) { return has_item(item, test); })
              : test(term);
}

void flatten(const SymbolicTerm& term, size_t depth, Shape& shape, Items& elements) {
  const auto* list = term.as<Items>();
  if (list && depth == shape.size() && elements.empty()) shape.push_back(std::ssize(*list));
  if ((list != nullptr) != (depth < shape.size()) || (list && std::ssize(*list) != shape[depth]))
    misuse("lists of different lengths make no tensor");
  if (!list) return elements.push_back(term);
  for (const SymbolicTerm& item : *list) flatten(item, depth + 1, shape, elements);
}

/// As an integer dtype rounds it, if the dtype is one.
Poly element_of_literal(const SymbolicTerm& term, const DTypeVariable& dtype) {
  if (const auto* truth = term.as<Formula>()) return one_if(*truth);
  if (!term.is<Number>()) misuse("only numbers make a tensor");
  const Poly value = path().simplified(term.as<Number>()->poly());
  if (value.is(0) || value.is(1)) return value;
  if (dtype.is_in(only(DType::boolean))) return one_if(value != 0);
  if (value.is_integer() || dtype.is_in(kFloats)) return value;
  if (!value.as_number()) throw Unmodelled{"an unknown real as an integer"};
  return std::llrint(value.as_number()->to_double());
}

}  // namespace

void misuse(std::string_view what) {
  throw Unmodelled{"an error in the rule: " + std::string(what)};
}

Poly Number::poly() const {
  return literal ? Rational::near(literal->value, literal->single) : value;
}

std::string Text::value() const {
  if (dtype) return std::string(name_of(dtype->value()));
  const std::optional<int64_t> number = path().simplified(code).as_int64();
  if (!number) throw Unmodelled{"an attribute's string as a name"};
  return *text_of_word(*number);
}

SymbolicTerm SymbolicTerm::known_if(const Formula& condition) const {
  SymbolicTerm copy = *this;
  copy.known = known && condition;
  return copy;
}

SymbolicTerm from_term(const Term& term) {
  if (const auto* truth = term.as<bool>()) return Formula(*truth);
  if (const auto* dim = term.as<Dim>()) return integer(dim->number());
  if (const auto* real = term.as<Real>()) return Number{0, true, *real};
  if (const auto* text = term.as<std::string>()) return Text{word(*text)};
  if (const auto* list = term.as<List>()) {
    Items items;
    for (const Term& item : *list) items.push_back(from_term(item));
    return items;
  }
  return term.is<None>() ? SymbolicTerm(None()) : SymbolicTerm();
}

std::optional<Term> to_plain_term(const SymbolicTerm& term) {
  if (term.is_absent()) return term.is<None>() ? Term(None()) : Term();
  if (const auto* truth = term.as<Formula>(); truth && (truth->is(true) || truth->is(false)))
    return truth->is(true);
  if (const auto* text = term.as<Text>(); text && !text->dtype && text->code.as_int64())
    return text->value();
  const auto* number = term.as<Number>();
  if (number && number->literal) return *number->literal;
  if (number && !number->is_real && number->value.as_int64()) return Dim(*number->value.as_int64());
  return std::nullopt;
}

Formula known_from(std::string_view operation, const SymbolicTerm& a, const SymbolicTerm& b) {
  const Formula both = a.known && b.known;
  if (both.is(true)) return both;
  std::vector<int> key;
  add_identity(a, key);
  add_identity(b, key);
  return both || flag(std::string(operation), std::move(key));
}

SymbolicTerm SymbolicContext::term_of(const Form::Bound& bound) {
  if (bound.state != Binding::State::list)
    return bound.cell == Form::kNone ? SymbolicTerm(None())
                                     : Operand{form.resolved(bound.cell), bound.node};
  Items list;
  for (const Form::Bound& item : bound.items) list.push_back(term_of(item));
  return list;
}

SymbolicTerm SymbolicContext::built(Array array) {
  return Operand{.built = std::move(array), .number = path().next_number("built")};
}

const Array& SymbolicContext::array(const Operand& operand) {
  return operand.built ? operand.built : form.array(operand.cell);
}

Formula SymbolicContext::is_constant(const Operand& operand) {
  if (operand.built) return flag("is folded", {operand.number});
  const Form::Cell& cell = form.cell(operand.cell);
  if (cell.is_constant || cell.is_computed || cell.node != Form::kNone) return cell.is_constant;
  return flag("is constant", {operand.cell});
}

Formula SymbolicContext::knows(const Operand& operand, const char* aspect, int position) {
  if (operand.built && operand.built->is_constant && std::string_view(aspect) != "element")
    return true;
  return is_constant(operand) || flag(aspect, {operand.cell, operand.number, position});
}

SymbolicTerm SymbolicContext::shape(const SymbolicTerm& term) {
  if (term.is_absent()) return {};
  const auto* operand = term.as<Operand>();
  if (!operand) misuse("a tensor is expected");
  const Array& tensor = array(*operand);
  if (tensor->items) return {};
  const Formula has_rank = term.known && knows(*operand, "rank");
  Items extents;
  for (int axis = 0; axis < tensor->rank(); ++axis)
    extents.push_back(
        integer(tensor->shape[axis]).known_if(has_rank && knows(*operand, "extent", axis)));
  return SymbolicTerm(std::move(extents)).known_if(has_rank);
}

SymbolicTerm SymbolicContext::element(const Operand& operand, const Index& index, int position) {
  const Array& tensor = array(operand);
  const DTypeSet numbers = dtypes_where(is_computable);
  if (!tensor->dtype.is_in(numbers)) throw Unmodelled{"an element that is no number"};
  const bool is_real = tensor->dtype.is_in(kFloats),
             is_truth = tensor->dtype.is_in(only(DType::boolean));
  const Element element = in_range(tensor->at(index), tensor->dtype);
  if (!path().holds(element.exact)) throw Unmodelled{"a number that may not be finite"};
  const SymbolicTerm value =
      is_truth ? SymbolicTerm(element.value != 0)
               : Number{is_real ? element.value : floor_of(element.value), is_real};
  // Inference follows the elements of some computed tensors.
  const bool is_certain = !tensor->dtype.is_surely_in(~only(DType::uint64));
  return value.known_if(is_certain ? flag("element", {operand.cell, operand.number, position})
                                   : knows(operand, "element", position));
}

SymbolicTerm SymbolicContext::plain(const SymbolicTerm& term) {
  const auto* operand = term.as<Operand>();
  if (!operand) return term;
  const SymbolicTerm extents = shape(term);
  if (extents.is<Unknown>()) return {};
  Shape sizes;
  Formula is_static = extents.known;
  for (const SymbolicTerm& extent : *extents.as<Items>()) {
    // A list that no op has bounded is as long as any other list of the path.
    const Poly length = path().simplified(extent.as<Number>()->value);
    if (!length.as_number() && !path().holds(length <= 2 * path().rank_limit * path().rank_limit))
      throw Unmodelled{"the elements of a tensor of unbounded size, as a list"};
    sizes.push_back(*integer_value(extent));
    is_static = is_static && extent.known;
  }
  int position = 0;
  Index index;
  const std::function<SymbolicTerm()> nested = [&]() -> SymbolicTerm {
    if (index.size() == sizes.size()) return element(*operand, index, position++);
    Items rows;
    for (int64_t i = 0; i < sizes[index.size()]; ++i) {
      index.emplace_back(i);
      rows.push_back(nested());
      index.pop_back();
    }
    return rows;
  };
  return nested().known_if(is_static && knows(*operand, "size"));
}

SymbolicTerm SymbolicContext::scalar(const SymbolicTerm& term) {
  const auto* operand = term.as<Operand>();
  if (!operand) return term;
  if (array(*operand)->items || !path().decide(product_of(array(*operand)->shape) == 1)) return {};
  return element(*operand, Index(array(*operand)->rank(), 0), 0)
      .known_if(term.known && knows(*operand, "size"));
}

SymbolicTerm SymbolicContext::items(const SymbolicTerm& term) {
  if (const auto* operand = term.as<Operand>(); operand && array(*operand)->rank() == 0) return {};
  SymbolicTerm whole = plain(term);
  if (!whole.is<Items>() && !whole.is_absent()) misuse("a list is expected");
  return whole.is<Items>() ? whole : SymbolicTerm();
}

SymbolicTerm SymbolicContext::truth(const SymbolicTerm& term) {
  if (term.is<Formula>() || term.is<Unknown>()) return term;
  if (const auto* operand = term.as<Operand>()) {
    if (!path().decide(product_of(array(*operand)->shape) == 1) &&
        path().decide(is_constant(*operand)))
      misuse("a tensor of several elements is neither true nor false");
    return truth(scalar(term));
  }
  SymbolicTerm result = Formula(false);
  if (const auto* number = term.as<Number>()) {
    result = number->literal ? number->literal->value != 0 : number->value != 0;
    return result.known_if(known_from("truth", term, term));
  }
  if (const auto* text = term.as<Text>()) result = text->dtype ? true : text->code != word("");
  if (const auto* list = term.as<Items>()) result = Formula(!list->empty());
  if (term.is<AttributesOf>()) misuse("attributes are neither true nor false");
  return result.known_if(term.known);
}

std::optional<int64_t> SymbolicContext::integer_value(const SymbolicTerm& term, int64_t bound,
                                                      bool saturates) {
  const SymbolicTerm number = scalar(term);
  if (number.is_absent()) return std::nullopt;
  if (const auto* truth = number.as<Formula>()) return path().decide(*truth) ? 1 : 0;
  if (!number.is<Number>() || number.as<Number>()->is_real) misuse("an integer is expected");
  const Poly value = path().simplified(number.as<Number>()->value);
  if (const auto known = value.as_int64())
    return saturates ? std::clamp(*known, -bound - 1, bound + 1) : *known;
  if (!saturates && !path().holds(value >= -bound && value <= bound))
    throw Unmodelled{"a list or a range of unbounded length"};
  const int sign = path().decide(value >= 0) ? 1 : -1;
  return sign * path().enumerate(value * sign, 0, bound).value_or(bound + 1);
}

bool SymbolicContext::has_unknown(const SymbolicTerm& term) const {
  return has_item(term, [](const SymbolicTerm& item) { return item.is<Unknown>(); });
}

bool SymbolicContext::has_real(const SymbolicTerm& term) const {
  return has_item(term, [](const SymbolicTerm& item) {
    return item.is<Number>() && item.as<Number>()->is_real;
  });
}

Array SymbolicContext::literal(const SymbolicTerm& term, std::optional<DTypeVariable> dtype) {
  Shape extents;
  Items elements;
  flatten(term, 0, extents, elements);
  const auto is_truth = [](const SymbolicTerm& item) { return item.is<Formula>(); };
  if (!dtype) {
    dtype = has_real(term)                                                 ? DType::float32
            : !elements.empty() && std::ranges::all_of(elements, is_truth) ? DType::boolean
                                                                           : DType::int64;
  }
  dtype->restrict_to(dtypes_where(is_computable));
  if (const auto* number = term.as<Number>();
      number && number->literal && std::isinf(number->literal->value)) {
    return make_array({.dtype = *dtype,
                       .at = [](const Index&) -> Element { throw Unmodelled{"infinite values"}; },
                       .is_constant = true,
                       .infinity = number->literal->value > 0 ? 1 : -1});
  }
  Polys values;
  bool is_static = true;
  for (const SymbolicTerm& item : elements) {
    values.push_back(element_of_literal(item, *dtype));
    is_static &= item.known.is(true);
  }
  ArrayBody body = *array_of(*dtype, extents, std::move(values));
  body.is_constant = is_static;
  // A number that does not fit leaves the match alone, but a dynamic extent is cast when it runs.
  if (!is_static && !dtype->is_surely(DType::int64)) {
    body.at = [at = body.at](const Index& index) {
      Element element = at(index);
      element.wraps = true;
      return element;
    };
  }
  return make_array(std::move(body));
}

}  // namespace tenon::prover
