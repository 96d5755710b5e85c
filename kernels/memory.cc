#include "kernels/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <new>
#include <vector>

#include "kernels/budget.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

namespace tenon::kernels {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kAlignedFrom = size_t{1} << 10;
/// From here up, malloc tends to hand freed memory back to the system.
constexpr size_t kMappedFrom = size_t{64} << 10;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMostCachedBytes = size_t{96} << 20;
constexpr size_t kMostCachedBlocks = 256;
/// How much the cache may add to the process's peak.
constexpr size_t kPeakAllowance = size_t{16} << 20;

struct MappedBlock {
  std::byte* data;
  size_t size;
};

size_t padding_to(size_t alignment, const std::byte* address) {
  return -reinterpret_cast<uintptr_t>(address) & (alignment - 1);
}

size_t rounded_up(size_t size, size_t unit) { return (size + unit - 1) & ~(unit - 1); }

/// Fresh huge pages, since each takes one fault in place of 512.
MappedBlock map_block(size_t size) {
  size = rounded_up(size, kHugePage);
  void* mapped =
      mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  auto* data = static_cast<std::byte*>(mapped);
  const size_t head = padding_to(kHugePage, data);
  if (head != 0) munmap(data, head);
  munmap(data + head + size, kHugePage - head);
#ifdef MADV_HUGEPAGE
  madvise(data + head, size, MADV_HUGEPAGE);
#endif
  ASAN_POISON_MEMORY_REGION(data + head, size);
  return {data + head, size};
}

/// Pages that have been touched are split and joined to serve any size, since the system would
/// have to zero new ones. With jemalloc in its place, the benchmark's `run` and `opt` take a
/// twentieth longer and more memory, and the Python module cannot bring its own malloc at all.
class BlockCache {
 public:
  BlockCache() { free_.reserve(kMostCachedBlocks + 2); }

  MappedBlock take(size_t size) {
    const std::lock_guard lock(mutex_);
    auto best = free_.end();
    for (auto block = free_.begin(); block != free_.end(); ++block) {
      if (block->size >= size && (best == free_.end() || block->size <= best->size)) best = block;
    }
    if (best == free_.end()) {
      shrink_to(std::max(most_used_, used_ + size) - (used_ + size) + kPeakAllowance);
      best = add(map_block(size));
    }
    const MappedBlock taken{best->data, size};
    *best = {best->data + size, best->size - size};
    if (best->size == 0) free_.erase(best);
    bytes_ -= size;
    most_used_ = std::max(most_used_, used_ += size);
    return taken;
  }

  void give(MappedBlock block) {
    ASAN_POISON_MEMORY_REGION(block.data, block.size);
    const std::lock_guard lock(mutex_);
    used_ -= block.size;
    add(block);
    shrink_to(kMostCachedBytes);
  }

 private:
  std::vector<MappedBlock>::iterator add(MappedBlock block) {
    bytes_ += block.size;
    std::erase_if(free_, [&, added = block](const MappedBlock& other) {
      if (other.data + other.size != added.data && added.data + added.size != other.data)
        return false;
      block = {std::min(block.data, other.data), block.size + other.size};
      return true;
    });
    return free_.insert(free_.end(), block);
  }

  void shrink_to(size_t bytes) {
    while (bytes_ > bytes || free_.size() > kMostCachedBlocks) {
      MappedBlock& oldest = free_.front();
      const size_t cut = bytes_ > bytes
                             ? std::min(oldest.size, rounded_up(bytes_ - bytes, kHugePage))
                             : oldest.size;
      oldest.size -= cut;
      bytes_ -= cut;
      ASAN_UNPOISON_MEMORY_REGION(oldest.data + oldest.size, cut);
      munmap(oldest.data + oldest.size, cut);
      if (oldest.size == 0) free_.erase(free_.begin());
    }
  }

  std::mutex mutex_;
  std::vector<MappedBlock> free_;  // Oldest first.
  size_t bytes_ = 0;
  size_t used_ = 0;
  size_t most_used_ = 0;
};

std::shared_ptr<std::byte> allocate_mapped(size_t bytes) {
  // Never destroyed: static tensors may be freed after it would be.
  static auto* const cache = new BlockCache;
  MemoryBudget::take(bytes);
  const MappedBlock block = cache->take(rounded_up(bytes, kMappedFrom));
  ASAN_UNPOISON_MEMORY_REGION(block.data, bytes);
  return {block.data, [block, bytes](std::byte*) {
            MemoryBudget::give_back(bytes);
            cache->give(block);
          }};
}

}  // namespace

std::shared_ptr<std::byte> allocate(size_t bytes) {
  if (bytes >= kMappedFrom) return allocate_mapped(bytes);
  struct alignas(16) Unit {
    std::byte bytes[16];
  };
  const size_t slack = bytes >= kAlignedFrom ? kCacheLine - sizeof(Unit) : 0;
  const size_t units = (std::max<size_t>(bytes, 1) + slack + sizeof(Unit) - 1) / sizeof(Unit);
  // One malloc, with the count.
  auto owner = std::allocate_shared_for_overwrite<Unit[]>(CountingAllocator<Unit>(), units);
  auto* data = reinterpret_cast<std::byte*>(owner.get());
  if (slack != 0) data += padding_to(kCacheLine, data);
  return {std::move(owner), data};
}

}  // namespace tenon::kernels
