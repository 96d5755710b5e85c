#include <algorithm>

#include "engine/graph/precision.h"
#include "patterns/expression/functions.h"
#include "patterns/prove/concrete.h"
#include "patterns/prove/evaluation.h"

namespace tenon::prover {
namespace {

using C = SymbolicContext&;
using A = const Items&;

SymbolicTerm standard_op(C context, const char* op, Items inputs,
                         const SymbolicKeywords& keywords = {}) {
  return apply_op(context, {op, kDefaultOpset}, std::move(inputs), keywords);
}

/// `change` of the items of a list or a tensor. Unknown stays so.
template <class Change>
SymbolicTerm with_items(C context, const SymbolicTerm& term, const Change& change) {
  const SymbolicTerm list = context.items(term);
  return list.is<Unknown>() ? list : SymbolicTerm(change(*list.as<Items>())).known_if(list.known);
}

/// Of a tensor of any size, all elements are as wanted, or one at an unknown index is not.
Formula all_elements(const Array& tensor, bool wanted) {
  const auto is_as_wanted = [tensor, wanted](const Index& index, bool truth) {
    const Element element = in_range(tensor->at(index), tensor->dtype);
    return where_exact(element, wanted == truth ? element.value != 0 : element.value == 0);
  };
  const bool holds = path().choose(2) == 0;
  if (const auto few = every_index(tensor->shape)) {
    std::vector<Formula> each;
    for (const Index& index : *few) each.push_back(is_as_wanted(index, holds));
    path().assume(holds ? all_of(each) : any_of(each));
  } else if (holds) {
    contents().add_fact(tensor->shape,
                        [=](const Index& index) { return is_as_wanted(index, true); });
  } else {
    const Index place = any_index(tensor->shape);
    path().assume(is_inside(place, tensor->shape));
    path().assume(is_as_wanted(place, false));
  }
  contents().instantiate_facts();
  if (path().is_contradictory()) throw Pruned();
  return holds;
}

/// all() if `decisive` is false, and any() if it is true.
SymbolicTerm quantify(C context, const SymbolicTerm& term, bool decisive) {
  if (const auto* operand = term.as<Operand>()) {
    const Array tensor = context.array(*operand);
    if (tensor->items || !tensor->dtype.is_in(dtypes_where(is_computable)))
      throw Unmodelled{"the truth of an element that is no number"};
    const Formula all = all_elements(tensor, !decisive);
    return SymbolicTerm(decisive ? !all : all)
        .known_if(term.known && context.knows(*operand, "element"));
  }
  if (!term.is<Items>()) return term.is<None>() ? SymbolicTerm() : context.truth(term);
  SymbolicTerm result = Formula(!decisive);
  for (const SymbolicTerm& item : *term.as<Items>())
    result = connect(decisive, result, quantify(context, item, decisive));
  return result.known_if(term.known);
}

SymbolicTerm extreme(C context, A arguments, bool is_greatest) {
  if (std::ranges::any_of(arguments, &SymbolicTerm::is<Operand>)) {
    if (arguments.size() > 1) return standard_op(context, is_greatest ? "Max" : "Min", arguments);
    return standard_op(context, is_greatest ? "ReduceMax" : "ReduceMin", arguments,
                       {{"keepdims", integer(0)}});
  }
  return with_items(
      context, arguments.size() == 1 ? arguments[0] : arguments, [&](A items) -> SymbolicTerm {
        if (items.empty()) return {};
        SymbolicTerm best = items[0];
        for (const SymbolicTerm& item : items) {
          const SymbolicTerm better = apply_binary(context, is_greatest ? "<" : ">", best, item);
          if (better.is<Unknown>()) return {};
          const Formula known = known_from(is_greatest ? "max" : "min", best, item);
          const auto *a = item.as<Number>(), *b = best.as<Number>();
          if (a && b && !a->is_real && !b->is_real) {
            best = integer(if_then_else(*better.as<Formula>(), a->value, b->value));
          } else if (path().decide(*better.as<Formula>())) {
            best = item;
          }
          best.known = known;
        }
        return best;
      });
}

SymbolicTerm accumulate(C context, const SymbolicTerm& term, const char* reduction,
                        std::string_view symbol, int start) {
  if (term.is<Operand>())
    return standard_op(context, reduction, {term}, {{"keepdims", integer(0)}});
  return with_items(context, term, [&](A items) {
    SymbolicTerm total = integer(start);
    for (const SymbolicTerm& item : items) total = apply_binary(context, symbol, total, item);
    return total;
  });
}

SymbolicTerm real_function(C context, const SymbolicTerm& term, const char* op, const char* name) {
  if (term.is<Operand>()) return standard_op(context, op, {term});
  if (const auto plain = to_plain_term(term))
    return concrete_call(name, {*plain}).known_if(term.known);
  const auto* number = term.as<Number>();
  if (!number) throw Unmodelled{std::string(name) + " of something that is no number"};
  const Poly x = number->value;
  const std::string_view function = name;
  if (function == "abs")
    return SymbolicTerm(Number{abs_of(x), number->is_real}).known_if(known_from(name, term, term));
  if (function != "exp" && !path().decide(function == "sqrt" ? x >= 0 : x > 0))
    throw Unmodelled{"a number that is not finite"};
  return SymbolicTerm(Number{function == "exp"   ? exp_of(x)
                             : function == "log" ? log_of(x)
                                                 : sqrt_of(x),
                             true})
      .known_if(term.known);
}

SymbolicTerm absolute(C context, A x) { return real_function(context, x[0], "Abs", "abs"); }

SymbolicTerm is_close(C context, A x) {
  const auto wide = [&](const SymbolicTerm& term) {
    return term.is<Operand>()
               ? standard_op(context, "Cast", {term}, {{"to", Text{word("float64")}}})
               : term;
  };
  const SymbolicTerm a = wide(x[0]), b = wide(x[1]);
  const SymbolicTerm gap = absolute(context, {apply_binary(context, "-", a, b)});
  const SymbolicTerm tolerance = x.size() > 2 ? x[2] : from_term(Real{1e-6});
  return apply_binary(context, "<=", gap,
                      apply_binary(context, "*", tolerance, absolute(context, {b})));
}

SymbolicTerm to_number(C context, const SymbolicTerm& term, bool is_real) {
  const SymbolicTerm given = context.scalar(term);
  if (const auto plain = to_plain_term(given))
    return concrete_call(is_real ? "float" : "int", {*plain}).known_if(given.known);
  if (!given.is<Number>() && !given.is<Formula>()) misuse("a number is expected");
  const Poly x = given.is<Number>() ? given.as<Number>()->value : one_if(*given.as<Formula>());
  const Poly whole = x.is_integer() ? x : if_then_else(x < 0, -floor_of(-x), floor_of(x));
  return SymbolicTerm(Number{is_real ? x : whole, is_real}).known_if(given.known);
}

SymbolicTerm length(C context, A x) {
  if (!x[0].is<Operand>())
    return with_items(context, x[0], [](A items) { return integer(items.size()); });
  const auto* operand = x[0].as<Operand>();
  if (context.array(*operand)->items) throw Unmodelled{"len of a sequence"};
  return item_of(context, context.shape(x[0]), integer(0));
}

SymbolicTerm range(C context, A x) {
  List bounds;
  Formula known;
  for (const SymbolicTerm& bound : x) {
    const std::optional<int64_t> value = context.integer_value(bound);
    if (!value) return {};
    bounds.emplace_back(Dim(*value));
    known = known && context.scalar(bound).known;
  }
  return concrete_call("range", bounds).known_if(known);
}

SymbolicTerm sorted(C context, A x) {
  return with_items(context, x[0], [&](Items items) -> SymbolicTerm {
    Formula known;
    for (size_t i = 0; i < items.size(); ++i) {
      if (!items[i].is<Number>() && !items[i].is<Formula>()) return {};
      known = known && items[i].known;
      for (size_t k = i;
           k > 0 &&
           path().decide(*apply_binary(context, "<", items[k], items[k - 1]).as<Formula>());
           --k)
        std::swap(items[k], items[k - 1]);
    }
    return SymbolicTerm(std::move(items)).known_if(known);
  });
}

SymbolicTerm zip(C context, A x) {
  std::vector<Items> rows;
  Formula known;
  for (size_t column = 0; column < x.size(); ++column) {
    const SymbolicTerm list = context.items(x[column]);
    if (list.is<Unknown>() || (column > 0 && list.as<Items>()->size() != rows.size())) return {};
    rows.resize(list.as<Items>()->size());
    for (size_t i = 0; i < rows.size(); ++i) rows[i].push_back((*list.as<Items>())[i]);
    known = known && list.known;
  }
  return SymbolicTerm(Items(rows.begin(), rows.end())).known_if(known);
}

Formula is_proved(const SymbolicTerm& truth) {
  return truth.is<Formula>() ? *truth.as<Formula>() && truth.known : false;
}

SymbolicTerm proved_position(C context, A x) {
  return with_items(context, x[0], [&](A items) -> SymbolicTerm {
    for (size_t i = 0; i < items.size(); ++i) {
      if (path().decide(is_proved(equality_of(context, items[i], x[1])))) return integer(i);
    }
    return None();
  });
}

SymbolicTerm running_sums(C context, A x) {
  return with_items(context, x[0], [&](A items) {
    Items sums;
    for (const SymbolicTerm& item : items)
      sums.push_back(sums.empty() ? item : apply_binary(context, "+", sums.back(), item));
    return SymbolicTerm(std::move(sums));
  });
}

SymbolicTerm position(C context, A x) {
  return with_items(context, x[0], [&](A items) -> SymbolicTerm {
    Formula known;
    for (size_t i = 0; i < items.size(); ++i) {
      const SymbolicTerm found = equality_of(context, items[i], x[1]);
      if (found.is<Unknown>()) break;
      known = known && found.known;
      if (path().decide(*found.as<Formula>())) return integer(i).known_if(known);
    }
    return {};
  });
}

std::optional<DTypeVariable> dtype_of(C context, const SymbolicTerm& term) {
  if (term.is_absent()) return std::nullopt;
  if (const auto* operand = term.as<Operand>()) return context.array(*operand)->dtype;
  const auto* text = term.as<Text>();
  if (text && text->dtype) return text->dtype;
  if (!text || !dtype_named(text->value())) misuse("a tensor or a dtype is expected");
  return *dtype_named(text->value());
}

template <bool (*kTest)(DType)>
SymbolicTerm dtype_test(C context, A x) {
  const auto dtype = dtype_of(context, x[0]);
  return dtype ? SymbolicTerm(Formula(dtype->is_in(dtypes_where(kTest)))).known_if(x[0].known)
               : SymbolicTerm();
}

SymbolicTerm holds_every_value(C context, A x) {
  const auto from = dtype_of(context, x[0]), to = dtype_of(context, x[1]);
  if (!from || !to) return {};
  DTypeSet holders = kAnyDType;
  if (!from->is_surely(*to)) {
    const DType source = from->value();
    for (int i = 1; i < kDTypeCount; ++i)
      holders ^= can_cast(source, static_cast<DType>(i)) ? 0 : 1U << i;
  }
  return SymbolicTerm(Formula(to->is_in(holders))).known_if(x[0].known && x[1].known);
}

Formula is_static(C context, const SymbolicTerm& given) {
  const SymbolicTerm term = given.is<Operand>() ? context.shape(given) : given;
  Formula all = term.is<Unknown>() ? false : term.known;
  for (const SymbolicTerm& item : term.is<Items>() ? *term.as<Items>() : Items())
    all = all && is_static(context, item);
  return all;
}

SymbolicTerm flat_values(C context, A x) {
  const auto* operand = x[0].as<Operand>();
  if (!operand) return x[0].is<None>() ? x[0] : context.shape(x[0]);
  const std::function<void(const SymbolicTerm&, Items&)> gather = [&](const SymbolicTerm& term,
                                                                      Items& all) {
    if (!term.is<Items>()) return all.push_back(term);
    for (const SymbolicTerm& item : *term.as<Items>()) gather(item, all);
  };
  const SymbolicTerm nested = context.plain(x[0]);
  if (nested.is<Unknown>()) return {};
  Items all;
  gather(nested, all);
  return SymbolicTerm(std::move(all)).known_if(x[0].known && context.knows(*operand, "size"));
}

SymbolicTerm make_tensor(C context, A x) {
  const auto dtype = dtype_of(context, x[1]);
  const SymbolicTerm numbers = context.plain(x[0]);
  if (!dtype || x[0].is<None>() || context.has_unknown(numbers)) return {};
  ArrayBody body = *context.literal(numbers, dtype);
  body.is_constant = true;
  return context.built(make_array(std::move(body)))
      .known_if(is_static(context, numbers) && x[1].known);
}

SymbolicTerm compact(C context, A x) {
  const auto* operand = x[0].as<Operand>();
  if (!operand || !context.array(*operand)->dtype.is_in(dtypes_where(is_computable))) return {};
  return context.built(compacted(context.array(*operand)))
      .known_if(x[0].known && context.is_constant(*operand));
}

/// The engine refuses only static extents that do not broadcast, and gives some extent for others.
SymbolicTerm broadcast_extents(C context, const SymbolicTerm& a, const SymbolicTerm& b) {
  if (!a.is<Number>() || !b.is<Number>() || context.has_real(Items{a, b}))
    throw Unmodelled{"broadcast of such items"};
  const Poly x = a.as<Number>()->value, y = b.as<Number>()->value;
  const Formula fits = x == y || x == 1 || y == 1;
  SymbolicTerm result = integer(if_then_else(x == 1, y, x));
  if (!path().holds(fits) && !path().decide(fits)) {
    if (!context.is_in_guard) throw Unproved{"the shapes broadcast", true};
    path().assume(!(a.known && b.known));
    result = integer(path().fresh("any", kInteger));
  }
  return result.known_if(known_from("broadcast", a, b));
}

SymbolicTerm broadcast_shapes(C context, A x) {
  Items result;
  Formula known;
  for (const SymbolicTerm& argument : x) {
    const SymbolicTerm list = context.items(argument);
    if (list.is<Unknown>()) return {};
    Items other = *list.as<Items>();
    if (other.size() > result.size()) std::swap(other, result);
    for (size_t back = 1; back <= other.size(); ++back)
      result.end()[-back] = broadcast_extents(context, result.end()[-back], other.end()[-back]);
    known = known && list.known;
  }
  return SymbolicTerm(std::move(result)).known_if(known);
}

SymbolicTerm axis_groups(C context, A x) {
  const SymbolicTerm first = context.items(x[0]), second = context.items(x[1]);
  if (first.is<Unknown>() || second.is<Unknown>()) return {};
  const Items &a = *first.as<Items>(), &b = *second.as<Items>();
  const auto size = [&](A shape, size_t begin, size_t end) {
    const auto run = std::span(shape).subspan(begin, end - begin);
    return accumulate(context, Items(run.begin(), run.end()), "", "*", 1);
  };
  const auto are_alike = [&](const SymbolicTerm& left, const SymbolicTerm& right) {
    return path().decide(is_proved(equality_of(context, left, right)) &&
                         !is_proved(equality_of(context, left, integer(0))));
  };
  Items groups;
  for (size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    std::pair ends(a.size(), b.size());
    for (size_t total = i + j + 2; total < ends.first + ends.second; ++total) {
      for (size_t p = i + 1; p <= a.size() && p + j < total && total < ends.first + ends.second;
           ++p) {
        if (total - p <= b.size() && are_alike(size(a, i, p), size(b, j, total - p)))
          ends = {p, total - p};
      }
    }
    groups.emplace_back(Items{range(context, {integer(i), integer(ends.first)}),
                              range(context, {integer(j), integer(ends.second)})});
    std::tie(i, j) = ends;
  }
  return SymbolicTerm(std::move(groups)).known_if(first.known && second.known);
}

using Function = SymbolicTerm (*)(C, A);

const std::map<std::string_view, Function>& functions() {
  static const std::map<std::string_view, Function> all = {
      {"all", [](C c, A x) { return quantify(c, x[0], false); }},
      {"any", [](C c, A x) { return quantify(c, x[0], true); }},
      {"min", [](C c, A x) { return extreme(c, x, false); }},
      {"max", [](C c, A x) { return extreme(c, x, true); }},
      {"sum", [](C c, A x) { return accumulate(c, x[0], "ReduceSum", "+", 0); }},
      {"prod", [](C c, A x) { return accumulate(c, x[0], "ReduceProd", "*", 1); }},
      {"abs", absolute},
      {"sqrt", [](C c, A x) { return real_function(c, x[0], "Sqrt", "sqrt"); }},
      {"exp", [](C c, A x) { return real_function(c, x[0], "Exp", "exp"); }},
      {"log", [](C c, A x) { return real_function(c, x[0], "Log", "log"); }},
      {"isclose", is_close},
      {"int", [](C c, A x) { return to_number(c, x[0], false); }},
      {"float", [](C c, A x) { return to_number(c, x[0], true); }},
      {"list", [](C c, A x) { return c.items(x[0]); }},
      {"len", length},
      {"range", range},
      {"sorted", sorted},
      {"reversed",
       [](C c, A x) {
         return slice_of(c, x[0], {None(), None(), integer(-1)});
       }},
      {"zip", zip},
      {"enumerate",
       [](C c, A x) {
         return zip(c, {range(c, {length(c, x)}), x[0]});
       }},
      {"index", position},
      {"find", proved_position},
      {"accumulate", running_sums},
      {"default", [](C, A x) { return x[0].is<None>() ? x[1].known_if(x[0].known) : x[0]; }},
      {"proved", [](C c, A x) { return SymbolicTerm(is_proved(c.truth(x[0]))); }},
      {"shape", [](C c, A x) { return c.shape(x[0]); }},
      {"rank", [](C c, A x) { return length(c, {c.shape(x[0])}); }},
      {"numel", [](C c, A x) { return accumulate(c, c.shape(x[0]), "", "*", 1); }},
      {"dtype",
       [](C c, A x) {
         const auto dtype = dtype_of(c, x[0]);
         return dtype ? SymbolicTerm(Text{0, dtype}).known_if(x[0].known) : SymbolicTerm();
       }},
      {"is_float", dtype_test<is_float>},
      {"is_integer", dtype_test<is_integer>},
      {"is_unsigned", dtype_test<is_unsigned_integer>},
      {"can_cast", holds_every_value},
      {"is_constant",
       [](C c, A x) {
         return SymbolicTerm(x[0].is<Operand>() ? c.is_constant(*x[0].as<Operand>()) && x[0].known
                                                : false);
       }},
      {"is_static", [](C c, A x) { return SymbolicTerm(is_static(c, x[0])); }},
      {"is_sparse", [](C, A) { return SymbolicTerm(path().fresh_flag()); }},
      {"values", flat_values},
      {"tensor", make_tensor},
      {"compact", compact},
      {"broadcast", broadcast_shapes},
      {"axis_groups", axis_groups},
      {"tagged", [](C, A x) { return x[0]; }},
  };
  return all;
}

}  // namespace

bool is_modelled_builtin(std::string_view name) { return functions().contains(name); }

SymbolicTerm call_builtin(SymbolicContext& context, std::string_view name, const Items& arguments) {
  if (!is_modelled_builtin(name)) throw Unmodelled{"the function " + std::string(name)};
  const Builtin& builtin = builtins().find(name)->second;
  if (arguments.size() < builtin.min_arguments || arguments.size() > builtin.max_arguments)
    misuse("a function has another number of arguments");
  return functions().at(name)(context, arguments);
}

}  // namespace tenon::prover
