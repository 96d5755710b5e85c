#include "patterns/fuzz/shrinking.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/graph/order.h"
#include "engine/ops/schema.h"
#include "engine/support/interrupt.h"
#include "patterns/fuzz/fitting.h"
#include "patterns/fuzz/mutation.h"

namespace tenon::fuzzer {
namespace {

/// Old enough for the runtimes that people have, and new enough for most ops.
constexpr int kPortableOpset = 21;

/// How hard the error is to see, from 0 up, for a runtime that holds it against the largest output.
int faintness(const Verdict& verdict) {
  const Tensor &expected = verdict.expected, &actual = verdict.actual;
  if (!expected || !actual) return 1;
  if (expected.shape() != actual.shape() || expected.dtype() != actual.dtype() ||
      !is_float(expected.dtype()))
    return 0;
  double largest = 1e-30, error = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    if (!std::isfinite(expected.at(i))) continue;
    largest = std::max(largest, std::abs(expected.at(i)));
    error = std::isnan(actual.at(i)) ? INFINITY
                                     : std::max(error, std::abs(expected.at(i) - actual.at(i)));
  }
  // Among tiny outputs, another runtime may round differently.
  const double share = error / std::max(largest, error < 1e-4 ? 1.0 : 0.0);
  if (share >= 0.05) return 0;
  if (bit_width(expected.dtype()) < 32) return 8;
  return share >= 1e-3 ? 1 : share >= 2e-4 ? 2 : share >= 2e-5 ? 3 : share >= 2e-6 ? 4 : 5;
}

int64_t oddness(DType dtype) {
  if (dtype == DType::float32) return 0;
  if (dtype == DType::int32 || dtype == DType::int64 || dtype == DType::boolean) return 200;
  return dtype == DType::bfloat16 ? 2000 : 300;
}

/// Roughly, the characters that it takes to write the numbers.
int64_t ugliness(const Tensor& tensor) {
  int64_t total = 0;
  for (const double number : tensor.to_doubles()) {
    total += 4 * std::ssize(fmt::format("{:.6g}", number)) + (number == 1 ? 0 : 1) +
             (std::abs(number) > 3 ? 1 : 0);
  }
  return total;
}

struct Cost {
  int faintness = 0;
  int64_t structure = 0, numbers = 0;
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees a 0 in the code that this generates.
  friend auto operator<=>(const Cost&, const Cost&) = default;
};

Cost cost_of(const Failure& failure) {
  const TestCase& test_case = failure.test_case;
  Cost cost{faintness(failure.finding.verdict), std::abs(test_case.opset - kPortableOpset)};
  const Verdict& verdict = failure.finding.verdict;
  // Wrong values are what would go unnoticed, so they make the better lesson.
  if (verdict.element < 0) cost.structure += 60;
  for (const Step& step : test_case.steps) {
    cost.structure += 40 + 10 * std::ssize(step.node.attributes) + std::ssize(step.inputs);
    for (const auto& [name, value] : step.node.attributes) {
      const auto* number = std::get_if<int64_t>(&value);
      if (name == "to" && number) cost.structure += oddness(static_cast<DType>(*number));
      cost.numbers += 4 * std::ssize(to_string(value));
    }
    for (const Wire wire : step.inputs) {
      if (!wire.is_leaf()) continue;
      const Leaf& leaf = test_case.leaves[wire.index];
      cost.structure += 4 * leaf.data.size() + 2 * leaf.data.rank() +
                        (leaf.structural ? 0 : oddness(leaf.data.dtype())) +
                        (leaf.data.size() == 0 ? 500 : 0) + (leaf.symbolic.any() ? 100 : 0) +
                        (leaf.either && leaf.constant != leaf.structural ? 20 : 0);
      cost.numbers += ugliness(leaf.data);
    }
  }
  return cost;
}

class Shrinker {
 public:
  /// It never turns to one of the `known` causes.
  Shrinker(Failure start, Oracle& oracle, uint64_t seed, const std::set<std::string>& known)
      : best_(std::move(start)),
        cost_(cost_of(best_)),
        oracle_(oracle),
        random_(seed, {}),
        known_(known) {}

