#include "engine/symbolic/knowledge.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tenon::symbolic {
namespace {

/// What `simplified` gave for each node, and in which state of which Knowledge. It outlives them,
/// since paths are many and short.
struct Simplification {
  uint64_t epoch = 0;
  Ref result = nullptr;
};
thread_local std::vector<Simplification> simplifications;
thread_local uint64_t epochs = 0;

/// Beyond this, sums of bounds might round.
constexpr long double kExactBound = 0x1p60L;

bool is_clause(const Formula& formula) {
  return formula.node()->kind == TermNode::Kind::negation &&
         formula.node()->children[0]->kind == TermNode::Kind::conjunction;
}

bool contains(Ref whole, Ref part) {
  return any_part(whole, [&](Ref node) { return node == part; });
}

}  // namespace

bool is_unknown(Ref atom) {
  const auto is_number = [](Ref index) { return Poly(index).as_number().has_value(); };
  return atom->kind == TermNode::Kind::variable ||
         (atom->kind == TermNode::Kind::read && std::ranges::all_of(atom->children, is_number));
}

Knowledge::Knowledge(std::function<void(const Formula&)> tell)
    : tell_(std::move(tell)), epoch_(++epochs) {}

Ref Knowledge::simplified(Ref node) {
  if (simplifications.size() <= node->id) simplifications.resize(2 * size_t{node->id} + 1);
  if (simplifications[node->id].epoch == epoch_) return simplifications[node->id].result;
  // Until it is done it stands for itself, which ends any circle of substitutions.
  simplifications[node->id] = {epoch_, node};
  Ref result = node;
  const auto changes = [&](Ref child) { return simplified(child) != child; };
  if (std::ranges::any_of(node->children, changes)) {
    std::vector<Ref> children;
    for (const Ref child : node->children) children.push_back(simplified(child));
    result = rebuilt(node, children);
  } else if (node->is_formula()) {
    result = decided(node);
  } else if (node->kind > TermNode::Kind::product) {
    for (const auto* table : {&values_, &derived_values_}) {
      if (const auto found = table->find(node); found != table->end())
        result = found->second.node();
    }
  }
  if (result != node) result = simplified(result);
  return simplifications[node->id].result = result;
}

Ref Knowledge::decided(Ref formula) const {
  if (const auto found = truths_.find(formula); found != truths_.end())
    return Formula(found->second).node();
  const bool is_equation = formula->kind == TermNode::Kind::zero;
  if ((!is_equation && formula->kind != TermNode::Kind::nonpositive) ||
      !formula->children[0]->sort.is_integer)
    return formula;
  const auto [low, high] = interval_of(formula->children[0]);
  if (low > 0 || (is_equation && high < 0)) return Formula(false).node();
  return high <= 0 && (!is_equation || low >= 0) ? Formula(true).node() : formula;
}

Knowledge::Interval Knowledge::interval_of(Ref node) const {
  using enum TermNode::Kind;
  const Sign sign = node->sort.sign;
  Interval all{sign == Sign::any ? -INFINITY : sign == Sign::positive ? 1 : 0, INFINITY};
  if (node->kind == indicator) return {0, 1};
  if (node->kind == sum) {
    all = {0, 0};
    for (size_t i = 0; i < node->children.size(); ++i) {
      const auto [low, high] = interval_of(node->children[i]);
      const auto factor = static_cast<long double>(node->coefficients[i].numerator());
      const long double least = factor * (factor > 0 ? low : high),
                        most = factor * (factor > 0 ? high : low);
      all.low += std::abs(least) > kExactBound ? -INFINITY : least;
      all.high += std::abs(most) > kExactBound ? INFINITY : most;
    }
  } else if (node->kind == product) {
    if (node->children.size() == 1 && node->numbers[0] == 1) return interval_of(node->children[0]);
    long double least = 1;
    for (const Ref atom : node->children) {
      const long double low = interval_of(atom).low;
      if (low < 0) return all;
      least = std::min(least * low, kExactBound);
    }
    all = {least, node->children.empty() ? 1 : INFINITY};
  } else if (const auto found = bounds_.find(node); found != bounds_.end()) {
    return found->second;
  } else if (node->kind == choice) {
    const Interval yes = interval_of(node->children[1]), no = interval_of(node->children[2]);
    all = {std::min(yes.low, no.low), std::max(yes.high, no.high)};
  }
  return all;
}

bool Knowledge::assume(const Formula& assumption) {
  const Formula simple(simplified(assumption.node()));
  if (simple.is(true)) return true;
  tell_(simple);
  is_stale_ = true;
  return learn(simple);
}

bool Knowledge::propagate() {
  constexpr int kMostRounds = 64;
  for (int round = 0; is_stale_ && round < kMostRounds; ++round) {
    std::vector<Formula> old = std::exchange(assumptions_, {});
    std::ranges::stable_sort(old, {}, [](const Formula& assumption) {
      return std::pair(is_clause(assumption), assumption.node()->size);
    });
    derived_values_.clear();
    truths_.clear();
    bounds_.clear();
    epoch_ = ++epochs;
    is_stale_ = has_new_value_ = false;
    for (const Formula& assumption : old) {
      const Formula simple(simplified(assumption.node()));
      if (simple.is(true)) continue;
      if (!simple.is(assumption)) tell_(simple);
      if (!learn(simple)) return false;
      is_stale_ |= !simple.is(assumption) && !is_clause(simple);
    }
    is_stale_ |= has_new_value_;
  }
  return true;
}

