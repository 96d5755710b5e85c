#include "engine/symbolic/dtype_variable.h"

#include <algorithm>
#include <bit>

#include "engine/symbolic/path.h"

namespace tenon::symbolic {

struct DTypeVariable::State {
  DTypeSet candidates;
  /// Set once it has been unified into another.
  std::shared_ptr<State> same;
  /// Those that it was taken to differ from. Forgetting one would only add paths.
  std::vector<std::weak_ptr<State>> others;
  std::optional<Poly> code;

  State& root() { return same ? same->root() : *this; }
};

DTypeVariable::DTypeVariable(DTypeSet candidates)
    : state_(std::make_shared<State>(State{candidates})) {}

DTypeVariable::State& DTypeVariable::state() const { return state_->root(); }
DTypeSet DTypeVariable::candidates() const { return state().candidates; }

bool DTypeVariable::is_surely(const DTypeVariable& other) const {
  return &state() == &other.state() ||
         (std::has_single_bit(candidates()) && candidates() == other.candidates());
}

void DTypeVariable::restrict_to(DTypeSet set) const {
  if ((state().candidates &= set) == 0) throw Pruned();
  for (const auto& link : state().others) {
    const std::shared_ptr<State> other = link.lock();
    if (other && std::has_single_bit(candidates()) && other->root().candidates == candidates())
      throw Pruned();
  }
}

void DTypeVariable::unify(const DTypeVariable& other) const {
  if (is_surely(other)) return;
  State& own = state();
  other.state().others.insert(other.state().others.end(), own.others.begin(), own.others.end());
  other.restrict_to(own.candidates);
  own.same = other.state_;
}

bool DTypeVariable::is_in(DTypeSet set) const {
  if (is_surely_in(set) || is_surely_in(~set)) return is_surely_in(set);
  const bool is_inside = path().choose(2) == 0;
  restrict_to(is_inside ? set : ~set);
  return is_inside;
}

bool DTypeVariable::equals(const DTypeVariable& other) const {
  if (is_surely(other)) return true;
  if (std::has_single_bit(other.candidates())) return is_in(other.candidates());
  if (std::has_single_bit(candidates())) return other.is_in(candidates());
  const auto is_other = [&](const std::weak_ptr<State>& link) {
    return !link.expired() && &link.lock()->root() == &other.state();
  };
  if (is_surely_in(~other.candidates()) || std::ranges::any_of(state().others, is_other))
    return false;
  if (path().choose(2) == 0) {
    unify(other);
    return true;
  }
  state().others.push_back(other.state_);
  other.state().others.push_back(state_);
  return false;
}

DType DTypeVariable::value() const {
  DTypeSet left = candidates();
  for (size_t skipped = path().choose(std::popcount(left)); skipped > 0; --skipped)
    left &= left - 1;
  const auto dtype = static_cast<DType>(std::countr_zero(left));
  restrict_to(only(dtype));
  return dtype;
}

Poly DTypeVariable::code() const {
  if (std::has_single_bit(candidates())) return std::countr_zero(candidates());
  if (!state().code) state().code = path().fresh("dtype", kInteger);
  return *state().code;
}

DType DTypeVariable::example() const {
  for (const DType usual : {DType::float32, DType::int64, DType::int32, DType::float16}) {
    if (!is_surely_in(~only(usual))) return usual;
  }
  return static_cast<DType>(std::countr_zero(candidates()));
}

}  // namespace tenon::symbolic
