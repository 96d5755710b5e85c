#include "kernels/threads.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>

#include "kernels/budget.h"
#include "kernels/parallel.h"

namespace tenon::kernels {
namespace {

std::atomic<int> requested_threads{0};

/// A thread that waited within a range could take another, whose thread-local state would clash.
thread_local bool is_in_range = false;

void run_range(RangeFunction body, int64_t begin, int64_t end, int64_t room) {
  struct Inside {
    Inside() { is_in_range = true; }
    ~Inside() { is_in_range = false; }
  } const inside;
  const MemoryBudget budget(room);
  body(begin, end);
}

}  // namespace

void set_thread_count(int count) {
  // Never destroyed, since oneTBB may be gone by then.
  static auto* const limit = new std::optional<tbb::global_control>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  requested_threads = count;
  limit->reset();
  if (count > 0) limit->emplace(tbb::global_control::max_allowed_parallelism, count);
}

int thread_count() {
  static const int kCpus = tbb::this_task_arena::max_concurrency();
  const int requested = requested_threads.load(std::memory_order_relaxed);
  return requested > 0 ? requested : kCpus;
}

void parallel_for(int64_t count, int64_t grain, RangeFunction body) {
  if (count <= 0) return;
  grain = std::max<int64_t>(grain, 1);
  const int threads = count > grain && !is_in_range ? thread_count() : 1;
  if (threads == 1) return body(0, count);

  // Rules and models nest as deeply on a worker as on the main thread.
  [[maybe_unused]] static const auto* const stack =
      new tbb::global_control(tbb::global_control::thread_stack_size, size_t{8} << 20);
  // Several ranges a thread, so that one that is descheduled does not hold up the rest.
  constexpr int64_t kRangesPerThread = 4;
  const int64_t step = grain * std::max<int64_t>(1, count / grain / (kRangesPerThread * threads));
  const int64_t room = MemoryBudget::room();
  tbb::parallel_for(
      int64_t{0}, count, step,
      [&](int64_t begin) { run_range(body, begin, std::min(begin + step, count), room); },
      tbb::simple_partitioner());
}

}  // namespace tenon::kernels
