#pragma once

#include "engine/check/input_domain.h"
#include "engine/check/surroundings.h"

namespace tenon {

struct Features;
class VerdictCache;

/// How much a check may do. Work is counted in elements read and written, not in time, so that a
/// verdict is the same on any machine.
struct Budget {
  /// No strategy starts a trial once the trials have done this much. At 0, only samples are run.
  int64_t work = INT64_MAX;
  /// The most that one trial may be expected to do at sizes that a strategy has enlarged.
  int64_t enlarged_work = int64_t{1} << 26;
  /// How many of the strategies' trials are run. If they plan more, a seeded choice is made.
  int trials = INT32_MAX;
  /// Even the first trial may shrink static extents, since another check sees the true ones.
  bool starts_shrunk = false;

  /// One run on which a model gives evidence.
  static Budget one_run() { return {.trials = 0}; }
  /// For a region that is made of rewrites, each of which has been checked in full.
  static Budget recheck() { return {1 << 14, 1 << 14, INT32_MAX, true}; }
  /// For showing, on whole models, a difference that is suspected.
  static Budget search() { return {int64_t{1} << 32, int64_t{1} << 31}; }
  /// A fuzzer has many small cases, and spreads the strategies over them.
  static Budget fuzz_case(int trials) { return {.enlarged_work = 1 << 16, .trials = trials}; }
};

struct CheckOptions {
  uint64_t seed = 0;
  Budget budget;
  /// For rules that are approximate on purpose: a `Verdict::error` up to this passes, and an
  /// integer may be off by so many steps.
  double tolerance = 0;
  int64_t steps = 0;
  Surroundings surroundings;
  /// A failure outside it only sets `Verdict::needs`.
  InputDomain domain;
  /// Inputs for the first trials, by position; std::monostate leaves one to be drawn.
  std::vector<std::vector<Datum>> samples;
  /// Inputs that keep these values in every trial.
  std::vector<Datum> held;
  /// Sizes that are known to matter, or to fit.
  std::vector<SymbolSizes> sizes;
  /// At an op that jumps or cannot run, the inputs are compared and both sides go on from the same
  /// results.
  bool synchronises = false;
  /// Whole models: what cannot run is left out of the comparison, and values leave signatures.
  bool whole_model = false;
  /// If set, these choose the strategies in place of the regions' own.
  const Features* features = nullptr;
  /// If set, the only strategy to run.
  std::string_view strategy;
  /// The two sides are proved equal in exact arithmetic, which leaves rounding and range to try.
  bool is_proved = false;
  /// If set, a pair that equals an earlier one gets its verdict.
  VerdictCache* verdicts = nullptr;
};

}  // namespace tenon
