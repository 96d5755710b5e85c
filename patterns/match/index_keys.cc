#include "patterns/match/index_keys.h"

#include <algorithm>
#include <unordered_map>

#include "engine/rewrite/key_parts.h"
#include "patterns/match/pattern_node.h"

namespace tenon {
namespace {

using IndexKeys = std::set<IndexKey>;

size_t shortest(const IndexKeys& keys) {
  return std::ranges::min_element(keys, {}, &IndexKey::size)->size();
}

/// Alternatives multiply with depth, so their far ends are given up until they are few.
IndexKeys pruned(IndexKeys keys) {
  constexpr size_t kMaxKeys = 64, kMaxLength = 8;
  for (size_t length = kMaxLength; length > 0; --length) {
    const auto is_too_long = [&](const IndexKey& key) { return key.size() > length; };
    if (std::ranges::any_of(keys, is_too_long)) {
      IndexKeys shorter;
      for (IndexKey key : keys) {
        key.resize(std::min(key.size(), length));
        shorter.insert(std::move(key));
      }
      keys = std::move(shorter);
    }
    if (keys.size() <= kMaxKeys) break;
  }
  return keys;
}

/// Each of `heads`, followed by each of `tails`.
IndexKeys chained(const IndexKeys& heads, const IndexKeys& tails) {
  IndexKeys keys;
  for (const IndexKey& head : heads) {
    for (const IndexKey& tail : tails) {
      IndexKey key = head;
      key.insert(key.end(), tail.begin(), tail.end());
      keys.insert(std::move(key));
    }
  }
  return keys;
}

/// What the pattern of an op says of the node itself.
IndexKeys own_parts(const PatternNode& pattern) {
  IndexKeys keys;
  for (const std::string& op : pattern.ops.ops) keys.insert({{KeyPart::Kind::op, op}});
  for (const auto& [name, value] : pattern.attributes) {
    if (const auto part = attribute_key_part(value))
      keys = chained(keys, {{{KeyPart::Kind::attribute, name, *part}}});
  }
  for (const Pattern& input : pattern.children) {
    if (!input->value || input->value.size() != 1 || !is_computable(input->value.dtype())) continue;
    IndexKeys ranges;
    for (const std::string& part : scalar_key_parts(input->value.at(0), input->tolerance))
      ranges.insert({{KeyPart::Kind::scalar_operand, "", part}});
    if (!ranges.empty()) return chained(keys, ranges);
  }
  return keys;
}

class KeyFinder {
 public:
  const IndexKeys& of(const Pattern& pattern) {
    if (const auto known = found_.find(&*pattern); known != found_.end()) return known->second;
    IndexKeys keys = pruned(find(*pattern));
    return found_[&*pattern] = std::move(keys);
  }

  IndexKeys of_any(const std::vector<Pattern>& ways) {
    IndexKeys all;
    for (const Pattern& way : ways) all.merge(IndexKeys(of(way)));
    return all.empty() ? anything_ : all;
  }

 private:
  const IndexKeys& of_all(const std::vector<Pattern>& parts) {
    const IndexKeys* best = &anything_;
    for (const Pattern& part : parts) {
      const IndexKeys& own = of(part);
      if (std::pair(shortest(own), best->size()) > std::pair(shortest(*best), own.size()))
        best = &own;
    }
    return *best;
  }

  IndexKeys of_op(const PatternNode& pattern) {
    if (pattern.ops.ops.empty()) return anything_;
    IndexKeys keys = chained(own_parts(pattern), of_all(pattern.children));
    if (pattern.ops.skippable) keys.merge(IndexKeys(of(pattern.children.front())));
    return keys;
  }

  IndexKeys find(const PatternNode& pattern) {
    using Kind = PatternNode::Kind;
    switch (pattern.kind) {
      case Kind::op: return of_op(pattern);
      case Kind::either: return of_any(pattern.children);
      case Kind::both: return of_all(pattern.children);
      case Kind::output:
      case Kind::constraint:
      case Kind::tagged:
      case Kind::shared:
      case Kind::all_users:
      case Kind::dominates: return of(pattern.children.back());
      default: return anything_;
    }
  }

  const IndexKeys anything_ = {IndexKey()};
  std::unordered_map<const PatternNode*, IndexKeys> found_;
};

}  // namespace

std::set<IndexKey> index_keys_of(const std::vector<Pattern>& roots) {
  return KeyFinder().of_any(roots);
}

}  // namespace tenon
