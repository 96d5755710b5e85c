#pragma once

#include "engine/ops/decomposition/emitter.h"
#include "engine/ops/decomposition/script.h"

namespace tenon::decomposition {

/// Runs a script on the inputs of the emitter's call, and gives a tensor for each of its outputs.
Terms execute(const Script& script, Emitter& emitter, Terms inputs);

}  // namespace tenon::decomposition
