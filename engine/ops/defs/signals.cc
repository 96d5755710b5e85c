#include <algorithm>
#include <complex>
#include <numbers>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/irregular.h"
#include "engine/ops/defs/common/operands.h"
#include "engine/ops/defs/common/versions.h"
#include "engine/ops/operand_draw.h"
#include "engine/support/interrupt.h"

namespace tenon {
namespace {

using Signal = CountedVector<std::complex<double>>;

size_t smallest_factor(size_t n) {
  for (size_t factor = 2; factor * factor <= n; ++factor) {
    if (n % factor == 0) return factor;
  }
  return n;
}

/// For each element of the transform.
int64_t fourier_steps(size_t n) {
  if (n == 1) return 0;
  return static_cast<int64_t>(smallest_factor(n)) + fourier_steps(n / smallest_factor(n));
}

/// Cooley and Tukey's algorithm, splitting off the smallest factor of the length at each level.
/// `roots` are all the roots of unity of some multiple of that length.
Signal fourier_transform(const Signal& x, const Signal& roots) {
  const size_t n = x.size();
  if (n == 1) return x;
  const size_t radix = smallest_factor(n), part_size = n / radix;
  Signal y(n), part(part_size);
  for (size_t r = 0; r < radix; ++r) {
    poll_interrupt();
    for (size_t i = 0; i < part_size; ++i) part[i] = x[i * radix + r];
    const Signal spectrum = fourier_transform(part, roots);
    for (size_t k = 0; k < n; ++k)
      y[k] += spectrum[k % part_size] * roots[r * k % n * (roots.size() / n)];
  }
  return y;
}

/// A positive integer scalar.
Dim positive_value(const Inference& call, size_t i) {
  Dim value = scalar_value(call, i);
  call.require(less(0, value) != false, "input {} must be positive", i);
  return value;
}

void require_signal_parts(const Dim& parts, bool may_be_real, bool may_be_complex) {
  if ((may_be_real && !differ(parts, 1)) || (may_be_complex && !differ(parts, 2))) return;
  fail<IrregularOp>("the last axis of its input must have extent {}", !may_be_complex ? "1"
                                                                      : may_be_real   ? "1 or 2"
                                                                                      : "2");
}

struct DftLayout {
  explicit DftLayout(const Inference& call)
      : inverse(flag_attribute(call, "inverse")), one_sided(flag_attribute(call, "onesided")) {
    const Dims& x = *call.shape(0);
    require_signal_parts(x.back(), !(one_sided && inverse), !one_sided || inverse);
    const Dim stated = call.has_input(2) ? scalar_value(call, 2) : -2;
    if (!stated.is_number()) return;
    axis = normalize_axis(stated.number(), std::ssize(x));
    call.require(axis != std::ssize(x) - 1, "its axis cannot be the last");
    length = call.has_input(1)      ? positive_value(call, 1)
             : one_sided && inverse ? 2 * (x[*axis] - 1)
                                    : x[*axis];
    call.require(less(0, length) != false, "its signal is too short");
  }