  Failure run() {
    constexpr int kRounds = 8, kMutants = 100;
    attempt([](TestCase&) {});
    for (int round = 0; round < kRounds; ++round) {
      const Cost before = cost_;
      simplify_setting();
      shrink_shapes();
      amplify();
      drop_options();
      for (int i = 0; i < kMutants; ++i)
        attempt([&](TestCase& test_case) { mutate(test_case, random_); });
      for (size_t i = 0; i < best_.test_case.leaves.size(); ++i) round_numbers(i);
      if (cost_ == before) break;
    }
    return std::move(best_);
  }

 private:
  template <class Edit>
  bool attempt(Edit edit) {
    TestCase test_case = best_.test_case;
    edit(test_case);
    return consider(std::move(test_case));
  }

  bool consider(TestCase test_case) {
    poll_interrupt();
    std::optional<Instance> instance = fit(test_case, oracle_.functions(), random_);
    if (!instance) return false;
    Finding finding = oracle_.judge(test_case, *instance, random_.bits(), 5);
    if (finding.kind != Finding::Kind::wrong) return false;
    adopt_inputs(test_case, *instance, finding.verdict.inputs);
    Failure failure{std::move(test_case), std::move(finding)};
    const Cost cost = cost_of(failure);
    if (cost > cost_ || known_.contains(failure.cause())) return false;
    best_ = std::move(failure);
    return std::exchange(cost_, cost) != cost;
  }

  /// The values that failed become the samples, where symbols have not changed their shapes.
  static void adopt_inputs(TestCase& test_case, const Instance& instance,
                           const std::vector<Datum>& inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto at = std::ranges::find(instance.leaves, instance.graph.inputs()[i]);
      Tensor& sample = test_case.leaves[at - instance.leaves.begin()].data;
      if (const auto& failed = std::get<Tensor>(inputs[i]); failed.shape() == sample.shape())
        sample = failed;
    }
  }

  /// A faint error often comes of a number that is nearly 0 or 1, and grows with the distance.
  void amplify() {
    for (size_t i = 0; i < best_.test_case.leaves.size() && cost_.faintness > 1; ++i) {
      const Leaf leaf = best_.test_case.leaves[i];
      if (leaf.literal || !is_float(leaf.data.dtype())) continue;
      for (const double factor : {10.0, 100.0, 1000.0}) {
        std::vector<double> numbers = leaf.data.to_doubles();
        for (double& n : numbers) n = std::round(n) + factor * (n - std::round(n));
        attempt([&](TestCase& test_case) {
          test_case.leaves[i].data =
              Tensor::from_doubles(leaf.data.dtype(), leaf.data.shape(), numbers);
        });
      }
    }
  }

  void simplify_setting() {
    attempt([](TestCase& test_case) {
      for (Leaf& leaf : test_case.leaves) leaf.symbolic.reset();
    });
    for (int opset = kPortableOpset; opset < kOpset; ++opset) {
      if (attempt([&](TestCase& test_case) { test_case.opset = opset; })) break;
    }
    for (size_t i = 0; i < best_.test_case.leaves.size(); ++i) {
      attempt([&](TestCase& test_case) {
        Leaf& leaf = test_case.leaves[i];
        leaf.symbolic.reset();
        if (leaf.either) leaf.constant = leaf.structural;
      });
      for (const DType to : {DType::float32, DType::int32}) {
        const DType from = best_.test_case.leaves[i].data.dtype();
        if (oddness(to) < oddness(from))
          attempt([&](TestCase& test_case) { change_dtype(test_case, from, to); });
      }
    }
  }

