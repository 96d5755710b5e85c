#pragma once

#include "patterns/expression/syntax.h"

namespace tenon {

struct Correction {
  /// Of the key `becomes`.
  Location at;
  std::string graph;
};

/// The bytes of a rule file with these `becomes` blocks replaced, and all else as it was. Throws
/// Error for one that is not in block style.
std::string with_corrections(std::string_view file, std::vector<Correction> corrections);

}  // namespace tenon
