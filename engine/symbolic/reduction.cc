#include "engine/symbolic/reduction.h"

#include <algorithm>
#include <utility>

#include "engine/symbolic/contents.h"

namespace tenon::symbolic {
namespace {

Poly loop_index(int number) {
  constexpr int kMostLoops = 62;
  if (number > kMostLoops) throw Unmodelled{"reductions over so many axes"};
  return Poly(TermStore::intern({TermNode::Kind::loop, kNatural, {}, {}, {number}}));
}

/// The indices of one reduction, for as long as it is being worked out.
class Loops {
 public:
  explicit Loops(const Polys& ranges) : first_(path().loop_count), outer_count_(first_) {
    for (const Poly& range : ranges) index.push_back(path().holds(range == 1) ? 0 : add(range));
  }
  Loops(const Loops&) = delete;
  Loops& operator=(const Loops&) = delete;
  ~Loops() { path().loop_count = outer_count_; }

  /// The same indices, to which more can be added for a while.
  Loops extension() const { return {first_, ranges_}; }

  Index index;

  bool is_empty() const { return ranges_.empty(); }
  uint64_t mask() const { return ((uint64_t{1} << ranges_.size()) - 1) << first_; }
  Formula has_terms() const { return is_inside(Polys(ranges_.size(), 0), ranges_); }
  Formula box() const { return box_of(all()); }

  /// The conditions of a result whose terms have these.
  Element over_all(Element terms, const Formula& counts = true) const {
    for (Formula* condition : {&terms.exact, &terms.if_finite, &terms.if_number}) {
      const bool varies = ((condition->node()->loops | counts.node()->loops) & mask()) != 0;
      *condition = implies((varies ? box() : has_terms()) && counts, *condition);
    }
    terms.fits = DType::undefined;
    return terms;
  }

  /// The part of a product that depends on the indices.
  Poly varying_part(const Poly& product) const {
    return common_factor(product, [&](Ref atom) { return (atom->loops & mask()) != 0; });
  }

  /// If `atom` is a reduction of this kind, takes on its indices and gives its body.
  std::optional<Poly> absorb(Ref atom, std::string_view kind) {
    if (!atom || atom->kind != TermNode::Kind::reduction || atom->name != kind ||
        !Formula(atom->children[0]).is(true))
      return std::nullopt;
    const auto ranges = std::span(atom->children).subspan(2);
    if (std::ranges::any_of(ranges, [&](Ref range) { return (range->loops & mask()) != 0; }))
      return std::nullopt;
    Index inner;
    for (const Ref range : ranges) inner.push_back(add(Poly(range)));
    return Poly(opened(atom, 1, inner));
  }

  /// The atom of a reduction over the indices that occur in it or, with `keeps_all`, over all.
  /// `others` is how often each term comes, for the indices that do not.
  Poly close(const std::string& kind, const Formula& counts, const Poly& body, bool keeps_all,
             Poly* others = nullptr) const {
    std::vector<int> order;
    in_order_of_use(body.node(), order);
    in_order_of_use(counts.node(), order);
    for (const int number : all()) {
      if (std::ranges::count(order, number) > 0) continue;
      if (keeps_all) order.push_back(number);
      if (others) *others = *others * range_of_loop(number);
    }
    const int height = std::max(body.node()->height, counts.node()->height) + 1;
    const auto bound = [&](Ref node) -> Ref {
      if ((node->loops & mask()) == 0) return node;
      if (node->kind != TermNode::Kind::loop) return nullptr;
      const auto position =
          static_cast<int>(std::ranges::find(order, node->numbers[0]) - order.begin());
      return TermStore::intern({TermNode::Kind::bound, kNatural, {}, {}, {height, position}});
    };
    const Sort sort =
        kind.starts_with("position")
            ? kNatural
            : Sort{body.is_integer(),
                   kind == "sum" ? std::min(body.sign(), Sign::nonnegative) : Sign::any};
    TermNode node{TermNode::Kind::reduction, sort, kind, {}, {height}};
    node.children = {substituted(counts.node(), bound),
                     Poly(substituted(body.node(), bound)).node()};
    for (const int number : order) node.children.push_back(range_of_loop(number).node());
    return Poly(earlier_twin(TermStore::intern(std::move(node)), order, counts, body));
  }

 private:
  Loops(int first, Polys ranges)
      : first_(first), outer_count_(path().loop_count), ranges_(std::move(ranges)) {}

  Poly add(const Poly& range) {
    ranges_.push_back(path().simplified(range));
    return loop_index(path().loop_count++);
  }

