#include "patterns/prove/witness.h"

#include <algorithm>
#include <cmath>

#include "engine/support/assume.h"
#include "patterns/expression/op_call.h"

namespace tenon::prover {
namespace {

using fuzzer::TestCase;
using fuzzer::Wire;

class CaseBuilder {
 public:
  CaseBuilder(Form& form, Solution solution) : form_(form), solution_(std::move(solution)) {}

  TestCase build() && {
    for (const Form::Node& node : form_.nodes()) wire_of(node.outputs.begin()->second);
    for (size_t i = 0; i < form_.nodes().size(); ++i) {
      const Form::Node& node = form_.nodes()[i];
      const auto is_used = [&](const auto& output) { return form_.cell(output.second).uses > 0; };
      if (std::ranges::any_of(node.outputs, is_used)) continue;
      for (const auto& output : node.outputs) {
        // A copy that gives an output its name is never rewritten.
        test_case_.outputs.push_back(test_case_.add(
            fuzzer::Step{.node = {"Identity"}, .inputs = {wire_of(output.second)}, .open = false}));
      }
    }
    return std::move(test_case_);
  }

 private:
  double value_of(const Poly& number) const { return solution_(path().simplified(number)); }
  int64_t integer_of(const Poly& number) const {
    const double value = value_of(number);
    return value >= 0x1p63 ? INT64_MAX : std::llround(std::max(value, -0x1p63));
  }

  Tensor tensor_of(const Array& array) const {
    constexpr int64_t kMostElements = 1 << 13;
    Shape shape;
    int64_t count = 1;
    for (const Poly& extent : array->shape) {
      count *= shape.emplace_back(std::clamp<int64_t>(integer_of(extent), 0, kMostElements + 1));
      if (count > kMostElements) throw Unmodelled{"a large witness"};
    }
    const DType dtype = array->dtype.example();
    if (!is_computable(dtype)) throw Unmodelled{"a witness of this dtype"};
    std::vector<double> reals;
    Shape integers;
    for (int64_t flat = 0; flat < count; ++flat) {
      Index index(shape.size());
      for (int64_t axis = array->rank(), rest = flat; axis-- > 0; rest /= shape[axis])
        index[axis] = rest % shape[axis];
      const Poly element = array->at(index).value;
      is_float(dtype) ? reals.push_back(value_of(element))
                      : integers.push_back(integer_of(element));
    }
    return is_float(dtype) ? Tensor::from_doubles(dtype, shape, reals)
                           : Tensor::from_ints(dtype, shape, integers);
  }

  std::optional<Attribute> attribute_of(const Setting& setting) const {
    using Formal = AttributeSchema::Kind;
    if (setting.tensor) return tensor_of(setting.tensor);
    if (setting.dtype) return static_cast<int64_t>(setting.dtype->example());
    Shape integers;
    for (const Poly& item : setting.items) integers.push_back(integer_of(item));
    if (setting.kind == Formal::integers) return integers;
    if (setting.kind == Formal::integer) return integers[0];
    if (setting.kind == Formal::real) return static_cast<float>(value_of(setting.items[0]));
    const auto text = setting.kind == Formal::string ? text_of_word(integers[0]) : std::nullopt;
    return text ? std::optional<Attribute>(*text) : std::nullopt;
  }

  Wire wire_of(int id) {
    if (id == Form::kNone) return {};
    const Form::Cell& cell = form_.cell(id);
    if (cell.node != Form::kNone) return {step_of(cell.node), static_cast<int>(cell.output)};
    const auto [entry, is_new] = leaves_.try_emplace(form_.resolved(id));
    if (!is_new) return entry->second;
    fuzzer::Leaf leaf{.name = cell.name, .data = tensor_of(cell.array), .open = false};
    leaf.structural =
        leaf.data.dtype() == DType::int64 && leaf.data.rank() <= 1 && leaves_.size() > 1;
    leaf.constant = cell.is_constant || (leaf.structural && !cell.is_computed);
    leaf.either = !cell.is_constant && !cell.is_computed;
    for (const PatternNode* demand : cell.demands)
      (demand->value ? leaf.literal : leaf.constraint) = demand;
    return entry->second = test_case_.add(std::move(leaf));
  }

  int step_of(int index) {
    if (steps_.contains(index)) return steps_[index];
    const Form::Node& node = form_.nodes()[index];
    fuzzer::Step step{.node = op_named(node.op.name), .open = false};
    step.node.tagged = node.is_tagged;
    for (const int input : node.inputs) step.inputs.push_back(wire_of(input));
    step.output_count =
        std::max(node.outputs.rbegin()->first + 1, node.application->least_outputs());
    for (const auto& [name, setting] : node.application->attributes()->values()) {
      if (auto attribute = attribute_of(setting))
        step.node.attributes[name] = std::move(*attribute);
    }
    return steps_[index] = test_case_.add(std::move(step)).step;
  }

  Form& form_;
  Solution solution_;
  TestCase test_case_;
  std::map<int, Wire> leaves_;
  std::map<int, int> steps_;
};

}  // namespace

std::optional<TestCase> find_witness(Form& form, const Formula& violation) {
  const Assume quiet(path().is_syntactic, true);
  for (const auto& [least, most] : {std::pair(1, 3), std::pair(0, 8), std::pair(0, 4200)}) {
    Formula is_small = violation;
    for (const Poly& extent : path().extents)
      is_small = is_small && extent >= least && extent <= most;
    try {
      if (Solution solution = path().solve(is_small))
        return CaseBuilder(form, std::move(solution)).build();
    } catch (const Unmodelled&) {
      break;
    } catch (const Pruned&) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace tenon::prover
