#pragma once

#include "engine/ops/schema.h"
#include "patterns/fuzz/biased_random.h"
#include "patterns/fuzz/test_case.h"

namespace tenon::fuzzer {

/// A step whose open operands and attributes are being chosen. Each method makes a proposal, which
/// counts only where the choice is still open, and gives what holds afterwards.
class Site {
 public:
  Site(TestCase& test_case, size_t step, const Instance& instance, BiasedRandom& random);

  BiasedRandom& random;

  /// Runs the op's hint, and chooses what that leaves open from the op's signature.
  void choose();

  const std::string& op() const { return step_.node.op; }
  size_t input_count() const { return step_.inputs.size(); }
  size_t output_count() const { return step_.output_count; }
  bool has(size_t i) const { return i < input_count() && !step_.inputs[i].is_omitted(); }
  /// The shape of an operand that is there and no longer open.
  std::optional<Shape> known(size_t i) const;

  /// An operand on which the op makes no demand but its rank. Its shape has at least that rank.
  Shape data(size_t i = 0);
  Shape operand(size_t i, Shape shape, DType dtype = DType::undefined);
  /// As for a variance or a scale.
  void positive(size_t i, Shape shape);
  /// A structural operand: a vector, unless `shape` is given.
  Shape numbers(size_t i, Shape numbers, const std::optional<Shape>& shape = {});
  void reals(size_t i, const std::vector<double>& numbers, const std::optional<Shape>& shape = {});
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
  bool is_given(const std::string& name) const { return step_.node.attributes.contains(name); }
  bool flag(const std::string& name);
  std::string word(const std::string& name, std::initializer_list<const char*> default_first);
  /// The attribute "axis", from the front, and below `rank` unless that is 0.
  size_t axis(size_t rank);

 private:
  template <class T>
  T get(const std::string& name, T fallback) const {
    const auto found = step_.node.attributes.find(name);
    const T* value =
        found == step_.node.attributes.end() ? nullptr : std::get_if<T>(&found->second);
    return value ? *value : fallback;
  }
  bool is_open(const std::string& name) const;
  void decide(const std::string& name, std::optional<Attribute> value);
  int64_t default_integer(const std::string& name) const;
  void choose_attribute(const std::string& name, const AttributeSchema& schema);
  void choose_declared_attributes();
  void choose_remaining_operands();

  Leaf* open_leaf(size_t i) const;
  DType dtype_of(size_t i) const;
  DType choose_dtype(size_t i);
  Tensor literal_for(const PatternNode& literal, DType dtype);
  void fill(size_t i, const Tensor& data, bool structural);

  TestCase& test_case_;
  Step& step_;
  const Instance& instance_;
  const Schema* schema_;
  std::vector<std::string> decided_;
};

}  // namespace tenon::fuzzer
