#pragma once

#include "engine/ops/biased_random.h"
#include "patterns/expression/scope.h"
#include "patterns/fuzz/test_case.h"

namespace tenon::fuzzer {

/// `target RELATION goal`, where a test case can set the target.
struct Assignment {
  enum class Target : uint8_t { attribute, contents, shape, rank, dtype };

  Target target;
  /// Gives the node or the value that has the target.
  Code owner;
  std::string attribute;
  /// If set, gives the position or positions that are meant, where the target is a list.
  Code positions;
  /// A comparison operator, or "in".
  std::string relation;
  Code goal;

  /// Nothing unless `target` can be set. Throws Error if a name is not in `scope`.
  static std::optional<Assignment> from(const Expr& target, std::string relation, const Expr& goal,
                                        const Scope& scope);

  /// Whether it changed `test_case`, of which `context` sees an earlier `instance`.
  bool apply(TestCase& test_case, const Instance& instance, Context& context,
             BiasedRandom& random) const;
};

}  // namespace tenon::fuzzer
