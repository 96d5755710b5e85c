#include "patterns/yaml/rule_reader.h"

#include "engine/support/words.h"
#include "patterns/expression/compiler.h"
#include "patterns/expression/lexer.h"
#include "patterns/match/matcher.h"
#include "patterns/match/pattern_node.h"
#include "patterns/yaml/pattern_compiler.h"

namespace tenon {
namespace {

std::string with_underscores(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return c == '-' || c == '.' || c == ' '; }, '_');
  return name;
}

Definition read_definition(const Yaml::Entry& entry) {
  const Expr head = entry.key.expression();
  const bool is_function = head.kind == Expr::Kind::call;
  const std::span<const Expr> names = is_function ? std::span(head.children) : std::span(&head, 1);
  for (const Expr& name : names) {
    if (name.kind != Expr::Kind::name) name.at.fail("expected a name, or name(parameters)");
  }
  Definition definition{names.front().text, std::nullopt, entry.value.expression(), entry.key.at};
  if (is_function) definition.parameters.emplace();
  for (const Expr& parameter : names.subspan(1)) {
    if (parameter.text != "_" && std::ranges::count(*definition.parameters, parameter.text) > 0)
      parameter.at.fail(fmt::format("'{}' is given twice", parameter.text));
    definition.parameters->push_back(parameter.text);
  }
  return definition;
}

class RuleReader {
 public:
  RuleReader(const Yaml& yaml, const RuleDefaults& pack, Mistakes& mistakes)
      : yaml_(yaml),
        mistakes_(mistakes),
        scope_(std::make_shared<Scope>(
            Scope{.outer = pack.scope->outer, .opset = pack.scope->opset})) {
    scope_->outer.insert(scope_->outer.begin(), pack.scope);
    rule_.domain = pack.domain;
    rule_.phase = pack.phase;
    rule_.is_lowering = pack.is_lowering;
    rule_.at = yaml.at;
    rule_.scope = scope_;
  }

  RuleDefinition read(const std::string* start_name) {
    const bool keys_are_known =
        mistakes_.allow_keys(yaml_, {"name", "doc", "match", "let", "requires", "worth", "rewrite",
                                     "partition", "examples", "domain", "phase", "priority",
                                     "tolerance", "enabled", "shared", "lowering"});
    read_settings();
    // A key that is missing because it is misspelt has been reported.
    for (const std::string_view key : {"name", "match", "rewrite"}) {
      if (key == "rewrite" && yaml_.find("partition")) continue;
      if (keys_are_known && (!start_name || key == "match"))
        mistakes_.attempt([&] { yaml_.required(key); });
    }
    if (start_name && rule_.name.empty()) rule_.name = *start_name;
    std::optional<CompiledMatch> match;
    mistakes_.with(yaml_, "match", [&](const Yaml& value) { match = read_match(value); });
    if (!match) return std::move(rule_);
    scope_->bound = match->parts;
    read_let(yaml_, *scope_, mistakes_);
    read_clauses("requires", rule_.guards);
    read_clauses("worth", rule_.worth);
    if (const Yaml* partition = yaml_.find("partition")) {
      mistakes_.attempt([&] { read_partition(*partition, *match); });
    } else if (yaml_.find("rewrite") || start_name) {
      mistakes_.attempt([&] { read_roots(*match); });
    }
    return std::move(rule_);
  }

