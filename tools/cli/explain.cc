#include "patterns/authoring/explain.h"

#include "engine/formats/model_file.h"
#include "engine/optimize/preparation.h"
#include "engine/support/words.h"
#include "patterns/yaml/library.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

namespace tenon::cli {
namespace {

struct ExplainArguments {
  std::string rule, model;
  std::vector<std::string> packs;
  ReadOptions reading;
  bool bind_initializers = false;
  size_t top = 10;
};

void print_explanations(const std::string& name, const std::vector<Explanation>& all, size_t top) {
  const auto fires = static_cast<size_t>(
      std::ranges::count(all, Explanation::Outcome::fires, &Explanation::outcome));
  print(fmt::format("{}: fires at {}, with {}\n", name, counted(fires, "node"),
                    counted(all.size() - fires, "near miss")));
  if (all.empty()) print("no node has an op that its pattern ends in\n");
  for (const auto part : {std::span(all).first(fires), std::span(all).subspan(fires)}) {
    for (const Explanation& explanation : part.first(std::min(top, part.size())))
      print(to_string(explanation));
    if (part.size() > top) print(fmt::format("and {} more; --top shows them\n", part.size() - top));
  }
}

Exit explain_rule(const ExplainArguments& arguments) {
  const bool is_file = std::filesystem::is_regular_file(arguments.rule);
  Library library;
  Packs packs =
      library.load(arguments.packs.empty() && !is_file ? shipped_packs() : arguments.packs);
  std::vector<std::string> names;
  if (is_file) {
    const Pack& pack = *packs.emplace_back(library.load(arguments.rule));
    for (const RuleDefinition& rule : pack.rules) names.push_back(rule.name);
    for (const MoveDefinition& move : pack.moves) names.push_back(move.name);
  } else {
    names.push_back(arguments.rule);
  }
  if (names.empty() || names.front().empty()) fail("'{}' gives no rule to explain", arguments.rule);
  Model model = read_model(arguments.model, arguments.reading);
  if (arguments.bind_initializers) bind_initializers(model);
  for (const std::string& name : names)
    print_explanations(name, explain(model, packs, name), arguments.top);
  if (std::ranges::any_of(model.graph.inputs(),
                          [&](ValueId id) { return bool(model.graph[id].fallback); }))
    note("weights that are also listed as inputs are no constants without --bind-initializers");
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
  command.add_option("model", arguments->model, "The model to try it on")
      ->required()
      ->type_name("FILE");
  add_repeated(command, "--rules", arguments->packs,
               "Where to look for the name (default: all shipped packs)")
      ->type_name("PACK_OR_FILE");
  command.add_option("--top", arguments->top, "How many places to show (default: 10)")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->type_name("N");
  add_bind_initializers_flag(command, arguments->bind_initializers);
  add_stand_ins_flag(command, arguments->reading.stand_ins);
  command.footer("Example:\n  tenon explain mine.yaml model.onnx");
  return [arguments] { return explain_rule(*arguments); };
}

}  // namespace tenon::cli
