#pragma once

#include "engine/ops/decomposition/emitter.h"

namespace tenon::decomposition {

/// A function that every decomposition can call.
struct Builtin {
  std::string_view name;
  size_t argument_count;
  Term (*call)(Emitter&, const Terms& arguments);
};

std::span<const Builtin> builtins();
/// Null if there is none.
const Builtin* find_builtin(std::string_view name);

}  // namespace tenon::decomposition
