#pragma once

#include <cstdint>
#include <string>

namespace tenon::symbolic {

/// Thrown for what the prover has no model of. The rule then stays open, for this reason.
struct Unmodelled {
  std::string what;
};

/// An exact fraction in lowest terms. Arithmetic that overflows throws Unmodelled.
class Rational {
 public:
  __extension__ using Integer = __int128;

  Rational(int64_t whole = 0) : numerator_(whole) {}
  Rational(Integer numerator, Integer denominator);
  /// The number that a float was most likely meant to be: its short decimal, or else the simplest
  /// fraction within a rounding of it. So 1 / 6 is the same number in float32 and in float64.
  static Rational near(double value, bool is_float32 = false);

  Integer numerator() const { return numerator_; }
  Integer denominator() const { return denominator_; }
  bool is_whole() const { return denominator_ == 1; }
  int sign() const { return (numerator_ > 0) - (numerator_ < 0); }
  Rational floor() const;
  double to_double() const;

  friend bool operator==(const Rational&, const Rational&) = default;

 private:
  Integer numerator_, denominator_ = 1;
};

Rational operator+(const Rational& a, const Rational& b);
Rational operator*(const Rational& a, const Rational& b);
Rational operator/(const Rational& a, const Rational& b);
inline Rational operator-(const Rational& a) { return a * -1; }
inline Rational operator-(const Rational& a, const Rational& b) { return a + -b; }
inline Rational abs(const Rational& a) { return a * a.sign(); }
/// Of two whole numbers.
Rational gcd(const Rational& a, const Rational& b);

/// "-3/2"
std::string to_string(const Rational& number);

}  // namespace tenon::symbolic
