#include "patterns/prove/evaluation.h"

#include <algorithm>

#include "patterns/expression/compiler.h"
#include "patterns/expression/functions.h"

namespace tenon::prover {

/// Resolves names as the compiler does, which has refused all that is unbound or misplaced.
class Evaluator::Frame {
  using Kind = Expr::Kind;

 public:
  using Locals = std::vector<std::pair<std::string_view, SymbolicTerm>>;

  Frame(Evaluator& evaluator, const Scope& scope, Locals locals = {})
      : evaluator_(evaluator),
        context_(evaluator.context),
        scope_(scope),
        locals_(std::move(locals)) {}

  SymbolicTerm value(const Expr& expr) {
    const std::vector<Expr>& parts = expr.children;
    switch (expr.kind) {
      case Kind::integer:
      case Kind::real: return from_term(number_of(expr));
      case Kind::string: return Text{word(expr.text)};
      case Kind::name: return name(expr);
      case Kind::list: return list(parts);
      case Kind::call: return call(expr);
      case Kind::attribute:
        if (const auto op = op_name(expr)) return Text{word(*op)};
        return field_of(context_, value(parts[0]), expr.text);
      case Kind::subscript: {
        const SymbolicTerm whole = value(parts[0]);
        if (parts[1].kind != Kind::slice) return item_of(context_, whole, value(parts[1]));
        return slice_of(context_, whole, *list(parts[1].children).as<Items>());
      }
      case Kind::unary: return apply_unary(context_, expr.text, value(parts[0]));
      case Kind::binary: return binary(expr);
      case Kind::conditional: {
        const SymbolicTerm test = context_.truth(value(parts[1]));
        if (test.is<Unknown>()) return {};
        return value(parts[path().decide(*test.as<Formula>()) ? 0 : 2]).known_if(test.known);
      }
      default: {
        Items results;
        Formula known;
        if (!loop(std::span(parts).subspan(1), parts[0], results, known)) return {};
        return SymbolicTerm(std::move(results)).known_if(known);
      }
    }
  }

 private:
  const SymbolicTerm* local(std::string_view name) const {
    const auto found = std::find_if(locals_.rbegin(), locals_.rend(),
                                    [&](const auto& entry) { return entry.first == name; });
    return found == locals_.rend() ? nullptr : &found->second;
  }

  std::optional<std::string> op_name(const Expr& expr) const {
    const Expr* first = &expr;
    while (first->kind == Kind::attribute) first = &first->children[0];
    const bool is_variable =
        first->kind == Kind::name && (local(first->text) || scope_.bound.contains(first->text) ||
                                      scope_.holder(&Scope::definitions, first->text));
    return is_variable ? std::nullopt : scope_.op_named_by(expr);
  }

  SymbolicTerm name(const Expr& expr) {
    if (const SymbolicTerm* term = local(expr.text)) return *term;
    if (const auto part = scope_.bound.find(expr.text); part != scope_.bound.end())
      return context_.term_of(context_.form.bound(part->second));
    if (const Scope* holder = scope_.holder(&Scope::definitions, expr.text)) {
      const Scope::Entry& entry = holder->definitions.find(expr.text)->second;
      if (!evaluator_.remembered_.contains(&entry))
        evaluator_.remembered_.emplace(&entry,
                                       Frame(evaluator_, *holder).value(entry.definition.body));
      return evaluator_.remembered_.at(&entry);
    }
    if (is_named_constant(expr.text)) return from_term(named_constant(expr.text));
    return Text{word(*op_name(expr))};
  }

  SymbolicTerm list(std::span<const Expr> exprs) {
    Items all;
    Formula known;
    for (const Expr& expr : exprs) {
      if (!expr.is(Kind::unary, "*")) {
        all.push_back(value(expr));
        continue;
      }
      const SymbolicTerm more = context_.items(value(expr.children[0]));
      if (more.is<Unknown>()) return {};
      all.insert(all.end(), more.as<Items>()->begin(), more.as<Items>()->end());
      known = known && more.known;
    }
    return SymbolicTerm(std::move(all)).known_if(known);
  }

