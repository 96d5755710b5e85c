#include "patterns/yaml/pattern_compiler.h"

#include <algorithm>

#include "engine/support/assume.h"
#include "engine/support/limits.h"
#include "engine/support/words.h"
#include "patterns/expression/compiler.h"
#include "patterns/expression/op_call.h"
#include "patterns/match/pattern_node.h"

namespace tenon {
namespace {

bool is_arithmetic(const Expr& expr) {
  const int power = expr.kind == Expr::Kind::binary ? binding_power(expr.text) : 0;
  return power >= binding_power("+") || expr.is(Expr::Kind::unary, "-");
}

class PatternCompiler {
  using Kind = Expr::Kind;
  using Part = std::variant<OpSet, Pattern>;
  using Arguments = std::span<const Expr>;

 public:
  /// `budget` counts the parts made, also by the sub-patterns that this one uses.
  PatternCompiler(const Scope& scope, int& budget, int depth = 0)
      : scope_(scope), budget_(budget), depth_(depth) {}

  CompiledMatch compile(const std::vector<Definition>& declarations,
                        const std::set<std::string>& replaced) {
    replaced_ = replaced;
    for (const Definition& declaration : declarations)
      declared_.emplace(declaration.name, &declaration);
    for (const Definition& declaration : declarations) resolve(declaration);
    CompiledMatch match;
    for (const Definition& declaration : declarations) {
      if (!used_.contains(declaration.name))
        match.roots.emplace(declaration.name, as_value(declaration.name));
    }
    for (const auto& [name, part] : named_) {
      if (const auto* pattern = std::get_if<Pattern>(&part)) match.parts.emplace(name, *pattern);
    }
    match.parts.merge(op_sets_as_values_);
    return match;
  }

 private:
  /// Whether it is a pattern or a constant shows only where the sub-pattern uses it.
  struct Argument {
    const Expr* expr;
    bool is_constant = false;
  };

  bool is_parameter(const Expr& expr) const {
    return expr.kind == Kind::name && arguments_.contains(expr.text);
  }
  bool is_local(const Expr& expr) const {
    return is_parameter(expr) || (expr.kind == Kind::name &&
                                  (declared_.contains(expr.text) || named_.contains(expr.text)));
  }

  const Part& argument_as_part(const std::string& parameter) {
    if (const auto known = named_.find(parameter); known != named_.end()) return known->second;
    const Assume deeper(caller_->depth_, depth_);
    return named_.emplace(parameter, caller_->part(*arguments_.at(parameter).expr)).first->second;
  }

  /// What was written for a constant: the argument if `expr` is a parameter, and who wrote it.
  std::pair<const Expr&, PatternCompiler&> origin_of(const Expr& expr) {
    if (!is_parameter(expr)) return {expr, *this};
    Argument& argument = arguments_.at(expr.text);
    argument.is_constant = true;
    return caller_->origin_of(*argument.expr);
  }

  void spend_on(const Expr& expr) {
    if (--budget_ < 0 || depth_ > 4 * limits::kNesting) expr.at.fail("this pattern is too large");
  }

  /// Patterns hold no computation, but a constant may be written as 1 / 6 or sqrt(2).
  Term constant_term(const Expr& expr) {
    Graph graph;
    Draft draft(graph, BlockId::main);
    const Match nothing;
    Context context(nothing, draft);
    Frame frame{context};
    std::vector<std::string> parameters;
    const std::function<void(const Expr&)> bind = [&](const Expr& inner) {
      std::ranges::for_each(inner.children, bind);
      if (!is_parameter(inner) || std::ranges::count(parameters, inner.text) > 0) return;
      spend_on(inner);
      const auto [written, writer] = origin_of(inner);
      parameters.push_back(inner.text);
      frame.locals.push_back(writer.constant_term(written));
    };
    bind(expr);
    try {
      return context.plain(compile_expression(expr, scope_, std::move(parameters))(frame));
    } catch (const Declined& declined) {
      expr.at.fail(declined.reason);
    }
  }

