#include "engine/ops/decomposition/stated_shapes.h"

#include <algorithm>

#include "engine/ops/decomposition/builtins.h"
#include "engine/ops/defs/common/draws.h"

namespace tenon::decomposition {
namespace {

class ShapeProposer {
 public:
  ShapeProposer(OperandDraw& draw, const Schema& schema) : draw_(draw), schema_(schema) {}

  void propose(const std::vector<Statement>& statements) {
    for (const Statement& statement : statements) {
      if (statement.kind == Statement::Kind::shape) propose_shape(statement);
      if (statement.kind == Statement::Kind::assignment && statement.variables.size() == 1)
        formulas_.try_emplace(statement.variables[0], &statement.expressions[0]);
      propose(statement.then);
      propose(statement.otherwise);
    }
  }

 private:
  static constexpr int64_t kLargestExtent = 1 << 10;

  bool is_operand(size_t variable) const {
    return variable < schema_.inputs.size() && draw_.has(variable);
  }

  void propose_shape(const Statement& statement) {
    const size_t input = statement.variables[0];
    if (!is_operand(input)) return;
    const std::vector<Expression>& stated = statement.expressions;
    const Shape known = draw_.known(input).value_or(Shape());
    Shape shape;
    for (size_t axis = 0; axis < stated.size(); ++axis) {
      const int64_t wish = known.size() == stated.size() ? known[axis] : draw_.random.extent();
      shape.push_back(std::clamp<int64_t>(extent(stated[axis], wish), 0, kLargestExtent));
    }
    draw_.operand(input, std::move(shape));
  }

  /// A name or an attribute that is still open becomes `wish`, and so does what is not understood.
  int64_t extent(const Expression& expression, int64_t wish) {
    using enum Expression::Kind;
    switch (expression.kind) {
      case literal: return expression.literal.as<int64_t>() ? expression.literal.integer() : wish;
      case variable: return named_extent(expression.variable, wish);
      case attribute: return attribute_extent(expression.name, wish);
      case infix: return arithmetic(expression, wish);
      case builtin:
        return expression.builtin == find_builtin("dim") ? axis_extent(expression, wish) : wish;
      default: return wish;
    }
  }

  int64_t named_extent(size_t variable, int64_t wish) {
    const auto [entry, is_new] = extents_.try_emplace(variable, wish);
    const auto formula = formulas_.find(variable);
    if (is_new && formula != formulas_.end()) entry->second = extent(*formula->second, wish);
    return entry->second;
  }

  int64_t attribute_extent(const std::string& name, int64_t wish) {
    const auto formal = schema_.attributes.find(name);
    const bool is_integer =
        formal != schema_.attributes.end() && formal->second.kind == AttributeSchema::Kind::integer;
    return is_integer ? draw_.set(name, wish) : wish;
  }

  int64_t axis_extent(const Expression& call, int64_t wish) {
    const Expression& tensor = call.operands[0];
    if (tensor.kind != Expression::Kind::variable || !is_operand(tensor.variable)) return wish;
    const int64_t axis = extent(call.operands[1], 0);
    return drawn_extent(draw_.data(tensor.variable), axis);
  }

  int64_t arithmetic(const Expression& expression, int64_t wish) {
    const auto operand = [&](size_t i) {
      return std::clamp(extent(expression.operands[i], draw_.random.integer(1, 3)), -kLargestExtent,
                        kLargestExtent);
    };
    const int64_t a = operand(0), b = operand(1);
    if (expression.name == "Add") return a + b;
    if (expression.name == "Sub") return a - b;
    if (expression.name == "Mul") return a * b;
    return expression.name == "Div" && b != 0 ? a / b : wish;
  }

  OperandDraw& draw_;
  const Schema& schema_;
  std::map<size_t, int64_t> extents_;
  std::map<size_t, const Expression*> formulas_;
};

}  // namespace

void draw_stated_shapes(OperandDraw& draw, const Script& script, const Schema& schema) {
  ShapeProposer(draw, schema).propose(script.main.body);
}

}  // namespace tenon::decomposition
