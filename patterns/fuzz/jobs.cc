#include "patterns/fuzz/jobs.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "engine/support/interrupt.h"
#include "kernels/parallel.h"

namespace tenon::fuzzer {

std::vector<const RuleDefinition*> chosen_rules(const Packs& packs,
                                                const std::vector<std::string>& names) {
  std::set<const RuleDefinition*> chosen;
  for (const std::string& name : names)
    std::ranges::copy(rules_named(packs, name), std::inserter(chosen, chosen.end()));
  std::vector<const RuleDefinition*> rules = rules_named(packs, "");
  std::erase_if(
      rules, [&](const RuleDefinition* rule) { return !chosen.empty() && !chosen.contains(rule); });
  return rules;
}

void run_jobs(size_t count, size_t threads, const std::function<void(const FuzzProgress&)>& report,
              const std::function<std::string(size_t)>& work) {
  const std::atomic<bool>* interrupt = InterruptScope::flag();
  std::atomic<size_t> next = 0;
  std::mutex progress_mutex;
  FuzzProgress progress{0, count};
  const auto worker = [&](int64_t, int64_t) {
    const InterruptScope scope(interrupt);
    for (size_t i = next++; i < count; i = next++) {
      std::string name = work(i);
      const std::lock_guard lock(progress_mutex);
      progress = {progress.done + 1, count, std::move(name)};
      if (report) report(progress);
    }
  };
  const size_t workers = threads == 0 ? kernels::thread_count() : threads;
  kernels::parallel_for(static_cast<int64_t>(std::min(workers, count)), 1, worker);
}

}  // namespace tenon::fuzzer
