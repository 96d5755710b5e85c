#pragma once

#include "engine/ops/meanings/application.h"

namespace tenon::decomposition {
struct Script;
}

namespace tenon::symbolic {

/// Runs the text of a decomposition on symbolic operands. A result that it does not assign is null.
std::vector<Array> run_decomposition(const decomposition::Script& script, Application& call);

}  // namespace tenon::symbolic
