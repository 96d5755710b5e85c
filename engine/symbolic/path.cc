#include "engine/symbolic/path.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "engine/support/interrupt.h"

namespace tenon::symbolic {
namespace {

thread_local Path* current_path = nullptr;

/// The flags and the atoms without parts that a formula is about, each once.
std::vector<Ref> unknowns_in(const Formula& formula, bool& has_others) {
  std::vector<Ref> found;
  any_part(formula.node(), [&](Ref node) {
    const bool is_leaf = node->kind == TermNode::Kind::flag || is_unknown(node);
    if (is_leaf && std::ranges::count(found, node) == 0) found.push_back(node);
    has_others |= !is_leaf && !node->is_formula() && node->kind > TermNode::Kind::product;
    return false;
  });
  return found;
}

}  // namespace

Path& path() { return *current_path; }

Path::Path(Explorer& explorer)
    : explorer_(explorer),
      knowledge_([this](const Formula& formula) { tell(formula); }),
      outer_(std::exchange(current_path, this)) {}

Path::~Path() { current_path = outer_; }

Path::Scope::Scope(const Formula& condition) : outer_(path().scope_) {
  path().scope_ = outer_ && condition;
}

Path::Scope::~Scope() { path().scope_ = outer_; }

void Path::tell(const Formula& formula) {
  if (formula.node()->kind == TermNode::Kind::conjunction) {
    for (const Ref part : formula.node()->children) tell(Formula(part));
    return;
  }
  if (!told_.insert(formula.node()).second) return;
  unproved_.clear();
  bool has_others = false;
  const std::vector<Ref> unknowns = unknowns_in(formula, has_others);
  const Ref literal = formula.node()->kind == TermNode::Kind::negation ? formula.node()->children[0]
                                                                       : formula.node();
  if (unknowns.size() > 1 || has_others || literal->kind == TermNode::Kind::conjunction)
    related_.insert(unknowns.begin(), unknowns.end());
}

Formulas Path::premises() {
  Formulas all;
  for (const Formula& law : laws_) {
    const Ref simple = simplified(law).node();
    if (simple->kind != TermNode::Kind::conjunction) all.emplace_back(simple);
    if (simple->kind == TermNode::Kind::conjunction) {
      for (const Ref part : simple->children) all.emplace_back(part);
    }
  }
  all.insert(all.end(), knowledge_.assumptions().begin(), knowledge_.assumptions().end());
  return all;
}

bool Path::is_unconstrained(const Formula& formula) const {
  bool has_others = false;
  const std::vector<Ref> unknowns = unknowns_in(formula, has_others);
  return !has_others &&
         std::ranges::none_of(unknowns, [&](Ref node) { return related_.contains(node); });
}

bool Path::refutes(const Formula& claim, Solver::Arithmetic arithmetic) {
  if (claim.is(false) || proved_.contains(claim.node())) return true;
  if (arithmetic == Solver::Arithmetic::linear && unproved_.contains(claim.node())) return false;
  const bool is_refuted =
      explorer_
          .answer([&] { return Formula(explorer_.solver_.refutes(premises(), claim, arithmetic)); })
          .is(true);
  (is_refuted ? proved_ : unproved_).insert(claim.node());
  return is_refuted;
}

Poly Path::simplified(const Poly& number) {
  if (!knowledge_.propagate()) throw Pruned();
  return Poly(knowledge_.simplified(number.node()));
}

Formula Path::simplified(const Formula& formula) {
  if (!knowledge_.propagate()) throw Pruned();
  return Formula(knowledge_.simplified(formula.node()));
}

void Path::reach(int64_t rank) {
  if (rank > rank_limit) throw Pruned();
  rank_reached = std::max(rank_reached, rank);
}

void Path::reach_length(int64_t length) {
  has_lists = true;
  reach(length);
}

size_t Path::choose(size_t count) {
  if (count == 0) throw Pruned();
  return count == 1 ? 0 : explorer_.choose(count);
}

void Path::assume(const Formula& formula) {
  if (formula.node()->loops != 0) throw Unmodelled{"a condition on the index of a reduction"};
  if (!knowledge_.assume(formula)) throw Pruned();
}

bool Path::decide(const Formula& formula) {
  if (formula.is(true) || formula.is(false)) return formula.is(true);
  const Formula simple = simplified(formula);
  if (simple.is(true) || simple.is(false)) return simple.is(true);
  // Effort is counted between paths, and each decision costs as much as all before it.
  constexpr int kMostDecisions = 256;
  if (++decisions_ > kMostDecisions) throw Unmodelled{"a path with so many conditions"};
  // Exploring a side that cannot be only costs time, so the solver need not be asked.
  const bool is_free = is_unconstrained(simple);
  const bool truth = !is_free && refutes(simple, Solver::Arithmetic::linear)    ? false
                     : !is_free && refutes(!simple, Solver::Arithmetic::linear) ? true
                                                                                : choose(2) == 0;
  assume(truth ? simple : !simple);
  return truth;
}

std::optional<int64_t> Path::enumerate(const Poly& integer, int64_t least, int64_t most) {
  if (const auto number = simplified(integer).as_int64())
    return *number >= least && *number <= most ? number : std::nullopt;
  for (int64_t value = least; value <= most; ++value) {
    if (decide(integer == value)) return value;
  }
  return std::nullopt;
}

bool Path::holds(const Formula& formula) {
  if (formula.is(true)) return true;
  const Formula simple = simplified(formula);
  if (simple.is(true) || simple.is(false) || is_syntactic) return simple.is(true);
  const Formula context = simplified(scope_);
  if (context.is(true) && is_unconstrained(simple)) return false;
  return refutes(context && !simple, Solver::Arithmetic::linear);
}

bool Path::proves(const Formula& formula) {
  const Formula violation = simplified(scope_ && !formula);
  return refutes(violation, Solver::Arithmetic::linear) ||
         refutes(violation, Solver::Arithmetic::exact);
}

bool Path::is_contradictory() {
  return refutes(simplified(Formula(true)), Solver::Arithmetic::linear);
}

Formula Path::resolved(const Formula& formula) {
  return holds(formula) ? Formula(true) : holds(!formula) ? Formula(false) : simplified(formula);
}

void Path::require(const Formula& condition, std::string_view what) {
  if (is_proving && !proves(condition)) throw Unproved{std::string(what), scope_ && !condition};
  if (!is_proving || scope_.is(true)) assume(condition);
}

std::optional<Poly> Path::known_quotient(const Poly& a, const Poly& b) {
  return knowledge_.exact_quotient(simplified(a), simplified(b));
}

Poly Path::exact_quotient(const Poly& a, const Poly& b, std::string_view what) {
  std::optional<Poly> quotient = known_quotient(a, b);
  if (!quotient && is_proving && learn_equal_extents()) quotient = known_quotient(a, b);
  if (quotient) return *quotient;
  const bool is_named = !is_proving && !(simplified(a).as_number() && simplified(b).as_number());
  const Poly result = is_named ? fresh("q", kNatural) : floor_div(simplified(a), simplified(b));
  require(result * b == a, what);
  return result;
}

Poly Path::divide(const Poly& a, const Poly& b) {
  const Poly dividend = simplified(a), divisor = simplified(b);
  const auto [whole, rest] = split_multiples(dividend, divisor);
  return rest.is(0) || holds(is_inside(rest, divisor)) ? whole : floor_div(dividend, divisor);
}

void Path::add_law(const Formula& law) {
  if (!is_syntactic) add_instance(implies(scope_, law));
}

void Path::add_instance(const Formula& instance) {
  const Formula simple = simplified(instance);
  if (simple.is(true) ||
      std::ranges::any_of(laws_, [&](const Formula& law) { return law.is(simple); }))
    return;
  laws_.push_back(simple);
  tell(simple);
}

bool Path::learn_equal_extents() {
  Polys distinct = {1};
  for (const Poly& extent : extents) {
    const Poly simple = simplified(extent);
    const auto is_same = [&](const Poly& other) { return other.is(simple); };
    if (std::ranges::none_of(distinct, is_same)) distinct.push_back(simple);
  }
  std::vector<Formula> candidates;
  for (size_t i = 1; i < distinct.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const Formula equal = simplified(distinct[i] == distinct[j]);
      if (!equal.is(true) && !equal.is(false) && !is_unconstrained(equal))
        candidates.push_back(equal);
    }
  }
  const Formula learnt =
      explorer_.answer([&] { return explorer_.solver_.implied(premises(), candidates); });
  assume(learnt);
  return !learnt.is(true);
}

