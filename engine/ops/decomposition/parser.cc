#include <algorithm>
#include <cctype>

#include "engine/ops/decomposition/builtins.h"
#include "engine/ops/decomposition/script.h"
#include "engine/ops/registry.h"
#include "engine/support/scanner.h"
#include "engine/support/words.h"

namespace tenon::decomposition {
namespace {

using Kind = Expression::Kind;

Expression combined(Kind kind, std::string name, Expression first) {
  Expression result{.kind = kind, .name = std::move(name)};
  result.operands.push_back(std::move(first));
  if (kind == Kind::builtin) result.builtin = find_builtin(result.name);
  return result;
}

Expression combined(Kind kind, std::string name, Expression first, Expression second) {
  Expression result = combined(kind, std::move(name), std::move(first));
  result.operands.push_back(std::move(second));
  return result;
}

class Parser {
 public:
  /// Without a schema the text is a library, whose attributes are those of whichever op uses it.
  Parser(const Source& source, const Schema* schema, Script& script)
      : in_(source, Scanner::Comments::hash), schema_(schema), script_(script) {}

  void read_procedures() {
    while (in_.accept_word("def")) {
      Procedure procedure{in_.word("the name of a function")};
      variables_.clear();
      in_.expect("(");
      in_.list_until(")", [&] { variables_.push_back(in_.word("the name of a parameter")); });
      procedure.parameter_count = variables_.size();
      in_procedure_ = true;
      procedure.body = block();
      in_procedure_ = false;
      procedure.variable_count = variables_.size();
      script_.procedures.push_back(std::move(procedure));  // only now, so that none recurses
    }
  }

  void read_main() {
    variables_.clear();
    assigned_.clear();
    for (const auto* parameters : {&schema_->inputs, &schema_->outputs}) {
      for (const Parameter& parameter : *parameters) variables_.push_back(parameter.name);
    }
    while (!in_.at_end()) script_.main.body.push_back(statement());
    script_.main.variable_count = variables_.size();
    for (const Parameter& output : schema_->outputs) {
      if (output.arity != Parameter::Arity::optional && !assigned_.contains(output.name))
        in_.fail_at(in_.offset(), fmt::format("nothing gives the output '{}'", output.name));
    }
  }

 private:
  std::vector<Statement> block() {
    const Scanner::Nested nested(in_);
    std::vector<Statement> statements;
    in_.expect("{");
    while (!in_.accept("}")) statements.push_back(statement());
    return statements;
  }

  Statement statement() {
    if (in_.accept_word("if")) return branch();
    if (in_.accept_word("require")) return refusal(Statement::Kind::require);
    if (in_.accept_word("support")) return refusal(Statement::Kind::support);
    if (in_procedure_ && in_.accept_word("return")) {
      Statement result{Statement::Kind::result};
      for (bool more = true; more; more = in_.accept(","))
        result.expressions.push_back(expression());
      return result;
    }
    const size_t at = in_.offset();
    std::vector<std::string> names = {in_.word("a statement")};
    if (in_.accept(":")) return shape(names[0], at);
    while (in_.accept(",")) names.push_back(in_.word("a name"));
    in_.expect("=");
    Statement assignment{Statement::Kind::assignment};
    assignment.expressions.push_back(expression());
    const Kind source = assignment.expressions[0].kind;
    if (names.size() > 1 && source != Kind::op && source != Kind::procedure)
      in_.fail_at(at, "only an op or a function gives several results");
    for (const std::string& name : names) assignment.variables.push_back(define(name));
    return assignment;
  }

  Statement branch() {
    const Scanner::Nested nested(in_);
    Statement result{Statement::Kind::branch};
    result.expressions.push_back(expression());
    result.then = block();
    if (!in_.accept_word("else")) return result;
    if (in_.accept_word("if")) {
      result.otherwise.push_back(branch());
    } else {
      result.otherwise = block();
    }
    return result;
  }

  Statement refusal(Statement::Kind kind) {
    Statement result{kind};
    result.expressions.push_back(expression());
    in_.expect(",");
    result.text = in_.quoted();
    return result;
  }

