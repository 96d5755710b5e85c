#include "engine/check/sizes.h"

#include <algorithm>
#include <numeric>

#include "engine/graph/copy.h"
#include "engine/graph/footprint.h"
#include "engine/graph/order.h"
#include "engine/graph/polynomial.h"
#include "engine/ops/cost.h"
#include "engine/ops/infer.h"
#include "engine/ops/registry.h"

namespace tenon {
namespace {

/// -1 where the sizes give it no meaning, and 2 where they do not tell.
int64_t extent_at(const Dim& dim, const SymbolSizes& sizes) {
  return refusable([&] { return dim.substitute(sizes).as_number().value_or(2); }).value_or(-1);
}

/// The extents of the inputs, and the elements of those that are shapes, which are no numbers.
Dims dynamic_dims(const std::vector<Type>& types, bool with_values) {
  Dims dims;
  for (const Type& type : types) {
    dims.insert(dims.end(), type.shape->begin(), type.shape->end());
    if (with_values && type.values)
      dims.insert(dims.end(), type.values->begin(), type.values->end());
  }
  std::erase_if(dims, [](const Dim& dim) { return dim.is_number(); });
  return dims;
}

/// The least size of `symbol`, from `size` up, at which `dim` reaches `extent`, if it ever does.
std::optional<int64_t> least_size(const Dim& dim, SymbolSizes sizes, const std::string& symbol,
                                  int64_t size, int64_t extent) {
  const auto reaches = [&](int64_t tried) {
    return sizes[symbol] = tried, extent_at(dim, sizes) >= extent;
  };
  if (dim.as_symbol()) return std::max(size, extent);
  int64_t low = size - 1;
  for (size = std::max<int64_t>(size, 1); !reaches(size); size *= 4) {
    if (size > 1 << 22) return std::nullopt;
    low = size;
  }
  while (size - low > 1) {
    const int64_t middle = std::midpoint(low, size);
    (reaches(middle) ? size : low) = middle;
  }
  return size;
}

/// Lists the extents that are broadcast against each other within `dim`, innermost first.
void collect_broadcasts(const Dim& dim, std::set<const polynomial::Atom*>& seen,
                        std::vector<std::array<Dim, 2>>& found) {
  constexpr auto kBroadcast = polynomial::Atom::Kind::broadcast;
  for (const polynomial::Term& term : polynomial::variable_terms(dim)) {
    for (const polynomial::AtomPtr& atom : term.factors) {
      if (!seen.insert(atom.get()).second) continue;
      std::array pair = {atom->a, atom->b};
      for (Dim& side : pair) {
        collect_broadcasts(side, seen, found);
        while (const polynomial::Atom* inner = polynomial::only(side, kBroadcast)) side = inner->a;
      }
      if (atom->kind == kBroadcast) found.push_back(pair);
    }
  }
}

bool is_empty(const Type& type) {
  return type.shape && std::ranges::count(*type.shape, Dim(0)) > 0;
}

}  // namespace

std::set<std::string> SizeSolver::leading_symbols() const {
  std::set<std::string> names;
  for (const Type& type : generator_.types()) {
    if (const auto name = type.rank() > 1 ? type.shape->front().as_symbol() : std::nullopt)
      names.insert(*name);
  }
  return names;
}

std::vector<std::string> SizeSolver::symbols() const {
  std::set<std::string> names;
  for (const Type& type : generator_.types()) type.collect_symbols(names);
  std::vector<std::string> ordered(names.begin(), names.end());
  const std::set<std::string> leading = leading_symbols();
  std::stable_partition(ordered.begin(), ordered.end(),
                        [&](const auto& name) { return !leading.contains(name); });
  return ordered;
}

/// Axes that share a name in the file are likely to fit at one size, even if they need not have it.
std::map<std::string, std::string> SizeSolver::declared_names() const {
  std::map<std::string, std::string> names;
  for (const ValueId id : program_.region().inputs) {
    const Value& input = program_.graph()[id];
    if (!input.declared || !input.type.shape || input.declared->rank() != input.type.rank())
      continue;
    for (size_t axis = 0; axis < input.type.shape->size(); ++axis) {
      const std::optional<std::string> symbol = (*input.type.shape)[axis].as_symbol();
      if (symbol && is_anonymous(*symbol))
        names.emplace(*symbol, (*input.declared->shape)[axis].as_symbol().value_or(*symbol));
    }
  }
  return names;
}

SymbolSizes SizeSolver::distinct(int64_t factor, int64_t offset) const {
  constexpr int64_t kDistinct[] = {2, 3, 5, 7, 4, 6, 9, 8};
  const std::vector<std::string> names = symbols();
  if (names.empty()) return {};
  const std::set<std::string> leading = leading_symbols();
  std::map<std::string, std::string> in_file = declared_names();
  SymbolSizes sizes, by_name;
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    const int64_t small = kDistinct[by_name.size() % std::size(kDistinct)];
    const int64_t size = small * factor + offset;
    const std::string& declared = in_file.emplace(*name, *name).first->second;
    sizes[*name] = by_name.emplace(declared, leading.contains(*name) ? std::min(small, size) : size)
                       .first->second;
  }
  return sizes;
}