Poly Path::fresh(std::string name, Sort sort) {
  const int number = next_number(name);
  return variable(std::move(name), {number}, sort);
}

Formula Path::fresh_flag() { return flag("either", {next_number("either")}); }

Poly Path::fresh_extent() {
  const Poly extent = fresh("n", kNatural);
  extents.push_back(extent);
  return extent;
}

Solution Path::solve(const Formula& formula) {
  const Formula claim = simplified(formula);
  return explorer_.solver_.solve(premises(), claim);
}

size_t Explorer::choose(size_t count) {
  if (position_ == choices_.size()) choices_.push_back({0, count, answers_.size()});
  // A run that strayed from the one it repeats would skip paths unseen.
  if (choices_[position_].count != count || choices_[position_].answers != answered_)
    throw std::logic_error("a symbolic run did not repeat itself");
  ++steps_;
  return choices_[position_++].taken;
}

Formula Explorer::answer(kernels::FunctionRef<Formula()> ask) {
  if (answered_ == answers_.size()) {
    steps_ += 2;
    answers_.push_back(ask());
  }
  return answers_[answered_++];
}

bool Explorer::advance() {
  while (!choices_.empty() && ++choices_.back().taken == choices_.back().count) choices_.pop_back();
  if (choices_.empty()) return false;
  answers_.resize(choices_.back().answers);

  return true;
}

int64_t Explorer::effort() const { return steps_ + solver_.effort(); }

bool Explorer::explore(const std::function<bool()>& body, int64_t budget) {
  constexpr int kPathsBetweenCounts = 16;
  choices_.clear();
  answers_.clear();

  for (int64_t paths = 1;; ++paths) {
    poll_interrupt();
    position_ = answered_ = 0;
    try {
      const Path path(*this);
      if (!body()) return false;
    } catch (const Pruned&) {
    }
    if (!advance()) return true;
    if (paths % kPathsBetweenCounts == 0 && effort() > budget) return false;
  }
}

}  // namespace tenon::symbolic