  void shrink_shapes() {
    for (size_t axis = BiasedRandom::kMaxRank + 1; axis-- > 0;)
      attempt([&](TestCase& test_case) { drop_axis(test_case, axis); });
    for (size_t i = 0; i < best_.test_case.leaves.size(); ++i) {
      const auto shape = [&] { return best_.test_case.leaves[i].data.shape(); };
      for (size_t axis = 0; axis < shape().size(); ++axis) {
        const int64_t from = shape()[axis];
        for (const int64_t to : {int64_t{1}, int64_t{2}, from / 2, from / 2 + 1, from - 1}) {
          if (to > 0 && (to < from || from == 0) && shrink_extent(i, axis, from, to)) break;
        }
      }
    }
  }

  /// Wherever it occurs; else along that axis of all leaves; else in the one leaf.
  bool shrink_extent(size_t index, size_t axis, int64_t from, int64_t to) {
    const size_t back = best_.test_case.leaves[index].data.shape().size() - axis;
    const auto resize = [&](Leaf& leaf) {
      Shape shape = leaf.data.shape();
      if (leaf.structural || leaf.literal || back > shape.size()) return;
      if (int64_t& extent = shape[shape.size() - back]; extent == from) extent = to;
      leaf.data = stretched(leaf.data, shape);
    };
    return attempt([&](TestCase& test_case) { change_extent(test_case, from, to, true); }) ||
           attempt([&](TestCase& test_case) { std::ranges::for_each(test_case.leaves, resize); }) ||
           attempt([&](TestCase& test_case) { resize(test_case.leaves[index]); });
  }

  void drop_options() {
    for (size_t i = 0; i < best_.test_case.steps.size(); ++i) {
      for (const auto& attribute : Attributes(best_.test_case.steps[i].node.attributes))
        attempt([&](TestCase& test_case) {
          test_case.steps[i].node.attributes.erase(attribute.first);
        });
      if (best_.test_case.steps[i].inputs.size() > 1)
        attempt([&](TestCase& test_case) { test_case.steps[i].inputs.pop_back(); });
    }
  }

  void round_numbers(size_t index) {
    constexpr int64_t kOneByOne = 16;
    const auto recompute = [&](const std::function<double(double, int64_t)>& formula) {
      TestCase test_case = best_.test_case;
      Tensor& data = test_case.leaves[index].data;
      std::vector<double> numbers = data.to_doubles();
      for (int64_t i = 0; i < data.size(); ++i) numbers[i] = formula(numbers[i], i);
      const Tensor old =
          std::exchange(data, Tensor::from_doubles(data.dtype(), data.shape(), numbers));
      return ugliness(data) < ugliness(old) && consider(std::move(test_case));
    };
    const Leaf leaf = best_.test_case.leaves[index];
    if (leaf.literal || leaf.structural || recompute([](double, int64_t) { return 1; })) return;
    recompute([](double, int64_t i) { return static_cast<double>(i % 9 + 1); });
    recompute([](double number, int64_t) { return std::copysign(1, number); });
    for (const double unit : {1e4, 1e3, 1e2, 1e1, 1.0})
      recompute([&](double number, int64_t) { return std::round(number * unit) / unit; });
    for (int64_t at = 0; at < leaf.data.size() && leaf.data.size() <= kOneByOne; ++at) {
      for (const double plain : {1.0, 2.0, 0.0, -1.0, 0.5, 1.5, 1000.0}) {
        if (recompute([&](double number, int64_t i) { return i == at ? plain : number; })) break;
      }
    }
  }

  Failure best_;
  Cost cost_;
  Oracle& oracle_;
  BiasedRandom random_;
  const std::set<std::string>& known_;
};

bool fails_in_floats_too(const Failure& failure, Oracle& oracle, uint64_t seed) {
  TestCase test_case = failure.test_case;
  change_dtype(test_case, failure.finding.verdict.expected.dtype(), DType::float32);
  BiasedRandom random(seed, {});
  std::optional<Instance> instance = fit(test_case, oracle.functions(), random);
  return instance && oracle.judge(test_case, *instance, seed, 5).kind == Finding::Kind::wrong;
}

