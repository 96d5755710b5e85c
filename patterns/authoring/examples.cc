#include "patterns/authoring/examples.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/formats/model_file.h"
#include "engine/graph/equality.h"
#include "engine/graph/order.h"
#include "engine/ops/function.h"
#include "engine/support/interrupt.h"
#include "patterns/authoring/text.h"
#include "patterns/authoring/trial.h"
#include "patterns/yaml/example_reader.h"

namespace tenon {
namespace {

/// The ops of the tagged nodes.
std::multiset<std::string> tags_of(const Graph& graph) {
  std::multiset<std::string> ops;
  for (const NodeId id : order_with_bodies(graph)) {
    if (graph[id].tagged) ops.insert(graph[id].op);
  }
  return ops;
}

class ExampleRun {
 public:
  ExampleRun(const RuleDefinition& rule, const Example& example)
      : rule_(rule), example_(example), model_(read_example(rule, example.graph)) {}

  ExampleResult run() {
    const std::optional<Attempt> attempt = apply_once();
    if (attempt && !attempt->took_effect())
      return failure(fmt::format("at {}, {}", attempt->place, fault_text(*attempt)));
    if (example_.refused_by.empty())
      return attempt ? compare() : failure("it does not fire: " + refusal_.reason);
    if (attempt) {
      return failure(fmt::format("it fires at {}, and should be refused by: {}", attempt->place,
                                 example_.refused_by));
    }
    if (refusal_.label == wanted_refusal()) return {};
    return failure(fmt::format("it should be refused by: {}\n  but: {}", example_.refused_by,
                               refusal_.reason));
  }

 private:
  ExampleResult failure(const std::string& message) const {
    return {fmt::format("{}: {}: {}", example_.at.source->place(example_.at.offset), rule_.name,
                        message)};
  }

  /// Of several matches that are refused, the one that got furthest speaks for all.
  std::optional<Attempt> apply_once() {
    const Rule rule = to_rule(rule_);
    for (const NodeId id : order_with_bodies(model_.graph)) {
      for (Attempt& attempt : attempts_at(model_.graph, rule, id, {.opset = model_.opset()})) {
        if (attempt.status != Attempt::Status::declined) return std::move(attempt);
        RefusedMatch refusal = refusal_of(rule_, attempt);
        if (refusal_.label == "pattern" || refusal.progress > refusal_.progress)
          refusal_ = std::move(refusal);
      }
    }
    return std::nullopt;
  }

  std::string wanted_refusal() const {
    const std::string& wanted = example_.refused_by;
    if (std::ranges::count(kRefusalKinds, wanted) > 0) return wanted;
    return to_string(parse_expression(wanted, example_.at));
  }

  /// An expected graph that marks no tags says nothing of them.
  std::optional<std::string> difference_from(const Source& text) const {
    constexpr double kTolerance = 1e-5;
    try {
      const Graph expected = read_example(rule_, text).graph;
      if (!tags_of(expected).empty() && tags_of(expected) != tags_of(model_.graph))
        return "other nodes are tagged";
      return structural_difference(model_.graph, expected, kTolerance);
    } catch (const Error& error) {
      return error.what();
    }
  }

  ExampleResult compare() {
    if (!example_.becomes) return {};
    const bool is_blank = example_.becomes->text().find_first_not_of(" \n") == std::string::npos;
    const std::optional<std::string> difference =
        is_blank ? "it is empty; --update fills it in" : difference_from(*example_.becomes);
    if (!difference) return {};
    const std::string actual = result_text();
    ExampleResult result = failure(fmt::format("the result is not what 'becomes' says: {}\n{}",
                                               *difference, indented(actual, "    ")));
    result.failure.pop_back();
    result.correction = actual;
    return result;
  }

  /// As short as reads back the same: without a header, and without the data of stand-ins.
  std::string result_text() {
    constexpr size_t kShortTensor = 8;
    Graph& graph = model_.graph;
    int tags = 0;
    for (const NodeId id : order_with_bodies(graph)) {
      if (!graph[id].tagged && !graph[id].name.starts_with(kTagPrefix)) continue;
      const std::string number = graph[id].tagged && ++tags > 1 ? std::to_string(tags) : "";
      graph.edit(id).name = graph[id].tagged ? std::string(kTagPrefix) + number : "";
    }
    const std::string brief = print_model(model_, kShortTensor);
    std::string full = print_model(model_);
    for (const std::string& text : {without_header(brief), brief, without_header(full)}) {
      if (!difference_from({"", text})) return text;
    }
    return full;
  }

  const RuleDefinition& rule_;
  const Example& example_;
  Model model_;
  RefusedMatch refusal_{"pattern", "the pattern does not match"};
};

}  // namespace

TestReport run_examples(const std::vector<const RuleDefinition*>& rules, const Notify& on_rule) {
  TestReport report;
  for (const RuleDefinition* rule : rules) {
    poll_interrupt();
    if (on_rule) on_rule(rule->name);
    if (rule->examples.empty()) report.without_examples.push_back(rule);
    for (const Example& example : rule->examples)
      report.examples.push_back({rule, &example, run_example(*rule, example)});
  }
  return report;
}

ExampleResult run_example(const RuleDefinition& rule, const Example& example) {
  try {
    return ExampleRun(rule, example).run();
  } catch (const Error& error) {
    return {fmt::format("{}: {}: {}", example.at.source->place(example.at.offset), rule.name,
                        error.what())};
  }
}

}  // namespace tenon
