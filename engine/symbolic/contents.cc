#include "engine/symbolic/contents.h"

#include <algorithm>
#include <bit>

#include "engine/support/assume.h"

namespace tenon::symbolic {
namespace {

thread_local Contents* current_contents = nullptr;

Index placeholder_index(size_t rank) {
  Index index;
  for (size_t axis = 0; axis < rank; ++axis)
    index.push_back(variable("placeholder", {static_cast<int>(axis)}, kNatural));
  return index;
}

/// Works out a term at an index of which nothing is known, so without the solver.
template <class Term>
auto syntactically(const Index& index, const Term& term) {
  uint64_t loops = 0;
  for (const Poly& position : index) loops |= position.node()->loops;
  const Assume quiet(path().is_syntactic, true);
  const Assume reserved(path().loop_count,
                        std::max(path().loop_count, static_cast<int>(std::bit_width(loops))));
  return term(index);
}

std::vector<Ref> reads_in(Ref term) {
  std::vector<Ref> reads;
  any_part(term, [&](Ref node) {
    if (node->kind == TermNode::Kind::read && std::ranges::count(reads, node) == 0)
      reads.push_back(node);
    return false;
  });
  return reads;
}

/// The index for which `general`, a read at placeholders, comes closest to being `actual`.
Index index_matching(Ref general, Ref actual, const Index& placeholders) {
  Index index(placeholders.size(), 0);
  for (size_t axis = 0; axis < placeholders.size(); ++axis) {
    const auto is_it = [&](Ref node) { return node == placeholders[axis].as_atom(); };
    for (size_t i = 0; i < general->children.size(); ++i) {
      const Poly position(general->children[i]), offset = position - placeholders[axis];
      if (!any_part(position.node(), is_it)) continue;
      index[axis] = Poly(actual->children[i]) - (any_part(offset.node(), is_it) ? 0 : offset);
    }
  }
  return index;
}

}  // namespace

Contents& contents() { return *current_contents; }

Contents::Contents() : outer_(std::exchange(current_contents, this)) {}
Contents::~Contents() { current_contents = outer_; }

Poly Contents::read(Unknowns& tensor, const Index& index) {
  if (!tensor.sort) {
    dtypes_.emplace(tensor.name, tensor.dtype);
    tensor.is_boolean = tensor.dtype.is_surely_in(only(DType::boolean));
    tensor.sort = tensor.dtype.is_surely_in(kIntegers) ? kInteger : kReal;
  }
  Index simple;
  for (const Poly& position : index) simple.push_back(path().simplified(position));
  const Poly atom = atom_of(TermNode::Kind::read, *tensor.sort, simple, tensor.name);
  const auto as_element = [&](const Poly& value) {
    return path().simplified(tensor.is_boolean ? one_if(value != 0) : value);
  };
  if (path().is_syntactic || !path().simplified(atom).is(atom)) return as_element(atom);
  if (!is_unknown(atom.as_atom())) path().add_law(is_inside(simple, tensor.shape));
  if (!tensor.is_boolean && tensor.dtype.is_surely_in(only(DType::boolean)))
    path().add_law(atom == 0 || atom == 1);
  return as_element(earlier_twin(atom));
}

void Contents::state_ranges() {
  for (const Poly& extent : path().extents) path().add_instance(extent <= INT64_MAX);
  for (const Ref read : reads_) {
    const DTypeVariable& dtype = dtypes_.at(read->name);
    if (!dtype.is_surely_in(kIntegers)) continue;
    const auto [lowest, highest] = range_of(dtype.candidates());
    const Poly element(read);
    path().add_instance(element >= lowest && element <= highest && element == floor_of(element));
  }
}

Poly Contents::earlier_twin(const Poly& element) {
  const Ref atom = element.as_atom();
  const bool is_new = std::ranges::count(reads_, atom) == 0;
  if (is_new) reads_.push_back(atom);
  const bool has_facts = has_facts_on(atom->name);
  if (has_facts) {
    instantiate_facts();
    if (path().holds(element == 0 || element == 1)) {
      if (path().holds(element == 0)) return 0;
      if (path().holds(element == 1)) return 1;
    }
  }
  for (size_t i = 0; reads_[i] != atom; ++i) {
    const Ref other = reads_[i];
    if ((other->loops & ~atom->loops) != 0) continue;
    const auto index_of = [](Ref read) {
      return Polys(read->children.begin(), read->children.end());
    };
    const bool is_twin =
        other->name == atom->name
            ? path().holds(all_equal(index_of(other), index_of(atom)))
            : has_facts && has_facts_on(other->name) && path().holds(Poly(other) == element);
    if (is_twin) return Poly(other);
  }
  return element;
}

bool Contents::has_facts_on(const std::string& tensor) const {
  return std::ranges::any_of(facts_,
                             [&](const Fact& fact) { return fact.tensors.contains(tensor); });
}

void Contents::add_fact(Polys shape, std::function<Formula(const Index&)> claim) {
  const Formula general = path().simplified(syntactically(placeholder_index(shape.size()), claim));
  if (general.is(true)) return;
  Fact fact{std::move(shape), std::move(claim)};
  for (const Ref read : reads_in(general.node())) fact.tensors.insert(read->name);
  const Index origin(fact.shape.size(), 0);
  path().add_instance(implies(is_inside(origin, fact.shape), syntactically(origin, fact.claim)));
  facts_.push_back(std::move(fact));
}

std::vector<Index> Contents::likely_indices(const Polys& shape,
                                            kernels::FunctionRef<Ref(const Index&)> term,
                                            bool widely) {
  const Index placeholders = placeholder_index(shape.size());
  const std::vector<Ref> general = reads_in(syntactically(placeholders, term));
  std::vector<Index> found;
  const auto add_broadcast = [&](const Index& index) {
    if (!widely || index.size() < shape.size()) return;
    Index& own = found.emplace_back(index.end() - std::ssize(shape), index.end());
    for (size_t axis = 0; axis < shape.size(); ++axis)
      own[axis] = path().simplified(if_then_else(shape[axis] == 1, Poly(0), own[axis]));
  };
  std::ranges::for_each(goals_, add_broadcast);
  for (const Ref actual : reads_) {
    for (const Ref read : general) {
      if (read->name == actual->name) found.push_back(index_matching(read, actual, placeholders));
    }
    add_broadcast(Index(actual->children.begin(), actual->children.end()));
  }
  return found;
}

void Contents::instantiate_facts(bool widely) {
  if (path().is_syntactic) return;
  for (Fact& fact : facts_) {
    if (std::exchange(fact.reads_seen, reads_.size()) == reads_.size() && !widely) continue;
    const auto term = [&](const Index& index) { return fact.claim(index).node(); };
    for (const Index& index : likely_indices(fact.shape, term, widely)) {
      std::vector<uint32_t> key;
      for (const Poly& position : index) key.push_back(position.node()->id);
      if (fact.instances.insert(std::move(key)).second)
        path().add_instance(
            implies(is_inside(index, fact.shape), syntactically(index, fact.claim)));
    }
  }
}

}  // namespace tenon::symbolic
