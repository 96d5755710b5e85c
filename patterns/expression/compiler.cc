#include "patterns/expression/compiler.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>

#include "engine/ops/schema.h"
#include "engine/support/assume.h"
#include "engine/support/limits.h"
#include "engine/support/words.h"
#include "patterns/expression/functions.h"
#include "patterns/expression/operators.h"
#include "patterns/expression/runtime.h"
#include "patterns/match/pattern_node.h"

namespace tenon {
namespace {

const std::map<std::string, Term, std::less<>>& named_constants() {
  static const std::map<std::string, Term, std::less<>> constants = {
      {"True", true},
      {"true", true},
      {"False", false},
      {"false", false},
      {"None", None()},
      {"inf", Real{INFINITY}},
      {"pi", Real{std::numbers::pi}},
  };
  return constants;
}

class ExpressionCompiler {
  using Kind = Expr::Kind;

 public:
  ExpressionCompiler(const Scope& scope, std::vector<std::string> locals)
      : scope_(scope), locals_(std::move(locals)) {}

  Code compile(const Expr& expr) {
    Code code = compile_unlocated(expr);
    if (expr.children.empty()) return code;
    return [code = std::move(code), at = expr.at](Frame& frame) {
      try {
        return code(frame);
      } catch (const Mistake& mistake) {
        at.fail(mistake.message);
      }
    };
  }

 private:
  static Code constant(Term term) {
    return [term = std::move(term)](Frame& frame) { return copy_of(frame.context, term); };
  }

  Code compile_unlocated(const Expr& expr) {
    const std::vector<Expr>& parts = expr.children;
    switch (expr.kind) {
      case Kind::integer:
      case Kind::real: return constant(number_of(expr));
      case Kind::string: return constant(expr.text);
      case Kind::name: return name(expr);
      case Kind::list:
        return [elements = items(parts)](Frame& frame) {
          std::optional<List> list = elements.evaluate(frame);
          return list ? Term(std::move(*list)) : Term();
        };
      case Kind::call: return call(expr);
      case Kind::attribute: return attribute(expr);
      case Kind::subscript: return indexed(parts[0], parts[1]);
      case Kind::unary:
        if (expr.text == "?" || expr.text.front() == '*') break;
        return [symbol = expr.text, operand = compile(parts[0])](Frame& frame) {
          return unary_operator(frame.context, symbol, operand(frame));
        };
      case Kind::binary: return binary(expr);
      case Kind::conditional:
        return [yes = compile(parts[0]), test = compile(parts[1]),
                no = compile(parts[2])](Frame& frame) {
          const Truth holds = frame.context.truth(test(frame));
          return !holds ? Term() : *holds ? yes(frame) : no(frame);
        };
      case Kind::comprehension: return comprehension(expr);
      default: break;
    }
    expr.at.fail(expr.text == "?" ? "'?' belongs in a pattern; here, an absent input is simply None"
                                  : "this cannot stand here");
  }

  bool is_variable(const std::string& name) const {
    return std::ranges::count(locals_, name) > 0 || scope_.bound.contains(name) ||
           scope_.holder(&Scope::definitions, name);
  }

  const Expr& leftmost(const Expr& expr) const {
    return expr.kind == Kind::attribute ? leftmost(expr.children.front()) : expr;
  }

  std::optional<std::string> op_name(const Expr& expr) const {
    return leftmost(expr).kind == Kind::name && is_variable(leftmost(expr).text)
               ? std::nullopt
               : scope_.op_named_by(expr);
  }

  Code name(const Expr& expr) {
    const std::string& name = expr.text;
    if (const auto local = std::find(locals_.rbegin(), locals_.rend(), name);
        local != locals_.rend()) {
      return [index = locals_.rend() - local - 1](Frame& frame) {
        return copy_of(frame.context, frame.locals[index]);
      };
    }
    if (const auto part = scope_.bound.find(name); part != scope_.bound.end()) {
      return [pattern = part->second](Frame& frame) {
        return to_term(frame.context.match.binding(pattern));
      };
    }
    if (const Scope* holder = scope_.holder(&Scope::definitions, name)) {
      const Scope::Entry& entry = holder->definitions.find(name)->second;
      if (entry.definition.parameters)
        expr.at.fail(fmt::format("'{}' is a function, and needs arguments", name));
      return remembering(compile_definition(entry, *holder));
    }
    if (const auto known = named_constants().find(name); known != named_constants().end())
      return constant(known->second);
    if (auto op = op_name(expr)) return constant(std::move(*op));
    if (dtype_named(name))
      expr.at.fail(fmt::format("unbound name '{0}'; did you mean \"{0}\", in quotes?", name));
    std::vector<std::string> names = locals_;
    scope_.list_names(&Scope::bound, names);
    scope_.list_names(&Scope::definitions, names);
    expr.at.fail(fmt::format("unbound name '{}'{}", name, suggestion(name, names)));
  }

