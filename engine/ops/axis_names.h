#pragma once

#include "engine/graph/graph.h"

// Exports call unrelated axes `seq` or `None`, and runtimes do not object. So a name that several
// axes of a model's inputs share is only a claim that they are equal.
namespace tenon {

bool has_shared_axis_names(const Graph& graph);

/// Two input axes of one name keep sharing it only if inference shows that the graph does not run
/// with two different sizes for them. Each class of such axes but the first of its name
/// gets a fresh symbol, and all types are inferred again. Says whether anything changed.
bool untie_axes(Graph& graph);

/// Unties the axes for its lifetime, and then gives the inputs their declared types back. The types
/// of computed values stay as they were inferred, so they repeat no false claim.
class UntiedAxes {
 public:
  explicit UntiedAxes(Graph& graph);
  UntiedAxes(const UntiedAxes&) = delete;
  UntiedAxes& operator=(const UntiedAxes&) = delete;
  ~UntiedAxes();

  bool any() const { return !declared_.empty(); }

 private:
  Graph& graph_;
  std::vector<std::pair<ValueId, Type>> declared_;
};

}  // namespace tenon