 private:
  void read_settings() {
    mistakes_.with(yaml_, "name", [&](const Yaml& value) { rule_.name = read_name(value); });
    mistakes_.with(yaml_, "doc", [&](const Yaml& value) { rule_.doc = value.text(); });
    mistakes_.with(yaml_, "enabled", [&](const Yaml& value) { rule_.enabled = value.boolean(); });
    mistakes_.with(yaml_, "lowering",
                   [&](const Yaml& value) { rule_.is_lowering = value.boolean(); });
    mistakes_.with(yaml_, "shared", [&](const Yaml& value) { rule_.shared = value.boolean(); });
    mistakes_.with(yaml_, "domain",
                   [&](const Yaml& value) { read_domain(value, rule_.domain, mistakes_); });
    mistakes_.with(yaml_, "phase", [&](const Yaml& value) { rule_.phase = read_name(value); });
    mistakes_.with(yaml_, "priority", [&](const Yaml& value) {
      rule_.priority = static_cast<int>(value.integer());
      if (rule_.priority != value.integer()) value.at.fail("this priority is out of range");
    });
    mistakes_.with(yaml_, "tolerance", [&](const Yaml& value) { read_tolerance(value); });
    // A pack's range is for its approximate rules.
    if (rule_.tolerance == 0 && rule_.steps == 0) {
      const Yaml* domain = yaml_.find("domain");
      if (domain && rule_.domain.inputs.range && domain->find("range"))
        mistakes_.attempt(
            [&] { domain->at.fail("only a rule with a tolerance can have a range"); });
      rule_.domain.inputs.range.reset();
    }
    mistakes_.with(yaml_, "examples", [&](const Yaml& list) {
      for (const Yaml& example : list.items()) mistakes_.attempt([&] { read_example(example); });
    });
  }

  void read_tolerance(const Yaml& yaml) {
    if (yaml.kind == Yaml::Kind::mapping) {
      if (!mistakes_.allow_keys(yaml, {"steps"})) return;
      rule_.steps = yaml.required("steps").integer();
      if (rule_.steps < 1 || rule_.steps > INT32_MAX) yaml.at.fail("the steps are 1 or more");
      return;
    }
    rule_.tolerance = yaml.real();
    if (!(rule_.tolerance >= 0 && rule_.tolerance < 1))
      yaml.at.fail("a tolerance is at least 0 and less than 1");
  }

  void read_example(const Yaml& yaml) {
    if (yaml.kind == Yaml::Kind::scalar)
      return rule_.examples.push_back({yaml.at, yaml.embedded_text()});
    if (!mistakes_.allow_keys(yaml, {"graph", "becomes", "refused_by", "doc"})) return;
    Example example{yaml.at, yaml.required("graph").embedded_text()};
    for (const auto& [key, value] : yaml.entries()) {
      if (key.scalar != "becomes") continue;
      example.becomes = value.kind == Yaml::Kind::null ? Source("", "") : value.embedded_text();
      example.becomes_at = key.at;
    }
    if (const Yaml* reason = yaml.find("refused_by")) {
      if (example.becomes) reason->at.fail("an example that is refused becomes nothing");
      example.refused_by = reason->text();
    }
    rule_.examples.push_back(std::move(example));
  }

  std::optional<CompiledMatch> read_match(const Yaml& yaml) {
    if (yaml.kind != Yaml::Kind::mapping) {
      rule_.declarations = {{"root", std::nullopt, yaml.expression(), yaml.at}};
    } else {
      rule_.declarations = read_definitions(yaml, mistakes_);
      if (yaml.mapping.empty()) yaml.at.fail("expected a pattern");
      if (rule_.declarations.size() < yaml.mapping.size()) return std::nullopt;
    }
    for (const Definition& declaration : rule_.declarations) {
      if (declaration.parameters)
        declaration.at.fail("a pattern with parameters belongs in the pack's 'patterns'");
    }
    std::set<std::string> replaced;
    if (const Yaml* rewrites = yaml_.find("rewrite")) {
      for (const Yaml::Entry& entry : rewrites->mapping) replaced.insert(entry.key.scalar);
    }
    return compile_match(rule_.declarations, *scope_, replaced);
  }

  CompiledExpr compiled(Expr expr) const {
    Code code = compile_expression(expr, *scope_);
    return {std::move(expr), std::move(code)};
  }

  void read_clauses(std::string_view key, std::vector<CompiledExpr>& clauses) {
    mistakes_.with(yaml_, key, [&](const Yaml& list) {
      for (const Yaml& clause : list.items())
        mistakes_.attempt([&] { clauses.push_back(compiled(clause.expression())); });
    });
  }

  const Location& declared_at(const std::string& name) const {
    return std::ranges::find(rule_.declarations, name, &Definition::name)->at;
  }

