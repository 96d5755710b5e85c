#pragma once

#include "engine/check/options.h"
#include "engine/check/verdict.h"
#include "patterns/fuzz/alternatives.h"
#include "patterns/fuzz/test_case.h"
#include "patterns/yaml/pack.h"

namespace tenon::fuzzer {

/// What one application of a rule to one case showed.
struct Finding {
  enum class Kind : uint8_t {
    unmatched,
    /// By a guard, or by the engine.
    refused,
    /// It fired, but the original gave nothing to compare with.
    inconclusive,
    /// It only tagged a node, which changes no value.
    tagged,
    right,
    imprecise,
    wrong,
  };
  Kind kind = Kind::unmatched;
  /// For `wrong`, the failure; else only its `reason`. Without `actual`, the result cannot run.
  Verdict verdict;
  /// One more than the number of clauses that held, if the pattern matched.
  int progress = 0;
  /// For `wrong`, the graph after the rewrite.
  std::shared_ptr<const Graph> after;
  /// For each of the oracle's alternatives, whether the match that met the demands took it.
  std::vector<bool> taken;
  /// It was refused because the rule went past a limit, which takes long each time.
  bool is_past_limit = false;
};

struct Failure {
  TestCase test_case;
  Finding finding;

  /// Failures that differ in this are likely to need different corrections.
  std::string cause() const;
};

/// A clause, and whether it is to hold or to fail.
struct Demand {
  CompiledExpr clause;
  bool holds = true;
};

/// Applies a rule, under other demands than its own clauses, and judges the result.
class Oracle {
 public:
  /// Sees each match, and the demands that it does not meet.
  using Observer = std::function<void(Context&, const std::vector<size_t>& unmet)>;

  Oracle(const RuleDefinition& rule, std::vector<Demand> demands);
  Oracle(const Oracle&) = delete;
  Oracle& operator=(const Oracle&) = delete;

  const Functions& functions() const { return functions_; }
  const std::vector<Demand>& demands() const { return demands_; }
  const std::vector<Alternative>& alternatives() const { return alternatives_; }

  /// Compares on the test case's samples, and then on `trials` - 1 draws. The instance stays as it
  /// is.
  Finding judge(const TestCase& test_case, Instance& instance, uint64_t seed, int trials,
                const Observer& observer = {});

 private:
  struct Application;

  bool meets_demands(Context& context);
  Application apply(const TestCase& test_case, Instance& instance, bool lenient);

  std::vector<Demand> demands_;
  std::vector<Alternative> alternatives_;
  std::vector<std::string> refusals_;
  Functions functions_;
  Rule rule_;
  // Of the case that is being judged.
  const Observer* observer_ = nullptr;
  Finding* finding_ = nullptr;
};

std::vector<Demand> demands_of(const RuleDefinition& rule);
/// Those, and that it is worth it.
std::vector<Demand> demands_to_fire(const RuleDefinition& rule);

/// On its samples, whatever extents it declares.
bool has_empty_tensor(const TestCase& test_case, const Functions& functions);

/// Runs two graphs with the same inputs on the samples, and then on a few of the trials that the
/// check's strategies plan.
Verdict compare(const TestCase& test_case, const Instance& before, const Graph& after,
                CheckOptions options, int trials);

}  // namespace tenon::fuzzer
