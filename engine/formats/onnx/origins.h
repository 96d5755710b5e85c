#pragma once

#include <filesystem>
#include <set>

#include "engine/graph/model.h"

// What the reader leaves for the writer. A `rest` is a serialised message less all that the Model
// holds, so doc strings, metadata and fields newer than Tenon come back without being understood.

namespace tenon::onnx_format {

/// A message in one of a graph's lists, without its name.
struct Listing {
  size_t position;
  std::string rest;
};

struct ValueOrigin : Origin {
  /// ValueInfoProtos.
  std::optional<Listing> input, value_info;
  /// A TensorProto, or the whole SparseTensorProto from which `densified` was made.
  std::optional<Listing> initializer;
  Tensor densified;
  /// An optional output that the node leaves out.
  bool omitted = false;
};

/// Shared by all nodes that differ only in op, names and operands.
struct NodeOrigin : Origin {
  /// With all attributes, in their order, but without subgraphs or tensor data.
  std::string rest;
  int opset = 0;
  /// Those that `rest` holds whole.
  Attributes attributes;
  /// What a Constant's `sparse_value`, which `rest` holds, became.
  Tensor densified;
  /// Only if one of them is a kept name (kept_names.h). Such an origin is not shared.
  std::vector<std::string> input_names;
};

struct PortOrigin : Origin {
  std::string rest;
};

struct BlockOrigin : Origin {
  std::string rest;
  /// The value_info of names that the block does not define, names included.
  std::vector<Listing> other_value_info;
  /// The names in the training graphs, which no new value may take.
  std::set<std::string> reserved_names;
};

struct FunctionOrigin : Origin {
  std::string rest;
};

struct ModelOrigin : Origin {
  std::string rest;
  int opset = 0;
  /// In canonical form; empty if there was none.
  std::filesystem::path file;
  std::vector<std::filesystem::path> data_files;
};

/// Null if there is no origin, or if it is another format's.
template <class Kind>
const Kind* origin_as(const OriginPtr& origin) {
  return dynamic_cast<const Kind*>(origin.get());
}

}  // namespace tenon::onnx_format