  SymbolicTerm binary(const Expr& expr) {
    const SymbolicTerm left = value(expr.children[0]);
    if (expr.text != "and" && expr.text != "or")
      return apply_binary(context_, expr.text, left, value(expr.children[1]));
    const bool decisive = expr.text == "or";
    SymbolicTerm first = context_.truth(left);
    if (const auto* truth = first.as<Formula>()) {
      const bool holds = path().decide(*truth);
      if (holds == decisive)
        return SymbolicTerm(Formula(holds))
            .known_if(known_from(expr.text + std::to_string(expr.at.offset), first, first));
      first = SymbolicTerm(Formula(holds)).known_if(first.known);
    }
    return connect(decisive, first, context_.truth(value(expr.children[1])));
  }

  SymbolicTerm call(const Expr& expr) {
    if (const auto op = op_name(expr)) return Text{word(*op)};
    const Expr& callee = expr.children[0];
    const std::span<const Expr> all = std::span(expr.children).subspan(1);
    const auto is_keyword = [](const Expr& e) {
      return e.kind == Kind::keyword || e.is(Kind::unary, "**");
    };
    const auto positional =
        static_cast<size_t>(std::ranges::find_if(all, is_keyword) - all.begin());
    const bool is_free_name = callee.kind == Kind::name && !local(callee.text);
    const Scope* holder = is_free_name ? scope_.holder(&Scope::definitions, callee.text) : nullptr;
    const Definition* definition =
        holder ? &holder->definitions.find(callee.text)->second.definition : nullptr;
    const bool is_function = definition && definition->parameters;
    const bool is_builtin = is_free_name && !is_function && builtins().contains(callee.text);
    const SymbolicTerm op = is_function || is_builtin ? SymbolicTerm(None()) : value(callee);
    const SymbolicTerm given = list(all.first(positional));
    if (given.is<Unknown>() || op.is<Unknown>()) return {};
    const Items& arguments = *given.as<Items>();
    if (is_builtin) return call_builtin(context_, callee.text, arguments).known_if(given.known);
    if (is_function) {
      if (arguments.size() != definition->parameters->size())
        misuse("a function has other parameters");
      Locals parameters;
      for (size_t i = 0; i < arguments.size(); ++i)
        parameters.emplace_back((*definition->parameters)[i], arguments[i]);
      return Frame(evaluator_, *holder, std::move(parameters))
          .value(definition->body)
          .known_if(given.known);
    }
    if (op.is<None>() && !arguments.empty()) return arguments[0].known_if(given.known && op.known);
    if (!op.is<Text>()) misuse("only an op can be called");
    SymbolicKeywords keywords;
    for (const Expr& keyword : all.subspan(positional))
      keywords.emplace_back(keyword.kind == Kind::keyword ? keyword.text : "",
                            value(keyword.children[0]));
    return apply_op(context_, op_in(scope_, op.as<Text>()->value(), scope_.opset), arguments,
                    keywords)
        .known_if(given.known && op.known);
  }

  /// False if something that decides the number of results is Unknown.
  bool loop(std::span<const Expr> clauses, const Expr& element, Items& results, Formula& known) {
    if (clauses.empty()) {
      results.push_back(value(element));
      return true;
    }
    const Expr& clause = clauses[0];
    const bool is_loop = clause.kind == Kind::loop;
    const SymbolicTerm source =
        is_loop ? context_.items(value(clause.children[1])) : context_.truth(value(clause));
    if (source.is<Unknown>()) return false;
    known = known && source.known;
    if (!is_loop)
      return !path().decide(*source.as<Formula>()) ||
             loop(clauses.subspan(1), element, results, known);
    const Expr& target = clause.children[0];
    const std::span<const Expr> names =
        target.kind == Kind::list ? std::span(target.children) : std::span(&target, 1);
    return std::ranges::all_of(*source.as<Items>(), [&](const SymbolicTerm& item) {
      const SymbolicTerm parts = target.kind == Kind::list ? context_.items(item) : Items{item};
      if (parts.is<Unknown>()) return false;
      if (parts.as<Items>()->size() != names.size()) misuse("a list does not unpack");
      known = known && parts.known;
      for (size_t i = 0; i < names.size(); ++i)
        locals_.emplace_back(names[i].text, (*parts.as<Items>())[i]);
      const bool is_known = loop(clauses.subspan(1), element, results, known);
      locals_.resize(locals_.size() - names.size());
      return is_known;
    });
  }

  Evaluator& evaluator_;
  SymbolicContext& context_;
  const Scope& scope_;
  Locals locals_;
};

SymbolicTerm Evaluator::evaluate(const Expr& expr, const Scope& scope) {
  return Frame(*this, scope).value(expr);
}

}  // namespace tenon::prover
