#pragma once

#include <functional>
#include <memory>

#include "engine/graph/dim.h"

// What a symbolic Dim is made of, and its normal form.
namespace tenon::polynomial {

__extension__ using Wide = __int128;

int64_t saturate(Wide value);
Wide floor_quotient(Wide a, Wide b);

struct Interval {
  int64_t low, high;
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

struct Term {
  Factors factors;
  Wide coefficient;
};
using Terms = std::vector<Term>;

/// Sorted, and without the constant one.
const Terms& variable_terms(const Dim& dim);
int64_t constant_term(const Dim& dim);
/// The atom `x`, if the variable part of `dim` is just that.
const Atom* lone_atom(const Dim& dim);
/// The same, if it is of this kind and all that there is to `dim`.
const Atom* only(const Dim& dim, Atom::Kind kind);
Interval bounds(const Dim& dim);
std::string spell(const Dim& dim, std::string Atom::*spelling);

/// Unknown if it overflows.
inline Dim number(Wide value) {
  const auto narrow = static_cast<int64_t>(value);
  return value == narrow ? Dim(narrow) : Dim();
}
Dim of(Atom atom);
/// A new atom, `name(a, b)`.
Dim call(Atom::Kind kind, std::string_view name, Dim a, Dim b, Interval bounds);
/// Gives nothing for a symbol that is to stay.
using SymbolValues = std::function<std::optional<Dim>(const std::string&)>;
Dim substitute(const Dim& dim, const SymbolValues& values);

Dim add(const Dim& a, const Dim& b);
Dim multiply(const Dim& a, const Dim& b);
/// Splits `a` into `quotient * divisor + rest`, taking the terms that divide.
std::pair<Dim, Dim> divide(const Dim& a, const Term& divisor);
/// `a / b`, if long division leaves nothing over.
Dim divide_exactly(const Dim& a, const Dim& b);

}  // namespace tenon::polynomial
