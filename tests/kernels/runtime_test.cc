#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <random>
#include <stdexcept>
#include <thread>

#include "kernels/budget.h"
#include "kernels/memory.h"
#include "kernels/parallel.h"
#include "tests/kernels/harness.h"

namespace tenon::kernels {
namespace {

bool covers_each_index_once(int64_t count, int64_t grain) {
  std::vector<int> visits(count);
  parallel_for(count, grain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) visits[i] += begin % grain == 0 ? 1 : 2;
  });
  return std::count(visits.begin(), visits.end(), 1) == count;
}

TEST_CASE("parallel_for covers its range on any number of threads") {
  for (const int threads : {4, 2, 1, 3}) {
    set_thread_count(threads);
    CHECK(thread_count() == threads);
    for (int64_t count = 0; count < 300; count += 7)
      CHECK(covers_each_index_once(count, 1 + count % 5));
  }
}

TEST_CASE("parallel_for uses another thread") {
  set_thread_count(2);
  std::atomic<int> arrived = 0;
  parallel_for(2, 1, [&](int64_t begin, int64_t end) {
    arrived += 1;
    while (end - begin == 1 && arrived < 2) std::this_thread::yield();
  });
  CHECK(arrived == 2);
}

TEST_CASE("parallel_for may be nested, and called from several threads") {
  set_thread_count(3);
  std::atomic<int> covered = 0;
  const auto nested = [&] {
    for (int round = 0; round < 50; ++round) {
      parallel_for(8, 1, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) covered += covers_each_index_once(20, 2) ? 1 : 0;
      });
    }
  };
  std::thread other(nested);
  nested();
  other.join();
  CHECK(covered == 2 * 50 * 8);
}

TEST_CASE("an exception in parallel_for reaches the caller, and the next call works") {
  set_thread_count(3);
  const auto fail_at_end = [](int64_t, int64_t end) {
    if (end == 100) throw std::domain_error("the last range");
  };
  CHECK_THROWS_WITH(parallel_for(100, 1, fail_at_end), "the last range");
  CHECK(covers_each_index_once(100, 1));
}

TEST_CASE("allocations are aligned and distinct, and large ones are reused") {
  for (const size_t size : {0, 1, 1023, 1024, 65535, 65536, 3000001}) {
    CAPTURE(size);
    const auto first = allocate(size);
    const auto second = allocate(size);
    REQUIRE(first != second);
    CHECK(reinterpret_cast<uintptr_t>(first.get()) % (size < 1024 ? 16 : 64) == 0);
    std::memset(first.get(), 1, size);
    std::memset(second.get(), 2, size);
    CHECK(std::memchr(first.get(), 2, size) == nullptr);
  }
  *allocate(1 << 20) = std::byte{42};
  CHECK(*allocate(1 << 20) == std::byte{42});
  CHECK_THROWS_AS(allocate(SIZE_MAX), std::bad_alloc);
}

TEST_CASE("a budget counts what is held, in blocks and vectors of any size") {
  for (const size_t size : {1000, 1 << 20}) {
    CAPTURE(size);
    const MemoryBudget budget(static_cast<int64_t>(size * 5 / 2));
    const CountedVector<char> held(size);
    for (int i = 0; i < 3; ++i) CHECK(allocate(size) != nullptr);
    const auto second = allocate(size);
    const MemoryBudget generous(INT64_MAX);
    CHECK_THROWS_AS(allocate(size), OverBudget);
    CHECK_THROWS_AS(CountedVector<char>(size), OverBudget);
  }
  CHECK(allocate(4 << 20) != nullptr);
}

TEST_CASE("a budget holds on the threads of parallel_for") {
  set_thread_count(2);
  const MemoryBudget budget(1000);
  std::atomic<int> arrived = 0, bounded = 0;
  parallel_for(2, 1, [&](int64_t, int64_t) {
    for (++arrived; arrived < 2;) std::this_thread::yield();
    bounded += MemoryBudget::room() <= 1000 ? 1 : 0;
  });
  CHECK(bounded == 2);
}

TEST_CASE("large blocks stay apart as freed ones are split and joined") {
  struct Block {
    std::shared_ptr<std::byte> data;
    size_t size = 0;
  };
  std::array<Block, 12> blocks;
  std::minstd_rand random(1);
  for (int round = 0; round < 400; ++round) {
    const size_t place = random() % blocks.size();
    Block& block = blocks[place];
    const auto mark = static_cast<std::byte>(place);
    REQUIRE(std::count(block.data.get(), block.data.get() + block.size, mark) ==
            static_cast<std::ptrdiff_t>(block.size));
    block = {};
    block.size = (1 << 16) + random() % (1 << 18);
    block.data = allocate(block.size);
    std::memset(block.data.get(), static_cast<int>(place), block.size);
  }
}

}  // namespace
}  // namespace tenon::kernels
