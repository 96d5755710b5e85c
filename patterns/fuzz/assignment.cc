#include "patterns/fuzz/assignment.h"

#include <algorithm>
#include <cmath>

#include "engine/ops/call.h"
#include "engine/ops/schema.h"
#include "patterns/expression/compiler.h"

namespace tenon::fuzzer {
namespace {

using Numbers = std::vector<double>;

/// False if some are unknown, symbolic or no numbers.
bool flatten_numbers(Context& context, const Term& term, Numbers& numbers) {
  const Term plain = context.plain(term);
  if (const List* list = plain.as<List>()) {
    return std::ranges::all_of(
        *list, [&](const Term& item) { return flatten_numbers(context, item, numbers); });
  }
  const Dim* integer = plain.as<Dim>();
  if (integer && integer->is_number()) numbers.push_back(static_cast<double>(integer->number()));
  if (plain.is<Real>()) numbers.push_back(plain.as<Real>()->value);
  if (plain.is<bool>()) numbers.push_back(*plain.as<bool>() ? 1 : 0);
  return (integer && integer->is_number()) || plain.is<Real>() || plain.is<bool>();
}

Shape to_integers(const Numbers& numbers) {
  return Tensor::from_doubles(DType::int64, {std::ssize(numbers)}, numbers).to_ints();
}

/// Carries out one assignment.
class Assigner {
 public:
  Assigner(const Assignment& assignment, TestCase& test_case, const Instance& instance,
           Context& context, BiasedRandom& random)
      : assignment_(assignment),
        test_case_(test_case),
        instance_(instance),
        context_(context),
        random_(random) {}

  bool run() {
    const Term owner = evaluate(assignment_.owner, context_);
    goal_ = evaluate(assignment_.goal, context_);
    if (assignment_.relation == "in") {
      const List choices = context_.items(goal_).value_or(List());
      if (choices.empty()) return false;
      goal_ = random_.pick(choices);
    }
    const auto* value = owner.as<GraphValue>();
    if (!value) return false;
    if (assignment_.target == Assignment::Target::attribute) return set_attribute(value->node);
    const size_t index = std::ranges::find(instance_.leaves, value->id) - instance_.leaves.begin();
    if (assignment_.target == Assignment::Target::dtype)
      return set_dtype(context_.dtype(owner), index);
    if (index == test_case_.leaves.size()) return set_extents_of_result(value->id);
    Leaf& leaf = test_case_.leaves[index];
    if (leaf.literal) return false;
    const bool changed = assignment_.target == Assignment::Target::contents ? set_contents(leaf)
                         : assignment_.target == Assignment::Target::shape  ? set_shape(leaf)
                                                                            : set_rank(leaf);
    leaf.pinned |= changed;
    return changed;
  }

 private:
  bool wants_equality() const {
    return assignment_.relation == "==" || assignment_.relation == "in";
  }

  /// A number in the wanted relation to `goal`: `number` itself if it is, else its mirror image.
  double related(double number, double goal, bool integral) {
    if (wants_equality()) return goal;
    const double nudge =
        integral ? 1 : random_.one_of({1.0, 0.5, 1e-2}) * std::max(1.0, std::abs(goal));
    if (assignment_.relation == "!=")
      return number == goal ? goal + random_.one_of({-nudge, nudge}) : number;
    const double side = assignment_.relation.front() == '<' ? -1 : 1;
    const bool strict = assignment_.relation.size() == 1;
    if ((number - goal) * side > 0) return number;
    if (!strict && random_.chance(0.4)) return goal;
    return goal + side * (integral || number == goal ? nudge : std::abs(number - goal));
  }