  /// Between patterns, `a * b` is a Mul, so a parameter counts as a number only within brackets.
  bool is_literal(const Expr& expr, bool is_bracketed = false) const {
    if (expr.kind == Kind::integer || expr.kind == Kind::real) return true;
    if (is_parameter(expr) && is_bracketed) return true;
    if (expr.kind == Kind::name) return expr.text != "None" && is_named_constant(expr.text);
    const bool is_root = expr.kind == Kind::call && expr.children.front().is(Kind::name, "sqrt");
    return (expr.kind == Kind::list || is_arithmetic(expr) || is_root) &&
           std::all_of(expr.children.begin() + is_root, expr.children.end(), [&](const Expr& item) {
             return is_literal(item, is_bracketed || !is_arithmetic(expr));
           });
  }

  Pattern with_name(const Pattern& pattern, const std::string& name) const {
    return replaced_.contains(name) ? pattern.named(name).replaced() : pattern.named(name);
  }

  const Part& resolve(const Definition& declaration) {
    const std::string& name = declaration.name;
    if (const auto known = named_.find(name); known != named_.end()) return known->second;
    if (!resolving_.insert(name).second)
      declaration.at.fail(fmt::format("'{}' is defined in terms of itself", name));
    Part result = part(declaration.body);
    // Another name for a named part must stay that very part.
    auto* pattern = std::get_if<Pattern>(&result);
    if (pattern && (*pattern)->name.empty()) *pattern = with_name(*pattern, name);
    return named_.emplace(name, std::move(result)).first->second;
  }

  Pattern as_value(const std::string& name) {
    const Part& known = named_.at(name);
    if (const auto* pattern = std::get_if<Pattern>(&known)) return *pattern;
    return op_sets_as_values_.try_emplace(name, with_name(std::get<OpSet>(known), name))
        .first->second;
  }

  Pattern value(const Expr& expr) {
    Part result = part(expr);
    return as_operand(expr, result);
  }

  Pattern as_operand(const Expr& expr, const Part& result) {
    const auto* pattern = std::get_if<Pattern>(&result);
    if (pattern && (*pattern)->kind == PatternNode::Kind::all_users)
      expr.at.fail("all_users can only be a root, and no part of another pattern");
    if (expr.kind == Kind::name && named_.contains(expr.text)) return as_value(expr.text);
    return located(
        expr, [&] { return std::visit([](const auto& part) { return Pattern(part); }, result); });
  }

  /// The combinators' own refusals have no place.
  template <class Make>
  static Pattern located(const Expr& expr, Make make) {
    try {
      return make();
    } catch (const Error& error) {
      expr.at.fail(error.what());
    } catch (const Mistake& mistake) {
      expr.at.fail(mistake.message);
    } catch (const Declined& declined) {
      expr.at.fail(declined.reason);
    }
  }

  Part part(const Expr& expr) {
    spend_on(expr);
    const Assume deeper(depth_, depth_ + 1);
    if (is_literal(expr)) return constant(expr, 0);
    if (auto op = is_local(expr) ? std::nullopt : scope_.op_named_by(expr))
      return is_op(std::move(*op), scope_.opset);
    switch (expr.kind) {
      case Kind::name: return name(expr);
      case Kind::call: return call(expr);
      case Kind::subscript: {
        const Expr& number = origin_of(expr.children[1]).first;
        if (number.kind != Kind::integer) number.at.fail("expected the number of an output");
        if (std::stoll(number.text) >= limits::kPatternOutputs)
          number.at.fail(fmt::format("an output's number is below {}", limits::kPatternOutputs));
        return value(expr.children[0])[std::stoull(number.text)];
      }
      case Kind::unary: return unary(expr);
      case Kind::binary: return binary(expr);
      default: expr.at.fail("this is no pattern; conditions belong in 'requires'");
    }
  }

  Part name(const Expr& expr) {
    const std::string& name = expr.text;
    if (name == "_") return wildcard();
    if (name == "None") return (~wildcard()).optional();
    used_.insert(name);
    if (is_parameter(expr)) return argument_as_part(name);
    if (const auto declaration = declared_.find(name); declaration != declared_.end())
      return resolve(*declaration->second);
    if (const auto known = named_.find(name); known != named_.end()) return known->second;
    if (name == "any_op") return any_op(scope_.opset);
    if (name == "elementwise") return elementwise_ops(scope_.opset);
    // A pattern that an included pack has gained must not capture a wildcard of the same name.
    if (const Scope* holder = scope_.holder(&Scope::patterns, name);
        holder && (holder->patterns.at(name).at.source == expr.at.source ||
                   !holder->patterns.at(name).parameters))
      return expand(expr, *holder, std::nullopt);
    if (std::ranges::count(function_names(), name) > 0)
      expr.at.fail(fmt::format("'{0}' needs brackets: {0}()", name));
    return named_.emplace(name, wildcard().named(name)).first->second;
  }

