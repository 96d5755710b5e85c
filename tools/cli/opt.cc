#include <charconv>
#include <cstdlib>
#include <future>

#include "engine/formats/model_file.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "patterns/authoring/trace.h"
#include "patterns/yaml/library.h"
#include "tools/cli/arrays.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/report/optimize_html.h"
#include "tools/report/optimize_report.h"

namespace tenon::cli {
namespace {

struct OptArguments {
  std::string input, output, inputs;
  std::vector<std::string> packs = {"default"}, bind, shapes, reports;
  Selection selection;
  ReadOptions reading;
  OptimizeOptions options;
  bool strict = false, trace = false;
};

/// "x=1,3,224,224"
std::pair<std::string, Shape> parse_shape_flag(const std::string& text) {
  const size_t equals = text.rfind('=');
  bool valid = equals != std::string::npos;
  Shape shape;
  for (size_t start = equals + 1; valid && start < text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    const auto parsed =
        std::from_chars(text.data() + start, text.data() + end, shape.emplace_back());
    valid = parsed.ec == std::errc() && parsed.ptr == text.data() + end && shape.back() >= 0;
    start = end + 1;
  }
  if (!valid) fail("--shape takes NAME=EXTENTS, such as x=1,3,224,224, not '{}'", text);
  return {text.substr(0, equals), std::move(shape)};
}

OptimizeOptions complete_options(const OptArguments& arguments, const Graph& graph) {
  OptimizeOptions options = arguments.options;
  for (const std::string& path : arguments.bind) {
    for (auto& [name, tensor] : read_arrays_for(graph, path))
      options.bind.insert_or_assign(name, std::move(tensor));
  }
  if (!arguments.inputs.empty()) options.inputs = read_arrays_for(graph, arguments.inputs);
  for (const std::string& text : arguments.shapes) {
    const auto [entry, is_new] = options.shapes.insert(parse_shape_flag(text));
    if (!is_new) fail("--shape is given twice for '{}'", entry->first);
  }
  options.format = arguments.output;
  options.notify = note;
  options.rewriting.on_progress = [](int64_t applied) {
    show_progress(fmt::format("rewrite {}", applied));
  };
  if (arguments.trace) {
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

bool is_page(const std::string& path) { return path.ends_with(".html"); }

Exit opt(const OptArguments& arguments) {
  const Stopwatch clock;
  require_writable_model_path(arguments.output);
  for (const std::string& path : arguments.reports) require_writable(path, {".json", ".html"});
  show_progress("reading " + arguments.input);
  auto reading = std::async(std::launch::async, read_model, arguments.input, arguments.reading);
  const Packs packs = Library().load(arguments.packs);
  const RuleSet rules = to_rule_set(packs, arguments.selection);
  Model model = reading.get();
  OptimizeOptions options = complete_options(arguments, model.graph);
  Gallery gallery;
  if (std::ranges::any_of(arguments.reports, is_page)) gallery.attach(options.rewriting);

  const OptimizeReport report = optimize(model, rules, options);
  for (const std::string& warning : warnings_of(report)) warn(warning);
  show_progress("writing " + arguments.output);
  if (report.is_sound()) write_model(model, arguments.output, note);
  const OptimizeContext context{std::filesystem::path(arguments.input).filename(), model, gallery,
                                packs, clock.seconds()};
  for (const std::string& path : arguments.reports)
    write_file(path, is_page(path) ? to_html(report, context) : to_json(report, context.seconds));
  print(summary_text(report, clock.seconds()));
  for (const std::string& hint : hints_of(report, model)) note(hint);
  if (arguments.reading.stand_ins)
    note("constants whose data was left out hold seeded stand-ins, in the output too");
  const auto finding = finding_of(report, arguments.strict);
  if (finding) report_error(*finding);
  // Returning would take two graphs apart, node by node, and add a tenth to the run.
  std::exit(static_cast<int>(finding ? Exit::finding : Exit::done));
}

}  // namespace

Action opt_command(CLI::App& command) {
  const auto arguments = std::make_shared<OptArguments>();
  OptimizeOptions& options = arguments->options;
  command.add_option("model", arguments->input, "The model to optimise")
      ->required()
      ->type_name("FILE");
  command
      .add_option("-o,--output", arguments->output,
                  "Where to write the result, if it passes the final check")
      ->required()
      ->type_name("FILE");
  add_repeated(command, "--report", arguments->reports, "Write a report (.json or .html)")
      ->type_name("FILE");
  add_threads_flag(command);

  command.option_defaults()->group("Rules");
  add_repeated(command, "--rules", arguments->packs,
               "A shipped pack or a rule file (default: the pack 'default')")
      ->type_name("PACK_OR_FILE");
  add_repeated(command, "--enable", arguments->selection.enable, "Turn on a rule, move or pack")
      ->type_name("NAME");
  add_repeated(command, "--disable", arguments->selection.disable, "Turn off a rule, move or pack")
      ->type_name("NAME");
  command.add_flag("--trace", arguments->trace, "Print a diff for each rewrite");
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
  add_repeated(command, "--bind", arguments->bind,
               "Turn the inputs named in an .npz into constants")
      ->type_name("FILE");
  add_bind_initializers_flag(command, options.bind_initializers);
  add_repeated(command, "--shape", arguments->shapes,
               "Fix the shape of an input, as in x=1,3,224,224")
      ->type_name("NAME=EXTENTS");
  add_repeated(command, "--keep", options.keep, "Keep a value, under its name")->type_name("VALUE");
  command
      .add_option_function<int>(
          "--opset", [&options](int opset) { options.opset = opset; },
          "Raise the opset, which allows more fusions")
      ->type_name("N");
  command.add_flag("--inline-functions", options.rewriting.inline_functions,
                   "Replace calls of local functions with their bodies");
  add_stand_ins_flag(command, arguments->reading.stand_ins);

  command.option_defaults()->group("Checks");
  command
      .add_option("--inputs", arguments->inputs,
                  "Inputs for the final check (.npz), if drawn ones will not do")
      ->type_name("FILE");
  command.add_flag("--strict", arguments->strict,
                   "Exit with 1 if a rewrite is rejected or the final check cannot run");
  command.add_flag("--allow-unchecked", options.rewriting.allow_unchecked,
                   "Also apply rewrites that cannot be checked");
  command.add_option("--seed", options.rewriting.seed, "Seeds the values of the checks")
      ->type_name("N");
  command.footer(
      "Example:\n  tenon opt model.onnx -o smaller.onnx --rules default --rules mine.yaml");
  return [arguments] { return opt(*arguments); };
}

}  // namespace tenon::cli
