#include "engine/graph/dim.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "engine/graph/polynomial.h"
#include "engine/support/error.h"

namespace tenon {

using AtomKind = polynomial::Atom::Kind;

Dim Dim::symbol(const std::string& name) {
  thread_local std::unordered_map<std::string, Dim> known;
  Dim& dim = known[name];
  if (!dim.is_known()) {
    dim = polynomial::of(
        {AtomKind::symbol, name, fmt::format("{}:{}", name.size(), name), {0, kMaxSymbol}});
  }
  return dim;
}

std::optional<std::string> Dim::as_symbol() const {
  const polynomial::Atom* atom = polynomial::only(*this, AtomKind::symbol);
  return atom ? std::optional(atom->text) : std::nullopt;
}

bool Dim::is_polynomial() const {
  return is_known() &&
         std::ranges::all_of(polynomial::variable_terms(*this), [](const polynomial::Term& term) {
           return std::ranges::all_of(term.factors, [](const polynomial::AtomPtr& f) {
             return f->kind == AtomKind::symbol;
           });
         });
}

int64_t Dim::lowest() const { return polynomial::bounds(*this).low; }
int64_t Dim::highest() const { return polynomial::bounds(*this).high; }

void Dim::collect_symbols(std::set<std::string>& names) const {
  for (const polynomial::Term& term : polynomial::variable_terms(*this)) {
    for (const polynomial::AtomPtr& factor : term.factors) {
      if (factor->kind == AtomKind::symbol) names.insert(factor->text);
      factor->a.collect_symbols(names);
      factor->b.collect_symbols(names);
    }
  }
}

Dim Dim::substitute(const SymbolSizes& sizes) const {
  return polynomial::substitute(*this, [&](const std::string& symbol) -> std::optional<Dim> {
    const auto found = sizes.find(symbol);
    if (found == sizes.end()) return std::nullopt;
    return found->second;
  });
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number())
    return polynomial::number(polynomial::Wide{a.number()} + b.number());
  return polynomial::add(a, b);
}

Dim operator-(const Dim& a) { return a * -1; }

Dim operator-(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number())
    return polynomial::number(polynomial::Wide{a.number()} - b.number());
  return a + -b;
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number())
    return polynomial::number(polynomial::Wide{a.number()} * b.number());
  return polynomial::multiply(a, b);
}

Dim floor_div(const Dim& a, const Dim& b) {
  if (b == 1) return a;
  if (a.as_number() >= 0 && b.as_number() > 0) return a.number() / b.number();
  if (!a.is_known() || !b.is_known() || b == 0) return {};
  if (!b.is_number()) {
    if (Dim exact = polynomial::divide_exactly(a, b); exact.is_known()) return exact;
    if (a.lowest() < 0 || b.lowest() < 0) return {};
    return polynomial::call(AtomKind::floor_div, "div", a, b, {0, a.highest()});
  }
  const int64_t divisor = b.number();
  if (a.is_number()) return polynomial::number(polynomial::floor_quotient(a.number(), divisor));
  if (divisor < 0) return floor_div(-a, -b);
  const auto [quotient, rest] = polynomial::divide(a, {{}, divisor});
  if (rest.is_number() || !rest.is_known()) return rest.is_known() ? quotient : rest;
  // (x // c + k) // d is (x + k c) // (c d), which keeps a stack of strided convolutions flat.
  const polynomial::Atom* inner = polynomial::lone_atom(rest);
  if (inner && inner->kind == AtomKind::floor_div && inner->b.is_number()) {
    return quotient +
           floor_div(inner->a + inner->b * polynomial::constant_term(rest), inner->b * b);
  }
  const polynomial::Interval range = polynomial::bounds(rest);
  const auto divided = [&](int64_t bound) {
    return bound == INT64_MIN || bound == INT64_MAX
               ? bound
               : polynomial::saturate(polynomial::floor_quotient(bound, divisor));
  };
  return quotient + polynomial::call(AtomKind::floor_div, "div", rest, b,
                                     {divided(range.low), divided(range.high)});
}

Dim floor_mod(const Dim& a, const Dim& b) {
  if (a.as_number() >= 0 && b.as_number() > 0) return a.number() % b.number();
  if (b == 0) return {};
  Dim rest = a - floor_div(a, b) * b;
  if (rest.is_number() || !rest.is_known() || b.lowest() < 0) return rest;
  return polynomial::call(AtomKind::floor_mod, "mod", a, b, {0, b.highest() - 1});
}

Dim ceil_div(const Dim& a, const Dim& b) {
  return b.lowest() > 0 && !a.is_number() ? floor_div(a + b - 1, b) : -floor_div(-a, b);
}

Truth less(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) return a.number() < b.number();
  if (!a.is_known() || !b.is_known()) return std::nullopt;
  const polynomial::Interval gap = polynomial::bounds(b - a);
  if (gap.low > 0 || a.highest() < b.lowest()) return true;
  if (gap.high <= 0 || a.lowest() >= b.highest()) return false;
  // Bounds alone cannot tell that min(n, 512) is at most n.
  if (const polynomial::Atom* least = polynomial::only(b, AtomKind::min)) {
    if (less(a, least->a) == false || less(a, least->b) == false) return false;
  }
  if (const polynomial::Atom* most = polynomial::only(a, AtomKind::max)) {
    if (less(most->a, b) == false || less(most->b, b) == false) return false;
  }
  return std::nullopt;
}

Truth equal(const Dim& a, const Dim& b) {
  if (a == b || (a.is_number() && b.is_number())) return a == b;
  if (!a.is_known() || !b.is_known()) return std::nullopt;
  if (less(a, b) == true || less(b, a) == true) return false;
  return std::nullopt;
}

Dim min(const Dim& a, const Dim& b) {
  if (!a.is_known() || !b.is_known()) return {};
  if (less(b, a) == false) return a;
  if (less(a, b) == false) return b;
  return polynomial::call(AtomKind::min, "min", a, b,
                          {std::min(a.lowest(), b.lowest()), std::min(a.highest(), b.highest())});
}

Dim max(const Dim& a, const Dim& b) {
  if (!a.is_known() || !b.is_known()) return {};
  if (less(a, b) == false) return a;
  if (less(b, a) == false) return b;
  return polynomial::call(AtomKind::max, "max", a, b,
                          {std::max(a.lowest(), b.lowest()), std::max(a.highest(), b.highest())});
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (a.is_number() && b.is_number()) {
    fail<InvalidOp>("extents {} and {} do not broadcast", a.number(), b.number());
  }
  if (a.is_number() || b.is_number()) return a.is_number() ? a : b;
  if (!a.is_known() || !b.is_known()) return {};
  for (const auto& [whole, part] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    const polynomial::Atom* both = polynomial::only(*whole, AtomKind::broadcast);
    if (both && (both->a == *part || both->b == *part)) return *whole;
    // min(n, c) for c > 0 is 1 where n is, so it never stretches n.
    const polynomial::Atom* cut = polynomial::only(*part, AtomKind::min);
    if (cut &&
        ((cut->a == *whole && cut->b.lowest() > 0) || (cut->b == *whole && cut->a.lowest() > 0))) {
      return *whole;
    }
  }
  return polynomial::call(AtomKind::broadcast, "broadcast", a, b,
                          {0, std::max(a.highest(), b.highest())});
}

std::string to_string(const Dim& dim) {
  return dim.is_known() ? polynomial::spell(dim, &polynomial::Atom::text) : "?";
}

}  // namespace tenon