  [[noreturn]] void refuse_unused(const std::string& name) const {
    std::vector<std::string> undeclared;
    for (const auto& [other, part] : scope_->bound) {
      if (std::ranges::count(rule_.declarations, other, &Definition::name) == 0)
        undeclared.push_back(other);
    }
    const std::string hint = suggestion(name, undeclared);
    declared_at(name).fail(fmt::format(
        "nothing uses '{}'{}", name,
        !hint.empty()
            ? hint
            : "; if it is a further root, 'rewrite' must map each root to its replacement"));
  }

  void read_roots(const CompiledMatch& match) {
    const Yaml* rewrite = yaml_.find("rewrite");
    if (rewrite && rewrite->kind == Yaml::Kind::mapping) return read_several_roots(match, *rewrite);
    // Of several, the one with the most to it was meant to be the root.
    const auto root = std::ranges::max_element(
        match.roots, {}, [](const auto& entry) { return Matcher({entry.second}).size(); });
    for (const auto& [name, pattern] : match.roots) {
      if (name != root->first) refuse_unused(name);
    }
    const Expr expr =
        rewrite ? rewrite->expression() : parse_expression("tagged(" + root->first + ")", rule_.at);
    rule_.roots.push_back({root->first, root->second, compiled(expr)});
  }

  static Pattern inner_part(const CompiledMatch& match, const Yaml& key) {
    const auto part = match.parts.find(key.scalar);
    if (part == match.parts.end()) {
      std::vector<std::string> names;
      for (const auto& entry : match.parts) names.push_back(entry.first);
      key.at.fail(fmt::format("no value of the match is named '{}'{}", key.scalar,
                              suggestion(key.scalar, names)));
    }
    PatternParts parts;
    collect_parts(part->second, parts);
    if (std::ranges::count(parts, PatternNode::Kind::op, &PatternNode::kind) == 0)
      key.at.fail(
          fmt::format("'{}' is an input of the match; only what the match computes can be "
                      "replaced",
                      key.scalar));
    if (!part->second->is_replaced)
      key.at.fail(fmt::format("'{}' is another name for '{}'; write that one here", key.scalar,
                              part->second->name));
    return part->second;
  }

  void read_several_roots(const CompiledMatch& match, const Yaml& rewrites) {
    for (const auto& [key, value] : rewrites.mapping) {
      const auto root = match.roots.find(key.scalar);
      const bool is_inner = root == match.roots.end();
      rule_.roots.push_back({key.scalar, is_inner ? inner_part(match, key) : root->second,
                             compiled(value.expression()), is_inner});
    }
    std::stable_partition(rule_.roots.begin(), rule_.roots.end(),
                          [](const RuleDefinition::Root& root) { return !root.is_inner; });
    for (const auto& [name, pattern] : match.roots) {
      if (!rewrites.find(name)) refuse_unused(name);
    }
    require_connected_roots(rewrites.at);
  }

  void require_connected_roots(const Location& at) const {
    try {
      const Matcher connected(rule_.patterns());
    } catch (const Error& error) {
      at.fail(error.what());
    }
  }

  /// The function's outputs are the roots, in the order of their declarations.
  void read_partition(const Yaml& yaml, const CompiledMatch& match) {
    if (yaml_.find("rewrite")) yaml.at.fail("a rule has 'rewrite' or 'partition', not both");
    Partition& naming = rule_.partition.emplace();
    naming.name = with_underscores(rule_.name);
    if (yaml.kind == Yaml::Kind::mapping) {
      mistakes_.allow_keys(yaml, {"domain", "name"});
      if (const Yaml* name = yaml.find("name"); name && !is_word(naming.name = name->text()))
        name->at.fail("the name of a function is made of letters, digits and '_'");
      if (const Yaml* domain = yaml.find("domain");
          domain && (naming.domain = read_name(*domain)) == "ai.onnx")
        domain->at.fail("a partition needs a domain other than ONNX's own");
    } else if (!yaml.boolean()) {
      yaml.at.fail("expected true, or a 'domain' and a 'name'");
    }
    for (const Definition& declaration : rule_.declarations) {
      const auto root = match.roots.find(declaration.name);
      if (root == match.roots.end()) continue;
      if (match.roots.size() > 1 && !ops_at_root(root->second)) refuse_unused(root->first);
      rule_.roots.push_back(
          {root->first, root->second, compiled({Expr::Kind::name, root->first, {}, yaml.at})});
    }
    require_connected_roots(yaml.at);
  }

