#include <algorithm>

#include "engine/symbolic/algebra.h"

namespace tenon::symbolic {
namespace {

using Kind = TermNode::Kind;
using Factors = std::vector<std::pair<Ref, int>>;
using Terms = std::vector<std::pair<Ref, Rational>>;

enum Operation : uint8_t { kNumber = 1, kSum, kProduct };

template <class Pairs>
void merge_equal_keys(Pairs& pairs) {
  std::ranges::stable_sort(pairs, {}, [](const auto& pair) { return pair.first->id; });
  Pairs merged;
  for (const auto& [key, amount] : pairs) {
    if (merged.empty() || merged.back().first != key) merged.emplace_back(key, 0);
    merged.back().second = merged.back().second + amount;
  }
  std::erase_if(merged, [](const auto& pair) { return pair.second == 0; });
  pairs = std::move(merged);
}

Ref product_node(Factors factors) {
  merge_equal_keys(factors);
  TermNode node{Kind::product, {true, Sign::positive}};
  for (auto [atom, exponent] : factors) {
    if (atom->kind == Kind::indicator) exponent = 1;
    const Sign even = exponent % 2 == 0 ? Sign::nonnegative : Sign::any;
    node.sort.is_integer &= atom->sort.is_integer && exponent > 0;
    node.sort.sign = std::min(node.sort.sign, std::max(atom->sort.sign, even));
    node.children.push_back(atom);
    node.numbers.push_back(exponent);
  }
  return TermStore::intern(std::move(node));
}

Ref sum_node(Terms terms) {
  constexpr size_t kMostTerms = 4096;
  merge_equal_keys(terms);
  if (terms.size() > kMostTerms) throw Unmodelled{"polynomials of this size"};
  TermNode node{Kind::sum, kInteger};
  bool is_nonnegative = true, has_positive = false;
  for (const auto& [product, coefficient] : terms) {
    node.sort.is_integer &= product->sort.is_integer && coefficient.is_whole();
    is_nonnegative &= coefficient.sign() > 0 && product->sort.sign != Sign::any;
    has_positive |= product->sort.sign == Sign::positive;
    node.children.push_back(product);
    node.coefficients.push_back(coefficient);
  }
  if (is_nonnegative) node.sort.sign = has_positive ? Sign::positive : Sign::nonnegative;
  return TermStore::intern(std::move(node));
}

Factors factors_of(Ref product) {
  Factors factors;
  for (size_t i = 0; i < product->children.size(); ++i)
    factors.emplace_back(product->children[i], product->numbers[i]);
  return factors;
}

Terms terms_of(const Poly& sum) {
  Terms terms;
  for (size_t i = 0; i < sum.term_count(); ++i)
    terms.emplace_back(sum.node()->children[i], sum.node()->coefficients[i]);
  return terms;
}

int power_in(Ref product, Ref atom) {
  const auto found = std::ranges::find(product->children, atom);
  return found == product->children.end() ? 0 : product->numbers[found - product->children.begin()];
}

/// `product` without `divisor`, if it has each of its factors.
Ref divided_product(Ref product, Ref divisor) {
  Factors rest = factors_of(product);
  for (const auto& [atom, exponent] : factors_of(divisor)) {
    const int held = power_in(product, atom);
    if (held * exponent <= 0 || std::abs(held) < std::abs(exponent)) return nullptr;
    rest.emplace_back(atom, -exponent);
  }
  return product_node(std::move(rest));
}

Poly inverse(const Poly& a) {
  if (a.term_count() == 0) return 0;
  if (a.term_count() > 1) {
    const Poly factor = common_factor(a, [](Ref) { return true; }) * a.node()->coefficients.back();
    Terms rest = terms_of(a);
    for (auto& [product, coefficient] : rest) {
      product = divided_product(product, factor.node()->children[0]);
      coefficient = coefficient / a.node()->coefficients.back();
    }
    const Ref sum = sum_node(std::move(rest));
    const Ref group = TermStore::intern({Kind::group, {false, sum->sort.sign}, {}, {sum}});
    return inverse(factor) * Poly(product_node({{group, -1}}));
  }
  Poly result = Rational(1) / a.node()->coefficients[0];
  for (const auto& [atom, exponent] : factors_of(a.node()->children[0])) {
    if (atom->kind == Kind::indicator) continue;  // it is 1 wherever there is an inverse
    result = result * (exponent < 0 ? power(Poly(atom), -exponent)
                                    : Poly(product_node({{atom, -exponent}})));
  }
  return result;
}

}  // namespace

Poly::Poly(const Rational& number) {
  constexpr Rational::Integer kSmall = 16;
  const auto make = [&] { return sum_node({{product_node({}), number}}); };
  const bool is_common =
      number.is_whole() && number.numerator() >= -kSmall && number.numerator() <= kSmall;
  node_ = is_common ? TermStore::remembered(static_cast<int>(128 + number.numerator()), nullptr,
                                            nullptr, make)
                    : make();
}

Poly::Poly(Ref node) : node_(node) {
  if (node->kind == Kind::sum) return;
  if (!node->as_sum) {
    node->as_sum =
        node->kind == Kind::group
            ? node->children[0]
            : sum_node({{node->kind == Kind::product ? node : product_node({{node, 1}}), 1}});
  }
  node_ = node->as_sum;
}

std::optional<Rational> Poly::as_number() const {
  if (term_count() == 0) return Rational();
  if (term_count() == 1 && node_->children[0]->children.empty()) return node_->coefficients[0];
  return std::nullopt;
}

std::optional<int64_t> Poly::as_int64() const {
  const std::optional<Rational> number = as_number();
  if (!number || !number->is_whole() || number->numerator() < INT64_MIN ||
      number->numerator() > INT64_MAX)
    return std::nullopt;
  return static_cast<int64_t>(number->numerator());
}

Ref Poly::as_atom() const {
  if (term_count() != 1 || node_->coefficients[0] != 1) return nullptr;
  const Ref product = node_->children[0];
  return product->children.size() == 1 && product->numbers[0] == 1 ? product->children[0] : nullptr;
}

Poly Poly::term(size_t i) const { return Poly(node_->children[i]) * node_->coefficients[i]; }

Poly operator+(const Poly& a, const Poly& b) {
  if (a.term_count() == 0 || b.term_count() == 0) return a.term_count() == 0 ? b : a;
  return Poly(TermStore::remembered(kSum, a.node(), b.node(), [&] {
    Terms terms = terms_of(a);
    for (const auto& term : terms_of(b)) terms.push_back(term);
    return sum_node(std::move(terms));
  }));
}

Poly operator*(const Poly& a, const Poly& b) {
  return Poly(TermStore::remembered(kProduct, a.node(), b.node(), [&] {
    Terms terms;
    for (const auto& [left, x] : terms_of(a)) {
      for (const auto& [right, y] : terms_of(b)) {
        Factors factors = factors_of(left);
        for (const auto& factor : factors_of(right)) factors.push_back(factor);
        terms.emplace_back(product_node(std::move(factors)), x * y);
      }
    }
    return sum_node(std::move(terms));
  }));
}

Poly sum_of(const Polys& terms) {
  Poly total = 0;
  for (const Poly& term : terms) total = total + term;
  return total;
}

Poly product_of(const Polys& factors) {
  Poly total = 1;
  for (const Poly& factor : factors) total = total * factor;
  return total;
}

Poly power(const Poly& base, int exponent) {
  if (exponent == 1) return base;
  return product_of(Polys(std::abs(exponent), exponent < 0 ? inverse(base) : base));
}

Poly common_factor(const Poly& sum, kernels::FunctionRef<bool(Ref)> is_wanted) {
  if (sum.term_count() == 0) return 1;
  Factors common = factors_of(sum.node()->children[0]);
  for (auto& [atom, exponent] : common) {
    for (const Ref product : sum.node()->children) {
      const int held = power_in(product, atom);
      exponent = held * exponent <= 0 ? 0 : std::abs(held) < std::abs(exponent) ? held : exponent;
    }
    if (exponent != 0 && !is_wanted(atom)) exponent = 0;
  }
  return Poly(product_node(std::move(common)));
}

std::pair<Poly, Poly> split_multiples(const Poly& a, const Poly& b) {
  if (b.term_count() != 1) return {0, a};
  Terms multiples, rest;
  for (const auto& [product, coefficient] : terms_of(a)) {
    const Ref quotient = divided_product(product, b.node()->children[0]);
    const Rational ratio = coefficient / b.node()->coefficients[0];
    if (quotient && (ratio.is_whole() || !a.is_integer())) {
      multiples.emplace_back(quotient, ratio);
    } else {
      rest.emplace_back(product, coefficient);
    }
  }
  return {Poly(sum_node(std::move(multiples))), Poly(sum_node(std::move(rest)))};
}

std::optional<Poly> divided_exactly(const Poly& a, const Poly& b) {
  if (a.is(b)) return 1;
  const auto [quotient, rest] = split_multiples(a, b);
  return rest.is(0) ? std::optional(quotient) : std::nullopt;
}

}  // namespace tenon::symbolic
