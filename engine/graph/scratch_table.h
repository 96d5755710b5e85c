#pragma once

#include <vector>

#include "engine/graph/ids.h"

namespace tenon {

/// A number for each node or value of a graph, 0 until it is set. The storage is lent by the thread
/// and wiped only where it was written, so that work on three nodes costs the same in any graph.
template <class Id>
class ScratchTable {
 public:
  explicit ScratchTable(size_t slots) {
    if (!idle().empty()) {
      storage_ = std::move(idle().back());
      idle().pop_back();
    }
    if (storage_.numbers.size() < slots) storage_.numbers.resize(slots);
  }
  ScratchTable(const ScratchTable&) = delete;
  ScratchTable& operator=(const ScratchTable&) = delete;
  ~ScratchTable() {
    for (const Id id : storage_.written) storage_.numbers[index_of(id)] = 0;
    storage_.written.clear();
    idle().push_back(std::move(storage_));
  }

  uint32_t operator[](Id id) const { return storage_.numbers[index_of(id)]; }
  void set(Id id, uint32_t number) {
    if ((*this)[id] == 0) storage_.written.push_back(id);
    storage_.numbers[index_of(id)] = number;
  }

 private:
  struct Storage {
    std::vector<uint32_t> numbers;
    std::vector<Id> written;
  };
  static std::vector<Storage>& idle() {
    thread_local std::vector<Storage> all;
    return all;
  }

  Storage storage_;
};

}  // namespace tenon
