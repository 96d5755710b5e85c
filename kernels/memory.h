#pragma once

#include <cstddef>
#include <memory>

namespace tenon::kernels {

/// Uninitialised memory, never null, aligned to 16 bytes at least and to 64 from 1 KiB up. Large
/// blocks are recycled through a bounded cache, since touching fresh pages costs more than most
/// kernels do. It counts against the thread's MemoryBudget. Throws std::bad_alloc.
std::shared_ptr<std::byte> allocate(size_t bytes);

}  // namespace tenon::kernels
