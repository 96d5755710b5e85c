#pragma once

#include <any>

#include "engine/graph/graph.h"
#include "engine/support/result.h"

namespace tenon {

struct OpDefinition;
struct Schema;

/// An op applied to operands, as its definition sees it.
class Call {
 public:
  struct Operand {
    const Type* type = nullptr;        ///< Null if the input is omitted.
    const Tensor* constant = nullptr;  ///< Null unless the whole tensor is known.
  };

  /// `graph` holds the node's bodies, if it has any.
  Call(const NodeInfo& node, std::vector<Operand> operands, size_t output_count,
       const Graph* graph = nullptr);
  Call(const Graph& graph, NodeId id);

  const NodeInfo& node() const { return node_; }
  const Graph& graph() const { return *graph_; }
  /// Null if Tenon does not know the op, or this version of it.
  const OpDefinition* definition() const { return definition_; }
  const Schema* schema() const { return schema_; }
  /// Whether the node keeps the meaning that its op had before `opset`.
  bool is_older_than(int opset) const { return node_.version != 0 && node_.version < opset; }

  size_t input_count() const { return operands_.size(); }
  size_t output_count() const { return output_count_; }
  bool has_input(size_t i) const { return i < operands_.size() && operands_[i].type; }
  /// Throws InvalidOp if the input is omitted.
  const Type& type(size_t i) const {
    if (!has_input(i)) refuse_omitted(i);
    return *operands_[i].type;
  }
  DType dtype(size_t i) const { return type(i).dtype; }
  const std::optional<Dims>& shape(size_t i) const { return type(i).shape; }
  /// Null if the input is omitted or not a constant. While evaluating, every tensor is a constant.
  const Tensor* constant(size_t i) const {
    return i < operands_.size() ? operands_[i].constant : nullptr;
  }
  /// The elements of an integer input as far as they are known, some perhaps unknown. Nothing if
  /// the input is omitted, or its length is unknown or too great.
  std::optional<Dims> values(size_t i) const;
  /// The elements of an integer input, if they are all known numbers.
  std::optional<std::vector<int64_t>> numbers(size_t i) const;

  bool has_attribute(std::string_view name) const { return node_.attributes.contains(name); }
  /// The effective value: the node's own, else the specification's default, computed ones too.
  std::optional<Attribute> find_attribute(std::string_view name) const;
  /// These throw InvalidOp if there is no effective value of that kind.
  int64_t integer(std::string_view name) const;
  float real(std::string_view name) const;
  std::string text(std::string_view name) const;
  std::vector<int64_t> integers(std::string_view name) const;
  std::vector<float> reals(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  BlockId body(std::string_view name) const;

 private:
  template <class T>
  T attribute(std::string_view name) const;
  [[noreturn]] static void refuse_omitted(size_t i);

  const NodeInfo& node_;
  std::vector<Operand> operands_;
  size_t output_count_;
  const Graph* graph_;
  const OpDefinition* definition_;
  const Schema* schema_;
};

/// Why a call does not fit its schema, or nothing if it does. float64 may stand for float32, as it
/// does where the check computes more precisely.
std::optional<std::string> widened_signature_mismatch(const Call& call);

/// An axis counted from either end, as an index from the front. Throws InvalidOp if out of range.
int64_t normalize_axis(int64_t axis, int64_t rank);
/// Also refuses an axis that is named twice.
std::vector<int64_t> normalize_axes(std::vector<int64_t> axes, int64_t rank);

/// Works out result types. It runs on symbolic operands when a graph is built, and on actual ones
/// before each evaluation, so an op states its shape rule and its preconditions once.
class Inference : public Call {
 public:
  explicit Inference(Call call);

  /// Each starts with the dtype that the signature implies, and no shape. Setting an optional
  /// output that the node does not have is harmless.
  Type& output(size_t i = 0);

  /// Refuses operands that the op does not accept. Only what is provably wrong may be refused.
  template <class... Args>
  void require(bool holds, fmt::format_string<Args...> message, Args&&... args) const {
    if (!holds) fail<InvalidOp>(message, std::forward<Args>(args)...);
  }

  /// What a shape rule worked out on its way, for the evaluation that may follow.
  std::any workings;

 private:
  std::vector<Type> outputs_;
};

}  // namespace tenon
