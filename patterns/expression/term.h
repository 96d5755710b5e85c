#pragma once

#include "engine/rewrite/draft.h"
#include "engine/support/error.h"
#include "patterns/match/match.h"

namespace tenon {

/// What cannot be worked out from types. It spreads through expressions, and no guard holds on it.
struct Unknown {};
/// An omitted input, or a part of the pattern that took no part in the match.
struct None {};

struct Real {
  double value;
  /// From a float attribute. What it is compared with is rounded to float32, so that alpha == 0.2.
  bool single = false;
};

/// A value of the graph, and the matched node that gives it, if any.
struct GraphValue {
  ValueId id;
  NodeId node = NodeId::none;
};

/// `node.attrs`; none for an optional op that was skipped.
struct NodeAttributes {
  NodeId node;
};

struct Term;
using List = std::vector<Term>;

/// The value of an expression. Integers are Dims, since they may be symbolic. An op is its name.
struct Term : std::variant<Unknown, None, bool, Dim, Real, std::string, List, Tensor, GraphValue,
                           NodeAttributes> {
  using variant::variant;

  template <class T>
  const T* as() const {
    return std::get_if<T>(static_cast<const variant*>(this));
  }
  template <class T>
  bool is() const {
    return as<T>() != nullptr;
  }
};

/// A misuse of the language that shows only at run time. It is rethrown as an Error with its place.
struct Mistake {
  std::string message;
};

template <class... Args>
[[noreturn]] void mistake(fmt::format_string<Args...> message, Args&&... args) {
  throw Mistake{fmt::format(message, std::forward<Args>(args)...)};
}

/// What the expressions of one rule see of one match.
class Context {
 public:
  Context(const Match& match, Draft& draft) : match(match), draft(draft), graph(draft.graph()) {}

  const Match& match;
  Draft& draft;
  const Graph& graph;
  /// The definitions that have been evaluated.
  std::vector<std::pair<const void*, Term>> remembered;

  /// In a cost: the extent that each dynamic axis is taken to have.
  std::optional<int64_t> dynamic_extent;

  /// Throws LimitExceeded once the expressions have done too much.
  void spend(int64_t steps);

  /// Empty unless the term is a tensor or a constant.
  Tensor constant(const Term& term) const;
  /// Nothing unless the term is a tensor or a value of the graph.
  std::optional<Type> type(const Term& term) const;
  DType dtype(const Term& term) const;

  /// A tensor as nested lists of numbers, as far as they are known. Other terms stay as they are.
  Term plain(const Term& term);
  /// As `plain`, where a tensor of one element is that number.
  Term scalar(const Term& term);
  /// Nothing if it is unknown. Throws Mistake for what has no items.
  std::optional<List> items(const Term& term);
  /// Nothing if it is unknown or symbolic.
  std::optional<int64_t> integer(const Term& term);
  std::optional<Dims> dims(const Term& term);
  Truth truth(const Term& term);

  /// For messages: "a list", or the value itself.
  std::string describe(const Term& term) const;

 private:
  int64_t steps_ = 0;
};

inline bool is_tensor_like(const Term& term) { return term.is<Tensor>() || term.is<GraphValue>(); }
inline Term to_term(Truth truth) { return truth ? Term(*truth) : Term(); }
inline Term to_term(const Dim& dim) { return dim.is_known() ? Term(dim) : Term(); }
Term to_term(const Dims& dims);
Term to_term(const Binding& binding);
Term to_term(const Attribute& attribute);

}  // namespace tenon
