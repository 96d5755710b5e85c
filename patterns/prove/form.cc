#include "patterns/prove/form.h"

#include <algorithm>

#include "engine/ops/registry.h"

namespace tenon::prover {
namespace {

using PartKind = PatternNode::Kind;
using BindingState = Binding::State;

bool is_list(const Pattern& part) { return part->kind == PartKind::repeated_input; }

}  // namespace

Op op_in(const Scope& scope, std::string name, int opset) {
  const Function* declared = name.find('.') == std::string::npos ? nullptr : scope.find_op(name);
  return {std::move(name), opset, declared};
}

Form::Form(const RuleDefinition& rule) : rule_(rule), roots_(rule.patterns()) {
  PatternParts parts;
  for (const Pattern& root : roots_) collect_parts(root, parts);
  for (const PatternNode* part : parts) {
    if (part->kind == PartKind::optional_input) optional_parts_.insert(&*part->children[0]);
  }
  for (const Pattern& root : roots_) {
    if (root->kind != PartKind::all_users) {
      match(root, new_cell());
      continue;
    }
    std::vector<int> members(1 + path().choose(path().rank_limit));
    path().reach_length(std::ssize(members));
    std::ranges::generate(members, [&] { return new_cell(); });
    match_each(root, root->children[1], members);
  }
}

int Form::new_cell() {
  cells_.emplace_back();
  return static_cast<int>(cells_.size()) - 1;
}

int Form::resolved(int cell) const {
  while (cell != kNone && cells_[cell].same != kNone) cell = cells_[cell].same;
  return cell;
}

int Form::output_cell(int node, size_t output) {
  const auto [entry, is_new] = nodes_[node].outputs.try_emplace(output, kNone);
  if (is_new) {
    Cell& made = cells_[entry->second = new_cell()];
    std::tie(made.node, made.output) = std::pair(node, output);
  }
  return entry->second;
}

bool Form::is_computed_from(int id, int source) const {
  const int node = cell(id).node;
  return node != kNone && std::ranges::any_of(nodes_[node].inputs, [&](int input) {
           return input != kNone &&
                  (resolved(input) == resolved(source) || is_computed_from(input, source));
         });
}

void Form::unify(int a, int b) {
  a = resolved(a);
  b = resolved(b);
  if (a == b) return;
  if (a == kNone || b == kNone || is_computed_from(a, b) || is_computed_from(b, a)) throw Pruned();
  if (cells_[a].node != kNone) std::swap(a, b);
  // Two nodes that must be one are left as two, which only admits more.
  if (cells_[a].node != kNone) return;
  Cell &from = cells_[a], &to = cells_[b];
  from.same = b;
  if (to.name.empty()) to.name = from.name;
  to.is_constant |= from.is_constant;
  to.is_computed |= from.is_computed;
  to.uses += from.uses;
  to.demands.insert(to.demands.end(), from.demands.begin(), from.demands.end());
}

/// A part that is omitted in one place must be omitted in all, and then it may be.
bool Form::may_be_omitted(const Pattern& part) const {
  return part->kind == PartKind::optional_input || optional_parts_.contains(&*part);
}

void Form::match(const Pattern& part, int id) {
  Bound& own = bindings_[&*part];
  if (own.state != BindingState::unbound) return unify(own.cell, id);
  own = {BindingState::single, id};
  const std::vector<Pattern>& children = part->children;
  if (id == kNone) {
    if (!may_be_omitted(part)) throw Pruned();
    if (part->kind == PartKind::optional_input) match(children[0], kNone);
    return;
  }
  Cell& value = cells_[resolved(id)];
  if (value.name.empty()) value.name = part->name;
  switch (part->kind) {
    case PartKind::wildcard:
    case PartKind::derived: return;
    case PartKind::input: value.is_computed = true; return;
    case PartKind::constant:
      value.is_constant = true;
      if (part->value) value.demands.push_back(&*part);
      return;
    case PartKind::negation:
      if (children[0]->kind == PartKind::wildcard && children[0]->name.empty()) throw Pruned();
      value.is_computed |= children[0]->kind == PartKind::constant && !children[0]->value &&
                           children[0]->name.empty();
      return;
    case PartKind::op:
      if (part->ops.skippable && path().choose(2) == 1) return match(children[0], id);
      return match_op(part, id);
    case PartKind::output: {
      const int first = value.node == kNone ? new_cell() : output_cell(value.node, 0);
      match_through(part, children[0], first);
      if (cell(first).node == kNone)
        throw Unmodelled{"an output of a node that the pattern leaves open"};
      return unify(id, output_cell(cell(first).node, part->output));
    }
    case PartKind::either: return match_through(part, children[path().choose(children.size())], id);
    case PartKind::both:
      match_through(part, children[0], id);
      return match_through(part, children[1], id);
    case PartKind::constraint: value.demands.push_back(&*part); break;
    case PartKind::repeated_input: throw Pruned();
    case PartKind::dominates: throw Unmodelled{"the nodes on a path of dominates"};
    default: break;
  }
  match_through(part, children[0], id);
  if (part->kind == PartKind::tagged && cell(id).node != kNone)
    nodes_[cell(id).node].is_tagged = true;
}

void Form::match_through(const Pattern& part, const Pattern& inner, int id) {
  match(inner, id);
  if (bindings_[&*inner].node != kNone) bindings_[&*part].node = bindings_[&*inner].node;
}

std::vector<bool> Form::choose_inputs(const PatternNode& part, const Op& op) {
  const Schema* schema = op.schema();
  if (!schema && !op.declared) throw Unmodelled{"the op " + op.name};
  const bool has_list = std::ranges::any_of(part.children, is_list);
  const bool is_variadic = schema && schema->input(schema->inputs.size());
  const size_t formals = schema ? schema->inputs.size() : op.declared->body.inputs().size();
  size_t least = schema ? schema->min_inputs : formals;
  size_t most = is_variadic ? formals - 1 + path().rank_limit : formals;
  if (!has_list) most = is_variadic ? part.children.size() : std::min(most, part.children.size());
  if (most < least) throw Pruned();
  std::vector<bool> given(least + path().choose(most + 1 - least), true);
  if (is_variadic && has_list)
    path().reach_length(std::ssize(given) + 1 - static_cast<int64_t>(formals));
  for (size_t i = 0; !has_list && i < part.children.size(); ++i) {
    if (i >= given.size() && !may_be_omitted(part.children[i])) throw Pruned();
  }
  for (size_t i = 0; schema && i + 1 < given.size(); ++i) {
    if (schema->input(i)->arity == Parameter::Arity::optional &&
        (has_list || may_be_omitted(part.children[i])))
      given[i] = path().choose(2) == 0;
  }
  return given;
}

int Form::new_node(const PatternNode& part, int id) {
  if (part.ops.ops.empty()) throw Unmodelled{"any_op"};
  Node node{op_in(*rule_.scope, part.ops.ops[path().choose(part.ops.ops.size())], part.ops.opset)};
  for (const bool is_given : choose_inputs(part, node.op)) {
    node.inputs.push_back(is_given ? new_cell() : kNone);
    if (is_given) cells_.back().uses = 1;
  }
  node.outputs[0] = resolved(id);
  nodes_.push_back(std::move(node));
  return cells_[resolved(id)].node = static_cast<int>(nodes_.size()) - 1;
}

void Form::match_op(const Pattern& part, int id) {
  const bool is_new = cell(id).node == kNone;
  const int index = bindings_[&*part].node = is_new ? new_node(*part, id) : cell(id).node;
  Node& node = nodes_[index];
  const std::vector<std::string>& ops = part->ops.ops;
  if (cell(id).output != 0 || (!ops.empty() && std::ranges::count(ops, node.op.name) == 0))
    throw Pruned();
  node.wanted.insert(part->attributes.begin(), part->attributes.end());
  std::vector<int> given = is_new ? node.inputs : inputs_of(index);
  const OpDefinition* definition = find_definition(node.op.name);
  if (given.size() == 2 && definition && definition->has(Trait::commutative) &&
      std::ranges::none_of(part->children, is_list)) {
    node.may_swap = is_new;
    if (!is_new && path().choose(2) == 1) std::swap(given[0], given[1]);
  }
  match_inputs(part->children, given);
}

void Form::match_inputs(std::span<const Pattern> parts, std::span<const int> given) {
  for (size_t i = 0; i < parts.size(); ++i) {
    size_t count = std::min<size_t>(given.size(), 1);
    if (is_list(parts[i])) {
      const std::span<const Pattern> rest = parts.subspan(i + 1);
      const auto needed = static_cast<size_t>(std::ranges::count_if(
          rest, [&](const Pattern& later) { return !is_list(later) && !may_be_omitted(later); }));
      if (needed > given.size()) throw Pruned();
      count =
          needed == rest.size() ? given.size() - needed : path().choose(given.size() - needed + 1);
      match_each(parts[i], parts[i]->children[0], given.first(count));
    } else {
      match(parts[i], given.empty() ? kNone : given[0]);
    }
    given = given.subspan(count);
  }
  if (!given.empty()) throw Pruned();
}

void Form::match_each(const Pattern& list, const Pattern& element, std::span<const int> cells) {
  if (const Bound& known = bindings_[&*list]; known.state == BindingState::list) {
    if (known.items.size() != cells.size()) throw Pruned();
    for (size_t i = 0; i < cells.size(); ++i) unify(known.items[i].cell, cells[i]);
    return;
  }
  const PatternParts locals = inner_parts(*list, roots_).local;
  Bound whole{BindingState::list};
  std::map<const PatternNode*, Bound> lists;
  for (const PatternNode* local : locals) lists[local].state = BindingState::list;
  for (const int id : cells) {
    if (id == kNone && element->kind == PartKind::wildcard && locals.size() == 1) {
      bindings_[&*element] = {BindingState::single};
    } else {
      match(element, id);
    }
    whole.items.push_back({BindingState::single, id,
                           list->kind == PartKind::all_users ? bindings_[&*element].node : kNone});
    for (auto& [local, items] : lists) items.items.push_back(std::exchange(bindings_[local], {}));
  }
  for (auto& [local, items] : lists) bindings_[local] = std::move(items);
  bindings_[&*list] = std::move(whole);
}

const std::vector<int>& Form::inputs_of(int index) {
  Node& node = nodes_[index];
  if (std::exchange(node.may_swap, false) && path().choose(2) == 1)
    std::swap(node.inputs[0], node.inputs[1]);
  return node.inputs;
}

std::vector<int> Form::outputs_of(int node) {
  std::vector<int> outputs(application(node).output_count());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = output_cell(node, i);
  return outputs;
}

}  // namespace tenon::prover
