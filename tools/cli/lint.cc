#include "engine/support/files.h"
#include "patterns/yaml/library.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/report/authoring_report.h"

namespace tenon::cli {
namespace {

struct LintArguments {
  std::vector<std::string> packs;
  std::string report;
  bool strict = false;
};

Exit lint_packs(const LintArguments& arguments) {
  Library library;
  Packs packs;
  std::vector<std::string> errors;
  for (const std::string& name : arguments.packs) {
    try {
      packs.push_back(library.load(name));
    } catch (const Error& error) {
      report_error(errors.emplace_back(error.what()));
    }
  }
  const bool strict = arguments.strict;
  const std::vector<LintFinding> findings = lint(packs);
  for (const LintFinding& finding : findings) {
    if (finding.is_advice() && !strict)
      note(finding.at.source->place(finding.at.offset) + ": " + finding.message);
  }
  const bool has_findings = count_findings(findings, strict) > 0;
  if (has_findings || errors.empty()) print(to_text(findings, strict));
  if (!arguments.report.empty()) write_file(arguments.report, to_json(findings, strict, errors));
  return !errors.empty() ? Exit::bad_input : has_findings ? Exit::finding : Exit::done;
}

}  // namespace

Action lint_command(CLI::App& command) {
  const auto arguments = std::make_shared<LintArguments>();
  add_packs_operand(command, arguments->packs, "Each is checked with what it includes");
  command.add_flag("--strict", arguments->strict, "Also count rules that lack examples");
  add_json_report_flag(command, arguments->report);
  command.footer("Example:\n  tenon lint mine.yaml");
  return [arguments] { return lint_packs(*arguments); };
}

}  // namespace tenon::cli
