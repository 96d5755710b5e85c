#include "tools/cli/opt_flags.h"

#include <charconv>

#include "engine/support/error.h"
#include "engine/support/scanner.h"
#include "patterns/authoring/trace.h"
#include "patterns/yaml/library.h"
#include "tools/cli/arrays.h"
#include "tools/cli/terminal.h"

namespace tenon::cli {
namespace {

/// "x=N,3,224,?"
std::pair<std::string, Dims> parse_shape_flag(const std::string& text) {
  const size_t equals = text.rfind('=');
  const auto refuse = [&] {
    fail("--shape takes NAME=EXTENTS, such as x=N,3,224,224, not '{}'", text);
  };
  if (equals == std::string::npos) refuse();
  Dims shape;
  const std::string extents = text.substr(equals + 1);
  for (std::string word :
       extents.empty() ? std::vector<std::string>() : CLI::detail::split(extents, ',')) {
    CLI::detail::trim(word);
    int64_t size = 0;
    const auto parsed = std::from_chars(word.data(), word.data() + word.size(), size);
    if (word == "?" || word == "-1") {
      shape.push_back(Dim::unknown());
    } else if (parsed.ec == std::errc() && parsed.ptr == word.data() + word.size() && size >= 0) {
      shape.emplace_back(size);
    } else if (is_identifier(word)) {
      shape.push_back(Dim::symbol(word));
    } else {
      refuse();
    }
  }
  return {text.substr(0, equals), std::move(shape)};
}

}  // namespace

Packs load_packs(const OptFlags& flags) {
  Library library;
  Packs packs = library.load(flags.packs);
  std::ranges::copy(library.load_for(flags.target, flags.options), std::back_inserter(packs));
  return packs;
}

OptimizeOptions complete_options(const OptFlags& flags, const Graph& graph) {
  OptimizeOptions options = flags.options;
  for (const std::string& path : flags.bind) {
    for (auto& [name, tensor] : read_arrays_for(graph, path))
      options.bind.insert_or_assign(name, std::move(tensor));
  }
  if (!flags.inputs.empty()) options.inputs = read_arrays_for(graph, flags.inputs);
  for (const std::string& text : flags.shapes) {
    const auto [entry, is_new] = options.shapes.insert(parse_shape_flag(text));
    if (!is_new) fail("--shape is given twice for '{}'", entry->first);
  }
  for (const std::string& text : flags.renames) {
    const size_t equals = text.rfind('=');
    if (equals == std::string::npos) fail("--rename takes OLD=NEW, not '{}'", text);
    if (!options.rename.emplace(text.substr(0, equals), text.substr(equals + 1)).second)
      fail("--rename is given twice for '{}'", text.substr(0, equals));
  }
  options.notify = note;
  options.rewriting.on_progress = [](int64_t applied) {
    show_progress(fmt::format("rewrite {}", applied));
  };
  if (flags.trace) {
    options.rewriting.snapshots = true;
    options.rewriting.on_event = [applied = 0](const Event& event) mutable {
      print(fmt::format("{}: {}\n",
                        event.attempt.took_effect() ? std::to_string(++applied) : "undone",
                        trace_text(event)));
    };
  }
  options.on_check = show_progress;
  return options;
}

void add_opt_flags(CLI::App& command, OptFlags& flags) {
  OptimizeOptions& options = flags.options;
  command.option_defaults()->group("Target");
  command.add_option("--target", flags.target, "The runtime or device that is to run the result")
      ->type_name("TARGET_OR_FILE");
  command
      .add_option_function<int>(
          "--opset", [&options](int opset) { options.opset = opset; },
          "The opset of the result; a higher one allows more fusions")
      ->type_name("N");
  command.add_flag("--partition", options.partition,
                   "Put each largest region that the target takes into a function");

  command.option_defaults()->group("Rules");
  add_repeated(command, "--rules", flags.packs,
               "A shipped pack or a rule file (default: the pack 'default')")
      ->type_name("PACK_OR_FILE");
  add_repeated(command, "--enable", flags.selection.enable, "Turn on a rule, move or pack")
      ->type_name("NAME");
  add_repeated(command, "--disable", flags.selection.disable, "Turn off a rule, move or pack")
      ->type_name("NAME");
  command.add_flag("--trace", flags.trace, "Print a diff for each rewrite");
  command
      .add_option("--max-rewrites", options.rewriting.max_rewrites,
                  "Stop after N rewrites, to bisect")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""))
      ->type_name("N");
  command
      .add_option_function<int64_t>(
          "--max-growth", [&options](int64_t bytes) { options.rewriting.max_growth = bytes; },
          "How much the constants may grow in all (default: 1 MiB or a tenth, whichever is more)")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""))
      ->type_name("BYTES");

  command.option_defaults()->group("Model");
  add_repeated(command, "--bind", flags.bind, "Turn the inputs named in an .npz into constants")
      ->type_name("FILE");
  add_bind_initializers_flag(command, options.bind_initializers);
  add_repeated(command, "--shape", flags.shapes,
               "Set the shape of an input, as in x=N,3,224,224; a name or ? is a dynamic axis")
      ->type_name("NAME=EXTENTS");
  add_repeated(command, "--rename", flags.renames, "Rename an input or an output")
      ->type_name("OLD=NEW");
  add_repeated(command, "--drop-output", options.drop_outputs,
               "Remove an output, and what only it needs")
      ->type_name("NAME");
  add_repeated(command, "--keep", options.keep, "Keep a value, under its name")->type_name("VALUE");
  add_repeated(command, "--slice", options.slices,
               "Keep only a part of an output, as in 'logits[:, -1:]'")
      ->type_name("OUTPUT[INDICES]");
  command.add_flag("--inline-functions", options.rewriting.inline_functions,
                   "Replace calls of local functions with their bodies");
  add_stand_ins_flag(command, flags.reading.stand_ins);

  command.option_defaults()->group("Checks");
  command
      .add_option("--inputs", flags.inputs,
                  "Real inputs (.npz), for --max-error and for the final check")
      ->type_name("FILE");
  command
      .add_option_function<double>(
          "--max-error", [&options](double error) { options.max_error = error; },
          "How far approximate rules may move each output on --inputs, relative to its norm")
      ->type_name("E");
  command.add_flag("--allow-unchecked", options.rewriting.allow_unchecked,
                   "Also apply rewrites that cannot be checked");
  command.add_option("--seed", options.rewriting.seed, "Seeds the values of the checks")
      ->type_name("N");
}

}  // namespace tenon::cli
