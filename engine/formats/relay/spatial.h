#pragma once

#include "engine/formats/relay/invocation.h"

/// What the importers of ops with layouts and windows share.
namespace tenon::relay {

/// The layout of the data, from `attribute`, and that of the result.
Layouts data_layouts(Invocation& call, std::string_view attribute, size_t spatial_rank);

/// From a layout to the plain one, and back.
ValueId unpack(Invocation& call, ValueId value, const Layout& layout);
ValueId pack(Invocation& call, ValueId value, const Layout& layout);
Steps checked_packing(const Layout& layout, const Dims& plain);

/// A node on plain operands that remembers its layouts for the writer. Its result is plain too.
ValueId node_with_layouts(Invocation& call, const Layouts& layouts, NodeInfo node, Values inputs);

/// One number stands for all axes, and for padding one a side stands for both sides.
Ints per_axis(Invocation& call, std::string_view name, size_t count,
              std::optional<Ints> fallback = {});

/// ONNX's strides, pads and dilations.
Attributes window_attributes(Invocation& call, size_t rank);

}  // namespace tenon::relay
