#include "patterns/yaml/cost_reader.h"

#include "engine/ops/schema.h"
#include "engine/support/words.h"
#include "patterns/expression/compiler.h"

namespace tenon {
namespace {

constexpr const char* kRange = "a cost is a number from 0 up";

double cost_at(const Code& code, const Location& at, Graph& graph, NodeId id, int64_t extent) try {
  const Graph::Transaction undone(graph);
  const Match no_match;
  Draft draft(graph, graph[id].block);
  Context context(no_match, draft);
  context.dynamic_extent = extent;
  Frame frame{context, {GraphValue{graph[id].outputs.front(), id}}};
  const Term cost = context.scalar(code(frame));
  // Shapes that are not known leave only the general estimate.
  if (cost.is<Unknown>()) return work_of(graph, id, extent);
  const auto* real = cost.as<Real>();
  const double number =
      real ? real->value : static_cast<double>(context.integer(cost).value_or(-1));
  if (!(number >= 0 && number < 1e30)) at.fail(kRange);
  return number;
} catch (const Mistake& mistake) {
  at.fail(mistake.message);
} catch (const Declined& declined) {
  at.fail(declined.reason);
}

CostModel read_cost(const Yaml& yaml, const Scope& scope) {
  const Expr expr = yaml.expression();
  const Expr& digits =
      yaml.scalar.starts_with('-') && expr.children.size() == 1 ? expr.children[0] : expr;
  if (digits.kind == Expr::Kind::integer || digits.kind == Expr::Kind::real) {
    const double number = yaml.real();
    if (!(number >= 0 && number < 1e30)) yaml.at.fail(kRange);
    return [number](Graph&, NodeId) { return Cost{number, number}; };
  }
  return [code = compile_expression(expr, scope, {"node"}), at = yaml.at](Graph& graph, NodeId id) {
    return Cost::of([&](int64_t extent) { return cost_at(code, at, graph, id, extent); });
  };
}

}  // namespace

std::string read_op_name(const Yaml& op, const Scope& scope) {
  if (const auto qualified = scope.op_named_by(op.expression())) return *qualified;
  op.at.fail(fmt::format("unknown op '{}'{}", op.scalar, suggestion(op.scalar, standard_ops())));
}

CostModel read_costs(const Yaml& table, const Scope& scope, CostModel others) {
  std::map<std::string, CostModel> by_op;
  for (const auto& [op, cost] : table.entries())
    (op.scalar == "_" ? others : by_op[read_op_name(op, scope)]) = read_cost(cost, scope);
  return [by_op = std::move(by_op), others = std::move(others)](Graph& graph, NodeId id) {
    const auto found = by_op.find(graph[id].qualified_op());
    const CostModel& cost = found == by_op.end() ? others : found->second;
    return cost && !graph[id].outputs.empty() ? cost(graph, id) : Cost();
  };
}

}  // namespace tenon
