#include "patterns/fuzz/generator.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "engine/support/assume.h"

namespace tenon::fuzzer {
namespace {

using PartKind = PatternNode::Kind;

/// How much a pattern says about the node behind a value.
size_t detail_of(const Pattern& pattern) {
  if (pattern->kind == PartKind::negation) return 0;
  PatternParts parts;
  collect_parts(pattern, parts);
  const auto is_op = [](const PatternNode* part) { return part->kind == PartKind::op; };
  const auto is_list = [](const PatternNode* p) { return p->kind == PartKind::repeated_input; };
  return 8 * std::ranges::count_if(parts, is_op) + 4 * size_t{pattern->kind != PartKind::wildcard} -
         std::ranges::count_if(parts, is_list);
}

/// What stands in for "any op": some of each sort.
const std::vector<std::string>& assorted_ops() {
  static const std::vector<std::string> ops = {
      "Relu",      "Neg",     "Abs",       "Sigmoid", "Exp",   "Floor",  "Cast",
      "Softmax",   "Add",     "Mul",       "Sub",     "Div",   "Max",    "Less",
      "Where",     "Clip",    "MatMul",    "Conv",    "Pad",   "Concat", "Tile",
      "Transpose", "Reshape", "ReduceSum", "Gather",  "Slice", "MaxPool"};
  return ops;
}

class Generator {
 public:
  Generator(const std::vector<Pattern>& roots, const Functions& functions, BiasedRandom& random,
            const Alternative* wanted)
      : roots_(roots), functions_(functions), random_(random), wanted_(wanted) {}

  TestCase run() {
    for (const Pattern& root : roots_) {
      const Wire wire = grow(root);
      if (root->kind != PartKind::all_users) expose(wire);
    }
    // The replacement of an inner value shows only where something outside the match uses it.
    for (const Wire wire : replaced_) {
      if (wire.step >= 0 && !exposed_.contains(wire.step)) expose(wire);
    }
    choose_theme();
    return std::move(test_case_);
  }

 private:
  bool leads_to_wanted(const Pattern& pattern) const {
    PatternParts parts;
    if (wanted_) collect_parts(pattern, parts);
    return wanted_ && parts.contains(&*wanted_->part);
  }

  /// Whether an optional input or op is there.
  bool includes(const Pattern& pattern, double chance) {
    if (wanted_ && &*wanted_->part == &*pattern) return wanted_->kind != Alternative::Kind::absent;
    return random_.chance(chance) || leads_to_wanted(pattern);
  }

  const Pattern& choose_among(const std::vector<Pattern>& ways) {
    const Pattern* way = &ways[random_.index(ways.size())];
    for (size_t i = 0; wanted_ && i < ways.size() && !leads_to_wanted(*way); ++i) {
      if (leads_to_wanted(ways[i])) way = &ways[i];
    }
    return *way;
  }

  Wire grow(const Pattern& pattern) {
    if (const auto known = wires_.find(&*pattern); known != wires_.end()) return known->second;
    const Wire wire = sprout(pattern);
    if (wire.is_leaf() && test_case_.leaves[wire.index].name.empty())
      test_case_.leaves[wire.index].name = pattern->name;
    if (wire.step >= 0 && test_case_.steps[wire.step].name.empty())
      test_case_.steps[wire.step].name = pattern->name;
    if (pattern->is_replaced) replaced_.push_back(wire);
    return wires_[&*pattern] = wire;
  }

  Wire sprout(const Pattern& pattern) {
    const std::vector<Pattern>& children = pattern->children;
    switch (pattern->kind) {
      case PartKind::wildcard: return feed_ ? feed_() : any_value();
      case PartKind::constant:
      case PartKind::input:
      case PartKind::negation: return impose(pattern, test_case_.add(Leaf{.either = true}));
      case PartKind::op: return op(pattern);
      case PartKind::output: return output(grow(children.front()), pattern->output);
      case PartKind::either: return grow(choose_among(children));
      case PartKind::both: {
        const bool second_leads = detail_of(children[1]) > detail_of(children[0]);
        return impose(children[second_leads ? 0 : 1], grow(children[second_leads ? 1 : 0]));
      }
      case PartKind::optional_input:
        if (wires_.contains(&*children.front()) || includes(pattern, 0.6))
          return grow(children.front());
        return wires_[&*children.front()] = {};
      case PartKind::derived: return chain(children[1], grow(children[0]));
      case PartKind::dominates: {
        const Wire parent = grow(children[0]);
        const Assume fed(feed_, Feed([&] { return chain(children[1], parent); }));
        return grow(children[2]);
      }
      case PartKind::all_users: {
        std::vector<Wire> members;
        repeat(pattern, random_.one_of<int64_t>({1, 2, 2, 3, 3, 4}), members);
        for (const Wire member : members) expose(member);
        return members.front();
      }
      default: return impose(pattern, grow(children.front()));
    }
  }

