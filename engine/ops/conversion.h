#pragma once

#include "engine/ops/opset.h"

namespace tenon {

/// Null unless there is one of that name and kind.
template <class T>
const T* attribute_in(const Attributes& attributes, std::string_view name) {
  const auto found = attributes.find(name);
  return found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
}

/// A node on its way from one opset to another.
class Conversion : public Form {
 public:
  /// `opset` is the older of the two. See `downgrade` for `as_read`.
  Conversion(const Graph& graph, NodeId id, int opset, const Attributes* as_read = nullptr);

  const Graph& graph;
  const Node& node;
  const int opset;
  const Attributes* const as_read;
  /// The types that the results have in this form.
  std::vector<const Type*> results;
  /// Why there is no such form: the first requirement that failed.
  std::optional<std::string> refusal;

  bool require(bool holds, std::string_view otherwise);
  /// For a condition of the older opset, which a node that was read in it is taken to meet.
  bool require_proof(bool proved, std::string_view otherwise) {
    return require(proved || as_read || node.fits_opset == opset, otherwise);
  }

  bool has_input(size_t i) const;
  /// Unknown unless the input is a value of the graph.
  const Type& type(size_t i) const;
  /// Empty unless the input is a constant.
  Tensor constant(size_t i) const;
  void set_input(size_t i, Tensor literal);
  /// Leaves the input omitted. Empty if it was, or if it is no constant, which is refused.
  Tensor take_input(size_t i, std::string_view name);
  /// Likewise for an input of one number. Any other size is refused.
  Tensor take_one_number(size_t i, std::string_view name);

  template <class T>
  T attribute(std::string_view name, T fallback) const {
    const T* value = attribute_in<T>(attributes, name);
    return value ? *value : fallback;
  }
  template <class T>
  std::optional<T> take_attribute(const std::string& name) {
    const auto entry = attributes.extract(name);
    const T* value = entry ? std::get_if<T>(&entry.mapped()) : nullptr;
    return value ? std::optional(*value) : std::nullopt;
  }
};

}  // namespace tenon
