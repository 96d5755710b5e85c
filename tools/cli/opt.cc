#include <atomic>
#include <cstdlib>
#include <future>

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "kernels/parallel.h"
#include "tools/cli/model_list.h"
#include "tools/cli/opt_flags.h"
#include "tools/cli/terminal.h"
#include "tools/report/optimize_html.h"

namespace tenon::cli {
namespace {

struct OptArguments {
  std::vector<std::string> inputs, reports;
  std::string output;
  OptFlags flags;
  bool strict = false;
};

constexpr const char* kStandInsNote =
    "constants whose data was left out hold seeded stand-ins, in the output too";

/// Messages about the model start with `label`.
ModelRun optimize_file(Model& model, const ListedModel& paths, const RuleSet& rules,
                       OptimizeOptions options, bool strict, const std::string& label = "") {
  const auto say = [&](const std::string& text) { note(label + text); };
  ModelRun run{.model = paths.input, .bytes_before = size_as_read(model, paths.input)};
  options.format = paths.output.empty() ? paths.input : paths.output;
  options.notify = say;
  run.optimize(model, rules, options, strict, [&](const std::string& text) { warn(label + text); });
  if (!run.report.is_sound()) return run;
  run.output = paths.output;
  if (!run.output.empty()) show_progress("writing " + run.output);
  run.bytes_after = run.output.empty() ? size_as_written(model, paths.input)
                                       : write_model(model, paths.output, say);
  return run;
}

void add_closing_notes(const OptArguments& arguments, std::span<const ModelRun> runs) {
  if (const auto idle = never_fired(runs); !idle.empty()) note(never_fired_hint(idle));
  if (arguments.flags.reading.stand_ins) note(kStandInsNote);
  if (arguments.output.empty()) note("this was a dry run; --output writes the result");
}

Exit opt_one(const OptArguments& arguments) {
  const Stopwatch clock;
  const OptFlags& flags = arguments.flags;
  const ListedModel paths{arguments.inputs.front(), arguments.output};
  if (!paths.output.empty()) require_writable_model_path(paths.output);
  show_progress("reading " + paths.input.string());
  auto reading = std::async(std::launch::async, read_model, paths.input, flags.reading);
  const Packs packs = load_packs(flags);
  const RuleSet rules = to_rule_set(packs, flags.selection);
  Model model = reading.get();
  OptimizeOptions options = complete_options(flags, model.graph);
  Gallery gallery;
  const auto is_page = [](const std::string& path) { return path.ends_with(".html"); };
  if (std::ranges::any_of(arguments.reports, is_page)) gallery.attach(options.rewriting);

  ModelRun run = optimize_file(model, paths, rules, std::move(options), arguments.strict);
  run.seconds = clock.seconds();
  for (const std::string& path : arguments.reports) {
    write_file(path, is_page(path)            ? to_html(run, {model, gallery, packs})
                     : path.ends_with(".xml") ? to_junit(std::span(&run, 1))
                                              : to_json(run));
  }
  print(summary_text(run));
  add_closing_notes(arguments, std::span(&run, 1));
  if (!run.finding.empty()) report_error(run.finding);
  // Returning would take two graphs apart, node by node, and add a tenth to the run.
  std::exit(static_cast<int>(run.finding.empty() ? Exit::done : Exit::finding));
}

ModelRun optimize_listed(const ListedModel& paths, const RuleSet& rules,
                         const OptArguments& arguments) {
  const Stopwatch clock;
  ModelRun run{.model = paths.input};
  try {
    Model model = read_model(paths.input, arguments.flags.reading);
    if (!paths.output.empty()) std::filesystem::create_directories(paths.output.parent_path());
    OptimizeOptions options = complete_options(arguments.flags, model.graph);
    options.rewriting.on_progress = nullptr;
    options.on_check = nullptr;
    run =
        optimize_file(model, paths, rules, std::move(options), arguments.strict, run.model + ": ");
    run.report.original = {};
  } catch (const std::bad_alloc&) {
    run.error = "out of memory";
  } catch (const std::exception& error) {
    run.error = error.what();
  }
  run.seconds = clock.seconds();
  return run;
}

Exit opt_many(const OptArguments& arguments) {
  const Stopwatch clock;
  if (arguments.flags.trace) fail("--trace takes one model");
  for (const std::string& path : arguments.reports) require_writable(path, {".json", ".xml"});
  const std::vector<ListedModel> models = list_models(arguments.inputs, arguments.output);
  const RuleSet rules = to_rule_set(load_packs(arguments.flags), arguments.flags.selection);
  std::vector<ModelRun> runs(models.size());
  std::atomic<size_t> next = 0;
  const auto work = [&](int64_t, int64_t) {
    for (size_t i = next++; i < models.size(); i = next++) {
      show_progress(
          fmt::format("model {} of {}: {}", i + 1, models.size(), models[i].input.string()));
      runs[i] = optimize_listed(models[i], rules, arguments);
    }
  };
  kernels::parallel_for(std::min<int64_t>(kernels::thread_count(), std::ssize(models)), 1, work);
  clear_progress();
  for (const std::string& path : arguments.reports)
    write_file(path, path.ends_with(".xml") ? to_junit(runs) : to_json(runs, clock.seconds()));
  print(summary_text(runs, clock.seconds()));
  add_closing_notes(arguments, runs);
  const auto has = [&](std::string_view status) {
    return std::ranges::count(runs, status, &ModelRun::status) > 0;
  };
  return has("error") ? Exit::bad_input : has("failed") ? Exit::finding : Exit::done;
}

}  // namespace

Action opt_command(CLI::App& command) {
  const auto arguments = std::make_shared<OptArguments>();
  command.add_option("models", arguments->inputs, "The model to optimise, or several, or a folder")
      ->required()
      ->type_name("FILE");
  command
      .add_option("-o,--output", arguments->output,
                  "Where to write the result, or a folder for several; without it, a dry run")
      ->type_name("FILE");
  add_reports_flag(command, arguments->reports, {".json", ".html"});
  add_threads_flag(command);

  add_opt_flags(command, arguments->flags);
  command.add_flag("--strict", arguments->strict,
                   "Exit with 1 if a rewrite is rejected or the final check cannot run");
  command.footer(
      "Example:\n  tenon opt model.onnx -o smaller.onnx --rules default --rules mine.yaml");
  return [arguments] {
    const bool is_one =
        arguments->inputs.size() == 1 && !std::filesystem::is_directory(arguments->inputs.front());
    return is_one ? opt_one(*arguments) : opt_many(*arguments);
  };
}

}  // namespace tenon::cli
