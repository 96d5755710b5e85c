#include "kernels/conv.h"

#include <array>

#include "kernels/copy.h"
#include "kernels/internal/gemm.h"
#include "kernels/internal/padded_plane.h"
#include "kernels/reference/reference.h"

namespace tenon::kernels {
namespace {

/// A convolution, or a transposed one, whose operands are all of type T.
template <class T>
class Convolution {
 public:
  Convolution(In x, const T* weights, const T* bias, const Window& window, int64_t groups, Out out)
      : x_(x), weights_(weights), bias_(bias), window_(window), groups_(groups), out_(out) {}

  void forward() const {
    if (channels_ == 1 && groups_ > 1) return depthwise();
    if (is_pointwise()) return multiply(elements<T>(x_), Gathered::row_major(channels_, in_size_));

    const PaddedPlane plane(window_, x_.shape, out_.shape);
    const std::array shape = {x_.shape[0] * x_.shape[1], plane.size()};
    const Temporary padded(x_.dtype, shape);
    parallel_for(shape[0], grain_of(plane.size()), [&](int64_t begin, int64_t end) {
      for (int64_t channel = begin; channel < end; ++channel) {
        T* to = elements<T>(padded) + channel * plane.size();
        std::fill_n(to, plane.size(), T{0});
        plane.write(elements<T>(x_) + channel * in_size_, to);
      }
    });
    multiply(elements<T>(padded),
             {plane.size(), plane.taps(), plane.outputs(), channels_ * plane.size()});
  }

  /// A product gives what each input adds through each tap, and those are then summed in place.
  void transposed() const {
    const std::array upright_shape = {groups_, filters_ * taps_, channels_};
    const std::array<int64_t, 3> strides = {channels_ * filters_ * taps_, 1, filters_ * taps_};
    const Temporary upright(x_.dtype, upright_shape);
    strided_copy({x_.dtype, {}, weights_}, {0, strides}, upright);

    const PaddedPlane plane(window_, out_.shape, x_.shape);
    const std::array shape = {out_.shape[1], taps_, in_size_};
    const Temporary terms(x_.dtype, shape);
    CountedVector<GemmOperands<T>> batch(groups_);
    for (int64_t image = 0; image < x_.shape[0]; ++image) {
      for (int64_t group = 0; group < groups_; ++group) {
        batch[group] = {elements<T>(upright) + group * strides[0],
                        elements<T>(x_) + (image * groups_ + group) * channels_ * in_size_,
                        elements<T>(terms) + group * filters_ * taps_ * in_size_};
      }
      gemm({filters_ * taps_, in_size_, channels_, Gathered::row_major(channels_, in_size_)},
           batch);
      scatter(elements<T>(terms), plane, elements<T>(out_) + image * out_.shape[1] * out_size_);
    }
  }

 private:
  bool is_pointwise() const {
    for (size_t axis = 0; axis < window_.kernel.size(); ++axis) {
      if (window_.strides[axis] != 1 || window_.pads_begin[axis] != 0) return false;
    }
    return taps_ == 1 && std::equal(x_.shape.begin() + 2, x_.shape.end(), out_.shape.begin() + 2);
  }

  T bias_of(int64_t filter) const { return bias_ ? bias_[filter] : 0; }

  void depthwise() const {
    const auto weigh = simd::slide_kernels(T{}).weigh;
    slide_over_channels<T>(x_, window_, 0, out_, [&](const simd::Slide<T>& slide, int64_t channel) {
      const int64_t filter = channel % out_.shape[1];
      weigh(slide, weights_ + filter * taps_, bias_of(filter));
    });
  }

  /// One product for each group of each image: the filters times the windows, which `layout` finds.
  void multiply(const T* images, const Gathered& layout) const {
    CountedVector<GemmOperands<T>> batch(x_.shape[0] * groups_);
    for (int64_t i = 0; i < std::ssize(batch); ++i) {
      const int64_t filter = i % groups_ * filters_;
      batch[i] = {weights_ + filter * channels_ * taps_, images + i * layout.size,
                  elements<T>(out_) + i * filters_ * out_size_, bias_ ? bias_ + filter : nullptr};
    }
    gemm({filters_, out_size_, channels_ * taps_, layout}, batch);
  }

  /// Sums `terms`, which are [filter, tap, input], into one image of the output.
  void scatter(const T* terms, const PaddedPlane& plane, T* image) const {
    const Lines lines = plane.outputs();
    parallel_for(out_.shape[1], grain_of(taps_ * in_size_), [&](int64_t begin, int64_t end) {
      CountedVector<T> padded;
      const T* term = terms + begin * taps_ * in_size_;
      for (int64_t filter = begin; filter < end; ++filter) {
        padded.assign(plane.size(), 0);
        for (const int64_t tap : plane.taps()) {
          for (const int64_t start : lines.starts) {
            for (int64_t i = 0; i < lines.length; ++i) padded[tap + start + i] += *term++;
          }
        }
        std::fill_n(image + filter * out_size_, out_size_, bias_of(filter));
        plane.add_back(padded.data(), image + filter * out_size_);
      }
    });
  }

  In x_;
  const T* weights_;
  const T* bias_;
  const Window& window_;
  int64_t groups_;
  Out out_;
  int64_t channels_ = x_.shape[1] / groups_;
  int64_t filters_ = out_.shape[1] / groups_;
  int64_t taps_ = element_count(window_.kernel);
  int64_t in_size_ = element_count(x_.shape.subspan(2));
  int64_t out_size_ = element_count(out_.shape.subspan(2));
};

void convolve(In x, In weights, std::optional<In> bias, const Window& window, int64_t groups,
              bool transposed, Out out, Path path) {
  const bool fast =
      !path.reference && (transposed ? PaddedPlane::suits(window, out.shape, x.shape)
                                     : PaddedPlane::suits(window, x.shape, out.shape));
  const auto working =
      fast ? product_dtype(x, weights, bias, element_count(weights.shape) / out.shape[1])
           : std::nullopt;
  if (!working) {
    return reference::conv(x, weights, bias, window, groups, transposed, out, path.sample_step);
  }
  const Converted image(x, *working);
  const Converted filters(weights, *working);
  const Converted offsets(bias.value_or(In{*working, {}, nullptr}), *working);
  compute_as(*working, out, [&](Out result) {
    visit_real(*working, [&]<class T>(T) {
      const Convolution<T> convolution(image, elements<T>(filters), elements<T>(offsets), window,
                                       groups, result);
      transposed ? convolution.transposed() : convolution.forward();
    });
  });
}

}  // namespace

void conv(In x, In weights, std::optional<In> bias, const Window& window, int64_t groups, Out out,
          Path path) {
  convolve(x, weights, bias, window, groups, false, out, path);
}

void conv_transpose(In x, In weights, std::optional<In> bias, const Window& window, int64_t groups,
                    Out out, Path path) {
  convolve(x, weights, bias, window, groups, true, out, path);
}

}  // namespace tenon::kernels
