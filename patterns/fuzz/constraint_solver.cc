#include "patterns/fuzz/constraint_solver.h"

#include <algorithm>

#include "patterns/expression/compiler.h"
#include "patterns/fuzz/assignment.h"
#include "patterns/fuzz/reading.h"

namespace tenon::fuzzer {
namespace {

struct Relation {
  std::string_view text, negated, mirrored;
};
constexpr Relation kRelations[] = {{"==", "!=", "=="}, {"!=", "==", "!="},  {"<", ">=", ">"},
                                   {"<=", ">", ">="},  {">", "<=", "<"},    {">=", "<", "<="},
                                   {"in", "!=", ""},   {"not in", "in", ""}};

const Relation* relation_spelt(std::string_view text) {
  const Relation* found = std::ranges::find(kRelations, text, &Relation::text);
  return found == std::end(kRelations) ? nullptr : found;
}

/// Parts of a guard are evaluated out of their order, where they may make no sense.
template <class Act>
bool quietly(Act act) {
  try {
    return act();
  } catch (const Mistake&) {
  } catch (const Declined&) {
  } catch (const Error&) {
  }
  return false;
}

}  // namespace

struct ConstraintSolver::Comparison {
  /// Whether it is as wanted already.
  Code test;
  bool wanted;
  /// It is one of several ways to meet the demand.
  bool alternative;
  std::vector<Assignment> assignments;
};

/// Finds the comparisons that decide a clause.
class ConstraintSolver::Finder {
 public:
  explicit Finder(const Scope& scope) : scope_(scope) {}

  std::vector<Comparison> found;

  void walk(const Expr& expr, bool wanted, bool alternative) {
    using Kind = Expr::Kind;
    const std::vector<Expr>& parts = expr.children;
    const std::string_view callee = expr.kind == Kind::call ? parts[0].text : std::string_view();
    if (expr.is(Kind::unary, "not")) return walk(parts[0], !wanted, alternative);
    if (expr.is(Kind::binary, "and") || expr.is(Kind::binary, "or") ||
        expr.kind == Kind::conditional) {
      const bool needs_all = expr.text == (wanted ? "and" : "or");
      for (const Expr& part : parts) walk(part, wanted, alternative || !needs_all);
    } else if ((callee == "all" || callee == "any" || callee == "proved") && parts.size() == 2) {
      const bool bare = parts[1].kind == Kind::binary && relation_spelt(parts[1].text);
      if (parts[1].kind == Kind::comprehension) return add_loop(expr, wanted, alternative);
      if (!bare) return walk(parts[1], wanted, alternative);
      add(expr, parts[1].children[0], parts[1].text, parts[1].children[1], wanted, alternative);
    } else if (callee == "isclose" && parts.size() > 2) {
      add(expr, parts[1], "==", parts[2], wanted, alternative);
    } else if (expr.kind == Kind::binary && relation_spelt(expr.text)) {
      add(expr, parts[0], expr.text, parts[1], wanted, alternative);
    }
  }

 private:
  /// `all(p == 0 for p in pads)` asks of `pads` what `pads == 0` asks of a tensor.
  void add_loop(const Expr& quantifier, bool wanted, bool alternative) {
    const std::vector<Expr>& parts = quantifier.children[1].children;
    const Expr &element = parts[0], &loop = parts[1];
    if (element.kind == Expr::Kind::binary && relation_spelt(element.text) &&
        element.children[0].is(Expr::Kind::name, loop.children[0].text))
      add(quantifier, loop.children[1], element.text, element.children[1], wanted, alternative);
  }

  void add(const Expr& test, const Expr& left, std::string_view text, const Expr& right,
           bool wanted, bool alternative) {
    const Relation* relation = relation_spelt(wanted ? text : relation_spelt(text)->negated);
    Comparison comparison{{}, wanted, alternative};
    const auto add_assignment = [&](const Expr& target, std::string_view how, const Expr& goal) {
      quietly([&] {
        comparison.test = compile_expression(test, scope_);
        std::optional<Assignment> assignment =
            Assignment::from(target, std::string(how == "not in" ? "!=" : how), goal, scope_);
        if (assignment) comparison.assignments.push_back(std::move(*assignment));
        return true;
      });
    };
    add_assignment(left, relation->text, right);
    if (!relation->mirrored.empty()) add_assignment(right, relation->mirrored, left);
    if (!comparison.assignments.empty()) found.push_back(std::move(comparison));
  }

  const Scope& scope_;
};

ConstraintSolver::ConstraintSolver(const std::vector<Demand>& demands, const Scope& scope) {
  for (const Demand& demand : demands) {
    Finder finder(scope);
    finder.walk(spelt_out(demand.clause.expr, scope), demand.holds, false);
    comparisons_.push_back(std::move(finder.found));
  }
}

ConstraintSolver::~ConstraintSolver() = default;

std::optional<TestCase> ConstraintSolver::solve(const TestCase& test_case, const Instance& instance,
                                                Context& context, const std::vector<size_t>& unmet,
                                                BiasedRandom& random) const {
  std::optional<TestCase> solved;
  bool changed = false;
  for (const size_t demand : unmet) {
    for (const Comparison& comparison : comparisons_[demand]) {
      if (comparison.alternative && random.chance(0.5)) continue;
      changed |= quietly([&] {
        if ((context.truth(evaluate(comparison.test, context)) == true) == comparison.wanted)
          return false;
        if (!solved) solved = test_case;
        const std::vector<Assignment>& assignments = comparison.assignments;
        const size_t first = random.index(assignments.size());
        return assignments[first].apply(*solved, instance, context, random) ||
               (assignments.size() > 1 &&
                assignments[1 - first].apply(*solved, instance, context, random));
      });
    }
  }
  return changed ? std::move(solved) : std::nullopt;
}

}  // namespace tenon::fuzzer
