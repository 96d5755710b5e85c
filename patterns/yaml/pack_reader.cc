#include "patterns/yaml/pack_reader.h"

#include <filesystem>

#include "engine/support/words.h"
#include "patterns/yaml/cost_reader.h"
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
    mistakes_.allow_keys(
        yaml_, {"format", "opset", "pack", "doc", "include", "ops", "patterns", "let", "rules",
                "moves", "domain", "phases", "phase", "enable", "disable", "lowering"});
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
    mistakes_.with(yaml_, "domain",
                   [&](const Yaml& domain) { read_domain(domain, defaults_.domain, mistakes_); });
    mistakes_.with(yaml_, "phases", [&](const Yaml& list) { read_phases(list); });
    mistakes_.with(yaml_, "phase", [&](const Yaml& name) { defaults_.phase = known_phase(name); });
    mistakes_.with(yaml_, "lowering",
                   [&](const Yaml& flag) { defaults_.is_lowering = flag.boolean(); });
    each("rules", [&](const Yaml& rule) {
      pack_.rules.push_back(adopt(read_rule(rule, defaults_, mistakes_), ""));
      if (const Yaml* phase = rule.find("phase")) known_phase(*phase);
    });
    each("moves", [&](const Yaml& move) { read_move(move); });
    for (const auto& [key, names] : {std::pair("enable", &pack_.selection.enable),
                                     std::pair("disable", &pack_.selection.disable)}) {
      each(key, [this, to = names](const Yaml& name) { to->push_back(known_name(name)); });
    }
    for (const auto& [phase, name] : guests_)
      mistakes_.attempt([this, i = phase, guest = name] {
        pack_.phases[i].guests.push_back(known_name(*guest));
      });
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
    if (yaml_.kind == Yaml::Kind::mapping && yaml_.find("target"))
      yaml_.at.fail("this is a target file, not a rule file; it is given with --target");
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

  void read_phases(const Yaml& list) {
    for (const Yaml& item : list.items()) {
      const bool is_name = item.kind != Yaml::Kind::mapping;
      if (!is_name && !mistakes_.allow_keys(item, {"name", "doc", "with"})) continue;
      const std::string name = read_name(is_name ? item : item.required("name"));
      if (std::ranges::count(pack_.phases, name, &PhaseDefinition::name) > 0)
        item.at.fail(fmt::format("the phase '{}' is listed twice", name));
      if (const Yaml* with = is_name ? nullptr : item.find("with")) {
        for (const Yaml& guest : with->items()) guests_.emplace_back(pack_.phases.size(), &guest);
      }
      pack_.phases.push_back({name, item.at});
    }
    if (std::ranges::count(pack_.phases, std::string(kMainPhase), &PhaseDefinition::name) == 0)
      list.at.fail(fmt::format("list '{}' too: it is the phase of all other rules", kMainPhase));
  }

  std::string known_phase(const Yaml& name) const {
    std::vector<std::string> known = {kMainPhase};
    for (const PhaseDefinition& phase : pack_.phases) known.push_back(phase.name);
    for (const auto& pack : with_includes(pack_.includes)) {
      for (const PhaseDefinition& phase : pack->phases) known.push_back(phase.name);
    }
    if (std::ranges::count(known, name.text()) > 0) return name.scalar;
    name.at.fail(
        fmt::format("'phases' lists no phase '{}'{}", name.scalar, suggestion(name.scalar, known)));
  }

  /// Of a rule or move of this pack, or of a rule, move or pack that it includes.
  std::string known_name(const Yaml& name) const {
    std::vector<std::string> known;
    for (const auto& [own, at] : names_) known.push_back(own);
    for (const auto& pack : with_includes(pack_.includes)) {
      known.push_back(pack->name);
      for (const MoveDefinition& move : pack->moves) known.push_back(move.name);
      for (const RuleDefinition* rule : pack->all_rules()) known.push_back(rule->name);
    }
    if (std::ranges::count(known, name.text()) > 0) return name.scalar;
    name.at.fail(fmt::format("this pack includes no rule, move or pack named '{}'{}", name.scalar,
                             suggestion(name.scalar, known)));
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
      if (!mistakes_.allow_keys(yaml, {"name", "doc", "start", "commit", "rules", "enabled",
                                       "no_more_work", "phase"}))
        return;
      claim(move.name = read_name(yaml.required("name")), yaml.at);
      yaml.required("start");
      mistakes_.attempt([&] { read_commit(yaml.required("commit"), move); });
    }
    mistakes_.with(yaml, "doc", [&](const Yaml& doc) { move.doc = doc.text(); });
    move.phase = defaults_.phase;
    mistakes_.with(yaml, "phase", [&](const Yaml& name) { move.phase = known_phase(name); });
    mistakes_.with(yaml, "enabled", [&](const Yaml& flag) { move.enabled = flag.boolean(); });
    mistakes_.with(yaml, "no_more_work", [&](const Yaml& ops) {
      for (const Yaml& op : ops.items()) move.no_more_work.insert(read_op_name(op, *scope_));
    });
    mistakes_.with(yaml, "start", [&](const Yaml& starts) {
      for (const Yaml& start : starts.items()) {
        const std::string name =
            move.name + "Start" +
            (move.starts.empty() ? "" : std::to_string(move.starts.size() + 1));
        move.starts.push_back(adopt(read_start(start, name, defaults_, mistakes_), move.name));
        refuse_phase_of_step(start);
      }
    });
    mistakes_.with(yaml, "rules", [&](const Yaml& steps) {
      for (const Yaml& step : steps.items()) {
        move.steps.push_back(adopt(read_rule(step, defaults_, mistakes_), move.name));
        refuse_phase_of_step(step);
      }
    });
    pack_.moves.push_back(std::move(move));
  }

  static void refuse_phase_of_step(const Yaml& step) {
    if (const Yaml* phase = step.kind == Yaml::Kind::mapping ? step.find("phase") : nullptr)
      phase->at.fail("a start or a step runs with its move, so give the move the phase");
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

  void read_commit(const Yaml& commit, MoveDefinition& move) const {
    move.takes_cost_of_target = commit.scalar == "cost";
    if (move.takes_cost_of_target || commit.scalar == "no_tags_left") return;
    const Yaml* table = commit.kind == Yaml::Kind::mapping && commit.mapping.size() == 1
                            ? commit.find("cost")
                            : nullptr;
    if (!table || table->entries().empty())
      commit.at.fail(
          "expected no_tags_left, cost, or a cost for some ops, such as 'cost: {Transpose: 1}'");
    move.cost = read_costs(*table, *scope_);
  }

  const Yaml& yaml_;
  const IncludeResolver& resolve_;
  const bool is_shipped_;
  Mistakes mistakes_;
  std::shared_ptr<Scope> scope_ = std::make_shared<Scope>();
  RuleDefaults defaults_{scope_};
  std::map<std::string, Location> names_;
  /// What each phase is to run `with`. The names are looked up once the rules have been read.
  std::vector<std::pair<size_t, const Yaml*>> guests_;
  Pack pack_;
};

}  // namespace

Pack read_pack(const Yaml& yaml, const IncludeResolver& resolve, bool is_shipped) {
  return PackReader(yaml, resolve, is_shipped).read();
}

Pack read_pack(Source source, const IncludeResolver& resolve, bool is_shipped) {
  return read_pack(parse_yaml(std::make_shared<const Source>(std::move(source))), resolve,
                   is_shipped);
}

}  // namespace tenon
