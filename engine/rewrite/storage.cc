#include "engine/rewrite/storage.h"

#include <algorithm>

#include "engine/formats/onnx/origins.h"
#include "engine/graph/footprint.h"

namespace tenon {
namespace {

constexpr int64_t kBytesOfShortString = 4;

/// The message that the writer puts back for a sparse constant, or null.
const std::string* sparse_message(const Graph& graph, ValueId id) {
  using namespace onnx_format;
  const Value& value = graph[id];
  if (!value.constant) return nullptr;
  if (value.producer != NodeId::none) {
    const auto* origin = origin_as<NodeOrigin>(graph[value.producer].origin);
    return origin && origin->densified ? &origin->rest : nullptr;
  }
  const auto* origin = origin_as<ValueOrigin>(value.origin);
  return origin && origin->densified && origin->initializer ? &origin->initializer->rest : nullptr;
}

}  // namespace

bool is_sparse(const Graph& graph, ValueId id) { return sparse_message(graph, id) != nullptr; }

int64_t stored_bytes(const Graph& graph, ValueId constant) {
  if (const std::string* message = sparse_message(graph, constant)) return std::ssize(*message);
  const Tensor& tensor = graph[constant].constant;
  return tensor.dtype() == DType::string ? kBytesOfShortString * tensor.size()
                                         : std::ssize(tensor.bytes());
}

double bytes_if_stored(const Type& type) {
  if (type.kind != Type::Kind::tensor || type.dtype == DType::undefined || !type.static_shape())
    return INFINITY;
  return type.dtype == DType::string ? kBytesOfShortString * estimated_elements(type, 0)
                                     : known_bytes(type);
}

bool is_weight(const Value& value) {
  return value.constant && value.constant.size() > Type::kMaxValues;
}

Packing::Packing(const Graph& graph, ValueId constant) {
  const Tensor& tensor = graph[constant].constant;
  // A mask is boolean by nature, not to save room.
  if (!is_weight(graph[constant]) || tensor.dtype() == DType::boolean) return;
  bits_ =
      8 * static_cast<double>(stored_bytes(graph, constant)) / static_cast<double>(tensor.size());
}

void Packing::include(Packing other) { bits_ = std::min(bits_, other.bits_); }

bool Packing::is_undone_by(const Type& result) const {
  return bit_width(result.dtype) > bits_ && estimated_elements(result, 1) > Type::kMaxValues;
}

}  // namespace tenon
