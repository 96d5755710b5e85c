#pragma once

#include "engine/ops/operand_draw.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "patterns/fuzz/test_case.h"

namespace tenon::fuzzer {

/// A step whose open operands and attributes are being chosen.
class Site final : public OperandDraw {
 public:
  Site(TestCase& test_case, size_t step, const Instance& instance, BiasedRandom& random);

  /// Runs the op's draw rule, and chooses what that leaves open from the op's signature.
  void choose();

 private:
  size_t input_count() const override { return step_.inputs.size(); }
  size_t output_count() const override { return step_.output_count; }
  bool has(size_t i) const override { return i < input_count() && !step_.inputs[i].is_omitted(); }
  std::optional<Shape> known(size_t i) const override;
  Shape data(size_t i) override;
  Shape operand(size_t i, Shape shape, DType dtype = DType::undefined) override;
  void positive(size_t i, Shape shape) override;
  Shape numbers(size_t i, Shape numbers, const std::optional<Shape>& shape) override;
  void reals(size_t i, const std::vector<double>& numbers,
             const std::optional<Shape>& shape) override;
  void decide(const std::string& name, std::optional<Attribute> value) override;

  bool is_open(const std::string& name) const;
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
  const DrawRule rule_;
  std::vector<std::string> decided_;
};

}  // namespace tenon::fuzzer
