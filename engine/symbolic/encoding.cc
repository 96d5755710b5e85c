#include "engine/symbolic/encoding.h"

#include <algorithm>

#include "engine/symbolic/algebra.h"

namespace tenon::symbolic {
namespace {

z3::expr as_sort(const z3::expr& number, bool is_integer) {
  return is_integer || number.is_real() ? number : z3::to_real(number);
}

constexpr auto kIsIndicator = [](Ref atom) { return atom->kind == TermNode::Kind::indicator; };

/// A product without its indicators, which become an if-then-else around it.
Ref core_of(Ref product) {
  return divided_exactly(Poly(product), common_factor(Poly(product), kIsIndicator))
      ->node()
      ->children[0];
}

z3::expr have_one_sign(const z3::expr& a, const z3::expr& b) {
  return (a > 0) == (b > 0) && (a < 0) == (b < 0);
}

}  // namespace

z3::expr Encoding::translate(Ref node) {
  if (node->id < translations_.size() && translations_[node->id]) return *translations_[node->id];
  z3::expr result = translate_anew(node);
  translations_.resize(std::max<size_t>(translations_.size(), node->id + 1));
  translations_[node->id] = result;
  return result;
}

z3::expr Encoding::call(const std::string& name, const std::vector<z3::expr>& arguments,
                        bool is_integer) {
  z3::sort_vector domain(context_);
  z3::expr_vector values(context_);
  for (const z3::expr& argument : arguments) {
    domain.push_back(argument.get_sort());
    values.push_back(argument);
  }
  return context_.function(name.c_str(), domain,
                           is_integer ? context_.int_sort() : context_.real_sort())(values);
}

z3::expr Encoding::inverse(Ref atom) {
  return call("inverse", {as_sort(translate(atom), false)}, false);
}

z3::expr Encoding::translate_product(Ref product) {
  const bool is_integer = product->sort.is_integer;
  const auto number = [&](int n) {
    return is_integer ? context_.int_val(n) : context_.real_val(n);
  };
  if (const Ref core = core_of(product); core != product) {
    z3::expr_vector conditions(context_);
    for (const Ref atom : product->children) {
      if (kIsIndicator(atom)) conditions.push_back(translate(atom->children[0]));
    }
    return z3::ite(z3::mk_and(conditions), translate(core), number(0));
  }
  std::vector<z3::expr> factors;
  for (size_t i = 0; i < product->children.size(); ++i) {
    const Ref atom = product->children[i];
    factors.insert(factors.end(), std::abs(product->numbers[i]),
                   product->numbers[i] < 0 ? inverse(atom) : as_sort(translate(atom), is_integer));
  }
  if (factors.empty()) return number(1);
  if (factors.size() > 1 && is_linear_)
    return call("p" + std::to_string(product->id), {}, is_integer);
  z3::expr total = factors[0];
  for (size_t i = 1; i < factors.size(); ++i) total = total * factors[i];
  return total;
}

z3::expr Encoding::translate_anew(Ref node) {
  using enum TermNode::Kind;
  const bool is_integer = node->sort.is_integer;
  const auto child = [&](size_t i) { return translate(node->children[i]); };
  const auto alike = [&](size_t i) { return as_sort(child(i), is_integer); };
  const auto children = [&](bool as_integers) {
    std::vector<z3::expr> all;
    for (size_t i = 0; i < node->children.size(); ++i)
      all.push_back(as_sort(child(i), as_integers));
    return all;
  };
  z3::expr_vector parts(context_);
  switch (node->kind) {
    case sum:
      for (size_t i = 0; i < node->children.size(); ++i) {
        const std::string text = to_string(node->coefficients[i]);
        const z3::expr coefficient =
            is_integer ? context_.int_val(text.c_str()) : context_.real_val(text.c_str());
        parts.push_back(node->children[i]->children.empty() ? coefficient
                        : node->coefficients[i] == 1        ? alike(i)
                                                            : coefficient * alike(i));
      }
      return parts.empty() ? context_.int_val(0) : parts.size() == 1 ? parts[0] : z3::sum(parts);
    case product: return translate_product(node);
    case read: return call("read " + node->name, children(true), is_integer);
    case opaque: return call("function " + node->name, children(false), is_integer);
    case floor: return call("floor", children(false), true);
    case abs: return z3::ite(child(0) < 0, -child(0), child(0));
    case exp: return call("exp", children(false), false);
    case log: return call("log", children(false), false);
    case sqrt: return call("sqrt", children(false), false);
    case wrap: return call("wrap", children(false), true);
    case indicator: return z3::ite(child(0), context_.int_val(1), context_.int_val(0));
    case choice: return z3::ite(child(0), alike(1), alike(2));
    case quotient: return call("quotient", children(true), true);
    case group: return child(0);
    case flag: return context_.bool_const(("f" + std::to_string(node->id)).c_str());
    case zero: return node->children[0]->sort.sign == Sign::any ? child(0) == 0 : child(0) <= 0;
    case nonpositive: return child(0) <= 0;
    case negation: return !child(0);
    case conjunction:
      for (size_t i = 0; i < node->children.size(); ++i) parts.push_back(child(i));
      return z3::mk_and(parts);
    default: return call("v" + std::to_string(node->id), {}, is_integer);
  }
}

z3::expr Encoding::introduce(Ref node, z3::solver& solver) {
  is_introduced_.resize(std::max<size_t>(is_introduced_.size(), node->id + 1));
  if (!is_introduced_[node->id]) {
    is_introduced_[node->id] = true;
    trail_.push_back(node->id);
    if (node->kind != TermNode::Kind::reduction) {
      for (const Ref child : node->children) introduce(child, solver);
    }
    add_laws(node, solver);
  }
  return translate(node);
}

void Encoding::forget_laws() {
  for (; !trail_.empty(); trail_.pop_back()) is_introduced_[trail_.back()] = false;
}

void Encoding::add_laws_of_product(Ref product, z3::solver& solver) {
  if (const Ref core = core_of(product); core != product) {
    introduce(core, solver);
    return;
  }
  const bool is_integer = product->sort.is_integer;
  const z3::expr whole = translate(product);
  for (size_t i = 0; i < product->children.size(); ++i) {
    const Ref atom = product->children[i];
    const int direction = product->numbers[i] < 0 ? -1 : 1;
    if (direction < 0) {
      const z3::expr base = as_sort(translate(atom), false), inverted = inverse(atom);
      solver.add(have_one_sign(base, inverted));
      solver.add(is_linear_ ? (base == 1) == (inverted == 1) : base == 0 || base * inverted == 1);
    }
    if (!is_linear_ || (product->children.size() == 1 && product->numbers[0] == direction))
      continue;
    const Poly single = common_factor(Poly(product), [&](Ref other) { return other == atom; });
    const Poly others = *divided_exactly(Poly(product), single) *
                        power(Poly(atom), product->numbers[i] - direction);
    const z3::expr a = direction < 0 ? inverse(atom) : as_sort(translate(atom), is_integer);
    const z3::expr b = as_sort(introduce(others.node(), solver), is_integer);
    solver.add(whole == call("times", {a, b}, is_integer));
    solver.add(z3::implies(a == 1, whole == b));
    if (!is_integer)
      solver.add(z3::implies(a > 1, have_one_sign(whole - b, b)) &&
                 z3::implies(a < 1, have_one_sign(b - whole, b)));
    if (i > 0) continue;
    solver.add(z3::implies(a == 0, whole == 0));
    solver.add(z3::implies(a > 0, have_one_sign(whole, b)));
    solver.add(z3::implies(a < 0, have_one_sign(whole, -b)));
    if (!is_integer) continue;
    solver.add(z3::implies(a >= 1 && b >= 1, whole >= a + b - 1));
    solver.add(z3::implies(a >= 2 && b >= 2, whole >= 2 * a + 2 * b - 4));
    if (product->sort.sign != Sign::any) continue;
    solver.add(z3::implies(a >= 1 && b <= -1, whole <= b - a + 1));
    solver.add(z3::implies(a <= -1 && b >= 1, whole <= a - b + 1));
  }
}

void Encoding::add_laws(Ref node, z3::solver& solver) {
  using enum TermNode::Kind;
  if (node->is_formula() || node->kind == sum) return;
  if (node->kind == product) return add_laws_of_product(node, solver);
  const z3::expr self = translate(node);
  const auto real = [&](size_t i) { return as_sort(translate(node->children[i]), false); };
  const auto add = [&](const Formula& law) { solver.add(introduce(law.node(), solver)); };
  if (node->sort.sign != Sign::any && node->kind != indicator && node->kind != abs)
    solver.add(node->sort.sign == Sign::positive ? self > 0 : self >= 0);
  switch (node->kind) {
    case floor: return solver.add(z3::to_real(self) <= real(0) && real(0) < z3::to_real(self) + 1);
    case exp: return solver.add(have_one_sign(self - 1, real(0)));
    case log: return solver.add(z3::implies(real(0) > 0, have_one_sign(self, real(0) - 1)));
    case sqrt:
      solver.add(z3::implies(real(0) >= 0, (real(0) == 0) == (self == 0)));
      if (!is_linear_) solver.add(z3::implies(real(0) >= 0, self * self == real(0)));
      return;
    case wrap: {
      const z3::expr value = z3::to_real(self),
                     turns = call("turns", {real(0), real(1), real(2)}, true);
      // The floor, so that this holds of any argument.
      const z3::expr whole =
          as_sort(introduce(floor_of(Poly(node->children[0])).node(), solver), false);
      return solver.add(value >= real(1) && value < real(1) + real(2) &&
                        value == whole - real(2) * z3::to_real(turns));
    }
    case quotient: {
      const Poly a(node->children[0]), b(node->children[1]), q(node);
      add(implies(b > 0, is_inside(a - q * b, b)));
      if (!b.as_number()) add(implies(b > 0 && a >= 0, q >= 0 && q <= a));
      return;
    }
    case reduction: {
      Polys ranges;
      for (size_t i = 2; i < node->children.size(); ++i) ranges.emplace_back(node->children[i]);
      const Formula has_terms = is_inside(Polys(ranges.size(), 0), ranges);
      if (node->name == "sum") add(has_terms || Poly(node) == 0);
      if (node->name == "sum" && node->children[1]->sort.sign == Sign::positive)
        add(implies(has_terms, Poly(node) > 0));
      return;
    }
    default: return;
  }
}

}  // namespace tenon::symbolic
