#include "engine/ops/meanings/decomposed.h"

#include <algorithm>
#include <bit>

#include "engine/ops/decomposition/builtins.h"
#include "engine/ops/decomposition/script.h"
#include "engine/support/assume.h"

namespace tenon::symbolic {
namespace {

using decomposition::Expression;
using decomposition::Statement;

/// What an expression of a decomposition gives. A truth is 0 or 1, and a string is its word.
struct Part {
  struct Number {
    Poly value;
    bool is_real = false;
  };
  std::optional<Number> number;
  std::optional<std::vector<Part>> list;
  Array array;

  Part() = default;
  Part(const Poly& value, bool is_real = false) : number({value, is_real}) {}
  Part(const Formula& truth) : Part(one_if(truth)) {}
  Part(std::vector<Part> items) : list(std::move(items)) {}
  Part(Array array) : array(std::move(array)) {}

  bool is_none() const { return !number && !list && !array; }
  const Poly& poly() const {
    if (!number) throw Unmodelled{"a decomposition that uses a tensor as a number"};
    return number->value;
  }
  int64_t integer() const {
    constexpr int64_t kLargest = 64;
    const std::optional<int64_t> known = path().enumerate(poly(), -kLargest, kLargest);
    if (!known) throw Unmodelled{"a decomposition with a list of unbounded length"};
    return *known;
  }
  const std::vector<Part>& items() const {
    if (!list) throw Unmodelled{"a decomposition that uses a tensor as a list"};
    return *list;
  }
  const Array& tensor() const {
    if (!array) throw Unmodelled{"a decomposition that uses a number as a tensor"};
    return array;
  }
};
using Parts = std::vector<Part>;

Array as_tensor(const Part& part, std::optional<DTypeVariable> dtype) {
  if (part.array || part.is_none()) return part.array;
  Polys numbers;
  bool is_real = false;
  for (const Part& item : part.list.value_or(Parts{part})) {
    numbers.push_back(item.poly());
    is_real |= item.number->is_real;
  }
  if (!dtype) dtype = is_real ? DType::float32 : DType::int64;
  if (is_real && !dtype->is_in(kFloats)) throw Unmodelled{"a fraction as an integer"};
  return array_of(*dtype, part.list ? Shape{std::ssize(numbers)} : Shape(), numbers);
}

Parts applied(const std::string& op, const Parts& operands,
              std::shared_ptr<AttributeValues> attributes, size_t count = 1) {
  const Schema& schema = *find_schema(op);
  std::vector<Application::Input> inputs(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].is_none()) continue;
    const Parameter* formal = schema.input(i);
    std::optional<DTypeVariable> dtype;
    if (formal && std::has_single_bit(formal->allowed[0])) dtype = formal->allowed[0];
    for (size_t k = 0; formal && k < operands.size(); ++k) {
      if (operands[k].array && schema.input(k) &&
          schema.input(k)->type_variable == formal->type_variable)
        dtype = operands[k].array->dtype;
    }
    inputs[i] = [array = as_tensor(operands[i], dtype)] { return array; };
  }
  Application call({op}, std::move(inputs), std::move(attributes), {count});
  call.run();
  Parts results;
  for (size_t i = 0; i < count; ++i) results.emplace_back(call.output(i));
  return results;
}

Part applied(const std::string& op, const Parts& operands) {
  return applied(op, operands, std::make_shared<AttributeValues>())[0];
}

Part cast_to(const Part& part, const DTypeVariable& dtype) {
  if (!part.array) return as_tensor(part, dtype);
  const auto attributes = std::make_shared<AttributeValues>();
  attributes->set("to", {AttributeSchema::Kind::integer, {}, dtype});
  return applied("Cast", {part}, attributes)[0];
}

Part combined(const std::string& op, const Part& left, const Part& right) {
  if (!left.number || !right.number) return applied(op, {left, right});
  const Poly &a = left.poly(), &b = right.poly();
  const bool is_real = left.number->is_real || right.number->is_real;
  if (op == "Equal" || op == "Less") return op == "Equal" ? a == b : a < b;
  if (op == "Greater" || op == "LessOrEqual") return op == "Greater" ? a > b : a <= b;
  if (op == "GreaterOrEqual") return a >= b;
  if (op == "Add" || op == "Sub" || op == "Mul")
    return {op == "Add" ? a + b : op == "Sub" ? a - b : a * b, is_real};
  if (is_real ? path().decide(b == 0) : !path().decide(b > 0 && (op == "Mod" ? true : a >= 0)))
    throw Unmodelled{"a decomposition that divides such numbers"};
  const Poly x = path().simplified(a), y = path().simplified(b);
  return {is_real ? x * power(y, -1) : op == "Mod" ? floor_mod(x, y) : floor_div(x, y), is_real};
}

