#include <sstream>

#include "engine/graph/order.h"
#include "engine/support/files.h"
#include "tests/patterns/harness.h"

namespace tenon {
namespace {

/// All that a pack's one rule says.
std::string digest_of(const std::string& text) {
  const RuleDefinition rule = pack_from(text)->rules.at(0);
  std::map<std::string, std::string> parts = {
      {"name", rule.name}, {"rewrite", to_string(rule.roots.at(0).rewrite.expr)}};
  for (const Definition& declaration : rule.declarations)
    parts[declaration.name] = to_string(declaration.body);
  for (const CompiledExpr& guard : rule.guards) parts["requires"] += to_string(guard.expr) + ";";
  std::string digest;
  for (const auto& [key, value] : parts) digest += key + ": " + value + "\n";
  return digest;
}

TEST_CASE("a rule file loads the same however it was saved") {
  const std::string plain = R"y(format: 1
rules:
  - name: Échelle
    match:
      s: is_constant()
      w: is_constant()
      conv: Conv(Mul(x, s), w, b?)
    requires:
      - shape(s) == []
      - dtype(x) == "float32"
    rewrite: Conv(x, Mul(w, s), b, **conv.attrs)
)y";
  std::string crlf;
  for (const char c : plain) crlf += c == '\n' ? " \r\n\r\n" : std::string(1, c);
  for (
      const std::string& text : std::vector<std::string>{
          crlf,
          "\xEF\xBB\xBF" + plain,
          "%YAML 1.2\n---\n" + plain + "...\n",
          plain.substr(0, plain.size() - 1),
          R"y({"format": 1, "rules": [{"name": "\u00c9chelle", "requires": ["shape(s) == []", "dtype(x) == \"float32\""],
               "match": {"s": "is_constant()", "w": "is_constant()", "conv": "Conv(Mul(x, s), w, b?)"},
               "rewrite": "Conv(x, Mul(w, s), b, **conv.attrs)"}]})y",
          R"y(rules:
-       rewrite: >-
            Conv(x, Mul(w,s),
              b, ** conv.attrs)
        requires: ['shape( s )==[]', "dtype(x) == 'float32'"]  # a comment
        match:
                conv: Conv(Mul(x, s),
                    w, b?)
                <<: {s: &constant is_constant(), w: *constant}
        name: 'Échelle'
format: "1")y",
      }) {
    INFO(text);
    CHECK(digest_of(text) == digest_of(plain));
  }
}

TEST_CASE("priority, `enabled` and the selection decide which rule fires") {
  const Packs packs = {pack_of_rules(R"(
  - {name: ToAdd, match: 'x * 2', rewrite: x + x}
  - {name: ToSum, match: 'x * 2', rewrite: 'Sum(x, x)', priority: 1}
  - {name: ToDiv, match: 'x * 2', rewrite: x / 0.5, priority: 2, enabled: false})")};
  const auto op_after = [&](const Selection& selection) {
    Model model = model_from("g (float[2] x) => (float[2] y) <float c = {2}> { y = Mul(x, c) }");
    rewrite(model, to_rule_set(packs, selection));
    return model.graph[order(model.graph).at(0)].op;
  };
  CHECK(op_after({}) == "Sum");
  CHECK(op_after({.enable = {"ToDiv"}}) == "Div");
  CHECK(op_after({.disable = {"ToSum"}}) == "Add");
  CHECK(op_after({.disable = {"pack"}}) == "Mul");
  CHECK_THAT(error_from([&] { op_after({.disable = {"ToSun"}}); }),
             contains("did you mean 'ToSum'?"));
}

TEST_CASE("a pack is switched with what it includes") {
  const auto rule_count = [](const std::vector<std::string>& names, const Selection& selection) {
    const RuleSet set = to_rule_set(Library().load(names), selection);
    size_t count = set.rules.size();
    for (const Move& move : set.moves) count += move.starts.size() + move.steps.size();
    return count;
  };
  const size_t dropout = rule_count({"dropout"}, {});
  REQUIRE(dropout > 0);
  CHECK(rule_count({"fold-scale"}, {.disable = {"fold-scale"}}) == 0);
  CHECK(rule_count({"fold-scale", "dropout"}, {.disable = {"fold-scale"}}) == dropout);
  CHECK(rule_count({"fold-scale"}, {.enable = {"dropout"}, .disable = {"fold-scale"}}) == dropout);
}

TEST_CASE("the names of included packs and of the language leave a file's own alone") {
  const std::string rule = "rules:\n- name: R\n  rewrite: fill\n  match: ";
  CHECK_NOTHROW(pack_from("format: 1\ninclude: common\n" + rule + "Neg(Neg(fill))"));
  CHECK_NOTHROW(
      pack_from("format: 1\npatterns: {all_users(x): Neg(x)}\n" + rule + "Neg(all_users(fill))"));
}

TEST_CASE("shipped packs keep the names that released rule files may use") {
  std::istringstream table(read_file("tests/patterns/yaml/data/released_names.tsv"));
  Library library;
  int count = 0;
  for (std::string pack, key, name; table >> pack >> key >> name; ++count) {
    INFO(pack << " " << name);
    const auto loaded = library.load(pack);
    const Scope& scope = *loaded->scope;
    CHECK((key == "let" ? scope.holder(&Scope::definitions, name)
                        : scope.holder(&Scope::patterns, name)) != nullptr);
  }
  CHECK(count > 50);
}

}  // namespace
}  // namespace tenon
