#include "engine/formats/model_file.h"
#include "engine/ops/axis_names.h"
#include "engine/ops/function.h"
#include "engine/optimize/preparation.h"
#include "engine/support/files.h"
#include "engine/support/words.h"
#include "patterns/yaml/library.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/report/authoring_report.h"

namespace tenon::cli {
namespace {

struct MatchArguments {
  std::string pattern, model, report;
  std::vector<std::string> packs;
  ReadOptions reading;
  bool bind_initializers = false;
};

Exit list_matches(const MatchArguments& arguments) {
  const Packs packs = Library().load(arguments.packs);
  const Query query = compile_query(arguments.pattern, packs);
  Model model = read_model(arguments.model, arguments.reading);
  if (arguments.bind_initializers) bind_initializers(model);
  declare_ops(model.graph, to_rule_set(packs).ops);
  untie_axes(model.graph);
  const std::vector<Match> matches = find_matches(model.graph, query);
  for (const Match& match : matches) print(describe(match, query));
  print(counted(matches.size(), "match") + "\n");
  if (!arguments.report.empty()) write_file(arguments.report, to_json(matches, query));
  return Exit::done;
}

}  // namespace

Action match_command(CLI::App& command) {
  const auto arguments = std::make_shared<MatchArguments>();
  command
      .add_option("pattern", arguments->pattern,
                  "A pattern, or the name of a rule of --rules, whose guards are not tried")
      ->required()
      ->type_name("PATTERN");
  command.add_option("model", arguments->model, "The model to search")
      ->required()
      ->type_name("FILE");
  add_repeated(command, "--rules", arguments->packs,
               "A pack whose rules, sub-patterns and ops the pattern may name")
      ->type_name("PACK_OR_FILE");
  add_bind_initializers_flag(command, arguments->bind_initializers);
  add_stand_ins_flag(command, arguments->reading.stand_ins);
  add_json_report_flag(command, arguments->report);
  command.footer("Example:\n  tenon match 'Relu(Conv(x, w, b?))' model.onnx");
  return [arguments] { return list_matches(*arguments); };
}

}  // namespace tenon::cli