bool Knowledge::learn(const Formula& assumption) {
  if (assumption.is(false)) return false;
  Ref node = assumption.node();
  if (node->kind == TermNode::Kind::conjunction) {
    return std::ranges::all_of(node->children, [&](Ref part) {
      const Ref simple = simplified(part);
      if (simple != part) tell_(Formula(simple));
      return learn(Formula(simple));
    });
  }
  assumptions_.push_back(assumption);
  const bool holds = node->kind != TermNode::Kind::negation;
  if (!holds) node = node->children[0];
  truths_[node] = holds;
  epoch_ = ++epochs;
  if (node->kind == TermNode::Kind::zero && holds) {
    learn_equation(Poly(node->children[0]));
  } else if (node->kind == TermNode::Kind::zero) {
    learn_bound(Poly(node->children[0]), {-INFINITY, INFINITY}, true);
  } else if (node->kind == TermNode::Kind::nonpositive) {
    learn_bound(Poly(node->children[0]), holds ? Interval{-INFINITY, 0} : Interval{1, INFINITY},
                false);
  }
  return true;
}

void Knowledge::learn_bound(const Poly& p, Interval range, bool excludes_zero) {
  const Poly constant = p.term(0).as_number() ? p.term(0) : 0;
  const Ref atom = (p - constant).as_atom();
  const auto shift = static_cast<long double>(constant.as_int64().value_or(INT64_MAX));
  if (!atom || !p.is_integer() || std::abs(shift) > kExactBound) return;
  Interval bound = interval_of(atom);
  bound = {std::max(bound.low, range.low - shift), std::min(bound.high, range.high - shift)};
  if (excludes_zero && bound.low == -shift) ++bound.low;
  if (excludes_zero && bound.high == -shift) --bound.high;
  bounds_[atom] = bound;
  if (bound.low == bound.high && is_unknown(atom))
    substitute(atom, static_cast<int64_t>(bound.low));
}

void Knowledge::learn_equation(const Poly& p) {
  // An unknown that may be negative goes first, so that extents stay known to be natural. An
  // unknown is not replaced by a case distinction, though: then that is replaced instead.
  const auto is_compound = [](Ref node) {
    return node->kind == TermNode::Kind::choice || node->kind == TermNode::Kind::quotient;
  };
  std::optional<std::tuple<int, uint32_t>> best;
  std::pair<Ref, Poly> chosen;
  for (size_t i = 0; i < p.term_count(); ++i) {
    const Ref atom = Poly(p.node()->children[i]).as_atom();
    if (!atom || !(is_unknown(atom) || is_compound(atom))) continue;
    const Poly value = (p.term(i) - p) * (Rational(1) / p.node()->coefficients[i]);
    if ((atom->sort.is_integer && !value.is_integer()) || contains(value.node(), atom)) continue;
    if (atom->sort.sign != Sign::any && value.sign() == Sign::any && is_compound(atom)) continue;
    const int merit = is_compound(atom)              ? (value.term_count() > 1 ? 0 : 3)
                      : atom->sort.sign == Sign::any ? 4
                                                     : (value.sign() == Sign::any ? 1 : 2);
    if (const std::tuple rank(merit, atom->id); !best || rank > *best) {
      best = rank;
      chosen = {atom, value};
    }
  }
  if (!best) return;
  if (is_unknown(chosen.first)) return substitute(chosen.first, chosen.second);
  derived_values_.insert(chosen);
}

void Knowledge::substitute(Ref atom, const Poly& value) {
  values_.emplace(atom, value);
  if (atom->sort.sign != Sign::any && value.sign() == Sign::any) assumptions_.push_back(value >= 0);
  has_new_value_ = is_stale_ = true;
}

std::optional<Poly> Knowledge::exact_quotient(const Poly& a, const Poly& b) const {
  constexpr size_t kMostForms = 24;
  const auto forms_of = [&](const Poly& start) {
    Polys forms = {start};
    for (size_t i = 0; i < forms.size() && forms.size() < kMostForms; ++i) {
      for (const Formula& assumption : assumptions_) {
        if (assumption.node()->kind != TermNode::Kind::zero) continue;
        const Poly equation(assumption.node()->children[0]);
        for (size_t side = 0; equation.term_count() == 2 && side < 2; ++side) {
          const Poly left = equation.term(side) * equation.node()->coefficients[side].sign();
          const Poly right = -equation.term(1 - side) * equation.node()->coefficients[side].sign();
          const std::optional<Poly> rest = divided_exactly(forms[i], left);
          if (!rest || left.as_number()) continue;
          const Poly form = *rest * right;
          if (std::ranges::none_of(forms, [&](const Poly& old) { return old.is(form); }))
            forms.push_back(form);
        }
      }
    }
    return forms;
  };
  if (auto quotient = divided_exactly(a, b)) return quotient;
  const Polys divisors = forms_of(b);
  for (const Poly& dividend : forms_of(a)) {
    for (const Poly& divisor : divisors) {
      if (auto quotient = divided_exactly(dividend, divisor)) return quotient;
    }
  }
  return std::nullopt;
}

}  // namespace tenon::symbolic
