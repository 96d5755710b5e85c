#include "engine/ops/meanings/application.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "engine/graph/order.h"
#include "engine/ops/function.h"
#include "engine/ops/meanings/decomposed.h"
#include "engine/ops/registry.h"

namespace tenon::symbolic {
namespace {

/// An axis that nothing constrains yet takes each position without a question to the solver.
bool is_free_axis(const Poly& axis) {
  return !path().is_proving && axis.as_atom() && is_unknown(axis.as_atom());
}

void assume_axis(const Poly& axis, int64_t position, int64_t rank) {
  path().assume(axis == position - rank * one_if(path().fresh_flag()));
}

std::vector<Application::Input> given_inputs(const std::vector<Array>& arrays) {
  std::vector<Application::Input> inputs(arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i]) inputs[i] = [array = arrays[i]] { return array; };
  }
  return inputs;
}

std::shared_ptr<AttributeValues> given_attributes(const Attributes& attributes) {
  auto values = std::make_shared<AttributeValues>();
  for (const auto& [name, value] : attributes) values->set(name, Setting::of(value));
  return values;
}

}  // namespace

const Schema* Op::schema() const {
  if (declared) return declared->schema.get();
  const Schema* found = nullptr;
  for (int at = opset; !found && at <= kOpset; ++at) found = find_schema(name, at);
  return found;
}

Application::Application(Op op, std::vector<Input> inputs,
                         std::shared_ptr<AttributeValues> attributes, Outputs outputs)
    : op_(std::move(op)),
      schema_(op_.schema()),
      definition_(op_.declared ? op_.declared->definition.get() : find_definition(op_.name)),
      inputs_(std::move(inputs)),
      attributes_(std::move(attributes)),
      outputs_(outputs) {
  while (!inputs_.empty() && !inputs_.back()) inputs_.pop_back();
  operands_.resize(inputs_.size());
}

void Application::run() {
  if (op_.declared && !schema_) {
    if (!op_.declared->parameters.empty()) throw Unmodelled{"the attributes of " + op()};
    path().require(
        inputs_.size() == op_.declared->body.inputs().size() && attributes_->names().empty(),
        op() + " has its inputs and attributes");
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!has_input(i)) throw Unmodelled{"an omitted input of " + op()};
      operands_[i] = inputs_[i]();
    }
    results_ = apply_graph(op_.declared->body, operands_);
    return;
  }
  if (!schema_ || !definition_ || !definition_->meaning) throw Unmodelled{"the op " + op()};
  bool has_arity = inputs_.size() >= schema_->min_inputs && schema_->output(outputs_.least - 1);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    has_arity &= schema_->input(i) &&
                 (has_input(i) || schema_->input(i)->arity == Parameter::Arity::optional);
  }
  path().require(has_arity, op() + " has its inputs and outputs");
  definition_->meaning(*this);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (has_input(i) && !operands_[i]) throw Unmodelled{fmt::format("input {} of {}", i, op())};
  }
  require_known_attributes();
}

void Application::require_known_attributes() {
  for (const std::string& name : attributes_->names()) {
    if (!schema_->attributes.contains(name)) {
      path().require(!has_attribute(name), fmt::format("{} takes the attribute {}", op(), name));
    } else if (!attributes_->is_accounted_for(name)) {
      const bool is_valid = !path().is_proving || attributes_->is_copied_from(name, op());
      if (!(ignored_.contains(name) && is_valid) && has_attribute(name))
        throw Unmodelled{fmt::format("the attribute {} of {}", name, op())};
    }
  }
  attributes_->assume_wanted();
}

void Application::decompose() {
  const Decomposition& decomposition = definition_->decomposition;
  for (const auto& [name, formal] : schema_->attributes) {
    if (formal.required) path().require(has_attribute(name), "it has the attribute " + name);
    // What the decomposition does not read has no effect.
    if (formal.kind <= AttributeSchema::Kind::string && !attributes_->is_accounted_for(name) &&
        formal.fallback)
      number(name);
  }
  const std::vector<Array> results = run_decomposition(decomposition.script(*schema_), *this);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i]) set(results[i], i);
  }
}

