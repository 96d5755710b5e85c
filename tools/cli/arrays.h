#pragma once

#include "engine/graph/graph.h"

namespace tenon::cli {

/// An .npz of values for some of the graph's inputs. If one does not fit, the error names the file.
NamedTensors read_arrays_for(const Graph& graph, const std::string& path);

}  // namespace tenon::cli
