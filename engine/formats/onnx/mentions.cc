#include "engine/formats/onnx/mentions.h"

#include "engine/formats/onnx/model_proto.h"
#include "engine/formats/onnx_text/newer_fields.h"

namespace tenon::onnx_format {
namespace {

void add_all_names(const onnx::GraphProto& graph, Mentions& names) {
  names.merge(annotated_names(graph));
  for (const auto& input : graph.input()) names.insert(input.name());
  for (const auto& output : graph.output()) names.insert(output.name());
  for (const auto& tensor : graph.initializer()) names.insert(tensor.name());
  for (const auto& sparse : graph.sparse_initializer()) names.insert(sparse.values().name());
  for (const onnx::NodeProto& node : graph.node()) {
    names.merge(mentions_of(node));
    names.insert(node.input().begin(), node.input().end());
    names.insert(node.output().begin(), node.output().end());
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      add_all_names(attribute.g(), names);
      for (const onnx::GraphProto& inner : attribute.graphs()) add_all_names(inner, names);
    }
  }
}

}  // namespace

Mentions mentions_of(const onnx::NodeProto& node) {
  using onnx_text::NewerField;
  Mentions names;
  for (const auto& configuration : newer_field(node, NewerField::node_device_configurations)) {
    for (const auto& spec : newer_field(configuration, NewerField::configuration_sharding_specs)) {
      for (auto& name : newer_field(spec, NewerField::sharding_spec_tensor_name))
        names.insert(std::move(name));
    }
  }
  if (is_default_domain(node.domain()) || node.domain() == "ai.onnx.ml") return names;
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.has_s()) names.insert(attribute.s());
    names.insert(attribute.strings().begin(), attribute.strings().end());
  }
  return names;
}

Mentions annotated_names(const onnx::GraphProto& graph) {
  Mentions names;
  for (const onnx::TensorAnnotation& annotation : graph.quantization_annotation()) {
    names.insert(annotation.tensor_name());
    for (const auto& entry : annotation.quant_parameter_tensor_names()) names.insert(entry.value());
  }
  return names;
}

TrainingMentions training_mentions(const onnx::ModelProto& model) {
  TrainingMentions mentions;
  for (const onnx::TrainingInfoProto& training : model.training_info()) {
    add_all_names(training.algorithm(), mentions.names);
    add_all_names(training.initialization(), mentions.names);
    for (const auto* bindings : {&training.initialization_binding(), &training.update_binding()}) {
      for (const onnx::StringStringEntryProto& binding : *bindings) {
        mentions.variables.insert(binding.key());
        mentions.names.insert({binding.key(), binding.value()});
      }
    }
  }
  return mentions;
}

}  // namespace tenon::onnx_format