std::vector<SymbolSizes> SizeSolver::guesses() const {
  constexpr size_t kMostLengths = 4;
  const SymbolSizes small = distinct();
  const std::set<std::string> leading = leading_symbols();
  std::set<int64_t> lengths;
  for (const auto& [name, size] : small) {
    if (!leading.contains(name) && lengths.size() < kMostLengths) lengths.insert(size);
  }
  std::vector<SymbolSizes> all = {declared()};
  // A mask covers the past and the new tokens.
  const int64_t sum = std::reduce(lengths.begin(), lengths.end());
  for (auto length = lengths.begin(); lengths.size() > 2 && length != lengths.end(); ++length) {
    for (auto& [name, size] : all.emplace_back(small)) size = size == *length ? sum - size : size;
  }
  all.insert(all.end(), {distinct(1, 8), distinct(0, 2), distinct(32), distinct(0, 1)});
  // A signal must be long, beside batches that must be equal.
  for (const int64_t samples : {256, 4096}) {
    for (const int64_t length : lengths) {
      for (auto& [name, size] : all.emplace_back(small)) size = size == length ? samples : 1;
    }
  }
  all.push_back(distinct(0, 224));
  return all;
}

SymbolSizes SizeSolver::declared() const {
  SymbolSizes sizes = distinct();
  for (size_t i = 0; i < program_.graph().value_slots(); ++i) {
    const Value& value = program_.graph()[static_cast<ValueId>(i)];
    if (!value.declared || !value.type.shape || value.declared->rank() != value.type.rank())
      continue;
    for (size_t axis = 0; axis < value.type.shape->size(); ++axis) {
      const auto symbol = (*value.type.shape)[axis].as_symbol();
      const auto size = (*value.declared->shape)[axis].as_number();
      if (symbol && size > 0 && sizes.contains(*symbol)) sizes[*symbol] = *size;
    }
  }
  return sizes;
}

int64_t SizeSolver::scant_extents(const SymbolSizes& sizes) const {
  int64_t count = 0;
  for (const Dim& dim : dynamic_dims(generator_.types(), false))
    count += std::clamp<int64_t>(std::min<int64_t>(dim.highest(), 2) - extent_at(dim, sizes), 0, 2);
  return count;
}

