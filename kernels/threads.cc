#include "kernels/budget.h"
#include "kernels/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <vector>

namespace tenon::kernels {
namespace {

/// Waits until `value` is no longer `old`. Kernels follow each other within microseconds, which is
/// less than it takes to wake a sleeping thread, so this stays awake for a moment first.
void await_change(const std::atomic<int>& value, int old) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (value.load() == old) {
    if (std::chrono::steady_clock::now() > deadline) return value.wait(old);
    std::this_thread::yield();
  }
}

/// One call of `parallel_for`, from which threads take ranges until none is left.
struct Job {
  int64_t count;
  int64_t step;
  RangeFunction body;
  int64_t room = MemoryBudget::room();
  std::atomic<int64_t> next{0};
  std::atomic_flag failed;
  std::exception_ptr error;

  void work() {
    const MemoryBudget budget(room);
    try {
      for (int64_t begin = next.fetch_add(step); begin < count; begin = next.fetch_add(step)) {
        body(begin, std::min(begin + step, count));
      }
    } catch (...) {
      next = count;
      if (!failed.test_and_set()) error = std::current_exception();
    }
  }
};

class ThreadPool {
 public:
  /// Runs the job on `threads` threads, or returns false if the pool is in use.
  bool try_run(Job& job, int threads) {
    if (in_use_.test_and_set(std::memory_order_acquire)) return false;
    resize(threads - 1);
    job_ = &job;
    announce();
    job.work();
    // A worker that wakes from here on finds no job, so only those at work are waited for.
    job_ = nullptr;
    for (int busy = busy_; busy != 0; busy = busy_) await_change(busy_, busy);
    in_use_.clear(std::memory_order_release);
    return true;
  }

 private:
  void announce() {
    ++epoch_;
    epoch_.notify_all();
  }

  void resize(size_t size) {
    if (size == size_) return;
    size_ = size;
    announce();
    for (; workers_.size() > size; workers_.pop_back()) workers_.back().join();
    try {
      while (workers_.size() < size)
        workers_.emplace_back(&ThreadPool::serve, this, workers_.size());
    } catch (const std::system_error&) {
      return;  // The threads that did start will do all the work.
    }
  }

  void serve(size_t index) {
    for (int seen = epoch_; index < size_; seen = epoch_) {
      ++busy_;
      if (Job* job = job_) job->work();
      if (--busy_ == 0) busy_.notify_one();
      await_change(epoch_, seen);
    }
  }

  std::atomic_flag in_use_;
  std::atomic<Job*> job_{nullptr};
  std::atomic<int> epoch_{0};
  std::atomic<int> busy_{0};
  std::atomic<size_t> size_{0};
  std::vector<std::thread> workers_;
};

int usable_cpus() {
#ifdef __linux__
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

std::atomic<int> requested_threads{0};

}  // namespace

void set_thread_count(int count) { requested_threads = count; }

int thread_count() {
  static const int kCpus = usable_cpus();
  const int requested = requested_threads.load(std::memory_order_relaxed);
  return requested > 0 ? requested : kCpus;
}

void parallel_for(int64_t count, int64_t grain, RangeFunction body) {
  if (count <= 0) return;
  grain = std::max<int64_t>(grain, 1);
  const int threads = count > grain ? thread_count() : 1;
  if (threads == 1) return body(0, count);

  // Never destroyed: its threads sleep through the exit of the process.
  static auto* const pool = new ThreadPool;
  // Several ranges a thread, so that one that is descheduled does not hold up the rest.
  constexpr int64_t kRangesPerThread = 4;
  const int64_t grains = std::max<int64_t>(1, count / grain / (kRangesPerThread * threads));
  Job job{.count = count, .step = grains * grain, .body = body};
  if (!pool->try_run(job, threads)) return body(0, count);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace tenon::kernels
