#include "engine/support/files.h"
#include "engine/support/words.h"
#include "patterns/authoring/corrections.h"
#include "patterns/authoring/examples.h"
#include "patterns/yaml/library.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

namespace tenon::cli {
namespace {

struct TestArguments {
  std::vector<std::string> packs;
  std::string rule;
  bool update = false;
};

Exit test_examples(const TestArguments& arguments) {
  const std::vector<std::string> shipped = shipped_packs();
  const std::vector<std::string>& names = arguments.packs;
  if (arguments.update && std::ranges::find_first_of(names, shipped) != names.end())
    fail("--update takes the paths of rule files, since shipped packs are compiled in");
  const Packs packs = Library().load(names);
  std::map<std::string, std::vector<Correction>> corrections;
  int passed = 0, failed = 0, updated = 0, bare = 0;
  for (const RuleDefinition* rule : rules_named(packs, arguments.rule)) {
    show_progress(rule->name);
    bare += rule->examples.empty();
    const std::string& file = rule->at.source->name();
    for (const Example& example : rule->examples) {
      const ExampleResult result = run_example(*rule, example);
      if (result.failure.empty()) {
        ++passed;
      } else if (arguments.update && !result.correction.empty() &&
                 std::ranges::count(names, file) > 0) {
        corrections[file].push_back({example.becomes_at, result.correction});
        ++updated;
      } else {
        print(result.failure + "\n");
        ++failed;
      }
    }
  }
  for (const auto& [file, list] : corrections)
    write_file(file, with_corrections(read_file(file), list));
  print(fmt::format("examples: {} passed, {} failed{}\n", passed, failed,
                    arguments.update ? fmt::format(", {} updated", updated) : ""));
  if (bare > 0) note(counted(bare, "rule") + " without examples");
  return failed > 0 ? Exit::finding : Exit::done;
}

}  // namespace

Action test_command(CLI::App& command) {
  const auto arguments = std::make_shared<TestArguments>();
  add_packs_operand(command, arguments->packs,
                    "Run the examples of these and of what they include");
  command.add_option("--rule", arguments->rule, "Only this rule or move")->type_name("NAME");
  command.add_flag("--update", arguments->update,
                   "Rewrite each 'becomes' that is empty or wrong, in the files named");
  command.footer("Example:\n  tenon test mine.yaml --update");
  return [arguments] { return test_examples(*arguments); };
}

}  // namespace tenon::cli