void name_results(const TestCase& test_case, const Instance& instance, Graph& graph) {
  for (size_t i = 0; i < test_case.steps.size(); ++i)
    graph.edit(graph[instance.steps[i]].outputs.front()).name = test_case.steps[i].name;
}

/// An ill-formed replacement is shrunk without regard to the opset, which may then lack its ops.
int opset_with_ops_of(const Graph& graph, int opset) {
  for (const NodeId id : order_with_bodies(graph)) {
    while (opset < kOpset && graph[id].domain.empty() && !find_schema(graph[id].op, opset)) ++opset;
  }
  return opset;
}

Model model_of(Graph graph, int opset) {
  Model model{std::move(graph), {{"", opset}}};
  model.graph.describe_block(BlockId::main, "g");
  return model;
}

}  // namespace

std::vector<Counterexample> shrink(std::vector<Failure> failures, Oracle& oracle, uint64_t seed) {
  std::ranges::stable_sort(failures, {}, cost_of);
  std::vector<Counterexample> found;
  std::set<std::string> known;
  while (!failures.empty()) {
    std::vector<Failure> shrunk;
    for (size_t i = 0; i < std::min<size_t>(failures.size(), known.empty() ? 3 : 1); ++i)
      shrunk.push_back(Shrinker(failures[i], oracle, seed, known).run());
    const auto least = std::ranges::min_element(shrunk, {}, cost_of);
    // A wrong value that is the same in integers needs no second example.
    known.insert({least->cause(), failures[least - shrunk.begin()].cause()});
    if (least->cause() == "values") {
      std::erase_if(failures, [&](const Failure& failure) {
        return failure.cause() == "integers" && fails_in_floats_too(failure, oracle, seed);
      });
    }
    std::erase_if(failures, [&](const Failure& other) { return known.contains(other.cause()); });
    found.push_back(to_counterexample(least->test_case, oracle.functions(), *least->finding.after,
                                      least->finding.verdict));
  }
  return found;
}

Counterexample to_counterexample(TestCase test_case, const Functions& functions, const Graph& after,
                                 const Verdict& verdict) {
  BiasedRandom unused(0, {});  // nothing is open
  const Instance instance = fit(test_case, functions, unused).value();
  const int opset = opset_with_ops_of(after, test_case.opset);
  Counterexample result{.reason = verdict.reason,
                        .before = model_of(instance.graph, opset),
                        .after = model_of(after, opset),
                        .expected = verdict.expected,
                        .actual = verdict.actual,
                        .element = verdict.element};
  Graph &was = result.before.graph, &now = result.after.graph;
  name_results(test_case, instance, was);
  for (size_t i = 0; i < verdict.inputs.size(); ++i) {
    std::string name = was[was.inputs()[i]].name;
    if (name.empty() || result.inputs.contains(name))
      name = fmt::format("{}_{}", name.empty() ? "in" : name, i);
    was.edit(was.inputs()[i]).name = now.edit(now.inputs()[i]).name = name;
    result.inputs[name] = std::get<Tensor>(verdict.inputs[i]);
  }
  for (size_t i = 0; i < was.outputs().size(); ++i) {
    // An ill-formed node has no type, but a file's outputs must.
    if (now[now.outputs()[i]].type.dtype == DType::undefined)
      now.edit_port(i).declared = was[was.outputs()[i]].type;
  }
  for (size_t i = 0, tags = 0; i < was.node_slots(); ++i) {
    if (!was[static_cast<NodeId>(i)].tagged) continue;
    was.edit(static_cast<NodeId>(i)).name = tags++ == 0 ? "tagged" : fmt::format("tagged{}", tags);
  }
  return result;
}

}  // namespace tenon::fuzzer
