#include "engine/graph/polynomial.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <mutex>

namespace tenon {

/// The two words of a Dim. Null terms are none.
struct Algebra {
  static int64_t constant(const Dim& dim) { return dim.number_; }
  static const polynomial::Terms* terms(const Dim& dim) {
    return dim.is_known() ? std::bit_cast<const polynomial::Terms*>(dim.terms_) : nullptr;
  }
  static Dim make(int64_t constant, const polynomial::Terms* terms) {
    Dim dim = constant;
    dim.terms_ = std::bit_cast<uintptr_t>(terms);
    return dim;
  }
};

namespace polynomial {
namespace {

constexpr size_t kMaxTerms = 16;
constexpr size_t kMaxFactors = 16;
constexpr size_t kMaxKey = 1000;

Interval operator*(Interval a, Interval b) {
  const auto [low, high] = std::minmax(
      {Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
  return {saturate(low), saturate(high)};
}

bool atom_before(const AtomPtr& a, const AtomPtr& b) { return a->key < b->key; }
bool same_factors(const Factors& a, const Factors& b) {
  return std::ranges::equal(a, b,
                            [](const AtomPtr& x, const AtomPtr& y) { return x->key == y->key; });
}

bool term_before(const Term& a, const Term& b) {
  return std::ranges::lexicographical_compare(a.factors, b.factors, atom_before);
}

struct TermsBefore {
  bool operator()(const Terms& a, const Terms& b) const {
    return std::ranges::lexicographical_compare(a, b, [](const Term& x, const Term& y) {
      return same_factors(x.factors, y.factors) ? x.coefficient < y.coefficient : term_before(x, y);
    });
  }
};

const Terms* interned(Terms terms) {
  // Never destroyed: static types may be read after it would be.
  static auto* const all = new std::set<Terms, TermsBefore>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  return &*all->insert(std::move(terms)).first;
}

Terms terms(const Dim& dim) {
  Terms all = variable_terms(dim);
  if (constant_term(dim) != 0) all.push_back({{}, constant_term(dim)});
  return all;
}

Dim sum(Terms terms) {
  std::ranges::sort(terms, term_before);
  Terms merged;
  for (Term& term : terms) {
    if (term.coefficient != saturate(term.coefficient) || term.factors.size() > kMaxFactors)
      return {};
    if (!merged.empty() && same_factors(merged.back().factors, term.factors)) {
      merged.back().coefficient += term.coefficient;
    } else {
      merged.push_back(std::move(term));
    }
  }
  int64_t constant = 0;
  Terms variable;
  for (Term& term : merged) {
    if (term.coefficient != saturate(term.coefficient)) return {};
    if (term.factors.empty()) {
      constant = saturate(term.coefficient);
    } else if (term.coefficient != 0) {
      variable.push_back(std::move(term));
    }
  }
  if (variable.size() > kMaxTerms) return {};
  return Algebra::make(constant, variable.empty() ? nullptr : interned(std::move(variable)));
}

}  // namespace

int64_t saturate(Wide value) {
  return static_cast<int64_t>(std::clamp<Wide>(value, INT64_MIN, INT64_MAX));
}

Wide floor_quotient(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

const Terms& variable_terms(const Dim& dim) {
  static const Terms none;
  const Terms* own = Algebra::terms(dim);
  return own ? *own : none;
}

int64_t constant_term(const Dim& dim) { return Algebra::constant(dim); }

const Atom* lone_atom(const Dim& dim) {
  const Terms& all = variable_terms(dim);
  const bool lone = all.size() == 1 && all[0].coefficient == 1 && all[0].factors.size() == 1;
  return lone ? all[0].factors[0].get() : nullptr;
}

const Atom* only(const Dim& dim, Atom::Kind kind) {
  const Atom* atom = lone_atom(dim);
  return atom && atom->kind == kind && constant_term(dim) == 0 ? atom : nullptr;
}

Interval bounds(const Dim& dim) {
  if (!dim.is_known()) return {INT64_MIN, INT64_MAX};
  Wide low = constant_term(dim), high = constant_term(dim);
  // A bound that saturated stands for infinity, which no other term may cancel.
  constexpr Wide kInfinity = Wide{1} << 100;
  for (const Term& term : variable_terms(dim)) {
    Interval range{saturate(term.coefficient), saturate(term.coefficient)};
    for (const AtomPtr& factor : term.factors) range = range * factor->bounds;
    low += range.low == INT64_MIN ? -kInfinity : range.low;
    high += range.high == INT64_MAX ? kInfinity : range.high;
  }
  return {saturate(low), saturate(high)};
}

std::string spell(const Dim& dim, std::string Atom::*spelling) {
  std::string text;
  for (const Term& term : terms(dim)) {
    const bool negative = term.coefficient < 0;
    const auto size = static_cast<uint64_t>(negative ? -term.coefficient : term.coefficient);
    std::vector<std::string> parts;
    if (size != 1 || term.factors.empty()) parts.push_back(std::to_string(size));
    for (const AtomPtr& factor : term.factors) parts.push_back((*factor).*spelling);
    text += fmt::format("{}{}", negative ? "-" : text.empty() ? "" : "+", fmt::join(parts, "*"));
  }
  return text.empty() ? "0" : text;
}

Dim of(Atom atom) { return sum({{{std::make_shared<Atom>(std::move(atom))}, 1}}); }

Dim call(Atom::Kind kind, std::string_view name, Dim a, Dim b, Interval bounds) {
  // Spelling a nested call takes far longer than finding it again.
  using Key = std::tuple<Atom::Kind, int64_t, const Terms*, int64_t, const Terms*>;
  thread_local std::map<Key, Dim> known;
  Dim& result =
      known[{kind, constant_term(a), Algebra::terms(a), constant_term(b), Algebra::terms(b)}];
  if (result.is_known()) return result;
  std::string left = spell(a, &Atom::key), right = spell(b, &Atom::key);
  const bool commutes = kind != Atom::Kind::floor_div && kind != Atom::Kind::floor_mod;
  if (commutes && right < left) {
    std::swap(a, b);
    std::swap(left, right);
  }
  if (left.size() + right.size() > kMaxKey) return {};
  if (bounds.low == bounds.high) return bounds.low;
  return result = of({kind, fmt::format("{}({},{})", name, to_string(a), to_string(b)),
                      fmt::format("{}({},{})", name, left, right), bounds, a, b});
}

namespace {

/// Nothing if it stays as it is.
std::optional<Dim> substitute_in_atom(const Atom& atom, const SymbolValues& values) {
  if (atom.kind == Atom::Kind::symbol) return values(atom.text);
  const Dim a = substitute(atom.a, values), b = substitute(atom.b, values);
  if (a == atom.a && b == atom.b) return std::nullopt;
  switch (atom.kind) {
    case Atom::Kind::floor_div: return floor_div(a, b);
    case Atom::Kind::floor_mod: return floor_mod(a, b);
    case Atom::Kind::min: return min(a, b);
    case Atom::Kind::max: return max(a, b);
    default: return broadcast(a, b);
  }
}

}  // namespace

Dim substitute(const Dim& dim, const SymbolValues& values) {
  if (dim.is_number() || !dim.is_known()) return dim;
  if (const Atom* atom = lone_atom(dim)) {
    const std::optional<Dim> value = substitute_in_atom(*atom, values);
    return value ? *value + constant_term(dim) : dim;
  }
  Dim total = constant_term(dim);
  for (const Term& term : variable_terms(dim)) {
    Dim value = saturate(term.coefficient);
    for (const AtomPtr& factor : term.factors) {
      const std::optional<Dim> own = substitute_in_atom(*factor, values);
      value = value * (own ? *own : sum({{{factor}, 1}}));
    }
    total = total + value;
  }
  return total;
}

Dim add(const Dim& a, const Dim& b) {
  if (!a.is_known() || !b.is_known()) return {};
  if (a.is_number() || b.is_number()) {
    const Dim constant = number(Wide{constant_term(a)} + constant_term(b));
    const Terms* variable = Algebra::terms(a.is_number() ? b : a);
    return constant.is_known() ? Algebra::make(constant.number(), variable) : Dim();
  }
  Terms all = terms(a);
  for (Term& term : terms(b)) all.push_back(std::move(term));
  return sum(std::move(all));
}

Dim multiply(const Dim& a, const Dim& b) {
  if (a == 0 || b == 1) return a;
  if (b == 0 || a == 1) return b;
  if (!a.is_known() || !b.is_known()) return {};
  Terms all;
  for (const Term& x : terms(a)) {
    for (const Term& y : terms(b)) {
      all.push_back({{}, x.coefficient * y.coefficient});
      std::ranges::merge(x.factors, y.factors, std::back_inserter(all.back().factors), atom_before);
    }
  }
  return sum(std::move(all));
}

std::pair<Dim, Dim> divide(const Dim& a, const Term& divisor) {
  Terms quotient, rest;
  for (Term& term : terms(a)) {
    if (term.factors.empty() && divisor.factors.empty()) {
      const Wide whole = floor_quotient(term.coefficient, divisor.coefficient);
      quotient.push_back({{}, whole});
      rest.push_back({{}, term.coefficient - whole * divisor.coefficient});
    } else if (term.coefficient % divisor.coefficient == 0 &&
               std::ranges::includes(term.factors, divisor.factors, atom_before)) {
      quotient.push_back({{}, term.coefficient / divisor.coefficient});
      std::ranges::set_difference(term.factors, divisor.factors,
                                  std::back_inserter(quotient.back().factors), atom_before);
    } else {
      rest.push_back(std::move(term));
    }
  }
  return {sum(std::move(quotient)), sum(std::move(rest))};
}

Dim divide_exactly(const Dim& a, const Dim& b) {
  const Terms& divisor = variable_terms(b);
  const Term& leading =
      *std::ranges::max_element(divisor, {}, [](const Term& t) { return t.factors.size(); });
  Dim quotient = 0, rest = a;
  for (size_t step = 0; step < kMaxTerms && rest.is_known() && rest != 0; ++step) {
    const Dim part = divide(rest, leading).first;
    if (part == 0) break;
    quotient = quotient + part;
    rest = rest - part * b;
  }
  return rest == 0 ? quotient : Dim();
}

}  // namespace polynomial
}  // namespace tenon
