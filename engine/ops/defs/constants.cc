#include "engine/ops/defs/common/versions.h"
#include "engine/ops/registry.h"
#include "engine/support/overloaded.h"

namespace tenon {
namespace {

Tensor constant_value(const Inference& call) {
  const Attributes& attributes = call.node().attributes;
  call.require(attributes.size() == 1, "it needs exactly one attribute");
  const auto floats = [](Shape shape, const std::vector<float>& numbers) {
    return Tensor::from_doubles(DType::float32, std::move(shape),
                                std::vector<double>(numbers.begin(), numbers.end()));
  };
  return std::visit(
      Overloaded{
          [](const Tensor& tensor) { return tensor; },
          [](const int64_t& number) { return Tensor::ints({number}).reshaped({}); },
          [](const std::vector<int64_t>& numbers) { return Tensor::ints(numbers); },
          [&](const float& number) { return floats({}, {number}); },
          [&](const std::vector<float>& numbers) { return floats({std::ssize(numbers)}, numbers); },
          [](const std::string& text) { return Tensor::from_strings({}, {text}); },
          [](const std::vector<std::string>& texts) {
            return Tensor::from_strings({std::ssize(texts)}, texts);
          },
          [](const auto&) -> Tensor { fail<Unsupported>("its value is of an unsupported kind"); },
      },
      attributes.begin()->second);
}

void downgrade_constant_spelling(Conversion& c) {
  if (const Tensor& value = c.graph[c.node.outputs[0]].constant) c.attributes = {{"value", value}};
}

/// Exporters wrote, and runtimes read, integer constants before the specification had them.
void downgrade_constant_dtype(Conversion& c) {
  static const Type unchecked;
  if (c.as_read) c.results[0] = &unchecked;
}

}  // namespace

void define_constants(Registry& ops) {
  ops["Constant"] = {
      [](Inference& call) { call.output() = Type::of(constant_value(call)); },
      [](Evaluation& call) { call.set(0, constant_value(call)); },
      Trait::exact | Trait::any_dtype,
  };

  ops["Constant"].versions = {widened(9, downgrade_constant_dtype), compatible(11),
                              widened(12, downgrade_constant_spelling)};
}

}  // namespace tenon
