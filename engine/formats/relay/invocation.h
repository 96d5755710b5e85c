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
  Invocation(Graph& graph, std::vector<Flat> operands, const std::vector<Keyword>& keywords);

  /// An operand whose type is known.
  ValueId operand(size_t i);
  /// An operand that must have this shape, and is given it if it was declared without a type.
  ValueId operand(size_t i, DType dtype, const Dims& shape);
  bool is_untyped(size_t i);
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
  DType dtype_attribute(std::string_view name, std::optional<DType> fallback = {});
  /// Counted from the front.
  int64_t axis(int64_t rank, std::optional<int64_t> fallback = {});

  /// Refuses the operands and attributes that the importer did not ask for.
  void check_all_used() const;

  ValueId scalar(ValueId like, double value) {
    return constant(Tensor::scalar(dtype(like), value));
  }
  ValueId cast(ValueId value, DType to);
  ValueId reshape(ValueId value, const Dims& to);
  ValueId rearrange(ValueId value, const Steps& steps);

 private:
  ValueId tensor_operand(size_t i);
  const Flat& use_operand(size_t i);
  template <class T>
  T attribute(std::string_view name, std::optional<T> fallback, std::string_view kind);

  std::vector<Flat> operands_;
  const std::vector<Keyword>& keywords_;
  size_t operands_used_ = 0;
  std::vector<std::string> names_asked_;
};

/// Adds the ONNX nodes that compute a Relay op.
using Importer = std::function<Flat(Invocation&)>;
using Importers = std::map<std::string, Importer>;

void add_math_importers(Importers& table);
void add_network_importers(Importers& table);
void add_shape_importers(Importers& table);

}  // namespace tenon::relay
