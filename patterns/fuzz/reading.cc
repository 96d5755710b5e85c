#include "patterns/fuzz/reading.h"

#include <algorithm>
#include <cmath>

#include "patterns/expression/compiler.h"
#include "patterns/yaml/example_reader.h"

namespace tenon::fuzzer {
namespace {

class Speller {
 public:
  using Arguments = std::map<std::string, Expr>;

  explicit Speller(const Scope& scope) : scope_(scope) {}

  Expr spell(const Expr& expr, const Arguments& arguments) {
    if (expr.kind == Expr::Kind::name && arguments.contains(expr.text)) {
      budget_ -= arguments.at(expr.text).height;
      return budget_ > 0 ? arguments.at(expr.text) : expr;
    }
    --budget_;
    if (const Definition* named = definition_of(expr); named && !named->parameters)
      return spell(named->body, {});
    Expr result{expr.kind, expr.text, {}, expr.at, expr.height};
    for (const Expr& child : expr.children) result.children.push_back(spell(child, arguments));
    const Definition* called =
        expr.kind == Expr::Kind::call ? definition_of(expr.children.front()) : nullptr;
    if (!called || !called->parameters || called->parameters->size() + 1 != expr.children.size())
      return result;
    Arguments given;
    for (size_t i = 1; i < result.children.size(); ++i)
      given.emplace((*called->parameters)[i - 1], std::move(result.children[i]));
    return spell(called->body, given);
  }

 private:
  const Definition* definition_of(const Expr& expr) const {
    if (expr.kind != Expr::Kind::name || budget_ <= 0 || scope_.bound.contains(expr.text))
      return nullptr;
    const Scope* holder = scope_.holder(&Scope::definitions, expr.text);
    return holder ? &holder->definitions.find(expr.text)->second.definition : nullptr;
  }

  const Scope& scope_;
  int budget_ = 600;
};

void collect_literals(const Expr& expr, std::set<double>& literals, double sign = 1) {
  if (expr.kind == Expr::Kind::integer || expr.kind == Expr::Kind::real) {
    const Term number = number_of(expr);
    const Dim* integer = number.as<Dim>();
    literals.insert(sign *
                    (integer ? static_cast<double>(integer->number()) : number.as<Real>()->value));
  }
  for (const Expr& child : expr.children)
    collect_literals(child, literals, expr.is(Expr::Kind::unary, "-") ? -1 : 1);
}

}  // namespace

Expr spelt_out(const Expr& expr, const Scope& scope) { return Speller(scope).spell(expr, {}); }

Literals literals_of(const RuleDefinition& rule) {
  std::set<double> found;
  for (const Definition& declaration : rule.declarations) collect_literals(declaration.body, found);
  for (const CompiledExpr& guard : rule.guards)
    collect_literals(spelt_out(guard.expr, *rule.scope), found);
  for (const RuleDefinition::Root& root : rule.roots)
    collect_literals(spelt_out(root.rewrite.expr, *rule.scope), found);
  std::erase_if(found, [](double number) { return !std::isfinite(number); });
  return {found.begin(), found.end()};
}

std::vector<TestCase> example_cases(const RuleDefinition& rule) {
  std::vector<TestCase> test_cases;
  for (const Example& example : rule.examples) {
    const Model model = read_example(rule, example.graph);
    if (std::optional<TestCase> test_case = test_case_of(model.graph)) {
      test_case->opset = std::min(model.opset(), kOpset);
      test_cases.push_back(std::move(*test_case));
    }
  }
  return test_cases;
}

}  // namespace tenon::fuzzer
