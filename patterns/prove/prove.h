#pragma once

#include "patterns/fuzz/fuzz.h"

// Proves rules from their own text.
namespace tenon {

struct ProveOptions {
  /// Only the rules, or the rules of the moves, with these names. Empty for all.
  std::vector<std::string> rules;
  /// If set, a rule is proved only if it holds up to this rank. Otherwise the prover aims for rank
  /// 4, and is content with 3.
  std::optional<int64_t> rank;
  /// A multiple of the usual work that each rule may take.
  double effort = 1;
  /// At most `kernels::thread_count()`, which is also what 0 means.
  size_t threads = 0;
  /// Called from worker threads, one call at a time.
  std::function<void(const FuzzProgress&)> progress;
};

enum class ProofVerdict : uint8_t { proved, unsound, open };
std::string_view to_string(ProofVerdict verdict);

struct ProofResult {
  std::string name, pack;
  /// The move that the rule is a start or a step of.
  std::string move;
  /// The file of its pack, as messages name it.
  std::string file;
  /// Of the text that was judged.
  std::string fingerprint;
  ProofVerdict verdict = ProofVerdict::open;
  /// It holds wherever no tensor of the match has more axes. An open rule may have one too.
  std::optional<int64_t> rank;
  /// Whether `rank` also bounds the lists of operands in its pattern.
  bool has_lists = false;
  /// The cases into which the proof fell, up to that rank.
  int64_t paths = 0;
  /// What is wrong, or what kept the proof from the next rank.
  std::string reason;
  /// The rule's, in words. The verdict says nothing of what lies outside.
  std::string domain;
  std::optional<Counterexample> counterexample;
  double seconds = 0;
};

struct ProofReport {
  /// In the order of the packs and their rules.
  std::vector<ProofResult> rules;

  size_t count(ProofVerdict verdict) const;
};

/// Proves the rules of `packs` and of what they include. Apart from `seconds`, a rule's result
/// depends only on the rule and the options. Throws Error on an unknown name in `options.rules`,
/// and Interrupted if the calling thread's InterruptScope says so.
ProofReport prove(const Packs& packs, const ProveOptions& options = {});

}  // namespace tenon
