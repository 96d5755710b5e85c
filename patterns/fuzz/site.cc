#include "patterns/fuzz/site.h"

#include <algorithm>
#include <cmath>

#include "engine/ops/decomposition/stated_shapes.h"
#include "engine/ops/function.h"

namespace tenon::fuzzer {
namespace {

bool is_listed(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

/// The shape that both broadcast to, if they do.
Shape joint_shape(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  std::transform(b.rbegin(), b.rend(), a.rbegin(), a.rbegin(),
                 [](int64_t x, int64_t y) { return y == 1 ? x : y; });
  return a;
}

}  // namespace

Site::Site(TestCase& test_case, size_t step, const Instance& instance, BiasedRandom& random)
    : OperandDraw(test_case.steps[step].node, random),
      test_case_(test_case),
      step_(test_case.steps[step]),
      instance_(instance),
      rule_(draw_rule_of(step_.node)) {
  schema_ = find_schema(instance.graph, step_.node);
}

void Site::choose() {
  const OpDefinition* definition = find_definition(instance_.graph, step_.node);
  if (rule_.propose) {
    rule_.propose(*this);
  } else if (definition && definition->decomposition) {
    decomposition::draw_stated_shapes(*this, definition->decomposition.script(*schema_), *schema_);
  }
  choose_remaining_operands();
  if (!schema_) return choose_declared_attributes();
  for (const auto& [name, schema] : schema_->attributes) {
    if (is_open(name)) choose_attribute(name, schema);
  }
}

/// They broadcast, as most ops' operands do. Inputs go first, so that constants adapt to them.
void Site::choose_remaining_operands() {
  std::optional<Shape> joint;
  const auto join = [&](const Shape& shape) {
    joint = joint_shape(joint.value_or(Shape()), shape);
  };
  for (size_t i = 0; i < input_count(); ++i) {
    if (const std::optional<Shape> shape = known(i)) join(*shape);
  }
  for (const bool constants : {false, true}) {
    for (size_t i = 0; i < input_count(); ++i) {
      const Leaf* leaf = open_leaf(i);
      if (!leaf || leaf->constant != constants) continue;
      join(!joint ? data(i)
                  : operand(i, !constants && random.chance(0.4) ? *joint : random.partner(*joint)));
    }
  }
}

void Site::choose_attribute(const std::string& name, const AttributeSchema& schema) {
  using Kind = AttributeSchema::Kind;
  const bool names_dtype = name == "to" || name == "dtype" || name == "output_datatype";
  std::optional<Attribute> value;
  if (name == "axis") {
    value = random.axis(std::ssize(known(0).value_or(Shape())));
  } else if (names_dtype) {
    const DType dtype =
        random.chance(0.2) ? test_case_.dtype : random.dtype(schema_->outputs[0].allowed[0]);
    value = static_cast<int64_t>(dtype);
  } else if (name == "stash_type") {
    value = static_cast<int64_t>(DType::float32);
  } else if (name == "epsilon") {
    value = random.one_of({1e-5F, 1e-12F, 1e-3F, 0.1F, 1.0F});
  } else if (schema.kind == Kind::real) {
    value = static_cast<float>(random.chance(0.5) ? random.special() : random.uniform(-1, 3));
  } else if (schema.kind == Kind::integer && (schema.fallback || schema.required)) {
    value = random.integer(0, 1) + int64_t{schema.required};
  }
  decide(name, schema.required || random.chance(0.5) ? value : std::nullopt);
}

void Site::choose_declared_attributes() {
  const Function* function = callee(instance_.graph, step_.node);
  for (size_t i = 0; function && i < function->parameters.size(); ++i) {
    const std::string& name = function->parameters[i];
    const auto fallback = function->defaults.find(name);
    if (fallback == function->defaults.end()) {
      set(name, static_cast<float>(random.special()));
    } else if (std::holds_alternative<float>(fallback->second)) {
      offer(name, static_cast<float>(random.special()));
    } else if (std::holds_alternative<int64_t>(fallback->second)) {
      offer(name, random.integer(-1, 2));
    }
  }
}

Leaf* Site::open_leaf(size_t i) const {
  if (!has(i) || !step_.inputs[i].is_leaf()) return nullptr;
  Leaf& leaf = test_case_.leaves[step_.inputs[i].index];
  return leaf.open ? &leaf : nullptr;
}

std::optional<Shape> Site::known(size_t i) const {
  if (!has(i) || open_leaf(i)) return std::nullopt;
  const Wire wire = step_.inputs[i];
  if (wire.is_leaf()) return test_case_.leaves[wire.index].data.shape();
  Shape shape;
  for (const Dim& extent : instance_.graph[instance_[wire]].type.shape.value_or(Dims()))
    shape.push_back(extent.as_number().value_or(1));
  return shape;
}

DType Site::dtype_of(size_t i) const {
  if (!has(i) || open_leaf(i)) return DType::undefined;
  const Wire wire = step_.inputs[i];
  return wire.is_leaf() ? test_case_.leaves[wire.index].data.dtype()
                        : instance_.graph[instance_[wire]].type.dtype;
}

DType Site::choose_dtype(size_t i) {
  const PatternNode* constraint = open_leaf(i)->constraint;
  const Parameter* parameter = schema_ ? schema_->input(i) : nullptr;
  for (size_t other = 0; parameter && other < input_count(); ++other) {
    const Parameter* peer = schema_->input(other);
    if (peer && peer->type_variable == parameter->type_variable && is_computable(dtype_of(other)))
      return dtype_of(other);
  }
  DType wish = test_case_.dtype;
  if (constraint && !constraint->dtypes.empty()) wish = random.pick(constraint->dtypes);
  if (!is_computable(wish)) wish = DType::float32;
  if (!parameter || (parameter->allows(wish) && (i == 0 || constraint || random.chance(0.85))))
    return wish;
  const DType drawn = random.dtype(parameter->allowed.front());
  return drawn == DType::undefined ? wish : drawn;
}

Tensor Site::literal_for(const PatternNode& literal, DType dtype) {
  constexpr double kRounding = 1e-5;  // a tolerance up to this is for how exporters round
  if (literal.tolerance <= kRounding || random.chance(0.7)) return literal.value.cast(dtype);
  std::vector<double> elements = literal.value.to_doubles();
  for (double& element : elements) element *= 1 + literal.tolerance * random.one_of({-0.9, 0.9});
  return Tensor::from_doubles(dtype, literal.value.shape(), elements);
}

void Site::fill(size_t i, const Tensor& data, bool structural) {
  Leaf& leaf = *open_leaf(i);
  if (structural && leaf.either && !leaf.data) leaf.constant = random.chance(0.7);
  leaf.data = leaf.literal ? literal_for(*leaf.literal, data.dtype()) : data;
  leaf.structural = structural;
  leaf.open = false;
}

Shape Site::data(size_t i) {
  const Ranks ranks = rule_.ranks;
  Shape shape = test_case_.shape;
  if (const Leaf* leaf = open_leaf(i)) {
    const bool fits = std::ssize(shape) >= ranks.least && std::ssize(shape) <= ranks.most;
    // A leaf that has data was reopened because it did not do.
    if (!fits || random.chance(leaf->data ? 0.5 : 0.1))
      shape = random.shape(ranks.least, ranks.most);
  }
  shape = operand(i, std::move(shape));
  if (std::ssize(shape) < ranks.least) shape.resize(ranks.least, 1);
  return shape;
}

Shape Site::operand(size_t i, Shape shape, DType dtype) {
  constexpr int64_t kMaxElements = 1 << 13;
  const Leaf* leaf = open_leaf(i);
  if (!leaf) return known(i).value_or(shape);
  if (leaf->constraint && leaf->constraint->extents) {
    const auto& extents = *leaf->constraint->extents;
    shape.resize(extents.size(), random.extent());
    for (size_t axis = 0; axis < shape.size(); ++axis)
      shape[axis] = extents[axis].value_or(shape[axis]);
  }
  if (element_count(shape) > kMaxElements) std::ranges::fill(shape, 1);
  if (dtype == DType::undefined) dtype = choose_dtype(i);
  fill(i,
       leaf->data && leaf->data.size() > 0 ? retyped(stretched(leaf->data, shape), dtype)
       : leaf->constant                    ? random.constant(dtype, shape)
                                           : random.sample(dtype, shape),
       false);
  return *known(i);
}

void Site::positive(size_t i, Shape shape) {
  Leaf* leaf = open_leaf(i);
  operand(i, std::move(shape));
  if (!leaf || leaf->literal) return;
  std::vector<double> elements = leaf->data.to_doubles();
  for (double& element : elements) element = element == 0 ? 1 : std::abs(element);
  leaf->data = Tensor::from_doubles(leaf->data.dtype(), leaf->data.shape(), elements);
}

Shape Site::numbers(size_t i, Shape numbers, const std::optional<Shape>& shape) {
  if (open_leaf(i)) {
    const Parameter* parameter = schema_->input(i);
    DType dtype = choose_dtype(i);
    const auto is_peer = [&](const Parameter& other) {
      return &other < parameter && other.type_variable == parameter->type_variable;
    };
    if (parameter && parameter->allows(DType::int64) &&
        std::ranges::none_of(schema_->inputs, is_peer) && random.chance(0.8))
      dtype = DType::int64;
    fill(i, Tensor::from_ints(dtype, shape.value_or(Shape{std::ssize(numbers)}), numbers), true);
  }
  if (!has(i) || !step_.inputs[i].is_leaf()) return numbers;
  // Another step may have chosen it, for another purpose.
  const Tensor& held = test_case_.leaves[step_.inputs[i].index].data;
  return is_integer(held.dtype()) ? held.to_ints() : numbers;
}

void Site::reals(size_t i, const std::vector<double>& numbers, const std::optional<Shape>& shape) {
  if (!open_leaf(i)) return;
  const Shape vector = {std::ssize(numbers)};
  fill(i, Tensor::from_doubles(choose_dtype(i), shape.value_or(vector), numbers), true);
}

bool Site::is_open(const std::string& name) const {
  return (step_.open || step_.reopened == name) && !is_listed(decided_, name) &&
         !is_listed(step_.dictated, name) && !is_listed(step_.pinned, name);
}

void Site::decide(const std::string& name, std::optional<Attribute> value) {
  if (!is_open(name) || (schema_ && !schema_->attributes.contains(name))) return;
  decided_.push_back(name);
  if (value) {
    step_.node.attributes.insert_or_assign(name, std::move(*value));
  } else {
    step_.node.attributes.erase(name);
  }
}

}  // namespace tenon::fuzzer
