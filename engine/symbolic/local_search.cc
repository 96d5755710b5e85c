#include "engine/symbolic/local_search.h"

#include <algorithm>
#include <cmath>

namespace tenon::symbolic {
namespace {

bool is_guessed(Ref node) {
  using enum TermNode::Kind;
  return node->kind == variable || node->kind == loop || node->kind == flag || node->kind == read ||
         node->kind == opaque;
}

std::vector<double> values_to_try(Ref unknown, double current) {
  if (unknown->kind == TermNode::Kind::flag) return {1 - current};
  std::vector<double> values = {0, 1, 2, 3, 4, current + 1, current - 1, current * 2, -1, -2};
  if (!unknown->sort.is_integer) values.insert(values.end(), {0.5, -0.5});
  std::erase_if(values, [&](double value) {
    return value == current || std::abs(value) > 64 ||
           (unknown->sort.sign != Sign::any && value < 0);
  });
  return values;
}

}  // namespace

std::optional<int> LocalSearch::compile(Ref node) {
  constexpr size_t kMostUnknowns = 64;
  if (const auto known = positions_.find(node); known != positions_.end()) return known->second;
  if (node->kind == TermNode::Kind::reduction) return std::nullopt;
  Slot slot{node};
  for (const Ref child : node->children) {
    const std::optional<int> operand = compile(child);
    if (!operand) return std::nullopt;
    slot.unknowns |= slots_[slot.operands.emplace_back(*operand)].unknowns;
  }
  for (const Rational& number : node->coefficients) slot.coefficients.push_back(number.to_double());
  const auto position = static_cast<int>(slots_.size());
  if (is_guessed(node)) {
    for (size_t i = 0; !node->children.empty() && i < unknowns_.size(); ++i) {
      const Slot& other = slots_[unknowns_[i]];
      if (other.node->name != node->name || other.operands.size() != slot.operands.size()) continue;
      slot.namesakes.push_back(unknowns_[i]);
      slot.unknowns |= other.unknowns;
    }
    slot.unknowns |= uint64_t{1} << unknowns_.size() % kMostUnknowns;
    slot.guess = guesses_.try_emplace(node, 1).first->second;
    unknowns_.push_back(position);
  }
  slot.value = value_of(slot);
  slots_.push_back(std::move(slot));
  return positions_[node] = position;
}

double LocalSearch::value_of(const Slot& slot) const {
  using enum TermNode::Kind;
  constexpr double kRounding = 1e-9;
  const auto operand = [&](size_t i) { return slots_[slot.operands[i]].value; };
  const size_t count = slot.operands.size();
  double total = slot.node->kind == sum ? 0 : 1;
  switch (slot.node->kind) {
    case sum:
      for (size_t i = 0; i < count; ++i) total += slot.coefficients[i] * operand(i);
      return total;
    case product:
      for (size_t i = 0; i < count; ++i) {
        const int exponent = slot.node->numbers[i];
        total *= exponent == 1 ? operand(i) : operand(i) == 0 ? 0 : std::pow(operand(i), exponent);
      }
      return total;
    case floor: return std::floor(operand(0));
    case abs: return std::abs(operand(0));
    case exp: return std::exp(operand(0));
    case log: return operand(0) > 0 ? std::log(operand(0)) : 0;
    case sqrt: return std::sqrt(std::max(operand(0), 0.0));
    case wrap:
      return std::floor(operand(0) -
                        std::floor((operand(0) - operand(1)) / operand(2)) * operand(2));
    case indicator:
    case group: return operand(0);
    case choice: return operand(operand(0) != 0 ? 1 : 2);
    case quotient: return operand(1) > 0 ? std::floor(operand(0) / operand(1)) : 0;
    case zero: return std::abs(operand(0)) <= kRounding ? 1 : 0;
    case nonpositive: return operand(0) <= kRounding ? 1 : 0;
    case negation: return 1 - operand(0);
    case conjunction:
      for (size_t i = 0; i < count; ++i) total *= operand(i);
      return total;
    default:
      for (const int other : slot.namesakes) {
        const auto value = [&](int position) { return slots_[position].value; };
        if (std::ranges::equal(slot.operands, slots_[other].operands, {}, value, value))
          return value(other);
      }
      return slot.guess;
  }
}

int LocalSearch::update(const std::vector<int>& affected) {
  int failing = 0;
  for (const int position : affected) {
    Slot& slot = slots_[position];
    slot.value = value_of(slot);
    if (slot.value == 0) failing += slot.weight;
  }
  steps_ += std::ssize(affected);
  return failing;
}

void LocalSearch::mend(int clause) {
  constexpr size_t kMostTried = 6;
  std::vector<size_t> candidates;
  for (size_t i = 0; i < unknowns_.size(); ++i) {
    if ((slots_[clause].unknowns >> i % 64 & 1) != 0) candidates.push_back(i);
  }
  while (candidates.size() > kMostTried)
    candidates.erase(candidates.begin() + random_.integer(0, std::ssize(candidates) - 1));
  struct Change {
    int gain = -1, unknown = 0;
    double value = 0;
    std::vector<int> affected;
  } best;
  for (const size_t i : candidates) {
    std::vector<int> affected;
    int failing = 0;
    for (int position = unknowns_[i]; position < std::ssize(slots_); ++position) {
      if ((slots_[position].unknowns >> i % 64 & 1) == 0) continue;
      affected.push_back(position);
      if (slots_[position].value == 0) failing += slots_[position].weight;
    }
    Slot& unknown = slots_[unknowns_[i]];
    const double current = unknown.guess;
    for (const double value : values_to_try(unknown.node, current)) {
      unknown.guess = value;
      const int gain = failing - update(affected);
      if (gain > best.gain || (gain == 0 && best.gain == 0 && random_.chance(0.2)))
        best = {gain, unknowns_[i], value, affected};
    }
    unknown.guess = current;
    update(affected);
  }
  // A clause that stays broken comes to outweigh those that stand in its way.
  if (best.gain <= 0) slots_[clause].weight += 1;
  if (best.gain < 0) return;
  slots_[best.unknown].guess = best.value;
  update(best.affected);
}

bool LocalSearch::finds_solution(const Formula& problem) {
  constexpr int kMostMoves = 30;
  slots_.clear();
  positions_.clear();
  unknowns_.clear();
  const std::optional<int> whole = compile(problem.node());
  if (!whole) return false;
  steps_ += 10 * std::ssize(slots_);
  const std::vector<int> clauses = problem.node()->kind == TermNode::Kind::conjunction
                                       ? slots_[*whole].operands
                                       : std::vector{*whole};
  for (const int clause : clauses) slots_[clause].weight = 1;
  for (int move = 0; move < kMostMoves && slots_[*whole].value == 0; ++move) {
    std::vector<int> failing = clauses;
    std::erase_if(failing, [&](int clause) { return slots_[clause].value != 0; });
    mend(failing[random_.integer(0, std::ssize(failing) - 1)]);
  }
  if (slots_[*whole].value == 0) return false;
  for (const int unknown : unknowns_) guesses_[slots_[unknown].node] = slots_[unknown].guess;
  return true;
}

}  // namespace tenon::symbolic
