#include "engine/rewrite/transposed_weights.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "engine/ops/builder.h"
#include "engine/ops/registry.h"
#include "engine/rewrite/change.h"
#include "engine/rewrite/storage.h"
#include "engine/support/hash.h"
#include "engine/support/interrupt.h"

namespace tenon {
namespace {

bool is_dense_matrix(const Graph& graph, ValueId id) {
  const Value& value = graph[id];
  return value.alive && value.constant && value.block == BlockId::main && !value.uses.empty() &&
         value.constant.rank() == 2 && is_computable(value.constant.dtype()) &&
         !is_sparse(graph, id);
}

bool only_products_use(const Graph& graph, ValueId id) {
  return std::ranges::all_of(graph[id].uses, [&](Use use) {
    const OpDefinition* definition = find_definition(graph[use.node]);
    return definition && definition->multiply_adds;
  });
}

/// Of the type and some scattered elements of a matrix, or of its transpose without making it.
uint64_t sample_hash(const Tensor& matrix, bool transposed) {
  constexpr uint64_t kSamples = 64;
  const uint64_t rows = matrix.shape()[transposed ? 1 : 0];
  const uint64_t columns = matrix.shape()[transposed ? 0 : 1];
  uint64_t hash = mix(mix(index_of(matrix.dtype()), rows), columns);
  for (uint64_t i = 0; i < kSamples; ++i) {
    const uint64_t row = mix(1, i) % rows, column = mix(2, i) % columns;
    const uint64_t at = transposed ? column * rows + row : row * columns + column;
    hash = mix(hash, std::bit_cast<uint64_t>(matrix.at(static_cast<int64_t>(at))));
  }
  matrix.page_out();
  return hash;
}

void replace_with_transpose(Graph& graph, ValueId weight, ValueId source, const AttemptOptions& how,
                            Change& change) {
  Graph::Transaction transaction(graph);
  const ValueId flipped = Builder(graph).op("Transpose", {source}, {{"perm", Shape{1, 0}}});
  const NodeId node = graph[flipped].producer;
  if (how.legality && (*how.legality)(graph, node, how.opset)) return;
  graph.edit(flipped).name = graph[weight].name;
  redirect(graph, weight, flipped, change);
  sweep(graph, {weight}, change);
  change.added.push_back(node);
  transaction.commit();
}

}  // namespace

Change merge_transposed_weights(Graph& graph, int64_t min_bytes, const AttemptOptions& how) {
  // Copies of one matrix share an entry. Those that stay are merged with each other later.
  std::unordered_map<uint64_t, ValueId> kept;
  std::vector<ValueId> replaceable;
  for (size_t slot = 0; slot < graph.value_slots(); ++slot) {
    const auto id = static_cast<ValueId>(slot);
    if (!is_dense_matrix(graph, id) || stored_bytes(graph, id) <= min_bytes) continue;
    if (only_products_use(graph, id)) {
      replaceable.push_back(id);
    } else {
      kept.emplace(sample_hash(graph[id].constant, false), id);
    }
  }
  Change change;
  for (const ValueId id : replaceable) {
    poll_interrupt();
    const Tensor matrix = graph[id].constant;
    const uint64_t own = sample_hash(matrix, false);
    const auto source = kept.find(sample_hash(matrix, true));
    if (!kept.contains(own) && source != kept.end() &&
        apply_op("Transpose", {graph[source->second].constant}) == matrix) {
      replace_with_transpose(graph, id, source->second, how, change);
    } else {
      kept.emplace(own, id);
    }
  }
  change.bytes_added = 0;  // what this saves is not for other rewrites to spend
  return change;
}

}  // namespace tenon
