// Each case is Relay text that is run in several layouts. A prelude defines the ops and constants
// that depend on the layout.
#include <fmt/format.h>

#include "engine/formats/relay/relay.h"
#include "engine/optimize/preparation.h"
#include "engine/support/random.h"
#include "tests/rules/folding.h"

namespace tenon {
namespace {

struct CaseLayout {
  const char *data, *kernel;
  /// The shape of an image of 4 channels, after its batch.
  const char* image;
  int channel_axis;
  /// The order of axes that swaps batch and channels, and the batch at which that keeps the shape.
  const char *swap, *batch;
  /// From a vector %v of channels, and from OIHW weights %w, into the layout.
  const char *lay_vector, *lay_weights;
};

const CaseLayout kLayouts[] = {
    {"NCHW", "OIHW", "4, 6, 6", 1, "1, 0, 2, 3", "4", "reshape(%v, newshape=[-1, 1, 1])", "%w"},
    {"NHWC", "HWIO", "6, 6, 4", 3, "3, 1, 2, 0", "4", "%v", "transpose(%w, axes=[2, 3, 1, 0])"},
    {"NCHW2c", "OIHW1i4o", "2, 6, 6, 2", 1, "1, 0, 2, 3, 4", "2",
     "reshape(%v, newshape=[-1, 1, 1, 2])",
     "transpose(reshape(%w, newshape=[-4, -1, 4, -4, -1, 1, -2]), axes=[0, 2, 4, 5, 3, 1])"},
};

constexpr const char* kPrelude = R"(
  def @ch(%v) {{ {lay_vector} }}
  def @kernel(%w) {{ {lay_weights} }}
  def @conv(%x, %w) {{ nn.conv2d(%x, @kernel(%w), {conv}) }}
  def @grouped(%x, %w) {{ nn.conv2d(%x, @kernel(%w), groups=2, {conv}) }}
  def @depthwise(%x, %w) {{ nn.conv2d(%x, @kernel(%w), groups=4, {conv}) }}
  def @max_pool(%x) {{ nn.max_pool2d(%x, pool_size=[2, 2], layout="{data}") }}
  def @avg_pool(%x) {{ nn.avg_pool2d(%x, pool_size=[3, 3], padding=[1, 1], layout="{data}") }}
  def @mean(%x) {{ nn.global_avg_pool2d(%x, layout="{data}") }}
  def @resize(%x) {{ image.resize2d(%x, size=[9, 9], layout="{data}") }}
  def @join(%a, %b) {{ concatenate((%a, %b), axis={channel_axis}) }}
  def @batch_as_channels(%x) {{ transpose(%x, axes=[{swap}]) }}
  def @both(%a, %b) {{ concatenate((%a, %b)) }}
  def @times(%x, %s) {{ multiply(%x, @ch(%s)) }}
  def @plus(%x, %b) {{ add(%x, @ch(%b)) }}
  def @ins(%w, %s) {{ multiply(%w, reshape(%s, newshape=[-1, 1, 1])) }}
  def @outs(%w, %s) {{ multiply(%w, reshape(%s, newshape=[-1, 1, 1, 1])) }}
  def @main(%x: Tensor[({batch}, {image}), float32], %gate: Tensor[(4), float32]{constants}) {{
    {body}
  }})";

NamedTensors case_constants() {
  const auto vector = [](const std::vector<double>& values) {
    return Tensor::from_doubles(DType::float32, {std::ssize(values)}, values);
  };
  Random random(1);
  const auto weights = [&](const Shape& shape) {
    std::vector<double> values(element_count(shape));
    for (double& value : values) value = random.uniform(-1, 1);
    return vector(values).reshaped(shape);
  };
  return {{"s", vector({0.5, 2, 3, 1.5})},     {"mixed", vector({2, -3, 0.5, 4})},
          {"zeroed", vector({2, 0, 0.5, 4})},  {"b", vector({1, -2, 0.25, 3})},
          {"w", weights({4, 4, 3, 3})},        {"v", weights({4, 4, 3, 3})},
          {"w_halves", weights({4, 2, 3, 3})}, {"w_wide", weights({4, 8, 3, 3})},
          {"w_single", weights({4, 1, 3, 3})}, {"w_double", weights({8, 1, 3, 3})},
          {"w_dense", weights({3, 4})}};
}

Model laid_out_model(const CaseLayout& layout, const std::string& body,
                     const char* batch = nullptr) {
  const NamedTensors constants = case_constants();
  std::string parameters;
  for (const auto& [name, tensor] : constants) {
    parameters += fmt::format(", %{}: Tensor[({}), float32]", name, fmt::join(tensor.shape(), ","));
  }
  const std::string conv = fmt::format(R"(padding=[1, 1], data_layout="{}", kernel_layout="{}")",
                                       layout.data, layout.kernel);
  Model model = read_relay(Source(
      "case",
      fmt::format(fmt::runtime(kPrelude), fmt::arg("lay_vector", layout.lay_vector),
                  fmt::arg("lay_weights", layout.lay_weights), fmt::arg("conv", conv),
                  fmt::arg("data", layout.data), fmt::arg("channel_axis", layout.channel_axis),
                  fmt::arg("swap", layout.swap), fmt::arg("batch", batch ? batch : layout.batch),
                  fmt::arg("image", layout.image), fmt::arg("constants", parameters),
                  fmt::arg("body", body))));
  bind_inputs(model, constants);
  return model;
}

struct LayoutCase {
  const char *name, *graph, *outcome;
};

const LayoutCase kFoldedInLayouts[] = {
    {"forward, directly", "@conv(@times(%x, %mixed), %w)", "@conv(%x, @ins(%w, %mixed))"},
    {"forward, a scalar divisor", "@conv(divide(%x, 4f), %w)", "@conv(%x, multiply(%w, 0.25f))"},
    {"forward, through Relu and a bias", "@conv(@plus(nn.relu(@times(%x, %s)), %b), %w)",
     "@conv(@plus(nn.relu(%x), divide(%b, %s)), @ins(%w, %s))"},
    {"forward, into two depthwise convolutions",
     "%0 = subtract(nn.relu(multiply(@ch(%s), %x)), @ch(%b));"
     "(@depthwise(%0, %w_single), @depthwise(%0, negative(%w_single)))",
     "%0 = subtract(nn.relu(%x), @ch(divide(%b, %s))); %1 = @outs(%w_single, %s);"
     "(@depthwise(%0, %1), @depthwise(%0, negative(%1)))"},
    {"forward, with a channel multiplier", "@depthwise(@times(%x, %mixed), %w_double)",
     "@depthwise(%x, @outs(%w_double, stack((%mixed, %mixed), axis=1)))"},
    {"forward, with groups", "@grouped(@times(%x, %mixed), %w_halves)",
     "%0 = reshape(%mixed, newshape=[2, 2]);"
     "@grouped(%x, multiply(%w_halves, reshape(stack((%0, %0), axis=1), newshape=[4, 2, 1, 1])))"},
    {"forward, through pools and a resize",
     "@conv(@resize(@avg_pool(@max_pool(@times(%x, %s)))), %w)",
     "@conv(@resize(@avg_pool(@max_pool(%x))), @ins(%w, %s))"},
    {"forward, into a dense layer",
     "nn.dense(nn.batch_flatten(@mean(@times(%x, %mixed))), %w_dense)",
     "nn.dense(nn.batch_flatten(@mean(%x)), multiply(%w_dense, %mixed))"},
    {"forward, through one input of a Concat", "@conv(@join(%x, @times(%x, %mixed)), %w_wide)",
     "@conv(@join(%x, %x), @ins(%w_wide, @both(divide(%s, %s), %mixed)))"},
    {"forward, through both inputs of a Concat",
     "%0 = @times(%x, %s); @conv(@join(%0, nn.relu(%0)), %w_wide)",
     "@conv(@join(%x, nn.relu(%x)), @ins(%w_wide, @both(%s, %s)))"},
    {"forward, through both arms of an Add",
     "%0 = @times(%x, %s); @conv(add(@avg_pool(nn.relu(%0)), %0), %w)",
     "@conv(add(@avg_pool(nn.relu(%x)), %x), @ins(%w, %s))"},
    {"forward, past a scale that cannot follow",
     "@conv(nn.relu(@times(@times(%x, %s), %mixed)), %w)",
     "@conv(nn.relu(@times(%x, %mixed)), @ins(%w, %s))"},
    {"backward, directly", "@times(@conv(%x, %w), %mixed)", "@conv(%x, @outs(%w, %mixed))"},
    {"backward, through Relu and a bias", "@times(nn.relu(@plus(@conv(%x, %w), %b)), %s)",
     "nn.relu(@plus(@conv(%x, @outs(%w, %s)), multiply(%b, %s)))"},
    {"backward, along two paths", "@times(add(@conv(%x, %w), nn.relu(@conv(%x, %v))), %s)",
     "add(@conv(%x, @outs(%w, %s)), nn.relu(@conv(%x, @outs(%v, %s))))"},
    {"backward, along one path twice", "%0 = nn.relu(@conv(%x, %w)); @times(add(%0, %0), %s)",
     "%0 = nn.relu(@conv(%x, @outs(%w, %s))); add(%0, %0)"},
    {"backward, along paths that meet again",
     "%0 = @conv(%x, %w); @times(add(%0, @avg_pool(nn.leaky_relu(%0, alpha=0.1f))), %s)",
     "%0 = @conv(%x, @outs(%w, %s)); add(%0, @avg_pool(nn.leaky_relu(%0, alpha=0.1f)))"},
    {"backward, with two consumers",
     "%0 = nn.relu(@times(@conv(%x, %w), %s));"
     "add(nn.relu(@times(@conv(%0, %w), %s)), nn.relu(@times(@conv(%0, %v), %s)))",
     "%0 = nn.relu(@conv(%x, @outs(%w, %s)));"
     "add(nn.relu(@conv(%0, @outs(%w, %s))), nn.relu(@conv(%0, @outs(%v, %s))))"},
    {"backward, into weights that another convolution keeps",
     "(@times(@conv(%x, %w), %s), @conv(tanh(%x), %w))",
     "(@conv(%x, @outs(%w, %s)), @conv(tanh(%x), %w))"},
    {"backward, through a resize and pools",
     "@times(@resize(@avg_pool(@max_pool(@grouped(%x, %w_halves)))), %s)",
     "@resize(@avg_pool(@max_pool(@grouped(%x, @outs(%w_halves, %s)))))"},
    {"backward, through a Concat",
     "@times(@join(@conv(%x, %w), nn.relu(@conv(%x, %v))), @both(%mixed, %s))",
     "@join(@conv(%x, @outs(%w, %mixed)), nn.relu(@conv(%x, @outs(%v, %s))))"},
};

const LayoutCase kStuckInLayouts[] = {
    {"forward, a negative scale at Relu", "@conv(nn.relu(@times(%x, %mixed)), %w)", "all(s > 0)"},
    {"forward, a negative scale at MaxPool", "@conv(@max_pool(@times(%x, %mixed)), %w)",
     "all(s > 0)"},
    {"forward, a zero scale at a bias", "@conv(@plus(@times(%x, %zeroed), %b), %w)", "all(s != 0)"},
    {"forward, a residual",
     "%0 = @times(%x, %s); add(@conv(nn.leaky_relu(%0, alpha=0.1f), %w), %0)", "'x' and Add"},
    {"forward, one consumer of two", "%0 = @times(%x, %s); (@conv(%0, %w), tanh(%0))",
     "'x' and Tanh"},
    {"forward, a scale of run time", "@conv(@times(%x, %gate), %w)", "no move starts"},
    {"backward, a scale of run time", "@times(@conv(%x, %w), %gate)", "no move starts"},
    {"backward, a negative scale at Relu on one path",
     "@times(add(@conv(%x, %w), nn.relu(@conv(%x, %v))), %mixed)", "all(s > 0)"},
    {"backward, paths that differ in axis",
     "@times(add(@conv(%x, %w), @batch_as_channels(@conv(%x, %v))), %s)", "is_along(s, conv, 1)"},
    {"backward, a residual", "@times(add(@conv(%x, %w), %x), %s)", "the input 'x'"},
    {"backward, a convolution that is used twice",
     "%0 = @conv(%x, %w); add(@times(%0, %s), nn.relu(%0))", "outside user"},
};

TEST_CASE("a scale folds in every layout, and the graph keeps its layout") {
  for (const CaseLayout& layout : kLayouts) {
    for (const auto& [name, graph, expected] : kFoldedInLayouts) {
      INFO(name << ", in " << layout.data);
      const std::string text = write_relay(
          check_becomes(laid_out_model(layout, graph), laid_out_model(layout, expected)));
      CHECK_THAT(text, !contains("transpose("));
      if (&layout != kLayouts) CHECK_THAT(text, contains(layout.data));
    }
  }
}

TEST_CASE("a scale that some path cannot absorb leaves every byte as it was") {
  for (const CaseLayout& layout : kLayouts) {
    for (const auto& [name, graph, reason] : kStuckInLayouts) {
      INFO(name << ", in " << layout.data);
      check_stays(laid_out_model(layout, graph), reason);
    }
  }
}

TEST_CASE("a scale folds whatever the size of the batch") {
  for (const CaseLayout& layout : kLayouts) {
    INFO(layout.data);
    check_becomes(laid_out_model(layout, "@times(@conv(@times(%x, %s), %w), %mixed)", "?"),
                  laid_out_model(layout, "@conv(%x, @ins(@outs(%w, %mixed), %s))", "?"));
  }
}

// At batch 1 the gate has the shape of a per-channel scale, and Relay takes it for one.
TEST_CASE("the gate of squeeze-and-excitation never goes into weights") {
  const std::string gate =
      "%0 = @plus(@conv(nn.relu(@conv(@mean(%x), %w)), %v), %b);"
      "%1 = clip(add(%0, 3f), a_min=0f, a_max=6f);";
  for (const CaseLayout& layout : kLayouts) {
    for (const char* batch : {"1", "2"}) {
      INFO(layout.data << " at batch " << batch);
      check_becomes(
          laid_out_model(layout, gate + "@conv(multiply(divide(%1, 6f), %x), %w)", batch),
          laid_out_model(layout, gate + "@conv(multiply(%1, %x), divide(%w, 6f))", batch));
    }
  }
}

}  // namespace
}  // namespace tenon
