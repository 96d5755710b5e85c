#include "engine/optimize/output_slices.h"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <boost/lexical_cast/try_lexical_convert.hpp>

#include "engine/ops/builder.h"
#include "engine/support/error.h"
#include "engine/support/place.h"
#include "engine/support/words.h"

namespace tenon {
namespace {

struct Subscript {
  std::vector<int64_t> starts, ends, axes, steps, dropped_axes;
  int64_t axis_count = 0;
};

std::vector<std::string> trimmed_parts(const std::string& text, const char* separator) {
  std::vector<std::string> parts;
  boost::split(parts, text, boost::is_any_of(separator));
  for (std::string& part : parts) boost::trim(part);
  return parts;
}

int64_t number_or(int64_t fallback, const std::string& word) {
  if (!word.empty() && !boost::conversion::try_lexical_convert(word, fallback))
    fail("'{}' is not an integer", word);
  return fallback;
}

Subscript parse_subscript(const std::string& text) {
  const std::vector<std::string> items = trimmed_parts(text, ",");
  if (std::ranges::count(items, "...") > 1) fail("'...' can stand only once");
  Subscript subscript;
  int64_t first_axis = 0;
  for (int64_t i = 0; i < std::ssize(items); ++i) {
    if (items[i] == "...") {
      first_axis = -std::ssize(items);
      continue;
    }
    ++subscript.axis_count;
    std::vector<std::string> words = trimmed_parts(items[i], ":");
    if (items[i].empty() || words.size() > 3) fail("expected an index, or START:STOP:STEP");
    const bool is_index = words.size() == 1;
    words.resize(3);
    const int64_t step = number_or(1, words[2]);
    if (step == 0) fail("a step cannot be 0");
    const int64_t start = number_or(step > 0 ? 0 : -1, words[0]);
    int64_t end = number_or(step > 0 ? INT64_MAX : INT64_MIN, words[1]);
    if (is_index && start != -1 && start != INT64_MAX) end = start + 1;
    if (is_index) subscript.dropped_axes.push_back(first_axis + i);
    if (start == 0 && end == INT64_MAX && step == 1) continue;
    subscript.starts.push_back(start);
    subscript.ends.push_back(end);
    subscript.axes.push_back(first_axis + i);
    subscript.steps.push_back(step);
  }
  return subscript;
}

void apply_subscript(Graph& graph, size_t port, const Subscript& subscript) {
  const ValueId whole = graph.outputs()[port];
  const Type type = graph[whole].type;
  if (type.kind != Type::Kind::tensor || type.rank().value_or(INT64_MAX) < subscript.axis_count)
    fail("the output is {}", to_string(type));
  if (subscript.axes.empty()) return;
  const auto is_namesake = [&](ValueId input) {
    return graph[input].name == graph[BlockId::main].ports[port].name;
  };
  if (std::ranges::any_of(graph.inputs(), is_namesake))
    fail("the output is an input too, and a part of it cannot keep that name");
  Builder build(graph);
  ValueId part = build.op("Slice", {whole, build.ints(subscript.starts), build.ints(subscript.ends),
                                    build.ints(subscript.axes), build.ints(subscript.steps)});
  const Dims kept = graph[part].type.shape.value_or(Dims());
  if (product(kept) == 0) fail("it leaves nothing of {}", to_string(type));
  if (!subscript.dropped_axes.empty())
    part = build.op("Squeeze", {part, build.ints(subscript.dropped_axes)});
  graph.set_input(graph[BlockId::main].sink, port, part);
  if (graph[whole].producer != NodeId::none) graph.edit(whole).name.clear();
  graph.edit_port(port).declared = {type.dtype, graph[part].type.shape};
}

}  // namespace

void slice_output(Graph& graph, const std::string& text) {
  const size_t open = text.rfind('[');
  if (open == std::string::npos || !text.ends_with(']'))
    fail("a slice is written as in 'logits[:, -1:]', not as '{}'", text);
  const std::string name = text.substr(0, open);
  std::vector<std::string> names;
  for (const Port& port : graph[BlockId::main].ports) names.push_back(port.name);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) fail("the graph has no output '{}'{}", name, suggestion(name, names));
  at_place([&] { return fmt::format("the slice '{}'", text); },
           [&] {
             apply_subscript(graph, found - names.begin(),
                             parse_subscript(text.substr(open + 1, text.size() - open - 2)));
           });
}

}  // namespace tenon
