#pragma once

#include <unordered_set>

#include "engine/symbolic/knowledge.h"
#include "engine/symbolic/solver.h"

namespace tenon::symbolic {

/// Ends a path whose assumptions cannot all hold, or which is outside what is being proved.
struct Pruned {};

/// Ends a path on which something that must hold could not be shown.
struct Unproved {
  std::string what;
  /// Holds where it fails.
  Formula violation;
};

class Explorer;

/// One way through the choices of a symbolic run, with all that it assumes.
class Path {
 public:
  explicit Path(Explorer& explorer);
  Path(const Path&) = delete;
  Path& operator=(const Path&) = delete;
  ~Path();

  /// Each number below `count`, on a path of its own.
  size_t choose(size_t count);
  /// Each truth that the formula can have, which is then assumed.
  bool decide(const Formula& formula);
  /// Each value from `least` to `most` that the integer can have, and nothing for all others.
  std::optional<int64_t> enumerate(const Poly& integer, int64_t least, int64_t most);
  void assume(const Formula& formula);

  /// A condition for being well formed. It is assumed of an original, and must be proved of a
  /// replacement; see `is_proving`.
  void require(const Formula& condition, std::string_view what);
  /// `a / b` for a positive `b`, where it is required that nothing remains.
  Poly exact_quotient(const Poly& a, const Poly& b, std::string_view what);
  /// The same, if that shows without a solver.
  std::optional<Poly> known_quotient(const Poly& a, const Poly& b);

  /// True only if it follows from the assumptions and the open scopes. `holds` asks in linear
  /// arithmetic, and `proves` goes on to exact arithmetic.
  bool holds(const Formula& formula);
  bool proves(const Formula& formula);
  /// Whether the assumptions contradict each other in linear arithmetic.
  bool is_contradictory();
  /// The formula, or the truth that it must have.
  Formula resolved(const Formula& formula);
  /// As `floor_div`, and simpler where the remainder is known to be small.
  Poly divide(const Poly& a, const Poly& b);
  /// Tells the solver something that is true within the open scopes, by the meaning of an op.
  void add_law(const Formula& law);
  /// The same for what is true outside them too.
  void add_instance(const Formula& instance);

  /// Assumes each equality among the extents, and with 1, that follows. Says whether any was new.
  bool learn_equal_extents();

  Poly simplified(const Poly& number);
  Formula simplified(const Formula& formula);
  Poly fresh(std::string name, Sort sort);
  Formula fresh_flag();
  /// The extent of a new tensor.
  Poly fresh_extent();
  /// One that no earlier call gave for this name. Counting by name makes paths share their terms.
  int next_number(const std::string& name) { return ++numbers_[name]; }

  /// Null if the solver finds none.
  Solution solve(const Formula& formula);

  /// While one lives, questions are asked only of the cases where its condition holds.
  class Scope {
   public:
    explicit Scope(const Formula& condition);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Formula outer_;
  };
  const Formula& scope() const { return scope_; }
  /// A bit for each index of the reductions that are being worked out.
  uint64_t loops_in_use() const { return (uint64_t{1} << loop_count) - 1; }
  int loop_count = 0;
  /// The reductions so far, which later ones may prove equal to.
  std::vector<Ref> reductions;

  /// Whether `require` must prove its condition, and may not assume it.
  bool is_proving = false;
  /// While it is set, the solver is neither asked nor told any law.
  bool is_syntactic = false;
  /// No tensor of the original has more axes, and no list of operands more items.
  int64_t rank_limit = 0;
  /// Prunes the path if this rank or length is past the limit.
  void reach(int64_t rank);
  void reach_length(int64_t length);
  bool has_lists = false;
  /// The paths that stay within this rank are done with.
  int64_t rank_done = -1;
  /// The least `rank_limit` at which this path exists.
  int64_t rank_reached = 0;
  /// The extents of the original's tensors.
  Polys extents;
  /// If not empty, the path goes through something that is not modelled, and proves nothing.
  std::string unmodelled;

 private:
  void tell(const Formula& formula);
  Formulas premises();
  bool refutes(const Formula& claim, Solver::Arithmetic arithmetic);
  bool is_unconstrained(const Formula& formula) const;

  Explorer& explorer_;
  Knowledge knowledge_;
  Formula scope_;
  std::unordered_map<std::string, int> numbers_;
  Formulas laws_;
  /// The unknowns that some assumption relates to others.
  std::unordered_set<Ref> related_;
  std::unordered_set<Ref> told_, proved_, unproved_;
  int decisions_ = 0;
  Path* outer_;
};

/// The one that this thread is on.
Path& path();

/// Runs a function once for each path through its choices, depth first. Each run starts anew and
/// repeats the earlier choices, for which the solver's answers are remembered.
class Explorer {
 public:
  /// Runs `body` until no path is left, `body` gives false, or the effort passes `budget`. Says
  /// whether no path is left.
  bool explore(const std::function<bool()>& body, int64_t budget);

  /// The paths and the solver's steps so far, in units of about equal time.
  int64_t effort() const;

 private:
  friend class Path;

  struct Choice {
    size_t taken, count, answers;
  };

  size_t choose(size_t count);
  Formula answer(kernels::FunctionRef<Formula()> ask);
  bool advance();

  Solver solver_;
  std::vector<Choice> choices_;
  Formulas answers_;
  size_t position_ = 0, answered_ = 0;
  int64_t steps_ = 0;
};

}  // namespace tenon::symbolic
