#include <cstdlib>
#include <future>

#include "engine/formats/model_file.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "patterns/yaml/library.h"
#include "tools/cli/opt_flags.h"
#include "tools/cli/terminal.h"
#include "tools/report/optimize_html.h"
#include "tools/report/optimize_report.h"

namespace tenon::cli {
namespace {

struct OptArguments {
  std::string input, output;
  std::vector<std::string> reports;
  OptFlags flags;
  bool strict = false;
};

bool is_page(const std::string& path) { return path.ends_with(".html"); }

Exit opt(const OptArguments& arguments) {
  const Stopwatch clock;
  const OptFlags& flags = arguments.flags;
  require_writable_model_path(arguments.output);
  for (const std::string& path : arguments.reports) require_writable(path, {".json", ".html"});
  show_progress("reading " + arguments.input);
  auto reading = std::async(std::launch::async, read_model, arguments.input, flags.reading);
  const Packs packs = Library().load(flags.packs);
  const RuleSet rules = to_rule_set(packs, flags.selection);
  Model model = reading.get();
  OptimizeOptions options = complete_options(flags, model.graph);
  options.format = arguments.output;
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
  if (flags.reading.stand_ins)
    note("constants whose data was left out hold seeded stand-ins, in the output too");
  const auto finding = finding_of(report, arguments.strict);
  if (finding) report_error(*finding);
  // Returning would take two graphs apart, node by node, and add a tenth to the run.
  std::exit(static_cast<int>(finding ? Exit::finding : Exit::done));
}

}  // namespace

Action opt_command(CLI::App& command) {
  const auto arguments = std::make_shared<OptArguments>();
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

  add_opt_flags(command, arguments->flags);
  command.add_flag("--strict", arguments->strict,
                   "Exit with 1 if a rewrite is rejected or the final check cannot run");
  command.footer(
      "Example:\n  tenon opt model.onnx -o smaller.onnx --rules default --rules mine.yaml");
  return [arguments] { return opt(*arguments); };
}

}  // namespace tenon::cli
