#include <fmt/core.h>

#include <algorithm>

#include "engine/ops/schema.h"

namespace tenon {
namespace {

using Mismatch = std::optional<std::string>;

Mismatch attribute_mismatch(const Schema& schema, const Attributes& attributes) {
  for (const auto& [name, value] : attributes) {
    const auto formal = schema.attributes.find(name);
    if (formal == schema.attributes.end()) {
      if (name.starts_with("__")) continue;  // ONNX's checker leaves these to implementations
      return fmt::format("it has no attribute '{}'", name);
    }
    if (value.index() < index_of(AttributeSchema::Kind::other) &&
        value.index() != index_of(formal->second.kind)) {
      return fmt::format("the attribute '{}' cannot be {}", name, to_string(value));
    }
  }
  for (const auto& [name, formal] : schema.attributes) {
    if (formal.required && !attributes.contains(name)) {
      return fmt::format("the attribute '{}' is required", name);
    }
  }
  return std::nullopt;
}

/// Holds each type variable to the first dtype that it meets.
class TypeVariables {
 public:
  Mismatch bind(const Parameter& parameter, const Type* type) {
    if (!type || type->dtype == DType::undefined) return std::nullopt;
    if (!parameter.allows(type->dtype, type->kind)) {
      return fmt::format("'{}' cannot be {}", parameter.name, to_string(*type));
    }
    if (parameter.type_variable.empty()) return std::nullopt;
    for (const auto& [first, dtype] : bound_) {
      if (first->type_variable != parameter.type_variable) continue;
      if (dtype == type->dtype) return std::nullopt;
      return fmt::format("'{}' is {} and '{}' is {}, but they must have one dtype", first->name,
                         name_of(dtype), parameter.name, name_of(type->dtype));
    }
    bound_.reserve(kUsualVariables);
    bound_.emplace_back(&parameter, type->dtype);
    return std::nullopt;
  }

 private:
  static constexpr size_t kUsualVariables = 4;
  std::vector<std::pair<const Parameter*, DType>> bound_;
};

}  // namespace

Mismatch signature_mismatch(const Schema& schema, const Attributes& attributes,
                            const std::vector<const Type*>& inputs,
                            const std::vector<const Type*>& outputs) {
  TypeVariables variables;
  for (size_t i = 0; i < std::max(inputs.size(), schema.min_inputs); ++i) {
    const Type* type = i < inputs.size() ? inputs[i] : nullptr;
    const Parameter* parameter = schema.input(i);
    if (!parameter) {
      if (type) return fmt::format("it takes at most {} inputs", schema.inputs.size());
    } else if (!type && parameter->arity != Parameter::Arity::optional) {
      return fmt::format("the input '{}' is required", parameter->name);
    } else if (Mismatch mismatch = variables.bind(*parameter, type)) {
      return mismatch;
    }
  }
  if (outputs.empty()) return "it has no output";
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Parameter* parameter = schema.output(i);
    if (!parameter) return fmt::format("it gives at most {} outputs", schema.outputs.size());
    if (Mismatch mismatch = variables.bind(*parameter, outputs[i])) return mismatch;
  }
  return attribute_mismatch(schema, attributes);
}

}  // namespace tenon
