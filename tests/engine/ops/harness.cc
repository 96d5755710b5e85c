#include "tests/engine/ops/harness.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/formats/model_file.h"
#include "engine/interpreter/program.h"
#include "engine/support/random.h"
#include "tests/catch.h"

namespace tenon::testing {
namespace {

constexpr std::string_view kInputs = R"(
    float[N] v, float[N,M] m, float[N,M,6] t, float[2,4,N,M] image, float[2,4,5,6] x,
    float[6,2,3,3] w, float[4,3,2,2] spread, float[4] four, float[6] six, float[6,4] matrix,
    float[] anything, int64 k, int64[2] pair, bool flag, uint8[3,600] bytes, int8[600,2] signs,
    float[1,8,6] gates, float[1,8,2] feedback)";
constexpr std::string_view kConstants = R"(
    float zero = {0}, float one = {1}, float half = {0.5}, float tenth = {0.1},
    bool yes = {1}, bool no = {0},
    float[4] scales = {1, 1, 2, 0.5}, uint8 middle = {128})";

class TypeChecker : public Evaluator {
 public:
  explicit TypeChecker(const SymbolSizes& sizes) : sizes_(sizes) {}

  std::vector<Datum> evaluate(const Graph& graph, NodeId id, std::vector<Datum>& inputs,
                              const EvaluationContext& context) override {
    std::vector<Datum> results = Evaluator::evaluate(graph, id, inputs, context);
    INFO(describe(graph, id));
    for (size_t i = 0; i < results.size(); ++i) {
      check_claim(graph[graph[id].outputs[i]].type.substitute(sizes_), results[i]);
    }
    return results;
  }

 private:
  const SymbolSizes& sizes_;
};

}  // namespace

Model model_of(std::string nodes, int opset) {
  std::string constants(kConstants);
  for (size_t at = nodes.find('#'); at != std::string::npos; at = nodes.find('#')) {
    const bool is_list = nodes[at + 1] == '[';
    const size_t start = at + (is_list ? 2 : 1),
                 end = nodes.find_first_of(is_list ? "]" : ",)", at);
    const std::string elements = nodes.substr(start, end - start), name = fmt::format("c{}", at);
    const auto count = elements.empty() ? 0 : std::ranges::count(elements, ',') + 1;
    constants += fmt::format(", int64{} {} = {{{}}}", is_list ? fmt::format("[{}]", count) : "",
                             name, elements);
    nodes.replace(at, end - at + (is_list ? 1 : 0), name);
  }
  return parse_model(
      {"case", fmt::format("g ({}) => (y) <{}> {{ {} }}", kInputs, constants, nodes)},
      {.opset = opset});
}

std::vector<Datum> inputs_for(const Graph& graph, const SymbolSizes& sizes) {
  Random random(1);
  std::vector<Datum> inputs;
  for (const ValueId input : graph.inputs()) {
    const Type type = graph[input].type.substitute(sizes);
    const Shape shape = type.static_shape().value_or(Shape{2, 3});
    std::vector<double> elements(element_count(shape));
    for (double& element : elements) {
      element = is_float(type.dtype)
                    ? random.uniform(-1, 1)
                    : static_cast<double>(random.integer(
                          0, type.dtype == DType::int8 || type.dtype == DType::uint8 ? 255 : 1));
    }
    inputs.emplace_back(Tensor::from_doubles(type.dtype, shape, elements));
  }
  return inputs;
}

void check_claim(const Type& claim, const Datum& result) {
  if (const auto* items = std::get_if<Sequence>(&result)) {
    for (const Tensor& item : *items) check_claim(claim, item);
  }
  const auto* tensor = std::get_if<Tensor>(&result);
  if (!tensor) return;
  Type actual = type_of(result);
  if (claim.values) actual.values = to_dims(tensor->to_ints());
  const auto agree = [](const std::optional<Dims>& a, const std::optional<Dims>& b) {
    return !a || (b && std::ranges::equal(*a, *b, std::not_fn(differ)));
  };
  if ((claim.dtype != DType::undefined && claim.dtype != actual.dtype) ||
      !agree(claim.shape, actual.shape) || !agree(claim.values, actual.values)) {
    FAIL_CHECK(to_string(*tensor) << " is no " << to_string(claim) << " with the values "
                                  << to_string(claim.values.value_or(Dims())));
  }
}

std::vector<Datum> run_checking_types(const Graph& graph, std::vector<Datum> inputs,
                                      const SymbolSizes& sizes) {
  TypeChecker checker(sizes);
  return Program(Region::whole(graph)).run(std::move(inputs), checker);
}

std::string difference(const Datum& actual, const Datum& expected, double tolerance) {
  if (actual.index() != expected.index()) return "the kinds differ";
  if (const auto* items = std::get_if<Sequence>(&actual)) {
    const auto& wanted = std::get<Sequence>(expected);
    if (items->size() != wanted.size()) return "the lengths differ";
    std::string all;
    for (size_t i = 0; i < wanted.size(); ++i) all += difference((*items)[i], wanted[i], tolerance);
    return all;
  }
  if (actual == expected) return "";
  const auto &a = std::get<Tensor>(actual), &b = std::get<Tensor>(expected);
  const auto close = [&](double x, double y) {
    return x == y || std::abs(x - y) <= tolerance * (std::abs(y) + 0.1) ||
           (std::isnan(x) && std::isnan(y));
  };
  const bool same = a.dtype() == b.dtype() && a.shape() == b.shape() && is_float(a.dtype()) &&
                    std::ranges::equal(a.to_doubles(), b.to_doubles(), close);
  return same ? "" : to_string(a, 24) + " is not " + to_string(b, 24);
}

}  // namespace tenon::testing
