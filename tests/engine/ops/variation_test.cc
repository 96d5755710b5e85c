// Properties of every op, tried on variations of the nodes of ONNX's node tests.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/formats/model_file.h"
#include "engine/graph/order.h"
#include "engine/interpreter/program.h"
#include "engine/ops/registry.h"
#include "engine/support/random.h"
#include "kernels/budget.h"
#include "tests/catch.h"
#include "tests/engine/ops/harness.h"
#include "tests/engine/ops/node_cases.h"

namespace tenon::testing {
namespace {

struct Sample {
  std::string name;
  NodeInfo node;
  std::vector<Datum> inputs, results;
};

class Recorder : public Evaluator {
 public:
  std::vector<Datum> evaluate(const Graph& graph, NodeId id, std::vector<Datum>& inputs,
                              const EvaluationContext& context) override {
    std::vector<Datum> results = Evaluator::evaluate(graph, id, inputs, context);
    if (graph[id].bodies.empty()) samples.push_back({name, graph[id], inputs, results});
    return results;
  }

  std::string name;
  std::vector<Sample> samples;
};

const std::vector<Sample>& samples() {
  static const std::vector<Sample> all = [] {
    Recorder recorder;
    for (const std::filesystem::path& folder : node_cases()) {
      recorder.name = folder.filename();
      const Graph graph = read_model(folder / "model.onnx").graph;
      if (order(graph).size() > 1) continue;
      try {
        Program(Region::whole(graph)).run(read_inputs(folder, graph), recorder);
      } catch (const Unsupported&) {  // node_test.cc says which may be
      }
    }
    return recorder.samples;
  }();
  return all;
}

/// A number, or one time in three a new symbol for it.
Dim perhaps_symbolic(int64_t number, SymbolSizes& sizes, Random& random) {
  if (number < 0 || number > Dim::kMaxSymbol || random.chance(0.66)) return number;
  return Dim::symbol(sizes.emplace(fmt::format("s{}", sizes.size()), number).first->first);
}

/// Some of what is true of a tensor.
Type vague_type(const Tensor& tensor, SymbolSizes& sizes, Random& random) {
  Type type = Type::of(tensor);
  if (random.chance(0.15)) return {random.chance(0.5) ? type.dtype : DType::undefined};
  if (type.dtype != DType::int64 || random.chance(0.3)) type.values.reset();
  for (Dim& dim : type.values ? *type.values : *type.shape) {
    dim = perhaps_symbolic(dim.number(), sizes, random);
  }
  return type;
}

/// Checks what inference says from part of what is true of the operands, or returns its refusal.
std::string infer_knowing_less(const Sample& sample, Random& random) {
  SymbolSizes sizes;
  std::vector<Type> types(sample.inputs.size());
  std::vector<Call::Operand> operands(types.size());
  std::string given;
  for (size_t i = 0; i < types.size(); ++i) {
    if (std::holds_alternative<std::monostate>(sample.inputs[i])) continue;
    const auto* tensor = std::get_if<Tensor>(&sample.inputs[i]);
    const bool is_constant = tensor && random.chance(0.3);
    types[i] = is_constant ? Type::of(*tensor)
               : tensor    ? vague_type(*tensor, sizes, random)
                           : type_of(sample.inputs[i]);
    operands[i] = {&types[i], is_constant ? tensor : nullptr};
    given += " " + to_string(types[i]) + (types[i].values ? to_string(*types[i].values) : "");
  }
  INFO(sample.name << given);
  Inference call({sample.node, operands, sample.results.size()});
  try {
    call.definition()->infer(call);
  } catch (const Error& error) {
    return sample.name + given + ": " + error.what();
  }
  for (size_t i = 0; i < sample.results.size(); ++i) {
    check_claim(call.output(i).substitute(sizes), sample.results[i]);
  }
  return "";
}

TEST_CASE("Knowing less of the operands, inference neither refuses them nor errs") {
  Random random(1);
  for (const Sample& sample : samples()) {
    for (int trial = 0; trial < 12; ++trial) CHECK(infer_knowing_less(sample, random) == "");
  }
}

Datum with_floats_as(DType dtype, Datum datum) {
  const auto convert = [&](Tensor& x) { x = is_float(x.dtype()) ? x.cast(dtype) : x; };
  if (auto* tensor = std::get_if<Tensor>(&datum)) convert(*tensor);
  if (auto* items = std::get_if<Sequence>(&datum)) std::ranges::for_each(*items, convert);
  return datum;
}

TEST_CASE("The reference kernels, and float64 in place of any float, give the same results") {
  for (const Sample& sample : samples()) {
    if (find_definition(sample.node)->is_random || sample.node.op == "BitCast") continue;
    INFO(sample.name);
    std::vector<Datum> widened;
    for (const Datum& input : sample.inputs)
      widened.push_back(with_floats_as(DType::float64, input));
    const size_t count = sample.results.size();
    const std::vector<Datum> wide = evaluate(sample.node, widened, count);
    const std::vector<Datum> plain =
        evaluate(sample.node, sample.inputs, count, {.path = {.reference = true}});
    for (size_t i = 0; i < count; ++i) {
      const Datum& expected = sample.results[i];
      CHECK(difference(plain[i], expected, 2e-3) == "");
      const DType dtype = type_of(expected).dtype;
      // Rounding to an integer may go the other way.
      if (!is_float(dtype) && has_trait(sample.node, Trait::jumps)) continue;
      CHECK(difference(with_floats_as(dtype, wide[i]), expected, 2e-3) == "");
    }
  }
}

int64_t awkward_integer(Random& random) {
  constexpr int64_t kChoices[] = {
      -3, -2, -1, 0, 0, 1, 1, 2, 3, 5, INT64_MIN, INT64_MAX, int64_t{1} << 40};
  return random.pick(kChoices);
}

Tensor mutated(const Tensor& x, Random& random) {
  constexpr int64_t kVast = int64_t{1} << 34;
  if (!is_computable(x.dtype())) return x;
  std::vector<double> reals = x.to_doubles();
  if (x.size() > 0 && random.chance(0.5)) {
    const int64_t at = random.integer(0, x.size() - 1);
    constexpr double kReals[] = {0, -1, 0.3, 3, 1e30, -1e30, INFINITY, NAN};
    reals[at] = random.pick(kReals);
    std::vector<int64_t> integers = x.to_ints();
    integers[at] = awkward_integer(random);
    return x.dtype() == DType::int64 ? Tensor::from_ints(x.dtype(), x.shape(), integers)
           : is_float(x.dtype())     ? Tensor::from_doubles(x.dtype(), x.shape(), reals)
                                     : Tensor::scalar(x.dtype(), -1);
  }
  Shape shape = x.shape();
  std::ranges::replace(shape, kVast, 1);
  if (shape.empty() || random.chance(0.15)) {
    shape.push_back(1);
  } else if (random.chance(0.15)) {
    shape.pop_back();
  } else if (random.chance(0.15)) {  // no data backs the other extents of an empty tensor
    shape[random.integer(0, x.rank() - 1)] = kVast;
    shape[random.integer(0, x.rank() - 1)] = 0;
  } else {
    shape[random.integer(0, x.rank() - 1)] = random.integer(0, 3);
  }
  reals.resize(element_count(shape), 1);
  return Tensor::from_doubles(x.dtype(), shape, reals);
}

void mutate(NodeInfo& node, std::vector<Datum>& inputs, Random& random) {
  if (!node.attributes.empty() && random.chance(0.3)) {
    Attribute& attribute = node.attributes[random.pick(node.attributes).first];
    if (auto* number = std::get_if<int64_t>(&attribute)) *number = awkward_integer(random);
    if (auto* list = std::get_if<Shape>(&attribute)) {
      if (list->empty() || random.chance(0.2)) list->push_back(1);
      (*list)[random.integer(0, std::ssize(*list) - 1)] = awkward_integer(random);
    }
  } else if (!inputs.empty()) {
    auto* tensor = std::get_if<Tensor>(&inputs[random.integer(0, std::ssize(inputs) - 1)]);
    if (tensor) *tensor = mutated(*tensor, random);
  }
}

// This has its teeth under the sanitizers.
TEST_CASE("Spoilt operands and attributes are evaluated or refused, and nothing worse") {
  Random random(1);
  int accepted = 0, refused = 0;
  for (const Sample& sample : samples()) {
    for (int trial = 0; trial < 40; ++trial) {
      Sample spoilt = sample;
      for (int64_t n = random.integer(1, 3); n > 0; --n) mutate(spoilt.node, spoilt.inputs, random);
      try {
        const kernels::MemoryBudget budget(64 << 20);
        spoilt.results = evaluate(spoilt.node, spoilt.inputs, spoilt.results.size());
        Evaluation call(spoilt.node, spoilt.inputs, 1);
        is_implementation_defined(call);
        CHECK(infer_knowing_less(spoilt, random) == "");
        ++accepted;
      } catch (const Error&) {
        ++refused;
      } catch (const std::exception& error) {
        FAIL_CHECK(sample.name << " throws " << error.what());
      }
    }
  }
  CHECK(accepted > 5000);
  CHECK(refused > 5000);
}

}  // namespace
}  // namespace tenon::testing
