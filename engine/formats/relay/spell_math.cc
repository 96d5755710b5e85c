#include <cmath>
#include <numbers>
#include <numeric>

#include "engine/formats/relay/same_ops.h"
#include "engine/formats/relay/site.h"

namespace tenon::relay {
namespace {

Ref scaled(const Site& site, Ref x, double factor) {
  Site::require(is_float(site.dtype(0)) || factor == std::floor(factor),
                "it scales integers by a fraction");
  return factor == 1 ? x : site.emit("multiply", {x, site.scalar(factor)});
}

Ref plus(const Site& site, Ref x, double term) { return site.emit("add", {x, site.scalar(term)}); }

Ref spell_chain(const Site& site, std::string_view op) {
  Ref result = site.operand(0);
  for (size_t i = 1; i < site.input_count(); ++i) {
    result = site.emit(op, {result, site.cast(site.operand(i), site.dtype(i), site.dtype(0))});
  }
  return result;
}

/// bias_add for a vector that was only reshaped to be added.
Ref spell_add(const Site& site) {
  const std::optional<Call> reshape = site.producer(1, "Reshape");
  const auto bias = reshape && reshape->type(0).rank() == 1 ? site.along_axis(1) : std::nullopt;
  if (!bias) return spell_chain(site, "add");
  return site.emit("nn.bias_add", {site.operand(0), bias->first},
                   {bias->second == 1 ? "" : keyword("axis", bias->second)});
}

Ref spell_clip(const Site& site) {
  const auto is_exact = [&](size_t i) {
    return site.has_input(i) && site.constant(i) != nullptr &&
           (is_float(site.dtype(0)) || std::abs(site.constant(i)->at(0)) < 0x1p53);
  };
  Ref x = site.operand(0);
  if (is_exact(1) && is_exact(2) && site.constant(1)->at(0) <= site.constant(2)->at(0)) {
    return site.clip(x, site.constant(1)->at(0), site.constant(2)->at(0));
  }
  if (site.has_input(1)) x = site.emit("maximum", {x, site.operand(1)});
  return site.has_input(2) ? site.emit("minimum", {x, site.operand(2)}) : x;
}

Ref negative_part(const Site& site) {
  return site.emit("minimum", {site.operand(0), site.scalar(0)});
}

Ref spell_prelu(const Site& site) {
  const Ref x = site.operand(0);
  if (const auto slope = site.along_axis(1)) {
    return site.emit("nn.prelu", {x, slope->first},
                     {slope->second == 1 ? "" : keyword("axis", slope->second)});
  }
  return site.emit("add", {site.emit("nn.relu", {x}),
                           site.emit("multiply", {negative_part(site), site.operand(1)})});
}

Ref spell_elu(const Site& site) {
  const Ref tail = plus(site, site.emit("exp", {negative_part(site)}), -1);
  return site.emit(
      "add", {site.emit("nn.relu", {site.operand(0)}), scaled(site, tail, site.real("alpha"))});
}

Ref hard_sigmoid(const Site& site, double alpha, double beta) {
  return site.clip(plus(site, scaled(site, site.operand(0), alpha), beta), 0, 1);
}

/// In the form that cannot overflow.
Ref softplus(const Site& site) {
  const Ref x = site.operand(0);
  const Ref small = site.emit("exp", {site.emit("negative", {site.emit("abs", {x})})});
  return site.emit("add", {site.emit("nn.relu", {x}), site.emit("log", {plus(site, small, 1)})});
}

Ref gelu_gate(const Site& site) {
  const Ref x = site.operand(0);
  if (site.text("approximate") != "tanh") {
    return scaled(site, plus(site, site.emit("erf", {scaled(site, x, std::sqrt(0.5))}), 1), 0.5);
  }
  const Ref cube = site.emit("power", {x, site.scalar(3)});
  const Ref inner = site.emit("add", {x, scaled(site, cube, 0.044715)});
  const Ref curve = site.emit("tanh", {scaled(site, inner, std::sqrt(2 / std::numbers::pi))});
  return scaled(site, plus(site, curve, 1), 0.5);
}

/// x * gate(x)
Spelling gated(Ref (*gate)(const Site&)) {
  return {[gate](const Site& site) {
            return site.emit("multiply", {site.operand(0), gate(site)});
          },
          true};
}

Ref spell_reduction(const Site& site, std::string_view op) {
  const Ints axes = site.has_input(1) ? site.known_numbers(1) : Ints();
  if (axes.empty() && site.integer("noop_with_empty_axes") != 0) return site.plain(0);
  return site.emit(op, {site.plain(0)},
                   {axes.empty() ? "" : keyword("axis", axes),
                    flag_keyword("keepdims", site.integer("keepdims") != 0)});
}

/// Relay's indices are int32.
Ref spell_arg_reduction(const Site& site, std::string_view op) {
  const Ref index =
      site.emit(op, {site.plain(0)},
                {keyword("axis", Ints{site.integer("axis")}),
                 flag_keyword("keepdims", site.integer("keepdims") != 0),
                 flag_keyword("select_last_index", site.integer("select_last_index") != 0)});
  return site.cast(index, DType::int32, DType::int64);
}

/// LayerNormalization, or RMSNormalization if it does not centre.
Ref spell_normalization(const Site& site, bool centres) {
  const int64_t rank = std::ssize(site.dims(site.input(0)));
  Ints axes(rank - normalize_axis(site.integer("axis"), rank));
  std::iota(axes.begin(), axes.end(), rank - std::ssize(axes));
  const auto mean = [&](Ref x) {
    return site.emit("mean", {x}, {keyword("axis", axes), flag_keyword("keepdims", true)});
  };
  // ONNX computes the 16-bit types in float32.
  const DType dtype = bit_width(site.dtype(0)) < 32 ? DType::float32 : site.dtype(0);
  const auto wide = [&](size_t i) { return site.cast(site.plain(i), site.dtype(i), dtype); };
  const auto is_vector = [&](size_t i) {
    return site.shape(i) == Dims{site.dims(site.input(0)).back()};
  };
  Ref x = wide(0);
  if (centres && axes.size() == 1 && is_vector(1) && (!site.has_input(2) || is_vector(2))) {
    const Ref gamma = wide(1);
    x = site.emit(
        "nn.layer_norm", {x, gamma, site.has_input(2) ? wide(2) : gamma},
        {real_keyword("epsilon", site.real("epsilon")), site.has_input(2) ? "" : "center=False"});
  } else {
    if (centres) x = site.emit("subtract", {x, mean(x)});
    const Ref epsilon = site.listing().constant(Tensor::scalar(dtype, site.real("epsilon")));
    const Ref variance = site.emit("add", {mean(site.emit("multiply", {x, x})), epsilon});
    x = site.emit("multiply", {site.emit("divide", {x, site.emit("sqrt", {variance})}), wide(1)});
    if (site.has_input(2)) x = site.emit("add", {x, wide(2)});
  }
  return site.cast(x, dtype, site.graph()[site.output()].type.dtype);
}

Ref spell_gemm(const Site& site) {
  const auto matrix = [&](size_t i, bool transposes) {
    const Dims& dims = site.dims(site.input(i));
    return site.values().get(site.input(i),
                             transposes ? Steps{{{dims[1], dims[0]}, {1, 0}}} : Steps());
  };
  const Ref product = site.emit(
      "nn.dense", {matrix(0, site.integer("transA") != 0), matrix(1, site.integer("transB") == 0)},
      {"units=None"});
  const Ref result = scaled(site, product, site.real("alpha"));
  if (!site.has_input(2) || site.real("beta") == 0) return result;
  return site.emit("add", {result, scaled(site, site.plain(2), site.real("beta"))});
}

/// An operand of MatMul as batch_matmul takes it: a stack of matrices, or of just one.
Ref matrix_stack(const Site& site, size_t i, Dims dims, const Dims& batch) {
  const Dims matrix(dims.end() - 2, dims.end());
  Dims own(dims.begin(), dims.end() - 2);
  Ref ref = site.values().get(site.input(i), dims == *site.shape(i) ? Steps() : Steps{{dims}});
  if (product(own) != 1 && product(own) != product(batch)) {
    own = dims = batch;
    dims.insert(dims.end(), matrix.begin(), matrix.end());
    Site::require(to_numbers(dims).has_value(), "it broadcasts unknown extents");
    ref = site.emit("broadcast_to", {ref}, {keyword("shape", *to_numbers(dims))});
  }
  return site.values().reshape(ref, dims, {product(own), matrix[0], matrix[1]});
}

Ref spell_matmul(const Site& site) {
  Dims a = site.dims(site.input(0));
  Dims b = site.dims(site.input(1));
  if (b.size() == 2) {
    const Ref weight = site.values().get(site.input(1), {{{b[1], b[0]}, {1, 0}}});
    return site.emit("nn.dense", {site.plain(0), weight}, {"units=None"});
  }
  if (a.size() == 1) a.insert(a.begin(), 1);
  if (b.size() == 1) b.emplace_back(1);
  const Dims batch = broadcast(Dims(a.begin(), a.end() - 2), Dims(b.begin(), b.end() - 2));
  const Ref stack = site.emit("nn.batch_matmul",
                              {matrix_stack(site, 0, a, batch), matrix_stack(site, 1, b, batch)},
                              {"transpose_b=False"});
  return site.values().reshape(stack, {product(batch), a.end()[-2], b.back()},
                               site.dims(site.output()));
}

Ref spell_matmul_integer(const Site& site) {
  const Dims& b = site.dims(site.input(1));
  Site::require(b.size() == 2 && site.dims(site.input(0)).size() >= 2,
                "it is no product with a matrix");
  // TVM lowers qnn.dense only for matrices.
  const Dims& a = site.dims(site.input(0));
  const Dim rows = product(Dims(a.begin(), a.end() - 1));
  const Ref result =
      site.emit("qnn.dense",
                site.qnn_operands(site.values().reshape(site.plain(0), a, {rows, a.back()}),
                                  site.values().get(site.input(1), {{{b[1], b[0]}, {1, 0}}})),
                {b[1].is_number() ? keyword("units", b[1].number()) : "units=None",
                 text_keyword("out_dtype", "int32")});
  return site.values().reshape(result, {rows, b[1]}, site.dims(site.output()));
}

void add_activations(Spellings& table) {
  const auto add = [&](const char* op, Ref (*write)(const Site&)) { table[op] = {write, true}; };
  add("Clip", spell_clip);
  add("PRelu", spell_prelu);
  add("Elu", spell_elu);
  add("Softplus", softplus);
  add("Selu", [](const Site& site) { return scaled(site, spell_elu(site), site.real("gamma")); });
  add("LeakyRelu", [](const Site& site) {
    return site.emit("nn.leaky_relu", {site.operand(0)},
                     {real_keyword("alpha", site.real("alpha"))});
  });
  add("HardSigmoid",
      [](const Site& site) { return hard_sigmoid(site, site.real("alpha"), site.real("beta")); });
  table["HardSwish"] = gated([](const Site& site) { return hard_sigmoid(site, 1.0 / 6, 0.5); });
  table["Mish"] = gated([](const Site& site) { return site.emit("tanh", {softplus(site)}); });
  table["Gelu"] = gated(gelu_gate);
  table["Swish"] = gated([](const Site& site) {
    return site.emit("sigmoid", {scaled(site, site.operand(0), site.real("alpha"))});
  });
}

}  // namespace

void add_math_spellings(Spellings& table) {
  const auto elementwise = [&](std::string_view op, std::function<Ref(const Site&)> write) {
    table[std::string(op)] = {std::move(write), true};
  };
  for (const SameOp& same : kUnaryOps) {
    elementwise(same.onnx,
                [same](const Site& site) { return site.emit(same.relay, {site.operand(0)}); });
  }
  for (const SameOp& same : kBinaryOps) {
    elementwise(same.onnx, [same](const Site& site) {
      Site::require(is_float(site.dtype(0)) || !is_float(site.dtype(site.input_count() - 1)),
                    "its operands are an integer and a float");
      return spell_chain(site, same.relay);
    });
  }
  for (const SameOp& same : kReductions) {
    table[std::string(same.onnx)] = {
        [same](const Site& site) { return spell_reduction(site, same.relay); }};
  }
  for (const SameOp& same : kSoftmaxes) {
    table[std::string(same.onnx)] = {[same](const Site& site) {
      return site.emit(same.relay, {site.plain(0)}, {keyword("axis", site.integer("axis"))});
    }};
  }
  for (const SameOp& same : kArgReductions) {
    table[std::string(same.onnx)] = {
        [same](const Site& site) { return spell_arg_reduction(site, same.relay); }};
  }
  elementwise("Add", spell_add);
  elementwise("Where", [](const Site& site) {
    return site.emit("where", {site.operand(0), site.operand(1), site.operand(2)});
  });
  elementwise("Sum", [](const Site& site) { return spell_chain(site, "add"); });
  elementwise("Mod", [](const Site& site) {
    return spell_chain(site, site.integer("fmod") != 0 ? "mod" : "floor_mod");
  });
  elementwise("BitShift", [](const Site& site) {
    return spell_chain(site, site.text("direction") == "LEFT" ? "left_shift" : "right_shift");
  });
  elementwise("Reciprocal", [](const Site& site) {
    return site.emit("divide", {site.scalar(1), site.operand(0)});
  });
  elementwise("Cast", [](const Site& site) {
    return site.cast(site.operand(0), site.dtype(0), site.graph()[site.output()].type.dtype);
  });
  table["CastLike"] = {
      [](const Site& site) { return site.cast(site.plain(0), site.dtype(0), site.dtype(1)); }};
  elementwise("Dropout", [](const Site& site) {
    Site::require(!site.has_input(2) || site.known_numbers(2) == Ints{0}, "it is in training mode");
    return site.operand(0);
  });
  add_activations(table);
  table["LayerNormalization"] = {[](const Site& site) { return spell_normalization(site, true); }};
  table["RMSNormalization"] = {[](const Site& site) { return spell_normalization(site, false); }};
  table["Gemm"] = {spell_gemm};
  table["MatMul"] = {spell_matmul};
  table["MatMulInteger"] = {spell_matmul_integer};
}

}  // namespace tenon::relay