  const Poly& range_of_loop(int number) const { return ranges_[number - first_]; }

  std::vector<int> all() const {
    std::vector<int> numbers;
    for (size_t i = 0; i < ranges_.size(); ++i) numbers.push_back(first_ + static_cast<int>(i));
    return numbers;
  }

  Formula box_of(const std::vector<int>& numbers) const {
    Formula inside;
    for (const int number : numbers) inside = inside && loop_index(number) < range_of_loop(number);
    return inside;
  }

  /// By the tensors that they index, so that the order in which axes were named does not matter.
  void in_order_of_use(Ref node, std::vector<int>& order) const {
    if ((node->loops & mask()) == 0) return;
    if (node->kind == TermNode::Kind::loop && std::ranges::count(order, node->numbers[0]) == 0)
      order.push_back(node->numbers[0]);
    std::vector<Ref> parts = node->children;
    if (node->kind == TermNode::Kind::product) {
      std::ranges::stable_sort(parts, {},
                               [](Ref atom) { return std::tie(atom->kind, atom->name); });
    }
    for (const Ref part : parts) in_order_of_use(part, order);
  }

  /// A child of a reduction, with `index` for its bound indices.
  static Ref opened(Ref reduction, size_t child, const Index& index) {
    const int height = reduction->numbers[0];
    return substituted(reduction->children[child], [&](Ref node) -> Ref {
      if (node->kind == TermNode::Kind::reduction && node->numbers[0] == height) return node;
      const bool is_own = node->kind == TermNode::Kind::bound && node->numbers[0] == height;
      return is_own ? index[node->numbers[1]].node() : nullptr;
    });
  }

  static std::vector<std::string> tensors_in(Ref node) {
    std::vector<std::string> names;
    any_part(node, [&](Ref part) {
      if (part->kind == TermNode::Kind::read && std::ranges::count(names, part->name) == 0)
        names.push_back(part->name);
      return false;
    });
    std::ranges::sort(names);
    return names;
  }

  /// Whether the terms of two reductions over one axis compare alike at any two positions.
  static bool orders_alike(Ref a, Ref b) {
    const Index first = {loop_index(path().loop_count - 1)},
                second = {loop_index(path().loop_count)};
    const auto rises = [&](Ref node) {
      return Poly(opened(node, 1, first)) < Poly(opened(node, 1, second));
    };
    return path().proves(if_then_else(rises(a), rises(b), !rises(b)));
  }

  /// An earlier reduction that is spelt differently, but provably has the same terms.
  Ref earlier_twin(Ref atom, const std::vector<int>& order, const Formula& counts,
                   const Poly& body) const {
    std::vector<Ref>& earlier = path().reductions;
    if (path().is_syntactic || std::ranges::count(earlier, atom) > 0) return atom;
    Index own;
    for (const int number : order) own.push_back(loop_index(number));
    for (const Ref other : earlier) {
      if (other->name != atom->name || other->children.size() != atom->children.size() ||
          (other->loops & ~atom->loops) != 0 ||
          tensors_in(other->children[1]) != tensors_in(atom->children[1]))
        continue;
      const auto ranges = [](Ref node) {
        return Polys(node->children.begin() + 2, node->children.end());
      };
      if (!path().holds(all_equal(ranges(other), ranges(atom)))) continue;
      const Path::Scope scope(box_of(order));
      const Formula its_counts(opened(other, 0, own));
      if (path().holds(
              if_then_else(counts, its_counts && body == Poly(opened(other, 1, own)), !its_counts)))
        return other;
      if (atom->name.starts_with("position") && orders_alike(atom, other)) return other;
    }
    earlier.push_back(atom);
    return atom;
  }

  int first_, outer_count_;
  Polys ranges_;
};

Element terms_within(const Loops& loops, Body body, const Formula& counts = true) {
  const Path::Scope scope(loops.box() && counts);
  Element terms = body(loops.index);
  terms.value = path().simplified(terms.value);
  return terms;
}

/// `body` as `offset + scale * rest`, where only `rest` varies and `scale` is positive.
struct Affine {
  Poly offset = 0, scale = 1, rest = 0;

