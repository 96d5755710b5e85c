#include "engine/formats/relay/invocation.h"

#include <algorithm>

#include "engine/ops/evaluation.h"
#include "engine/support/error.h"
#include "engine/support/words.h"

namespace tenon::relay {
namespace {

template <class T>
std::optional<T> literal_as(const Literal& literal) {
  if constexpr (std::is_same_v<T, Ints> || std::is_same_v<T, std::vector<double>> ||
                std::is_same_v<T, std::vector<Ints>>) {
    const auto* list = std::get_if<Literal::List>(&literal.value);
    T items;
    for (const Literal& entry : list != nullptr ? std::span(*list) : std::span(&literal, 1)) {
      const auto item = literal_as<typename T::value_type>(entry);
      if (!item) return std::nullopt;
      items.push_back(*item);
    }
    return items;
  } else {
    if (const T* value = std::get_if<T>(&literal.value)) return *value;
    if constexpr (std::is_same_v<T, double>) return literal_as<int64_t>(literal);
    return std::nullopt;
  }
}

}  // namespace

Invocation::Invocation(Graph& graph, std::vector<Flat> operands,
                       const std::vector<Keyword>& keywords, bool is_before_tvm_0_7)
    : Builder(graph),
      operands_(std::move(operands)),
      keywords_(keywords),
      is_before_tvm_0_7_(is_before_tvm_0_7) {}

const Flat& Invocation::use_operand(size_t i) {
  if (i >= operands_.size()) fail<InvalidOp>("operand {} is missing", i + 1);
  operands_used_ = std::max(operands_used_, i + 1);
  return operands_[i];
}

ValueId Invocation::tensor_operand(size_t i) {
  const ValueId* value = std::get_if<ValueId>(&use_operand(i));
  if (value == nullptr) fail<InvalidOp>("operand {} is a tuple, not a tensor", i + 1);
  return *value;
}

bool Invocation::is_untyped(size_t i) { return dtype(tensor_operand(i)) == DType::undefined; }

ValueId Invocation::operand(size_t i) {
  shape(tensor_operand(i));
  return tensor_operand(i);
}

ValueId Invocation::operand(size_t i, DType dtype, const Dims& shape) {
  const ValueId value = tensor_operand(i);
  const Type wanted{.dtype = dtype, .shape = shape};
  if (is_untyped(i)) {
    if (std::ranges::any_of(shape, [](const Dim& extent) { return extent.highest() < 0; })) {
      fail<InvalidOp>("operand {} would have the shape {}", i + 1, to_string(shape));
    }
    graph().edit(value).type = wanted;
  } else if (!fits(value, shape)) {
    fail<InvalidOp>("operand {} is {}, but must have the shape {}", i + 1, to_string(type(value)),
                    to_string(shape));
  }
  return value;
}

std::pair<ValueId, ValueId> Invocation::operand_pair(size_t first) {
  const ValueId a = operand(first);
  const ValueId b = operand(first + 1);
  if (dtype(a) != dtype(b)) {
    fail<InvalidOp>("the operands are {} and {}", name_of(dtype(a)), name_of(dtype(b)));
  }
  return {a, b};
}

Values Invocation::tuple(size_t i) {
  const Values* values = std::get_if<Values>(&use_operand(i));
  if (values == nullptr || values->empty()) {
    fail<InvalidOp>("operand {} must be a tuple of tensors", i + 1);
  }
  for (const ValueId value : *values) shape(value);
  return *values;
}

const Dims& Invocation::shape(ValueId value) const {
  if (!type(value).shape) {
    fail<InvalidOp>("the type of '{}' is not given, and does not follow from this call",
                    graph()[value].name);
  }
  return *type(value).shape;
}

bool Invocation::fits(ValueId value, const Dims& shape) const {
  return !contradict(type(value), {.dtype = dtype(value), .shape = shape});
}

const Literal* Invocation::find(std::string_view name) {
  names_asked_.emplace_back(name);
  const auto found = std::ranges::find(keywords_, name, &Keyword::name);
  const bool is_set =
      found != keywords_.end() && !std::holds_alternative<Literal::None>(found->literal.value);
  return is_set ? &found->literal : nullptr;
}

template <class T>
T Invocation::attribute(std::string_view name, std::optional<T> fallback, std::string_view kind) {
  const Literal* literal = find(name);
  std::optional<T> value = literal != nullptr ? literal_as<T>(*literal) : std::move(fallback);
  if (!value) fail<InvalidOp>("attribute '{}' must be given as {}", name, kind);
  return std::move(*value);
}

int64_t Invocation::integer(std::string_view name, std::optional<int64_t> fallback) {
  return attribute(name, fallback, "an integer");
}

double Invocation::real(std::string_view name, std::optional<double> fallback) {
  return attribute(name, fallback, "a number");
}

std::string Invocation::text(std::string_view name, std::optional<std::string> fallback) {
  return attribute(name, std::move(fallback), "a string");
}

Ints Invocation::integers(std::string_view name, std::optional<Ints> fallback) {
  return attribute(name, std::move(fallback), "a list of integers");
}

std::vector<double> Invocation::reals(std::string_view name) {
  return attribute<std::vector<double>>(name, std::vector<double>(), "a list of numbers");
}

std::vector<Ints> Invocation::integer_lists(std::string_view name) {
  return attribute<std::vector<Ints>>(name, std::nullopt, "a list of lists of integers");
}

DType Invocation::dtype_attribute(std::string_view name, std::optional<DType> fallback) {
  const std::string given = text(name, "");
  const std::optional<DType> dtype =
      given.empty() || given == "void" ? fallback : dtype_named(given);
  if (!dtype || !is_computable(*dtype)) {
    fail<InvalidOp>("attribute '{}' must name a dtype, such as \"float32\"", name);
  }
  return *dtype;
}

int64_t Invocation::axis(int64_t rank, std::optional<int64_t> fallback) {
  return normalize_axis(integer("axis", fallback), rank);
}

void Invocation::check_all_used() const {
  if (operands_.size() > operands_used_) {
    fail<InvalidOp>("{} operands are too many: it takes {}", operands_.size(), operands_used_);
  }
  std::set<std::string_view> seen;
  for (const Keyword& keyword : keywords_) {
    if (std::ranges::count(names_asked_, keyword.name) == 0) {
      fail<InvalidOp>("unknown attribute '{}'{}", keyword.name,
                      suggestion(keyword.name, names_asked_));
    }
    if (!seen.insert(keyword.name).second) {
      fail<InvalidOp>("attribute '{}' is given twice", keyword.name);
    }
  }
}

ValueId Invocation::fold(const std::string& name, const Values& inputs,
                         const Attributes& attributes) {
  std::vector<Tensor> known;
  for (const ValueId input : inputs) {
    if (!graph()[input].constant) return op(name, inputs, attributes);
    known.push_back(graph()[input].constant);
  }
  return constant(apply_op(name, known, attributes));
}

ValueId Invocation::fold_cast(ValueId value, DType to) {
  return dtype(value) == to ? value : fold("Cast", {value}, {{"to", static_cast<int64_t>(to)}});
}

ValueId Invocation::shape_of(ValueId value) {
  const std::optional<Ints> numbers = to_numbers(shape(value));
  return numbers ? ints(*numbers) : op("Shape", {value});
}

ValueId Invocation::filled(ValueId value, ValueId like) {
  return op("Expand", {value, shape_of(like)});
}

ValueId Invocation::along(ValueId vector, int64_t axis, int64_t rank) {
  if (axis + 1 == rank) return vector;
  Ints spread(rank - axis, 1);
  spread[0] = shape(vector)[0].as_number().value_or(-1);
  return fold("Reshape", {vector, ints(spread)});
}

ValueId Invocation::cast(ValueId value, DType to) {
  return dtype(value) == to ? value : op("Cast", {value}, {{"to", static_cast<int64_t>(to)}});
}

ValueId Invocation::reshape(ValueId value, const Dims& to) {
  if (shape(value) == to) return value;
  const std::optional<Ints> operand = reshape_operand(shape(value), to);
  if (!operand) {
    fail<InvalidOp>("too many unknown extents to reshape {} to {}", to_string(shape(value)),
                    to_string(to));
  }
  return op("Reshape", {value, ints(*operand)});
}

ValueId Invocation::rearrange(ValueId value, const Steps& steps) {
  for (const Step& step : steps) {
    value = step.perm.empty() ? reshape(value, step.shape)
                              : op("Transpose", {value}, {{"perm", step.perm}});
  }
  return value;
}

}  // namespace tenon::relay