const Array& Application::output(size_t i) const {
  if (i >= results_.size() || !results_[i])
    throw Unmodelled{fmt::format("output {} of {}", i, op())};
  return results_[i];
}

size_t Application::output_count() {
  if (outputs_.is_exact || !schema_) return outputs_.is_exact ? outputs_.least : results_.size();
  const bool is_variadic = schema_->output(schema_->outputs.size()) != nullptr;
  const size_t most =
      is_variadic ? std::max<size_t>(path().rank_limit, outputs_.least) : schema_->outputs.size();
  const size_t least = std::max<size_t>(
      outputs_.least,
      std::ranges::count(schema_->outputs, Parameter::Arity::single, &Parameter::arity));
  outputs_ = {least + path().choose(most + 1 - least), true};
  if (is_variadic) path().reach_length(static_cast<int64_t>(outputs_.least));
  return outputs_.least;
}

DTypeSet Application::allowed(const Parameter& formal, const Parameter* newest,
                              bool is_sequence) const {
  // A node of a newer opset matches too, and may have a dtype that was added since.
  const size_t kind = index_of(is_sequence ? Type::Kind::sequence : Type::Kind::tensor);
  return formal.allowed[kind] | (newest ? newest->allowed[kind] : 0);
}

const Array& Application::input(size_t i) {
  if (operands_.at(i)) return operands_[i];
  const Array& array = operands_[i] = inputs_[i]();
  const Parameter& formal = *schema_->input(i);
  const Schema* newest = op_.declared ? nullptr : find_schema(op());
  const DTypeSet dtypes =
      allowed(formal, newest ? newest->input(i) : nullptr, array->items.has_value());
  if (dtypes == 0 && !array->items)
    throw Unmodelled{"a sequence or an optional as an input of the match"};
  if (!formal.type_variable.empty()) {
    const auto [known, is_new] = type_variables_.try_emplace(formal.type_variable, array->dtype);
    array->dtype.restrict_to(dtypes);
    if (!path().is_proving) array->dtype.unify(known->second);
    path().require(array->dtype.equals(known->second),
                   "the operands of " + op() + " have one dtype");
  }
  // The engine leaves a match alone where the replacement's op does not take the dtype.
  array->dtype.restrict_to(dtypes);
  return array;
}

const Array& Application::input_of_rank(size_t i, int64_t least, int64_t most) {
  path().require(input(i)->rank() >= least && input(i)->rank() <= most,
                 fmt::format("input {} of {} has its rank", i, op()));
  return input(i);
}

const Array& Application::input_of_shape(size_t i, const Polys& shape) {
  path().require(all_equal(input(i)->shape, shape),
                 fmt::format("input {} of {} has its shape", i, op()));
  return input(i);
}

Element Application::scalar(size_t i) {
  const Array& array = input_of_shape(i, Polys(input_of_rank(i, 0, 1)->rank(), 1));
  return in_range(array->at(Index(array->rank(), 0)), array->dtype);
}

const Array& Application::input_within(size_t i, const Polys& shape) {
  const Polys& own = input_of_rank(i, 0, std::ssize(shape))->shape;
  for (size_t back = 1; back <= own.size(); ++back) {
    path().require(own.end()[-back] == 1 || own.end()[-back] == shape.end()[-back],
                   fmt::format("input {} of {} broadcasts to the result", i, op()));
  }
  return input(i);
}

Polys Application::list(size_t i, int64_t most) {
  constexpr int64_t kLongest = 64;
  const Array& array = input_of_rank(i, 1, 1);
  if (!path().is_proving && !path().simplified(array->shape[0]).as_number())
    path().assume(array->shape[0] <= most);
  const std::optional<int64_t> length = path().enumerate(array->shape[0], 0, kLongest);
  if (!length) throw Unmodelled{"a list of unbounded length"};
  Polys items;
  for (int64_t k = 0; k < *length; ++k) items.push_back(integer_at(array, {k}));
  return items;
}

