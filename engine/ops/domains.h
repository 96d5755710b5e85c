#pragma once

#include "engine/graph/model.h"

// The versions of other domains than ONNX's own.
namespace tenon {

/// Where `imports` has a version of its domain that an op's signature does not cover, the node
/// keeps that version, and so is an unknown op.
void mark_unknown_versions(Graph& graph, const Opsets& imports);

/// Imports the domains of the nodes that rewrites made. Throws Error if the model has imported one
/// at a version that lacks the op.
void import_domains(Model& model);

}  // namespace tenon
