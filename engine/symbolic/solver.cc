#include "engine/symbolic/solver.h"

#include <algorithm>
#include <map>

#include "engine/support/interrupt.h"
#include "engine/symbolic/algebra.h"
#include "engine/symbolic/encoding.h"
#include "engine/symbolic/independence.h"
#include "engine/symbolic/local_search.h"

namespace tenon::symbolic {
namespace {

/// The steps that one question may take.
constexpr unsigned kLinearSteps = 300'000, kExactSteps = 300'000;

/// Z3's core alone, since its tactics give up after a time, which would depend on the machine.
z3::solver core_solver(z3::context& context, Solver::Arithmetic arithmetic) {
  const bool is_linear = arithmetic == Solver::Arithmetic::linear;
  z3::solver solver(context, z3::solver::simple());
  z3::params settings(context);
  settings.set("rlimit", is_linear ? kLinearSteps : kExactSteps);
  settings.set("arith.solver", is_linear ? 2U : 6U);
  // Its complete procedure for the reals does not count its steps, and may not end.
  settings.set("arith.nl.nra", false);
  settings.set("ctrl_c", false);
  solver.set(settings);
  return solver;
}

}  // namespace

class Solver::State {
 public:
  /// `read` sees the solution, if there is one.
  z3::check_result check(const Formula& problem, Arithmetic arithmetic,
                         const std::function<void(const z3::model&)>& read = {}) {
    poll_interrupt();
    const bool is_linear = arithmetic == Arithmetic::linear;
    z3::solver solver = is_linear ? reused : core_solver(context, arithmetic);
    Encoding& encoding = is_linear ? linear : exact;
    if (is_linear) solver.push();
    encoding.forget_laws();
    solver.add(encoding.introduce(problem.node(), solver));
    const z3::check_result result = solver.check();
    if (result == z3::sat && read) read(solver.get_model());
    if (is_linear) solver.pop();
    effort += is_linear ? 20 : 200;
    return result;
  }

  bool is_impossible(const Formula& problem, Arithmetic arithmetic) {
    const auto [entry, is_new] = answers.try_emplace({problem.node(), arithmetic});
    if (is_new)
      entry->second = !search.finds_solution(problem) && check(problem, arithmetic) == z3::unsat;
    return entry->second;
  }

  /// Each solution in which not all candidates hold strikes out those that fail in it.
  Formula implied(const Formula& assumption, Formulas candidates) {
    const auto [entry, is_new] =
        implications.try_emplace({assumption.node(), all_of(candidates).node()}, true);
    for (size_t left = candidates.size() + 1; is_new && candidates.size() < left;) {
      left = candidates.size();
      const auto strike_out = [&](const z3::model& model) {
        std::erase_if(candidates, [&](const Formula& candidate) {
          return !model.eval(linear.translate(candidate.node()), true).is_true();
        });
      };
      if (left > 0 &&
          check(assumption && !all_of(candidates), Arithmetic::linear, strike_out) == z3::unsat)
        entry->second = all_of(candidates);
    }
    return entry->second;
  }

  z3::context context;
  z3::solver reused = core_solver(context, Arithmetic::linear);
  Encoding linear{context, Arithmetic::linear}, exact{context, Arithmetic::exact};
  Independence independence;
  LocalSearch search;
  std::map<std::pair<Ref, Arithmetic>, bool> answers;
  std::map<std::pair<Ref, Ref>, Formula> implications;
  int64_t effort = 0;
};

Solver::Solver() : state_(std::make_unique<State>()) {}
Solver::~Solver() = default;

bool Solver::refutes(const Formulas& assumptions, const Formula& claim, Arithmetic arithmetic) {
  Formulas left = assumptions;
  if (!claim.is(true)) {
    Formulas group = state_->independence.extract(left, claim);
    group.push_back(claim);
    return state_->is_impossible(all_of(group), arithmetic);
  }
  while (!left.empty()) {
    const Formula seed = left.back();
    if (state_->is_impossible(all_of(state_->independence.extract(left, seed)), arithmetic))
      return true;
  }
  return false;
}

Formula Solver::implied(const Formulas& assumptions, const Formulas& candidates) {
  Formula all;
  for (Formulas left = assumptions; !left.empty();) {
    const Formula seed = left.back();
    const Formula group = all_of(state_->independence.extract(left, seed));
    Formulas own = candidates;
    std::erase_if(own, [&](const Formula& each) { return !state_->independence.covers(each); });
    if (!own.empty()) all = all && state_->implied(group, std::move(own));
  }
  return all;
}

Solution Solver::solve(const Formulas& assumptions, const Formula& claim) {
  Solution solution;
  state_->check(all_of(assumptions) && claim, Arithmetic::exact, [&](const z3::model& model) {
    solution = [model, &encoding = state_->exact](const Poly& number) {
      constexpr int kDigits = 17;
      const z3::expr value = model.eval(encoding.translate(number.node()), true);
      return std::strtod(value.get_decimal_string(kDigits).c_str(), nullptr);
    };
  });
  return solution;
}

int64_t Solver::effort() const {
  constexpr double kStepsPerUnit = 50;
  constexpr int64_t kTermsPerUnit = 1000;
  const int64_t own = state_->effort + state_->search.steps() / kTermsPerUnit;
  const z3::stats statistics = state_->reused.statistics();
  for (unsigned i = 0; i < statistics.size(); ++i) {
    if (statistics.key(i) != "rlimit count") continue;
    const double steps =
        statistics.is_uint(i) ? statistics.uint_value(i) : statistics.double_value(i);
    return own + static_cast<int64_t>(steps / kStepsPerUnit);
  }
  return own;
}

}  // namespace tenon::symbolic
