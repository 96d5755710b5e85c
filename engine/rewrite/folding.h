#pragma once

#include "engine/graph/graph.h"
#include "engine/support/result.h"

namespace tenon {

/// An op applied to constants. An empty tensor is an omitted input.
struct Fold {
  NodeInfo node;
  std::vector<Tensor> inputs;
  std::vector<Tensor> results;
};

/// Evaluates an op on constants. It is `unsupported` if the op is unknown, random or never folded,
/// and past the `limit` if the results would take more than `room` bytes.
///
/// The check runs on the SIMD kernels, so they cannot vouch for a fold. Small folds are computed by
/// the scalar reference kernels, and large ones are compared with them on a sample.
Result<Fold> fold(const NodeInfo& node, std::vector<Tensor> inputs, size_t output_count,
                  double room);

int64_t total_bytes(const std::vector<Tensor>& tensors);

bool agrees_with_reference(const Fold& fold);

/// Whether a result left the range of its dtype, as opposed to being infinite in any precision.
bool overflows(const Fold& fold);
/// Whether some element of a result was too small for its dtype to hold well; or every element,
/// which in float16 may also be every element of one channel.
bool underflows(const Fold& fold);
bool underflows_entirely(const Fold& fold);

}  // namespace tenon
