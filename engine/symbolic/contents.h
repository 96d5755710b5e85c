#pragma once

#include <map>
#include <set>

#include "engine/symbolic/reduction.h"

namespace tenon::symbolic {

/// A tensor of the original whose elements are unknown.
struct Unknowns {
  std::string name;
  DTypeVariable dtype;
  Polys shape;
  /// Fixed when the first element is read.
  std::optional<Sort> sort;
  bool is_boolean = false;
};

/// What a path knows of the elements of tensors. A fact about all elements is passed to the solver
/// for just the indices at which elements have been read.
class Contents {
 public:
  Contents();
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;
  ~Contents();

  /// If it provably equals one that was read before, or 0 or 1, it is spelt as that.
  Poly read(Unknowns& tensor, const Index& index);

  /// Tells the solver that the elements read so far lie within their integer dtypes.
  void state_ranges();

  /// `claim` holds at every index within `shape`.
  void add_fact(Polys shape, std::function<Formula(const Index&)> claim);
  /// With `widely`, also at the indices of goals, and of reads that the facts do not mention.
  void instantiate_facts(bool widely = false);
  void add_goal(const Index& index) { goals_.push_back(index); }

  /// The indices within `shape` at which `term` is likely to meet the elements read so far. They
  /// are guesses, and may be out of range.
  std::vector<Index> likely_indices(const Polys& shape,
                                    kernels::FunctionRef<Ref(const Index&)> term, bool widely);

 private:
  struct Fact {
    Polys shape;
    std::function<Formula(const Index&)> claim;
    std::set<std::string> tensors;
    std::set<std::vector<uint32_t>> instances;
    size_t reads_seen = 0;
  };

  bool has_facts_on(const std::string& tensor) const;
  Poly earlier_twin(const Poly& element);

  std::vector<Ref> reads_;
  std::vector<Index> goals_;
  std::map<std::string, DTypeVariable> dtypes_;
  std::vector<Fact> facts_;
  Contents* outer_;
};

/// Those of the path that this thread is on.
Contents& contents();

}  // namespace tenon::symbolic
