#include <algorithm>
#include <cmath>

#include "patterns/expression/functions.h"
#include "patterns/expression/op_call.h"
#include "patterns/expression/operators.h"

namespace tenon {
namespace {

/// all() if `decisive` is false, any() if it is true.
Truth quantify(Context& context, const Term& term, bool decisive) {
  if (const Tensor tensor = context.constant(term); tensor && is_computable(tensor.dtype())) {
    const Tensor flags = tensor.cast(DType::boolean);
    return (std::ranges::find(flags.data<bool>(), decisive) != flags.data<bool>().end()) ==
           decisive;
  }
  const Term plain = context.plain(term);
  if (!plain.is<List>()) return plain.is<None>() ? Truth() : context.truth(plain);
  Truth result = !decisive;
  for (const Term& item : *plain.as<List>())
    result = (decisive ? either : both)(result, quantify(context, item, decisive));
  return result;
}

Term over_all_elements(Context& context, const char* reduction, const Term& tensor) {
  return apply(context, {reduction, {tensor}, {{"keepdims", int64_t{0}}}});
}

Term extreme(Context& context, const List& arguments, bool greatest) {
  if (std::ranges::any_of(arguments, is_tensor_like)) {
    if (arguments.size() > 1) return apply(context, {greatest ? "Max" : "Min", arguments});
    return over_all_elements(context, greatest ? "ReduceMax" : "ReduceMin", arguments[0]);
  }
  const std::optional<List> items = arguments.size() == 1 ? context.items(arguments[0]) : arguments;
  if (!items || items->empty()) return {};
  Term best = items->front();
  for (const Term& item : *items) {
    if (best.is<Dim>() && item.is<Dim>()) {
      best = to_term(greatest ? max(*best.as<Dim>(), *item.as<Dim>())
                              : min(*best.as<Dim>(), *item.as<Dim>()));
      continue;
    }
    const Truth better = greatest ? is_less(context, best, item) : is_less(context, item, best);
    if (!better) return {};
    if (*better) best = item;
  }
  return best;
}

Term accumulate(Context& context, const Term& term, const char* reduction, std::string_view symbol,
                Term total) {
  if (is_tensor_like(term)) return over_all_elements(context, reduction, term);
  const std::optional<List> items = context.items(term);
  if (!items) return {};
  for (const Term& item : *items) total = binary_operator(symbol)(context, total, item);
  return total;
}

Term real_function(Context& context, const Term& term, const char* op, double (*function)(double)) {
  if (is_tensor_like(term)) return apply(context, {op, {term}});
  if (term.is<List>() || term.is<std::string>())
    mistake("expected a number, found {}", context.describe(term));
  const std::optional<double> number = as_double(term);
  return number ? Term(Real{function(*number)}) : Term();
}

Term absolute(Context& context, const List& arguments) {
  if (const auto* dim = arguments[0].as<Dim>()) return to_term(max(*dim, -*dim));
  return real_function(context, arguments[0], "Abs", [](double x) { return std::abs(x); });
}

Term length(Context& context, const List& arguments) {
  if (const std::optional<Type> type = context.type(arguments[0])) {
    return type->rank() > 0 ? to_term(type->shape->front()) : Term();
  }
  const std::optional<List> items = context.items(arguments[0]);
  return items ? Term(Dim(std::ssize(*items))) : Term();
}

Term range(Context& context, const List& arguments) {
  std::vector<int64_t> bounds;
  for (const Term& argument : arguments) {
    const std::optional<int64_t> bound = context.integer(argument);
    if (!bound) return {};
    bounds.push_back(*bound);
  }
  if (bounds.size() == 1) bounds.insert(bounds.begin(), 0);
  const int64_t step = bounds.size() == 3 ? bounds[2] : 1;
  if (step == 0) mistake("the step of a range cannot be 0");
  List numbers;
  for (int64_t n = bounds[0]; step > 0 ? n < bounds[1] : n > bounds[1];) {
    context.spend(1);
    numbers.emplace_back(Dim(n));
    if (__builtin_add_overflow(n, step, &n)) break;
  }
  return numbers;
}

Term sorted(Context& context, const List& arguments) {
  std::optional<List> items = context.items(arguments[0]);
  const auto is_ordered = [](const Term& item) {
    return !std::isnan(as_double(item).value_or(NAN));
  };
  if (!items || !std::ranges::all_of(*items, is_ordered)) return {};
  std::ranges::stable_sort(*items, {}, [](const Term& item) { return *as_double(item); });
  return std::move(*items);
}

Term zip(Context& context, const List& arguments) {
  List rows;
  for (size_t column = 0; column < arguments.size(); ++column) {
    const std::optional<List> items = context.items(arguments[column]);
    if (!items || (column > 0 && items->size() != rows.size())) return {};
    rows.resize(items->size(), List());
    for (size_t i = 0; i < rows.size(); ++i)
      std::get<List>(static_cast<Term::variant&>(rows[i])).push_back((*items)[i]);
  }
  return rows;
}

Term position(Context& context, const List& arguments) {
  const std::optional<List> items = context.items(arguments[0]);
  for (int64_t i = 0; items && i < std::ssize(*items); ++i) {
    const Truth found = are_equal(context, (*items)[i], arguments[1]);
    if (found != false) return found ? Term(Dim(i)) : Term();
  }
  return {};
}

Term proved_position(Context& context, const List& arguments) {
  const std::optional<List> items = context.items(arguments[0]);
  if (!items) return {};
  for (int64_t i = 0; i < std::ssize(*items); ++i) {
    if (are_equal(context, (*items)[i], arguments[1]) == true) return Dim(i);
  }
  return None();
}

Term running_sums(Context& context, const List& arguments) {
  std::optional<List> items = context.items(arguments[0]);
  if (!items) return {};
  for (size_t i = 1; i < items->size(); ++i)
    (*items)[i] = binary_operator("+")(context, (*items)[i - 1], (*items)[i]);
  return std::move(*items);
}

Term to_integer(Context& context, const List& arguments) {
  const Term number = context.scalar(arguments[0]);
  if (const auto* real = number.as<Real>()) {
    return std::abs(real->value) < 0x1p63 ? Term(Dim(static_cast<int64_t>(real->value))) : Term();
  }
  return binary_operator("+")(context, number, Dim(0));
}

Term to_real(Context& context, const List& arguments) {
  const Term number = context.scalar(arguments[0]);
  return number.is<Real>() ? number
                           : real_function(context, number, "", [](double x) { return x; });
}

Term is_close(Context& context, const List& arguments) {
  const Term tolerance = arguments.size() > 2 ? arguments[2] : Real{1e-6};
  const auto wide = [&](const Term& term) {
    return is_tensor_like(term)
               ? apply(context, {"Cast", {term}, {{"to", static_cast<int64_t>(DType::float64)}}})
               : term;
  };
  const Term a = wide(arguments[0]), b = wide(arguments[1]);
  const Term gap = absolute(context, {binary_operator("-")(context, a, b)});
  return binary_operator("<=")(context, gap,
                               binary_operator("*")(context, tolerance, absolute(context, {b})));
}

}  // namespace

void add_python_functions(Builtins& functions) {
  using C = Context&;
  using A = const List&;
  constexpr size_t kAny = SIZE_MAX;
  functions.insert({
      {"all", {1, 1, [](C c, A a) { return to_term(quantify(c, a[0], false)); }}},
      {"any", {1, 1, [](C c, A a) { return to_term(quantify(c, a[0], true)); }}},
      {"min", {1, kAny, [](C c, A a) { return extreme(c, a, false); }}},
      {"max", {1, kAny, [](C c, A a) { return extreme(c, a, true); }}},
      {"sum", {1, 1, [](C c, A a) { return accumulate(c, a[0], "ReduceSum", "+", Dim(0)); }}},
      {"prod", {1, 1, [](C c, A a) { return accumulate(c, a[0], "ReduceProd", "*", Dim(1)); }}},
      {"abs", {1, 1, absolute}},
      {"sqrt",
       {1, 1,
        [](C c, A a) {
          return real_function(c, a[0], "Sqrt", [](double x) { return std::sqrt(x); });
        }}},
      {"exp",
       {1, 1,
        [](C c, A a) {
          return real_function(c, a[0], "Exp", [](double x) { return std::exp(x); });
        }}},
      {"log",
       {1, 1,
        [](C c, A a) {
          return real_function(c, a[0], "Log", [](double x) { return std::log(x); });
        }}},
      {"isclose", {2, 3, is_close}},
      {"int", {1, 1, to_integer}},
      {"float", {1, 1, to_real}},
      {"list", {1, 1, [](C c, A a) { return slice(c, a[0], None(), None(), None()); }}},
      {"len", {1, 1, length}},
      {"range", {1, 3, range}},
      {"sorted", {1, 1, sorted}},
      {"reversed", {1, 1, [](C c, A a) { return slice(c, a[0], None(), None(), Dim(-1)); }}},
      {"zip", {2, kAny, zip}},
      {"enumerate",
       {1, 1,
        [](C c, A a) {
          return zip(c, {range(c, {length(c, a)}), a[0]});
        }}},
      {"index", {2, 2, position}},
      {"find", {2, 2, proved_position}},
      {"accumulate", {1, 1, running_sums}},
      {"default", {2, 2, [](C, A a) { return a[0].is<None>() ? a[1] : a[0]; }}},
      {"proved", {1, 1, [](C c, A a) { return Term(c.truth(a[0]) == true); }}},
  });
}

const Builtins& builtins() {
  static const Builtins all = [] {
    Builtins functions;
    add_python_functions(functions);
    add_tensor_functions(functions);
    return functions;
  }();
  return all;
}

}  // namespace tenon
