#include "patterns/authoring/lint.h"

#include "engine/support/words.h"
#include "patterns/yaml/library.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

namespace tenon::cli {
namespace {

Exit lint_packs(const std::vector<std::string>& names, bool strict) {
  Library library;
  Packs packs;
  for (const std::string& name : names) {
    try {
      packs.push_back(library.load(name));
    } catch (const Error& error) {
      report_error(error.what());
    }
  }
  size_t mistakes = 0;
  for (const LintFinding& finding : lint(packs)) {
    if (finding.is_advice && !strict) {
      note(finding.at.source->place(finding.at.offset) + ": " + finding.message);
    } else {
      print(finding.at.source->cite(finding.at.offset, finding.message) + "\n");
      ++mistakes;
    }
  }
  if (packs.size() < names.size()) return Exit::bad_input;
  print(counted(mistakes, "finding") + "\n");
  return mistakes > 0 ? Exit::finding : Exit::done;
}

}  // namespace

Action lint_command(CLI::App& command) {
  const auto names = std::make_shared<std::vector<std::string>>();
  add_packs_operand(command, *names, "Each is checked with what it includes");
  const CLI::Option* strict =
      command.add_flag("--strict")->description("Also count rules that lack examples");
  command.footer("Example:\n  tenon lint mine.yaml");
  return [names, strict] { return lint_packs(*names, strict->count() > 0); };
}

}  // namespace tenon::cli