  const Yaml& yaml_;
  Mistakes& mistakes_;
  std::shared_ptr<Scope> scope_;
  RuleDefinition rule_;
};

}  // namespace

std::vector<Definition> read_definitions(const Yaml& mapping, Mistakes& mistakes) {
  std::vector<Definition> definitions;
  for (const Yaml::Entry& entry : mapping.entries()) {
    mistakes.attempt([&] {
      Definition definition = read_definition(entry);
      if (std::ranges::count(definitions, definition.name, &Definition::name) > 0) {
        definition.at.fail(fmt::format("'{}' is defined twice", definition.name));
      }
      definitions.push_back(std::move(definition));
    });
  }
  return definitions;
}

void read_let(const Yaml& owner, Scope& scope, Mistakes& mistakes) {
  mistakes.with(owner, "let", [&](const Yaml& mapping) {
    for (const Definition& definition : read_definitions(mapping, mistakes)) {
      if (scope.bound.contains(definition.name))
        definition.at.fail(fmt::format("'{}' is a name in the pattern already", definition.name));
      scope.definitions.emplace(definition.name, Scope::Entry{definition});
    }
  });
  for (const auto& entry : scope.definitions)
    mistakes.attempt([&] { compile_definition(entry.second, scope); });
}

void read_domain(const Yaml& yaml, Domain& domain, Mistakes& mistakes) {
  mistakes.allow_keys(yaml, {"dtypes", "non_empty", "no_broadcast", "range"});
  mistakes.with(yaml, "range", [&](const Yaml& range) {
    const std::span<const Yaml> ends = range.items();
    if (ends.size() != 2 || !(ends[0].real() < ends[1].real()) ||
        !(ends[1].real() - ends[0].real() < 1e38))
      range.at.fail("a range is [LOW, HIGH], of finite numbers with the lower one first");
    domain.inputs.range = {ends[0].real(), ends[1].real()};
  });
  mistakes.with(yaml, "no_broadcast",
                [&](const Yaml& flag) { domain.inputs.no_broadcast = flag.boolean(); });
  mistakes.with(yaml, "non_empty",
                [&](const Yaml& flag) { domain.inputs.non_empty = flag.boolean(); });
  mistakes.with(yaml, "dtypes", [&](const Yaml& names) {
    domain.dtypes.clear();
    for (const Yaml& name : names.items())
      domain.dtypes.push_back(dtype_named_by({Expr::Kind::string, name.text(), {}, name.at}));
  });
}

std::string read_name(const Yaml& name) {
  constexpr size_t kMaxLength = 200;
  const std::string word = with_underscores(name.text());
  if (!is_word("_" + word) || word.empty() || word.size() > kMaxLength ||
      name.scalar.front() == '.') {
    name.at.fail(
        "a name is made of letters, digits, spaces, '_', '-' and '.', and does not start with '.'");
  }
  return name.scalar;
}

RuleDefinition read_rule(const Yaml& yaml, const RuleDefaults& pack, Mistakes& mistakes) {
  return RuleReader(yaml, pack, mistakes).read(nullptr);
}

RuleDefinition read_start(const Yaml& yaml, const std::string& default_name,
                          const RuleDefaults& pack, Mistakes& mistakes) {
  const Yaml key{Yaml::Kind::scalar, yaml.at, "match"};
  const Yaml as_rule =
      yaml.kind == Yaml::Kind::mapping
          ? yaml
          : Yaml{.kind = Yaml::Kind::mapping, .at = yaml.at, .mapping = {{key, yaml}}};
  return RuleReader(as_rule, pack, mistakes).read(&default_name);
}

}  // namespace tenon
