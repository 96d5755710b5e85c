#pragma once

#include "engine/formats/model_file.h"
#include "engine/optimize/optimize.h"
#include "patterns/yaml/rule_set.h"
#include "tools/cli/command.h"

namespace tenon::cli {

/// The flags that decide what `opt` does to a model. `explain` takes them too, to make the same
/// run.
struct OptFlags {
  std::vector<std::string> packs = {"default"}, bind, shapes, renames;
  std::string inputs, target;
  Selection selection;
  ReadOptions reading;
  OptimizeOptions options;
  bool trace = false;
};

/// Declares them in groups, of which "Checks" is the last. `flags` must outlive the parse.
void add_opt_flags(CLI::App& command, OptFlags& flags);

/// Those of `--rules`, and those that the other flags bring.
Packs load_packs(const OptFlags& flags);

/// `flags.options`, with the files and shapes that other flags name for this graph.
OptimizeOptions complete_options(const OptFlags& flags, const Graph& graph);

}  // namespace tenon::cli
