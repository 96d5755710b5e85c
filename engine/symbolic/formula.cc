#include <algorithm>

#include "engine/symbolic/algebra.h"

namespace tenon::symbolic {
namespace {

enum Connective : uint8_t { kTrue = 8, kFalse, kNegation, kBoth, kZero, kNonpositive };

Formula formula_of(TermNode::Kind kind, std::vector<Ref> children) {
  return Formula(TermStore::intern({kind, {}, {}, std::move(children)}));
}

/// Decides a polynomial that depends on nothing but indicators case by case.
std::optional<Formula> by_cases(const Poly& p, Formula (*compare)(const Poly&, const Poly&)) {
  constexpr size_t kMostTerms = 16;
  const auto is_indicator = [](Ref atom) { return atom->kind == TermNode::Kind::indicator; };
  const auto only_indicators = [&](Ref product) {
    return std::ranges::all_of(product->children, is_indicator);
  };
  if (p.term_count() > kMostTerms || !std::ranges::all_of(p.node()->children, only_indicators))
    return std::nullopt;
  const Ref pivot = p.node()->children.back()->children.back();
  const auto [with, without] = split_multiples(p, Poly(pivot));
  return if_then_else(Formula(pivot->children[0]), compare(with + without, 0), compare(without, 0));
}

/// The positive number that a polynomial is divided by, so that its multiples compare alike.
Rational content_of(const Poly& p) {
  if (!p.is_integer()) return abs(p.node()->coefficients.back());
  Rational content = 0;
  for (size_t i = 0; i < p.term_count(); ++i) {
    if (!p.term(i).as_number()) content = gcd(content, p.node()->coefficients[i]);
  }
  return content;
}

Rational constant_of(const Poly& p) { return p.term(0).as_number().value_or(0); }

Formula zero_of_product(Ref product) {
  std::vector<Formula> cases;
  for (const Ref atom : product->children) {
    const bool keeps_zeros =
        atom->kind == TermNode::Kind::group || atom->kind == TermNode::Kind::abs;
    cases.push_back(keeps_zeros ? Poly(atom->children[0]) == 0
                    : product->children.size() > 1 || product->numbers[0] != 1
                        ? Poly(atom) == 0
                        : formula_of(TermNode::Kind::zero, {Poly(atom).node()}));
  }
  return any_of(std::move(cases));
}

Formula is_zero(Poly p) {
  if (const auto number = p.as_number()) return *number == 0;
  if (p.sign() == Sign::positive || (-p).sign() == Sign::positive) return false;
  if (const auto cases = by_cases(p, operator==)) return *cases;
  if (p.term_count() == 1) return zero_of_product(p.node()->children[0]);
  if (const Poly common = common_factor(p, [](Ref) { return true; }); !common.is(1))
    return common == 0 || *divided_exactly(p, common) == 0;
  const bool was_integer = p.is_integer();
  p = p * (Rational(p.node()->coefficients.back().sign()) / content_of(p));
  if (was_integer && !p.is_integer()) return false;
  std::vector<Formula> parts;
  if (p.sign() != Sign::any) {
    for (size_t i = 0; i < p.term_count(); ++i) parts.push_back(p.term(i) == 0);
    return all_of(parts);
  }
  // A product of extents is 1 only if each is.
  const Ref last = p.node()->children.back();
  const auto is_natural = [](Ref atom) { return atom->sort == kNatural; };
  if (p.is(Poly(last) - 1) && !Poly(last).as_atom() && last->sort.is_integer &&
      std::ranges::all_of(last->children, is_natural)) {
    for (const Ref atom : last->children) parts.push_back(Poly(atom) == 1);
    return all_of(parts);
  }
  return formula_of(TermNode::Kind::zero, {p.node()});
}

Formula is_nonpositive(Poly p) {
  if (const auto number = p.as_number()) return number->sign() <= 0;
  if ((-p).sign() != Sign::any) return true;
  if (p.sign() != Sign::any) return p == 0;
  if (const auto cases = by_cases(p, operator<=)) return *cases;
  const Poly positive =
      common_factor(p, [](Ref atom) { return atom->sort.sign == Sign::positive; });
  if (!positive.is(1)) return *divided_exactly(p, positive) <= 0;
  const Rational content = content_of(p);
  if (!p.is_integer()) {
    return formula_of(TermNode::Kind::nonpositive, {(p * (Rational(1) / content)).node()});
  }
  const Rational constant = constant_of(p);
  p = (p - constant) * (Rational(1) / content) - (-constant / content).floor();
  if (p.node()->coefficients.back().sign() < 0) return !(1 - p <= 0);
  return p.sign() != Sign::any ? p == 0 : formula_of(TermNode::Kind::nonpositive, {p.node()});
}

}  // namespace

Ref Formula::constant(bool truth) {
  return TermStore::remembered(truth ? kTrue : kFalse, nullptr, nullptr, [&] {
    const Ref empty = TermStore::intern({TermNode::Kind::conjunction});
    return truth ? empty : formula_of(TermNode::Kind::negation, {empty}).node();
  });
}

Formula flag(std::string name, std::vector<int> numbers) {
  return Formula(
      TermStore::intern({TermNode::Kind::flag, {}, std::move(name), {}, std::move(numbers)}));
}

Formula operator==(const Poly& a, const Poly& b) {
  return Formula(
      TermStore::remembered(kZero, a.node(), b.node(), [&] { return is_zero(a - b).node(); }));
}

Formula operator<=(const Poly& a, const Poly& b) {
  return Formula(TermStore::remembered(kNonpositive, a.node(), b.node(),
                                       [&] { return is_nonpositive(a - b).node(); }));
}

Formula operator!(const Formula& a) {
  if (a.node()->kind == TermNode::Kind::negation) return Formula(a.node()->children[0]);
  return Formula(TermStore::remembered(kNegation, a.node(), nullptr, [&] {
    return formula_of(TermNode::Kind::negation, {a.node()}).node();
  }));
}

Formula operator&&(const Formula& a, const Formula& b) {
  return Formula(TermStore::remembered(kBoth, a.node(), b.node(), [&] {
    return all_of({a, b}).node();
  }));
}

Formula all_of(const std::vector<Formula>& parts) {
  std::vector<Ref> flat;
  for (const Formula& part : parts) {
    if (part.is(false)) return false;
    const Ref node = part.node();
    if (node->kind != TermNode::Kind::conjunction) flat.push_back(node);
    if (node->kind == TermNode::Kind::conjunction)
      flat.insert(flat.end(), node->children.begin(), node->children.end());
  }
  std::ranges::sort(flat, {}, &TermNode::id);
  flat.erase(std::unique(flat.begin(), flat.end()), flat.end());
  for (const Ref node : flat) {
    if (node->kind == TermNode::Kind::negation && std::ranges::count(flat, node->children[0]) > 0)
      return false;
  }
  return flat.size() == 1 ? Formula(flat[0])
                          : formula_of(TermNode::Kind::conjunction, std::move(flat));
}

Formula any_of(std::vector<Formula> parts) {
  for (Formula& part : parts) part = !part;
  return !all_of(parts);
}

Formula all_equal(const Polys& a, const Polys& b) {
  Formula all = a.size() == b.size();
  for (size_t i = 0; i < a.size() && !all.is(false); ++i) all = all && a[i] == b[i];
  return all;
}

Formula is_inside(const Polys& index, const Polys& shape) {
  Formula all;
  for (size_t i = 0; i < index.size(); ++i) all = all && is_inside(index[i], shape[i]);
  return all;
}

}  // namespace tenon::symbolic
