#include "patterns/fuzz/suggestions.h"

#include <algorithm>
#include <bitset>

#include "engine/ops/schema.h"
#include "patterns/expression/compiler.h"
#include "patterns/fuzz/fitting.h"
#include "patterns/fuzz/reading.h"

namespace tenon::fuzzer {
namespace {

constexpr size_t kMaxWitnesses = 512;
/// A bit for each case on which a clause holds.
using Holds = std::bitset<kMaxWitnesses>;

// Of two that keep as much, the earlier is shown.
constexpr std::string_view kOfAnyValue[] = {
    "is_float({0})",  "is_integer({0})", "not is_unsigned({0})", "dtype({0}) == \"float32\"",
    "rank({0}) == 0", "rank({0}) <= 1",  "rank({0}) <= 2",       "rank({0}) >= 1",
    "rank({0}) >= 2", "rank({0}) == 2",  "rank({0}) == 4",       "numel({0}) == 1",
    "numel({0}) > 0", "is_static({0})"};
constexpr std::string_view kOfConstant[] = {"all({0} > 0)",  "all({0} >= 0)", "all({0} != 0)",
                                            "all({0} < 0)",  "all({0} <= 0)", "all({0} == 0)",
                                            "all({0} == 1)", "all({0} <= 1)"};
constexpr std::string_view kOfPair[] = {
    "shape({0}) == shape({1})", "dtype({0}) == dtype({1})",         "rank({0}) <= rank({1})",
    "rank({0}) < rank({1})",    "can_cast(dtype({0}), dtype({1}))", "all({0} <= {1})"};

void add_attribute_phrases(const std::string& name, const Schema& schema,
                           std::vector<std::string>& phrases) {
  for (const auto& [attribute, declared] : schema.attributes) {
    const std::string subject = fmt::format("{}.attrs.{}", name, attribute);
    if (declared.kind == AttributeSchema::Kind::integers) {
      for (const int n : {0, 1})
        phrases.push_back(fmt::format("all(n == {} for n in {})", n, subject));
    } else if (declared.kind == AttributeSchema::Kind::integer) {
      for (const int n : {0, 1, -1}) phrases.push_back(fmt::format("{} == {}", subject, n));
    } else if (declared.fallback) {
      phrases.push_back(fmt::format("{} == {}", subject, to_string(*declared.fallback)));
    }
    if (declared.kind != AttributeSchema::Kind::real) continue;
    for (const char* test : {"> 0", ">= 0", "== 0", "== 1", "<= 1"})
      phrases.push_back(fmt::format("{} {}", subject, test));
  }
}

std::vector<std::string> vocabulary(const Scope& scope) {
  constexpr size_t kMaxPairedNames = 8;
  std::vector<std::pair<std::string, Pattern>> names(scope.bound.begin(), scope.bound.end());
  std::stable_partition(names.begin(), names.end(),
                        [](const auto& name) { return !ops_at_root(name.second); });
  std::vector<std::string> phrases;
  for (const auto& [name, pattern] : names) {
    const std::optional<std::set<std::string>> ops = ops_at_root(pattern);
    for (const std::string_view form : kOfConstant) {
      if (!ops && pattern->kind != PatternNode::Kind::wildcard)
        phrases.push_back(fmt::format(fmt::runtime(form), name));
    }
    for (const std::string_view form : kOfAnyValue)
      phrases.push_back(fmt::format(fmt::runtime(form), name));
    if (const Schema* schema = ops && !ops->empty() ? find_schema(*ops->begin()) : nullptr)
      add_attribute_phrases(name, *schema, phrases);
  }
  for (const std::string_view form : kOfPair) {
    for (const auto& a : scope.bound) {
      for (const auto& b : scope.bound) {
        if (&a != &b && scope.bound.size() <= kMaxPairedNames)
          phrases.push_back(fmt::format(fmt::runtime(form), a.first, b.first));
      }
    }
  }
  return phrases;
}

/// Guesses a guard from the cases that it knows, fuzzes the guess, and learns from its failures.
class Adviser {
 public:
  Adviser(const RuleDefinition& rule, Oracle& oracle, const SearchBudget& budget)
      : rule_(rule), oracle_(oracle), budget_(budget) {
    for (const std::string& text : vocabulary(*rule.scope)) {
      try {
        candidates_.push_back({compiled(text)});
      } catch (const Error&) {  // it does not apply to that kind of name
      }
    }
  }

  std::vector<Suggestion> run(const SearchResult& searched) {
    constexpr int kGuesses = 8;
    constexpr size_t kEnough = 2;
    for (const TestCase& test_case : searched.right) learn(test_case, right_);
    for (const Failure& failure : searched.wrong) learn(failure.test_case, wrong_);
    std::vector<Suggestion> suggestions;
    for (int i = 0; i < kGuesses && suggestions.size() < kEnough; ++i) {
      const std::optional<Guess> guess = best_guess();
      if (!guess) break;
      tried_.insert(guess->text);
      RuleDefinition guarded = rule_;
      guarded.guards.push_back(compiled(guess->text));
      Oracle oracle(guarded, demands_of(guarded));
      if (!survives(guarded, oracle, searched.right)) continue;
      shown_.push_back(guess->kept);
      suggestions.push_back(
          {guess->text,
           static_cast<double>(guess->kept.count()) / static_cast<double>(right_.count()),
           stops_dynamic_axes(oracle, searched.right)});
    }
    return suggestions;
  }

