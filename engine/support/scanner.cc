#include "engine/support/scanner.h"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cctype>

#include "engine/support/error.h"
#include "engine/support/limits.h"

namespace tenon {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";

std::string_view leading_word(std::string_view text) {
  if (text.substr(0, 1).find_first_of(kDecimalDigits) == 0) return {};
  return text.substr(0, std::ranges::find_if_not(text, is_word_character) - text.begin());
}

}  // namespace

bool names_special_float(std::string_view word) {
  return boost::iequals(word, "inf") || boost::iequals(word, "infinity") ||
         boost::iequals(word, "nan");
}

Scanner::Scanner(const Source& source, Comments comments) : source_(&source), comments_(comments) {
  skip_blanks();
}

void Scanner::skip_blanks() {
  const std::string& text = source_->text();
  for (;;) {
    offset_ = std::min(text.find_first_not_of(" \t\n\r\f\v", offset_), text.size());
    if (at(comments_ == Comments::hash ? "#" : "//")) {
      offset_ = text.find('\n', offset_);
    } else if (comments_ == Comments::slashes && at("/*")) {
      const size_t end = text.find("*/", offset_ + 2);
      if (end == std::string::npos) fail("this comment never ends");
      offset_ = end + 2;
    } else {
      return;
    }
  }
}

std::string_view Scanner::next_word() const { return leading_word(rest()); }

std::string_view Scanner::next_numeral() const {
  const std::string_view text = rest();
  const auto is_one_of = [&](size_t i, std::string_view characters) {
    return i < text.size() && characters.find(text[i]) != std::string_view::npos;
  };
  const auto past_digits = [&](size_t i) {
    while (is_one_of(i, kDecimalDigits)) ++i;
    return i;
  };
  const size_t start = is_one_of(0, "-");
  size_t end = past_digits(start);
  if (end == start) {
    const std::string_view word = leading_word(text.substr(start));
    return text.substr(0, names_special_float(word) ? start + word.size() : 0);
  }
  if (is_one_of(end, ".")) end = past_digits(end + 1);
  if (is_one_of(end, "eE")) end = past_digits(end + 1 + is_one_of(end + 1, "+-"));
  return text.substr(0, end);
}

std::string_view Scanner::take(size_t length) {
  const std::string_view token = rest().substr(0, length);
  offset_ += token.size();
  skip_blanks();
  return token;
}

bool Scanner::accept(std::string_view symbol) { return at(symbol) && !take(symbol.size()).empty(); }

bool Scanner::accept_word(std::string_view word) { return next_word() == word && accept(word); }

void Scanner::expect(std::string_view symbol) {
  if (!accept(symbol)) expected(fmt::format("'{}'", symbol));
}

std::string Scanner::word(std::string_view what) {
  if (next_word().empty()) expected(what);
  return std::string(take(next_word().size()));
}

std::string Scanner::quoted() {
  if (!at("\"")) expected("a string in double quotes");
  const std::string_view text = rest();
  std::string result;
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '"') {
      take(i + 1);
      return result;
    }
    const bool is_escape = text[i] == '\\' && i + 1 < text.size();
    const char c = text[i += is_escape];
    result += is_escape && c == 'r' ? '\r' : is_escape && c == '0' ? '\0' : c;
  }
  fail("this string never ends");
}

Scanner::Nested::Nested(Scanner& scanner) : scanner_(scanner) {
  if (scanner.depth_ == limits::kNesting) {
    scanner.fail(fmt::format("nested more than {} deep", limits::kNesting));
  }
  ++scanner.depth_;
}

void Scanner::fail_at(size_t offset, std::string_view message) const {
  source_->fail_at(offset, message);
}

void Scanner::expected(std::string_view what) const {
  if (at_end()) fail(fmt::format("expected {}, but the text ends", what));
  // A no-break space or a curly quote looks just like what was expected.
  const auto next = static_cast<unsigned char>(rest().front());
  const bool is_plain = next >= ' ' && next <= '~';
  fail(fmt::format("expected {}{}", what,
                   is_plain ? "" : ", but this character is not plain ASCII"));
}

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

bool is_identifier(std::string_view text) { return !text.empty() && leading_word(text) == text; }

bool is_integer_numeral(std::string_view numeral) {
  return !numeral.empty() && numeral.find_first_not_of("-0123456789") == std::string_view::npos;
}

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\r' || c == '\0') result += '\\';
    result += c == '\r' ? 'r' : c == '\0' ? '0' : c;
  }
  return result + '"';
}

}  // namespace tenon