  /// A pack's sub-pattern sees only its parameters; any other name in it is new at each use.
  Part expand(const Expr& name, const Scope& holder, std::optional<Arguments> arguments) {
    const Definition& definition = holder.patterns.find(name.text)->second;
    const size_t wanted = definition.parameters ? definition.parameters->size() : 0;
    if (wanted != (arguments ? arguments->size() : 0))
      name.at.fail(fmt::format("the pattern {} takes {}", name.text, counted(wanted, "argument")));
    if (depth_ > 2 * limits::kNesting)
      name.at.fail(fmt::format("the pattern {} is defined in terms of itself", name.text));
    PatternCompiler inner(holder, budget_, depth_);
    inner.caller_ = this;
    for (size_t i = 0; i < wanted; ++i) {
      if (!inner.arguments_.emplace((*definition.parameters)[i], Argument{&(*arguments)[i]}).second)
        part((*arguments)[i]);  // for a second `_`
    }
    Part result = inner.part(definition.body);
    for (const auto& [parameter, argument] : inner.arguments_) {
      if (!argument.is_constant) inner.argument_as_part(parameter);
    }
    return result;
  }

  Part unary(const Expr& expr) {
    const Expr& operand = expr.children.front();
    if (expr.text == "~" || expr.text == "not") return ~value(operand);
    if (expr.text == "-") return is_op("Neg", scope_.opset)(value(operand));
    if (expr.text != "?")
      expr.at.fail(fmt::format("'{}' can only stand before an op's input", expr.text));
    const Part inner = part(operand);
    if (const auto* ops = std::get_if<OpSet>(&inner)) return ops->optional();
    return as_operand(operand, inner).optional();
  }

  Part binary(const Expr& expr) {
    static const std::map<std::string, std::string> ops = {
        {"+", "Add"}, {"-", "Sub"}, {"*", "Mul"}, {"/", "Div"}, {"**", "Pow"}};
    const Expr &left = expr.children[0], &right = expr.children[1];
    if (expr.text == "|" || expr.text == "or") {
      const Part a = part(left), b = part(right);
      if (a.index() == 0 && b.index() == 0) return std::get<OpSet>(a) | std::get<OpSet>(b);
      const Pattern first = as_operand(left, a);
      return first | as_operand(right, b);
    }
    if (expr.text != "&" && expr.text != "and" && !ops.contains(expr.text)) {
      expr.at.fail(
          fmt::format("'{}' makes no pattern; conditions belong in 'requires'", expr.text));
    }
    const Pattern a = value(left), b = value(right);
    return ops.contains(expr.text) ? is_op(ops.at(expr.text), scope_.opset)(a, b) : a & b;
  }

  static const std::vector<std::string>& function_names() {
    static const std::vector<std::string> names = {
        "wildcard", "is_constant", "is_input",  "is_op",     "tagged",
        "shared",   "derived",     "dominates", "regrouped", "all_users"};
    return names;
  }

  Part call(const Expr& expr) {
    const Expr& callee = expr.children.front();
    const Arguments all = Arguments(expr.children).subspan(1);
    const auto count =
        static_cast<size_t>(std::ranges::find(all, Kind::keyword, &Expr::kind) - all.begin());
    const Arguments given = all.first(count), keywords = all.subspan(count);
    for (const Expr& keyword : keywords) {
      if (keyword.kind != Kind::keyword) keyword.at.fail("inputs come before attributes");
    }
    const std::string& name = callee.text;
    if (callee.kind == Kind::name && !is_local(callee)) {
      const Scope* holder = scope_.holder(&Scope::patterns, name);
      if (holder && holder->patterns.find(name)->second.parameters)
        return expand(callee, *holder, all);
      if (std::ranges::count(function_names(), name) > 0) return function(callee, given, keywords);
    }
    return apply_ops(op_set(callee), callee, given, keywords);
  }

  /// Here a name that is not known is a misspelt op, not a wildcard.
  OpSet op_set(const Expr& expr) {
    if (expr.is(Kind::binary, "|")) return op_set(expr.children[0]) | op_set(expr.children[1]);
    if (expr.is(Kind::unary, "?")) return op_set(expr.children[0]).optional();
    const Part result = part(expr);
    if (const auto* ops = std::get_if<OpSet>(&result)) return *ops;
    if (expr.kind != Kind::name || declared_.contains(expr.text))
      expr.at.fail("this is not an op, or a choice of ops");
    std::vector<std::string> names = function_names();
    scope_.list_names(&Scope::patterns, names);
    scope_.refuse_callee(expr, std::move(names));
  }