  /// A definition is evaluated once for each match, so a node that it builds is built once.
  static Code remembering(std::shared_ptr<const Code> code) {
    return [code = std::move(code)](Frame& frame) {
      for (const auto& [key, term] : frame.context.remembered) {
        if (key == code.get()) return copy_of(frame.context, term);
      }
      Term term = evaluate(*code, frame.context);
      return frame.context.remembered.emplace_back(code.get(), std::move(term)).second;
    };
  }

  Items items(std::span<const Expr> exprs) {
    Items all;
    for (const Expr& item : exprs) {
      const bool unpacked = item.is(Kind::unary, "*");
      all.add(compile(unpacked ? item.children.front() : item), unpacked);
    }
    return all;
  }

  static bool is_keyword(const Expr& argument) {
    return argument.kind == Kind::keyword || argument.is(Kind::unary, "**");
  }

  Code call(const Expr& expr) {
    if (auto op = op_name(expr)) return constant(std::move(*op));  // is_op("Conv")
    const Expr& callee = expr.children.front();
    const std::span<const Expr> all = std::span(expr.children).subspan(1);
    const auto positional =
        static_cast<size_t>(std::ranges::find_if(all, is_keyword) - all.begin());
    const std::string& name = callee.text;
    const bool is_free_name = callee.kind == Kind::name && std::ranges::count(locals_, name) == 0;
    const Scope* holder = is_free_name ? scope_.holder(&Scope::definitions, name) : nullptr;
    const Scope::Entry* entry = holder ? &holder->definitions.find(name)->second : nullptr;
    const bool is_function = entry && entry->definition.parameters;
    const bool is_builtin = is_free_name && !is_function && builtins().contains(name);
    if (!is_function && !is_builtin)
      return op_call(callee, all.first(positional), all.subspan(positional));
    if (positional < all.size())
      all[positional].at.fail(fmt::format("{} takes no keyword arguments", name));
    if (is_builtin) {
      const Builtin& builtin = builtins().find(name)->second;
      return function_call(expr, builtin.min_arguments, builtin.max_arguments,
                           [call = builtin.call](Context& context, const List& arguments) {
                             return call(context, arguments);
                           });
    }
    const size_t count = entry->definition.parameters->size();
    return function_call(
        expr, count, count,
        [body = compile_definition(*entry, *holder)](Context& context, List arguments) {
          Frame frame{context, std::move(arguments)};
          return (*body)(frame);
        });
  }

  template <class Function>
  Code function_call(const Expr& expr, size_t least, size_t most, Function function) {
    Items arguments = items(std::span(expr.children).subspan(1));
    const auto refusal = [name = expr.children.front().text, least, most](size_t given) {
      const std::string wanted = least == most ? counted(least, "argument")
                                 : most == SIZE_MAX
                                     ? "at least " + counted(least, "argument")
                                     : fmt::format("{} to {} arguments", least, most);
      return fmt::format("{} takes {}, not {}", name, wanted, given);
    };
    const size_t count = arguments.fixed_count();
    if (count > most || (count < least && !arguments.is_open_ended())) expr.at.fail(refusal(count));
    return [=, arguments = std::move(arguments)](Frame& frame) {
      std::optional<List> given = arguments.evaluate(frame);
      if (given && (given->size() < least || given->size() > most))
        throw Mistake{refusal(given->size())};
      frame.context.spend(1);
      return given ? function(frame.context, std::move(*given)) : Term();
    };
  }

