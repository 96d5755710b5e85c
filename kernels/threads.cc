#include "kernels/threads.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#ifdef TENON_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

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

/// ThreadSanitizer cannot see into oneTBB, so it is told that ranges run between the start and the
/// end of their call.
class Ordering {
 public:
#ifdef TENON_THREAD_SANITIZER
  Ordering() { __tsan_release(&start_); }
  ~Ordering() { __tsan_acquire(&end_); }
  void begin_range() { __tsan_acquire(&start_); }
  void end_range() { __tsan_release(&end_); }

 private:
  char start_ = 0, end_ = 0;
#else
  void begin_range() {}
  void end_range() {}
#endif
};

class InRange {
 public:
  InRange(Ordering& ordering, int64_t room) : ordering_(ordering), budget_(room) {
    ordering.begin_range();
    is_in_range = true;
  }
  InRange(const InRange&) = delete;
  InRange& operator=(const InRange&) = delete;
  ~InRange() {
    is_in_range = false;
    ordering_.end_range();
  }

 private:
  Ordering& ordering_;
  MemoryBudget budget_;
};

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
  Ordering ordering;
  tbb::parallel_for(
      int64_t{0}, count, step,
      [&](int64_t begin) {
        const InRange inside(ordering, room);
        body(begin, begin + step < count ? begin + step : count);
      },
      tbb::simple_partitioner());
}

}  // namespace tenon::kernels