  bool assign(Numbers& numbers, bool integral) {
    Numbers goals, places;
    if (!flatten_numbers(context_, goal_, goals)) return false;
    const bool is_list = context_.plain(goal_).is<List>();
    if (assignment_.positions) {
      if (!flatten_numbers(context_, evaluate(assignment_.positions, context_), places))
        return false;
    } else {
      if (is_list && wants_equality()) numbers.resize(goals.size());
      for (size_t i = 0; i < numbers.size(); ++i) places.push_back(static_cast<double>(i));
    }
    if (goals.empty()) return places.empty();
    const size_t only = places.empty() ? 0 : random_.index(places.size());
    for (size_t i = 0; i < places.size(); ++i) {
      const auto at = static_cast<size_t>(places[i]);
      if (at < numbers.size() && (assignment_.relation != "!=" || i == only))
        numbers[at] = related(numbers[at], goals[i % goals.size()], integral);
    }
    return true;
  }

  std::optional<Shape> assigned_extents(const Shape& shape) {
    constexpr double kMaxElements = 4096;
    Numbers extents(shape.begin(), shape.end());
    if (!assign(extents, true) || std::ssize(extents) > BiasedRandom::kMaxRank + 1)
      return std::nullopt;
    double size = 1;
    for (const double extent : extents) size *= extent < 0 ? INFINITY : std::max(extent, 1.0);
    return size <= kMaxElements ? std::optional(to_integers(extents)) : std::nullopt;
  }

  bool set_attribute(NodeId node) {
    const size_t index = std::ranges::find(instance_.steps, node) - instance_.steps.begin();
    const Schema* schema =
        index < test_case_.steps.size() ? find_schema(context_.graph[node]) : nullptr;
    if (!schema || !schema->attributes.contains(assignment_.attribute)) return false;
    Step& step = test_case_.steps[index];
    const AttributeSchema& declared = schema->attributes.at(assignment_.attribute);
    if (std::ranges::count(step.dictated, assignment_.attribute) > 0) return false;
    const std::optional<Attribute> value = attribute_value(node, declared.kind);
    if (!value) {
      step.reopened = assignment_.attribute;
      return true;
    }
    step.pinned.push_back(assignment_.attribute);
    step.node.attributes.insert_or_assign(assignment_.attribute, *value);
    const bool may_be_default = declared.fallback ? declared.fallback == value : !declared.required;
    if (may_be_default && random_.chance(0.3)) step.node.attributes.erase(assignment_.attribute);
    return true;
  }

  std::optional<Attribute> attribute_value(NodeId node, AttributeSchema::Kind kind) {
    using Kind = AttributeSchema::Kind;
    if (kind == Kind::string && goal_.is<std::string>() && wants_equality())
      return *goal_.as<std::string>();
    Numbers numbers;
    const auto now = Call(context_.graph, node).find_attribute(assignment_.attribute);
    if (now) flatten_numbers(context_, to_term(*now), numbers);
    if (kind == Kind::integer || kind == Kind::real) numbers.resize(1);
    if (!assign(numbers, kind != Kind::real) || numbers.empty()) return std::nullopt;
    if (kind == Kind::real) return static_cast<float>(numbers.front());
    if (kind == Kind::integer) return to_integers(numbers).front();
    return kind == Kind::integers ? std::optional<Attribute>(to_integers(numbers)) : std::nullopt;
  }

  /// Of all leaves that have it, or of the one leaf, to which fitting then adapts the others.
  bool set_dtype(DType from, size_t index) {
    const auto* name = goal_.as<std::string>();
    const std::optional<DType> to = name && wants_equality() ? dtype_named(*name) : random_.dtype();
    if (!to || !is_computable(*to)) return false;
    if (index < test_case_.leaves.size() && random_.chance(0.5)) {
      Leaf& leaf = test_case_.leaves[index];
      leaf.data = retyped(leaf.data, *to);
      leaf.pinned = true;
    } else {
      change_dtype(test_case_, from, *to);
    }
    return true;
  }

