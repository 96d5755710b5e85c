#include "engine/ops/equal_extents.h"

#include <algorithm>
#include <numeric>

#include "engine/graph/polynomial.h"
#include "engine/ops/defs/common/irregular.h"
#include "engine/ops/registry.h"

namespace tenon {
namespace {

/// Asks a node's shape rule about sizes for two symbols. The others stay symbols, and a rule
/// refuses only what is provably wrong, so a refusal holds for all their sizes.
class SizeProbe {
 public:
  SizeProbe(const Node& node, const std::vector<const Value*>& operands, const std::string& a,
            const std::string& b)
      : node_(node), operands_(operands), a_(a), b_(b), types_(operands.size()) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!operands[i]) continue;
      types_[i] = operands[i]->type;
      for (auto* dims : {&types_[i].shape, &types_[i].values}) {
        if (!*dims) continue;
        for (Dim& dim : **dims) {
          if (hides_differences(dim)) dim = Dim::unknown();
          if (!depends_on_either(dim)) continue;
          dim = with_numeric_offset(dim);
          varying_.push_back(dim);
        }
      }
    }
  }

  bool apply_shape_rule(int64_t size_a, int64_t size_b) const {
    const SymbolSizes sizes = {{a_, size_a}, {b_, size_b}};
    std::vector<Type> types(types_.size());
    std::vector<Call::Operand> operands(types_.size());
    for (size_t i = 0; i < types.size(); ++i) {
      if (!operands_[i]) continue;
      types[i] = types_[i].substitute(sizes);
      const auto is_negative = [](const Dim& extent) { return less(extent, 0) == true; };
      if (types[i].shape && std::ranges::any_of(*types[i].shape, is_negative)) return false;
      operands[i] = {&types[i], operands_[i]->constant ? &operands_[i]->constant : nullptr};
    }
    Inference call({node_, std::move(operands), node_.outputs.size()});
    call.definition()->infer(call);
    return true;
  }

  /// Nothing if the rule does not say what runtimes do.
  Truth fits(int64_t size_a, int64_t size_b) const {
    const Result<bool> applied = refusable([&] { return apply_shape_rule(size_a, size_b); });
    if (applied) return *applied;
    return applied.is_refused_for(Refusal::Cause::operands) ? Truth(false) : std::nullopt;
  }

  /// A larger size that keeps each extent a multiple of what it is at `size`, so that a demand
  /// for divisibility, as of a Reshape with -1, is not taken for one for equality. The node must
  /// fit at `size`.
  std::optional<int64_t> congruent_size(int64_t size) const {
    int64_t step = size;
    for (const Dim& dim : varying_) {
      const int64_t extent = dim.substitute({{a_, size}, {b_, size}}).as_number().value_or(0);
      if (extent > Dim::kMaxSymbol) return std::nullopt;
      if (extent > 0) step = std::lcm(step, extent);
      if (size + step > Dim::kMaxSymbol) return std::nullopt;
    }
    return size + step;
  }

 private:
  bool depends_on_either(const Dim& dim) const {
    std::set<std::string> symbols;
    dim.collect_symbols(symbols);
    return symbols.contains(a_) || symbols.contains(b_);
  }

  /// `n // 2` and `min(n, 512)` are equal for some different sizes, which a few probes would miss.
  bool hides_differences(const Dim& dim) const {
    for (const polynomial::Term& term : polynomial::variable_terms(dim)) {
      for (const polynomial::AtomPtr& atom : term.factors) {
        const bool hides = atom->kind == polynomial::Atom::Kind::broadcast
                               ? hides_differences(atom->a) || hides_differences(atom->b)
                               : depends_on_either(atom->a) || depends_on_either(atom->b);
        if (hides) return true;
      }
    }
    return false;
  }

  /// Only numbers fail to broadcast, so `past + new` needs one for `new`. Different offsets get
  /// different numbers, so extents are still equal only where they were.
  Dim with_numeric_offset(const Dim& dim) {
    constexpr int64_t kSpacing = 101;
    Dim offset = 0;
    for (const polynomial::Term& term : polynomial::variable_terms(dim)) {
      Dim value = polynomial::number(term.coefficient);
      for (const polynomial::AtomPtr& atom : term.factors) value = value * polynomial::of(*atom);
      if (!depends_on_either(value)) offset = offset + value;
    }
    if (offset == 0) return dim;
    const int64_t index = std::ranges::find(offsets_, offset) - offsets_.begin();
    if (index == std::ssize(offsets_)) offsets_.push_back(offset);
    return dim - offset + kSpacing * (index + 1);
  }

  const Node& node_;
  const std::vector<const Value*>& operands_;
  const std::string &a_, &b_;
  std::vector<Type> types_;
  Dims varying_, offsets_;
};

}  // namespace

bool demands_equal_sizes(const Node& node, const std::vector<const Value*>& operands,
                         const std::string& a, const std::string& b, bool may_be_one) {
  constexpr int64_t kSize = 48;  // has many divisors, and is larger than most windows
  if (!node.bodies.empty() || !find_definition(node)) return false;
  const SizeProbe probe(node, operands, a, b);
  const auto refuses = [&](int64_t one, int64_t other) {
    return probe.fits(one, other) == false && probe.fits(other, one) == false;
  };
  if (!refuses(kSize, kSize + 1) || !refuses(2, 3) || (may_be_one && !refuses(1, kSize)) ||
      probe.fits(kSize, kSize) != true)
    return false;
  const std::optional<int64_t> larger = probe.congruent_size(kSize);
  return larger && refuses(kSize, *larger) && probe.fits(*larger, *larger) == true;
}

}  // namespace tenon
