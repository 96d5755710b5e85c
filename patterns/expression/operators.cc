#include "patterns/expression/operators.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "engine/ops/call.h"
#include "engine/ops/schema.h"
#include "engine/support/limits.h"
#include "patterns/expression/op_call.h"

namespace tenon {
namespace {

bool is_number(const Term& term) { return term.is<Dim>() || term.is<Real>() || term.is<bool>(); }
bool is_absent(const Term& term) { return term.is<Unknown>() || term.is<None>(); }
bool involves_tensor(const Term& a, const Term& b) {
  return is_tensor_like(a) || is_tensor_like(b);
}
Dim as_dim(const Term& number) {
  return number.is<Dim>() ? *number.as<Dim>() : Dim(*number.as<bool>());
}

/// Items and characters, at any depth.
int64_t bulk_of(const Term& term, int depth = 0) {
  if (depth > limits::kNesting)
    fail<LimitExceeded>("its lists nest more than {} deep", limits::kNesting);
  if (const auto* text = term.as<std::string>()) return 1 + std::ssize(*text);
  int64_t bulk = 1;
  if (const auto* list = term.as<List>()) {
    for (const Term& item : *list) bulk += bulk_of(item, depth + 1);
  }
  return bulk;
}

/// Two numbers, of which one at least is real, in the precision of the less precise.
std::optional<std::pair<double, double>> comparable_reals(const Term& a, const Term& b) {
  const std::optional<double> x = as_double(a), y = as_double(b);
  if (!x || !y) return std::nullopt;
  const auto is_single = [](const Term& term) {
    return term.is<Real>() && term.as<Real>()->single;
  };
  // One at a time: GCC 12 vectorises two adjacent roundings to float into none.
  std::pair reals(*x, *y);
  if (is_single(a) != is_single(b)) {
    double& wider = is_single(a) ? reals.second : reals.first;
    wider = static_cast<float>(wider);
  }
  return reals;
}

struct Arithmetic {
  std::string_view symbol, op;
  Dim (*on_integers)(const Dim&, const Dim&);
  double (*on_reals)(double, double);

