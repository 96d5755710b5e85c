#include "engine/ops/decomposition/execution.h"

#include <algorithm>

#include "engine/ops/decomposition/builtins.h"
#include "engine/support/limits.h"

namespace tenon::decomposition {
namespace {

template <class T, class Convert>
std::vector<T> converted_items(const Term& list, Convert convert) {
  std::vector<T> items;
  for (const Term& item : list.items()) items.push_back(static_cast<T>(std::invoke(convert, item)));
  return items;
}

const std::string& text_of(const Term& term) {
  if (!term.as<std::string>()) fail<InvalidOp>("its decomposition needs a string");
  return *term.as<std::string>();
}

Attribute to_attribute(const Term& term, AttributeSchema::Kind kind) {
  using Formal = AttributeSchema::Kind;
  switch (kind) {
    case Formal::integer: return term.integer();
    case Formal::real: return static_cast<float>(term.number());
    case Formal::string: return text_of(term);
    case Formal::integers: return converted_items<int64_t>(term, &Term::integer);
    case Formal::reals: return converted_items<float>(term, &Term::number);
    case Formal::strings: return converted_items<std::string>(term, text_of);
    default:
      if (!term.as<Tensor>()) fail<Unsupported>("its decomposition needs a constant");
      return *term.as<Tensor>();
  }
}

Dim known_extent(const Term& term) {
  if (!term.is_tensor()) return term.integer();
  const std::optional<Dims> values = term.type().values;
  return values && values->size() == 1 ? values->front() : Dim::unknown();
}

/// One run of a procedure.
class Frame {
 public:
  Frame(Emitter& emitter, int64_t& steps, const Procedure& procedure, Terms arguments)
      : variables(std::move(arguments)),
        emit_(emitter),
        steps_(steps),
        is_main_(procedure.name.empty()) {
    if (++depth > limits::kNesting) {
      --depth;
      fail<LimitExceeded>("the calls in its decomposition nest more than {} deep",
                          limits::kNesting);
    }
    variables.resize(procedure.variable_count);
  }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() { --depth; }

  Terms variables;

  /// What a `return` among them gave.
  std::optional<Terms> run(const std::vector<Statement>& statements) {
    for (const Statement& statement : statements) {
      switch (statement.kind) {
        case Statement::Kind::assignment: assign(statement); break;
        case Statement::Kind::shape: match_extents(statement); break;
        case Statement::Kind::require:
        case Statement::Kind::support: refuse_unless_true(statement); break;
        case Statement::Kind::result: return values(statement.expressions);
        case Statement::Kind::branch:
          if (auto results =
                  run(decide(statement.expressions[0]) ? statement.then : statement.otherwise))
            return results;
      }
    }
    return std::nullopt;
  }

 private:
  /// An op is not asked for last results that only become outputs which the node lacks.
  bool is_unwanted_output(size_t variable) const {
    const Schema& schema = *emit_.call.schema();
    const size_t first = schema.inputs.size();
    return is_main_ && variable >= first + emit_.call.output_count() &&
           variable < first + schema.outputs.size();
  }

  void assign(const Statement& statement) {
    size_t count = statement.variables.size();
    const Expression& source = statement.expressions[0];
    while (source.kind == Expression::Kind::op && count > 1 &&
           is_unwanted_output(statement.variables[count - 1]))
      --count;
    Terms given = results(source, count);
    for (size_t i = 0; i < given.size(); ++i)
      variables[statement.variables[i]] = std::move(given[i]);
  }

  /// What is still open is asked again on the actual operands. A graph cannot ask, and need not
  /// for a `require`, which any valid node meets.
  void refuse_unless_true(const Statement& statement) {
    const Truth holds = value(statement.expressions[0]).truth();
    if (statement.kind == Statement::Kind::require) {
      if (holds == false) throw InvalidOp(statement.text);
    } else if (!holds.value_or(!emit_.is_building())) {
      fail<Unsupported>("Tenon lacks {} {}", emit_.call.node().qualified_op(), statement.text);
    }
  }

  void match_extents(const Statement& statement) {
    Term& tensor = variables[statement.variables[0]];
    if (tensor.is_none()) return;
    const size_t rank = statement.expressions.size();
    const Dims shape = tensor.type().shape.value_or(Dims(rank));
    if (shape.size() != rank) {
      fail<InvalidOp>("'{}' has the shape {}, but must have rank {}", statement.text,
                      to_string(shape), rank);
    }
    if (auto* symbolic = std::get_if<Symbolic>(&tensor)) symbolic->type.shape = shape;
    for (size_t axis = 0; axis < rank; ++axis) {
      const Expression& stated = statement.expressions[axis];
      const Term wanted = value(stated);
      if (!wanted.is_none() && differ(known_extent(wanted), shape[axis])) {
        fail<InvalidOp>("'{}' has the shape {}, but axis {} must have the extent {}",
                        statement.text, to_string(shape), axis, to_string(known_extent(wanted)));
      }
      if (stated.kind == Expression::Kind::variable &&
          (wanted.is_none() || shape[axis].is_number()))
        variables[stated.variable] = emit_.extent(tensor, static_cast<int64_t>(axis));
    }
  }

