#include <fmt/format.h>

#include "patterns/authoring/catalogue.h"
#include "patterns/yaml/library.h"
#include "patterns/yaml/pack.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

namespace tenon::cli {
namespace {

void print_entry(int indent, const std::string& name, std::string_view doc, bool enabled = true) {
  constexpr int kNameColumn = 36;
  const std::string line = fmt::format("{:{}}{:<{}} {}{}", "", indent, name, kNameColumn - indent,
                                       enabled ? "" : "(off) ", doc.substr(0, doc.find('\n')));
  print(line.substr(0, line.find_last_not_of(' ') + 1) + "\n");
}

void list_rules(const Pack& pack) {
  print_entry(0, pack.name, pack.doc);
  for (const RuleDefinition& rule : pack.rules) print_entry(2, rule.name, rule.doc, rule.enabled);
  for (const MoveDefinition& move : pack.moves) {
    print_entry(2, move.name + " (move)", move.doc, move.enabled);
    for (const auto* rules : {&move.starts, &move.steps}) {
      for (const RuleDefinition& rule : *rules) print_entry(4, rule.name, rule.doc, rule.enabled);
    }
  }
}

void print_order(const RuleSet& set) {
  for (const std::string& phase : set.phases) {
    std::map<int, std::string, std::greater<>> stages;
    std::string lowerings;
    for (const Rule& rule : set.rules) {
      if (rule.phases.contains(phase))
        (rule.is_lowering ? lowerings : stages[rule.priority]) += "    " + rule.name + "\n";
    }
    print(fmt::format("phase {}\n", phase));
    for (const auto& [priority, names] : stages)
      print(fmt::format("  priority {}\n{}", priority, names));
    for (const Move& move : set.moves) {
      if (!move.phases.contains(phase) || move.starts.empty()) continue;
      print(fmt::format("  move {}\n", move.name));
      for (const Rule& step : move.steps) print(fmt::format("    {}\n", step.name));
    }
    if (!lowerings.empty()) print("  lowering\n" + lowerings);
  }
}

}  // namespace

Action rules_command(CLI::App& command) {
  const auto names = std::make_shared<std::vector<std::string>>();
  command
      .add_option("packs", *names,
                  "List the rules of these and of what they include; without any, list the shipped "
                  "packs and targets")
      ->type_name("PACK_OR_FILE");
  const CLI::Option* markdown =
      command.add_flag("--markdown")->description("Print a catalogue of all their rules");
  const CLI::Option* order =
      command.add_flag("--order")
          ->description("Print the order in which 'opt' runs them (default: the pack 'default')")
          ->excludes("--markdown");
  return [names, markdown, order] {
    if (order->count() > 0) {
      print_order(to_rule_set(
          Library().load(names->empty() ? std::vector<std::string>{"default"} : *names)));
      return Exit::done;
    }
    const Packs packs =
        names->empty() ? Library().load(shipped_packs()) : with_includes(Library().load(*names));
    if (markdown->count() > 0) {
      print(catalogue(packs));
    } else if (names->empty()) {
      for (const auto& pack : packs) print_entry(0, pack->name, pack->doc);
      print("\ntargets, for --target\n");
      for (const std::string& name : shipped_targets())
        print_entry(2, name, Library().load_target(name)->doc);
    } else {
      for (const auto& pack : packs) list_rules(*pack);
    }
    return Exit::done;
  };
}

}  // namespace tenon::cli
