#include "engine/graph/dim.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <mutex>

#include "engine/support/error.h"

namespace tenon {
inline namespace polynomials {

__extension__ using Wide = __int128;

int64_t saturate(Wide value) {
  return static_cast<int64_t>(std::clamp<Wide>(value, INT64_MIN, INT64_MAX));
}

Wide floor_quotient(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

struct Interval {
  int64_t low, high;

  friend Interval operator*(Interval a, Interval b) {
    const auto [low, high] = std::minmax(
        {Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
    return {saturate(low), saturate(high)};
  }
};

/// A factor that the polynomial algebra does not look into.
struct Atom {
  enum class Kind : uint8_t { symbol, floor_div, floor_mod, min, max, broadcast };
  Kind kind;
  std::string text;
  std::string key;  // unlike `text`, differs between a symbol named "n + 1" and that sum
  Interval bounds;
  Dim a, b;
};
using AtomPtr = std::shared_ptr<const Atom>;
using Factors = std::vector<AtomPtr>;  // sorted

bool atom_before(const AtomPtr& a, const AtomPtr& b) { return a->key < b->key; }
bool same_factors(const Factors& a, const Factors& b) {
  return std::ranges::equal(a, b,
                            [](const AtomPtr& x, const AtomPtr& y) { return x->key == y->key; });
}

struct Term {
  Factors factors;
  Wide coefficient;
};
using Terms = std::vector<Term>;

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

}  // namespace polynomials

struct Algebra {
  static constexpr size_t kMaxTerms = 16;
  static constexpr size_t kMaxFactors = 16;
  static constexpr size_t kMaxKey = 1000;

  /// Sorted.
  static const Terms& variable_terms(const Dim& dim) {
    static const Terms none;
    return dim.terms_ > Dim::kUnknownTerms ? *std::bit_cast<const Terms*>(dim.terms_) : none;
  }
  static int64_t constant_term(const Dim& dim) { return dim.number_; }

  static Terms terms(const Dim& dim) {
    Terms all = variable_terms(dim);
    if (dim.number_ != 0) all.push_back({{}, dim.number_});
    return all;
  }

  static Dim number(Wide value) {
    const auto narrow = static_cast<int64_t>(value);
    return value == narrow ? Dim(narrow) : Dim();
  }

  [[gnu::noinline]] static Dim add(const Dim& a, const Dim& b) {
    if (!a.is_known() || !b.is_known()) return {};
    if (a.is_number() || b.is_number()) {
      Dim total = number(Wide{a.number_} + b.number_);
      if (total.is_known()) total.terms_ = a.is_number() ? b.terms_ : a.terms_;
      return total;
    }
    Terms all = terms(a);
    for (Term& term : terms(b)) all.push_back(std::move(term));
    return sum(std::move(all));
  }

  [[gnu::noinline]] static Dim multiply(const Dim& a, const Dim& b) {
    if (a == 0 || b == 1) return a;
    if (b == 0 || a == 1) return b;
    if (!a.is_known() || !b.is_known()) return {};
    Terms all;
    for (const Term& x : terms(a)) {
      for (const Term& y : terms(b)) {
        all.push_back({{}, x.coefficient * y.coefficient});
        std::ranges::merge(x.factors, y.factors, std::back_inserter(all.back().factors),
                           atom_before);
      }
    }
    return sum(std::move(all));
  }

  static Dim sum(Terms terms) {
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
    Dim result = 0;
    Terms variable;
    for (Term& term : merged) {
      if (term.coefficient != saturate(term.coefficient)) return {};
      if (term.factors.empty()) {
        result.number_ = saturate(term.coefficient);
      } else if (term.coefficient != 0) {
        variable.push_back(std::move(term));
      }
    }
    if (variable.size() > kMaxTerms) return {};
    if (!variable.empty()) result.terms_ = std::bit_cast<uintptr_t>(interned(std::move(variable)));
    return result;
  }

  static Dim of(Atom atom) { return sum({{{std::make_shared<Atom>(std::move(atom))}, 1}}); }

  static std::string spell(const Dim& dim, std::string Atom::*spelling) {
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

  static Dim call(Atom::Kind kind, std::string_view name, Dim a, Dim b, Interval bounds) {
    std::string left = spell(a, &Atom::key), right = spell(b, &Atom::key);
    const bool commutes = kind != Atom::Kind::floor_div && kind != Atom::Kind::floor_mod;
    if (commutes && right < left) {
      std::swap(a, b);
      std::swap(left, right);
    }
    if (left.size() + right.size() > kMaxKey) return {};
    if (bounds.low == bounds.high) return bounds.low;
    return of({kind, fmt::format("{}({},{})", name, to_string(a), to_string(b)),
               fmt::format("{}({},{})", name, left, right), bounds, a, b});
  }

  static Interval bounds(const Dim& dim) {
    if (!dim.is_known()) return {INT64_MIN, INT64_MAX};
    Wide low = dim.number_, high = dim.number_;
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

  /// The atom `x`, if the variable part of `dim` is just that.
  static const Atom* lone_atom(const Dim& dim) {
    const Terms& all = variable_terms(dim);
    const bool lone = all.size() == 1 && all[0].coefficient == 1 && all[0].factors.size() == 1;
    return lone ? all[0].factors[0].get() : nullptr;
  }
  static const Atom* only(const Dim& dim, Atom::Kind kind) {
    const Atom* atom = lone_atom(dim);
    return atom && atom->kind == kind && dim.number_ == 0 ? atom : nullptr;
  }

  /// Splits `a` into `quotient * divisor + rest`, taking the terms that divide.
  static std::pair<Dim, Dim> divide(const Dim& a, const Term& divisor) {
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

  /// `a / b`, if long division leaves nothing over.
  static Dim divide_exactly(const Dim& a, const Dim& b) {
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

  static Dim substitute(const Atom& atom, const SymbolSizes& sizes) {
    if (atom.kind == Atom::Kind::symbol) {
      const auto found = sizes.find(atom.text);
      return found == sizes.end() ? of(atom) : Dim(found->second);
    }
    const Dim a = atom.a.substitute(sizes), b = atom.b.substitute(sizes);
    switch (atom.kind) {
      case Atom::Kind::floor_div: return floor_div(a, b);
      case Atom::Kind::floor_mod: return floor_mod(a, b);
      case Atom::Kind::min: return min(a, b);
      case Atom::Kind::max: return max(a, b);
      default: return broadcast(a, b);
    }
  }
};

Dim Dim::symbol(std::string name) {
  std::string key = fmt::format("{}:{}", name.size(), name);
  return Algebra::of({Atom::Kind::symbol, std::move(name), std::move(key), {0, kMaxSymbol}});
}

std::optional<std::string> Dim::as_symbol() const {
  const Atom* atom = Algebra::only(*this, Atom::Kind::symbol);
  return atom ? std::optional(atom->text) : std::nullopt;
}

bool Dim::is_polynomial() const {
  return is_known() && std::ranges::all_of(Algebra::variable_terms(*this), [](const Term& term) {
           return std::ranges::all_of(
               term.factors, [](const AtomPtr& f) { return f->kind == Atom::Kind::symbol; });
         });
}

int64_t Dim::lowest() const { return Algebra::bounds(*this).low; }
int64_t Dim::highest() const { return Algebra::bounds(*this).high; }

void Dim::collect_symbols(std::set<std::string>& names) const {
  for (const Term& term : Algebra::variable_terms(*this)) {
    for (const AtomPtr& factor : term.factors) {
      if (factor->kind == Atom::Kind::symbol) names.insert(factor->text);
      factor->a.collect_symbols(names);
      factor->b.collect_symbols(names);
    }
  }
}

Dim Dim::substitute(const SymbolSizes& sizes) const {
  if (terms_ <= kUnknownTerms) return *this;
  Dim total = number_;
  for (const Term& term : Algebra::variable_terms(*this)) {
    Dim value = saturate(term.coefficient);
    for (const AtomPtr& factor : term.factors) value = value * Algebra::substitute(*factor, sizes);
    total = total + value;
  }
  return total;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) return Algebra::number(Wide{a.number()} + b.number());
  return Algebra::add(a, b);
}

Dim operator-(const Dim& a) { return a * -1; }

Dim operator-(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) return Algebra::number(Wide{a.number()} - b.number());
  return a + -b;
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) return Algebra::number(Wide{a.number()} * b.number());
  return Algebra::multiply(a, b);
}

Dim floor_div(const Dim& a, const Dim& b) {
  if (b == 1) return a;
  if (a.as_number() >= 0 && b.as_number() > 0) return a.number() / b.number();
  if (!a.is_known() || !b.is_known() || b == 0) return {};
  if (!b.is_number()) {
    if (Dim exact = Algebra::divide_exactly(a, b); exact.is_known()) return exact;
    if (a.lowest() < 0 || b.lowest() < 0) return {};
    return Algebra::call(Atom::Kind::floor_div, "div", a, b, {0, a.highest()});
  }
  const int64_t divisor = b.number();
  if (a.is_number()) return Algebra::number(floor_quotient(a.number(), divisor));
  if (divisor < 0) return floor_div(-a, -b);
  const auto [quotient, rest] = Algebra::divide(a, {{}, divisor});
  if (rest.is_number() || !rest.is_known()) return rest.is_known() ? quotient : rest;
  // (x // c + k) // d is (x + k c) // (c d), which keeps a stack of strided convolutions flat.
  const Atom* inner = Algebra::lone_atom(rest);
  if (inner && inner->kind == Atom::Kind::floor_div && inner->b.is_number()) {
    return quotient + floor_div(inner->a + inner->b * Algebra::constant_term(rest), inner->b * b);
  }
  const Interval range = Algebra::bounds(rest);
  const auto divided = [&](int64_t bound) {
    return bound == INT64_MIN || bound == INT64_MAX ? bound
                                                    : saturate(floor_quotient(bound, divisor));
  };
  return quotient + Algebra::call(Atom::Kind::floor_div, "div", rest, b,
                                  {divided(range.low), divided(range.high)});
}

Dim floor_mod(const Dim& a, const Dim& b) {
  if (a.as_number() >= 0 && b.as_number() > 0) return a.number() % b.number();
  Dim rest = a - floor_div(a, b) * b;
  if (rest.is_number() || !rest.is_known() || b.lowest() < 0) return rest;
  return Algebra::call(Atom::Kind::floor_mod, "mod", a, b, {0, b.highest() - 1});
}

Dim ceil_div(const Dim& a, const Dim& b) {
  return b.lowest() > 0 && !a.is_number() ? floor_div(a + b - 1, b) : -floor_div(-a, b);
}

Truth less(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) return a.number() < b.number();
  if (!a.is_known() || !b.is_known()) return std::nullopt;
  const Interval gap = Algebra::bounds(b - a);
  if (gap.low > 0 || a.highest() < b.lowest()) return true;
  if (gap.high <= 0 || a.lowest() >= b.highest()) return false;
  // Bounds alone cannot tell that min(n, 512) is at most n.
  if (const Atom* least = Algebra::only(b, Atom::Kind::min)) {
    if (less(a, least->a) == false || less(a, least->b) == false) return false;
  }
  if (const Atom* most = Algebra::only(a, Atom::Kind::max)) {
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
  return Algebra::call(Atom::Kind::min, "min", a, b,
                       {std::min(a.lowest(), b.lowest()), std::min(a.highest(), b.highest())});
}

Dim max(const Dim& a, const Dim& b) {
  if (!a.is_known() || !b.is_known()) return {};
  if (less(a, b) == false) return a;
  if (less(b, a) == false) return b;
  return Algebra::call(Atom::Kind::max, "max", a, b,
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
    const Atom* both = Algebra::only(*whole, Atom::Kind::broadcast);
    if (both && (both->a == *part || both->b == *part)) return *whole;
    // min(n, c) for c > 0 is 1 where n is, so it never stretches n.
    const Atom* cut = Algebra::only(*part, Atom::Kind::min);
    if (cut &&
        ((cut->a == *whole && cut->b.lowest() > 0) || (cut->b == *whole && cut->a.lowest() > 0))) {
      return *whole;
    }
  }
  return Algebra::call(Atom::Kind::broadcast, "broadcast", a, b,
                       {0, std::max(a.highest(), b.highest())});
}

std::string to_string(const Dim& dim) {
  return dim.is_known() ? Algebra::spell(dim, &Atom::text) : "?";
}

}  // namespace tenon