/// How many nodes fit before one does not, or below 0 if the inputs' own extents do not.
int64_t SizeSolver::progress(const SymbolSizes& sizes) {
  if (!generator_.shapes({sizes})) return -scant_extents(sizes) - 1;
  Graph& graph = *copy_;
  const Graph::Transaction undone(graph);
  for (size_t i = 0; i < generator_.types().size(); ++i)
    graph.edit(graph.inputs()[i]).type = generator_.types()[i].substitute(sizes);
  int64_t fitting = 0;
  for (const NodeId id : nodes_) {
    const auto forget = [&](NodeId node) {
      for (const ValueId output : graph[node].outputs) graph.edit(output).type = {};
    };
    if (graph[id].outputs.empty()) continue;
    const Type general = graph[graph[id].outputs.front()].type;
    --inferences_left_;
    if (!try_infer_node(graph, id, forget)) break;
    // Inference gives no shape for what only some runtimes accept, such as too large a window.
    const Type& sized = graph[graph[id].outputs.front()].type;
    if ((general.shape && !sized.shape) || (!is_empty(general) && is_empty(sized))) break;
    ++fitting;
  }
  return fitting;
}

/// A symbol may have to equal another or an extent of the region, to be a multiple of something, or
/// to be large enough for a chain of strides.
std::vector<int64_t> SizeSolver::candidates(const SymbolSizes& sizes,
                                            const std::string& symbol) const {
  constexpr int64_t kNear = 32, kLargest = 1 << 20;
  std::set<int64_t> found = features_.constant_extents;
  found.insert(features_.integers.begin(), features_.integers.end());
  for (const auto& [name, size] : sizes) found.insert({size, 2 * size});
  for (const Type& type : generator_.types()) {
    for (const Dim& dim : *type.shape) found.insert(extent_at(dim, sizes));
  }
  for (int64_t step = 1; step <= kNear; ++step) found.insert(sizes.at(symbol) + step);
  for (int64_t size = kNear; size <= kLargest; size *= 2) found.insert({size, size + size / 2});
  std::vector<int64_t> ordered(found.upper_bound(1), found.upper_bound(kLargest));
  ordered.push_back(1);
  return ordered;
}

SymbolSizes SizeSolver::solve(SymbolSizes sizes) {
  if (sizes.empty()) return sizes;
  if (!copy_) {
    copy_ = extract(program_.graph(), program_.region().inputs, program_.region().outputs);
    nodes_ = order(*copy_);
  }
  inferences_left_ = 4096 + 16 * std::ssize(nodes_);
  const auto score = [&](const SymbolSizes& at) {
    return std::pair(progress(at), -scant_extents(at));
  };
  const std::pair<int64_t, int64_t> goal = {std::ssize(nodes_), 0};
  auto best = score(sizes = balanced(std::move(sizes)));
  for (bool improved = true; improved;) {
    improved = false;
    for (const std::string& symbol : symbols()) {
      for (const int64_t size : candidates(sizes, symbol)) {
        if (best == goal || (inferences_left_ -= 8) < 0) return sizes;
        SymbolSizes changed = sizes;
        changed[symbol] = size;
        changed = balanced(std::move(changed), symbol);
        const auto reached = score(changed);
        if (reached <= best) continue;
        std::tie(best, sizes, improved) = std::tuple(reached, changed, true);
      }
    }
  }
  return sizes;
}

SymbolSizes SizeSolver::balanced(SymbolSizes sizes, const std::string& fixed) const {
  if (sizes.size() < 2) return sizes;
  if (!broadcasts_) {
    std::set<const polynomial::Atom*> seen;
    Dims dims = dynamic_dims(generator_.types(), true);
    for (const NodeId id : program_.nodes()) {
      for (const ValueId output : program_.graph()[id].outputs)
        std::ranges::copy(program_.graph()[output].type.shape.value_or(Dims()),
                          std::back_inserter(dims));
    }
    broadcasts_.emplace();
    for (const Dim& dim : dims) collect_broadcasts(dim, seen, *broadcasts_);
  }
  std::set<std::string> settled = {fixed};
  const auto free_symbol = [&](const Dim& dim) {
    std::set<std::string> names;
    dim.collect_symbols(names);
    const auto found = std::ranges::find_if(
        names, [&](const auto& name) { return sizes.contains(name) && !settled.contains(name); });
    return found == names.end() ? "" : *found;
  };
  // What is settled spreads along the pairs. Where it does not reach, the next pair starts anew.
  for (std::vector<std::array<Dim, 2>> pairs = *broadcasts_; !pairs.empty();) {
    auto next = std::ranges::find_if(pairs, [&](const auto& pair) {
      return free_symbol(pair[0]).empty() || free_symbol(pair[1]).empty();
    });
    auto [kept, changed] = *(next = next == pairs.end() ? pairs.begin() : next);
    pairs.erase(next);
    if (free_symbol(changed).empty() ||
        (!free_symbol(kept).empty() && kept.as_symbol() && !changed.as_symbol()))
      std::swap(kept, changed);
    const std::string symbol = free_symbol(changed);
    const int64_t extent = extent_at(kept, sizes);
    if (!symbol.empty() && (extent > 1 || (extent == 0 && !fixed.empty())) &&
        extent != extent_at(changed, sizes))
      sizes[symbol] =
          extent == 0 ? 0 : least_size(changed, sizes, symbol, 1, extent).value_or(sizes[symbol]);
    kept.collect_symbols(settled);
    changed.collect_symbols(settled);
  }
  return sizes;
}