  /// Now and then the same value as another wildcard, or as a node of the match.
  Wire any_value() {
    if (!test_case_.steps.empty() && random_.chance(0.04))
      return {static_cast<int>(random_.index(test_case_.steps.size())), 0};
    if (!test_case_.leaves.empty() && random_.chance(0.04)) {
      const size_t other = random_.index(test_case_.leaves.size());
      if (test_case_.leaves[other].either) return {.index = static_cast<int>(other)};
    }
    const bool constant = random_.chance(test_case_.leaves.empty() ? 0.05 : 0.3);
    return test_case_.add(Leaf{.constant = constant, .either = true});
  }

  /// Makes a value that is already there meet a pattern, as far as that takes no new nodes.
  Wire impose(const Pattern& pattern, Wire wire) {
    if (wire.is_omitted()) return wire;
    if (pattern->kind == PartKind::tagged) {
      if (wire.is_leaf()) wire = test_case_.add(Step{{"Neg"}, {wire}});
      test_case_.steps[wire.step].node.tagged = true;
    }
    if (pattern->kind == PartKind::constraint && !pattern->dtypes.empty() && !wire.is_leaf())
      wished_dtype_ = random_.pick(pattern->dtypes);
    if (wire.is_leaf()) impose_on_leaf(*pattern, test_case_.leaves[wire.index]);
    wires_.try_emplace(&*pattern, wire);
    const bool wraps = pattern->kind == PartKind::constraint || pattern->kind == PartKind::both;
    for (size_t i = 0; wraps && i < pattern->children.size(); ++i)
      impose(pattern->children[i], wire);
    return wire;
  }

  static void impose_on_leaf(const PatternNode& part, Leaf& leaf) {
    if (part.kind == PartKind::constraint && !part.test) leaf.constraint = &part;
    if (part.kind != PartKind::constant && part.kind != PartKind::input) return;
    leaf.either = false;
    leaf.constant = part.kind == PartKind::constant;
    if (part.value) leaf.literal = &part;
  }

  Wire output(Wire first, size_t index) {
    if (first.step < 0) return first;
    size_t& count = test_case_.steps[first.step].output_count;
    count = std::max(count, index + 1);
    return {first.step, static_cast<int>(index)};
  }

  /// Up to two nodes that match `link`, after `from`.
  Wire chain(const Pattern& link, Wire from) {
    for (int64_t links = random_.integer(0, 2); links > 0; --links) {
      bool used = false;
      const Assume fed(
          feed_, Feed([&] {
            const bool again = std::exchange(used, true);
            return again && random_.chance(0.7) ? test_case_.add(Leaf{.constant = true}) : from;
          }));
      const Assume unbound(wires_, Wires());
      from = grow(link);
    }
    return from;
  }

  NodeInfo choose_op(const PatternNode& pattern, size_t fixed_inputs, bool open_ended) {
    const std::vector<std::string>& ops =
        pattern.ops.ops.empty() ? assorted_ops() : pattern.ops.ops;
    const std::string* name = nullptr;
    for (int tries = 0; tries < 20; ++tries) {
      name = &ops[random_.index(ops.size())];
      const Schema* schema = find_schema(*name);
      if (!schema || ((open_ended || fixed_inputs >= schema->min_inputs) &&
                      (fixed_inputs == 0 || schema->input(fixed_inputs - 1))))
        break;
    }
    if (wanted_ && &*wanted_->part == &pattern && !wanted_->op.empty()) name = &wanted_->op;
    NodeInfo node = op_named(*name);
    node.attributes = pattern.attributes;
    return node;
  }

  const Function* declaration_of(const NodeInfo& node) const {
    const auto found = std::ranges::find_if(functions_, [&](const auto& function) {
      return function->domain == node.domain && function->name == node.op;
    });
    return found == functions_.end() ? nullptr : found->get();
  }

  const Schema* schema_of(const NodeInfo& node) const {
    const Function* declared = declaration_of(node);
    return declared ? declared->schema.get() : find_schema(node);
  }

  /// How many inputs a node may have, at least and at most.
  std::pair<int64_t, int64_t> arity_of(const NodeInfo& node) const {
    if (const Schema* schema = schema_of(node)) {
      const bool variadic = schema->input(schema->inputs.size()) != nullptr;
      return {variadic && random_.chance(0.8) ? 2 : schema->min_inputs,
              schema->inputs.size() + (variadic ? 3 : 0)};
    }
    const Function* declared = declaration_of(node);
    if (!declared) return {1, 2};
    const int64_t count = std::ssize(declared->body.inputs());
    return {count, count};
  }

