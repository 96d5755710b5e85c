#include "engine/support/files.h"
#include "engine/support/words.h"
#include "patterns/authoring/corrections.h"
#include "patterns/yaml/library.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/report/authoring_report.h"

namespace tenon::cli {
namespace {

struct TestArguments {
  std::vector<std::string> packs;
  std::string rule, report;
  bool update = false;
};

Exit test_examples(const TestArguments& arguments) {
  const std::vector<std::string> shipped = shipped_packs();
  const std::vector<std::string>& names = arguments.packs;
  if (arguments.update && std::ranges::find_first_of(names, shipped) != names.end())
    fail("--update takes the paths of rule files, since shipped packs are compiled in");
  const Packs packs = Library().load(names);
  TestReport report = run_examples(rules_named(packs, arguments.rule), show_progress);
  std::map<std::string, std::vector<Correction>> corrections;
  for (TestedExample& each : report.examples) {
    const std::string& file = each.rule->at.source->name();
    const auto is_file = [&](const std::string& name) {
      std::error_code shipped_pack;
      return std::filesystem::equivalent(name, file, shipped_pack);
    };
    each.is_updated =
        arguments.update && !each.result.correction.empty() && std::ranges::any_of(names, is_file);
    if (each.is_updated)
      corrections[file].push_back({each.example->becomes_at, each.result.correction});
  }
  for (const auto& [file, list] : corrections)
    write_file(file, with_corrections(read_file(file), list));
  print(to_text(report, arguments.update));
  if (!report.without_examples.empty())
    note(counted(report.without_examples.size(), "rule") + " without examples");
  if (!arguments.report.empty()) write_file(arguments.report, to_json(report));
  return std::ranges::any_of(report.examples, &TestedExample::failed) ? Exit::finding : Exit::done;
}

}  // namespace

Action test_command(CLI::App& command) {
  const auto arguments = std::make_shared<TestArguments>();
  add_packs_operand(command, arguments->packs,
                    "Run the examples of these and of what they include");
  command.add_option("--rule", arguments->rule, "Only this rule or move")->type_name("NAME");
  command.add_flag("--update", arguments->update,
                   "Rewrite each 'becomes' that is empty or wrong, in the files named");
  add_json_report_flag(command, arguments->report);
  command.footer("Example:\n  tenon test mine.yaml --update");
  return [arguments] { return test_examples(*arguments); };
}

}  // namespace tenon::cli