/// One run of a procedure.
class Run {
 public:
  Run(Application& call, const decomposition::Procedure& procedure, Parts arguments)
      : variables(std::move(arguments)), call_(call) {
    variables.resize(procedure.variable_count);
  }

  Parts variables;

  std::optional<Parts> run(const std::vector<Statement>& statements) {
    using enum Statement::Kind;
    for (const Statement& statement : statements) {
      const std::vector<Expression>& expressions = statement.expressions;
      if (statement.kind == result) return values(expressions);
      if (statement.kind == shape) match_shape(statement);
      if (statement.kind == require) require_true(value(expressions[0]), statement.text);
      if (statement.kind == support && !decide(expressions[0]))
        throw Unmodelled{call_.op() + " " + statement.text};
      if (statement.kind == assignment) {
        const Parts given = results(expressions[0], statement.variables.size());
        for (size_t i = 0; i < given.size(); ++i) variables[statement.variables[i]] = given[i];
      } else if (statement.kind == branch) {
        if (auto given = run(decide(expressions[0]) ? statement.then : statement.otherwise))
          return given;
      }
    }
    return std::nullopt;
  }

 private:
  static void require_true(const Part& condition, const std::string& what) {
    if (!condition.array) return path().require(condition.poly() != 0, what);
    require_everywhere(
        condition.array->shape,
        [array = condition.array](const Index& index) { return integer_at(array, index) != 0; },
        what);
  }

  bool decide(const Expression& condition) { return path().decide(value(condition).poly() != 0); }

