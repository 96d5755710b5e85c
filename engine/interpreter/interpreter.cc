#include "engine/interpreter/interpreter.h"

#include "engine/interpreter/inputs.h"
#include "engine/interpreter/program.h"
#include "engine/support/error.h"

namespace tenon {

std::vector<Datum> run(const Graph& graph, const NamedTensors& inputs) {
  return Program(Region::whole(graph)).run(with_defaults(graph, arrange_inputs(graph, inputs)));
}

NamedResults name_results(const Graph& graph, const std::vector<Datum>& results) {
  std::set<std::string> outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    if (std::holds_alternative<Tensor>(results[i]))
      outputs.insert(graph[BlockId::main].ports[i].name);
  }
  NamedResults named;
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string& name = graph[BlockId::main].ports[i].name;
    if (const auto* tensor = std::get_if<Tensor>(&results[i])) named.emplace_back(name, *tensor);
    const auto* items = std::get_if<Sequence>(&results[i]);
    for (size_t k = 0; items && k < items->size(); ++k) {
      std::string own = name + "." + std::to_string(k);
      if (outputs.contains(own))
        fail("item {} of the sequence '{}' would have the name of the output '{}'", k, name, own);
      named.emplace_back(std::move(own), (*items)[k]);
    }
  }
  return named;
}

}  // namespace tenon
