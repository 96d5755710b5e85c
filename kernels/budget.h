#pragma once

#include <algorithm>
#include <cstdint>
#include <new>
#include <utility>
#include <vector>

namespace tenon::kernels {

/// Thrown in place of an allocation that a MemoryBudget forbids.
struct OverBudget : std::bad_alloc {};

/// While it lives, what its thread holds through `allocate` and `CountedVector` may grow by `bytes`
/// at most, and by no more than an enclosing budget allows.
class MemoryBudget {
 public:
  explicit MemoryBudget(int64_t bytes)
      : outer_ceiling_(std::exchange(ceiling, held + std::min(bytes, room()))) {}
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;
  ~MemoryBudget() { ceiling = outer_ceiling_; }

  static int64_t room() { return ceiling - held; }
  static void take(size_t bytes) {
    if (bytes > static_cast<size_t>(room())) throw OverBudget();
    held += static_cast<int64_t>(bytes);
  }
  /// Credits the thread that frees, which need not be the one that took.
  static void give_back(size_t bytes) { held -= static_cast<int64_t>(bytes); }

 private:
  static inline thread_local int64_t held = 0;
  static inline thread_local int64_t ceiling = INT64_MAX / 2;

  int64_t outer_ceiling_;
};

template <class T>
struct CountingAllocator {
  using value_type = T;

  CountingAllocator() = default;
  template <class U>
  CountingAllocator(const CountingAllocator<U>&) {}

  T* allocate(size_t count) {
    MemoryBudget::take(count * sizeof(T));
    return std::allocator<T>().allocate(count);
  }
  void deallocate(T* data, size_t count) {
    MemoryBudget::give_back(count * sizeof(T));
    std::allocator<T>().deallocate(data, count);
  }
  bool operator==(const CountingAllocator&) const { return true; }
};

/// For working space that grows with the size of tensors.
template <class T>
using CountedVector = std::vector<T, CountingAllocator<T>>;

}  // namespace tenon::kernels
