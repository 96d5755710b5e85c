#include "engine/ops/builder.h"

#include "engine/ops/infer.h"
#include "engine/ops/opset.h"

namespace tenon {

std::vector<ValueId> Builder::node(NodeInfo info, std::vector<ValueId> inputs,
                                   size_t output_count) {
  while (!inputs.empty() && inputs.back() == ValueId::none) inputs.pop_back();
  const NodeId id = graph_.add_node(std::move(info), std::move(inputs), output_count, block_);
  if (graph_[id].version != 0) lift_node(graph_, id);
  try_infer_new_node(graph_, id).or_raise();
  return graph_[id].outputs;
}

}  // namespace tenon
