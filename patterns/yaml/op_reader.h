#pragma once

#include "engine/graph/model.h"
#include "patterns/yaml/document.h"

namespace tenon {

/// An entry of a pack's `ops`. `opset` is the pack's.
Function read_declared_op(const Yaml& yaml, int opset);

}  // namespace tenon
