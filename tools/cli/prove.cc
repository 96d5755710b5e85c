#include <fmt/format.h>

#include "engine/support/files.h"
#include "patterns/yaml/library.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/report/proof_report.h"

namespace tenon::cli {
namespace {

struct ProveArguments {
  std::vector<std::string> packs;
  ProveOptions options;
  std::filesystem::path folder;
  std::vector<std::string> reports;
};

Exit run_prove(ProveArguments& arguments) {
  arguments.options.progress = [](const FuzzProgress& progress) {
    show_progress(
        fmt::format("done with {} of {}: {}", progress.done, progress.total, progress.name));
  };
  const ProofReport report = prove(Library().load(arguments.packs), arguments.options);
  clear_progress();
  print(to_text(report, arguments.folder));
  save_counterexamples(report, arguments.folder);
  for (const std::filesystem::path path : arguments.reports) {
    write_file(path, path.extension() == ".json"  ? to_json(report, arguments.folder)
                     : path.extension() == ".xml" ? to_junit(report)
                                                  : to_tsv(report));
  }
  return report.count(ProofVerdict::unsound) == 0 ? Exit::done : Exit::finding;
}

}  // namespace

Action prove_command(CLI::App& command) {
  const auto arguments = std::make_shared<ProveArguments>();
  ProveOptions& options = arguments->options;
  add_packs_operand(command, arguments->packs, "Prove these and what they include");
  add_search_flags(command, options.rules, arguments->folder);
  command
      .add_option(
          "--rank", options.rank,
          "Call a rule proved only if it holds up to this rank (default: aim for 4, accept 3)")
      ->type_name("R");
  command.add_option("--effort", options.effort, "Allow each rule this multiple of the usual work")
      ->type_name("X");
  add_reports_flag(command, arguments->reports, {".json", ".tsv"});
  add_threads_flag(command);
  command.footer("Example:\n  tenon prove mine.yaml --rank 5");
  return [arguments] { return run_prove(*arguments); };
}

}  // namespace tenon::cli
