#include "patterns/prove/rule_proof.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/symbolic/equality.h"
#include "patterns/prove/evaluation.h"
#include "patterns/prove/witness.h"

namespace tenon::prover {
namespace {

/// The original value and its replacement.
using ArrayPairs = std::vector<std::pair<Array, Array>>;

/// As `replace_part` and `add_replacements`.
void pair_up(SymbolicContext& context, const Form::Bound& part, bool is_inner,
             const SymbolicTerm& result, ArrayPairs& pairs) {
  Form& form = context.form;
  const auto* list = result.as<Items>();
  if (part.state == Binding::State::list) {
    if (result.is<Unknown>()) throw Pruned();
    if (!list || list->size() != part.items.size())
      throw Unproved{"each member has a replacement", true};
    for (size_t i = 0; i < list->size(); ++i)
      pair_up(context, part.items[i], is_inner, (*list)[i], pairs);
    return;
  }
  if (is_inner && part.node == Form::kNone) return;
  const auto replace = [&](int cell, const SymbolicTerm& by) {
    const Array original = form.array(cell);
    pairs.emplace_back(original, to_array(context, by, original->dtype));
  };
  if (!list || list->empty() || !std::ranges::all_of(*list, &SymbolicTerm::is<Operand>))
    return replace(part.cell, result);
  if (form.cell(part.cell).node == Form::kNone)
    throw Unmodelled{"the outputs of a node that the pattern leaves open"};
  const std::vector<int> outputs = form.outputs_of(form.cell(part.cell).node);
  if (outputs.size() != list->size()) throw Unproved{"each output has a replacement", true};
  for (size_t i = 0; i < outputs.size(); ++i) replace(outputs[i], (*list)[i]);
}

/// All paths of one rule, at one limit on ranks after another.
class RuleProver {
 public:
  RuleProver(const RuleDefinition& rule, int64_t budget) : rule_(rule), budget_(budget) {}

  RuleProof prove(int64_t wanted, int64_t most) && {
    constexpr int64_t kFirst = 2;
    for (limit_ = std::min(kFirst, wanted); limit_ <= (fired_ > 0 ? wanted : most); ++limit_) {
      if (!explorer_.explore([&] { return follow_path(); }, budget_)) {
        if (proof_.obstacle.empty())
          proof_.obstacle = fmt::format("rank {} has more paths than the budget allows", limit_);
        return std::move(proof_);
      }
      proved_ = limit_;
      proof_.paths = fired_;
      if (fired_ > 0) proof_.rank = limit_;
    }
    if (fired_ == 0) proof_.obstacle = fmt::format("it never fires up to rank {}", most);
    return std::move(proof_);
  }

 private:
  /// False if the rule could not be proved on it.
  bool follow_path() {
    path().rank_limit = limit_;
    path().rank_done = proved_;
    const Contents contents;
    std::optional<Form> form;
    const auto give_up = [&](const std::string& reason) {
      symbolic::contents().instantiate_facts(true);
      if (path().proves(false)) return true;
      proof_.obstacle = form ? fmt::format("{}, in {}", reason, form->describe()) : reason;
      return false;
    };
    try {
      prove_form(form.emplace(rule_));
      return true;
    } catch (const Unmodelled& gap) {
      return give_up("there is no model of " + gap.what);
    } catch (const Unproved& failure) {
      if (give_up("it could not be shown that " + failure.what)) return true;
      proof_.witness = find_witness(*form, failure.violation);
      return false;
    }
  }

  void prove_form(Form& form) {
    Evaluator evaluator(form);
    SymbolicContext& context = evaluator.context;
    for (const CompiledExpr& guard : rule_.guards) {
      const SymbolicTerm truth = context.truth(evaluator.evaluate(guard.expr, *rule_.scope));
      if (truth.is<Unknown>()) throw Pruned();
      path().assume(*truth.as<Formula>());
    }
    form.evaluate();
    if (path().is_contradictory()) throw Pruned();
    context.is_in_guard = false;
    path().is_proving = true;
    ArrayPairs pairs;
    for (const RuleDefinition::Root& root : rule_.roots) {
      const Form::Bound& part = form.bound(root.pattern);
      if (root.is_inner && part.state != Binding::State::list && part.node == Form::kNone) continue;
      pair_up(context, part, root.is_inner, evaluator.evaluate(root.rewrite.expr, *rule_.scope),
              pairs);
    }
    if (!path().unmodelled.empty()) throw Unmodelled{path().unmodelled};
    proof_.has_lists |= path().has_lists;
    for (const auto& [original, replacement] : pairs) prove_same_type(original, replacement);
    const size_t chosen = path().choose(pairs.size());
    prove_same_elements(pairs[chosen].first, pairs[chosen].second);
    // The first that counts must be real, or a rule that never fires would be proved. This comes
    // after the path's last choice, since it depends on earlier paths.
    if (fired_ == 0) contents().instantiate_facts(true);
    if (fired_ > 0 || !path().proves(false)) ++fired_;
  }

  const RuleDefinition& rule_;
  const int64_t budget_;
  TermStore terms_;
  Explorer explorer_;
  RuleProof proof_;
  int64_t limit_ = 0, proved_ = -1, fired_ = 0;
};

}  // namespace

RuleProof prove_rule(const RuleDefinition& rule, int64_t rank, int64_t most_rank, int64_t budget) {
  if (rule.callback || rule.partition)
    return {.obstacle = rule.callback ? "its rewrite is a callback" : "it makes a partition"};
  try {
    return RuleProver(rule, budget).prove(rank, most_rank);
  } catch (const Unmodelled& gap) {
    return {.obstacle = "there is no model of " + gap.what};
  }
}

}  // namespace tenon::prover
