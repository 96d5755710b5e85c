#include "patterns/fuzz/fitting.h"

#include <algorithm>

#include "engine/ops/opset.h"
#include "engine/support/error.h"
#include "kernels/compare.h"
#include "patterns/fuzz/site.h"

namespace tenon::fuzzer {
namespace {

class Fitter {
 public:
  Fitter(TestCase& test_case, const Functions& functions, BiasedRandom& random)
      : test_case_(test_case), random_(random), instance_(std::in_place, test_case, functions) {}

  std::optional<Instance> run() {
    for (size_t i = 0; i < test_case_.steps.size(); ++i) {
      if (!fit_step(i)) return std::nullopt;
    }
    for (Leaf& leaf : test_case_.leaves) {
      if (!leaf.data) leaf.data = Tensor::scalar(DType::float32, 0);  // nothing uses it
      // It may have been a constant, or have passed through a narrower dtype.
      if (!leaf.constant && !kernels::all_finite(leaf.data.in()))
        leaf.data = random_.sample(leaf.data.dtype(), leaf.data.shape());
    }
    if (std::ranges::any_of(test_case_.leaves, is_vague) && !rebuild_as_declared())
      return std::nullopt;
    instance_->add_outputs(test_case_);
    for (const NodeId id : instance_->steps) {
      if (test_case_.opset != kOpset && inexpressible(instance_->graph, id, test_case_.opset))
        test_case_.opset = kOpset;
    }
    return std::move(instance_);
  }

  std::string obstacle;

 private:
  static bool is_vague(const Leaf& leaf) {
    return !leaf.constant && (leaf.structural || leaf.symbolic.any());
  }

  bool fit_step(size_t index) {
    constexpr int kTries = 4;
    Step& step = test_case_.steps[index];
    std::vector<int> own;  // the leaves that no earlier step uses
    for (const Wire wire : step.inputs) {
      if (wire.is_leaf() && (*instance_)[wire] == ValueId::none) own.push_back(wire.index);
    }
    if (step.open && random_.chance(0.45)) echo_twin(index);
    for (int tries = 1; !try_step(index, own); ++tries) {
      if (tries == kTries || !reopen(step, own, tries)) return false;
    }
    return true;
  }

  bool try_step(size_t index, const std::vector<int>& own) {
    Graph::Transaction transaction(instance_->graph);
    if (succeeds([&] { return choose_and_add(index, own); })) {
      transaction.commit();
      return true;
    }
    for (const int leaf : own) instance_->leaves[leaf] = ValueId::none;
    return false;
  }

  std::optional<std::string> choose_and_add(size_t index, const std::vector<int>& own) {
    constexpr int64_t kMaxElements = 1 << 14;
    Step& step = test_case_.steps[index];
    const auto is_open = [&](int leaf) { return test_case_.leaves[leaf].open; };
    if (step.open || !step.reopened.empty() || std::ranges::any_of(own, is_open))
      Site(test_case_, index, *instance_, random_).choose();
    step.open = false;
    step.reopened.clear();
    if (auto misfit = instance_->add(test_case_, index, true)) return misfit;
    const Type& result = instance_->graph[(*instance_)[{static_cast<int>(index), 0}]].type;
    if (element_count(result.static_shape().value_or(Shape())) <= kMaxElements) return std::nullopt;
    return step.node.op + " gives too large a tensor";
  }

  /// `work` gives or raises what stands in its way.
  template <class Work>
  bool succeeds(Work work) {
    auto done = refusable([&]() -> std::optional<std::string> { return work(); });
    if (done && !*done) return true;
    obstacle = done ? **done : done.refusal().reason;
    return false;
  }

  /// Ever more of the step, but its first operand last, since other steps may depend on that.
  bool reopen(Step& step, const std::vector<int>& own, int tries) {
    const Schema* schema = find_schema(step.node);
    bool any = false;
    for (const int index : own) {
      Leaf& leaf = test_case_.leaves[index];
      const bool is_first = step.inputs.front() == Wire{.index = index};
      if (!leaf.pinned && (!is_first || tries > 2 || step.inputs.size() == 1))
        any = leaf.open = true;
    }
    if (schema && !schema->attributes.empty() && (tries > 1 || !any)) any = step.open = true;
    return any || !own.empty();
  }

  /// Takes after an earlier node of the same op, so that branches agree and pairs can cancel.
  void echo_twin(size_t index) {
    Step& step = test_case_.steps[index];
    const Step* twin = nullptr;
    for (size_t i = 0; i < index; ++i) {
      if (test_case_.steps[i].node.op == step.node.op && (!twin || random_.chance(0.5)))
        twin = &test_case_.steps[i];
    }
    if (!twin || !step.dictated.empty() || !step.pinned.empty()) return;
    step.node.attributes = twin->node.attributes;
    step.open = false;
    const bool same_values = random_.chance(0.3);
    for (size_t i = 0; i < std::min(step.inputs.size(), twin->inputs.size()); ++i) {
      if (!step.inputs[i].is_leaf() || !twin->inputs[i].is_leaf()) continue;
      Leaf& leaf = test_case_.leaves[step.inputs[i].index];
      const Leaf& model = test_case_.leaves[twin->inputs[i].index];
      if (!leaf.open || leaf.literal || leaf.constraint || leaf.constant != model.constant)
        continue;
      const bool copies = model.structural || (same_values && leaf.constant);
      leaf.data = copies ? model.data : random_.constant(model.data.dtype(), model.data.shape());
      if (!copies && !leaf.constant)
        leaf.data = random_.sample(leaf.data.dtype(), leaf.data.shape());
      leaf.structural = model.structural;
      leaf.open = false;
    }
  }

  /// Draw rules need numbers, so symbols and computed operands come in only now.
  bool rebuild_as_declared() {
    const Functions functions = instance_->graph.functions();
    instance_.emplace(test_case_, functions);
    for (size_t i = 0; i < test_case_.steps.size(); ++i) {
      if (!succeeds([&] { return instance_->add(test_case_, i, false); })) return false;
    }
    return true;
  }

  TestCase& test_case_;
  BiasedRandom& random_;
  std::optional<Instance> instance_;
};

}  // namespace

std::optional<Instance> fit(TestCase& test_case, const Functions& functions, BiasedRandom& random,
                            std::string* obstacle) {
  Fitter fitter(test_case, functions, random);
  std::optional<Instance> instance = fitter.run();
  if (!instance && obstacle) *obstacle = std::move(fitter.obstacle);
  return instance;
}

}  // namespace tenon::fuzzer