  Pattern apply_ops(const OpSet& ops, const Expr& callee, Arguments given, Arguments keywords) {
    std::vector<Pattern> inputs;
    size_t repeats = 0;
    for (const Expr& input : given) {
      if (!input.is(Kind::unary, "*")) {
        inputs.push_back(value(input));
        continue;
      }
      ++repeats;
      const Pattern element = value(input.children.front());
      inputs.push_back(repeated(element));
    }
    for (const Expr& keyword : keywords)
      scope_.require_attribute(ops.ops, keyword.text, keyword.at);
    // Of a choice of ops, those that take another number of inputs simply never match.
    if (ops.ops.size() == 1)
      scope_.require_arity(ops.ops.front(), given.size() - repeats, repeats > 0, callee.at);
    Pattern pattern = located(callee, [&] { return ops(inputs); });
    for (const Expr& keyword : keywords) pattern = fix_attribute(pattern, ops, keyword);
    return pattern;
  }

  /// One list for each element, whichever sub-pattern spells it.
  Pattern repeated(const Pattern& element) {
    if (caller_) return caller_->repeated(element);
    return repeated_.try_emplace(&*element, element.repeated()).first->second;
  }

  Pattern fix_attribute(const Pattern& pattern, const OpSet& ops, const Expr& keyword) {
    const auto [written, writer] = origin_of(keyword.children.front());
    if (written.is(Kind::name, "_")) {
      PatternNode node = *pattern;
      node.waived.insert(keyword.text);
      return Pattern(std::move(node));
    }
    if (written.kind == Kind::name && !is_literal(written) && !dtype_named(written.text) &&
        !writer.scope_.holder(&Scope::definitions, written.text)) {
      written.at.fail(fmt::format(
          "expected a constant; to read the attribute, name this node and write NODE.attrs.{}",
          keyword.text));
    }
    const AttributeSchema* formal = nullptr;
    for (const std::string& op : ops.ops) {
      const Schema* schema = scope_.find_signature(op);
      if (schema && schema->attributes.contains(keyword.text))
        formal = &schema->attributes.at(keyword.text);
    }
    const Term wanted = writer.constant_term(written);
    return located(&writer == this ? keyword : written, [&] {
      const std::optional<Attribute> attribute = to_attribute(wanted, formal);
      if (!attribute) mistake("expected a constant");
      return pattern.has_attr(keyword.text, *attribute);
    });
  }

  Pattern function(const Expr& callee, Arguments given, Arguments keywords) {
    const std::string& name = callee.text;
    const auto require_count = [&](size_t least, size_t most) {
      if (given.size() < least || given.size() > most)
        callee.at.fail(
            fmt::format("{} takes {}, not {}", name, counted(most, "argument"), given.size()));
    };
    if (name == "wildcard" || name == "is_input" || name == "is_constant") {
      require_count(0, name == "is_constant");
      return leaf(name, given, keywords);
    }
    if (!keywords.empty())
      keywords.front().at.fail(fmt::format("{} takes no keyword arguments", name));
    const size_t count = name == "dominates" ? 3 : name == "derived" || name == "all_users" ? 2 : 1;
    require_count(count, count);
    if (name == "regrouped") return regroup(given.front());
    std::vector<Pattern> parts;
    for (const Expr& argument : given) parts.push_back(value(argument));
    if (name == "dominates") return dominates(parts[0], parts[1], parts[2]);
    if (name == "derived") return derived(parts[0], parts[1]);
    if (name == "all_users")
      return located(given.front(), [&] { return all_users(parts[0], parts[1]); });
    return name == "tagged" ? tagged(parts[0]) : shared(parts[0]);
  }

  Pattern constant(const Expr& expr, double tolerance) {
    const Term literal = constant_term(expr);
    return located(expr, [&] {
      Tensor value = literal_tensor(literal, DType::undefined);
      if (!value) mistake("expected a constant");
      return is_constant(is_float(value.dtype()) ? literal_tensor(literal, DType::float64) : value,
                         tolerance);
    });
  }

