#include <algorithm>

#include "engine/symbolic/algebra.h"

namespace tenon::symbolic {

Poly variable(std::string name, std::vector<int> numbers, Sort sort) {
  return Poly(
      TermStore::intern({TermNode::Kind::variable, sort, std::move(name), {}, std::move(numbers)}));
}

Poly atom_of(TermNode::Kind kind, Sort sort, const Polys& arguments, std::string name) {
  TermNode node{kind, sort, std::move(name)};
  for (const Poly& argument : arguments) node.children.push_back(argument.node());
  return Poly(TermStore::intern(std::move(node)));
}

Poly opaque(std::string name, const Polys& arguments, Sort sort) {
  return atom_of(TermNode::Kind::opaque, sort, arguments, std::move(name));
}

Poly floor_div(const Poly& a, const Poly& b) {
  if (b.is(0)) return 0;
  if (a.is(b)) return 1;
  const auto [whole, rest] = split_multiples(a, b);
  if (rest.is(0)) return whole;
  if (rest.as_number() && b.as_number())
    return whole + (*rest.as_number() / *b.as_number()).floor();
  const Ref inner = rest.as_atom();
  if (inner && inner->kind == TermNode::Kind::quotient)
    return whole + floor_div(Poly(inner->children[0]), Poly(inner->children[1]) * b);
  // A sum of indicators, as an axis that may count from the end, divides case by case.
  const Ref last = rest.node()->children.back();
  if (b.as_number() && rest.term_count() == 2 && rest.term(0).as_number() &&
      last->children.size() == 1 && last->children[0]->kind == TermNode::Kind::indicator) {
    const Poly base = rest.term(0), step = rest.node()->coefficients[1];
    return whole + blend(Formula(last->children[0]->children[0]), floor_div(base + step, b),
                         floor_div(base, b));
  }
  return whole + atom_of(TermNode::Kind::quotient, rest.sign() == Sign::any ? kInteger : kNatural,
                         {rest, b});
}

Poly floor_of(const Poly& a) {
  Poly whole = 0, rest = 0;
  for (size_t i = 0; i < a.term_count(); ++i) {
    Poly& part = a.term(i).is_integer() ? whole : rest;
    part = part + a.term(i);
  }
  if (const auto number = rest.as_number()) return whole + number->floor();
  return whole + atom_of(TermNode::Kind::floor, kInteger, {rest});
}

Poly abs_of(const Poly& a) {
  if (a.sign() != Sign::any) return a;
  if ((-a).sign() != Sign::any) return -a;
  const Rational& leading = a.node()->coefficients.back();
  const Poly scaled = a * (Rational(1) / (a.term_count() == 1 ? leading : leading.sign()));
  return atom_of(TermNode::Kind::abs, {scaled.is_integer(), Sign::nonnegative}, {scaled}) *
         (a.term_count() == 1 ? abs(leading) : 1);
}

Poly exp_of(const Poly& a) {
  Poly total = 1;
  for (size_t i = 0; i < a.term_count(); ++i) {
    const int sign = a.node()->coefficients[i].sign();
    total = total *
            power(atom_of(TermNode::Kind::exp, {false, Sign::positive}, {a.term(i) * sign}), sign);
  }
  return total;
}

Poly log_of(const Poly& a) {
  const Poly exponentials =
      common_factor(a, [](Ref atom) { return atom->kind == TermNode::Kind::exp; });
  const Poly rest = a * power(exponentials, -1);
  Poly total = rest.is(1) ? 0 : atom_of(TermNode::Kind::log, kReal, {rest});
  const Ref product = exponentials.node()->children[0];
  for (size_t i = 0; i < product->children.size(); ++i)
    total = total + Poly(product->children[i]->children[0]) * product->numbers[i];
  return total;
}

Poly sqrt_of(const Poly& a) {
  if (a.is(0) || a.is(1)) return a;
  return atom_of(TermNode::Kind::sqrt, {false, std::max(a.sign(), Sign::nonnegative)}, {a});
}

Poly wrapped(const Poly& a, const Rational& lowest, const Rational& count) {
  if (const auto number = a.as_number())
    return *number - ((*number - lowest) / count).floor() * count;
  return atom_of(TermNode::Kind::wrap, lowest == 0 ? kNatural : kInteger, {a, lowest, count});
}

Poly one_if(const Formula& condition) {
  if (condition.is(true)) return 1;
  if (condition.node()->kind == TermNode::Kind::negation) return 1 - one_if(!condition);
  return Poly(TermStore::intern({TermNode::Kind::indicator, kNatural, {}, {condition.node()}}));
}

Poly if_then_else(const Formula& condition, const Poly& yes, const Poly& no) {
  if (condition.is(true) || yes.is(no)) return yes;
  if (condition.node()->kind == TermNode::Kind::negation) return if_then_else(!condition, no, yes);
  if ((yes - no).as_number()) return blend(condition, yes, no);
  // As the extent that `n` and 1 broadcast to.
  if (condition.is(yes == no)) return no;
  const Sort sort{yes.is_integer() && no.is_integer(), std::min(yes.sign(), no.sign())};
  return Poly(TermStore::intern(
      {TermNode::Kind::choice, sort, {}, {condition.node(), yes.node(), no.node()}}));
}

}  // namespace tenon::symbolic