  Term operator()(Context& context, const Term& a, const Term& b) const {
    if (involves_tensor(a, b) && !op.empty()) return apply(context, {std::string(op), {a, b}});
    if (is_absent(a) || is_absent(b)) return a.is<None>() || b.is<None>() ? Term(None()) : Term();
    if (!is_number(a) || !is_number(b))
      mistake("cannot compute {} {} {}", context.describe(a), symbol, context.describe(b));
    if (on_integers && !a.is<Real>() && !b.is<Real>())
      return to_term(on_integers(as_dim(a), as_dim(b)));
    const std::optional<double> x = as_double(a), y = as_double(b);
    return x && y ? Term(Real{on_reals(*x, *y)}) : Term();
  }
};

Term plus(Context& context, const Term& a, const Term& b) {
  if (a.is<std::string>() && b.is<std::string>()) {
    context.spend(std::ssize(*a.as<std::string>()) + std::ssize(*b.as<std::string>()));
    return *a.as<std::string>() + *b.as<std::string>();
  }
  if (!a.is<List>() || !b.is<List>()) {
    return Arithmetic{"+", "Add", [](const Dim& x, const Dim& y) { return x + y; },
                      [](double x, double y) { return x + y; }}(context, a, b);
  }
  List joined = *a.as<List>();
  joined.insert(joined.end(), b.as<List>()->begin(), b.as<List>()->end());
  context.spend(std::ssize(joined));
  return joined;
}

Term times(Context& context, const Term& a, const Term& b) {
  if (involves_tensor(a, b) || (!a.is<List>() && !b.is<List>())) {
    return Arithmetic{"*", "Mul", [](const Dim& x, const Dim& y) { return x * y; },
                      [](double x, double y) { return x * y; }}(context, a, b);
  }
  const List& items = *(a.is<List>() ? a : b).as<List>();
  const std::optional<int64_t> count = context.integer(a.is<List>() ? b : a);
  if (!count) return {};
  List repeated;
  for (int64_t i = 0; i < *count; ++i) {
    context.spend(std::ssize(items) + 1);
    for (const Term& item : items) repeated.push_back(copy_of(context, item));
  }
  return repeated;
}

Term power(Context& context, const Term& a, const Term& b) {
  const std::optional<int64_t> exponent =
      a.is<Dim>() && b.is<Dim>() ? b.as<Dim>()->as_number() : std::nullopt;
  if (exponent >= 0 && exponent < 64) return to_term(product(Dims(*exponent, *a.as<Dim>())));
  return Arithmetic{"**", "Pow", nullptr, [](double x, double y) { return std::pow(x, y); }}(
      context, a, b);
}

/// Comparing an absent input gives no tensor, and so nothing that could be true.
Term compare_tensors(Context& context, std::string op, const Term& a, const Term& b) {
  return is_absent(a) || is_absent(b) ? Term() : apply(context, {std::move(op), {a, b}});
}

Term equals(Context& context, const Term& a, const Term& b) {
  const bool by_element = involves_tensor(a, b) && !a.is<None>() && !b.is<None>();
  return by_element ? compare_tensors(context, "Equal", a, b) : to_term(are_equal(context, a, b));
}

Term inverted(Context& context, const Term& result) {
  return is_tensor_like(result) ? apply(context, {"Not", {result}})
                                : to_term(negate(context.truth(result)));
}

Term less_than(Context& context, const Term& a, const Term& b) {
  return involves_tensor(a, b) ? compare_tensors(context, "Less", a, b)
                               : to_term(is_less(context, a, b));
}

Term at_most(Context& context, const Term& a, const Term& b) {
  if (involves_tensor(a, b)) return compare_tensors(context, "LessOrEqual", a, b);
  const bool has_nan = std::isnan(as_double(a).value_or(0)) || std::isnan(as_double(b).value_or(0));
  return has_nan ? Term(false) : to_term(negate(is_less(context, b, a)));
}

Term contains(Context& context, const Term& item, const Term& whole) {
  if (const auto* attributes = whole.as<NodeAttributes>()) {
    if (!item.is<std::string>()) mistake("attributes are looked up by name");
    return attributes->node != NodeId::none &&
           context.graph[attributes->node].attributes.contains(*item.as<std::string>());
  }
  const std::optional<List> items = context.items(whole);
  if (!items) return {};
  Truth found = false;
  for (const Term& candidate : *items) found = either(found, are_equal(context, item, candidate));
  return to_term(found);
}

Truth compare_items(Context& context, const List& a, const List& b,
                    Truth (*compare)(Context&, const Term&, const Term&)) {
  Truth same = a.size() == b.size();
  for (size_t i = 0; i < a.size() && same != false; ++i)
    same = both(same, compare(context, a[i], b[i]));
  return same;
}

/// `is`: the very same value of the graph, or both None.
Truth are_identical(Context& context, const Term& a, const Term& b) {
  if (a.is<Unknown>() || b.is<Unknown>()) return std::nullopt;
  if (a.is<GraphValue>() && b.is<GraphValue>())
    return a.as<GraphValue>()->id == b.as<GraphValue>()->id;
  if (a.is<List>() && b.is<List>())
    return compare_items(context, *a.as<List>(), *b.as<List>(), are_identical);
  return a.index() == b.index() ? are_equal(context, a, b) : false;
}

Term logical(Context& context, const char* op, Truth (*combine)(Truth, Truth), const Term& a,
             const Term& b) {
  return involves_tensor(a, b) ? apply(context, {op, {a, b}})
                               : to_term(combine(context.truth(a), context.truth(b)));
}

Truth same_attributes(Context& context, NodeAttributes a, NodeAttributes b) {
  Truth same = true;
  const auto compare = [&](const std::string& name, bool is_set) {
    const Term x = field(context, a, name), y = field(context, b, name);
    if (is_set || !x.is<Unknown>() || !y.is<Unknown>()) same = both(same, are_equal(context, x, y));
  };
  for (const NodeId id : {a.node, b.node}) {
    if (id == NodeId::none) continue;
    const Node& node = context.graph[id];
    for (const auto& [name, value] : node.attributes) compare(name, true);
    if (const Schema* schema = find_schema(context.graph, node)) {
      for (const auto& [name, formal] : schema->attributes) compare(name, false);
    }
  }
  return same;
}

}  // namespace

Term copy_of(Context& context, const Term& term) {
  constexpr int64_t kCopiedPerStep = 8;
  context.spend(bulk_of(term) / kCopiedPerStep);
  return term;
}

std::optional<double> as_double(const Term& term) {
  if (const auto* real = term.as<Real>()) return real->value;
  if (!is_number(term) || !as_dim(term).is_number()) return std::nullopt;
  return static_cast<double>(as_dim(term).number());
}

Truth are_equal(Context& context, const Term& a, const Term& b) {
  context.spend(1);
  if (a.is<Unknown>() || b.is<Unknown>()) return std::nullopt;
  if (a.is<None>() || b.is<None>()) return a.index() == b.index();
  if (a.is<GraphValue>() && are_identical(context, a, b) == true) return true;
  if (involves_tensor(a, b)) return are_equal(context, context.plain(a), context.plain(b));
  if (is_number(a) && is_number(b)) {
    if (!a.is<Real>() && !b.is<Real>()) return equal(as_dim(a), as_dim(b));
    const auto reals = comparable_reals(a, b);
    return reals ? Truth(reals->first == reals->second) : Truth();
  }
  if (a.index() != b.index()) return false;
  if (a.is<std::string>()) return *a.as<std::string>() == *b.as<std::string>();
  if (a.is<NodeAttributes>())
    return same_attributes(context, *a.as<NodeAttributes>(), *b.as<NodeAttributes>());
  return compare_items(context, *a.as<List>(), *b.as<List>(), are_equal);
}

Truth is_less(Context& context, const Term& a, const Term& b) {
  if (is_absent(a) || is_absent(b)) return std::nullopt;
  if (!is_number(a) || !is_number(b))
    mistake("cannot order {} and {}", context.describe(a), context.describe(b));
  if (!a.is<Real>() && !b.is<Real>()) return less(as_dim(a), as_dim(b));
  const auto reals = comparable_reals(a, b);
  return reals ? Truth(reals->first < reals->second) : Truth();
}

BinaryOperator binary_operator(std::string_view symbol) {
  using C = Context&;
  using T = const Term&;
  static const std::unordered_map<std::string_view, BinaryOperator> operators = {
      {"+", plus},
      {"-",
       [](C c, T a, T b) {
         return Arithmetic{"-", "Sub", [](const Dim& x, const Dim& y) { return x - y; },
                           [](double x, double y) { return x - y; }}(c, a, b);
       }},
      {"*", times},
      {"/",
       [](C c, T a, T b) {
         return Arithmetic{"/", "Div", nullptr, [](double x, double y) { return x / y; }}(c, a, b);
       }},
      {"//",
       [](C c, T a, T b) {
         return Arithmetic{"//", "", floor_div, [](double x, double y) {
                             return std::floor(x / y);
                           }}(c, c.scalar(a), c.scalar(b));
       }},
      {"%",
       [](C c, T a, T b) {
         return Arithmetic{"%", "Mod", floor_mod,
                           [](double x, double y) { return x - y * std::floor(x / y); }}(c, a, b);
       }},
      {"**", power},
      {"==", equals},
      {"!=", [](C c, T a, T b) { return inverted(c, equals(c, a, b)); }},
      {"<", less_than},
      {">", [](C c, T a, T b) { return less_than(c, b, a); }},
      {"<=", at_most},
      {">=", [](C c, T a, T b) { return at_most(c, b, a); }},
      {"in", contains},
      {"not in", [](C c, T a, T b) { return inverted(c, contains(c, a, b)); }},
      {"is", [](C c, T a, T b) { return to_term(are_identical(c, a, b)); }},
      {"is not", [](C c, T a, T b) { return to_term(negate(are_identical(c, a, b))); }},
      {"&", [](C c, T a, T b) { return logical(c, "And", both, a, b); }},
      {"|", [](C c, T a, T b) { return logical(c, "Or", either, a, b); }},
  };
  return operators.at(symbol);
}

Term unary_operator(Context& context, std::string_view symbol, const Term& operand) {
  if (symbol == "not") return to_term(negate(context.truth(operand)));
  if (symbol == "~") return inverted(context, operand);
  if (is_tensor_like(operand)) return apply(context, {"Neg", {operand}});
  if (const auto* real = operand.as<Real>()) return Real{-real->value, real->single};
  return binary_operator("-")(context, Dim(0), operand);
}

Term subscript(Context& context, const Term& object, const Term& index) {
  if (object.is<NodeAttributes>() && index.is<std::string>())
    return field(context, object, *index.as<std::string>());
  const bool is_integer_tensor = is_tensor_like(object) && is_integer(context.dtype(object));
  if (is_tensor_like(object) && (!is_integer_tensor || !context.constant(object))) {
    return apply(context, {"Gather", {object, index}});
  }
  const std::optional<List> items = context.items(object);
  const std::optional<int64_t> position = context.integer(index);
  if (!items || !position || *position < -std::ssize(*items) || *position >= std::ssize(*items))
    return {};
  return (*items)[*position < 0 ? *position + std::ssize(*items) : *position];
}

Term slice(Context& context, const Term& object, const Term& start, const Term& stop,
           const Term& step) {
  const std::optional<List> items = context.items(object);
  const std::optional<int64_t> stride = step.is<None>() ? 1 : context.integer(step);
  if (!items || !stride) return {};
  if (*stride == 0) mistake("the step of a slice cannot be 0");
  const int64_t size = std::ssize(*items), first = *stride > 0 ? 0 : -1, last = first + size;
  const auto bound = [&](const Term& given, int64_t fallback) -> std::optional<int64_t> {
    if (given.is<None>()) return fallback;
    const std::optional<int64_t> position = context.integer(given);
    return position ? std::optional(
                          std::clamp(*position < 0 ? *position + size : *position, first, last))
                    : position;
  };
  const std::optional<int64_t> from = bound(start, *stride > 0 ? first : last),
                               to = bound(stop, *stride > 0 ? last : first);
  if (!from || !to) return {};
  List part;
  for (int64_t i = *from; *stride > 0 ? i < *to : i > *to;
       i += std::clamp(*stride, -size - 1, size + 1))
    part.push_back((*items)[i]);
  return part;
}

Term field(Context& context, const Term& object, std::string_view name) {
  if (is_absent(object)) return object;
  if (const auto* attributes = object.as<NodeAttributes>()) {
    if (attributes->node == NodeId::none) return None();
    const std::optional<Attribute> value =
        Call(context.graph, attributes->node).find_attribute(name);
    return value ? to_term(*value) : Term();
  }
  if (!object.is<GraphValue>()) mistake("{} has no '{}'", context.describe(object), name);
  const NodeId id = object.as<GraphValue>()->node;
  if (name == "attrs") return NodeAttributes{id};
  if (id == NodeId::none) return None();
  const Node& node = context.graph[id];
  if (name == "op") return node.qualified_op();
  if (name != "inputs" && name != "outputs")
    mistake("a node has no '{}'; for an attribute, write .attrs.{}", name, name);
  List values;
  for (const ValueId value : name == "inputs" ? node.given_inputs() : node.outputs) {
    values.push_back(value == ValueId::none ? Term(None()) : Term(GraphValue{value}));
  }
  return values;
}

}  // namespace tenon
