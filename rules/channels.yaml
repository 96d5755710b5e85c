format: 1
pack: channels
doc: No rules, but the words in which other packs speak of scales, channels and weights.
include: [weights]

patterns:
  # Integers round when divided and wrap around when multiplied, so their scales stay put.
  real_constant: is_constant(dtype=["float16", "bfloat16", "float32", "float64"])
  batch_norm(x): >-
    BatchNormalization(x, is_constant(), is_constant(), is_constant(), is_constant(),
                       training_mode=0)
  # Where the opset lacks Gelu or a normalisation, runtimes fuse them only when whole.
  gelu_gate: (Erf | Tanh) + 1
  free_to_scale: ~(_ * gelu_gate | _ / Sqrt(ReduceMean + _))

let:
  is_finite(s): all(abs(s) < inf)
  # What a Mul or Div by c multiplies by.
  multiplier(node, c): c if node.op == "Mul" else 1 / c
  # The least that broadcasts as s does. Equal scales have the same smallest form.
  smallest(s): without_leading_ones(compact(s))
  without_leading_ones(s): >-
    in_shape(s, [n for a, n in enumerate(shape(s)) if prod(shape(s)[:a + 1]) != 1])
  in_shape(t, extents): Reshape(t, extents, allowzero=1)

  # The shape of s as broadcasting lines it up with y.
  aligned(s, y): (rank(y) - rank(s)) * [1] + shape(s)
  # Whether y * s has the shape of y.
  fits(s, y): rank(s) == 0 or broadcast(shape(y), shape(s)) == shape(y)
  # Whether s fits y, and varies along no other axis than this one.
  is_along(s, y, axis): >-
    rank(s) == 0 or (fits(s, y) and numel(s) > 0 and numel(s) in [1, aligned(s, y)[axis]])

  # The elements of s, laid along one axis of w.
  along(s, w, axis): s if rank(s) == 0 else Reshape(s, [-1] + [1] * (rank(w) - 1 - axis))
  # Axis 1 of a convolution's weights counts the channels of one group, and axis 0 says which group.
  across_groups(s, w, groups): >-
    along(s, w, 1) if groups == 1 or numel(s) == 1 else
    in_shape(Expand(Reshape(s, [groups, 1, -1]), [1, shape(w)[0] // groups, 1]),
             [shape(w)[0], numel(s) // groups] + [1] * (rank(w) - 2))

  # A scale for each input or output channel of a layer, laid out to multiply its weights w.
  on_conv_inputs(s, conv, w): >-
    across_groups(s, w, conv.attrs.group) if conv.op == "Conv" else along(s, w, 0)
  on_conv_outputs(s, conv, w): >-
    along(s, w, 0) if conv.op == "Conv" else across_groups(s, w, conv.attrs.group)
  on_gemm_inputs(s, gemm, w): along(s, w, 1 if gemm.attrs.transB else 0)
  on_gemm_outputs(s, gemm, w): along(s, w, 0 if gemm.attrs.transB else 1)
  on_matmul_inputs(s, w): along(s, w, max(rank(w) - 2, 0))
  flat(s): s if rank(s) <= 1 else Reshape(s, [-1])

  # The parameters of a BatchNormalization need not have the dtype of its data. They are combined in
  # float64, since the shift may all but cancel the mean.
  cast(t, to): t if t is None or dtype(t) == to else Cast(t, to=to)
  wide(t): cast(t, "float64")
  narrow(t, bn): cast(t, dtype(bn))
  # bn(y + b) = y * gain + offset
  gain(bn): wide(bn.inputs[1]) / sqrt(wide(bn.inputs[4]) + bn.attrs.epsilon)
  offset(bn, s, b): (default(wide(b), 0) - wide(bn.inputs[3])) * s + wide(bn.inputs[2])
