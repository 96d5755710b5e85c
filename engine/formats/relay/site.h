#pragma once

#include "engine/formats/relay/translation.h"
#include "engine/ops/call.h"

namespace tenon::relay {

/// A node that is being written, as its spelling sees it. What Relay lacks throws Unsupported.
class Site : public Call {
 public:
  /// `layouts` is null for a node that is written as ONNX lays it out.
  Site(const Graph& graph, NodeId id, const Layouts* layouts, Listing& listing,
       Translation& values);

  Listing& listing() const { return listing_; }
  Translation& values() const { return values_; }
  ValueId input(size_t i) const { return graph_node_.inputs[i]; }
  ValueId output(size_t i = 0) const { return graph_node_.outputs[i]; }
  /// The node that gives an operand, if it is of this op.
  std::optional<Call> producer(size_t i, std::string_view op) const;

  const Dims& dims(ValueId value) const;
  /// The elements of an operand that must be known.
  Ints known_numbers(size_t i) const;
  const Layouts& layouts() const;
  bool has_layouts() const { return layouts_ != nullptr; }

  Ref plain(size_t i) const { return values_.get(input(i)); }
  /// An operand in the node's data layout, ready to be broadcast against the result.
  Ref operand(size_t i) const;
  /// If an operand varies along just one axis of the first, it as a vector, and that axis.
  std::optional<std::pair<Ref, int64_t>> along_axis(size_t i) const;

  /// Of the first operand's dtype.
  Ref scalar(double value) const { return listing_.constant(Tensor::scalar(dtype(0), value)); }
  Ref emit(std::string_view op, std::vector<Ref> operands,
           const std::vector<std::string>& attributes = {}) const {
    return listing_.call(op, std::move(operands), attributes);
  }
  Ref cast(Ref ref, DType from, DType to) const;
  Ref clip(Ref ref, double low, double high) const;
  /// The operands of the `qnn` op for a ConvInteger or MatMulInteger. The scales, which do not
  /// affect its result, are 1.
  std::vector<Ref> qnn_operands(Ref data, Ref weight) const;

  /// Gives an output its expression, which is in the node's output layout.
  void define(Ref ref, size_t i = 0) const;

  static void require(bool holds, std::string_view lack) {
    if (!holds) fail<Unsupported>("{}", lack);
  }

 private:
  Steps broadcast_packing(size_t i) const;

  const Node& graph_node_;
  const Layouts* layouts_;
  Listing& listing_;
  Translation& values_;
};

/// "name=1", "name=0.5f" and "name=\"text\""
std::string keyword(std::string_view name, int64_t number);
std::string real_keyword(std::string_view name, double number, DType dtype = DType::float32);
std::string text_keyword(std::string_view name, std::string_view text);
/// "name=True", or nothing.
std::string flag_keyword(std::string_view name, bool is_set);

/// Writes the Relay calls that compute an ONNX op, and returns the first result.
struct Spelling {
  std::function<Ref(const Site&)> write;
  /// It takes its operands by `Site::operand`, and so works in any layout.
  bool is_elementwise = false;
};
using Spellings = std::map<std::string, Spelling, std::less<>>;

void add_math_spellings(Spellings& table);
void add_network_spellings(Spellings& table);
void add_shape_spellings(Spellings& table);

}  // namespace tenon::relay
