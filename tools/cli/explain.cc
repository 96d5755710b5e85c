#include "engine/support/files.h"
#include "patterns/yaml/library.h"
#include "tools/cli/opt_flags.h"
#include "tools/cli/terminal.h"
#include "tools/report/authoring_report.h"
#include "tools/report/optimize_report.h"

namespace tenon::cli {
namespace {

struct ExplainArguments {
  std::string rule, model, output, report;
  OptFlags flags;
  size_t top = 10;
};

Exit explain_rule(const ExplainArguments& arguments, bool has_rules_flag) {
  const OptFlags& flags = arguments.flags;
  const bool is_file = std::filesystem::is_regular_file(arguments.rule);
  Library library;
  Packs packs = is_file && !has_rules_flag ? Packs() : library.load(flags.packs);
  const std::vector<std::string> names =
      is_file ? own_names(*packs.emplace_back(library.load(arguments.rule)))
              : std::vector{arguments.rule};
  if (names.empty()) fail("'{}' gives no rule to explain", arguments.rule);
  std::ranges::copy(library.load_for(flags.target, flags.options), std::back_inserter(packs));
  const Model model = read_model(arguments.model, flags.reading);
  OptimizeOptions options = complete_options(flags, model.graph);
  options.format = arguments.output.empty() ? arguments.model : arguments.output;
  const ExplainedRun run = explain(model, packs, names, flags.selection, std::move(options));
  print(to_text(run, arguments.top));
  for (const std::string& hint : hints_of(run.report, model)) note(hint);
  if (!arguments.report.empty()) write_file(arguments.report, to_json(run));
  return Exit::done;
}

}  // namespace

Action explain_command(CLI::App& command) {
  const auto arguments = std::make_shared<ExplainArguments>();
  command
      .add_option("rule", arguments->rule,
                  "The name of a rule or move, or a rule file for all of its own")
      ->required()
      ->type_name("RULE");
  command.add_option("model", arguments->model, "The model to optimise as 'opt' would")
      ->required()
      ->type_name("FILE");
  command.add_option("--top", arguments->top, "How many places to show (default: 10)")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->type_name("N");
  command
      .add_option("-o,--output", arguments->output,
                  "As given to 'opt'. Its format counts, and nothing is written")
      ->type_name("FILE");
  add_json_report_flag(command, arguments->report);
  add_threads_flag(command);
  add_opt_flags(command, arguments->flags);
  command.footer("Example:\n  tenon explain MyRule model.onnx --rules default --rules mine.yaml");
  return [arguments, &command] { return explain_rule(*arguments, command.count("--rules") > 0); };
}

}  // namespace tenon::cli
