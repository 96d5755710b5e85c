#include "patterns/prove/concrete.h"

#include "patterns/expression/functions.h"
#include "patterns/expression/operators.h"

namespace tenon::prover {
namespace {

template <class Work>
Term without_match(const Work& work) {
  struct Empty {
    Graph graph;
    Draft draft{graph, BlockId::main};
    Match match;
  };
  thread_local Empty empty;
  Context context(empty.match, empty.draft);
  try {
    return work(context);
  } catch (const Mistake& mistake) {
    misuse(mistake.message);
  } catch (const LimitExceeded& error) {
    throw Unmodelled{std::string("a rule past a limit: ") + error.what()};
  }
}

}  // namespace

std::optional<SymbolicTerm> concretely(std::string_view symbol, const SymbolicTerm& a,
                                       const SymbolicTerm& b) {
  const std::optional<Term> x = to_plain_term(a), y = to_plain_term(b);
  if (!x || !y) return std::nullopt;
  return from_term(
      without_match([&](Context& context) { return binary_operator(symbol)(context, *x, *y); }));
}

SymbolicTerm concrete_call(std::string_view function, const List& arguments) {
  return from_term(without_match([&](Context& context) {
    return builtins().find(function)->second.call(context, arguments);
  }));
}

std::vector<size_t> sliced_positions(size_t length, const List& bounds) {
  List all;
  for (size_t i = 0; i < length; ++i) all.emplace_back(Dim(static_cast<int64_t>(i)));
  const Term taken = without_match(
      [&](Context& context) { return slice(context, all, bounds[0], bounds[1], bounds[2]); });
  std::vector<size_t> positions;
  for (const Term& position : *taken.as<List>()) positions.push_back(position.as<Dim>()->number());
  return positions;
}

}  // namespace tenon::prover
