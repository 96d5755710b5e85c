#include <fmt/format.h>

#include <algorithm>

#include "engine/support/assume.h"
#include "patterns/prove/form.h"

// The tensors of a form.
namespace tenon::prover {
namespace {

/// The constant that a pattern spells out, in any dtype that holds it.
Array literal_array(const PatternNode& literal) {
  Polys elements = elements_of(literal.value);
  const DTypeVariable dtype(dtypes_where(is_computable));
  for (Poly& element : elements) {
    if (literal.tolerance > 0) {
      const Poly near = path().fresh("near", kReal);
      path().assume(abs_of(near - element) <= abs_of(element) * Rational::near(literal.tolerance));
      element = near;
    } else if (!element.is_integer()) {
      dtype.restrict_to(kFloats);
    }
  }
  return array_of(dtype, literal.value.shape(), std::move(elements));
}

DTypeSet set_of(const std::vector<DType>& dtypes) {
  DTypeSet set = dtypes.empty() ? kAnyDType : 0;
  for (const DType dtype : dtypes) set |= only(dtype);
  return set;
}

}  // namespace

Array Form::unknown_leaf(const Cell& leaf) {
  std::optional<int64_t> rank;
  for (const PatternNode* demand : leaf.demands) {
    if (demand->value) return literal_array(*demand);
    if (demand->extents) rank = std::ssize(*demand->extents);
  }
  Polys shape(rank ? *rank : path().choose(path().rank_limit + 1));
  for (Poly& extent : shape) extent = path().fresh_extent();
  ArrayBody body = *unknown_array(leaf.name, {}, std::move(shape));
  body.is_constant = leaf.is_constant;
  return make_array(std::move(body));
}

const Array& Form::evaluate_cell(int id) {
  Cell& value = cells_[resolved(id)];
  if (value.array) return value.array;
  if (value.is_constant && value.is_computed) throw Pruned();
  const Assume original(path().is_proving, false);
  if (value.node == kNone) {
    value.array = unknown_leaf(value);
  } else {
    Node& node = nodes_[value.node];
    if (!node.application) {
      std::vector<Application::Input> inputs(node.inputs.size());
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (node.inputs[i] != kNone)
          inputs[i] = [this, input = node.inputs[i]] { return evaluate_cell(input); };
      }
      const Schema* schema = node.op.schema();
      node.application = std::make_shared<Application>(
          node.op, std::move(inputs),
          schema ? std::make_shared<AttributeValues>(*schema, node.wanted)
                 : std::make_shared<AttributeValues>(),
          Application::Outputs{node.outputs.rbegin()->first + 1, false});
      node.application->run();
    }
    // Only a Constant node gives a constant, and that op has no meaning.
    if (value.is_constant) throw Pruned();
    ArrayBody body = *node.application->output(value.output);
    body.is_constant = false;
    value.array = make_array(std::move(body));
    path().extents.insert(path().extents.end(), value.array->shape.begin(),
                          value.array->shape.end());
  }
  const Polys& shape = value.array->shape;
  path().reach(std::ssize(shape));
  for (const PatternNode* demand : value.demands) {
    value.array->dtype.restrict_to(set_of(demand->dtypes));
    if (demand->extents && demand->extents->size() != shape.size()) throw Pruned();
    for (size_t axis = 0; demand->extents && axis < shape.size(); ++axis) {
      if (const auto wanted = (*demand->extents)[axis]) path().assume(shape[axis] == *wanted);
    }
  }
  return value.array;
}

void Form::evaluate() {
  if (std::exchange(is_evaluated_, true)) return;
  for (const Node& node : nodes_) {
    for (const auto& output : node.outputs) evaluate_cell(output.second);
  }
  if (path().rank_reached <= path().rank_done) throw Pruned();
  assume_domain();
}

void Form::assume_domain() {
  const Domain& domain = rule_.domain;
  for (const Cell& value : cells_) {
    if (!value.array || value.same != kNone) continue;
    value.array->dtype.restrict_to(~kFloats | set_of(domain.dtypes));
    // An empty list of axes is no empty tensor.
    const bool may_be_list =
        value.array->rank() == 1 &&
        (!value.is_computed || !value.array->dtype.is_surely_in(~only(DType::int64)));
    if (domain.inputs.non_empty && !may_be_list) path().assume(product_of(value.array->shape) != 0);
  }
  if (domain.dtypes.empty() || roots_.size() > 1 || nodes_.empty()) return;
  const Node& root = nodes_.front();
  for (size_t i = 0; root.op.schema() && i < root.inputs.size(); ++i) {
    if (root.inputs[i] != kNone && is_data_operand(*root.op.schema()->input(i), domain.dtypes))
      cell(root.inputs[i]).array->dtype.restrict_to(set_of(domain.dtypes));
  }
}

const Array& Form::array(int id) {
  evaluate();
  return evaluate_cell(id);
}

Application& Form::application(int node) {
  evaluate();
  return *nodes_[node].application;
}

std::string Form::describe() const {
  const std::function<std::string(int)> text = [&](int id) -> std::string {
    if (id == kNone) return "None";
    const Cell& value = cell(id);
    if (value.node != kNone) {
      std::vector<std::string> inputs;
      for (const int input : nodes_[value.node].inputs) inputs.push_back(text(input));
      return fmt::format("{}({}){}", nodes_[value.node].op.name, fmt::join(inputs, ", "),
                         value.output == 0 ? "" : fmt::format("[{}]", value.output));
    }
    std::string name = value.name.empty() ? "_" : value.name;
    if (!value.array) return name;
    const DTypeVariable& dtype = value.array->dtype;
    const bool is_decided = dtype.is_surely(dtype.example());
    return fmt::format("{}: {}rank {}", name,
                       is_decided ? std::string(name_of(dtype.example())) + " of " : "",
                       value.array->rank());
  };
  return cells_.empty() ? "" : text(0);
}

}  // namespace tenon::prover
