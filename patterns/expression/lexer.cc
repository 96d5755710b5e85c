#include "patterns/expression/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace tenon {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n'; }
bool is_decimal(char c) { return c >= '0' && c <= '9'; }
bool starts_word(char c) {
  return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c & 0x80) != 0;
}
bool continues_word(char c) { return starts_word(c) || is_decimal(c); }

/// Where each character of `text` stands in the file. YAML may have added quotes, escapes and line
/// breaks, but the other characters come in the same order.
std::vector<size_t> file_offsets(std::string_view text, const Location& at) {
  const std::string& file = at.source->text();
  std::vector<size_t> offsets;
  size_t next = at.offset;
  for (const char c : text) {
    const size_t found = is_blank(c) ? std::string::npos : file.find(c, next);
    offsets.push_back(found == std::string::npos ? next : found);
    if (found != std::string::npos) next = found + 1;
  }
  offsets.push_back(next);
  return offsets;
}

/// Without the quotes, and where the string ends.
std::pair<std::string, size_t> read_string(std::string_view rest, const Location& at) {
  const size_t close = rest.find(rest.front(), 1);
  if (close == std::string_view::npos) at.fail("this string is not closed");
  return {std::string(rest.substr(1, close - 1)), close + 1};
}

ExprToken read_number(std::string_view rest, const Location& at) {
  double real = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), real);
  const std::string_view spelling = rest.substr(0, end - rest.data());
  const bool is_whole = std::ranges::all_of(spelling, is_decimal);
  int64_t whole = 0;
  if (error != std::errc() ||
      (is_whole && std::from_chars(rest.data(), end, whole).ec != std::errc())) {
    at.fail("this number is out of range");
  }
  if (spelling.size() < rest.size() && continues_word(rest[spelling.size()]))
    at.fail("this is not a number");
  return {is_whole ? ExprToken::Kind::integer : ExprToken::Kind::real, std::string(spelling), at};
}

ExprToken read_symbol(std::string_view rest, const Location& at) {
  for (const std::string_view symbol : {"**", "//", "==", "!=", "<=", ">="}) {
    if (rest.starts_with(symbol)) return {ExprToken::Kind::symbol, std::string(symbol), at};
  }
  constexpr std::pair<std::string_view, std::string_view> kForeign[] = {
      {"&&", "and"}, {"||", "or"}, {"!", "not"}, {"^", "**"}, {"@", "MatMul(a, b)"}};
  for (const auto& [foreign, own] : kForeign) {
    if (rest.starts_with(foreign)) at.fail(fmt::format("write '{}' for '{}'", own, foreign));
  }
  if (std::string_view("+-*/%<>=()[],.:?|&~").find(rest.front()) == std::string_view::npos)
    at.fail(fmt::format("unexpected '{}'", rest.front()));
  return {ExprToken::Kind::symbol, {rest.front()}, at};
}

}  // namespace

bool is_word(std::string_view text) {
  return !text.empty() && starts_word(text.front()) && std::ranges::all_of(text, continues_word);
}

std::vector<ExprToken> tokenize_expression(std::string_view text, const Location& at) {
  const std::vector<size_t> offsets = file_offsets(text, at);
  std::vector<ExprToken> tokens;
  for (size_t i = 0; i < text.size();) {
    const std::string_view rest = text.substr(i);
    const Location here{at.source, offsets[i]};
    if (is_blank(rest.front())) {
      ++i;
    } else if (rest.front() == '#') {
      i += std::min(rest.find('\n'), rest.size());
    } else if (rest.front() == '"' || rest.front() == '\'') {
      auto [content, length] = read_string(rest, here);
      tokens.push_back({ExprToken::Kind::string, std::move(content), here});
      i += length;
    } else {
      if (starts_word(rest.front())) {
        tokens.push_back({ExprToken::Kind::word,
                          {rest.begin(), std::ranges::find_if_not(rest, continues_word)},
                          here});
        if (tokens.back().text.find("\u00A0") != std::string::npos)
          here.fail("there is a no-break space here; use a plain one");
      } else if (is_decimal(rest.front()) ||
                 (rest.size() > 1 && rest.front() == '.' && is_decimal(rest[1]))) {
        tokens.push_back(read_number(rest, here));
      } else {
        tokens.push_back(read_symbol(rest, here));
      }
      i += tokens.back().text.size();
    }
  }
  tokens.push_back({ExprToken::Kind::end, "", {at.source, offsets.back()}});
  return tokens;
}

}  // namespace tenon
