#pragma once

#include "engine/graph/model.h"
#include "patterns/yaml/rule_set.h"

// Searches for graphs on which a rule is wrong, given nothing but the rule.
namespace tenon {

/// With fewer cases than this, or than were asked for if that is less, a rule is `untested`.
inline constexpr int64_t kEnoughCases = 1000;

struct FuzzProgress {
  /// Rules, and with `whole` also packs.
  size_t done = 0, total = 0;
  /// The one that has just finished.
  std::string name;
};

struct FuzzOptions {
  /// Only the rules, or the rules of the moves, with these names. Empty for all.
  std::vector<std::string> rules;
  /// How many different cases are to fire and give evidence.
  int64_t cases = 2000;
  uint64_t seed = 0;
  /// Takes every `shards`-th rule, starting with number `shard`, counted from 1.
  size_t shard = 1, shards = 1;
  /// At most `kernels::thread_count()`, which is also what 0 means.
  size_t threads = 0;
  /// For each rule; 0 for no limit. The only option that makes results depend on the clock.
  double seconds = 0;
  /// Also drops each `requires` clause in turn, and expects a counterexample.
  bool guards = false;
  /// Fuzzes each pack as a whole, on `cases` graphs, in place of its rules one by one.
  bool whole = false;
  /// Called from worker threads, one call at a time.
  std::function<void(const FuzzProgress&)> progress;
};

enum class FuzzVerdict : uint8_t { passed, unsound, untested };
std::string_view to_string(FuzzVerdict verdict);

struct Counterexample {
  /// What goes wrong, in words.
  std::string reason;
  /// `after` may be ill-formed, if that is what goes wrong.
  Model before, after;
  NamedTensors inputs;
  /// The first output that differs. `actual` is empty if `after` cannot run.
  Tensor expected, actual;
  /// The flat index of the worst element, or -1 if shapes or dtypes differ.
  int64_t element = -1;
};

/// A clause that, added to `requires`, made the rule pass.
struct Suggestion {
  std::string guard;
  /// The share of the rule's right cases on which it still fires.
  double kept = 0;
  /// It does not hold on some dynamic axis, where it holds for a static one.
  bool stops_dynamic_axes = false;
};

/// What came of dropping one clause of `requires`.
struct GuardResult {
  std::string guard;
  /// The rule is unsound without it.
  bool needed = false;
  /// If needed, what goes wrong; else whether the clause looks redundant or beyond the fuzzer.
  std::string reason;
};

/// For "dtype", "rank", "opset", "shape" and each attribute ("Conv.group"): how many of the cases
/// had each value.
using Coverage = std::map<std::string, std::map<std::string, int64_t>>;

/// Of a rule or, with `whole`, of a pack.
struct FuzzResult {
  std::string name, pack;
  /// The move that the rule is a start or a step of.
  std::string move;
  /// The file of its pack, as messages name it.
  std::string file;
  FuzzVerdict verdict = FuzzVerdict::untested;
  /// For `untested`, what starved it. For `passed`, usually empty.
  std::string reason;
  /// The different graphs on which it fired and that gave evidence.
  int64_t cases = 0;
  /// All graphs that were generated.
  int64_t tried = 0;
  /// Cases that are right in exact arithmetic, but lose far more to rounding after the rewrite.
  int64_t imprecise = 0;
  /// Spent on generating and judging those graphs.
  double seconds = 0;
  double tolerance = 0;
  /// The rule's, in words. The verdict says nothing of what lies outside.
  std::string domain;
  Coverage coverage;
  /// How many graphs each guard, or other cause, turned down.
  std::map<std::string, int64_t> refusals;
  /// For each alternative and optional part of the pattern, in words: the cases that took it.
  std::vector<std::pair<std::string, int64_t>> alternatives;
  std::optional<Counterexample> counterexample;
  /// Further ones, each with another cause.
  std::vector<Counterexample> other_causes;
  /// The best first.
  std::vector<Suggestion> suggestions;
  std::vector<GuardResult> guards;
};

struct FuzzReport {
  uint64_t seed = 0;
  /// `FuzzOptions::cases`
  int64_t wanted_cases = 0;
  bool whole = false;
  /// In the order of the packs and their rules.
  std::vector<FuzzResult> rules;

  size_t count(FuzzVerdict verdict) const;
  bool passed() const { return count(FuzzVerdict::passed) == rules.size(); }
};

/// Fuzzes the rules of `packs` and of what they include. Apart from `seconds`, a rule's result
/// depends only on the rule, the seed and the number of cases. Throws Error on an unknown name in
/// `options.rules`, and Interrupted if the calling thread's InterruptScope says so.
FuzzReport fuzz(const Packs& packs, const FuzzOptions& options = {});

}  // namespace tenon
