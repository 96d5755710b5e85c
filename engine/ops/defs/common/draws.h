#pragma once

#include "engine/ops/operand_draw.h"

// Parts of the `DrawRule`s of several families.
namespace tenon {

/// The extent of an axis counted from either end, or 1 if the shape has no such axis.
int64_t drawn_extent(const Shape& shape, int64_t axis);
/// Draws the axes in input `i`. Gives all axes if there is no such input.
Shape draw_axes(OperandDraw& draw, size_t i, int64_t rank);
/// Any first operand, and scalars for all others that are still open.
void draw_scalars(OperandDraw& draw);

/// Draws the attributes of a window over the spatial axes of `image`, and gives its kernel.
Shape draw_window(OperandDraw& draw, const Shape& image, std::optional<Shape> weights, bool pools);
/// A convolution of input 0, which takes its weights and its bias at these inputs.
void draw_convolution(OperandDraw& draw, size_t weights_at, size_t bias_at,
                      bool transposed = false);
/// NumPy's matmul of input 0 and input `right_at`.
void draw_matmul(OperandDraw& draw, size_t right_at);

}  // namespace tenon
