#pragma once

#include "engine/rewrite/rewriter.h"

namespace tenon {

/// Where a matrix of more than `min_bytes` is stored beside its transpose, as exports of tied
/// embeddings have it, replaces one of the two with a Transpose of the other. Only a weight that
/// products alone use is replaced: runtimes fold such a Transpose when they load the model, or
/// make it part of the product.
Change merge_transposed_weights(Graph& graph, int64_t min_bytes, const AttemptOptions& how);

}  // namespace tenon
