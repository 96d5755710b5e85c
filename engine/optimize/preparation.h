#pragma once

#include "engine/graph/model.h"
#include "engine/interpreter/inputs.h"

// What a user asks to be changed about a model's interface before it is optimised.
namespace tenon {

/// Turns the named inputs into constants.
void bind_inputs(Model& model, const NamedTensors& tensors, const Notify& notify = {});
/// Turns each input that has an initializer into that constant.
void bind_initializers(Model& model);
/// Sets the shapes of the named inputs, and with them every other use of their symbols, unless
/// a symbol is given two extents. An unknown extent is dynamic, and keeps any name that it has.
void set_input_shapes(Graph& graph, const std::map<std::string, Dims>& shapes);
/// The nodes that only these outputs need become dead code.
void drop_outputs(Graph& graph, const std::vector<std::string>& names);
/// Renames inputs and outputs, all at once. An inner value gives way if it has one of the names.
void rename_interface(Graph& graph, const std::map<std::string, std::string>& new_names);
/// Holds on to a value under its name, as if it were an output.
void keep_value(Graph& graph, const std::string& name);

/// The value of the main block with this name. Throws Error, with a suggestion, if there is none.
ValueId value_named(const Graph& graph, const std::string& name);

}  // namespace tenon