Polys Application::extents(size_t i) {
  Polys items = list(i, path().rank_limit);
  std::ranges::transform(items, items.begin(), extent_of);
  return items;
}

Shape Application::axes(size_t i, int64_t rank) {
  const bool is_scalar = input_of_rank(i, 0, 1)->rank() == 0;
  Shape positions;
  for (const Poly& axis : is_scalar ? Polys{integer_at(input(i), {})} : list(i, rank)) {
    const int64_t position = axis_of(axis, rank);
    path().require(std::ranges::count(positions, position) == 0, op() + " names each axis once");
    positions.push_back(position);
  }
  return positions;
}

Shape Application::axis_set(size_t i, int64_t rank) {
  Shape positions = axes(i, rank);
  std::ranges::sort(positions);
  return positions;
}

Poly Application::number(const std::string& name, const std::optional<Poly>& fallback) {
  const Schema* newest = op_.declared ? schema_ : find_schema(op());
  const AttributeSchema& formal =
      (schema_->attributes.contains(name) ? schema_ : newest)->attributes.at(name);
  std::optional<Setting> own;
  if (formal.fallback) own = Setting::of(*formal.fallback);
  if (fallback) own = {formal.kind, {*fallback}};
  // An attribute that is newer than the op's opset has its default.
  if (!schema_->attributes.contains(name)) return own.value().items.at(0);
  const Setting value =
      attributes_->read(name, own, [&] { return unknown_setting(name, formal.kind); });
  path().require(value.kind == formal.kind, "the attribute " + name + " has its type");
  return value.numbers().at(0);
}

Formula Application::condition(const std::string& name) {
  const Poly value = number(name);
  path().require(value >= 0 && value <= 1, name + " is 0 or 1");
  return value == 1;
}

Poly Application::one_of(const std::string& name, std::initializer_list<std::string_view> words) {
  const Poly value = number(name);
  Formula is_known = false;
  for (const std::string_view text : words) is_known = is_known || value == word(text);
  path().require(is_known, "the op knows its " + name);
  return value;
}

size_t Application::choice(const std::string& name, std::initializer_list<std::string_view> words) {
  const Poly value = number(name);
  for (size_t i = 0; i < words.size(); ++i) {
    if (path().decide(value == word(words.begin()[i]))) return i;
  }
  path().require(false, "the op knows its " + name);
  throw Pruned();
}

Polys Application::integers(const std::string& name, size_t count,
                            const std::optional<Polys>& fallback, int64_t least,
                            bool is_effective) {
  constexpr auto kIntegerList = AttributeSchema::Kind::integers;
  if (!schema_->attributes.contains(name)) return fallback.value();
  const auto make = [&] {
    Setting unknown{kIntegerList};
    for (size_t i = 0; i < count; ++i)
      unknown.items.push_back(path().fresh(name, least < 0 ? kInteger : kNatural));
    return unknown;
  };
  const Setting value = attributes_->read(
      name, fallback ? std::optional(Setting{kIntegerList, *fallback}) : std::nullopt, make,
      is_effective);
  path().require(value.kind == kIntegerList && value.items.size() == count,
                 "the attribute " + name + " has its length");
  for (const Poly& item : value.items) path().require(item >= least, name + " is not too small");
  return value.items;
}

DTypeVariable Application::dtype(const std::string& name) {
  constexpr auto kNumber = AttributeSchema::Kind::integer;
  const AttributeSchema& formal = schema_->attributes.at(name);
  std::optional<Setting> fallback;
  if (formal.fallback)
    fallback = {kNumber, {}, static_cast<DType>(std::get<int64_t>(*formal.fallback))};
  const Setting value = attributes_->read(name, fallback, [] {
    return Setting{kNumber, {}, DTypeVariable()};
  });
  if (value.dtype) return *value.dtype;
  const auto number =
      value.kind == kNumber ? path().enumerate(value.items[0], 1, kDTypeCount - 1) : std::nullopt;
  path().require(number.has_value(), name + " is a dtype");
  return static_cast<DType>(*number);
}

