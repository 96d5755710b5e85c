#include <algorithm>
#include <utility>

#include "patterns/fuzz/hints.h"

namespace tenon::fuzzer {
namespace {

/// Chooses the attributes of a window over the spatial axes of `image`, and gives its kernel.
Shape choose_window(Site& site, const Shape& image, std::optional<Shape> weights, bool pools) {
  BiasedRandom& random = site.random;
  const size_t rank = image.size() - 2;
  const auto sized = [](Shape list, size_t count, int64_t filler) {
    list.resize(count, filler);
    return list;
  };
  if (random.chance(0.6)) site.omit("auto_pad");
  if (site.word("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}) != "NOTSET")
    site.omit("pads");
  Shape pads = random.integers(2 * rank, 0, pools ? 1 : 2);
  if (random.chance(0.5)) std::copy_n(pads.begin(), rank, pads.end() - static_cast<int64_t>(rank));
  pads = sized(site.offer("pads", pads), 2 * rank, 0);
  site.offer("strides", random.integers(rank, 1, random.integer(1, 3)));
  const Shape dilations = sized(site.offer("dilations", random.integers(rank, 1, 2)), rank, 1);
  Shape kernel = random.integers(rank, 1, 3);
  for (size_t i = 0; i < rank; ++i) {
    const int64_t room = image[i + 2] + pads[i] + pads[i + rank];
    kernel[i] =
        std::clamp<int64_t>((room - 1) / std::max<int64_t>(dilations[i], 1) + 1, 1, kernel[i]);
    if (pools) kernel[i] = std::max({kernel[i], pads[i] + 1, pads[i + rank] + 1});
  }
  if (weights && weights->size() == image.size())
    kernel.assign(weights->begin() + 2, weights->end());
  return pools ? site.set("kernel_shape", kernel) : site.offer("kernel_shape", kernel, kernel);
}

/// The inputs at which an op takes its weights and its bias.
void hint_convolution(Site& site, size_t weights_at, size_t bias_at) {
  BiasedRandom& random = site.random;
  const bool transposed = site.op() == "ConvTranspose";
  const std::optional<Shape> given = site.known(weights_at);
  if (given && given->size() > 2) {
    Shape image = *given;
    image[0] = random.integer(1, 2);
    image[1] = transposed ? (*given)[0] : (*given)[1] * random.divisor((*given)[0]);
    for (size_t i = 2; i < image.size(); ++i) image[i] += random.integer(0, 2);
    site.operand(0, image);
  }
  const Shape image = site.data();
  const int64_t channels = image[1];
  const bool implied = given && given->size() > 2 && !transposed && (*given)[1] > 0;
  int64_t groups = implied              ? channels / (*given)[1]
                   : random.chance(0.5) ? 1
                                        : random.divisor(channels);
  groups = groups == 1 ? site.offer("group", groups, groups) : site.set("group", groups);
  groups = std::max<int64_t>(groups, 1);
  const int64_t each =
      random.chance(0.35) ? channels / groups : random.integer(1, groups > 1 ? 2 : 4);
  Shape weights = transposed ? Shape{channels, each} : Shape{each * groups, channels / groups};
  for (const int64_t extent : choose_window(site, image, given, false))
    weights.push_back(std::max<int64_t>(extent, 1));
  weights = site.operand(weights_at, weights);
  if (weights.size() > 1) site.operand(bias_at, {transposed ? weights[1] * groups : weights[0]});
  if (transposed && site.is_given("strides") && random.chance(0.5))
    site.offer("output_padding", random.integers(image.size() - 2, 0, 1));
}

void hint_matmul(Site& site, size_t right_at) {
  BiasedRandom& random = site.random;
  const auto batch_of = [](const Shape& shape) {
    return Shape(shape.begin(), shape.end() - std::min<int64_t>(2, std::ssize(shape)));
  };
  const auto matrices = [&](const Shape& other, int64_t rows, int64_t columns) {
    Shape shape = random.chance(0.5) ? Shape() : random.partner(batch_of(other));
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  if (const std::optional<Shape> right = site.known(right_at); right && !right->empty()) {
    const int64_t inner = right->size() == 1 ? right->back() : right->end()[-2];
    site.operand(0, random.chance(0.12) ? Shape{inner} : matrices(*right, random.extent(), inner));
  }
  const Shape left = site.data();
  const int64_t inner = left.back(), columns = random.chance(0.3) ? inner : random.extent();
  site.operand(right_at, random.chance(0.12) ? Shape{inner} : matrices(left, inner, columns));
}

void hint_gemm(Site& site) {
  const size_t flips_a = site.flag("transA") ? 1 : 0, flips_b = site.flag("transB") ? 1 : 0;
  const auto matrix = [&](size_t i, size_t flipped, int64_t rows, int64_t columns) {
    Shape shape = site.operand(i, flipped != 0 ? Shape{columns, rows} : Shape{rows, columns});
    shape.resize(2, 1);
    return shape;
  };
  if (site.known(1)) matrix(0, flips_a, site.random.extent(), matrix(1, 0, 1, 1)[flips_b]);
  const Shape a = site.data();
  const int64_t inner = a[1 - flips_a];
  const Shape b = matrix(1, flips_b, inner, site.random.chance(0.3) ? inner : site.random.extent());
  const Shape product = {a[flips_a], b[1 - flips_b]};
  site.operand(2,
               site.random.chance(0.4) ? Shape{product[1]} : site.random.partner(product, false));
}

void hint_channel_norm(Site& site) {
  const Shape shape = site.data();
  const Shape channels = {shape.size() > 1 ? shape[1] : 1};
  site.set("num_groups", site.random.divisor(channels[0]));
  if (site.output_count() > 1) site.set<int64_t>("training_mode", 1);
  site.offer<int64_t>("training_mode", 0);
  site.positive(4, channels);
  for (size_t i = 1; i < 4; ++i) site.operand(i, channels);
}

void hint_layer_norm(Site& site) {
  const Shape shape = site.data();
  const Shape tail(shape.begin() + static_cast<int64_t>(site.axis(shape.size())), shape.end());
  for (size_t i = 1; i < 3; ++i)
    site.operand(i, site.random.chance(0.8) ? tail : site.random.partner(tail, false));
}

void hint_quantization(Site& site) {
  const Shape shape = site.data();
  const bool per_axis = !shape.empty() && site.random.chance(0.4);
  const Shape parameters = per_axis ? Shape{shape[site.axis(shape.size())]} : Shape();
  for (const char* name : {"block_size", "output_dtype", "precision"}) site.omit(name);
  site.positive(1, parameters);
  site.operand(2, site.known(1).value_or(parameters));
}

/// Scales and zero points, which come after each quantised operand and before the result.
void hint_quantized_operands(Site& site) {
  for (const size_t scale : {1, 4, 6}) {
    site.positive(scale, {});
    site.operand(scale + 1, {});
  }
}

void hint_scalars(Site& site) {
  site.data();
  for (size_t i = 1; i < site.input_count(); ++i) site.operand(i, {});
}

void hint_einsum(Site& site) {
  constexpr std::string_view kUnary[] = {"ij->ji", "ij->i", "ii->i", "ijk->kij", "ij->"};
  constexpr std::string_view kBinary[] = {"ij,jk->ik",    "ij,kj->ik", "bij,bjk->bik", "i,j->ij",
                                          "bij,bkj->bik", "ij,ij->ij", "ij,jk->ki",    "ij,j->i"};
  const std::string equation = site.set(
      "equation",
      std::string(site.input_count() == 1 ? site.random.pick(kUnary) : site.random.pick(kBinary)));
  std::map<char, int64_t> extents;
  size_t operand = 0;
  Shape shape;
  for (const char letter : equation.substr(0, equation.find('-')) + ",") {
    if (letter == ',') site.operand(operand++, std::exchange(shape, {}));
    if (letter > '.')
      shape.push_back(extents.try_emplace(letter, site.random.extent()).first->second);
  }
}

void hint_recurrence(Site& site) {
  const int64_t gates = site.op() == "LSTM" ? 4 : site.op() == "GRU" ? 3 : 1;
  const Shape x = site.data();
  const int64_t hidden = std::max<int64_t>(site.set("hidden_size", site.random.integer(1, 3)), 1);
  const int64_t ways =
      site.word("direction", {"forward", "reverse", "bidirectional"}) == "bidirectional" ? 2 : 1;
  const bool batch_first = site.flag("layout");
  const int64_t batch = x[batch_first ? 0 : 1];
  site.offer("clip", 2.0F);
  site.operand(1, {ways, gates * hidden, x[2]});
  site.operand(2, {ways, gates * hidden, hidden});
  site.operand(3, {ways, 2 * gates * hidden});
  site.numbers(4, site.random.integers(batch, 1, std::max<int64_t>(x[batch_first ? 1 : 0], 1)));
  for (const size_t state : {5, 6})
    site.operand(state, batch_first ? Shape{batch, ways, hidden} : Shape{ways, batch, hidden});
  site.operand(7, {ways, 3 * hidden});
}

void hint_attention(Site& site) {
  const Shape q = site.data();
  const Shape k = site.operand(1, {q[0], site.random.divisor(q[1]), site.random.extent(), q[3]});
  if (k.size() != 4) return;
  const Shape v = site.operand(2, {k[0], k[1], k[2], site.random.extent()});
  const int64_t past = site.has(4) ? site.random.extent() : 0;
  site.operand(3, {q[2], k[2] + past});
  site.operand(4, {k[0], k[1], past, k[3]});
  site.operand(5, {k[0], k[1], past, v.empty() ? 1 : v.back()});
  site.numbers(6, site.random.integers(q[0], 1, std::max<int64_t>(k[2], 1)));
}

void hint_rotary(Site& site) {
  const int64_t half = site.random.integer(1, 3);
  Shape x = site.random.integers(3, 1, 3);
  x.push_back(2 * half);
  x = site.operand(0, x);
  if (x.size() != 4) return;
  for (const char* name : {"num_heads", "rotary_embedding_dim"}) site.omit(name);
  const Shape cache = site.has(3) ? Shape{4, x[3] / 2} : Shape{x[0], x[2], x[3] / 2};
  for (const size_t i : {1, 2}) site.operand(i, cache);
  site.numbers(3, site.random.integers(x[0] * x[2], 0, 3), Shape{x[0], x[2]});
}

void hint_loss(Site& site) {
  Shape shape = site.data();
  const int64_t classes = shape[1];
  shape.erase(shape.begin() + 1);
  site.numbers(1, site.random.integers(element_count(shape), 0, std::max<int64_t>(classes - 1, 0)),
               shape);
  site.positive(2, {classes});
  site.word("reduction", {"mean", "sum", "none"});
}

void hint_grid_sample(Site& site) {
  Shape grid = site.data();
  grid.erase(grid.begin() + 1);
  grid.push_back(std::ssize(grid) - 1);
  site.operand(1, grid);
  site.word("mode", {"linear", "nearest", "cubic"});
  site.word("padding_mode", {"zeros", "border", "reflection"});
}

}  // namespace

std::vector<HintedFamily> network_hints() {
  using S = Site&;
  return {
      {{"Conv", "ConvTranspose"}, {[](S s) { hint_convolution(s, 1, 2); }, {3}}},
      {{"ConvInteger"}, {[](S s) { hint_convolution(s, 1, SIZE_MAX), hint_scalars(s); }, {3}}},
      {{"QLinearConv"}, {[](S s) { hint_convolution(s, 3, 8), hint_quantized_operands(s); }, {3}}},
      {{"MatMul", "MatMulInteger"}, {[](S s) { hint_matmul(s, 1), hint_scalars(s); }, {1}}},
      {{"QLinearMatMul"}, {[](S s) { hint_matmul(s, 3), hint_quantized_operands(s); }, {1}}},
      {{"Gemm"}, {hint_gemm, {2, 2}}},
      {{"Einsum"}, {hint_einsum}},
      {{"MaxPool", "AveragePool", "LpPool"},
       {[](S s) {
          choose_window(s, s.data(), {}, true);
          s.offer("p", s.random.integer(1, 3));
        },
        {3}}},
      {{"GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"},
       {[](S s) { s.offer("p", s.random.integer(1, 3)); }, {3}}},
      {{"BatchNormalization", "GroupNormalization"}, {hint_channel_norm, {2}}},
      {{"InstanceNormalization"}, {hint_channel_norm, {3}}},
      {{"LayerNormalization", "RMSNormalization"}, {hint_layer_norm, {1}}},
      {{"LpNormalization"}, {[](S s) { s.offer("p", s.random.integer(1, 2)); }, {1}}},
      {{"MeanVarianceNormalization"},
       {[](S s) { s.set("axes", s.random.axes(std::ssize(s.data()), s.random.integer(1, 3))); },
        {1}}},
      {{"LRN"}, {nullptr, {3}}},
      {{"Softmax", "LogSoftmax", "Hardmax", "ArgMax", "ArgMin"}, {nullptr, {1}}},
      {{"Det"},
       {[](S s) {
          const int64_t side = s.random.extent();
          s.operand(0, s.random.chance(0.5) ? Shape{side, side} : Shape{2, side, side});
        },
        {2}}},
      {{"QuantizeLinear", "DequantizeLinear"}, {hint_quantization}},
      {{"Clip"}, {hint_scalars}},
      {{"Dropout"}, {[](S s) {
         s.reals(1, {s.random.one_of({0.0, 0.25, 0.5})}, Shape());
         s.numbers(2, {s.random.chance(0.3) ? 1 : 0}, Shape());
       }}},
      {{"PRelu"}, {[](S s) { s.operand(1, s.random.partner(s.data(), false)); }}},
      {{"CastLike"}, {[](S s) { s.data(), s.operand(1, s.random.shape(0, 1), s.random.dtype()); }}},
      {{"Gelu"}, {[](S s) {
         s.word("approximate", {"none", "tanh"});
       }}},
      {{"BitShift"}, {[](S s) {
         s.set<std::string>("direction", s.random.one_of({"LEFT", "RIGHT"}));
       }}},
      {{"RNN", "GRU", "LSTM"}, {hint_recurrence, {3, 3}}},
      {{"Attention"}, {hint_attention, {4, 4}}},
      {{"RotaryEmbedding"}, {hint_rotary, {4, 4}}},
      {{"NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"}, {hint_loss, {2}}},
      {{"GridSample"}, {hint_grid_sample, {4, 4}}},
  };
}

}  // namespace tenon::fuzzer
