#include "patterns/fuzz/alternatives.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/ops/schema.h"
#include "patterns/match/pattern_node.h"

namespace tenon::fuzzer {
namespace {

using Way = Alternative::Kind;

/// Of a choice of ops, those that take another number of inputs never match.
bool takes_inputs_of(const PatternNode& pattern, const std::string& op) {
  const Schema* schema = find_schema(op);
  size_t most = 0, least = 0;
  for (const Pattern& input : pattern.children) {
    if (input->kind == PatternNode::Kind::repeated_input) return true;
    ++most;
    if (input->kind != PatternNode::Kind::optional_input) least = most;
  }
  return !schema || (most >= schema->min_inputs && (least == 0 || schema->input(least - 1)));
}

void collect_alternatives(const Pattern& part, PatternParts& seen,
                          std::vector<Alternative>& found) {
  using enum PatternNode::Kind;
  // Past this, a set of ops is a class such as `elementwise`, and no list of alternatives.
  constexpr size_t kMostOps = 24;
  if (!seen.insert(&*part).second || part->kind == negation || part->kind == derived) return;
  const bool is_none = part->kind == optional_input && part->children[0]->kind == negation &&
                       part->children[0]->children[0]->kind == wildcard;
  if ((part->kind == optional_input && !is_none) || part->ops.skippable)
    found.insert(found.end(), {{Way::present, part}, {Way::absent, part}});
  const std::vector<std::string>& ops = part->ops.ops;
  for (size_t i = 0; ops.size() > 1 && ops.size() <= kMostOps && i < ops.size(); ++i) {
    if (takes_inputs_of(*part, ops[i])) found.push_back({Way::op, part, ops[i]});
  }
  for (size_t i = 0; i < part->children.size(); ++i) {
    const Pattern& child = part->children[i];
    if (part->kind == dominates && i == 1) continue;
    if (part->kind == either && child->kind != either) found.push_back({Way::present, child});
    collect_alternatives(child, seen, found);
  }
}

bool binds_as(const Alternative& wanted, const Binding& binding, const Graph& graph) {
  if (binding.state != Binding::State::single) {
    return std::ranges::any_of(binding.items,
                               [&](const Binding& item) { return binds_as(wanted, item, graph); });
  }
  if (wanted.kind == Way::op)
    return binding.node != NodeId::none && graph[binding.node].qualified_op() == wanted.op;
  const bool is_there =
      wanted.part->ops.skippable ? binding.node != NodeId::none : binding.value != ValueId::none;
  return is_there == (wanted.kind == Way::present);
}

}  // namespace

bool Alternative::is_taken_by(const Match& match) const {
  return binds_as(*this, match.binding(part), match.graph());
}

std::string Alternative::text() const {
  if (kind == Kind::op) return part->name.empty() ? "with " + op : part->name + " as " + op;
  const bool wraps = part->kind == PatternNode::Kind::optional_input;
  const Pattern& shown = wraps ? part->children[0] : part;
  return fmt::format("with{} {}", kind == Kind::absent ? "out" : "",
                     shown->name.empty() ? to_string(shown) : shown->name);
}

std::vector<Alternative> alternatives_of(const std::vector<Pattern>& roots) {
  PatternParts seen;
  std::vector<Alternative> found;
  for (const Pattern& root : roots) collect_alternatives(root, seen, found);
  return found;
}

}  // namespace tenon::fuzzer
