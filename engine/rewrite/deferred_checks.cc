#include "engine/rewrite/deferred_checks.h"

#include <algorithm>
#include <utility>

#include "engine/check/equivalence.h"
#include "engine/graph/copy.h"
#include "engine/graph/footprint.h"
#include "engine/graph/order.h"
#include "engine/support/interrupt.h"
#include "kernels/threads.h"

namespace tenon {
namespace {

bool has_small_tensors(const Graph& graph, NodeId id) {
  constexpr int64_t kSmall = 1 << 12;
  const auto is_small = [&](ValueId value) {
    return value == ValueId::none || estimated_elements(graph[value].type, 2) <= kSmall;
  };
  const Node& node = graph[id];
  return node.bodies.empty() && node.domain.empty() && std::ranges::all_of(node.inputs, is_small) &&
         std::ranges::all_of(node.outputs, is_small);
}

}  // namespace

/// Enough checks to be worth a thread, side by side in one graph.
class DeferredChecks::Batch {
 public:
  bool is_full() const { return checks_.size() == kChecks; }

  void add(std::string_view rule, const Region& before, const Region& after,
           const std::vector<NodeId>& nodes, CheckOptions options) {
    const Graph& source = *before.graph;
    Copier copier(source, graph_);
    std::vector<ValueId> inputs;
    for (const ValueId input : before.inputs) {
      inputs.push_back(graph_.add_input({}, source[input].type));
      graph_.edit(inputs.back()).fallback = source[input].fallback;
      copier.map(input, inputs.back());
    }
    for (const NodeId id : nodes) {
      copier.copy_node(id);
      // Whether an op may jump, and so which trials it gets, depends on which integers are used.
      for (const ValueId output : source[id].outputs) {
        if (is_integer(source[output].type.dtype) && !source[output].uses.empty())
          graph_.add_output(copier(output), {});
      }
    }
    const auto copy_of = [&](const Region& region) {
      Region copy{&graph_, inputs, region.outputs};
      for (ValueId& output : copy.outputs) output = copier(output);
      return copy;
    };
    checks_.push_back({rule, copy_of(before), copy_of(after), std::move(options)});
  }

  std::optional<Errors> run() {
    Errors errors;
    for (Check& check : checks_) {
      const Verdict verdict =
          check_equivalence(std::move(check.before), std::move(check.after), check.options);
      if (!verdict.passed()) return std::nullopt;
      errors[check.rule] = std::max(errors[check.rule], verdict.error);
    }
    return errors;
  }

 private:
  static constexpr size_t kChecks = 128;
  struct Check {
    std::string_view rule;
    Region before, after;
    CheckOptions options;
  };

  Graph graph_;
  std::vector<Check> checks_;
};

DeferredChecks::DeferredChecks() : filling_(std::make_unique<Batch>()) {}
DeferredChecks::~DeferredChecks() = default;

bool DeferredChecks::add(std::string_view rule, const Region& before, const Region& after,
                         CheckOptions options) {
  const Graph& graph = *before.graph;
  std::vector<ValueId> outputs = before.outputs;
  outputs.insert(outputs.end(), after.outputs.begin(), after.outputs.end());
  const std::vector<NodeId> nodes = order_between(graph, before.inputs, outputs);
  if (!std::ranges::all_of(nodes, [&](NodeId id) { return has_small_tensors(graph, id); }))
    return false;
  filling_->add(rule, before, after, nodes, std::move(options));
  if (!filling_->is_full()) return true;

  for (; std::ssize(running_) >= kernels::thread_count(); running_.pop_front())
    heed(running_.front().get());
  const auto work = [](std::unique_ptr<Batch> batch, const std::atomic<bool>* interrupt) {
    const InterruptScope scope(interrupt);
    return batch->run();
  };
  running_.push_back(
      std::async(work, std::exchange(filling_, std::make_unique<Batch>()), InterruptScope::flag()));
  return true;
}

std::optional<DeferredChecks::Errors> DeferredChecks::finish() {
  if (!has_doubts_) heed(filling_->run());
  for (; !running_.empty(); running_.pop_front()) heed(running_.front().get());
  return has_doubts_ ? std::nullopt : std::optional(errors_);
}

void DeferredChecks::heed(const std::optional<Errors>& errors) {
  has_doubts_ |= !errors;
  for (const auto& [rule, error] : errors.value_or(Errors()))
    errors_[rule] = std::max(errors_[rule], error);
}

}  // namespace tenon
