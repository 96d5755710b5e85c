#pragma once

#include "engine/graph/graph.h"

namespace tenon {

/// A small graph reduced to what a picture of it needs. It holds no tensors.
struct Drawing {
  struct Box {
    /// "input", "constant", "op", "tagged" or "output".
    std::string_view kind;
    std::string label, caption, tooltip;
    /// The boxes that feed it, which all come before it.
    std::vector<size_t> sources;
  };
  std::vector<Box> boxes;
  /// The nodes that there was no room for.
  size_t omitted = 0;
};

/// The main block. A node with bodies is one box.
Drawing draw(const Graph& graph);

/// "2.5" for a scalar, the items of a short list of integers, else "float32[8,3]".
std::string constant_caption(const Tensor& constant);
/// "pads = [1, 1]" for each attribute but the bodies.
std::vector<std::string> attribute_lines(const Node& node);

}  // namespace tenon
