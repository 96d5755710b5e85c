#include "engine/graph/precision.h"
#include "engine/ops/meanings/application.h"
#include "engine/ops/meanings/meanings.h"

namespace tenon::meanings {
namespace {

using namespace symbolic;

Element dtype_code(DType dtype) { return Poly(static_cast<int>(dtype)); }

/// Between two dtypes that the interpreter computes on.
Element converted(Element x, DType from, DType to) {
  if (to == DType::boolean) return selection_of(one_if(x.value != 0), {x});
  const DType holder = x.fits == DType::undefined ? from : x.fits;
  x.fits = holder;
  if (can_cast(holder, to)) return x;
  if (is_float(to)) {
    Element result = result_of(opaque("rounded", {x.value, dtype_code(to).value}), x);
    const Rational exact_up_to(Rational::Integer{1} << significant_bits(to), 1);
    if (!is_float(holder)) path().add_law(abs_of(x.value) > exact_up_to || result.value == x.value);
    result.fits = to;
    return result;
  }
  const auto [lowest, highest] = range_of(only(to));
  if (!is_float(from)) return selection_of(wrapped(x.value, lowest, highest - lowest + 1), {x});
  // Outside the integer's range the result is undefined, which counts as NaN does.
  const Poly whole = blend(x.value < 0, -floor_of(-x.value), floor_of(x.value));
  return result_of(whole, x, whole >= lowest && whole <= highest);
}

}  // namespace

void cast(Application& call) {
  const Array x = call.input(0);
  const DTypeVariable to = call.op() == "Cast" ? call.dtype("to") : call.input(1)->dtype;
  const Elements options = {one_if(call.condition("saturate")),
                            call.one_of("round_mode", {"up", "down", "nearest"})};
  // To fold a constant in a wider float and round it afterwards is rounding like any other.
  const bool only_rounds = casts_only_round || (path().is_proving && x->is_constant);
  call.set(make_array({to, x->shape, [=](const Index& index) {
                         if (to.is_surely(x->dtype) ||
                             (only_rounds && to.is_in(kFloats) && x->dtype.is_in(kFloats)))
                           return x->at(index);
                         const DType source = x->dtype.value(), target = to.value();
                         const Element element = in_range(x->at(index), x->dtype);
                         if (source == target) return element;
                         if (is_computable(source) && is_computable(target))
                           return converted(element, source, target);
                         const bool by_value = is_computable(source) && target != DType::string;
                         return unknown_function(
                             "cast",
                             {element, dtype_code(by_value ? DType::undefined : source),
                              dtype_code(target), options[0], options[1]},
                             is_integer(target) ? kInteger : kReal);
                       }}));
}

void bit_cast(Application& call) {
  const Array x = call.input(0);
  const DType from = x->dtype.value(), to = call.dtype("to").value();
  path().require(bit_width(from) == bit_width(to), "the dtypes have one width");
  const auto at = [=](const Index& index) {
    return unknown_function("bits",
                            {in_range(x->at(index), x->dtype), dtype_code(from), dtype_code(to)},
                            is_float(to) ? kReal : kInteger);
  };
  if (to == DType::boolean)
    require_everywhere(
        x->shape, [=](const Index& index) { return is_inside(at(index).value, 2); },
        "each byte is 0 or 1");
  call.set(make_array({to, x->shape, at}));
}

void quantization(Application& call) {
  const bool quantizes = call.op() == "QuantizeLinear";
  const Array x = call.input(0), scale = call.input(1);
  const Array zero = call.has_input(2) ? call.input(2) : nullptr;
  if (path().decide(call.number("block_size") != 0)) throw Unmodelled{"quantisation in blocks"};
  const Poly stated_axis = call.number("axis");
  std::optional<int64_t> axis;
  if (zero)
    path().require(product_of(zero->shape) == product_of(scale->shape),
                   "each scale has a zero point");
  if (scale->rank() > 1 || !path().decide(product_of(scale->shape) == 1)) {
    axis = axis_of(stated_axis, x->rank());
    for (size_t i = 1; i < call.input_count(); ++i) call.input_of_shape(i, {x->shape[*axis]});
  }
  Elements options;
  if (quantizes) {
    const Poly precision = call.number("precision");
    Formula is_valid = precision == 0;
    for (const DType real : {DType::float16, DType::bfloat16, DType::float32, DType::float64})
      is_valid = is_valid || precision == static_cast<int>(real);
    path().require(is_valid, "the precision is a float");
    options = {one_if(call.condition("saturate")), precision};
  }
  DTypeVariable dtype = !quantizes ? scale->dtype : zero ? zero->dtype : DType::uint8;
  if (const Poly stated = call.number("output_dtype"); path().decide(stated != 0)) {
    const std::optional<int64_t> number = path().enumerate(stated, 1, kDTypeCount - 1);
    path().require(number.has_value(), "output_dtype is a dtype");
    if (quantizes && zero)
      path().require(dtype.equals(static_cast<DType>(*number)),
                     "the zero point has the output's dtype");
    dtype = static_cast<DType>(*number);
  }
  call.set(make_array(
      {dtype, x->shape, [=](const Index& index) {
         const auto parameter = [&](const Array& array) {
           if (!array) return Element();
           const Index place = axis ? Index{index[*axis]} : Index(array->rank(), 0);
           return in_range(array->at(place), array->dtype);
         };
         Elements operands = {in_range(x->at(index), x->dtype), parameter(scale), parameter(zero)};
         if (!quantizes) return (operands[0] - operands[2]) * operands[1];
         operands.insert(operands.end(), options.begin(), options.end());
         operands.emplace_back(dtype.code());
         return unknown_function("quantize", operands);
       }}));
}

}  // namespace tenon::meanings