  /// A name by itself stands for the extent, if it has no value yet.
  Statement shape(const std::string& name, size_t at) {
    Statement result{.kind = Statement::Kind::shape, .variables = {lookup(name, at)}, .text = name};
    in_.expect("[");
    in_.list_until("]", [&] {
      Scanner ahead = in_;
      const std::string_view word = ahead.take(in_.next_word().size());
      if (word == "_") {
        in_ = ahead;
        result.expressions.push_back({Kind::literal});
        return;
      }
      if (!word.empty() && (ahead.at(",") || ahead.at("]"))) define(std::string(word));
      result.expressions.push_back(expression());
    });
    return result;
  }

  Expression expression() {
    const Scanner::Nested nested(in_);
    Expression condition = disjunction();
    if (!in_.accept("?")) return condition;
    Expression result = combined(Kind::choice, {}, std::move(condition), expression());
    in_.expect(":");
    result.operands.push_back(expression());
    return result;
  }

  /// Operators that group to the left nest as deeply as brackets do.
  template <class Step>
  Expression chain(Expression left, const Step& step) {
    const Scanner::Nested nested(in_);
    return step(left) ? chain(std::move(left), step) : std::move(left);
  }

  Expression logical(std::string_view word, Kind kind, Expression (Parser::*operand)()) {
    return chain((this->*operand)(), [&](Expression& left) {
      if (!in_.accept_word(word)) return false;
      left = combined(kind, {}, std::move(left), (this->*operand)());
      return true;
    });
  }
  Expression disjunction() { return logical("or", Kind::either, &Parser::conjunction); }
  Expression conjunction() { return logical("and", Kind::both, &Parser::comparison); }

  using Operators = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  bool accept_operator(Operators operators, Expression& left, Expression (Parser::*operand)()) {
    for (const auto& [symbol, op] : operators) {
      if (!in_.accept(symbol)) continue;
      left = combined(Kind::infix, std::string(op), std::move(left), (this->*operand)());
      return true;
    }
    return false;
  }

  Expression comparison() {
    if (in_.accept_word("not")) {
      const Scanner::Nested nested(in_);
      return combined(Kind::builtin, "not", comparison());
    }
    Expression left = sum();
    if (in_.accept_word("in")) return combined(Kind::builtin, "in", std::move(left), sum());
    if (accept_operator({{"!=", "Equal"}}, left, &Parser::sum))
      return combined(Kind::builtin, "not", std::move(left));
    accept_operator({{"==", "Equal"},
                     {"<=", "LessOrEqual"},
                     {">=", "GreaterOrEqual"},
                     {"<", "Less"},
                     {">", "Greater"}},
                    left, &Parser::sum);
    return left;
  }

  Expression sum() {
    return chain(product(), [&](Expression& left) {
      return accept_operator({{"+", "Add"}, {"-", "Sub"}}, left, &Parser::product);
    });
  }

  Expression product() {
    return chain(factor(), [&](Expression& left) {
      return accept_operator({{"*", "Mul"}, {"/", "Div"}, {"%", "Mod"}}, left, &Parser::factor);
    });
  }

  Expression factor() {
    if (in_.next_numeral().empty() && in_.accept("-")) {
      const Scanner::Nested nested(in_);
      return combined(Kind::infix, "Mul", factor(),
                      {.kind = Kind::literal, .literal = int64_t{-1}});
    }
    return chain(primary(), [&](Expression& left) {
      if (!in_.accept("[")) return false;
      left = combined(Kind::builtin, "[]", std::move(left), expression());
      in_.expect("]");
      return true;
    });
  }

  Expression primary() {
    const auto literal = [](Term term) {
      return Expression{.kind = Kind::literal, .literal = std::move(term)};
    };
    if (const std::string_view numeral = in_.next_numeral(); !numeral.empty())
      return is_integer_numeral(numeral) ? literal(in_.number<int64_t>())
                                         : literal(in_.number<double>());
    if (in_.at("\"")) return literal(in_.quoted());
    if (in_.accept_word("none")) return literal({});
    if (in_.accept("@")) return attribute();
    if (in_.accept("[")) return list();
    if (in_.accept("(")) {
      Expression inner = expression();
      in_.expect(")");
      return inner;
    }
    const size_t at = in_.offset();
    std::string name = in_.word("a value");
    while (in_.accept(".")) name += "." + in_.word("the name of an op");
    const bool is_variable = std::ranges::count(variables_, name) > 0;
    if (!in_.at("(") && (is_variable || !in_.at("<")))
      return {.kind = Kind::variable, .variable = lookup(name, at)};
    return std::isupper(static_cast<unsigned char>(name[name.rfind('.') + 1])) != 0
               ? op_call(std::move(name), at)
               : function_call(name, at);
  }

