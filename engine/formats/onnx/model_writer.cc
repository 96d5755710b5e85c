#include <algorithm>

#include "engine/formats/onnx/attributes.h"
#include "engine/formats/onnx/graph_writer.h"
#include "engine/formats/onnx/model_proto.h"
#include "engine/formats/onnx_text/newer_fields.h"
#include "engine/ops/opset.h"
#include "engine/support/place.h"

namespace tenon::onnx_format {
namespace {

using onnx_text::NewerField;

constexpr int64_t kIrFunctions = 8, kIrAttributeDefaults = 9, kIrOverloads = 10;

/// The IR version of the ONNX release that brought the opset.
int64_t ir_version_of_opset(int opset) {
  constexpr std::array kFirstOpsets = {9,  10, 11, 12, 15, 19,
                                       21, 23, 24, 25, 28};  // of IR 4, 5, ...
  return 3 + (std::ranges::upper_bound(kFirstOpsets, opset) - kFirstOpsets.begin());
}

bool opset_is_as_read(const Model& model) {
  const auto* origin = origin_as<ModelOrigin>(model.origin);
  return origin && origin->opset == model.opset();
}

int64_t required_ir_version(const Model& model) {
  int64_t version = model.ir_version;
  if (!opset_is_as_read(model)) version = std::max(version, ir_version_of_opset(model.opset()));
  for (const auto& function : model.graph.functions()) {
    if (function->reference_only) continue;
    version = std::max(version, kIrFunctions);
    if (!function->opsets.empty()) continue;
    if (!function->defaults.empty()) version = std::max(version, kIrAttributeDefaults);
    if (function->name.find(':') != std::string::npos) version = std::max(version, kIrOverloads);
  }
  return version;
}

/// The version at which the model, or else one of its functions, imports a domain.
int version_of_domain(const Model& model, const std::string& domain) {
  if (model.opsets.contains(domain)) return model.opsets.at(domain);
  for (const auto& function : model.graph.functions()) {
    if (function->opsets.contains(domain)) return function->opsets.at(domain);
  }
  return domain.empty() ? kDefaultOpset : 1;
}

/// Brings the file's imports up to `opsets`, and adds those of `used` domains that it lacks.
void write_imports(const Model& model, Opsets opsets, const std::set<std::string>& used,
                   google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
  for (const std::string& domain : used) opsets.emplace(domain, version_of_domain(model, domain));
  Opsets missing = opsets;
  for (onnx::OperatorSetIdProto& import : imports) {
    const std::string domain = is_default_domain(import.domain()) ? "" : import.domain();
    if (opsets.contains(domain)) import.set_version(opsets.at(domain));
    missing.erase(domain);
  }
  for (const auto& [domain, version] : missing) {
    onnx::OperatorSetIdProto& import = *imports.Add();
    import.set_domain(domain);
    import.set_version(version);
  }
}

void write_signature(const Function& function, onnx::FunctionProto& proto) {
  const size_t colon = function.name.find(':');
  proto.set_name(function.name.substr(0, colon));
  proto.set_domain(function.domain);
  if (colon != std::string::npos) {
    add_newer_field(proto, NewerField::function_overload, function.name.substr(colon + 1));
  }
  for (const std::string& name : function.parameters) {
    if (!function.defaults.contains(name)) proto.add_attribute(name);
  }
  for (const auto& [name, value] : function.defaults) {
    onnx::AttributeProto preset;
    preset.set_name(name);
    write_attribute(value, preset, nullptr);
    add_newer_field(proto, NewerField::function_attribute_defaults, preset.SerializeAsString());
  }
}

/// Returns the domains that the body uses.
std::set<std::string> write_function(const Model& model, const Function& function,
                                     GraphWriteContext context, Document& document) {
  onnx::FunctionProto& proto = *document.proto.add_functions();
  const auto* origin = origin_as<FunctionOrigin>(function.origin);
  if (origin && !function.opsets.empty()) {
    proto.ParseFromString(origin->rest);
  } else {
    write_signature(function, proto);
  }
  Opsets opsets = function.opsets;
  if (opsets.contains("")) {
    if (!opset_is_as_read(model)) opsets[""] = context.opset;
    context.opset = opsets[""];
  }
  context.is_function = true;
  onnx::GraphProto& body = *document.make<onnx::GraphProto>();
  std::optional<Graph> lifted;  // a new function may come from a text of any opset
  if (function.opsets.empty()) lift(lifted.emplace(function.body));
  std::set<std::string> domains = write_graph(lifted ? *lifted : function.body, context, body);
  proto.mutable_node()->Swap(body.mutable_node());
  proto.clear_input();
  proto.clear_output();
  for (const auto& input : body.input()) proto.add_input(input.name());
  for (const auto& output : body.output()) proto.add_output(output.name());
  write_imports(model, opsets, domains, *proto.mutable_opset_import());
  return domains;
}

}  // namespace

void to_proto(const Model& model, Document& document, Encoding encoding) {
  onnx::ModelProto& proto = document.proto;
  if (const auto* origin = origin_as<ModelOrigin>(model.origin)) {
    proto.ParseFromString(origin->rest);
  } else {
    proto.set_producer_name("tenon");
  }
  if (!origin_as<BlockOrigin>(model.graph[BlockId::main].origin)) {
    proto.clear_training_info();  // it continues the whole graph, and this is a part cut out of it
  } else if (!proto.training_info().empty() && !opset_is_as_read(model)) {
    fail("the opset of a model with training_info cannot change: its graphs are not converted");
  }
  proto.set_ir_version(required_ir_version(model));
  const GraphWriteContext context{proto.ir_version(), version_of_domain(model, ""),
                                  &document.payloads, encoding == Encoding::text};
  std::set<std::string> domains = write_graph(model.graph, context, *proto.mutable_graph());
  for (const auto& function : model.graph.functions()) {
    if (function->reference_only) continue;
    std::set<std::string> inner = at_named("function", function->name, [&] {
      return write_function(model, *function, context, document);
    });
    if (function->opsets.empty()) domains.merge(inner);
  }
  write_imports(model, model.opsets, domains, *proto.mutable_opset_import());
}

}  // namespace tenon::onnx_format