  Affine(const Poly& body, const Loops& loops, const Formula& counts) {
    for (size_t i = 0; i < body.term_count(); ++i) {
      Poly& part = (body.term(i).node()->loops & loops.mask()) != 0 ? rest : offset;
      part = part + body.term(i);
    }
    if (rest.is(0)) return;
    const Path::Scope scope(loops.box() && counts);
    scale = abs(rest.node()->coefficients.back());
    const Poly fixed =
        common_factor(rest, [&](Ref atom) { return (atom->loops & loops.mask()) == 0; });
    if (!fixed.is(1)) contents().instantiate_facts();
    if (path().holds(fixed > 0)) {
      scale = scale * fixed;
    } else if (path().holds(fixed < 0)) {
      scale = -scale * fixed;
    }
    rest = rest * power(scale, -1);
  }
};

}  // namespace

Element sum_over(const Polys& ranges, Body body) {
  const Loops loops(ranges);
  if (loops.is_empty()) return body(loops.index);
  Element result = loops.over_all(terms_within(loops, body));
  const Poly terms = std::exchange(result.value, 0);
  for (size_t i = 0; i < terms.term_count(); ++i) {
    Poly varying = loops.varying_part(terms.term(i));
    Poly factor = *divided_exactly(terms.term(i), varying);
    // A sum of sums is one sum over all their indices.
    Loops joined = loops.extension();
    const Poly inner = common_factor(varying, [](Ref atom) {
      return atom->kind == TermNode::Kind::reduction && atom->name == "sum";
    });
    if (const std::optional<Poly> opened = joined.absorb(inner.as_atom(), "sum"))
      varying = *divided_exactly(varying, inner) * *opened;
    if (varying.is(1)) {
      result.value = result.value + factor * product_of(ranges);
      continue;
    }
    const Poly atom = joined.close("sum", true, varying, false, &factor);
    result.value = result.value + factor * atom;
  }
  result.wraps = true;
  return result;
}

Element product_over(const Polys& ranges, Body body) {
  Loops loops(ranges);
  if (loops.is_empty()) return body(loops.index);
  Element result = loops.over_all(terms_within(loops, body));
  const Poly factors = loops.absorb(result.value.as_atom(), "product").value_or(result.value);
  result.value = loops.close("product", true, factors, true);
  result.wraps = true;
  return result;
}

Element extreme_over(bool is_greatest, const DTypeVariable& dtype, const Polys& ranges,
                     Condition counts, Body body) {
  Loops loops(ranges);
  Formula condition;
  {
    const Path::Scope scope(loops.box());
    condition = path().resolved(counts(loops.index));
  }
  if (loops.is_empty() && condition.is(true)) return body(loops.index);
  const bool is_real = dtype.is_in(kFloats);
  const Element terms = terms_within(
      loops, [&](const Index& index) { return in_range(body(index), dtype); }, condition);
  Element result = selection_of(0, {loops.over_all(terms, condition)});
  if (!is_real) {
    const std::string kind = is_greatest ? "greatest integer" : "least integer";
    const Poly inner =
        (condition.is(true) ? loops.absorb(terms.value.as_atom(), kind) : std::nullopt)
            .value_or(terms.value);
    result.value = loops.close(kind, condition, inner, true);
    return result;
  }
  const Formula has_terms =
      loops.has_terms() &&
      (condition.is(true) ? true : loops.close("any", condition, 1, false) > 0);
  result.exact = result.exact && has_terms;
  // The extreme of terms that are not finite is not finite either.
  const bool is_shared = (terms.if_finite.node()->loops & loops.mask()) == 0;
  result.if_finite = has_terms && (is_shared ? terms.if_finite : true);
  const int sign = is_greatest ? 1 : -1;
  const Affine parts(terms.value * sign, loops, condition);
  const Poly inner = (condition.is(true) ? loops.absorb(parts.rest.as_atom(), "max") : std::nullopt)
                         .value_or(parts.rest);
  result.value = (parts.offset +
                  parts.scale * (inner.is(0) ? 0 : loops.close("max", condition, inner, false))) *
                 sign;
  return result;
}

Element position_of_greatest(bool is_last, const Poly& range, Body body) {
  const Loops loops(Polys{range});
  if (loops.is_empty()) return Poly(0);
  const Element terms = terms_within(loops, body);
  Poly key = Affine(terms.value, loops, true).rest;
  // These keep the order.
  while (key.as_atom() && key.as_atom()->kind == TermNode::Kind::exp)
    key = Affine(Poly(key.as_atom()->children[0]), loops, true).rest;
  const Poly position =
      loops.close(is_last ? "position of last" : "position of first", true, key, true);
  path().add_law(position < range);
  return selection_of(position, {loops.over_all(terms)});
}

}  // namespace tenon::symbolic
