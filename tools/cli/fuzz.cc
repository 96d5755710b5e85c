#include "engine/support/error.h"
#include "engine/support/files.h"
#include "patterns/yaml/library.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/report/fuzz_report.h"

namespace tenon::cli {
namespace {

struct FuzzArguments {
  std::vector<std::string> packs;
  FuzzOptions options;
  std::string shard = "1/1";
  std::filesystem::path folder;
  std::vector<std::string> reports;
  bool verbose = false;
};

std::string fuzz_report_for(const std::filesystem::path& path, const FuzzReport& report,
                            const std::filesystem::path& folder) {
  if (path.extension() == ".json") return to_json(report, folder);
  return path.extension() == ".html" ? to_html(report, folder) : to_junit(report);
}

Exit run_fuzz(FuzzArguments& arguments) {
  const std::vector<std::string> shard = CLI::detail::split(arguments.shard, '/');
  if (shard.size() != 2 || !CLI::detail::lexical_cast(shard[0], arguments.options.shard) ||
      !CLI::detail::lexical_cast(shard[1], arguments.options.shards))
    fail("--shard takes I/N, as in 2/8, not '{}'", arguments.shard);
  arguments.options.progress = [](const FuzzProgress& progress) {
    show_progress(fmt::format("fuzzed {} of {}: {}", progress.done, progress.total, progress.name));
  };
  const FuzzReport report = fuzz(Library().load(arguments.packs), arguments.options);
  clear_progress();
  print(to_text(report, arguments.folder, arguments.verbose));
  save_counterexamples(report, arguments.folder);
  for (const std::string& path : arguments.reports)
    write_file(path, fuzz_report_for(path, report, arguments.folder));
  return report.passed() ? Exit::done : Exit::finding;
}

}  // namespace

Action fuzz_command(CLI::App& command) {
  const auto arguments = std::make_shared<FuzzArguments>();
  FuzzOptions& options = arguments->options;
  add_packs_operand(command, arguments->packs, "Fuzz these and what they include");
  add_search_flags(command, options.rules, arguments->folder);
  command
      .add_option(
          "--cases", options.cases,
          fmt::format("How many cases are to fire for each rule (default: {})", options.cases))
      ->type_name("N");
  command.add_option("--seconds", options.seconds, "Stop each rule's search after this long")
      ->check(CLI::PositiveNumber.description(""))
      ->type_name("S");
  command.add_option("--seed", options.seed, "The same seed gives the same results")
      ->type_name("N");
  command.add_option("--shard", arguments->shard, "Only every N-th rule, starting with the I-th")
      ->type_name("I/N");
  CLI::Option* guards =
      command.add_flag("--guards", options.guards,
                       "Also drop each 'requires' clause in turn, and expect a counterexample");
  command
      .add_flag("--whole", options.whole, "Run each pack as a whole on graphs with several matches")
      ->excludes(guards);
  add_reports_flag(command, arguments->reports, {".json", ".html"});
  command.add_flag("-v,--verbose", arguments->verbose,
                   "Show what was covered, and what was turned down");
  add_threads_flag(command);
  command.footer("Example:\n  tenon fuzz mine.yaml --guards");
  return [arguments] { return run_fuzz(*arguments); };
}

}  // namespace tenon::cli
