#pragma once

#include <functional>

#include "engine/formats/relay/layout.h"
#include "engine/formats/relay/syntax.h"
#include "engine/ops/builder.h"
#include "engine/ops/call.h"

namespace tenon::relay {

using Values = std::vector<ValueId>;

/// A tensor, or a tuple of tensors.
using Flat = std::variant<ValueId, Values>;

/// One call of a Relay op, as its importer sees it. Whatever does not fit throws InvalidOp.
class Invocation : public Builder {
 public:
  Invocation(Graph& graph, std::vector<Flat> operands, const std::vector<Keyword>& keywords,
             bool is_before_tvm_0_7);

  /// Some ops had another meaning then.
  bool is_before_tvm_0_7() const { return is_before_tvm_0_7_; }
  size_t operand_count() const { return operands_.size(); }
  /// An operand whose type is known.
  ValueId operand(size_t i);
  /// An operand that must have this shape, and is given it if it was declared without a type.
  ValueId operand(size_t i, DType dtype, const Dims& shape);
  bool is_untyped(size_t i);
  /// Two operands of one dtype, from `first` on.
  std::pair<ValueId, ValueId> operand_pair(size_t first = 0);
  Values tuple(size_t i);

  DType dtype(ValueId value) const { return type(value).dtype; }
  const Dims& shape(ValueId value) const;
  /// Whether nothing proves that the value has another shape.
  bool fits(ValueId value, const Dims& shape) const;
  int64_t rank(ValueId value) const { return std::ssize(shape(value)); }

  /// Attributes. One that is None or left out has the fallback; without a fallback it is an error.
  const Literal* find(std::string_view name);
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  double real(std::string_view name, std::optional<double> fallback = {});
  std::string text(std::string_view name, std::optional<std::string> fallback = {});
  Ints integers(std::string_view name, std::optional<Ints> fallback = {});
  std::vector<double> reals(std::string_view name);
  std::vector<Ints> integer_lists(std::string_view name);
  DType dtype_attribute(std::string_view name, std::optional<DType> fallback = {});
  /// Counted from the front.
  int64_t axis(int64_t rank, std::optional<int64_t> fallback = {});

  /// Refuses the operands and attributes that the importer did not ask for.
  void check_all_used() const;

  ValueId scalar(ValueId like, double value) {
    return constant(Tensor::scalar(dtype(like), value));
  }
  /// Like `op`, but gives a constant if all operands are constants. For scales, fill values and the
  /// like, which the result should hold as the numbers that they are.
  ValueId fold(const std::string& name, const Values& inputs, const Attributes& attributes = {});
  ValueId fold_cast(ValueId value, DType to);
  ValueId cast(ValueId value, DType to);
  /// A tensor with the shape of `like`, full of the scalar `value`.
  ValueId filled(ValueId value, ValueId like);
  ValueId shape_of(ValueId value);
  /// A vector, made ready to be broadcast along `axis` of a tensor of this rank.
  ValueId along(ValueId vector, int64_t axis, int64_t rank);
  ValueId reshape(ValueId value, const Dims& to);
  ValueId rearrange(ValueId value, const Steps& steps);

 private:
  ValueId tensor_operand(size_t i);
  const Flat& use_operand(size_t i);
  template <class T>
  T attribute(std::string_view name, std::optional<T> fallback, std::string_view kind);

  std::vector<Flat> operands_;
  const std::vector<Keyword>& keywords_;
  bool is_before_tvm_0_7_;
  size_t operands_used_ = 0;
  std::vector<std::string> names_asked_;
};

/// Adds the ONNX nodes that compute a Relay op.
using Importer = std::function<Flat(Invocation&)>;
using Importers = std::map<std::string, Importer>;

void add_math_importers(Importers& table);
void add_network_importers(Importers& table);
void add_pool_importers(Importers& table);
void add_product_importers(Importers& table);
void add_quantized_importers(Importers& table);
void add_resize_importers(Importers& table);
void add_shape_importers(Importers& table);

/// Relay's rounding: halves go away from zero, where ONNX's Round takes them to the even neighbour.
ValueId round_half_away(Invocation& call, ValueId x);

}  // namespace tenon::relay
