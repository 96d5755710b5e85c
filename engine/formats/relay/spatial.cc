#include "engine/formats/relay/spatial.h"

#include "engine/support/error.h"

namespace tenon::relay {

Layouts data_layouts(Invocation& call, std::string_view attribute, size_t spatial_rank) {
  const std::string plain = plain_data_layout(spatial_rank);
  const std::string data = call.text(attribute, plain);
  const std::string out = call.text("out_layout", "");
  return {Layout(data, plain), Layout(out.empty() ? data : out, plain)};
}

ValueId unpack(Invocation& call, ValueId value, const Layout& layout) {
  return call.rearrange(value, layout.unpacking(call.shape(value)));
}

Steps checked_packing(const Layout& layout, const Dims& plain) {
  std::optional<Steps> steps = layout.packing(plain);
  if (!steps) {
    fail<InvalidOp>("the blocks of {} do not divide the shape {}", layout.name(), to_string(plain));
  }
  return std::move(*steps);
}

ValueId pack(Invocation& call, ValueId value, const Layout& layout) {
  return call.rearrange(value, checked_packing(layout, call.shape(value)));
}

ValueId node_with_layouts(Invocation& call, const Layouts& layouts, NodeInfo node, Values inputs) {
  node.origin = std::make_shared<Layouts>(layouts);
  return call.node(std::move(node), std::move(inputs), 1).front();
}

Ints per_axis(Invocation& call, std::string_view name, size_t count, std::optional<Ints> fallback) {
  const Ints given = call.integers(name, std::move(fallback));
  const bool is_symmetric = name == "padding" && 2 * given.size() == count;
  if (given.size() != 1 && given.size() != count && !is_symmetric) {
    fail<InvalidOp>("attribute '{}' has {} numbers, not {}", name, given.size(), count);
  }
  Ints numbers;
  for (size_t i = 0; i < count; ++i) numbers.push_back(given[i % given.size()]);
  return numbers;
}

Attributes window_attributes(Invocation& call, size_t rank) {
  Attributes attributes{{"strides", per_axis(call, "strides", rank, Ints{1})},
                        {"pads", per_axis(call, "padding", 2 * rank, Ints{0})}};
  const Ints dilations = per_axis(call, "dilation", rank, Ints{1});
  if (dilations != Ints(rank, 1)) attributes["dilations"] = dilations;
  return attributes;
}

}  // namespace tenon::relay