  bool set_contents(Leaf& leaf) {
    Numbers numbers = leaf.data.to_doubles();
    if ((!leaf.constant && !leaf.either) || !assign(numbers, !is_float(leaf.data.dtype())))
      return false;
    const bool same_size = std::ssize(numbers) == leaf.data.size();
    leaf.data = Tensor::from_doubles(
        leaf.data.dtype(), same_size ? leaf.data.shape() : Shape{std::ssize(numbers)}, numbers);
    leaf.constant = true;
    return true;
  }

  bool set_shape(Leaf& leaf) {
    const std::optional<Shape> shape = assigned_extents(leaf.data.shape());
    if (shape) leaf.data = stretched(leaf.data, *shape);
    if (!shape || wants_equality()) leaf.symbolic.reset();
    return shape.has_value();
  }

  bool set_rank(Leaf& leaf) {
    Numbers rank = {static_cast<double>(leaf.data.rank())};
    if (!assign(rank, true) || rank.size() != 1 ||
        !(rank[0] >= 0 && rank[0] <= BiasedRandom::kMaxRank + 1))
      return false;
    Shape shape = leaf.data.shape();
    while (std::ssize(shape) > std::llround(rank[0])) shape.erase(shape.begin());
    while (std::ssize(shape) < std::llround(rank[0]))
      shape.insert(shape.begin(), leaf.constant ? 1 : random_.integer(1, 3));
    leaf.data = stretched(leaf.data, shape);
    return true;
  }

  /// A result's extents mostly come from equal ones among the leaves.
  bool set_extents_of_result(ValueId id) {
    const std::optional<Shape> from = context_.graph[id].type.static_shape();
    if (assignment_.target != Assignment::Target::shape || !from) return false;
    const std::optional<Shape> to = assigned_extents(*from);
    if (!to || to->size() != from->size() || to == from) return false;
    const auto [was, wanted] = std::ranges::mismatch(*from, *to);
    change_extent(test_case_, *was, *wanted, true);
    return true;
  }

  const Assignment& assignment_;
  TestCase& test_case_;
  const Instance& instance_;
  Context& context_;
  BiasedRandom& random_;
  Term goal_;
};

}  // namespace

std::optional<Assignment> Assignment::from(const Expr& target, std::string relation,
                                           const Expr& goal, const Scope& scope) {
  using Kind = Expr::Kind;
  static const std::map<std::string, Target, std::less<>> readers = {
      {"shape", Target::shape},     {"rank", Target::rank},     {"dtype", Target::dtype},
      {"values", Target::contents}, {"list", Target::contents}, {"float", Target::contents},
      {"int", Target::contents}};
  const std::vector<Expr>& parts = target.children;
  const auto on = [&](Target what, const Expr& owner, std::string attribute = {}) {
    return Assignment{what,     compile_expression(owner, scope), std::move(attribute), {},
                      relation, compile_expression(goal, scope)};
  };
  if (target.kind == Kind::name) return on(Target::contents, target);
  if (target.kind == Kind::attribute && parts[0].is(Kind::attribute, "attrs"))
    return on(Target::attribute, parts[0].children[0], target.text);
  if (target.kind == Kind::call && parts.size() == 2 && readers.contains(parts[0].text)) {
    const Target what = readers.at(parts[0].text);
    return what == Target::contents ? from(parts[1], relation, goal, scope) : on(what, parts[1]);
  }
  if (target.kind != Kind::subscript) return std::nullopt;
  std::optional<Assignment> assignment = from(parts[0], relation, goal, scope);
  if (!assignment || assignment->positions) return std::nullopt;
  Expr positions = target;
  positions.children[0] =
      parse_expression(fmt::format("range(len({}))", to_string(parts[0])), target.at);
  assignment->positions = compile_expression(positions, scope);
  return assignment;
}

bool Assignment::apply(TestCase& test_case, const Instance& instance, Context& context,
                       BiasedRandom& random) const {
  return Assigner(*this, test_case, instance, context, random).run();
}

}  // namespace tenon::fuzzer
