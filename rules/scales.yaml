format: 1
pack: scales
doc: No rules, but the words that the two directions of fold-scale share.
include: [common, channels]

patterns:
  # The multiply that is on its way.
  scaled(x, s): tagged(Mul(x, s))
  # What a multiply may come to rest on: a constant, an input of the graph, or one of those scaled
  # or laid out anew by constants.
  parameter: >-
    derived(is_constant() | is_input(),
            Transpose(_) | reshaping(_, is_constant()?) | (Mul | Div)(_, is_constant()))
  reshaping: Reshape | Flatten | Squeeze | Unsqueeze
  activation: Relu | LeakyRelu | PRelu
  pooling: AveragePool | GlobalAveragePool | MaxPool | GlobalMaxPool

let:
  scaled(x, s): tagged(x * s)
  on_channels(t, bn): along(narrow(t, bn), bn, 1)
  averages(pool): pool.op in ["AveragePool", "GlobalAveragePool"]

  # Whether s is the same all along each of these axes of y.
  is_uniform(s, y, axes): all(aligned(s, y)[a] == 1 for a in axes)
  # A computed addend that the sum does not broadcast is data: a multiply would cost as much there.
  is_bias(b, total): is_constant(b) or rank(b) < rank(total) or unit_axes(b) != unit_axes(total)
  # The right operand of x w is data if x is the constant, or if it has a batch that x lacks.
  is_weight(w, x): is_constant(w) or (not is_constant(x) and rank(w) <= max(rank(x), 2))
  # The op of `node` on new operands, where `new` takes the place of `old`.
  in_place_of(node, old, new, other): >-
    node.op(new, other) if node.inputs[0] is old else node.op(other, new)

  # The axes along which an op mixes or moves elements.
  spatial_axes(x): range(2, rank(x))
  listed(axes, x): range(rank(x)) if axes is None or len(axes) == 0 else axes
  padded_axes(x, pads, axes): >-
    list(a for i, a in enumerate(range(rank(x)) if axes is None else values(axes))
         if not proved(values(pads)[i::numel(pads) // 2] == [0, 0]))
  resized_axes(f, x, factors): >-
    list(a for i, a in enumerate(f.attrs.axes if "axes" in f.attrs else range(rank(x)))
         if not proved(keeps_axis(f, x, factors, i, a)))
  keeps_axis(f, x, factors, i, a): >-
    f.attrs.coordinate_transformation_mode != "tf_crop_and_resize" and
    (f.attrs.keep_aspect_ratio_policy == "stretch" and shape(f)[a] == shape(x)[a]
     if factors is None or numel(factors) == 0 else values(factors)[i] == 1)

  # Whether an op puts in no value of its own but zero.
  pads_linearly(f, value): >-
    f.attrs.mode != "constant" or value is None or (is_constant(value) and all(value == 0))
  resizes_linearly(f): >-
    f.attrs.coordinate_transformation_mode != "tf_crop_and_resize" or
    f.attrs.extrapolation_value == 0

  transposed(s, y, perm): smallest(Transpose(in_shape(s, aligned(s, y)), perm=perm))

  # A scale of a, as a scale of b, which has the same elements in another shape. Each run of axes
  # that it varies along is filled out, so that it can be reshaped as the data is.
  reshaped(s, a, b): >-
    s if rank(s) == 0 else
    smallest(in_shape(Expand(s, filled(s, a, b, 0)), filled(s, a, b, 1)))
  filled(s, a, b, side): >-
    list(1 if is_uniform(s, a, runs[0]) else shape([a, b][side])[axis]
         for runs in axis_groups(shape(a), shape(b)) for axis in runs[side])
  can_reshape(s, a, b): rank(s) == 0 or is_static(filled(s, a, b, 0) + filled(s, a, b, 1))

  # The shape of the part of a scale of `whole` that falls on one of the tensors it is joined from.
  part_shape(s, whole, part): >-
    list(shape(part)[a] if a == whole.attrs.axis % rank(whole) else n
         for a, n in enumerate(aligned(s, part)))
