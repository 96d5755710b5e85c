format: 1
pack: common
doc: Patterns and definitions that several packs use. It has no rules.
patterns:
  # Attributes hold float32, and runtimes lack most of these ops for float64.
  real: wildcard(dtype=["float32", "float16", "bfloat16"])
  scalar: is_constant(rank=0)
  reduction: >-
    ReduceSum | ReduceMean | ReduceProd | ReduceMin | ReduceMax | ReduceL1 | ReduceL2
    | ReduceSumSquare
  reshaped(x): (Reshape | Flatten | Squeeze | Unsqueeze)(x, _?)
  coordinate(i): shared(reshaped(Expand(i, _)))
  squared(x): x ** 2 | x * x
  # A tensor with one number throughout. `c` is None if that is an attribute.
  fill(c, extents): ConstantOfShape(extents) | Expand(c & scalar, extents)
let:
  filling(f, c): >-
    c if c is not None else
    Reshape(f.attrs.value, []) if "value" in f.attrs else tensor(0, "float32")

  # Axes counted from the front.
  axes_of(x, axes): list(a % rank(x) for a in axes)
  other_axes(x, axes): list(a for a in range(rank(x)) if a not in axes_of(x, axes))
  unit_axes(x): list(a for a, n in enumerate(shape(x)) if proved(n == 1))
  long_axes(x): other_axes(x, unit_axes(x))
  changed_axes(x, y): list(a for a in range(rank(x)) if not proved(shape(x)[a] == shape(y)[a]))
  pick(items, positions): list(items[i] for i in positions)
  inverse(perm): list(index(perm, a) for a in range(len(perm)))
  with_rank(x, n): x if rank(x) == n else Unsqueeze(x, range(n - rank(x)))
  differ_in_unit_axes(x, y): pick(shape(x), long_axes(x)) == pick(shape(y), long_axes(y))

  # The constant that reshapes x to the shape of y: 0 copies an extent, and -1 takes what is left,
  # which is undefined beside an extent that may be 0.
  shape_code(x, y): code_for(x, shape(y))
  code_for(x, extents): >-
    list(n if is_static(n) else 0 if proved(n == shape(x)[a]) else -1 for a, n in enumerate(extents))
  is_unambiguous(code): -1 not in code or len([n for n in code if n <= 0]) == 1
  has_shape_code(x, y): not proved(0 in shape(y)) and is_unambiguous(shape_code(x, y))

  # A list that has an entry for each of `axes` (None for all), spread over the axes of x.
  listed_axes(x, items, axes): range(len(items)) if axes is None else axes_of(x, axes)
  by_axis(x, items, axes): >-
    list(sum(n for n, b in zip(items, listed_axes(x, items, axes)) if b == a)
    for a in range(rank(x)))
  pads_before(x, pads, axes): by_axis(x, pads[:len(pads) // 2], axes)
  pads_after(x, pads, axes): by_axis(x, pads[len(pads) // 2:], axes)

  # A convolution or pool along one axis, applied to operands with a height of 1 as axis 2.
  as_2d(n, x, w, b): >-
    n.op(*[y for y in [x, w, b] if y is not None], **n.attrs,
    kernel_shape=[1] + n.attrs.kernel_shape if "kernel_shape" in n.attrs else None,
    strides=[1] + n.attrs.strides if "strides" in n.attrs else None,
    dilations=[1] + n.attrs.dilations if "dilations" in n.attrs else None,
    pads=[0, n.attrs.pads[0], 0, n.attrs.pads[1]] if "pads" in n.attrs else None,
    output_padding=[0] + n.attrs.output_padding if "output_padding" in n.attrs else None,
    output_shape=[1] + n.attrs.output_shape if "output_shape" in n.attrs else None)
