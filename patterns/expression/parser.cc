#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/support/limits.h"
#include "patterns/expression/lexer.h"

namespace tenon {
namespace {

class ExpressionParser {
  using Kind = Expr::Kind;

 public:
  explicit ExpressionParser(std::vector<ExprToken> tokens) : tokens_(std::move(tokens)) {}

  Expr parse_all() {
    Expr expr = expression();
    if (peek().kind != ExprToken::Kind::end) unexpected("an operator or the end");
    return expr;
  }

 private:
  const ExprToken& peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  bool sees(std::string_view text, size_t ahead = 0) const {
    return peek(ahead).text == text && peek(ahead).kind != ExprToken::Kind::string;
  }
  bool accept(std::string_view text) { return sees(text) && ++next_ != 0; }
  void expect(std::string_view text) {
    if (!accept(text)) unexpected(fmt::format("'{}'", text));
  }
  [[noreturn]] void unexpected(std::string_view wanted) const {
    if (sees("="))
      peek().at.fail("write '==' to compare; names are defined under 'match' and 'let'");
    const bool ended = peek().kind == ExprToken::Kind::end;
    peek().at.fail(
        fmt::format("expected {}, found {}", wanted, ended ? "the end" : "'" + peek().text + "'"));
  }

  static void adopt(Expr& parent, Expr child) {
    // A long sum or list of alternatives is as deep as it is long, so it gets more room than
    // brackets.
    parent.height = std::max(parent.height, child.height + 1);
    if (parent.height > 3 * limits::kNesting)
      parent.at.fail(
          fmt::format("this expression is more than {} levels deep", 3 * limits::kNesting));
    parent.children.push_back(std::move(child));
  }

  template <class... Children>
  static Expr make(Kind kind, std::string text, Location at, Children... children) {
    Expr expr{kind, std::move(text), {}, std::move(at)};
    (adopt(expr, std::move(children)), ...);
    return expr;
  }

  /// Every recursion passes through here.
  template <class Parse>
  Expr nested(Parse parse) {
    if (++depth_ > limits::kNesting)
      peek().at.fail(fmt::format("this is nested more than {} deep", limits::kNesting));
    Expr expr = parse();
    --depth_;
    return expr;
  }

  Expr expression() {
    return nested([&] {
      Expr value = binary(1);
      const Location at = peek().at;
      if (!accept("if")) return value;
      Expr condition = binary(1);
      expect("else");
      return make(Kind::conditional, "", at, std::move(value), std::move(condition), expression());
    });
  }

  /// The operator that comes next, and the number of its words.
  std::pair<std::string, size_t> upcoming_operator() const {
    if (sees("not") && sees("in", 1)) return {"not in", 2};
    if (sees("is") && sees("not", 1)) return {"is not", 2};
    return {peek().kind == ExprToken::Kind::string ? "" : peek().text, 1};
  }

  Expr binary(int weakest) {
    const int comparison = binding_power("==");
    Expr left = prefixed(weakest);
    std::vector<Expr> chained;  // the right side of the comparison before, as in a < b < c
    while (true) {
      const auto [op, words] = upcoming_operator();
      const int power = binding_power(op);
      if (power < weakest) return left;
      const Location at = peek().at;
      next_ += words;
      Expr right = op == "**" ? nested([&] { return binary(power); }) : binary(power + 1);
      const std::vector<Expr> middle = std::exchange(chained, {});
      if (power == comparison && binding_power(upcoming_operator().first) == comparison) {
        if (right.height > limits::kNesting / 10)
          at.fail("this is too deep for a chain of comparisons");
        chained.push_back(right);
      }
      left = middle.empty() ? make(Kind::binary, op, at, std::move(left), std::move(right))
                            : make(Kind::binary, "and", at, std::move(left),
                                   make(Kind::binary, op, at, middle.front(), std::move(right)));
    }
  }

  Expr prefixed(int weakest) {
    const ExprToken token = peek();
    const bool negates = sees("not") && weakest <= binding_power("==");
    if (!negates && !sees("-") && !sees("~") && !sees("+")) return postfixed();
    ++next_;
    Expr operand = nested([&] { return binary(binding_power(negates ? "==" : "**")); });
    return token.text == "+" ? operand
                             : make(Kind::unary, token.text, token.at, std::move(operand));
  }

  Expr postfixed() {
    Expr expr = atom();
    while (true) {
      const Location at = peek().at;
      if (accept("(")) {
        Location start = expr.at;
        expr = make(Kind::call, "", std::move(start), std::move(expr));
        items(expr, ")");
      } else if (accept("[")) {
        expr = make(Kind::subscript, "", at, std::move(expr), index());
        expect("]");
      } else if (accept(".")) {
        Expr field = name();
        expr = make(Kind::attribute, field.text, field.at, std::move(expr));
      } else if (accept("?")) {
        expr = make(Kind::unary, "?", at, std::move(expr));
      } else {
        return expr;
      }
    }
  }

