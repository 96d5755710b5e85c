#include "engine/formats/relay/same_ops.h"

#include <algorithm>

namespace tenon::relay {

std::string Convolution::relay(size_t spatial_rank) const {
  return fmt::format("conv{}d{}", spatial_rank, is_transposed ? "_transpose" : "");
}

const Convolution* convolution_of(std::string_view onnx) {
  const Convolution* found = std::ranges::find(kConvolutions, onnx, &Convolution::onnx);
  return found != std::end(kConvolutions) ? found : nullptr;
}

void require_same_lrn(int64_t rank, int64_t size) {
  if (rank != 4 || size % 2 != 1)
    fail<Unsupported>("Relay defines it only for 4 axes and an odd size");
}

void require_same_padding(const Dims& shape, const std::vector<int64_t>& pads,
                          std::string_view mode) {
  if (mode == "constant") return;
  if (mode != "edge" && mode != "reflect") fail<Unsupported>("Relay has no pad mode \"{}\"", mode);
  for (size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] < 0)
      fail<Unsupported>("it crops in mode \"{}\", where Relay and ONNX disagree", mode);
    if (mode == "reflect" && pads[i] > 0 && less(pads[i], shape[i % shape.size()]) == false) {
      fail<Unsupported>("it reflects more than there is, which Relay does not define");
    }
  }
}

void require_same_windows(const Call& pool) {
  if (pool.integer("ceil_mode") == 0 || !pool.shape(0)) return;
  const std::vector<int64_t> kernel = pool.integers("kernel_shape");
  const std::vector<int64_t> pads = pool.integers("pads");
  for (size_t i = 0; i < kernel.size(); ++i) {
    const int64_t stride = pool.integers("strides")[i];
    const Dim reach = (Dim(kernel[i]) - 1) * pool.integers("dilations")[i] + 1;
    const Dim end = (*pool.shape(0))[2 + i] + pads[i];
    const Dim last_start = ceil_div(end + pads[kernel.size() + i] - reach, stride) * stride;
    const Truth starts_inside = less(last_start, end);
    const bool does_at_any_size = less(reach - stride, pads[kernel.size() + i]) == false;
    if (!starts_inside.value_or(does_at_any_size)) {
      fail<Unsupported>("its last window {} in the padding, where Relay and ONNX disagree",
                        starts_inside ? "starts" : "may start");
    }
  }
}

}  // namespace tenon::relay
