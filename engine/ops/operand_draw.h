#pragma once

#include "engine/graph/graph.h"
#include "engine/ops/biased_random.h"

namespace tenon {

struct Schema;

/// A node whose operands and attributes are being drawn at random, as its op's `DrawRule` sees it.
/// The fuzzer implements it. Its pattern or an earlier node may have fixed some of them, so each
/// method makes a proposal, which counts only where the choice is still open, and gives what holds
/// afterwards. A proposal for an input or an attribute that the node lacks is ignored.
class OperandDraw {
 public:
  virtual ~OperandDraw() = default;

  BiasedRandom& random;

  const std::string& op() const { return node_.op; }
  virtual size_t input_count() const = 0;
  virtual size_t output_count() const = 0;
  virtual bool has(size_t i) const = 0;
  /// The shape of an operand that is there and no longer open.
  virtual std::optional<Shape> known(size_t i) const = 0;

  /// An operand on which the op makes no demand but its rank. Its shape has at least that rank.
  virtual Shape data(size_t i = 0) = 0;
  virtual Shape operand(size_t i, Shape shape, DType dtype = DType::undefined) = 0;
  /// As for a variance or a scale.
  virtual void positive(size_t i, Shape shape) = 0;
  /// A structural operand: a vector, unless `shape` is given.
  virtual Shape numbers(size_t i, Shape numbers, const std::optional<Shape>& shape = {}) = 0;
  virtual void reals(size_t i, const std::vector<double>& numbers,
                     const std::optional<Shape>& shape = {}) = 0;
  /// Positions along an axis of that extent, counted from either end.
  void indices(size_t i, const Shape& shape, int64_t extent);

  template <class T>
  T set(const std::string& name, T value) {
    decide(name, value);
    return get(name, std::move(value));
  }
  /// Leaves it out half of the time, and it then means `fallback`.
  template <class T>
  T offer(const std::string& name, T value, T fallback = {}) {
    decide(name, random.chance(0.5) ? std::optional<Attribute>(std::move(value)) : std::nullopt);
    return get(name, std::move(fallback));
  }
  void omit(const std::string& name) { decide(name, std::nullopt); }
  bool is_given(const std::string& name) const { return node_.attributes.contains(name); }
  bool flag(const std::string& name);
  std::string word(const std::string& name, std::initializer_list<const char*> default_first);
  /// The attribute "axis", from the front, and below `rank` unless that is 0.
  size_t axis(size_t rank);

 protected:
  OperandDraw(const NodeInfo& node, BiasedRandom& random);

  /// Gives the node an attribute, or with no value takes it away, if that choice is open.
  virtual void decide(const std::string& name, std::optional<Attribute> value) = 0;

  /// Null for an op that has none.
  const Schema* schema_;

 private:
  template <class T>
  T get(const std::string& name, T fallback) const {
    const auto found = node_.attributes.find(name);
    const T* value = found == node_.attributes.end() ? nullptr : std::get_if<T>(&found->second);
    return value ? *value : fallback;
  }
  int64_t default_integer(const std::string& name) const;

  const NodeInfo& node_;
};

}  // namespace tenon
