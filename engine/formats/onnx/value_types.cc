#include "engine/formats/onnx/value_types.h"

#include "engine/graph/footprint.h"

namespace tenon::onnx_format {
namespace {

using Dimension = onnx::TensorShapeProto::Dimension;

Dim read_dim(const Dimension& dim) {
  if (dim.has_dim_value() && dim.dim_value() >= 0) return dim.dim_value();
  const std::string& name = dim.dim_param();
  return name.empty() || is_anonymous(name) ? Dim::unknown() : Dim::symbol(name);
}

void write_dim(const Dim& dim, Dimension& proto) {
  const std::optional<std::string> symbol = dim.as_symbol();
  if (dim.is_number()) {
    proto.set_dim_value(dim.number());
  } else if (symbol && !is_anonymous(*symbol)) {
    proto.set_dim_param(*symbol);
  } else if (read_dim(proto).is_known()) {
    proto.clear_value();
  }
}

Dims read_dims(const onnx::TensorShapeProto& shape) {
  if (shape.dim_size() > limits::kRank) {
    fail<LimitExceeded>("its rank is {}; the limit is {}", shape.dim_size(), limits::kRank);
  }
  Dims dims;
  for (const Dimension& dim : shape.dim()) dims.push_back(read_dim(dim));
  require_countable(dims);
  return dims;
}

}  // namespace

Type read_type(const onnx::TypeProto& proto) {
  using Kind = Type::Kind;
  if (proto.value_case() == onnx::TypeProto::VALUE_NOT_SET) return {};
  const bool optional = proto.has_optional_type();
  const onnx::TypeProto& content = optional ? proto.optional_type().elem_type() : proto;
  const bool sequence = content.has_sequence_type();
  const onnx::TypeProto& element = sequence ? content.sequence_type().elem_type() : content;
  const onnx::TypeProto::Tensor& tensor = element.tensor_type();
  if (!element.has_tensor_type() || tensor.elem_type() < 0 || tensor.elem_type() >= kDTypeCount) {
    return {.kind = Kind::other};
  }
  Type type{static_cast<DType>(tensor.elem_type())};
  if (tensor.has_shape()) type.shape = read_dims(tensor.shape());
  type.kind = optional ? (sequence ? Kind::optional_sequence : Kind::optional_tensor)
                       : (sequence ? Kind::sequence : Kind::tensor);
  return type;
}

void write_type(const Type& type, onnx::ValueInfoProto& value) {
  using Kind = Type::Kind;
  if (type.kind == Kind::other || type.dtype == DType::undefined) return;
  onnx::TypeProto* proto = value.mutable_type();
  if (type.kind == Kind::optional_tensor || type.kind == Kind::optional_sequence) {
    proto = proto->mutable_optional_type()->mutable_elem_type();
  }
  if (type.kind == Kind::sequence || type.kind == Kind::optional_sequence) {
    proto = proto->mutable_sequence_type()->mutable_elem_type();
  }
  onnx::TypeProto::Tensor& tensor = *proto->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(type.dtype));
  if (type.rank() != tensor.shape().dim_size()) tensor.clear_shape();
  if (!type.shape) return;
  onnx::TensorShapeProto& shape = *tensor.mutable_shape();
  for (int i = 0; i < type.rank(); ++i) {
    write_dim((*type.shape)[i], i < shape.dim_size() ? *shape.mutable_dim(i) : *shape.add_dim());
  }
}

void correct_shape(const Type& inferred, onnx::ValueInfoProto& value) {
  Type declared = read_type(value.type());
  if (declared.kind != inferred.kind || !declared.shape || !inferred.shape) return;
  if (declared.rank() != inferred.rank()) declared.shape = inferred.shape;
  for (size_t i = 0; i < declared.shape->size(); ++i) {
    Dim& extent = (*declared.shape)[i];
    if (extent.is_number() && (*inferred.shape)[i].is_number()) extent = (*inferred.shape)[i];
  }
  write_type(declared, value);
}

void clear_negative_extents(onnx::TypeProto& proto) {
  if (proto.has_optional_type())
    clear_negative_extents(*proto.mutable_optional_type()->mutable_elem_type());
  if (proto.has_sequence_type())
    clear_negative_extents(*proto.mutable_sequence_type()->mutable_elem_type());
  if (!proto.tensor_type().has_shape()) return;
  for (Dimension& dim : *proto.mutable_tensor_type()->mutable_shape()->mutable_dim()) {
    if (dim.dim_value() < 0) dim.clear_value();
  }
}

}  // namespace tenon::onnx_format