  Code op_call(const Expr& callee, std::span<const Expr> positional, std::span<const Expr> named) {
    const std::optional<std::string> op = op_name(callee);
    if (!op && callee.kind == Kind::name && !is_variable(callee.text)) {
      std::vector<std::string> names;
      for (const auto& builtin : builtins()) names.push_back(builtin.first);
      scope_.list_names(&Scope::definitions, names);
      scope_.refuse_callee(callee, std::move(names));
    }
    if (callee.kind == Kind::name && scope_.bound.contains(callee.text)) {
      callee.at.fail(
          fmt::format("'{0}' is a value; to apply its op, write {0}.op(...)", callee.text));
    }
    Items arguments = items(positional);
    Keywords keywords;
    for (const Expr& argument : named) {
      if (!is_keyword(argument)) argument.at.fail("inputs come before attributes");
      const bool is_named = argument.kind == Kind::keyword;
      if (op && is_named && argument.text != "outputs")
        scope_.require_attribute({*op}, argument.text, argument.at);
      keywords.emplace_back(is_named ? argument.text : "", compile(argument.children.front()));
    }
    if (op) {
      scope_.require_arity(*op, arguments.fixed_count(), arguments.is_open_ended(), callee.at);
      require_mandatory_attributes(*op, keywords, callee.at);
    }
    return [op = op ? constant(*op) : compile(callee), arguments = std::move(arguments),
            keywords = std::move(keywords), opset = scope_.opset](Frame& frame) {
      return call_op(frame, op(frame), arguments, keywords, opset);
    };
  }

  void require_mandatory_attributes(const std::string& op, const Keywords& keywords,
                                    const Location& at) const {
    const auto is_given = [&](const std::string& name) {
      return std::ranges::count(keywords, name, &Keywords::value_type::first) > 0;
    };
    const Schema* schema = scope_.find_signature(op);
    if (!schema || is_given("")) return;
    for (const auto& [name, formal] : schema->attributes) {
      if (formal.required && !is_given(name))
        at.fail(fmt::format("{} needs the attribute '{}'", op, name));
    }
  }

  Code attribute(const Expr& expr) {
    if (auto op = op_name(expr)) return constant(std::move(*op));
    const Expr& object = expr.children.front();
    const bool is_in_attrs = object.is(Kind::attribute, "attrs");
    const Expr& owner = is_in_attrs ? object.children.front() : object;
    const bool is_part = owner.kind == Kind::name && std::ranges::count(locals_, owner.text) == 0 &&
                         scope_.bound.contains(owner.text);
    if (is_part) require_field(expr, scope_.bound.at(owner.text), owner.text, is_in_attrs);
    return [object = compile(object), name = expr.text](Frame& frame) {
      return field(frame.context, object(frame), name);
    };
  }

  void require_field(const Expr& expr, const Pattern& part, const std::string& name,
                     bool is_in_attrs) const {
    if (!is_in_attrs && builtins().contains(expr.text))
      expr.at.fail(fmt::format("write {0}({1}) for {1}.{0}", expr.text, name));
    if (part->children.empty() && part->kind != PatternNode::Kind::op) {
      expr.at.fail(fmt::format("'{}' is not the pattern of an op, so it has no '{}'", name,
                               is_in_attrs ? "attrs" : expr.text));
    }
    const std::vector<std::string> fields = {"op", "attrs", "inputs", "outputs"};
    if (is_in_attrs) {
      const std::set<std::string> ops = ops_at_root(part).value_or(std::set<std::string>());
      scope_.require_attribute({ops.begin(), ops.end()}, expr.text, expr.at);
    } else if (std::ranges::count(fields, expr.text) == 0) {
      const std::string hint = suggestion(expr.text, fields);
      expr.at.fail(fmt::format(
          "a node has no '{}'{}", expr.text,
          !hint.empty() ? hint
                        : fmt::format("; for an attribute, write {}.attrs.{}", name, expr.text)));
    }
  }

  Code indexed(const Expr& object, const Expr& index) {
    if (index.kind != Kind::slice) {
      return [whole = compile(object), position = compile(index)](Frame& frame) {
        const Term term = whole(frame);
        return subscript(frame.context, term, position(frame));
      };
    }
    return [whole = compile(object), bounds = items(index.children)](Frame& frame) {
      const Term term = whole(frame);
      const List given = *bounds.evaluate(frame);
      return slice(frame.context, term, given[0], given[1], given[2]);
    };
  }

