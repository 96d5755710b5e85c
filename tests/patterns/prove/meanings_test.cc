#include <fmt/format.h>

#include "engine/formats/model_file.h"
#include "engine/graph/order.h"
#include "engine/interpreter/interpreter.h"
#include "engine/ops/meanings/application.h"
#include "engine/ops/registry.h"
#include "engine/support/hash.h"
#include "engine/support/result.h"
#include "patterns/expression/op_call.h"
#include "patterns/fuzz/fitting.h"
#include "tests/catch.h"
#include "tests/patterns/prove/numeric_value.h"

namespace tenon::symbolic {
namespace {

/// Floats stay unknowns that `value` can read, so that the normal forms are tested too.
Array array_for(const Tensor& tensor, NumericValue& value) {
  if (!is_float(tensor.dtype()) || tensor.size() <= 1)
    return array_of(tensor.dtype(), tensor.shape(), elements_of(tensor));
  const std::string name = fmt::format("t{}", value.tensors.size());
  value.tensors[name] = {tensor.shape(), tensor.to_doubles()};
  return make_array(
      {tensor.dtype(), Polys(tensor.shape().begin(), tensor.shape().end()),
       [name](const Index& index) { return atom_of(TermNode::Kind::read, kReal, index, name); }});
}

/// At an unknown index, as in a proof, which is put in afterwards.
void compare_elements(const Array& meant, const Tensor& actual, NumericValue& value,
                      bool& is_compared) {
  REQUIRE(meant->dtype.is_surely(actual.dtype()));
  REQUIRE(path()
              .simplified(all_equal(meant->shape, {actual.shape().begin(), actual.shape().end()}))
              .is(true));
  if (actual.size() == 0 || !is_computable(actual.dtype())) return;
  Index index;
  for (const int64_t extent : actual.shape()) {
    const std::string name = fmt::format("index{}", index.size());
    index.push_back(atom_of(TermNode::Kind::read, kNatural, {}, name));
    path().assume(index.back() < extent);
  }
  const Element element = in_range(meant->at(index), meant->dtype);
  const std::vector<double> numbers = actual.to_doubles();
  const double tolerance = !is_float(actual.dtype())        ? 1e-12
                           : bit_width(actual.dtype()) > 16 ? 1e-3
                                                            : 0.05;
  double largest = 1;
  for (const double number : numbers)
    largest = std::max(largest, std::isfinite(number) ? std::abs(number) : 0);
  for (int64_t flat = 0; flat < actual.size(); flat += 1 + actual.size() / 16) {
    for (int64_t axis = actual.rank(), rest = flat; axis-- > 0; rest /= actual.shape()[axis])
      value.tensors[fmt::format("index{}", axis)] = {
          {}, {static_cast<double>(rest % actual.shape()[axis])}};
    if (!std::isfinite(numbers[flat])) continue;
    const bool may_be_finite = value(element.if_finite.node()) == 1;
    const double meant_number =
        value(element.exact.node()) == 1 ? value(element.value.node()) : NAN;
    INFO("element " << flat << " of " << to_string(actual));
    if (is_float(actual.dtype())) CHECK(may_be_finite);
    if (!std::isfinite(meant_number)) continue;
    CHECK(meant_number == Approx(numbers[flat]).margin(tolerance * largest));
    is_compared = true;
  }
}

/// Whether there was anything to compare. The meaning must accept all that the interpreter does.
bool compare_meaning(Explorer& explorer, const Graph& graph, const NamedTensors& inputs) {
  const auto results = refusable([&] { return run(graph, inputs); });
  if (!results) return false;
  bool is_compared = false;
  explorer.explore(
      [&] {
        const Contents contents;
        path().rank_limit = limits::kRank;
        path().is_proving = true;
        NumericValue value;
        try {
          std::vector<Array> arrays;
          for (const ValueId input : graph.inputs())
            arrays.push_back(array_for(inputs.at(graph[input].name), value));
          const std::vector<Array> meant = apply_graph(graph, arrays);
          for (size_t i = 0; i < meant.size(); ++i) {
            if (const auto* tensor = std::get_if<Tensor>(&(*results)[i]))
              compare_elements(meant[i], *tensor, value, is_compared);
          }
        } catch (const Unmodelled&) {
        } catch (const Unproved& refusal) {
          FAIL("the meaning requires that " << refusal.what);
        } catch (const Pruned&) {
          FAIL("the meaning takes the node to be impossible");
        }
        return false;
      },
      0);
  return is_compared;
}

/// One node whose operands and attributes the fuzzer is to draw.
fuzzer::TestCase lone_node(const std::string& op, BiasedRandom& random) {
  const Schema& schema = *find_schema(op);
  const auto formals = std::ssize(schema.inputs) + (schema.input(schema.inputs.size()) ? 2 : 0);
  fuzzer::TestCase test_case{.shape = random.shape(0, 4)};
  fuzzer::Step step{.node = op_named(op), .output_count = op == "Split" ? 2U : 1U};
  for (int64_t i = random.integer(static_cast<int64_t>(schema.min_inputs), formals); i > 0; --i)
    step.inputs.push_back(
        test_case.add(fuzzer::Leaf{.name = fmt::format("x{}", i), .constant = random.chance(0.3)}));
  if (!step.inputs.empty() && schema.inputs[0].allowed[0] == 0)
    step.inputs[0] = test_case.add(
        fuzzer::Step{.node = op_named("SequenceConstruct"),
                     .inputs = {step.inputs[0], test_case.add(fuzzer::Leaf{.name = "more"})}});
  fuzzer::Wire result = test_case.add(std::move(step));
  if (schema.outputs[0].allowed[0] == 0)
    result =
        test_case.add(fuzzer::Step{.node = op_named("ConcatFromSequence"), .inputs = {result}});
  test_case.outputs.push_back(result);
  return test_case;
}

TEST_CASE("each symbolic meaning gives what the interpreter does") {
  constexpr int kDraws = 120;
  std::vector<std::string> never_compared;
  for (const std::string& op : standard_ops()) {
    if (!find_definition(op) || !find_definition(op)->meaning) continue;
    const TermStore terms;
    Explorer explorer;
    int compared = 0;
    for (int seed = 0; seed < kDraws; ++seed) {
      BiasedRandom random(mix(seed, op), {});
      fuzzer::TestCase test_case = lone_node(op, random);
      std::optional<fuzzer::Instance> instance = fuzzer::fit(test_case, {}, random);
      if (!instance) continue;
      NamedTensors inputs;
      const std::vector<Datum> samples = instance->samples(test_case);
      for (size_t i = 0; i < samples.size(); ++i)
        inputs[instance->graph[instance->graph.inputs()[i]].name] = std::get<Tensor>(samples[i]);
      INFO(op << ", seed " << seed << "\n" << print_model({instance->graph, {{"", kOpset}}}));
      compared += compare_meaning(explorer, instance->graph, inputs) ? 1 : 0;
    }
    if (compared == 0 && !find_definition(op)->decomposition) never_compared.push_back(op);
  }
  std::ranges::sort(never_compared);
  // These are unknown functions to the prover, or give no elements. Their types were compared.
  CHECK(never_compared == std::vector<std::string>{"BitCast", "BitShift", "BitwiseAnd", "BitwiseOr",
                                                   "BitwiseXor", "IsInf", "IsNaN", "QuantizeLinear",
                                                   "SequenceEmpty"});
}

}  // namespace
}  // namespace tenon::symbolic