 private:
  struct Candidate {
    CompiledExpr clause;
    Holds holds;
    bool broken = false;
  };
  struct Guess {
    std::string text;
    Holds kept;
    double merit = 0;
  };

  CompiledExpr compiled(const std::string& text) const {
    Expr expr = parse_expression(text, "a suggested guard");
    Code code = compile_expression(expr, *rule_.scope);
    return {std::move(expr), std::move(code)};
  }

  void learn(TestCase test_case, Holds& side) {
    BiasedRandom unused(0, {});
    std::optional<Instance> instance = fit(test_case, oracle_.functions(), unused);
    if (!instance || witnesses_ == kMaxWitnesses) return;
    // Where several matches meet the rule's own guards, a guard must refuse them all.
    oracle_.judge(test_case, *instance, 0, 1, [&](Context& context, const auto& unmet) {
      for (Candidate& candidate : candidates_) {
        try {
          if (unmet.empty() && !candidate.broken && holds(candidate.clause, context))
            candidate.holds.set(witnesses_);
        } catch (const Error&) {
          candidate.broken = true;
        }
      }
    });
    side.set(witnesses_++);
  }

  /// One clause, or two if they keep clearly more. None that keeps only what a shown one does.
  std::optional<Guess> best_guess() const {
    // A guard that leaves little of the rule is no advice.
    Guess best{.merit = static_cast<double>(right_.count()) * (shown_.empty() ? 0.04 : 0.25)};
    const auto weigh = [&](const Candidate& a, const Candidate& b) {
      const Holds both = a.holds & b.holds, kept = both & right_;
      const double merit = static_cast<double>(kept.count()) * (&a == &b ? 1 : 0.8);
      const auto covers = [&](const Holds& shown) {
        return (kept & ~shown).count() * 8 <= kept.count();
      };
      if (merit <= best.merit || (both & wrong_).any() || std::ranges::any_of(shown_, covers))
        return;
      std::string text = to_string(a.clause.expr);
      if (&a != &b) text += " and " + to_string(b.clause.expr);
      if (!tried_.contains(text)) best = {text, kept, merit};
    };
    for (auto a = candidates_.begin(); a != candidates_.end(); ++a) {
      for (auto b = a; b != candidates_.end(); ++b) {
        if (!a->broken && !b->broken) weigh(*a, *b);
      }
    }
    return best.text.empty() ? std::nullopt : std::optional(best);
  }

  /// First around the cases that are known, and then in the very run that the user would make.
  bool survives(const RuleDefinition& guarded, Oracle& oracle, const std::vector<TestCase>& right) {
    const auto passes = [&](const std::vector<TestCase>& seeds, uint64_t seed) {
      const SearchResult searched = search_all_alternatives(
          guarded, oracle, seeds, {budget_.cases, seed, budget_.deadline, 12});
      for (const Failure& failure : searched.wrong) learn(failure.test_case, wrong_);
      return searched.wrong.empty() && searched.cases >= std::min(budget_.cases, kEnoughCases) &&
             unreached(oracle, searched).empty();
    };
    return passes(right, budget_.seed + 1) && passes(example_cases(guarded), budget_.seed);
  }

  bool fires(Oracle& oracle, TestCase test_case) const {
    BiasedRandom unused(0, {});
    std::optional<Instance> instance = fit(test_case, oracle.functions(), unused);
    return instance && oracle.judge(test_case, *instance, 0, 1).kind == Finding::Kind::right;
  }

  bool stops_dynamic_axes(Oracle& guarded, const std::vector<TestCase>& right) const {
    return std::ranges::any_of(right, [&](TestCase test_case) {
      for (Leaf& leaf : test_case.leaves) leaf.symbolic.reset();
      if (!fires(guarded, test_case)) return false;
      test_case.symbols = TestCase::Symbols::all;
      for (Leaf& leaf : test_case.leaves) leaf.symbolic[0] = leaf.is_data_input();
      return fires(oracle_, test_case) && !fires(guarded, test_case);
    });
  }

  const RuleDefinition& rule_;
  Oracle& oracle_;
  const SearchBudget& budget_;
  std::vector<Candidate> candidates_;
  size_t witnesses_ = 0;
  Holds right_, wrong_;
  std::vector<Holds> shown_;
  std::set<std::string> tried_;
};

}  // namespace

std::vector<Suggestion> suggest_guards(const RuleDefinition& rule, Oracle& oracle,
                                       const SearchResult& searched, const SearchBudget& budget) {
  return Adviser(rule, oracle, budget).run(searched);
}

}  // namespace tenon::fuzzer
