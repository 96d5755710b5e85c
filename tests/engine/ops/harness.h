#pragma once

#include "engine/graph/model.h"

namespace tenon::testing {

/// The graph of these nodes in ONNX's text syntax, whose result is `y`. They may use the inputs and
/// constants that harness.cc declares, and write int64 constants in place, as #3 or #[1,-1].
Model model_of(std::string nodes, int opset = kOpset);

/// Seeded values for a graph's inputs: floats from -1 to 1, bytes of any size, else 0 and 1.
std::vector<Datum> inputs_for(const Graph& graph, const SymbolSizes& sizes);

/// Fails the test if a result is not what inference said of it.
void check_claim(const Type& claim, const Datum& result);
/// Runs a graph, and checks the claims about each node's results.
std::vector<Datum> run_checking_types(const Graph& graph, std::vector<Datum> inputs,
                                      const SymbolSizes& sizes = {});

/// How two results differ by more than `tolerance`, relatively, or nothing if they do not.
std::string difference(const Datum& actual, const Datum& expected, double tolerance);

}  // namespace tenon::testing
