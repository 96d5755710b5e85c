#include "engine/interpreter/inputs.h"

#include <algorithm>
#include <cmath>

#include "engine/support/error.h"
#include "engine/support/words.h"
#include "kernels/compare.h"

namespace tenon {
namespace {

bool has_overflowed(const Tensor& given, const Tensor& converted) {
  return !kernels::all_finite(converted.in()) &&
         !std::ranges::equal(given.to_doubles(), converted.to_doubles(), [](double a, double b) {
           return std::isfinite(a) == std::isfinite(b);
         });
}

Tensor fit_dtype(const Value& input, Tensor tensor, const Notify& notify) {
  const DType from = tensor.dtype(), to = input.type.dtype;
  if (from == to || to == DType::undefined) return tensor;
  const bool narrows_floats = is_float(from) && is_float(to);
  if (narrows_floats || (is_integer(from) && is_integer(to))) {
    Tensor converted = tensor.cast(to);
    if (narrows_floats ? !has_overflowed(tensor, converted)
                       : converted.to_doubles() == tensor.to_doubles()) {
      if (notify) {
        notify(fmt::format("the input '{}' was converted from {} to {}", input.name, name_of(from),
                           name_of(to)));
      }
      return converted;
    }
  }
  fail("the input '{}' is {}, and the {} values given for it do not convert to that", input.name,
       name_of(to), name_of(from));
}

}  // namespace

void bind_symbols(const Type& type, const Shape& shape, SymbolSizes& sizes) {
  for (size_t axis = 0; type.rank() == std::ssize(shape) && axis < shape.size(); ++axis) {
    if (const auto symbol = (*type.shape)[axis].as_symbol()) sizes.emplace(*symbol, shape[axis]);
  }
}

void require_shape_fits(const Value& input, const Shape& shape) {
  const Type& type = input.type;
  const bool takes_tensor =
      type.kind == Type::Kind::tensor || type.kind == Type::Kind::optional_tensor;
  const auto fits = [](const Dim& dim, int64_t size) { return !dim.is_number() || dim == size; };
  if (!takes_tensor || (type.shape && !std::ranges::equal(*type.shape, shape, fits))) {
    fail("the input '{}' is {}, and cannot have the shape {}", input.name, to_string(type),
         to_string(shape));
  }
}

Tensor fit_input(const Value& input, Tensor tensor, const Notify& notify) {
  require_shape_fits(input, tensor.shape());
  return fit_dtype(input, std::move(tensor), notify);
}

ValueId input_named(const Graph& graph, std::string_view name) {
  for (const ValueId input : graph.inputs()) {
    if (graph[input].name == name) return input;
  }
  std::vector<std::string> names;
  for (const ValueId input : graph.inputs()) names.push_back(graph[input].name);
  fail("the graph has no input '{}'{}", name, suggestion(name, names));
}

std::vector<Datum> arrange_inputs(const Graph& graph, const NamedTensors& given,
                                  const Notify& notify) {
  for (const auto& [name, tensor] : given) input_named(graph, name);
  std::vector<Datum> data;
  for (const ValueId input : graph.inputs()) {
    const auto found = given.find(graph[input].name);
    data.push_back(found == given.end() ? Datum() : fit_input(graph[input], found->second, notify));
  }
  return data;
}

std::vector<Datum> with_defaults(const Graph& graph, std::vector<Datum> data) {
  for (size_t i = 0; i < data.size(); ++i) {
    const Value& input = graph[graph.inputs()[i]];
    if (!std::holds_alternative<std::monostate>(data[i])) continue;
    if (input.fallback) {
      data[i] = input.fallback;
    } else if (input.type.kind == Type::Kind::tensor || input.type.kind == Type::Kind::sequence) {
      fail("no value is given for the input '{}', {}", input.name, to_string(input.type));
    }
  }
  return data;
}

}  // namespace tenon
