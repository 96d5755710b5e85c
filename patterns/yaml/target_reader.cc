#include "patterns/yaml/target_reader.h"

#include "engine/ops/opset.h"
#include "patterns/match/matcher.h"
#include "patterns/match/pattern_node.h"
#include "patterns/yaml/cost_reader.h"
#include "patterns/yaml/mistakes.h"
#include "patterns/yaml/pattern_compiler.h"

namespace tenon {
namespace {

class LegalOps {
 public:
  explicit LegalOps(std::string target) : target_(std::move(target)) {}

  void add(const Yaml& yaml, const Scope& scope) {
    const Expr expr = yaml.expression();
    // A bare name also takes the nodes that keep the meaning of an old opset.
    if (expr.kind == Expr::Kind::name && !scope.holder(&Scope::patterns, expr.text)) {
      any_form_.insert(read_op_name(yaml, scope));
      return;
    }
    const Pattern root = compile_match(expr, scope).roots.at("root");
    forms_.push_back(std::make_shared<const Matcher>(std::vector{root}));
    for (const std::string& op : ops_at_root(root).value_or(std::set<std::string>()))
      texts_[op].push_back(to_string(expr));
  }

  std::optional<std::string> operator()(const Graph& graph, NodeId id, int /*opset*/) const {
    const std::string op = graph[id].qualified_op();
    const auto matches = [&](const std::shared_ptr<const Matcher>& form) {
      return form->search(graph, id, [](const Match&) { return true; });
    };
    if (op == "Constant" || any_form_.contains(op) || std::ranges::any_of(forms_, matches))
      return std::nullopt;
    if (!texts_.contains(op)) return fmt::format("the target {} lacks {}", target_, op);
    return fmt::format("the target {} takes only {}", target_, fmt::join(texts_.at(op), " or "));
  }

 private:
  std::string target_;
  std::set<std::string> any_form_;
  std::vector<std::shared_ptr<const Matcher>> forms_;
  std::map<std::string, std::vector<std::string>> texts_;
};

Yaml pack_part_of(const Yaml& target) {
  Yaml pack = target;
  std::erase_if(pack.mapping, [](const Yaml::Entry& entry) {
    return entry.key.scalar == "opset" || entry.key.scalar == "ops" || entry.key.scalar == "costs";
  });
  for (Yaml::Entry& entry : pack.mapping) {
    if (entry.key.scalar == "target") entry.key.scalar = "pack";
    if (entry.key.scalar == "packs") entry.key.scalar = "include";
  }
  return pack;
}

int read_target_opset(const Yaml& opset) {
  if (opset.integer() < kOldestOpset || opset.integer() > kOpset)
    opset.at.fail(fmt::format("a target's opset is from {} to {}", kOldestOpset, kOpset));
  return static_cast<int>(opset.integer());
}

}  // namespace

Pack read_target(Source source, const IncludeResolver& resolve, bool is_shipped) {
  const Yaml yaml = parse_yaml(std::make_shared<const Source>(std::move(source)));
  if (yaml.kind != Yaml::Kind::mapping || !yaml.find("format") || !yaml.find("target"))
    yaml.at.fail(fmt::format("a target file has 'format: {}' and 'target: NAME'", kRuleFormat));
  Mistakes mistakes;
  mistakes.allow_keys(yaml, {"format", "target", "doc", "opset", "ops", "costs", "packs", "enable",
                             "disable", "patterns", "let"});
  Pack pack;
  if (!mistakes.attempt([&] { pack = read_pack(pack_part_of(yaml), resolve, is_shipped); }))
    mistakes.throw_if_any();
  Scope scope{.outer = pack.scope->outer, .opset = kOpset};
  scope.outer.insert(scope.outer.begin(), pack.scope);
  Target& target = pack.target.emplace(Target{pack.name});
  mistakes.with(yaml, "opset", [&](const Yaml& opset) { target.opset = read_target_opset(opset); });
  mistakes.with(yaml, "costs",
                [&](const Yaml& costs) { target.cost = read_costs(costs, scope, default_cost); });
  mistakes.with(yaml, "ops", [&](const Yaml& ops) {
    LegalOps legal(pack.name);
    for (const Yaml& op : ops.items()) mistakes.attempt([&] { legal.add(op, scope); });
    target.legality = std::move(legal);
  });
  mistakes.throw_if_any();
  return pack;
}

}  // namespace tenon
