#include <algorithm>
#include <climits>

#include "engine/formats/onnx/attributes.h"
#include "engine/formats/onnx/graph_reader.h"
#include "engine/formats/onnx/model_proto.h"
#include "engine/formats/onnx_text/newer_fields.h"
#include "engine/graph/order.h"
#include "engine/ops/domains.h"
#include "engine/ops/opset.h"
#include "engine/support/place.h"

namespace tenon::onnx_format {
namespace {

using onnx_text::NewerField;

Opsets read_opsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const onnx::OperatorSetIdProto& import : imports) {
    if (import.version() < 0 || import.version() > INT_MAX) {
      fail("the opset of the domain '{}' cannot be {}", import.domain(), import.version());
    }
    if (is_default_domain(import.domain()) && import.version() > kOpset) {
      fail(
          "opset {} is newer than this Tenon, which reads opsets {} to {}. Upgrade Tenon, or "
          "export the model at an older opset",
          import.version(), kOldestOpset, kOpset);
    }
    int& version = opsets[is_default_domain(import.domain()) ? "" : import.domain()];
    version = std::max(version, static_cast<int>(import.version()));  // the highest counts
  }
  return opsets;
}

void merge_newer_field(google::protobuf::Message& message, const std::string& bytes) {
  if (!message.MergeFromString(bytes)) fail("it is damaged");
}

/// Moves the function's nodes to a graph of their own, leaving its signature.
onnx::GraphProto& take_body(onnx::FunctionProto& proto, Document& document) {
  onnx::GraphProto& body = *document.make<onnx::GraphProto>();
  body.mutable_node()->Swap(proto.mutable_node());
  for (const std::string& name : proto.input()) body.add_input()->set_name(name);
  for (const std::string& name : proto.output()) body.add_output()->set_name(name);
  for (const std::string& bytes : newer_field(proto, NewerField::function_value_info)) {
    merge_newer_field(*body.add_value_info(), bytes);
  }
  return body;
}

std::string overloaded_name(const onnx::FunctionProto& signature) {
  const auto overloads = newer_field(signature, NewerField::function_overload);
  if (overloads.empty() || overloads.back().empty()) return signature.name();
  return signature.name() + ":" + overloads.back();
}

/// The body stays as it was read: each call lifts and infers an instance of it.
std::shared_ptr<Function> read_function(const onnx::FunctionProto& signature,
                                        onnx::GraphProto& body, GraphReadContext context) {
  auto function = std::make_shared<Function>();
  function->domain = is_default_domain(signature.domain()) ? "" : signature.domain();
  function->name = overloaded_name(signature);
  function->opsets = read_opsets(signature.opset_import());
  function->parameters.assign(signature.attribute().begin(), signature.attribute().end());
  for (const auto& bytes : newer_field(signature, NewerField::function_attribute_defaults)) {
    onnx::AttributeProto preset;
    merge_newer_field(preset, bytes);
    function->parameters.push_back(preset.name());
    function->defaults[preset.name()] = read_attribute(preset, context.tensors);
  }
  if (function->opsets.contains("")) context.opset = function->opsets.at("");
  context.is_function = true;
  read_graph(body, context, function->body);
  mark_unknown_versions(function->body, function->opsets);
  order_with_bodies(function->body);  // refuses a cycle
  if (function->opsets.empty()) {     // it will be written lifted, so a misfit is refused now
    Graph copy = function->body;
    lift(copy);
  }
  const auto origin = std::make_shared<FunctionOrigin>();
  origin->rest = signature.SerializeAsString();
  function->origin = origin;
  return function;
}

void read_functions(Document& document, GraphReadContext& context, Graph& graph) {
  auto& protos = *document.proto.mutable_functions();
  std::vector<onnx::GraphProto*> bodies;
  for (onnx::FunctionProto& proto : protos) {
    at_named("function", proto.name(), [&] { bodies.push_back(&take_body(proto, document)); });
    context.has_overloads |= overloaded_name(proto) != proto.name();
  }
  for (int i = 0; i < protos.size(); ++i) {
    at_named("function", protos[i].name(), [&] {
      const auto function = read_function(protos[i], *bodies[i], context);
      if (graph.find_function(function->domain, function->name)) fail("it is defined twice");
      graph.add_function(function);
    });
  }
}

}  // namespace

Model from_proto(Document& document, const std::filesystem::path& file, bool keep_misfits) {
  onnx::ModelProto& proto = document.proto;
  if (!proto.has_graph()) fail("cut short, or not an ONNX model: it has no graph");
  if (proto.ir_version() <= 0) fail("not an ONNX model: it has no IR version");
  Model model{.opsets = read_opsets(proto.opset_import()), .ir_version = proto.ir_version()};
  DataFiles data_files(file);
  TensorReader tensors(document.payloads, data_files);
  GraphReadContext context{tensors, model.ir_version,
                           model.opsets.contains("") ? model.opset() : 0};
  read_functions(document, context, model.graph);
  for (onnx::TrainingInfoProto& training : *proto.mutable_training_info())
    at_place([] { return "training_info"; }, [&] { tensors.embed_external_data(training); });
  context.training = training_mentions(proto);
  read_graph(*proto.mutable_graph(), context, model.graph);
  mark_unknown_versions(model.graph, model.opsets);
  lift(model.graph, keep_misfits);

  proto.clear_graph();
  proto.clear_functions();
  const auto origin = std::make_shared<ModelOrigin>();
  origin->rest = proto.SerializeAsString();
  origin->opset = model.opset();
  origin->file = file.empty() ? file : std::filesystem::weakly_canonical(file);
  origin->data_files = data_files.paths();
  model.origin = origin;
  return model;
}

}  // namespace tenon::onnx_format
