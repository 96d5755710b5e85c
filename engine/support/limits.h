#pragma once

#include <cstdint>

/// What Tenon refuses to go beyond. docs/guarantees.md states each figure.
namespace tenon::limits {

inline constexpr int kNesting = 100;  // brackets, subgraphs, function calls, includes
inline constexpr int kRank = 64;
inline constexpr int64_t kYamlNodes = 1'000'000;        // of one file, with aliases expanded
inline constexpr int64_t kMatchSteps = 1'000'000;       // of one pattern at one node
inline constexpr int64_t kPatternOutputs = 1'000;       // of one op in a pattern
inline constexpr int64_t kExpressionSteps = 1'000'000;  // of one rule at one match
inline constexpr int kRewriteGenerations = 200;         // rewrites of rewrites, with no progress
inline constexpr int64_t kRewrites = 10'000;            // in one run, and beside these:
inline constexpr int64_t kRewritesPerNode = 50;
inline constexpr int64_t kMoveSteps = 1'000;
inline constexpr int64_t kLoopTrips = 1'000'000;            // of all loops in one evaluation
inline constexpr int64_t kRelayExpressions = 2'000'000;     // with calls of functions expanded
inline constexpr int64_t kCalledNodes = 2'000'000;          // under one call of a local function
inline constexpr int64_t kStandInBytes = int64_t{2} << 30;  // of one text
inline constexpr int64_t kEvaluationBytes = int64_t{8} << 30;
inline constexpr int64_t kOpSteps = int64_t{1} << 42;  // multiply-adds of one op
inline constexpr int64_t kRunWork = int64_t{1} << 38;  // elements that one run of a check touches
inline constexpr int64_t kElements = INT64_MAX / 128;  // so that a size in bits cannot overflow

}  // namespace tenon::limits
