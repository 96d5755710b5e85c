#include "patterns/yaml/example_reader.h"

#include "engine/formats/model_file.h"
#include "engine/graph/order.h"
#include "engine/ops/function.h"

namespace tenon {

Model read_example(const RuleDefinition& rule, const Source& text) {
  Model model = parse_model(text, {.stand_ins = true, .opset = rule.scope->opset});
  declare_ops(model.graph, ops_in_sight(rule));
  for (const NodeId id : order_with_bodies(model.graph)) {
    if (!rule.move.empty() && model.graph[id].name.starts_with(kTagPrefix))
      model.graph.edit(id).tagged = true;
  }
  return model;
}

}  // namespace tenon