  Code binary(const Expr& expr) {
    require_dtype_names(expr);
    Code left = compile(expr.children[0]), right = compile(expr.children[1]);
    if (expr.text == "and" || expr.text == "or") {
      return [left = std::move(left), right = std::move(right),
              decisive = expr.text == "or"](Frame& frame) {
        const Truth first = frame.context.truth(left(frame));
        return first == decisive
                   ? Term(decisive)
                   : to_term((decisive ? either : both)(first, frame.context.truth(right(frame))));
      };
    }
    return [left = std::move(left), right = std::move(right),
            combine = binary_operator(expr.text)](Frame& frame) {
      const Term first = left(frame);
      return combine(frame.context, first, right(frame));
    };
  }

  /// dtype(x) == "float" would never hold, and never say why.
  static void require_dtype_names(const Expr& comparison) {
    const Expr &left = comparison.children[0], &right = comparison.children[1];
    if (left.kind != Kind::call || !left.children.front().is(Kind::name, "dtype")) return;
    for (const Expr& name :
         right.kind == Kind::list ? std::span(right.children) : std::span(&right, 1)) {
      if (name.kind == Kind::string) dtype_named_by(name);
    }
  }

  Code comprehension(const Expr& expr) {
    const size_t outer = locals_.size();
    std::vector<LoopClause> clauses;
    for (const Expr& clause : std::span(expr.children).subspan(1)) {
      if (clause.kind != Kind::loop) {
        clauses.push_back({compile(clause)});
        continue;
      }
      const Expr& target = clause.children[0];
      const std::span<const Expr> names =
          target.kind == Kind::list ? std::span(target.children) : std::span(&target, 1);
      clauses.push_back({compile(clause.children[1]), names.size(), target.kind == Kind::list});
      for (const Expr& name : names) locals_.push_back(name.text);
    }
    Code element = compile(expr.children.front());
    locals_.resize(outer);
    return [clauses = std::move(clauses), element = std::move(element)](Frame& frame) {
      List results;
      return run_loops(frame, clauses, element, results) ? Term(std::move(results)) : Term();
    };
  }

  const Scope& scope_;
  std::vector<std::string> locals_;
};

}  // namespace

bool is_named_constant(std::string_view name) { return named_constants().contains(name); }
Term named_constant(std::string_view name) { return named_constants().find(name)->second; }

Term number_of(const Expr& literal) {
  const std::string& text = literal.text;
  if (literal.kind == Expr::Kind::integer) return Dim(std::stoll(text));
  Real real{};
  std::from_chars(text.data(), text.data() + text.size(), real.value);
  return real;
}

DType dtype_named_by(const Expr& string) {
  if (const std::optional<DType> dtype = dtype_named(string.text)) return *dtype;
  std::vector<std::string> names;
  for (int i = 1; i < kDTypeCount; ++i) names.emplace_back(name_of(static_cast<DType>(i)));
  const std::string hint =
      string.text == "double" ? "; did you mean 'float64'?" : suggestion(string.text, names);
  string.at.fail(fmt::format("unknown dtype '{}'{}", string.text, hint));
}

Code compile_expression(const Expr& expr, const Scope& scope, std::vector<std::string> locals) {
  return ExpressionCompiler(scope, std::move(locals)).compile(expr);
}

std::shared_ptr<const Code> compile_definition(const Scope::Entry& entry, const Scope& scope) {
  thread_local int depth = 0;
  if (entry.code) return entry.code;
  const Definition& definition = entry.definition;
  if (entry.is_being_compiled)
    definition.at.fail(fmt::format("'{}' is defined in terms of itself", definition.name));
  if (depth > limits::kNesting / 4)
    definition.at.fail(fmt::format("definitions nest more than {} deep", limits::kNesting / 4));
  const Assume compiling(entry.is_being_compiled, true);
  const Assume deeper(depth, depth + 1);
  ExpressionCompiler compiler(scope, definition.parameters.value_or(std::vector<std::string>()));
  return entry.code = std::make_shared<const Code>(compiler.compile(definition.body));
}

}  // namespace tenon