  void match_shape(const Statement& statement) {
    const Part tensor = variables[statement.variables[0]];
    if (tensor.is_none()) return;
    const Polys& shape = tensor.tensor()->shape;
    const std::string what = statement.text + " has its shape";
    path().require(shape.size() == statement.expressions.size(), what);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const Expression& stated = statement.expressions[axis];
      if (const Part wanted = value(stated); !wanted.is_none()) {
        path().require(wanted.poly() == shape[axis], what);
      } else if (stated.kind == Expression::Kind::variable) {
        variables[stated.variable] = shape[axis];
      }
    }
  }

  Parts values(std::span<const Expression> expressions) {
    Parts parts;
    for (const Expression& expression : expressions) {
      const bool spreads = expression.kind == Expression::Kind::spread;
      const Part part = value(spreads ? expression.operands[0] : expression);
      for (const Part& item : spreads ? part.items() : Parts{part}) parts.push_back(item);
    }
    return parts;
  }

  Parts results(const Expression& expression, size_t count) {
    if (expression.kind == Expression::Kind::op) return call_op(expression, count);
    if (expression.kind != Expression::Kind::procedure) return {value(expression)};
    return Run(call_, *expression.procedure, values(expression.operands))
        .run(expression.procedure->body)
        .value_or(Parts(count));
  }

  Parts call_op(const Expression& call, size_t count) {
    const Schema& schema = *find_schema(call.name);
    const auto attributes = std::make_shared<AttributeValues>();
    if (call.inherits_attributes) attributes->copy_from(call_.attributes());
    for (const std::string& name : attributes->names()) {
      if (!schema.attributes.contains(name)) attributes->unset(name);
    }
    const size_t inputs = call.operands.size() - call.attribute_names.size();
    for (size_t i = 0; i < call.attribute_names.size(); ++i) {
      const Expression& source = call.operands[inputs + i];
      const std::string& name = call.attribute_names[i];
      Setting setting{schema.attributes.at(name).kind};
      if (name == "to" && source.kind == Expression::Kind::attribute) {
        setting.dtype = call_.dtype(source.name);
      } else if (const Part given = value(source); !given.is_none()) {
        for (const Part& item : given.list.value_or(Parts{given}))
          setting.items.push_back(item.poly());
      } else {
        continue;
      }
      attributes->set(name, std::move(setting));
    }
    return applied(call.name, values(std::span(call.operands).first(inputs)), attributes, count);
  }

  Part attribute_value(const std::string& name) {
    const AttributeSchema& formal = call_.schema().attributes.at(name);
    if (!formal.fallback && !call_.has_attribute(name)) return {};
    if (formal.kind > AttributeSchema::Kind::string)
      throw Unmodelled{"the attribute " + name + " of " + call_.op()};
    return {call_.number(name), formal.kind == AttributeSchema::Kind::real};
  }

  static Part literal_value(const decomposition::Term& term) {
    if (const auto* text = term.as<std::string>()) return word(*text);
    if (const auto* real = term.as<double>()) return {Rational::near(*real), true};
    return term.is_none() ? Part() : Poly(term.integer());
  }

  static std::string text_of(const Part& part) {
    return text_of_word(part.poly().as_int64().value_or(-1)).value_or("");
  }

  Part builtin_value(std::string_view name, const Parts& x) {
    if (name == "given") return Formula(!x[0].is_none());
    if (name == "outputs") return Poly(call_.output_count());
    if (name == "stated") return Formula(call_.has_attribute(text_of(x[0])));
    if (name == "rank") return Poly(x[0].tensor()->rank());
    if (name == "dim") return x[0].tensor()->shape[axis_of(x[1].poly(), x[0].tensor()->rank())];
    if (name == "len")
      return x[0].array ? product_of(x[0].array->shape) : x[0].list.value_or(Parts()).size();
    if (name == "dtype") return word(name_of(x[0].tensor()->dtype.value()));
    if (name == "like") return cast_to(x[0], x[1].tensor()->dtype);
    if (name == "cast" && dtype_named(text_of(x[1])))
      return cast_to(x[0], *dtype_named(text_of(x[1])));
    if (name == "not") return x[0].array ? applied("Not", x) : Part(x[0].poly() == 0);
    if (name == "[]") return x[0].items()[axis_of(x[1].poly(), std::ssize(x[0].items()))];
    if (name == "reshape")
      return apply("Reshape", {x[0].tensor(), as_tensor(x[1], DType::int64)},
                   {{"allowzero", int64_t{1}}});
    Parts items;
    Formula found = false;
    if (name == "range") {
      for (int64_t i = 0, count = x[0].integer(); i < count; ++i) items.emplace_back(Poly(i));
      return items;
    }
    if (name != "in") throw Unmodelled{"the function " + std::string(name) + " of a decomposition"};
    for (const Part& item : x[1].items()) found = found || item.poly() == x[0].poly();
    return found;
  }

  Part logical(const Expression& expression, const char* op, bool settling) {
    Part left = value(expression.operands[0]);
    if (left.number && path().decide(left.poly() != 0) == settling) return left;
    const Part right = value(expression.operands[1]);
    return left.number ? right : applied(op, {left, right});
  }

  Part value(const Expression& expression) {
    using enum Expression::Kind;
    const std::vector<Expression>& operands = expression.operands;
    switch (expression.kind) {
      case literal: return literal_value(expression.literal);
      case variable: return variables[expression.variable];
      case attribute: return attribute_value(expression.name);
      case list: return values(operands);
      case comprehension: {
        Parts items = value(operands[0]).items();
        for (Part& item : items) {
          variables[expression.variable] = item;
          item = value(operands[1]);
        }
        return items;
      }
      case choice: return value(operands[decide(operands[0]) ? 1 : 2]);
      case both: return logical(expression, "And", false);
      case either: return logical(expression, "Or", true);
      case infix: {
        const Parts pair = values(operands);
        return combined(expression.name, pair[0], pair[1]);
      }
      case builtin: return builtin_value(expression.builtin->name, values(operands));
      default: return results(expression, 1).at(0);
    }
  }

  Application& call_;
};

}  // namespace

std::vector<Array> run_decomposition(const decomposition::Script& script, Application& call) {
  const Assume rounding(casts_only_round, true);
  const Schema& schema = call.schema();
  const size_t formals = schema.inputs.size();
  Parts inputs(std::max(formals, call.input_count()));
  for (size_t i = 0; i < call.input_count(); ++i) {
    if (call.has_input(i)) inputs[i] = call.input(i);
  }
  if (schema.input(formals)) {  // a variadic input is a list
    inputs[formals - 1] = Parts(inputs.begin() + static_cast<int64_t>(formals) - 1, inputs.end());
    inputs.resize(formals);
  }
  Run main(call, script.main, std::move(inputs));
  main.run(script.main.body);
  std::vector<Array> outputs;
  for (size_t i = 0; i < schema.outputs.size(); ++i)
    outputs.push_back(as_tensor(main.variables[formals + i], std::nullopt));
  return outputs;
}

}  // namespace tenon::symbolic