  Wire op(const Pattern& pattern) {
    const std::vector<Pattern>& children = pattern->children;
    if (pattern->ops.skippable && !includes(pattern, 0.6)) return grow(children.front());
    const auto is_list = [](const Pattern& p) { return p->kind == PartKind::repeated_input; };
    const int64_t lists = std::ranges::count_if(children, is_list);
    const int64_t singles = std::ssize(children) - lists;
    Step step{.node = choose_op(*pattern, singles, lists > 0)};
    for (const auto& attribute : pattern->attributes) step.dictated.push_back(attribute.first);
    int64_t listed = 0, lists_done = 0;
    for (const Pattern& child : children) {
      if (!is_list(child)) {
        step.inputs.push_back(grow(child));
        continue;
      }
      const auto [least, most] = arity_of(step.node);
      const int64_t room = std::max<int64_t>(most - singles - listed, 0);
      const int64_t fewest =
          ++lists_done < lists ? 0 : std::clamp<int64_t>(least - singles - listed, 0, room);
      listed -= std::ssize(step.inputs);
      repeat(child, random_.integer(fewest, lists > 1 ? std::max(fewest, (room + 1) / 2) : room),
             step.inputs);
      listed += std::ssize(step.inputs);
    }
    if (lists == 0 && step.inputs.size() == 2 && has_trait(step.node, Trait::commutative) &&
        random_.chance(0.3))
      std::swap(step.inputs[0], step.inputs[1]);
    wrap_sequences(step);
    step.output_count = count_outputs(step.node);
    return test_case_.add(std::move(step));
  }

  void repeat(const Pattern& list, int64_t count, std::vector<Wire>& inputs) {
    const auto [entry, is_new] = lists_.try_emplace(&*list);
    const PatternParts locals = inner_parts(*list, roots_).local;
    std::vector<Wire> items = entry->second;
    for (; is_new && count > 0; --count) {
      items.push_back(grow(list->children.back()));
      for (const PatternNode* part : locals) {
        wires_.erase(part);
        lists_.erase(part);
      }
    }
    inputs.insert(inputs.end(), items.begin(), items.end());
    lists_[&*list] = std::move(items);
    if (feed_) lists_.erase(&*list);
  }

  /// Leaves are tensors.
  void wrap_sequences(Step& step) {
    const Schema* schema = schema_of(step.node);
    if (!schema || step.inputs.empty() || !step.inputs.front().is_leaf() || !schema->input(0) ||
        schema->input(0)->allowed.front() != 0)
      return;
    step.inputs.front() =
        test_case_.add(Step{{"SequenceConstruct"}, {step.inputs.front(), any_value()}});
  }

  size_t count_outputs(const NodeInfo& node) {
    const Schema* schema = schema_of(node);
    if (!schema) return 1;
    if (schema->output(schema->outputs.size())) return random_.one_of<size_t>({1, 2, 2, 2, 3, 3});
    const size_t required =
        std::ranges::count(schema->outputs, Parameter::Arity::single, &Parameter::arity);
    return required == 0 || random_.chance(0.08) ? schema->outputs.size() : required;
  }

  /// Makes a root an output of the graph, and mostly the other outputs of its node too.
  void expose(Wire root) {
    if (root.step < 0) return;
    exposed_.insert(root.step);
    const size_t count = test_case_.steps[root.step].output_count;
    const bool copies = has_trait(test_case_.steps[root.step].node, Trait::copies);
    const bool alone = count > 1 && random_.chance(0.25);
    for (size_t i = 0; i < count; ++i) {
      Wire wire = output(root, i);
      if (alone && wire != root) continue;
      // A copy that gives an output its name is never rewritten.
      if (copies && i == 0) wire = test_case_.add(Step{{"Identity"}, {wire}});
      if (std::ranges::count(test_case_.outputs, wire) == 0) test_case_.outputs.push_back(wire);
    }
  }

  /// A rank and a dtype that most of the ops accept.
  void choose_theme() {
    Ranks ranks;
    uint32_t dtypes = UINT32_MAX;
    for (const Step& step : test_case_.steps) {
      const Schema* schema = schema_of(step.node);
      if (!schema || schema->inputs.empty()) continue;
      const Ranks own = draw_rule_of(step.node).ranks;
      if (own.least <= ranks.most && own.most >= ranks.least)
        ranks = {std::max(ranks.least, own.least), std::min(ranks.most, own.most)};
      const Parameter* data = schema->input(schema->inputs.front().allows(DType::float32) ? 0 : 1);
      const uint32_t common = dtypes & (data ? data : schema->input(0))->allowed.front();
      if (std::popcount(common) > 1 && random_.chance(0.95)) dtypes = common;
    }
    test_case_.shape = random_.shape(ranks.least, ranks.most);
    test_case_.dtype = wished_dtype_.value_or(random_.dtype(dtypes));
  }

  using Feed = std::function<Wire()>;
  using Wires = std::map<const PatternNode*, Wire>;

  const std::vector<Pattern>& roots_;
  const Functions& functions_;
  BiasedRandom& random_;
  const Alternative* wanted_;
  TestCase test_case_;
  Wires wires_;
  std::vector<Wire> replaced_;
  std::set<int> exposed_;
  std::map<const PatternNode*, std::vector<Wire>> lists_;
  /// If set, gives the values of wildcards.
  Feed feed_;
  std::optional<DType> wished_dtype_;
};

}  // namespace

TestCase generate_case(const std::vector<Pattern>& roots, const Functions& functions,
                       BiasedRandom& random, const Alternative* wanted) {
  return Generator(roots, functions, random, wanted).run();
}

}  // namespace tenon::fuzzer
