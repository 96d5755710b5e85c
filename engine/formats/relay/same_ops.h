#pragma once

#include <string_view>

#include "engine/ops/call.h"

/// Where Relay's ops and ONNX's differ only in name, for both the reader and the writer.
namespace tenon::relay {

struct SameOp {
  std::string_view relay;
  std::string_view onnx;
};

inline constexpr SameOp kUnaryOps[] = {
    {"abs", "Abs"},         {"negative", "Neg"},  {"sign", "Sign"},
    {"exp", "Exp"},         {"log", "Log"},       {"sqrt", "Sqrt"},
    {"erf", "Erf"},         {"floor", "Floor"},   {"ceil", "Ceil"},
    {"sin", "Sin"},         {"cos", "Cos"},       {"tan", "Tan"},
    {"atan", "Atan"},       {"tanh", "Tanh"},     {"nn.relu", "Relu"},
    {"sigmoid", "Sigmoid"}, {"copy", "Identity"}, {"bitwise_not", "BitwiseNot"},
    {"asin", "Asin"},       {"acos", "Acos"},     {"sinh", "Sinh"},
    {"cosh", "Cosh"},       {"asinh", "Asinh"},   {"acosh", "Acosh"},
    {"atanh", "Atanh"},     {"isnan", "IsNaN"},   {"logical_not", "Not"},
};

inline constexpr SameOp kBinaryOps[] = {
    {"add", "Add"},
    {"subtract", "Sub"},
    {"multiply", "Mul"},
    {"divide", "Div"},
    {"power", "Pow"},
    {"maximum", "Max"},
    {"minimum", "Min"},
    {"bitwise_and", "BitwiseAnd"},
    {"bitwise_or", "BitwiseOr"},
    {"bitwise_xor", "BitwiseXor"},
    {"logical_and", "And"},
    {"logical_or", "Or"},
    {"logical_xor", "Xor"},
    {"equal", "Equal"},
    {"less", "Less"},
    {"less_equal", "LessOrEqual"},
    {"greater", "Greater"},
    {"greater_equal", "GreaterOrEqual"},
};

inline constexpr SameOp kReductions[] = {{"mean", "ReduceMean"},
                                         {"sum", "ReduceSum"},
                                         {"max", "ReduceMax"},
                                         {"min", "ReduceMin"},
                                         {"prod", "ReduceProd"}};

inline constexpr SameOp kArgReductions[] = {{"argmax", "ArgMax"}, {"argmin", "ArgMin"}};

inline constexpr SameOp kSoftmaxes[] = {{"nn.softmax", "Softmax"},
                                        {"nn.log_softmax", "LogSoftmax"}};

/// The real attributes of `nn.lrn` and LRN, with Relay's defaults.
inline constexpr std::pair<const char*, double> kLrnAttributes[] = {
    {"bias", 2}, {"alpha", 1e-4}, {"beta", 0.75}};

struct Convolution {
  std::string_view onnx;
  bool is_transposed;

  /// "conv2d" or "conv1d_transpose", without the namespace.
  std::string relay(size_t spatial_rank) const;
};
inline constexpr Convolution kConvolutions[] = {
    {"Conv", false}, {"ConvInteger", false}, {"ConvTranspose", true}};
/// Null for any other op.
const Convolution* convolution_of(std::string_view onnx);

/// Throws Unsupported for an LRN that TVM cannot compute.
void require_same_lrn(int64_t rank, int64_t size);

/// Throws Unsupported for a Pad in which Relay and ONNX could differ. `pads` is in ONNX's order.
void require_same_padding(const Dims& shape, const std::vector<int64_t>& pads,
                          std::string_view mode);

/// Under `ceil_mode`, ONNX drops a last window that starts in the padding, and Relay keeps it.
/// Throws Unsupported for a MaxPool or AveragePool where that makes a difference.
void require_same_windows(const Call& pool);

}  // namespace tenon::relay
