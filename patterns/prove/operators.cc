#include "patterns/expression/operators.h"

#include <algorithm>
#include <cmath>

#include "engine/support/limits.h"
#include "patterns/prove/concrete.h"
#include "patterns/prove/evaluation.h"

namespace tenon::prover {
namespace {

bool is_numeric(const SymbolicTerm& term) { return term.is<Number>() || term.is<Formula>(); }

Number as_number(const SymbolicTerm& term) {
  return term.is<Number>() ? *term.as<Number>() : Number{one_if(*term.as<Formula>())};
}

SymbolicTerm negated(const SymbolicTerm& truth) {
  return truth.is<Formula>() ? SymbolicTerm(!*truth.as<Formula>()).known_if(truth.known) : truth;
}

SymbolicTerm inverted(SymbolicContext& context, const SymbolicTerm& term) {
  return term.is<Operand>() ? apply_op(context, {"Not", kDefaultOpset}, {term})
                            : negated(context.truth(term));
}

SymbolicTerm compare_numbers(std::string_view symbol, const SymbolicTerm& a,
                             const SymbolicTerm& b) {
  if (a.is_absent() || b.is_absent()) return {};
  if (!is_numeric(a) || !is_numeric(b)) misuse("only numbers are ordered");
  const Formula known = known_from(symbol, a, b);
  if (const auto plain = concretely(symbol, a, b)) return plain->known_if(known);
  const auto infinity = [](const Number& n) {
    return n.literal && std::isinf(n.literal->value) ? (n.literal->value > 0 ? 1 : -1) : 0;
  };
  const Number x = as_number(a), y = as_number(b);
  const bool is_infinite = infinity(x) != 0 || infinity(y) != 0;
  const Poly left = is_infinite ? infinity(x) : x.poly(),
             right = is_infinite ? infinity(y) : y.poly();
  Formula result = symbol == "==" ? left == right : symbol == "<" ? left < right : left <= right;
  if (is_infinite && x.is_real && y.is_real && path().choose(2) == 1) {
    path().unmodelled = "infinite values";
    result = !result;
  }
  return SymbolicTerm(result).known_if(known);
}

/// Python's `//` and `%`.
SymbolicTerm divide_integers(std::string_view symbol, const Poly& a, const Poly& b,
                             const Formula& is_static) {
  if (path().decide(b == 0)) {
    if (!path().decide(is_static)) throw Unmodelled{"a division by a dynamic extent that may be 0"};
    return {};
  }
  const int sign = path().decide(b > 0) ? 1 : -1;
  const Poly x = path().simplified(a * sign), y = path().simplified(b * sign);
  const Poly quotient = path().known_quotient(x, y).value_or(floor_div(x, y));
  return integer(symbol == "//" ? quotient : a - quotient * b);
}

SymbolicTerm calculate(std::string_view symbol, const SymbolicTerm& a, const SymbolicTerm& b) {
  if (a.is_absent() || b.is_absent())
    return a.is<None>() || b.is<None>() ? SymbolicTerm(None()) : SymbolicTerm();
  if (const auto plain = concretely(symbol, a, b)) return *plain;
  if (!is_numeric(a) || !is_numeric(b)) misuse("arithmetic takes numbers");
  const Poly x = as_number(a).poly(), y = as_number(b).poly();
  const bool is_real = as_number(a).is_real || as_number(b).is_real;
  if (symbol == "+" || symbol == "-" || symbol == "*")
    return Number{symbol == "+" ? x + y : symbol == "-" ? x - y : x * y, is_real};
  if (symbol == "/") {
    if (path().decide(y == 0)) throw Unmodelled{"a division of numbers by 0"};
    return Number{x * power(path().simplified(y), -1), true};
  }
  constexpr int64_t kLargestPower = 8;
  if (const auto exponent = y.as_int64();
      symbol == "**" && exponent >= 0 && exponent <= kLargestPower)
    return Number{power(x, static_cast<int>(*exponent)), is_real};
  if (is_real || symbol == "**")
    throw Unmodelled{"the operator " + std::string(symbol) + " on such numbers"};
  return divide_integers(symbol, x, y, b.known);
}

SymbolicTerm combine_lists(SymbolicContext& context, std::string_view symbol, const SymbolicTerm& a,
                           const SymbolicTerm& b) {
  const SymbolicTerm &list = a.is<Items>() ? a : b, &other = a.is<Items>() ? b : a;
  Items result;
  const auto append = [&](const SymbolicTerm& more) {
    result.insert(result.end(), more.as<Items>()->begin(), more.as<Items>()->end());
  };
  if (symbol == "+") {
    append(a);
    append(b);
  } else {
    const std::optional<int64_t> count = context.integer_value(other);
    if (!count) return {};
    if (*count > limits::kExpressionSteps / std::max<int64_t>(std::ssize(*list.as<Items>()), 1))
      throw Unmodelled{"so long a list"};
    for (int64_t i = 0; i < *count; ++i) append(list);
  }
  return SymbolicTerm(std::move(result)).known_if(a.known && context.scalar(b).known);
}

/// Two names may stand for one value of the graph, unless one is computed from the other.
SymbolicTerm identity_of_operands(SymbolicContext& context, const Operand& a, const Operand& b) {
  if (a.built || b.built) {
    if (a.number != b.number) throw Unmodelled{"'is' on a value that the rule builds"};
    return Formula(true);
  }
  Form& form = context.form;
  const auto key = [](const Operand& x) { return std::pair(x.cell, x.use); };
  const auto [first, second] = std::minmax({key(a), key(b)});
  const Formula same = flag("same", {first.first, first.second, second.first, second.second});
  if (a.cell == b.cell)
    return a.use == b.use || form.cell(a.cell).uses < 2 ? true : same || !context.is_constant(a);
  if (form.is_computed_from(a.cell, b.cell) || form.is_computed_from(b.cell, a.cell))
    return Formula(false);
  const Array x = form.array(a.cell), y = form.array(b.cell);
  if (x->rank() != y->rank() || x->items || y->items) return x->items && y->items ? same : false;
  if (path().simplified(same).is(true) || !path().decide(same)) return same;
  x->dtype.unify(y->dtype);
  path().assume(all_equal(x->shape, y->shape));
  contents().add_fact(x->shape, [x, y](const Index& index) {
    const Element left = x->at(index), right = y->at(index);
    return (left.wraps || right.wraps) && !x->dtype.is_surely_in(kFloats)
               ? true
               : where_exact(left + right, left.value == right.value);
  });
  return Formula(true);
}

SymbolicTerm identity_of(SymbolicContext& context, const SymbolicTerm& a, const SymbolicTerm& b) {
  if (a.is<Unknown>() || b.is<Unknown>()) return {};
  SymbolicTerm result = Formula(false);
  if (a.is<Operand>() && b.is<Operand>()) {
    result = identity_of_operands(context, *a.as<Operand>(), *b.as<Operand>());
  } else if (a.is<Items>() && b.is<Items>()) {
    const Items &x = *a.as<Items>(), &y = *b.as<Items>();
    result = Formula(x.size() == y.size());
    for (size_t i = 0; x.size() == y.size() && i < x.size(); ++i)
      result = connect(false, result, identity_of(context, x[i], y[i]));
  } else if (a.is<Number>() && b.is<Number>() &&
             a.as<Number>()->is_real != b.as<Number>()->is_real) {
    throw Unmodelled{"'is' between an integer and a real"};
  } else if (a.index() == b.index()) {
    return equality_of(context, a, b);
  }
  return result.known_if(a.is<None>() || b.is<None>() || a.is<Items>() ? known_from("is", a, b)
                                                                       : a.known && b.known);
}

SymbolicTerm membership(SymbolicContext& context, const SymbolicTerm& item,
                        const SymbolicTerm& whole) {
  if (const auto* attributes = whole.as<AttributesOf>()) {
    if (!item.is<Text>()) misuse("attributes are looked up by name");
    return Formula(
        attributes->node != Form::kNone &&
        context.form.application(attributes->node).has_attribute(item.as<Text>()->value()));
  }
  const SymbolicTerm list = context.items(whole);
  if (list.is<Unknown>()) return {};
  SymbolicTerm found = Formula(false);
  for (const SymbolicTerm& candidate : *list.as<Items>())
    found = connect(true, found, equality_of(context, item, candidate));
  return found.known_if(list.known);
}

SymbolicTerm equality_of_texts(const Text& a, const Text& b) {
  if (!a.dtype && !b.dtype) return a.code == b.code;
  if (a.dtype && b.dtype) return Formula(a.dtype->equals(*b.dtype));
  const std::optional<DType> named = dtype_named((a.dtype ? b : a).value());
  return Formula(named && (a.dtype ? a : b).dtype->is_in(only(*named)));
}

}  // namespace

SymbolicTerm connect(bool decisive, const SymbolicTerm& a, const SymbolicTerm& b) {
  const auto settles = [&](const SymbolicTerm& truth) {
    return decisive ? *truth.as<Formula>() : !*truth.as<Formula>();
  };
  if (a.is<Unknown>() || b.is<Unknown>()) {
    const SymbolicTerm& other = a.is<Unknown>() ? b : a;
    return other.is<Formula>() && path().decide(settles(other)) ? other : SymbolicTerm();
  }
  const Formula either = settles(a) || settles(b);
  const Formula known =
      (a.known && b.known).is(true)
          ? true
          : (a.known && b.known) || (a.known && settles(a)) || (b.known && settles(b));
  return SymbolicTerm(decisive ? either : !either).known_if(known);
}

SymbolicTerm equality_of(SymbolicContext& context, const SymbolicTerm& a, const SymbolicTerm& b) {
  if (a.is<Unknown>() || b.is<Unknown>()) return {};
  SymbolicTerm same = Formula(a.index() == b.index());
  if (a.is<None>() || b.is<None>()) return same.known_if(known_from("is", a, b));
  if (a.is<Operand>() && b.is<Operand>())
    throw Unmodelled{"tensors that are compared within lists"};
  if (a.is<Operand>() || b.is<Operand>())
    return equality_of(context, context.plain(a), context.plain(b));
  if (is_numeric(a) && is_numeric(b)) return compare_numbers("==", a, b);
  if (a.index() != b.index()) return same.known_if(known_from("is", a, b));
  if (a.is<AttributesOf>()) throw Unmodelled{"a comparison of all attributes"};
  if (a.is<Text>()) same = equality_of_texts(*a.as<Text>(), *b.as<Text>());
  if (a.is<Items>()) {
    const Items &x = *a.as<Items>(), &y = *b.as<Items>();
    same = Formula(x.size() == y.size());
    for (size_t i = 0; x.size() == y.size() && i < x.size(); ++i)
      same = connect(false, same, equality_of(context, x[i], y[i]));
  }
  return same.known_if(a.known && b.known);
}

SymbolicTerm apply_binary(SymbolicContext& context, std::string_view symbol, const SymbolicTerm& a,
                          const SymbolicTerm& b) {
  static const std::map<std::string_view, const char*> kOps = {
      {"+", "Add"},          {"-", "Sub"},  {"*", "Mul"},  {"/", "Div"},
      {"%", "Mod"},          {"**", "Pow"}, {"<", "Less"}, {"==", "Equal"},
      {"<=", "LessOrEqual"}, {"&", "And"},  {"|", "Or"}};
  if (symbol == ">" || symbol == ">=")
    return apply_binary(context, symbol == ">" ? "<" : "<=", b, a);
  if (symbol == "!=") return inverted(context, apply_binary(context, "==", a, b));
  if (symbol == "in" || symbol == "not in")
    return symbol == "in" ? membership(context, a, b) : negated(membership(context, a, b));
  if (symbol == "is" || symbol == "is not")
    return symbol == "is" ? identity_of(context, a, b) : negated(identity_of(context, a, b));
  if (symbol == "//") {
    const SymbolicTerm x = context.scalar(a), y = context.scalar(b);
    return calculate(symbol, x, y).known_if(known_from(symbol, x, y));
  }
  const bool compares = symbol == "==" || symbol[0] == '<';
  if ((a.is<Operand>() || b.is<Operand>()) && !(symbol == "==" && (a.is<None>() || b.is<None>()))) {
    if (compares && (a.is_absent() || b.is_absent())) return {};
    return apply_op(context, {kOps.at(symbol), kDefaultOpset}, {a, b});
  }
  if (compares) return symbol == "==" ? equality_of(context, a, b) : compare_numbers(symbol, a, b);
  if (symbol == "&" || symbol == "|")
    return connect(symbol == "|", context.truth(a), context.truth(b));
  if ((symbol == "+" && a.is<Items>() && b.is<Items>()) ||
      (symbol == "*" && (a.is<Items>() || b.is<Items>())))
    return combine_lists(context, symbol, a, b);
  return calculate(symbol, a, b).known_if(known_from(symbol, a, b));
}

SymbolicTerm apply_unary(SymbolicContext& context, std::string_view symbol,
                         const SymbolicTerm& operand) {
  if (symbol == "not") return negated(context.truth(operand));
  if (symbol == "~") return inverted(context, operand);
  if (operand.is<Operand>()) return apply_op(context, {"Neg", kDefaultOpset}, {operand});
  return apply_binary(context, "-", integer(0), operand);
}

SymbolicTerm item_of(SymbolicContext& context, const SymbolicTerm& object,
                     const SymbolicTerm& index) {
  if (object.is<AttributesOf>() && index.is<Text>())
    return field_of(context, object, index.as<Text>()->value());
  if (const auto* tensor = object.as<Operand>();
      tensor && !(context.array(*tensor)->dtype.is_in(kIntegers) &&
                  path().decide(context.is_constant(*tensor))))
    return apply_op(context, {"Gather", kDefaultOpset}, {object, index});
  const SymbolicTerm list = context.items(object), number = context.scalar(index);
  if (list.is<Unknown>() || number.is_absent()) return {};
  if (!is_numeric(number) || as_number(number).is_real) misuse("an index is an integer");
  const Poly position = as_number(number).value;
  const int64_t count = std::ssize(*list.as<Items>());
  if (!path().decide(position >= -count && position < count)) return {};
  return (*list.as<Items>())[axis_of(position, count)].known_if(list.known && number.known);
}

SymbolicTerm slice_of(SymbolicContext& context, const SymbolicTerm& object, const Items& bounds) {
  const SymbolicTerm list = context.items(object);
  if (list.is<Unknown>()) return {};
  const Items& all = *list.as<Items>();
  Formula known = list.known;
  List plain;
  for (const SymbolicTerm& bound : bounds) {
    const std::optional<int64_t> value = context.integer_value(bound, std::ssize(all), true);
    if (!value && !bound.is<None>()) return {};
    plain.push_back(value ? Term(Dim(*value)) : Term(None()));
    known = known && context.scalar(bound).known;
  }
  Items part;
  for (const size_t position : sliced_positions(all.size(), plain)) part.push_back(all[position]);
  return SymbolicTerm(std::move(part)).known_if(known);
}

namespace {

SymbolicTerm attribute_of(SymbolicContext& context, int node, const std::string& name) {
  using Formal = AttributeSchema::Kind;
  Application& application = context.form.application(node);
  if (!context.form.nodes()[node].op.schema()) return {};
  const std::optional<Setting> setting = application.attributes()->effective(name);
  if (!setting) return {};
  if (setting->tensor) return context.built(setting->tensor);
  Items items;
  for (const Poly& item : setting->numbers()) {
    const bool is_text = setting->kind == Formal::string || setting->kind == Formal::strings;
    items.push_back(
        is_text ? SymbolicTerm(Text{item})
                : Number{item, setting->kind == Formal::real || setting->kind == Formal::reals});
  }
  // A default that is computed needs the types of the operands.
  const AttributeSchema& formal = application.schema().attributes.at(name);
  const Formula known = formal.fallback || formal.required ? true : flag("knows " + name, {node});
  return (setting->kind <= Formal::string ? items[0] : SymbolicTerm(std::move(items)))
      .known_if(known);
}

}  // namespace

SymbolicTerm field_of(SymbolicContext& context, const SymbolicTerm& object,
                      const std::string& name) {
  if (object.is_absent()) return object;
  if (const auto* attributes = object.as<AttributesOf>()) {
    return (attributes->node == Form::kNone ? SymbolicTerm(None())
                                            : attribute_of(context, attributes->node, name))
        .known_if(object.known);
  }
  const auto* operand = object.as<Operand>();
  if (!operand) misuse("only a node has fields");
  if (operand->built) throw Unmodelled{"the fields of a node that the rule builds"};
  Form& form = context.form;
  const int node = operand->node;
  SymbolicTerm result = None();
  if (name == "attrs") {
    result = AttributesOf{node};
  } else if (node != Form::kNone && name == "op") {
    result = Text{word(form.nodes()[node].op.name)};
  } else if (node != Form::kNone) {
    if (name != "inputs" && name != "outputs") misuse("a node has no such field");
    Items values;
    for (const int cell : name == "inputs" ? form.inputs_of(node) : form.outputs_of(node)) {
      // The cell that was made for this input tells its use from the others.
      const int use = name == "inputs" ? cell + 1 : 0;
      values.push_back(cell == Form::kNone ? SymbolicTerm(None())
                                           : Operand{form.resolved(cell), Form::kNone, use});
    }
    result = std::move(values);
  }
  return result.known_if(object.known);
}

}  // namespace tenon::prover