bool SizeSolver::broadcasts_dynamic_axis(const SymbolSizes& sizes) const {
  // It may have happened before the region.
  if (balanced(sizes) != sizes) return true;
  const Graph& graph = program_.graph();
  for (const NodeId id : program_.nodes()) {
    const Node& node = graph[id];
    if (node.op != "MatMul" && node.op != "Expand" && !has_trait(node, Trait::elementwise))
      continue;
    const Type& result = graph[node.outputs.front()].type;
    for (const ValueId input : operands(graph, id)) {
      const Type& type = graph[input].type;
      for (int64_t axis = node.op == "MatMul" ? -3 : -1; axis >= -type.rank().value_or(0); --axis) {
        const Dim extent = extent_of(type, axis);
        if (!extent.is_number() && extent_at(extent, sizes) == 1 &&
            extent_at(extent_of(result, axis), sizes) != 1)
          return true;
      }
    }
  }
  return false;
}

int64_t SizeSolver::size_reaching(const SymbolSizes& sizes, const std::string& symbol,
                                  int64_t extent) const {
  int64_t size = extent;
  for (const Dim& dim : dynamic_dims(generator_.types(), true)) {
    std::set<std::string> names;
    dim.collect_symbols(names);
    if (names.size() == 1 && names.contains(symbol))
      size = least_size(dim, sizes, symbol, size, extent).value_or(size);
  }
  return size;
}

std::map<int64_t, int64_t> SizeSolver::shrunk_extents() const {
  constexpr int64_t kLeast = 5;
  std::map<int64_t, int64_t> shrunk;
  int64_t divisor = 0;
  for (const Type& type : generator_.types()) {
    for (const Dim& dim : *type.shape) {
      const int64_t extent = dim.as_number().value_or(0);
      if (extent < 2 * kLeast || features_.constant_extents.contains(extent) ||
          features_.integers.contains(extent))
        continue;
      shrunk[extent] = 0;
      divisor = std::gcd(divisor, extent);
    }
  }
  // Extents that have a common factor keep their ratios, as strides may need.
  int64_t factor = shrunk.size() < 2 ? 1 : std::min(divisor, shrunk.begin()->first / kLeast);
  while (factor > 1 && divisor % factor != 0) --factor;
  int64_t next = kLeast;
  for (auto& [extent, smaller] : shrunk) smaller = factor > 1 ? extent / factor : next++;
  return shrunk;
}

double SizeSolver::computed_elements(const SymbolSizes& sizes) const {
  const auto elements = [&](const Type& type) {
    double count = 1;
    for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis)
      count *= static_cast<double>(std::max<int64_t>(extent_at((*type.shape)[axis], sizes), 1));
    return count;
  };
  double total = 0;
  for (const Type& type : generator_.types()) total += elements(type);
  for (const NodeId id : program_.nodes()) {
    for (const ValueId output : program_.graph()[id].outputs)
      total += elements(program_.graph()[output].type);
  }
  return total;
}

}  // namespace tenon
