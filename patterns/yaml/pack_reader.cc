#include "patterns/yaml/pack_reader.h"

#include <filesystem>

#include "engine/ops/schema.h"
#include "patterns/yaml/op_reader.h"
#include "patterns/yaml/pattern_compiler.h"
#include "patterns/yaml/rule_reader.h"

namespace tenon {
namespace {

class PackReader {
 public:
  PackReader(const Yaml& yaml, const IncludeResolver& resolve, bool is_shipped)
      : yaml_(yaml), resolve_(resolve), is_shipped_(is_shipped) {}

  Pack read() {
    require_known_format();
    mistakes_.allow_keys(yaml_, {"format", "opset", "pack", "doc", "include", "ops", "patterns",
                                 "let", "rules", "moves"});
    pack_.name = std::filesystem::path(yaml_.at.source->name()).stem().string();
    pack_.scope = scope_;
    if (const Yaml* opset = yaml_.find("opset")) scope_->opset = read_opset(*opset);
    mistakes_.with(yaml_, "pack", [&](const Yaml& name) { pack_.name = read_name(name); });
    mistakes_.with(yaml_, "doc", [&](const Yaml& doc) { pack_.doc = doc.text(); });
    // Without its includes, every name that they define would be reported too.
    if (!each("include", [&](const Yaml& name) { include(name); })) mistakes_.throw_if_any();
    each("ops", [&](const Yaml& op) { read_op(op); });
    read_let(yaml_, *scope_, mistakes_);
    mistakes_.with(yaml_, "patterns", [&](const Yaml& mapping) { read_patterns(mapping); });
    each("rules", [&](const Yaml& rule) {
      pack_.rules.push_back(adopt(read_rule(rule, scope_, mistakes_), ""));
    });
    each("moves", [&](const Yaml& move) { read_move(move); });
    mistakes_.throw_if_any();
    return std::move(pack_);
  }

 private:
  template <class Read>
  bool each(std::string_view key, Read read) {
    bool clean = true;
    if (const Yaml* list = yaml_.find(key)) {
      for (const Yaml& item : list->items()) clean &= mistakes_.attempt([&] { read(item); });
    }
    return clean;
  }

  void require_known_format() const {
    if (yaml_.kind != Yaml::Kind::mapping || !yaml_.find("format")) {
      yaml_.at.fail(fmt::format(
          "a rule file starts with 'format: {}', and lists its rules under 'rules:'", kRuleFormat));
    }
    const Yaml& format = yaml_.required("format");
    if (format.integer() > kRuleFormat) {
      format.at.fail(fmt::format("format {} needs a newer Tenon; this one reads format {}",
                                 format.scalar, kRuleFormat));
    }
    if (format.integer() < 1) format.at.fail(fmt::format("there is no format {}", format.scalar));
  }

  static int read_opset(const Yaml& opset) {
    if (opset.integer() > kOpset) {
      opset.at.fail(fmt::format("opset {} needs a newer Tenon; this one knows opsets up to {}",
                                opset.scalar, kOpset));
    }
    if (opset.integer() < kDefaultOpset) {
      opset.at.fail(fmt::format(
          "a pack's opset is {} or newer; its rules still apply to older models", kDefaultOpset));
    }
    return static_cast<int>(opset.integer());
  }

  void include(const Yaml& name) {
    pack_.includes.push_back(resolve_(name.text(), name.at));
    for (const auto& included : with_includes({pack_.includes.back()})) {
      if (std::ranges::count(scope_->outer, included->scope) == 0)
        scope_->outer.insert(scope_->outer.begin(), included->scope);
    }
  }

  void read_op(const Yaml& yaml) {
    if (!mistakes_.allow_keys(
            yaml, {"domain", "version", "doc", "function", "name", "signature", "decomposition"}))
      return;
    const auto op = std::make_shared<Function>(read_declared_op(yaml, scope_->opset));
    if (!scope_->ops.emplace(op->name, op).second) {
      yaml.required(op->definition ? "name" : "function")
          .at.fail(fmt::format("the op {} is declared twice", op->name));
    }
  }

  void read_patterns(const Yaml& mapping) {
    for (const Definition& definition : read_definitions(mapping, mistakes_))
      scope_->patterns.emplace(definition.name, definition);
    for (const auto& entry : scope_->patterns) {
      // What a parameter is, a value or a choice of ops, shows only where the pattern is used.
      if (!entry.second.parameters)
        mistakes_.attempt([&] { compile_match(entry.second.body, *scope_); });
    }
  }