  Expression attribute() {
    const size_t at = in_.offset();
    std::string name = in_.word("the name of an attribute");
    if (schema_) require_attribute(*schema_, name, at);
    return {.kind = Kind::attribute, .name = std::move(name)};
  }

  void require_attribute(const Schema& schema, const std::string& name, size_t at) const {
    if (schema.attributes.contains(name)) return;
    std::vector<std::string> known;
    for (const auto& attribute : schema.attributes) known.push_back(attribute.first);
    in_.fail_at(
        at, fmt::format("{} has no attribute '{}'{}", schema.op, name, suggestion(name, known)));
  }

  Expression item() { return in_.accept("*") ? combined(Kind::spread, {}, sum()) : expression(); }

  /// A list, or `[for i in items: f(i)]`.
  Expression list() {
    Expression result{Kind::list};
    if (!in_.accept_word("for")) {
      in_.list_until("]", [&] { result.operands.push_back(item()); });
      return result;
    }
    const std::string name = in_.word("a name");
    if (!in_.accept_word("in")) in_.expected("'in'");
    result = combined(Kind::comprehension, {}, sum());
    in_.expect(":");
    result.variable = define(name);
    result.operands.push_back(expression());
    in_.expect("]");
    return result;
  }

  Expression op_call(std::string name, size_t at) {
    const Schema* schema = find_schema(name);
    const OpDefinition* definition = find_definition(name);
    if (!schema)
      in_.fail_at(at, fmt::format("unknown op '{}'{}", name, suggestion(name, standard_ops())));
    if (!definition || definition->is_random || definition->has(Trait::control_flow))
      in_.fail_at(at, fmt::format("a decomposition cannot use {}", name));
    Expression call{.kind = Kind::op, .name = std::move(name)};
    std::vector<Expression> attributes;
    if (in_.accept("<")) {
      in_.list_until(">", [&] {
        if (in_.accept("...")) {
          call.inherits_attributes = true;
          return;
        }
        const size_t name_at = in_.offset();
        call.attribute_names.push_back(in_.word("the name of an attribute"));
        require_attribute(*schema, call.attribute_names.back(), name_at);
        in_.expect("=");
        const Scanner::Nested nested(in_);
        attributes.push_back(sum());
      });
    }
    in_.expect("(");
    in_.list_until(")", [&] { call.operands.push_back(item()); });
    std::ranges::move(attributes, std::back_inserter(call.operands));
    return call;
  }

  Expression function_call(const std::string& name, size_t at) {
    Expression call{.kind = Kind::builtin, .builtin = find_builtin(name)};
    std::vector<std::string> known;
    for (const Builtin& builtin : builtins()) known.emplace_back(builtin.name);
    for (const Procedure& procedure : script_.procedures) {
      known.push_back(procedure.name);
      if (procedure.name == name) call = {.kind = Kind::procedure, .procedure = &procedure};
    }
    if (!call.builtin && !call.procedure)
      in_.fail_at(at, fmt::format("unknown function '{}'{}", name, suggestion(name, known)));
    in_.expect("(");
    in_.list_until(")", [&] { call.operands.push_back(expression()); });
    const size_t count =
        call.builtin ? call.builtin->argument_count : call.procedure->parameter_count;
    if (call.operands.size() != count)
      in_.fail_at(
          at, fmt::format("'{}' takes {} arguments, not {}", name, count, call.operands.size()));
    return call;
  }

  size_t lookup(const std::string& name, size_t at) const {
    const auto found = std::ranges::find(variables_, name);
    if (found == variables_.end())
      in_.fail_at(at, fmt::format("unknown name '{}'{}", name, suggestion(name, variables_)));
    return found - variables_.begin();
  }

  size_t define(const std::string& name) {
    assigned_.insert(name);
    if (std::ranges::count(variables_, name) == 0) variables_.push_back(name);
    return lookup(name, 0);
  }

  Scanner in_;
  const Schema* schema_;
  Script& script_;
  std::vector<std::string> variables_;
  std::set<std::string> assigned_;
  bool in_procedure_ = false;
};

}  // namespace

void parse_script(const Source& library, const Source& text, const Schema& schema, Script& script) {
  Parser(library, nullptr, script).read_procedures();
  Parser parser(text, &schema, script);
  parser.read_procedures();
  parser.read_main();
}

}  // namespace tenon::decomposition
