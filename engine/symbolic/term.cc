#include "engine/symbolic/term.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "engine/support/hash.h"
#include "engine/symbolic/algebra.h"

namespace tenon::symbolic {
namespace {

Ref substituted_once(Ref node, kernels::FunctionRef<Ref(Ref)> replacement,
                     std::unordered_map<Ref, Ref>& done) {
  if (const auto known = done.find(node); known != done.end()) return known->second;
  if (const Ref other = replacement(node)) return other;
  std::vector<Ref> children;
  children.reserve(node->children.size());
  for (const Ref child : node->children)
    children.push_back(substituted_once(child, replacement, done));
  return done[node] = children == node->children ? node : rebuilt(node, children);
}

}  // namespace

struct TermStore::Tables {
  struct NodeHash {
    size_t operator()(Ref node) const {
      uint64_t hash = mix(static_cast<uint64_t>(node->kind), node->name);
      for (const Ref child : node->children) hash = hash * 1000003 + child->id;
      for (const int number : node->numbers) hash = hash * 1000003 + number;
      for (const Rational& number : node->coefficients)
        hash =
            hash * 1000003 + static_cast<uint64_t>(number.numerator() + 31 * number.denominator());
      return hash;
    }
  };

  struct SameNode {
    bool operator()(Ref a, Ref b) const {
      return a->kind == b->kind && a->sort == b->sort && a->children == b->children &&
             a->numbers == b->numbers && a->coefficients == b->coefficients && a->name == b->name;
    }
  };

  std::deque<TermNode> nodes;
  std::unordered_set<Ref, NodeHash, SameNode> index;
  std::unordered_map<uint64_t, Ref> results;
};

thread_local TermStore::Tables* TermStore::current = nullptr;

TermStore::TermStore()
    : tables_(std::make_unique<Tables>()), outer_(std::exchange(current, tables_.get())) {
  // The empty product comes first, so that the constant is the first term of every sum.
  intern({TermNode::Kind::product, {true, Sign::positive}});
}

TermStore::~TermStore() { current = outer_; }

Ref TermStore::intern(TermNode node) {
  constexpr size_t kMostNodes = 4'000'000;
  constexpr int kLargestSize = 1 << 20;
  if (const auto found = current->index.find(&node); found != current->index.end()) return *found;
  if (current->nodes.size() == kMostNodes) throw Unmodelled{"formulas of this size"};
  node.id = current->nodes.size();
  if (node.kind == TermNode::Kind::loop) node.loops = uint64_t{1} << node.numbers[0];
  if (node.kind == TermNode::Kind::reduction) node.height = node.numbers[0];
  for (const Ref child : node.children) {
    node.loops |= child->loops;
    node.height = std::max(node.height, child->height);
    node.size = std::min(node.size + child->size, kLargestSize);
  }
  return *current->index.insert(&current->nodes.emplace_back(std::move(node))).first;
}

Ref TermStore::with_id(int64_t id) {
  return id >= 0 && id < std::ssize(current->nodes) ? &current->nodes[id] : nullptr;
}

Ref TermStore::remembered(int operation, Ref a, Ref b, kernels::FunctionRef<Ref()> make) {
  const uint64_t key = uint64_t(operation) << 56 | uint64_t{a ? a->id : 0} << 28 | (b ? b->id : 0);
  const auto found = current->results.find(key);
  if (found != current->results.end()) return found->second;
  const Ref result = make();
  return current->results[key] = result;
}

bool any_part(Ref node, kernels::FunctionRef<bool(Ref)> visit) {
  constexpr int kSmall = 64;
  if (node->size <= kSmall) {
    return visit(node) ||
           std::ranges::any_of(node->children, [&](Ref child) { return any_part(child, visit); });
  }
  std::unordered_set<Ref> seen = {node};
  for (std::vector<Ref> open = {node}; !open.empty();) {
    const Ref next = open.back();
    open.pop_back();
    if (visit(next)) return true;
    for (auto child = next->children.rbegin(); child != next->children.rend(); ++child) {
      if (seen.insert(*child).second) open.push_back(*child);
    }
  }
  return false;
}

Ref rebuilt(Ref node, std::span<const Ref> children) {
  using enum TermNode::Kind;
  const auto number = [&](size_t i) { return Poly(children[i]); };
  const auto truth = [&](size_t i) { return Formula(children[i]); };
  Poly total = node->kind == product ? 1 : 0;
  switch (node->kind) {
    case sum:
      for (size_t i = 0; i < children.size(); ++i)
        total = total + number(i) * node->coefficients[i];
      return total.node();
    case product:
      for (size_t i = 0; i < children.size(); ++i)
        total = total * power(number(i), node->numbers[i]);
      return total.node();
    case floor: return floor_of(number(0)).node();
    case abs: return abs_of(number(0)).node();
    case exp: return exp_of(number(0)).node();
    case log: return log_of(number(0)).node();
    case sqrt: return sqrt_of(number(0)).node();
    case wrap: return wrapped(number(0), *number(1).as_number(), *number(2).as_number()).node();
    case indicator: return one_if(truth(0)).node();
    case choice: return if_then_else(truth(0), number(1), number(2)).node();
    case quotient: return floor_div(number(0), number(1)).node();
    case group: return number(0).node();
    case zero: return (number(0) == 0).node();
    case nonpositive: return (number(0) <= 0).node();
    case negation: return (!truth(0)).node();
    case conjunction: return all_of(std::vector<Formula>(children.begin(), children.end())).node();
    default: break;
  }
  TermNode copy{node->kind, node->sort, node->name, {}, node->numbers};
  for (const Ref child : children)
    copy.children.push_back(child->is_formula() ? child : Poly(child).node());
  return TermStore::intern(std::move(copy));
}

Ref substituted(Ref node, kernels::FunctionRef<Ref(Ref)> replacement) {
  std::unordered_map<Ref, Ref> done;
  return substituted_once(node, replacement, done);
}

}  // namespace tenon::symbolic
