#include <algorithm>

#include "engine/ops/meanings/application.h"
#include "engine/ops/meanings/meanings.h"

namespace tenon::meanings {
namespace {

using namespace symbolic;

/// As WindowGeometry, with one entry for each spatial axis.
struct Window {
  enum AutoPad : uint8_t { kNotSet, kValid, kSame };

  Polys input, kernel, strides, dilations, before, after, output;
  AutoPad mode = kNotSet;
  Formula is_upper;

  Window(Application& call, const Polys& image, const std::optional<Polys>& weights,
         bool has_output_shape = false)
      : input(image.begin() + 2, image.end()) {
    const size_t rank = input.size();
    const std::optional<Polys> implied =
        weights ? std::optional(Polys(weights->begin() + 2, weights->end())) : std::nullopt;
    kernel = call.integers("kernel_shape", rank, implied, 1);
    if (implied) path().require(all_equal(kernel, *implied), "kernel_shape is that of the weights");
    if (implied) kernel = *implied;
    strides = call.integers("strides", rank, Polys(rank, 1), 1);
    dilations = call.integers("dilations", rank, Polys(rank, 1), 1);
    const Poly stated = call.one_of("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
    if (!path().decide(stated == word("NOTSET")))
      mode = path().decide(stated == word("VALID")) ? kValid : kSame;
    is_upper = stated == word("SAME_UPPER");
    if (mode != kNotSet)
      path().require(!call.has_attribute("pads"), "it has no pads beside auto_pad");
    const Polys pads =
        call.integers("pads", 2 * rank, Polys(2 * rank, 0), 0, !is_same() && !has_output_shape);
    before.assign(pads.begin(), pads.begin() + std::ssize(input));
    after.assign(pads.begin() + std::ssize(input), pads.end());
  }

  bool is_same() const { return mode == kSame; }
  Poly reach(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }

  void share_padding(size_t axis, const Poly& total) {
    const Poly half = floor_div(path().simplified(total), 2);
    before[axis] = path().simplified(if_then_else(is_upper, half, total - half));
    after[axis] = total - before[axis];
  }

  void report_padding(Application& call) const {
    Polys pads = before;
    pads.insert(pads.end(), after.begin(), after.end());
    call.attributes()->set_effective("pads", {AttributeSchema::Kind::integers, pads});
  }

  void slide(Application& call, bool rounds_up) {
    for (size_t i = 0; i < input.size(); ++i) {
      const Poly stride = path().simplified(strides[i]);
      const auto steps = [&](const Poly& distance) {
        return floor_div(path().simplified(distance), stride);
      };
      if (is_same()) {
        path().require(reach(i) + 1 >= stride, "runtimes agree on auto_pad");
        output.push_back(steps(input[i] + stride - 1));
        share_padding(i, max_of((output[i] - 1) * stride + reach(i) - input[i], 0));
        continue;
      }
      const Poly slack = after[i] - reach(i);
      const auto count = [&](const Poly& last) { return steps(input[i] + before[i] + last) + 1; };
      output.push_back(count(rounds_up ? min_of(slack + stride - 1, -1) : slack));
      path().require(output[i] > 0, "the window fits the padded input");
      if (rounds_up && mode == kValid)
        path().require(output[i] == count(slack), "runtimes agree on ceil_mode");
    }
    report_padding(call);
  }

  void spread(Application& call) {
    const size_t rank = input.size();
    const Polys extra = call.integers("output_padding", rank, Polys(rank, 0), 0);
    const bool is_stated = call.has_attribute("output_shape");
    if (is_stated) output = call.integers("output_shape", rank, std::nullopt, 1);
    for (size_t i = 0; i < rank; ++i) {
      path().require(extra[i] < strides[i] || extra[i] < dilations[i],
                     "output_padding is small enough");
      const Poly overlap = reach(i) + extra[i] - strides[i], full = input[i] * strides[i] + overlap;
      if (is_stated) {
        path().require(output[i] < full + strides[i], "output_shape is small enough");
        share_padding(i, max_of(full - output[i], 0));
        after[i] = full - output[i] - before[i];
      } else if (is_same()) {
        path().require(overlap >= 0, "runtimes agree on auto_pad");
        output.push_back(input[i] * strides[i]);
        share_padding(i, overlap);
      } else {
        output.push_back(full - before[i] - after[i]);
      }
      path().require(input[i] > 0 && output[i] > 0, "no spatial axis is empty");
    }
    report_padding(call);
  }

  /// Where a tap of the window of an output falls in the input.
  Poly position(size_t axis, const Poly& place, const Poly& tap) const {
    return path().simplified(place * strides[axis] + tap * dilations[axis] - before[axis]);
  }
};

Polys with_front(const Poly& first, const Poly& second, Polys rest) {
  rest.insert(rest.begin(), {first, second});
  return rest;
}

}  // namespace

void convolution(Application& call) {
  const bool is_transposed = call.op() == "ConvTranspose";
  const Array x = call.input_of_rank(0, 3), w = call.input_of_rank(1, x->rank(), x->rank());
  const Poly groups = extent_of(call.number("group"));
  path().require(groups >= 1, "group is positive");
  path().require(x->shape[1] == (is_transposed ? w->shape[0] : groups * w->shape[1]),
                 "the weights fit the channels");
  const Poly share = path().exact_quotient(w->shape[0], groups, "the groups divide the weights");
  const Poly channels = is_transposed ? share : w->shape[1],
             filters = is_transposed ? w->shape[1] : share;
  const Poly all_filters = is_transposed ? filters * groups : w->shape[0];
  const Array bias = call.has_input(2) ? call.input_of_shape(2, {all_filters}) : nullptr;
  Window window(call, x->shape, w->shape, is_transposed && call.has_attribute("output_shape"));
  is_transposed ? window.spread(call) : window.slide(call, false);
  Polys ranges = window.kernel;
  ranges.insert(ranges.begin(), channels);
  call.set(with_front(x->shape[0], all_filters, window.output), [=](const Index& index) {
    const Poly group = path().divide(index[1], filters);
    const Element total = sum_over(ranges, [&](const Index& k) {
      const Poly channel = group * channels + k[0];
      const Index taps(k.begin() + 1, k.end());
      Index places;
      Formula meets;
      for (size_t i = 0; i < taps.size(); ++i) {
        const Poly distance =
            path().simplified(index[i + 2] + window.before[i] - taps[i] * window.dilations[i]);
        const Poly stride = path().simplified(window.strides[i]);
        places.push_back(is_transposed ? floor_div(distance, stride)
                                       : window.position(i, index[i + 2], taps[i]));
        meets = meets && is_inside(places[i], window.input[i]) &&
                (is_transposed ? places[i] * stride == distance : true);
      }
      const auto product = [&] {
        const Element sample = x->at(with_front(index[0], channel, places));
        return sample * w->at(is_transposed ? with_front(channel, index[1] - group * filters, taps)
                                            : with_front(index[1], k[0], taps));
      };
      return select(meets, product, [] { return Element(); });
    });
    return bias ? total + bias->at({index[1]}) : total;
  });
}

void pool(Application& call) {
  const bool averages = call.op() == "AveragePool";
  if (!averages) call.condition("storage_order");
  const Formula counts_padding = averages ? call.condition("count_include_pad") : false;
  const Array x = call.input_of_rank(0, 3);
  Window window(call, x->shape, std::nullopt);
  const bool rounds_up = call.flag("ceil_mode") && !window.is_same();
  window.slide(call, rounds_up);
  for (size_t i = 0; i < window.input.size(); ++i) {
    if (window.is_same()) path().require(window.dilations[i] == 1, "runtimes agree on auto_pad");
    path().require(window.before[i] < window.reach(i) && window.after[i] < window.reach(i),
                   "the padding is narrower than the window");
  }
  call.set(with_front(x->shape[0], x->shape[1], window.output), [=](const Index& index) {
    const auto position = [&](size_t axis, const Poly& tap) {
      const Poly place = window.position(axis, index[axis + 2], tap);
      if (!rounds_up) path().add_law(place < window.input[axis] + window.after[axis]);
      return place;
    };
    const auto places = [&](const Index& taps) {
      Index all;
      for (size_t i = 0; i < taps.size(); ++i) all.push_back(position(i, taps[i]));
      return all;
    };
    const auto counts = [&](const Index& taps) { return is_inside(places(taps), window.input); };
    const auto sample = [&](const Index& taps) {
      return x->at(with_front(index[0], index[1], places(taps)));
    };
    if (!averages) return extreme_over(true, x->dtype, window.kernel, counts, sample);
    const Element total = sum_over(window.kernel, [&](const Index& taps) {
      return select(
          counts(taps), [&] { return sample(taps); }, [] { return Element(); });
    });
    Poly count = 1;
    for (size_t i = 0; i < window.input.size(); ++i) {
      count = count * sum_over({window.kernel[i]}, [&](const Index& tap) {
                        const Poly place = position(i, tap[0]);
                        return one_if(path().resolved(
                            if_then_else(counts_padding, place < window.input[i] + window.after[i],
                                         is_inside(place, window.input[i]))));
                      }).value;
    }
    return total * result_of(symbolic::power(count, -1), Element(), count != 0);
  });
}

}  // namespace tenon::meanings