  Pattern leaf(const std::string& name, Arguments given, Arguments keywords) {
    const auto tolerance = std::ranges::find(keywords, "tolerance", &Expr::text);
    const bool is_approximate = tolerance != keywords.end() && !given.empty();
    const Term slack = is_approximate ? constant_term(tolerance->children.front()) : Real{0};
    if (!slack.is<Real>()) tolerance->at.fail("expected a small number, such as 1e-6");
    Pattern pattern = !given.empty()       ? constant(given.front(), slack.as<Real>()->value)
                      : name == "wildcard" ? wildcard()
                      : name == "is_input" ? is_input()
                                           : is_constant();
    for (const Expr& keyword : keywords) {
      if (!is_approximate || &keyword != &*tolerance) pattern = constrain(pattern, keyword);
    }
    return pattern;
  }

  Pattern constrain(const Pattern& pattern, const Expr& keyword) {
    const auto [wanted, writer] = origin_of(keyword.children.front());
    std::vector<Expr> items;
    for (const Expr& item :
         wanted.kind == Kind::list ? Arguments(wanted.children) : Arguments(&wanted, 1))
      items.push_back(writer.origin_of(item).first);
    if (keyword.text == "dtype") {
      std::vector<DType> dtypes;
      dtypes.reserve(items.size());
      for (const Expr& item : items) dtypes.push_back(dtype_named_by(item));
      return pattern.has_dtype(std::move(dtypes));
    }
    std::vector<std::optional<int64_t>> extents;
    if (keyword.text == "rank") {
      if (wanted.kind != Kind::integer || std::stoll(wanted.text) > limits::kRank)
        wanted.at.fail("expected a rank");
      extents.resize(std::stoll(wanted.text));
    } else if (keyword.text == "shape") {
      for (const Expr& item : items) {
        const bool is_free = item.is(Kind::name, "_") || item.is(Kind::name, "None");
        if (wanted.kind != Kind::list || (!is_free && item.kind != Kind::integer))
          item.at.fail("expected a list of extents, with _ for any");
        extents.push_back(is_free ? std::nullopt : std::optional<int64_t>(std::stoll(item.text)));
      }
    } else {
      keyword.at.fail(fmt::format("unknown constraint '{}'{}", keyword.text,
                                  suggestion(keyword.text, {"dtype", "shape", "rank"})));
    }
    return pattern.has_shape(std::move(extents));
  }

  Pattern regroup(const Expr& expr) {
    const bool is_sum = binding_power(expr.text) == binding_power("+");
    const std::string op = is_sum ? "+" : "*", inverse = is_sum ? "-" : "/";
    if (!expr.is(Kind::binary, op) && !expr.is(Kind::binary, inverse))
      expr.at.fail("regrouped takes a product or a sum, such as a * b / c");
    std::vector<Pattern> terms[2];
    const std::function<void(const Expr&, bool)> gather = [&](const Expr& term, bool inverted) {
      if (!term.is(Kind::binary, op) && !term.is(Kind::binary, inverse))
        return terms[inverted].push_back(value(term));
      gather(term.children[0], inverted);
      gather(term.children[1], inverted != (term.text == inverse));
    };
    gather(expr, false);
    return located(expr, [&] {
      return regrouped(is_op(is_sum ? "Add" : "Mul", scope_.opset),
                       is_op(is_sum ? "Sub" : "Div", scope_.opset), terms[0], terms[1]);
    });
  }

  const Scope& scope_;
  int& budget_;
  int depth_;
  std::map<std::string, const Definition*> declared_;
  std::map<std::string, Part> named_;
  std::map<std::string, Pattern, std::less<>> op_sets_as_values_;
  std::map<const PatternNode*, Pattern> repeated_;
  std::set<std::string> used_, resolving_, replaced_;
  /// Of a sub-pattern: who uses it, and what they give for each parameter.
  PatternCompiler* caller_ = nullptr;
  std::map<std::string, Argument> arguments_;
};

}  // namespace

CompiledMatch compile_match(const std::vector<Definition>& declarations, const Scope& scope,
                            const std::set<std::string>& replaced) {
  int budget = 10'000;
  return PatternCompiler(scope, budget).compile(declarations, replaced);
}

CompiledMatch compile_match(const Expr& pattern, const Scope& scope) {
  return compile_match({{"root", std::nullopt, pattern, pattern.at}}, scope);
}

}  // namespace tenon
