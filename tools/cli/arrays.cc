#include "tools/cli/arrays.h"

#include "engine/formats/npz.h"
#include "engine/interpreter/inputs.h"
#include "engine/support/place.h"

namespace tenon::cli {

NamedTensors read_arrays_for(const Graph& graph, const std::string& path) {
  NamedTensors arrays = read_npz(path);
  in_file(path, [&] { arrange_inputs(graph, arrays, {}); });
  return arrays;
}

}  // namespace tenon::cli
