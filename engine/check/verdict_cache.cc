#include "engine/check/verdict_cache.h"

#include <algorithm>
#include <type_traits>

#include "engine/check/features.h"
#include "engine/graph/scratch_table.h"
#include "engine/support/overloaded.h"

namespace tenon {
namespace {

/// Writes things one after another, so that unequal ones never give the same bytes.
class KeyWriter {
 public:
  std::optional<std::string> result() && {
    return is_usable_ ? std::optional(std::move(key_)) : std::nullopt;
  }

  template <class T>
  requires std::is_scalar_v<T> || std::is_same_v<T, Dim>
  void write(const T& item) { key_.append(reinterpret_cast<const char*>(&item), sizeof item); }
  template <std::ranges::sized_range Items>
  void write(const Items& items) {
    write(static_cast<uint32_t>(items.size()));
    if constexpr (sizeof(*items.begin()) == 1) {
      key_.append(reinterpret_cast<const char*>(items.data()), items.size());
    } else {
      for (const auto& item : items) write(item);
    }
  }
  template <class T>
  void write(const std::optional<T>& item) {
    write(item.has_value());
    if (item) write(*item);
  }
  template <class A, class B>
  void write(const std::pair<A, B>& pair) {
    write_all(pair.first, pair.second);
  }
  void write_all(const auto&... items) { (write(items), ...); }

  void write(const Type& type) { write_all(type.dtype, type.kind, type.shape, type.values); }

  void write(const Tensor& tensor) {
    constexpr int64_t kLargest = 1 << 10;
    is_usable_ &=
        tensor.size() <= kLargest && tensor.dtype() != DType::string && !holds_weights(tensor);
    if (is_usable_) write_all(tensor.dtype(), tensor.shape(), tensor.bytes());
  }

  void write(const Attribute& attribute) {
    write(static_cast<uint8_t>(attribute.index()));
    std::visit(
        Overloaded{[&](const AttributeRef&) { is_usable_ = false; },
                   [&](const OpaqueAttribute& opaque) { write(opaque.bytes); },
                   [&](BlockId) { is_usable_ = false; }, [&](const auto& value) { write(value); }},
        attribute);
  }

  /// Values are numbered in the order in which they are given.
  void write(const Program& program) {
    const Graph& graph = program.graph();
    ScratchTable<ValueId> numbers(graph.value_slots());
    uint32_t count = 0;
    const auto define = [&](const std::vector<ValueId>& values) {
      write(static_cast<uint32_t>(values.size()));
      for (const ValueId id : values) {
        if (numbers[id] == 0) numbers.set(id, ++count);
        write_all(numbers[id], graph[id].type);
        // Whether an op may jump depends on which of its integers are used.
        if (graph[id].producer != NodeId::none && is_integer(graph[id].type.dtype))
          write(graph[id].uses.empty());
        is_usable_ &= !graph[id].fallback;
      }
    };
    const auto use = [&](const std::vector<ValueId>& values) {
      write(static_cast<uint32_t>(values.size()));
      for (const ValueId id : values) {
        write(id == ValueId::none ? UINT32_MAX : numbers[id]);
        if (id != ValueId::none && numbers[id] == 0) write(graph[id].constant);
      }
    };
    define(program.region().inputs);
    write(static_cast<uint32_t>(program.nodes().size()));
    for (const NodeId id : program.nodes()) {
      const Node& node = graph[id];
      write_all(node.op, node.domain, node.version, node.attributes);
      if (!is_usable_) return;
      use(node.inputs);
      define(node.outputs);
    }
    use(program.region().outputs);
  }

  void write(const CheckOptions& options) {
    const auto& [work, enlarged_work, trials, starts_shrunk] = options.budget;
    const auto& [extremes, tests_finiteness, has_pole, has_computed_input, last_bit_user] =
        options.surroundings;
    const auto& [non_empty, no_broadcast, range] = options.domain;
    write_all(work, enlarged_work, trials, starts_shrunk, extremes, tests_finiteness, has_pole,
              has_computed_input, last_bit_user.empty(), non_empty, no_broadcast, range,
              options.tolerance, options.steps, options.sizes, options.synchronises,
              options.strategy, options.is_proved);
    is_usable_ &= options.samples.empty() && options.held.empty() && !options.features &&
                  !options.whole_model;
  }

 private:
  std::string key_;
  bool is_usable_ = true;
};

}  // namespace

std::optional<std::string> VerdictCache::key_of(const Program& before, const Program& after,
                                                const CheckOptions& options) {
  KeyWriter writer;
  writer.write_all(options, before, after);
  return std::move(writer).result();
}

std::optional<Verdict> VerdictCache::find(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = verdicts_.find(key);
  return found == verdicts_.end() ? std::nullopt : std::optional(found->second);
}

void VerdictCache::add(std::string key, const Verdict& verdict) {
  constexpr size_t kMostKept = 1 << 10;
  if (!verdict.passed()) return;  // the reason names nodes
  const std::lock_guard lock(mutex_);
  if (verdicts_.size() == kMostKept) verdicts_.clear();
  verdicts_.emplace(std::move(key), verdict);
}

}  // namespace tenon