  bool inverse, one_sided;
  std::optional<int64_t> axis;
  Dim length;
};

void infer_dft(Inference& call) {
  if (!shape_of_min_rank(call, 0, 2)) return;
  const DftLayout dft(call);
  Dims& shape =
      call.output().shape.emplace(dft.axis ? *call.shape(0) : Dims(call.shape(0)->size()));
  shape.back() = dft.one_sided && dft.inverse ? 1 : 2;
  if (dft.axis)
    shape[*dft.axis] = dft.one_sided && !dft.inverse ? floor_div(dft.length, 2) + 1 : dft.length;
}

void evaluate_dft(Evaluation& call) {
  const DftLayout dft(call);
  const CountedVector<double> x = counted_doubles(call.input(0));
  CountedVector<double> y = output_doubles(call);
  const Shape shape = call.output_shape();
  const AxisView from(call.input(0).shape(), *dft.axis), to(shape, *dft.axis);
  const int64_t n = dft.length.number(), parts_in = call.input(0).shape().back(),
                parts_out = shape.back();
  const bool mirrors = dft.one_sided && dft.inverse;
  require_affordable(std::ssize(y), fourier_steps(n) * kScalarStep);
  Signal roots(n);
  for (int64_t k = 0; k < n; ++k) {
    roots[k] = std::polar(1.0, (dft.inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(k) /
                                   static_cast<double>(n));
  }
  for (int64_t lane = 0; lane < to.lanes() / parts_out; ++lane) {
    Signal signal(n);
    for (int64_t i = 0; i < std::min(from.extent, mirrors ? n / 2 + 1 : n); ++i) {
      const double* sample = &x[from.start(lane * parts_in) + i * from.inner];
      signal[i] = {sample[0], parts_in == 2 ? sample[1] : 0};
      if (mirrors && i > 0) signal[n - i] = std::conj(signal[i]);
    }
    const Signal spectrum = fourier_transform(signal, roots);
    for (int64_t k = 0; k < to.extent; ++k) {
      const std::complex<double> value = spectrum[k] / static_cast<double>(dft.inverse ? n : 1);
      double* bin = &y[to.start(lane * parts_out) + k * to.inner];
      bin[0] = value.real();
      if (parts_out == 2) bin[1] = value.imag();
    }
  }
  set_doubles(call, y);
}

/// [batch, samples, parts]. ONNX Runtime also takes a real signal without the last axis, and
/// published models rely on it.
Dims stft_signal_shape(const Inference& call) {
  if (call.type(0).rank() == 2) return joined(*call.shape(0), {1});
  return or_irregular([&] { return shape_of_rank(call, 0, 3); });
}

Dim frame_length(const Inference& call) {
  if (!call.has_input(2) && !call.has_input(3)) return stft_signal_shape(call)[1];
  return match_shape(call, 2, {call.has_input(3) ? positive_value(call, 3) : Dim::unknown()})[0];
}

void infer_stft(Inference& call) {
  const bool one_sided = flag_attribute(call, "onesided");
  const Dims x = stft_signal_shape(call);
  require_signal_parts(x[2], true, !one_sided);
  const Dim length = frame_length(call);
  call.require(length != 0 && less(x[1], length) != true, "its frame does not fit its signal");
  call.output().shape = {x[0], floor_div(x[1] - length, positive_value(call, 1)) + 1,
                         one_sided ? floor_div(length, 2) + 1 : length, 2};
}

void evaluate_stft(Evaluation& call) {
  const int64_t count = call.output_shape()[1], length = frame_length(call).number();
  const int64_t step = scalar_value(call, 1).number();
  const Tensor places = Tensor::uninitialized(DType::int64, {count, length});
  for (int64_t i = 0; i < places.size(); ++i)
    places.writable<int64_t>()[i] = i / length * step + i % length;
  const Tensor signal = call.input(0).reshaped(*to_numbers(stft_signal_shape(call)));
  Tensor frames =
      call.apply("Gather", {signal.cast(DType::float64), places}, {{"axis", int64_t{1}}});
  if (call.has_input(2))
    frames = call.apply("Mul", {frames, along_axis(call.input(2), 2, 4).cast(DType::float64)});
  set_converted(call, call.apply("DFT", {frames}, {{"onesided", call.integer("onesided")}}));
}

/// The window a0 - a1 cos(t) + a2 cos(2 t), for t from 0 to 2 pi.
struct CosineTerms {
  double a0, a1, a2;
};

constexpr float kOldHammingAlpha = 25.0f / 46, kOldHammingBeta = 21.0f / 46;

CosineTerms hamming_terms(const Call& call) {
  if (call.is_older_than(29)) return {kOldHammingAlpha, kOldHammingBeta, 0};
  return {call.real("alpha"), call.real("beta"), 0};
}

OpDefinition cosine_window_op(CosineTerms (*terms)(const Call&)) {
  return {
      [](Inference& call) {
        flag_attribute(call, "periodic");
        call.output() = {dtype_attribute(call, "output_datatype"), Dims{positive_value(call, 0)}};
      },
      [=](Evaluation& call) {
        const auto [a0, a1, a2] = terms(call);
        CountedVector<double> y = output_doubles(call);
        const auto period =
            static_cast<double>(y.size() - (flag_attribute(call, "periodic") ? 0 : 1));
        for (size_t i = 0; i < y.size(); ++i) {
          const double t = 2 * std::numbers::pi * static_cast<double>(i) / period;
          y[i] = a0 - a1 * std::cos(t) + a2 * std::cos(2 * t);
        }
        set_doubles(call, y);
      }};
}

void infer_mel_weights(Inference& call) {
  positive_value(call, 2);
  require_scalar(call, 3);
  require_scalar(call, 4);
  call.output() = {dtype_attribute(call, "output_datatype"),
                   Dims{floor_div(positive_value(call, 1), 2) + 1, positive_value(call, 0)}};
}

void evaluate_mel_weights(Evaluation& call) {
  CountedVector<double> y = output_doubles(call);
  const Shape shape = call.output_shape();
  const int64_t bands = shape[1];
  const auto mel = [&](size_t i) { return 2595 * std::log10(1 + call.input(i).at(0) / 700); };
  const double low = mel(3), step = (mel(4) - low) / static_cast<double>(bands + 2);
  const auto corner = [&](int64_t i) {
    const double hertz = 700 * (std::pow(10, (low + static_cast<double>(i) * step) / 2595) - 1);
    const double bin = std::floor((call.input(1).at(0) + 1) * hertz / call.input(2).at(0));
    call.require(step >= 0 && bin >= 0 && bin < static_cast<double>(shape[0]),
                 "its edges must rise from 0 to at most half the sample rate");
    return static_cast<int64_t>(bin);
  };
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t left = corner(band), peak = corner(band + 1), right = corner(band + 2);
    for (int64_t bin = left; bin <= right; ++bin) {
      const int64_t foot = bin < peak ? left : right;
      y[bin * bands + band] =
          bin == peak
              ? 1
              : std::abs(static_cast<double>(bin - foot) / static_cast<double>(peak - foot));
    }
  }
  set_doubles(call, y);
}

bool has_complex_signal(Inference& call) { return stft_signal_shape(call)[2] == 2; }

/// Whether a weight of about 1 is cut to 0 or to 1 depends on how the runtime rounds.
bool gives_integer_weights(Inference& call) { return is_integer(call.output().dtype); }

void draw_fourier(OperandDraw& draw) {
  const int64_t length = draw.random.integer(2, 6);
  draw.operand(0, {draw.random.integer(1, 2), length, draw.random.integer(1, 2)});
  draw.numbers(1, {draw.random.integer(1, length)}, Shape());
  if (draw.op() == "DFT") {
    draw.numbers(2, {1}, Shape());
    return;
  }
  draw.operand(2, {2});
  draw.numbers(3, {2}, Shape());
}

void draw_cosine_window(OperandDraw& draw) {
  draw.numbers(0, {draw.random.integer(2, 12)}, Shape());
}

void draw_mel_weights(OperandDraw& draw) {
  draw.numbers(0, {draw.random.extent()}, Shape());
  draw.numbers(1, {draw.random.one_of<int64_t>({8, 16})}, Shape());
  draw.numbers(2, {8000}, Shape());
  draw.reals(3, {draw.random.uniform(0, 500)}, Shape());
  draw.reals(4, {draw.random.uniform(2000, 4000)}, Shape());
}

void lift_dft_axis(Conversion& c) {
  c.set_input(2, Tensor::ints({c.take_attribute<int64_t>("axis").value_or(1)}).reshaped({}));
}

void downgrade_dft_axis(Conversion& c) {
  const Tensor given = c.take_one_number(2, "axis");
  const int64_t axis = given ? given.to_ints().at(0) : -2;
  if (axis != 1) c.attributes["axis"] = axis;
}

/// These were fixed, and are not the defaults of the attributes that now give them.
void lift_hamming_coefficients(Conversion& c) {
  c.attributes["alpha"] = kOldHammingAlpha;
  c.attributes["beta"] = kOldHammingBeta;
}

void downgrade_hamming_coefficients(Conversion& c) {
  c.require(c.take_attribute<float>("alpha") == kOldHammingAlpha &&
                c.take_attribute<float>("beta") == kOldHammingBeta,
            "its coefficients are not 25/46 and 21/46");
}

}  // namespace

void define_signals(Registry& ops) {
  ops["DFT"] = {infer_dft, evaluate_dft};
  ops["STFT"] = {infer_stft, evaluate_stft};
  ops["STFT"].is_implementation_defined = has_complex_signal;
  ops["DFT"].draw = ops["STFT"].draw = {draw_fourier, {3, 3}};
  ops["HannWindow"] = cosine_window_op([](const Call&) { return CosineTerms{0.5, 0.5, 0}; });
  ops["HammingWindow"] = cosine_window_op(hamming_terms);
  ops["BlackmanWindow"] = cosine_window_op([](const Call&) {
    return CosineTerms{0.42, 0.5, 0.08};
  });
  ops["MelWeightMatrix"] = {infer_mel_weights, evaluate_mel_weights, Trait::jumps};
  for (const char* op : {"HannWindow", "HammingWindow", "BlackmanWindow", "MelWeightMatrix"})
    ops[op].is_implementation_defined = gives_integer_weights;
  ops["MelWeightMatrix"].draw = {draw_mel_weights};
  for (const char* op : {"HannWindow", "HammingWindow", "BlackmanWindow"})
    ops[op].draw = {draw_cosine_window};

  ops["DFT"].versions = {{20, lift_dft_axis, downgrade_dft_axis}};
  ops["HammingWindow"].versions = {{29, lift_hamming_coefficients, downgrade_hamming_coefficients}};
  ops["HammingWindow"].oldest_opset = 17;
}

}  // namespace tenon