  bool decide(const Expression& condition) {
    const Truth holds = value(condition).truth();
    if (!holds) fail<Unsupported>("its decomposition has a condition that the types do not decide");
    return *holds;
  }

  void spend(size_t steps) {
    steps_ += static_cast<int64_t>(steps);
    if (steps_ > limits::kExpressionSteps)
      fail<LimitExceeded>("its decomposition takes more than {} steps", limits::kExpressionSteps);
  }

  Terms values(std::span<const Expression> expressions) {
    Terms terms;
    terms.reserve(expressions.size());
    for (const Expression& expression : expressions) {
      if (expression.kind == Expression::Kind::spread) {
        std::ranges::move(value(expression.operands[0]).items(), std::back_inserter(terms));
      } else {
        terms.push_back(value(expression));
      }
    }
    spend(terms.size());
    return terms;
  }

  Terms results(const Expression& expression, size_t count) {
    if (expression.kind == Expression::Kind::op) return call_op(expression, count);
    if (expression.kind != Expression::Kind::procedure) return values({&expression, 1});
    const Procedure& procedure = *expression.procedure;
    Terms given = Frame(emit_, steps_, procedure, values(expression.operands))
                      .run(procedure.body)
                      .value_or(Terms(1));
    if (given.size() != count)
      fail<InvalidOp>("'{}' gives {} results, not {}", procedure.name, given.size(), count);
    return given;
  }

  Terms call_op(const Expression& call, size_t count) {
    const Schema& schema = *find_schema(call.name);
    NodeInfo node = op_named(call.name);
    for (const auto& [name, own] : emit_.call.node().attributes) {
      if (call.inherits_attributes && schema.attributes.contains(name)) node.attributes[name] = own;
    }
    const size_t input_count = call.operands.size() - call.attribute_names.size();
    for (size_t i = 0; i < call.attribute_names.size(); ++i) {
      const std::string& name = call.attribute_names[i];
      const Term given = value(call.operands[input_count + i]);
      if (!given.is_none())
        node.attributes[name] = to_attribute(given, schema.attributes.at(name).kind);
    }
    return emit_.apply(std::move(node), values(std::span(call.operands).first(input_count)), count);
  }

  /// `settling` is the value of one operand that makes the other needless.
  Term logical(const Expression& expression, const char* op, bool settling) {
    Term left = value(expression.operands[0]);
    if (left.is_number() && left.truth() == settling) return left;
    Term right = value(expression.operands[1]);
    if (left.is_number()) return right;
    if (right.is_number()) return right.truth() == settling ? right : left;
    return emit_.op(op, {std::move(left), std::move(right)});
  }

  /// A list holds no lists, so that its size is bounded by the steps that made it.
  static Term flat_list(Terms items) {
    if (std::ranges::any_of(items, &Term::as<Terms>))
      fail<InvalidOp>("its decomposition puts a list in a list");
    return items;
  }

  Term mapped_list(const Expression& expression) {
    Terms items = value(expression.operands[0]).items();
    for (Term& item : items) {
      variables[expression.variable] = std::move(item);
      item = value(expression.operands[1]);
    }
    return flat_list(std::move(items));
  }

  Term value(const Expression& expression) {
    using enum Expression::Kind;
    const std::vector<Expression>& operands = expression.operands;
    spend(1);
    switch (expression.kind) {
      case literal: return expression.literal;
      case variable: return variables[expression.variable];
      case attribute: {
        const std::optional<Attribute> given = emit_.call.find_attribute(expression.name);
        return given ? from_attribute(*given) : Term();
      }
      case list: return flat_list(values(operands));
      case comprehension: return mapped_list(expression);
      case choice: return value(operands[decide(operands[0]) ? 1 : 2]);
      case both: return logical(expression, "And", false);
      case either: return logical(expression, "Or", true);
      case infix: {
        Terms pair = values(operands);
        return emit_.infix(expression.name, std::move(pair[0]), std::move(pair[1]));
      }
      case builtin: return expression.builtin->call(emit_, values(operands));
      default: return std::move(results(expression, 1).front());
    }
  }

  static inline thread_local int depth = 0;
  Emitter& emit_;
  int64_t& steps_;
  bool is_main_;
};

}  // namespace

Terms execute(const Script& script, Emitter& emitter, Terms inputs) {
  const Schema& schema = *emitter.call.schema();
  const size_t formals = schema.inputs.size();
  if (schema.input(formals)) {  // a variadic input is a list
    inputs.resize(std::max(inputs.size(), formals - 1));
    Terms rest(inputs.begin() + static_cast<int64_t>(formals) - 1, inputs.end());
    inputs.resize(formals);
    inputs.back() = std::move(rest);
  }
  inputs.resize(formals);
  int64_t steps = 0;
  Frame frame(emitter, steps, script.main, std::move(inputs));
  frame.run(script.main.body);
  Terms outputs;
  for (size_t i = 0; i < emitter.call.output_count(); ++i) {
    if (i >= schema.outputs.size() || frame.variables[formals + i].is_none())
      fail<Unsupported>("Tenon lacks output {} of {}", i, schema.op);
    outputs.push_back(emitter.tensor(std::move(frame.variables[formals + i])));
  }
  return outputs;
}

}  // namespace tenon::decomposition
