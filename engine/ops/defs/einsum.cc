#include "engine/ops/defs/einsum.h"

#include <algorithm>
#include <utility>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/operand_draw.h"
#include "kernels/copy.h"

namespace tenon {
namespace {

/// A letter for each axis. The axes of an ellipsis are numbered up to -1, so they sort first.
using Labels = std::vector<int>;

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
  std::map<int, Dim> extents;
};

constexpr std::string_view kEllipsis = "...";

Labels term_labels(const Inference& call, std::string_view term, int64_t ellipsis_rank) {
  Labels labels;
  for (size_t i = 0, ellipsis = term.find(kEllipsis); i < term.size(); ++i) {
    if (i == ellipsis) {
      for (int64_t label = -ellipsis_rank; label < 0; ++label)
        labels.push_back(static_cast<int>(label));
      i += kEllipsis.size() - 1;
      continue;
    }
    const char c = term[i];
    call.require((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'), "its equation is malformed");
    labels.push_back(c);
  }
  return labels;
}

void add_einsum_operand(const Inference& call, std::string_view term, Equation& equation) {
  const size_t i = equation.inputs.size();
  const int64_t letters = std::ssize(term_labels(call, term, 0));
  const Labels& labels = equation.inputs.emplace_back(
      term_labels(call, term, call.type(i).rank().value_or(letters) - letters));
  const Dims shape = shape_of_rank(call, i, labels.size());
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    same_extent(shape[axis], shape[std::ranges::find(labels, labels[axis]) - labels.begin()]);
    Dim& extent = equation.extents.emplace(labels[axis], 1).first->second;
    extent = broadcast(extent, shape[axis]);
  }
}

int64_t label_uses(std::span<const Labels> terms, int label) {
  int64_t count = 0;
  for (const Labels& labels : terms) count += std::ranges::count(labels, label);
  return count;
}

/// Nothing if an ellipsis stands for an unknown number of axes.
std::optional<Equation> read_equation(const Inference& call) {
  std::string text = call.text("equation");
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::string_view rest = std::string_view(text).substr(0, arrow);
  call.require(std::ranges::count(rest, ',') + size_t{1} == call.input_count(),
               "its equation needs a term for each input");
  Equation equation;
  for (size_t i = 0; i < call.input_count(); ++i) {
    const std::string_view term = rest.substr(0, rest.find(','));
    if (!call.shape(i) && term.find(kEllipsis) != std::string_view::npos) return std::nullopt;
    add_einsum_operand(call, term, equation);
    rest.remove_prefix(std::min(term.size() + 1, rest.size()));
  }
  if (arrow == std::string::npos) {
    for (const auto& [label, extent] : equation.extents) {
      if (label < 0 || label_uses(equation.inputs, label) == 1) equation.output.push_back(label);
    }
    return equation;
  }
  const int lowest = equation.extents.empty() ? 0 : std::min(equation.extents.begin()->first, 0);
  equation.output = term_labels(call, std::string_view(text).substr(arrow + 2), -lowest);
  for (const int label : equation.output) {
    call.require(
        equation.extents.contains(label) && std::ranges::count(equation.output, label) == 1,
        "each label of its output must be an input's, and stand once");
  }
  return equation;
}

Dims labelled_extents(const Equation& equation, const Labels& labels) {
  Dims extents;
  for (const int label : labels) extents.push_back(equation.extents.at(label));
  return extents;
}

void infer_einsum(Inference& call) {
  if (const std::optional<Equation> equation = read_equation(call)) {
    call.output().shape = labelled_extents(*equation, equation->output);
  }
}

struct LabelledTensor {
  Tensor tensor;
  Labels labels;
};

/// The tensor with one axis for each group of labels. A label that it has twice takes the diagonal,
/// and one that it lacks repeats it.
Tensor grouped_axes(const LabelledTensor& x, const Equation& equation,
                    const std::vector<Labels>& groups) {
  const Shape& own = x.tensor.shape();
  const Shape own_strides = row_major_strides(own);
  Shape shape, strides, merged;
  for (const Labels& group : groups) {
    const Shape extents = *to_numbers(labelled_extents(equation, group));
    shape.insert(shape.end(), extents.begin(), extents.end());
    merged.push_back(element_count(extents));
    for (const int label : group) {
      int64_t& stride = strides.emplace_back();
      for (size_t axis = 0; axis < own.size(); ++axis) {
        if (x.labels[axis] == label && own[axis] != 1) stride += own_strides[axis];
      }
    }
  }
  const Tensor y = Tensor::uninitialized(x.tensor.dtype(), std::move(shape));
  if (y.size() > 0) kernels::strided_copy(x.tensor.in(), {0, strides}, y.out());
  return y.reshaped(std::move(merged));
}

/// Multiplies two operands as stacks of matrices, summing over the labels that no `later` term has.
LabelledTensor contract(const Evaluation& call, const Equation& equation, const LabelledTensor& a,
                        const LabelledTensor& b, std::span<const Labels> later) {
  Labels batch, rows, columns, summed;
  for (const auto& [label, extent] : equation.extents) {
    const bool in_a = std::ranges::count(a.labels, label) > 0,
               in_b = std::ranges::count(b.labels, label) > 0;
    if (!in_a && !in_b) continue;
    (label_uses(later, label) == 0 ? summed
     : !in_b                       ? rows
     : !in_a                       ? columns
                                   : batch)
        .push_back(label);
  }
  const Tensor result = call.apply("MatMul", {grouped_axes(a, equation, {batch, rows, summed}),
                                              grouped_axes(b, equation, {batch, summed, columns})});
  Labels labels = batch;
  labels.insert(labels.end(), rows.begin(), rows.end());
  labels.insert(labels.end(), columns.begin(), columns.end());
  return {result.reshaped(*to_numbers(labelled_extents(equation, labels))), labels};
}

void evaluate_einsum(Evaluation& call) {
  const Equation equation = *read_equation(call);
  std::vector<LabelledTensor> operands;
  for (size_t i = 0; i < call.input_count(); ++i) {
    operands.push_back({at_least_float32(call.input(i)), equation.inputs[i]});
  }
  if (operands.size() == 1) operands.push_back({Tensor::scalar(operands[0].tensor.dtype(), 1), {}});
  std::vector<Labels> terms = equation.inputs;
  terms.resize(operands.size());
  terms.push_back(equation.output);
  LabelledTensor total = operands.front();
  for (size_t i = 1; i < operands.size(); ++i) {
    total = contract(call, equation, total, operands[i], std::span(terms).subspan(i + 1));
  }
  set_converted(call, grouped_axes(total, equation, {equation.output}));
}

/// With the operands multiplied from left to right, as they are evaluated.
Dim einsum_multiply_adds(Inference& call) {
  const std::optional<Equation> equation = read_equation(call);
  if (!equation) return Dim::unknown();
  if (call.input_count() == 1) return 0;
  std::vector<Labels> terms = equation->inputs;
  terms.push_back(equation->output);
  Dim total = 0;
  for (size_t i = 1; i < call.input_count(); ++i) {
    Dim step = 1;
    for (const auto& [label, extent] : equation->extents) {
      const bool has_come = label_uses(std::span(terms).first(i + 1), label) > 0;
      if (has_come && (i == 1 || label_uses(std::span(terms).subspan(i), label) > 0))
        step = step * extent;
    }
    total = total + step;
  }
  return total;
}

void draw_einsum(OperandDraw& draw) {
  constexpr std::string_view kUnary[] = {"ij->ji", "ij->i", "ii->i", "ijk->kij", "ij->"};
  constexpr std::string_view kBinary[] = {"ij,jk->ik",    "ij,kj->ik", "bij,bjk->bik", "i,j->ij",
                                          "bij,bkj->bik", "ij,ij->ij", "ij,jk->ki",    "ij,j->i"};
  const std::string equation = draw.set(
      "equation",
      std::string(draw.input_count() == 1 ? draw.random.pick(kUnary) : draw.random.pick(kBinary)));
  std::map<char, int64_t> extents;
  size_t operand = 0;
  Shape shape;
  for (const char letter : equation.substr(0, equation.find('-')) + ",") {
    if (letter == ',') draw.operand(operand++, std::exchange(shape, {}));
    if (letter > '.')
      shape.push_back(extents.try_emplace(letter, draw.random.extent()).first->second);
  }
}

}  // namespace

std::optional<std::vector<std::vector<int>>> einsum_labels(const Graph& graph, NodeId id) {
  if (graph[id].qualified_op() != "Einsum") return std::nullopt;
  auto equation =
      refusable([&] { return read_equation(Inference(Call(graph, id))); }).value_or(std::nullopt);
  if (!equation) return std::nullopt;
  equation->inputs.push_back(equation->output);
  return equation->inputs;
}

void define_einsum(Registry& ops) {
  ops["Einsum"] = {infer_einsum, evaluate_einsum};
  ops["Einsum"].multiply_adds = einsum_multiply_adds;
  ops["Einsum"].draw = {draw_einsum};
}

}  // namespace tenon
