#pragma once

#include "engine/ops/schema.h"
#include "engine/support/scanner.h"

namespace tenon {

/// Reads the rest of the text as the signature of an op that is not in ONNX's own table:
///
///     <axis: int, alpha: float = 1, scale?: float> (x: T, mask?: int32, more...: T) => (y: T)
///     where T: float32 | float16 versions 1 to 4
///
/// `?` marks what may be omitted. A parameter without a type takes any. The versions are those of
/// the op's domain, and by default only the first.
Schema parse_signature(std::string op, Scanner& in);

}  // namespace tenon
