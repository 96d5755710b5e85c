#pragma once

#include "engine/ops/conversion.h"
#include "engine/ops/op_version.h"

// The kinds of change that several ops share, for `OpDefinition::versions`.
namespace tenon {

/// The text was corrected, or the schema tells all that changed.
OpVersion compatible(int since);
/// The op came to accept more, which `downgrade` refuses or respells.
OpVersion widened(int since, OpVersion::Step downgrade);
/// The meaning changed, and the two versions agree only on the nodes that `step` does not refuse.
OpVersion redefined(int since, const OpVersion::Step& step);
OpVersion renamed(int since, const char* before, const char* after);
/// A string attribute gained a value.
OpVersion new_choice(int since, const char* attribute, const char* choice);
OpVersion ints_became_input(int since, const char* name, size_t index);
/// The input is a scalar of `dtype`, or else of the first input's.
OpVersion float_became_input(int since, const char* name, size_t index,
                             std::optional<DType> dtype = {});
/// The first input may no longer be of integers.
OpVersion integers_dropped(int since);

enum class AxesOf : uint8_t { input, result };
/// Opset 11 let this attribute count axes from the back.
OpVersion negative_axes(const char* name, AxesOf owner = AxesOf::input);
/// Opset 11 let this input count positions from the back.
OpVersion negative_indices(size_t input);

// Parts for steps.
bool any_negative(const Shape& numbers);
bool only_ones(const Shape& numbers);
void count_from_front(Conversion& c, Shape& axes, std::optional<int64_t> rank);
void refuse_negative_indices(Conversion& c, size_t input);

}  // namespace tenon
