#pragma once

#include <string_view>

#include "engine/graph/dim.h"
#include "engine/graph/ids.h"

namespace tenon::relay {

using Ints = std::vector<int64_t>;

/// A Transpose, or a Reshape if there is no `perm`.
struct Step {
  Dims shape;  // of the result
  Ints perm;
};
using Steps = std::vector<Step>;

Ints inverse_of(const Ints& perm);

/// The permutation that takes one axis to another place and keeps the order of the rest.
Ints moving_axis(int64_t rank, int64_t from, int64_t to);

/// Whether the steps provably leave the elements of a tensor of this shape in their order.
bool keeps_order(Dims shape, const Steps& steps);

/// What ONNX's Reshape and Relay's take to go from one shape to another: 0 copies an extent and -1
/// is the rest. Nothing if that cannot say it.
std::optional<Ints> reshape_operand(const Dims& from, const Dims& to);

/// An order of axes. In "NCHW16c", C counts blocks of 16 channels, and c runs within a block.
class Layout {
 public:
  /// `plain` names the axes in ONNX's order, as "NCHW" or "OIHW". Throws InvalidOp.
  Layout(std::string name, std::string plain);
  /// The layout whose axis i is axis `perm[i]` of the plain shape, once each of its axes that has a
  /// block size in `blocks` is split in two.
  static Layout from_perm(const std::string& plain, const Ints& blocks, const Ints& perm);

  const std::string& name() const { return name_; }
  size_t plain_rank() const { return plain_.size(); }
  bool is_plain() const { return name_ == plain_; }
  bool is_blocked() const { return perm_.size() > plain_.size(); }
  /// Where a plain axis goes, in a layout without blocks.
  int64_t position(int64_t axis) const;

  /// From this layout to the plain one. Throws InvalidOp if the shape does not fit.
  Steps unpacking(const Dims& packed) const;
  /// From the plain layout to this one, if the blocks divide their axes. An axis of 1 that is to be
  /// broadcast needs no dividing.
  std::optional<Steps> packing(const Dims& plain, bool broadcasts = false) const;

  friend bool operator==(const Layout& a, const Layout& b) {
    return a.blocks_ == b.blocks_ && a.perm_ == b.perm_;
  }

 private:
  std::string name_;
  std::string plain_;
  Ints blocks_;  // for each plain axis; 0 if it has none
  Ints perm_;
};

/// "NCW", "NCHW" or "NCDHW"
std::string plain_data_layout(size_t spatial_rank);

/// "OIHW" and its kin, or "IOHW" for a transposed convolution.
std::string plain_kernel_layout(size_t spatial_rank, bool is_transposed);

/// How a convolution, pooling or resize takes its operands and gives its result.
struct Layouts : Origin {
  Layouts(Layout data, Layout out) : data(std::move(data)), out(std::move(out)) {}

  Layout data;
  Layout out;
  Layout kernel{"OIHW", "OIHW"};
  /// The depthwise kernel is (channels, multiplier, H, W), not (channels * multiplier, 1, H, W).
  bool has_multiplier_axis = false;
};

}  // namespace tenon::relay
