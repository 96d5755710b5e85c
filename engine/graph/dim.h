#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace tenon {

/// Proved true, proved false, or neither.
using Truth = std::optional<bool>;

using SymbolSizes = std::map<std::string, int64_t>;

/// An integer as inference knows it: a number, an expression over symbols, or unknown.
///
/// A symbol stands for an extent, from 0 to `kMaxSymbol`. Expressions are kept as polynomials in
/// normal form, so (2 * n * m) / m is 2 * n. Whatever overflows or grows unwieldy becomes unknown.
/// Each distinct polynomial is stored once and for good, so a Dim is two words, copied and compared
/// as such.
class Dim {
 public:
  static constexpr int64_t kMaxSymbol = INT32_MAX;

  Dim() = default;
  Dim(int64_t number) : number_(number), terms_(kNoTerms) {}
  static Dim unknown() { return {}; }
  static Dim symbol(const std::string& name);

  bool is_known() const { return terms_ != kUnknownTerms; }
  bool is_number() const { return terms_ == kNoTerms; }
  /// Throws std::bad_optional_access unless `is_number()`.
  int64_t number() const { return is_number() ? number_ : throw std::bad_optional_access(); }
  std::optional<int64_t> as_number() const {
    return is_number() ? std::optional(number_) : std::nullopt;
  }
  /// The name, if this is one symbol and nothing more.
  std::optional<std::string> as_symbol() const;

  /// Known, and made of symbols by adding and multiplying alone: no division, min or max.
  bool is_polynomial() const;

  /// Bounds that hold for all sizes of the symbols.
  int64_t lowest() const;
  int64_t highest() const;

  void collect_symbols(std::set<std::string>& names) const;
  /// Symbols that `sizes` lacks stay.
  Dim substitute(const SymbolSizes& sizes) const;

  /// Provably equal. As with NaN, unknown equals nothing, so `a != b` does not prove a difference:
  /// for that, ask `differ(a, b)`.
  friend bool operator==(const Dim& a, const Dim& b) {
    return a.number_ == b.number_ && a.terms_ == b.terms_ && a.is_known();
  }

 private:
  friend struct Algebra;
  static constexpr uintptr_t kNoTerms = 0, kUnknownTerms = 1;

  int64_t number_ = 0;               // the constant term
  uintptr_t terms_ = kUnknownTerms;  // else the address of the other terms
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);
/// Python's `//` and `%`. Division by the number 0 is unknown.
Dim floor_div(const Dim& a, const Dim& b);
Dim floor_mod(const Dim& a, const Dim& b);
Dim ceil_div(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);
/// The extent that two extents broadcast to. Throws InvalidOp on numbers that cannot.
Dim broadcast(const Dim& a, const Dim& b);

Truth equal(const Dim& a, const Dim& b);
Truth less(const Dim& a, const Dim& b);
inline bool differ(const Dim& a, const Dim& b) {
  return a.is_number() && b.is_number() ? a != b : equal(a, b) == false;
}

std::string to_string(const Dim& dim);

using Dims = std::vector<Dim>;

Dims to_dims(const std::vector<int64_t>& numbers);
std::optional<std::vector<int64_t>> to_numbers(const Dims& dims);
Dim product(const Dims& dims);
/// NumPy's broadcasting. Throws InvalidOp if it provably fails.
Dims broadcast(const Dims& a, const Dims& b);
std::string to_string(const Dims& dims);

/// Inference gives each extent that it cannot work out a symbol of its own, "?1", "?2" and so on,
/// so that it can still be followed through the graph. Such names are never written to a file.
inline bool is_anonymous(const std::string& symbol) { return symbol.starts_with('?'); }

}  // namespace tenon