  Expr index() {
    const Location at = peek().at;
    const auto bound = [&] {
      return sees(":") || sees("]") ? make(Kind::name, "None", at) : expression();
    };
    Expr first = sees(":") ? bound() : expression();
    if (!sees(":")) return first;
    Expr slice = make(Kind::slice, "", at, std::move(first));
    for (int part = 0; part < 2; ++part)
      adopt(slice, accept(":") ? bound() : make(Kind::name, "None", at));
    return slice;
  }

  Expr name() {
    if (peek().kind != ExprToken::Kind::word) unexpected("a name");
    const ExprToken& token = tokens_[next_++];
    return make(Kind::name, token.text, token.at);
  }

  Expr atom() {
    const ExprToken token = peek();
    switch (token.kind) {
      case ExprToken::Kind::integer: ++next_; return make(Kind::integer, token.text, token.at);
      case ExprToken::Kind::real: ++next_; return make(Kind::real, token.text, token.at);
      case ExprToken::Kind::string: ++next_; return make(Kind::string, token.text, token.at);
      default: break;
    }
    if (accept("(") || accept("[")) {
      Expr list = make(Kind::list, "", token.at);
      const bool only_brackets = items(list, token.text == "(" ? ")" : "]");
      return only_brackets ? std::move(list.children.front()) : std::move(list);
    }
    const bool reserved =
        binding_power(token.text) > 0 || sees("if") || sees("else") || sees("for") || sees("not");
    if (token.kind != ExprToken::Kind::word || reserved) unexpected("a value");
    return name();
  }

  /// Adds what stands before `close`, and says whether the brackets only enclose it: (a), [a for
  /// ...].
  bool items(Expr& parent, std::string_view close) {
    size_t count = 0;
    bool comma = false, loops = false;
    while (!accept(close)) {
      if (count > 0 && !comma) unexpected(fmt::format("',' or '{}'", close));
      Expr element = item(parent.kind == Kind::call);
      const auto is_namesake = [&](const Expr& other) {
        return other.is(Kind::keyword, element.text);
      };
      if (element.kind == Kind::keyword && std::ranges::any_of(parent.children, is_namesake))
        element.at.fail(fmt::format("'{}' is given twice", element.text));
      loops = sees("for");
      adopt(parent, loops ? comprehension(std::move(element)) : std::move(element));
      comma = accept(",");
      ++count;
    }
    return count == 1 && !comma && (loops || close == ")");
  }

  Expr item(bool is_argument) {
    const ExprToken token = peek();
    if (accept("*") || (is_argument && accept("**")))
      return make(Kind::unary, token.text, token.at, expression());
    if (!is_argument || token.kind != ExprToken::Kind::word || !sees("=", 1)) return expression();
    next_ += 2;
    return make(Kind::keyword, token.text, token.at, expression());
  }

  Expr comprehension(Expr element) {
    const Location start = peek().at;
    Expr whole = make(Kind::comprehension, "", start, std::move(element));
    while (sees("for") || sees("if")) {
      const Location at = peek().at;
      if (whole.children.size() > limits::kNesting)
        at.fail("this comprehension has too many clauses");
      if (accept("if")) {
        adopt(whole, binary(1));
        continue;
      }
      expect("for");
      Expr target = name();
      if (sees(",")) target = make(Kind::list, "", at, std::move(target));
      while (accept(",")) adopt(target, name());
      expect("in");
      adopt(whole, make(Kind::loop, "", at, std::move(target), binary(1)));
    }
    return whole;
  }

  std::vector<ExprToken> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace

int binding_power(std::string_view binary_operator) {
  constexpr std::pair<std::string_view, int> kPowers[] = {
      {"or", 1}, {"and", 2}, {"==", 3},     {"!=", 3}, {"<", 3},      {"<=", 3}, {">", 3},
      {">=", 3}, {"in", 3},  {"not in", 3}, {"is", 3}, {"is not", 3}, {"|", 4},  {"&", 5},
      {"+", 6},  {"-", 6},   {"*", 7},      {"/", 7},  {"//", 7},     {"%", 7},  {"**", 8},
  };
  for (const auto& [spelling, power] : kPowers) {
    if (spelling == binary_operator) return power;
  }
  return 0;
}

Expr parse_expression(std::string_view text, const Location& at) {
  return ExpressionParser(tokenize_expression(text, at)).parse_all();
}

Expr parse_expression(std::string_view text, std::string name) {
  const auto source = std::make_shared<const Source>(std::move(name), text);
  return parse_expression(source->text(), Location{source});
}

}  // namespace tenon