void Application::ignore(std::initializer_list<std::string_view> names) {
  ignored_.insert(names.begin(), names.end());
}

DTypeVariable Application::result_dtype(size_t i) {
  const Parameter& formal = *schema_->output(i);
  for (size_t k = 0; k < inputs_.size(); ++k) {
    if (has_input(k) && schema_->input(k)->type_variable == formal.type_variable)
      return input(k)->dtype;
  }
  if (!std::has_single_bit(formal.allowed[0]))
    throw Unmodelled{"the dtype that " + op() + " gives"};
  return formal.allowed[0];
}

void Application::set(Polys shape, ElementAt at, size_t i) {
  set(make_array({result_dtype(i), std::move(shape), std::move(at)}), i);
}

void Application::set(const Array& result, size_t i) {
  const Schema* newest = op_.declared ? nullptr : find_schema(op());
  const DTypeSet dtypes =
      allowed(*schema_->output(i), newest ? newest->output(i) : nullptr, result->items.has_value());
  if (!path().is_proving) result->dtype.restrict_to(dtypes);
  path().require(result->dtype.is_in(dtypes), op() + " can give the dtype");
  ArrayBody body = *result;
  body.is_constant = std::ranges::all_of(
      operands_, [](const Array& operand) { return !operand || operand->is_constant; });
  results_.resize(std::max(results_.size(), i + 1));
  results_[i] = make_array(std::move(body));
}

int64_t axis_of(const Poly& axis, int64_t rank) {
  const Poly simple = path().simplified(axis);
  if (is_free_axis(simple)) {
    const auto position = static_cast<int64_t>(path().choose(rank));
    assume_axis(simple, position, rank);
    return position;
  }
  path().require(simple >= -rank && simple < rank, "an axis is within the rank");
  if (const auto position = floor_mod(simple, std::max<int64_t>(rank, 1)).as_int64())
    return *position;
  for (int64_t position = 0; position < rank; ++position) {
    if (path().decide(simple == position || simple == position - rank)) return position;
  }
  throw Pruned();
}

Poly extent_of(const Poly& number) {
  const Poly simple = path().simplified(number);
  if (path().is_proving || simple.sign() != Sign::any || !simple.as_atom()) {
    path().require(simple >= 0, "an extent is not negative");
    return simple;
  }
  const Poly extent = path().fresh_extent();
  path().assume(simple == extent);
  return extent;
}

Array apply(const std::string& op, const std::vector<Array>& inputs, const Attributes& attributes) {
  Application call({op}, given_inputs(inputs), given_attributes(attributes), {});
  call.run();
  return call.output(0);
}

std::vector<Array> apply_graph(const Graph& graph, const std::vector<Array>& inputs) {
  std::map<ValueId, Array> arrays = {{ValueId::none, nullptr}};
  for (size_t i = 0; i < inputs.size(); ++i) arrays[graph.inputs()[i]] = inputs[i];
  const auto arrays_of = [&](const std::vector<ValueId>& values) {
    std::vector<Array> all;
    for (const ValueId value : values) {
      if (const Tensor constant = arrays.contains(value) ? Tensor() : graph[value].constant)
        arrays[value] = array_of(constant.dtype(), constant.shape(), elements_of(constant));
      all.push_back(arrays.at(value));
    }
    return all;
  };
  for (const NodeId id : order(graph)) {
    const Node& node = graph[id];
    if (node.outputs.empty() || graph[node.outputs[0]].constant) continue;
    if (node.version != 0 && node.version < kDefaultOpset)
      throw Unmodelled{fmt::format("{} of opset {}", node.op, node.version)};
    Application call(
        {node.qualified_op(), node.version == 0 ? kOpset : node.version, callee(graph, node)},
        given_inputs(arrays_of(node.inputs)), given_attributes(node.attributes),
        {node.outputs.size()});
    call.run();
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (!graph[node.outputs[i]].uses.empty()) arrays[node.outputs[i]] = call.output(i);
    }
  }
  return arrays_of(graph.outputs());
}

}  // namespace tenon::symbolic
