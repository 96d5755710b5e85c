#include "engine/rewrite/report.h"

#include <algorithm>

namespace tenon {

double RewriteReport::largest_error() const {
  double largest = 0;
  for (const auto& [name, tally] : rules) largest = std::max(largest, tally.largest_error);
  return largest;
}

void RewriteReport::add_tolerance_of(const Rule& rule) {
  // What one step of a quantised value is taken to do to the floats that come of it.
  constexpr double kErrorOfStep = 1.0 / 32;
  tolerance += rule.tolerance + kErrorOfStep * static_cast<double>(rule.steps);
  steps += rule.steps;
}

void RewriteReport::append(RewriteReport later) {
  using R = RewriteReport;
  for (const auto count : {&R::checked, &R::unchecked, &R::skipped, &R::rejected, &R::unsafe,
                           &R::folded, &R::merged, &R::dead, &R::inlined, &R::edits})
    this->*count += later.*count;
  for (const auto& [name, tally] : later.rules) {
    rules[name].applied += tally.applied;
    rules[name].largest_error = std::max(rules[name].largest_error, tally.largest_error);
  }
  for (const auto table : {&R::needing_non_empty, &R::needing_no_broadcast}) {
    for (const auto& [name, count] : later.*table) (this->*table)[name] += count;
  }
  std::erase_if(never_fired, [&](const std::string& name) {
    return std::ranges::count(later.never_fired, name) == 0;
  });
  domain |= later.domain;
  std::ranges::move(later.problems, std::back_inserter(problems));
  stuck = std::move(later.stuck);
  unsettled = std::move(later.unsettled);
}

void RewriteReport::record(Event event, const RewriteOptions& options) {
  using Status = Attempt::Status;
  Attempt& attempt = event.attempt;
  switch (attempt.status) {
    case Status::declined:
    case Status::tagged: return;
    case Status::checked: ++checked; break;
    case Status::unchecked: ++unchecked; break;
    case Status::skipped: ++skipped; break;
    case Status::rejected: ++rejected; break;
    case Status::unsafe: ++unsafe; break;
  }
  if (attempt.took_effect()) {
    Tally& tally = rules[event.rule];
    ++tally.applied;
    tally.largest_error = std::max(tally.largest_error, attempt.verdict.error);
    if (attempt.verdict.needs.non_empty) ++needing_non_empty[event.rule];
    if (attempt.verdict.needs.no_broadcast) ++needing_no_broadcast[event.rule];
    domain |= attempt.verdict.needs;
  }
  if (options.on_progress) options.on_progress(applied());
  if (options.on_event) options.on_event(event);
  if (attempt.status == Status::checked) return;
  // A wrong rule may fail at every layer, each time with tensors as large as the layer's.
  attempt.verdict = {attempt.verdict.outcome, attempt.verdict.reason, attempt.verdict.error};
  attempt.before = attempt.after = nullptr;
  problems.push_back(std::move(event));
}

}  // namespace tenon
