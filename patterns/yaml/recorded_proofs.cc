#include "patterns/yaml/recorded_proofs.h"

#include <fmt/format.h>

#include <sstream>

#include "engine/support/embedded.h"
#include "engine/support/hash.h"
#include "patterns/expression/scope.h"

namespace tenon {

std::span<const EmbeddedFile> embedded_proofs();

namespace {

class Fingerprint {
 public:
  uint64_t hash() const { return hash_; }
  void add_text(std::string_view text) { hash_ = mix(hash_, text); }

  /// With the definitions of the names in it.
  void add(const Expr& expr, const Scope& scope) {
    std::string text = to_string(expr);
    add_text(text);
    std::ranges::replace_if(
        text, [](unsigned char c) { return c != '_' && !std::isalnum(c); }, ' ');
    std::istringstream words(text);
    for (std::string word; words >> word;) {
      if (const Scope* holder = scope.holder(&Scope::definitions, word))
        add_once(holder->definitions.at(word).definition, *holder);
      if (const Scope* holder = scope.holder(&Scope::patterns, word))
        add_once(holder->patterns.at(word), *holder);
    }
  }

  void add_once(const Definition& definition, const Scope& scope) {
    if (!seen_.insert(&definition).second) return;
    add_text(definition.name);
    for (const std::string& name : definition.parameters.value_or(std::vector<std::string>()))
      add_text(name);
    add(definition.body, scope);
  }

 private:
  uint64_t hash_ = 0;
  std::set<const Definition*> seen_;
};

}  // namespace

std::string fingerprint(const RuleDefinition& rule) {
  Fingerprint print;
  print.add_text(fmt::format("{} {}", rule.scope->opset, to_string(rule.domain)));
  for (const Definition& declaration : rule.declarations) print.add_once(declaration, *rule.scope);
  for (const CompiledExpr& guard : rule.guards) print.add(guard.expr, *rule.scope);
  for (const RuleDefinition::Root& root : rule.roots) {
    print.add_text(root.name);
    print.add(root.rewrite.expr, *rule.scope);
  }
  return fmt::format("{:08x}", print.hash() >> 32);
}

RecordedProof recorded_proof(const std::string& shipped_rule) {
  const std::string_view table = embedded_proofs().front().text;
  const size_t row = table.find("\n" + shipped_rule + "\t");
  if (row == std::string_view::npos) return {};
  std::istringstream fields(std::string(table.substr(row, table.find('\n', row + 1) - row)));
  std::string name;
  RecordedProof proof;
  fields >> name >> proof.verdict;
  if (proof.verdict == "proved") fields >> proof.rank;
  return proof;
}

}  // namespace tenon
