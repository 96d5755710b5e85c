#include <algorithm>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/irregular.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/meanings/meanings.h"
#include "engine/ops/operand_draw.h"
#include "kernels/copy.h"

namespace tenon {
namespace {

/// Fills the result, seen as `shape`, by stepping through the first input with `strides`.
void copy_with_strides(Evaluation& call, const Shape& shape, const Shape& strides) {
  const Tensor& x = call.input(0);
  if (x.shape() == shape && strides == row_major_strides(shape)) {
    return call.set(0, x.reshaped(call.output_shape()));
  }
  kernels::strided_copy(x.in(), {0, strides}, {x.dtype(), shape, call.allocate().out().data},
                        call.path());
}

void copy_permuted(Evaluation& call, const Shape& source, const Shape& perm) {
  const Shape source_strides = row_major_strides(source);
  Shape shape, strides;
  for (const int64_t axis : perm) {
    shape.push_back(source[axis]);
    strides.push_back(source_strides[axis]);
  }
  copy_with_strides(call, shape, strides);
}

std::optional<Attribute> transpose_default(const Call& call, std::string_view name) {
  if (name != "perm" || !call.shape(0)) return std::nullopt;
  Shape perm = first_integers(*call.type(0).rank());
  std::ranges::reverse(perm);
  return perm;
}

void infer_transpose(Inference& call) {
  if (!call.shape(0) && !call.has_attribute("perm")) return;
  const Shape perm = call.integers("perm");
  const Dims x = shape_of_rank(call, 0, perm.size());
  if (normalize_axes(perm, std::ssize(x)) != perm) {
    fail<InvalidOp>("'perm' is {}, but cannot hold a negative axis", to_string(perm));
  }
  Dims& shape = call.output().shape.emplace();
  for (const int64_t axis : perm) shape.push_back(x[axis]);
}

void evaluate_transpose(Evaluation& call) {
  copy_permuted(call, call.input(0).shape(), call.integers("perm"));
}

void infer_expand(Inference& call) {
  or_irregular([&] { shape_of_rank(call, 1, 1); });
  const std::optional<Dims> target = extent_values(call, 1);
  if (target && call.shape(0)) call.output().shape = broadcast(*call.shape(0), *target);
}

void evaluate_expand(Evaluation& call) {
  const Shape shape = call.output_shape();
  Shape source = call.input(0).shape();
  source.insert(source.begin(), shape.size() - source.size(), 1);
  Shape strides = row_major_strides(source);
  for (size_t i = 0; i < shape.size(); ++i) {
    if (source[i] != shape[i]) strides[i] = 0;
  }
  copy_with_strides(call, shape, strides);
}

void infer_tile(Inference& call) {
  const std::optional<Dims> repeats = extent_values(call, 1);
  if (!repeats) {
    if (call.shape(0)) call.output().shape.emplace(call.shape(0)->size());
    return;
  }
  Dims& shape = call.output().shape.emplace(shape_of_rank(call, 0, repeats->size()));
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = shape[i] * (*repeats)[i];
}

void evaluate_tile(Evaluation& call) {
  const Shape& source = call.input(0).shape();
  const Shape repeats = call.input(1).to_ints(), source_strides = row_major_strides(source);
  Shape shape, strides;
  const auto add_axis = [&](int64_t extent, int64_t stride) {
    if (extent == 1) return;
    shape.push_back(extent);
    strides.push_back(stride);
  };
  for (size_t i = 0; i < source.size(); ++i) {
    add_axis(repeats[i], 0);
    add_axis(source[i], source_strides[i]);
  }
  copy_with_strides(call, shape, strides);
}

bool is_channel_major(const Inference& call) { return choice<bool>(call, "mode", {"DCR", "CRD"}); }

void infer_depth_to_space(Inference& call) {
  is_channel_major(call);
  const int64_t block = count_attribute(call, "blocksize");
  const Dims x = shape_of_rank(call, 0, 4);
  call.output().shape = {x[0], exact_quotient(x[1], block * block), x[2] * block, x[3] * block};
}

void evaluate_depth_to_space(Evaluation& call) {
  const Shape& x = call.input(0).shape();
  const int64_t block = call.integer("blocksize"), depth = x[1] / (block * block);
  if (is_channel_major(call)) {
    copy_permuted(call, {x[0], depth, block, block, x[2], x[3]}, {0, 1, 4, 2, 5, 3});
  } else {
    copy_permuted(call, {x[0], block, block, depth, x[2], x[3]}, {0, 3, 4, 1, 5, 2});
  }
}

void infer_space_to_depth(Inference& call) {
  is_channel_major(call);
  const int64_t block = count_attribute(call, "blocksize");
  const Dims x = shape_of_rank(call, 0, 4);
  call.output().shape = {x[0], x[1] * (block * block), exact_quotient(x[2], block),
                         exact_quotient(x[3], block)};
}

void evaluate_space_to_depth(Evaluation& call) {
  const Shape& x = call.input(0).shape();
  const int64_t block = call.integer("blocksize");
  copy_permuted(call, {x[0], x[1], x[2] / block, block, x[3] / block, block},
                is_channel_major(call) ? Shape{0, 1, 3, 5, 2, 4} : Shape{0, 3, 5, 1, 2, 4});
}

void draw_transpose(OperandDraw& draw) {
  const Shape order = draw.random.permutation(std::ssize(draw.data()));
  if (order.empty() || draw.random.chance(0.15)) draw.omit("perm");
  draw.set("perm", order);
}

void draw_expand(OperandDraw& draw) {
  const Shape full = draw.known(0).value_or(draw.random.shape());
  draw.operand(0, draw.random.partner(full, false));
  draw.numbers(1, draw.random.chance(0.4) ? full : draw.random.partner(full));
}

void draw_tile(OperandDraw& draw) {
  draw.numbers(1, draw.random.integers(draw.data().size(), 1, 2));
}

void draw_blocks(OperandDraw& draw) {
  const int64_t block = draw.set("blocksize", draw.random.one_of<int64_t>({1, 2, 2, 2, 3}));
  draw.word("mode", {"DCR", "CRD"});
  const Shape n = draw.random.integers(4, 1, 2);
  draw.operand(0, draw.op() == "DepthToSpace" ? Shape{n[0], n[1] * block * block, n[2], n[3]}
                                              : Shape{n[0], n[1], n[2] * block, n[3] * block});
}

}  // namespace

void define_layout(Registry& ops) {
  ops["Transpose"] = moving_op(infer_transpose, evaluate_transpose);
  ops["Transpose"].computed_default = transpose_default;
  ops["Transpose"].draw = {draw_transpose};
  ops["Expand"] = moving_op(infer_expand, evaluate_expand);
  ops["Expand"].draw = {draw_expand};
  ops["Tile"] = moving_op(infer_tile, evaluate_tile);
  ops["Tile"].draw = {draw_tile};
  ops["DepthToSpace"] = moving_op(infer_depth_to_space, evaluate_depth_to_space);
  ops["SpaceToDepth"] = moving_op(infer_space_to_depth, evaluate_space_to_depth);
  ops["DepthToSpace"].draw = ops["SpaceToDepth"].draw = {draw_blocks, {4, 4}};

  ops["Transpose"].versions = {compatible(21), compatible(25)};
  ops["DepthToSpace"].versions = {compatible(11), compatible(13)};
  ops["SpaceToDepth"].versions = {compatible(28)};

  ops["Transpose"].meaning = meanings::transpose;
  ops["Expand"].meaning = meanings::expand;
  ops["Tile"].meaning = meanings::tile;
  for (const char* op : {"DepthToSpace", "SpaceToDepth"}) ops[op].meaning = meanings::blocks;
}

}  // namespace tenon
