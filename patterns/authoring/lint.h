#pragma once

#include "patterns/yaml/pack.h"

namespace tenon {

struct LintFinding {
  enum class Kind : uint8_t {
    unused,
    dropped_attribute,
    no_body,
    duplicate,
    shadowed,
    endless,
    broken_example,
    no_example,
  };

  Kind kind;
  Location at;
  std::string message;

  /// The rule may well be right.
  bool is_advice() const { return kind == Kind::no_example; }
};

std::string_view to_string(LintFinding::Kind kind);

/// Mistakes in each of `packs` and in what it includes, in the order of their places. Rules are
/// compared with those that run with them: of one pack and its includes.
std::vector<LintFinding> lint(const Packs& packs);

}  // namespace tenon
