#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "engine/support/source.h"

namespace tenon {

/// A cursor over a text, for recursive-descent parsers. It rests at the start of the next token,
/// past spaces and comments. A copy is a bookmark, for looking ahead.
class Scanner {
 public:
  enum class Comments { hash, slashes };  // `# line`, or `// line` and `/* block */`

  Scanner(const Source& source, Comments comments);

  size_t offset() const { return offset_; }
  std::string_view rest() const { return std::string_view(source_->text()).substr(offset_); }
  bool at_end() const { return rest().empty(); }
  bool at(std::string_view symbol) const { return rest().starts_with(symbol); }
  /// The identifier or the numeral that comes next, or nothing. `inf` and `nan` are both.
  std::string_view next_word() const;
  std::string_view next_numeral() const;

  /// Moves on by `length` characters, then past blanks. Returns the characters.
  std::string_view take(size_t length);
  bool accept(std::string_view symbol);
  bool accept_word(std::string_view word);
  void expect(std::string_view symbol);
  /// An identifier; `what` says in a message what it was to name.
  std::string word(std::string_view what);
  /// The text between double quotes, in which a backslash protects the next character.
  /// `\r` and `\0` stand for the two characters that a Source cannot hold.
  std::string quoted();

  template <class T>
  T number() {
    const std::string_view numeral = next_numeral();
    const char* end = numeral.data() + numeral.size();
    T value{};
    const auto [stop, error] = std::from_chars(numeral.data(), end, value);
    if (error == std::errc::result_out_of_range) fail("this number is out of range");
    if (error != std::errc() || stop != end) {
      expected(std::is_floating_point_v<T> ? "a number"
               : std::is_signed_v<T>       ? "an integer"
                                           : "an integer without a sign");
    }
    take(numeral.size());
    return value;
  }

  /// Calls `item` for each entry of a list with commas, and takes the bracket that closes it.
  template <class Item>
  void list_until(std::string_view close, Item item) {
    while (!accept(close)) {
      item();
      if (!accept(",") && !at(close)) expected("',' or '" + std::string(close) + "'");
    }
  }

  /// Counts one level of nesting while it lives, and refuses to go past the limit.
  class Nested {
   public:
    explicit Nested(Scanner& scanner);
    Nested(const Nested&) = delete;
    ~Nested() { --scanner_.depth_; }

   private:
    Scanner& scanner_;
  };

  [[noreturn]] void fail(std::string_view message) const { fail_at(offset_, message); }
  [[noreturn]] void fail_at(size_t offset, std::string_view message) const;
  [[noreturn]] void expected(std::string_view what) const;

 private:
  void skip_blanks();

  const Source* source_;
  Comments comments_;
  size_t offset_ = 0;
  int depth_ = 0;
};

bool is_word_character(char c);
bool is_identifier(std::string_view text);
/// Whether it reads as a number, as "inf" and "NaN" do.
bool names_special_float(std::string_view word);
/// Whether a numeral has neither point nor exponent, and is not `inf` or `nan`.
bool is_integer_numeral(std::string_view numeral);
/// The inverse of Scanner::quoted.
std::string in_quotes(std::string_view text);

}  // namespace tenon