  void claim(const std::string& name, const Location& at) {
    const auto [first, is_new] = names_.try_emplace(name, at);
    if (is_new || name.empty()) return;
    at.fail(fmt::format("the name '{}' is taken at {}", name,
                        first->second.source->place(first->second.offset)));
  }

  RuleDefinition adopt(RuleDefinition rule, const std::string& move) {
    claim(rule.name, rule.at);
    rule.pack = pack_.name;
    rule.move = move;
    rule.is_shipped = is_shipped_;
    return rule;
  }

  void read_move(const Yaml& yaml) {
    MoveDefinition move{.at = yaml.at, .extends = yaml.find("extend") != nullptr};
    if (move.extends) {
      mistakes_.allow_keys(yaml, {"extend", "doc", "start", "rules", "no_more_work"});
      move.name = included_move(yaml.required("extend"));
    } else {
      if (!mistakes_.allow_keys(
              yaml, {"name", "doc", "start", "commit", "rules", "enabled", "no_more_work"}))
        return;
      claim(move.name = read_name(yaml.required("name")), yaml.at);
      yaml.required("start");
      mistakes_.attempt([&] { move.costs = read_commit(yaml.required("commit")); });
    }
    mistakes_.with(yaml, "doc", [&](const Yaml& doc) { move.doc = doc.text(); });
    mistakes_.with(yaml, "enabled", [&](const Yaml& flag) { move.enabled = flag.boolean(); });
    mistakes_.with(yaml, "no_more_work", [&](const Yaml& ops) {
      for (const Yaml& op : ops.items()) move.no_more_work.insert(read_op_name(op));
    });
    mistakes_.with(yaml, "start", [&](const Yaml& starts) {
      for (const Yaml& start : starts.items()) {
        const std::string name =
            move.name + "Start" +
            (move.starts.empty() ? "" : std::to_string(move.starts.size() + 1));
        move.starts.push_back(adopt(read_start(start, name, scope_, mistakes_), move.name));
      }
    });
    mistakes_.with(yaml, "rules", [&](const Yaml& steps) {
      for (const Yaml& step : steps.items())
        move.steps.push_back(adopt(read_rule(step, scope_, mistakes_), move.name));
    });
    pack_.moves.push_back(std::move(move));
  }

  std::string included_move(const Yaml& name) const {
    std::vector<std::string> known;
    for (const auto& pack : with_includes(pack_.includes)) {
      for (const MoveDefinition& move : pack->moves) known.push_back(move.name);
    }
    if (std::ranges::count(known, name.text()) > 0) return name.scalar;
    name.at.fail(fmt::format("no included pack has a move '{}'{}", name.scalar,
                             suggestion(name.scalar, known)));
  }

  std::string read_op_name(const Yaml& op) const {
    if (const auto qualified = scope_->op_named_by(op.expression())) return *qualified;
    op.at.fail(fmt::format("unknown op '{}'{}", op.scalar, suggestion(op.scalar, standard_ops())));
  }

  std::map<std::string, double> read_commit(const Yaml& commit) {
    std::map<std::string, double> costs;
    if (commit.scalar == "no_tags_left") return costs;
    const Yaml* table = commit.kind == Yaml::Kind::mapping && commit.mapping.size() == 1
                            ? commit.find("cost")
                            : nullptr;
    if (!table || table->entries().empty())
      commit.at.fail(
          "expected no_tags_left, or a cost for some ops, such as 'cost: {Transpose: 1}'");
    for (const auto& [op, cost] : table->entries()) {
      const std::string qualified = read_op_name(op);
      if (!(cost.real() >= 0 && cost.real() < 1e9)) cost.at.fail("a cost is a number from 0 up");
      costs[qualified] = cost.real();
    }
    return costs;
  }

  const Yaml& yaml_;
  const IncludeResolver& resolve_;
  const bool is_shipped_;
  Mistakes mistakes_;
  std::shared_ptr<Scope> scope_ = std::make_shared<Scope>();
  std::map<std::string, Location> names_;
  Pack pack_;
};

}  // namespace

Pack read_pack(Source source, const IncludeResolver& resolve, bool is_shipped) {
  const Yaml yaml = parse_yaml(std::make_shared<const Source>(std::move(source)));
  return PackReader(yaml, resolve, is_shipped).read();
}

}  // namespace tenon
