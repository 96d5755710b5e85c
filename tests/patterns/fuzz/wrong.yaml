# Each rule is wrong in the one way that its doc gives.
format: 1
pack: wrong
patterns:
  real: wildcard(dtype="float32")
rules:
  - name: PadIntoAveragePool
    doc: The pool's own padding is not counted, unless count_include_pad says so.
    match: {p: is_constant(), pool: "AveragePool(Pad(x & real, p))"}
    requires:
      - rank(x) == 3 and values(p)[:2] == [0, 0] and values(p)[3:5] == [0, 0] and all(p >= 0)
      - pool.attrs.auto_pad == "NOTSET" and pool.attrs.pads == [0, 0] and not pool.attrs.ceil_mode
    rewrite: AveragePool(x, **pool.attrs, pads=[values(p)[2], values(p)[5]])
  - name: AnyPadIntoConv
    doc: Only the mode "constant" pads with zeros.
    match: {p: is_constant(), conv: "Conv(Pad(x, p), w)"}
    requires:
      - values(p) == [0, 0, 1, 1, 0, 0, 1, 1]
      - conv.attrs.auto_pad == "NOTSET" and conv.attrs.pads == [0, 0, 0, 0]
    rewrite: Conv(x, w, **conv.attrs, pads=[1, 1, 1, 1])
  - name: BiasIntoGemm
    doc: The addend is scaled by beta.
    match: {gemm: "Gemm(a & real, b)", root: gemm + c}
    requires: [shape(root) == shape(gemm)]
    rewrite: Gemm(a, b, c, **gemm.attrs)
  - name: ScaleIntoConvWithBias
    doc: The bias must be scaled too.
    match: {s: is_constant(rank=0), conv: "Conv(x, w, b?)", root: conv * s}
    rewrite: Conv(x, w * s, b, **conv.attrs)
  - name: ChannelScaleIntoGroupedConv
    doc: With groups, axis 1 of the weights is not the channel axis.
    match: {s: is_constant(), conv: "Conv(x * s, w)"}
    requires:
      - rank(x) == 4 and shape(s) == [shape(x)[1], 1, 1]
    rewrite: Conv(x, w * s, **conv.attrs)
  - name: ClipIntoRelu
    doc: The upper bound is lost.
    match: {high: is_constant(), root: "Clip(x & real, 0, high)"}
    requires: [all(high > 100)]
    rewrite: Relu(x)
  - name: MergeClips
    doc: The two ranges need not overlap.
    match: Clip(Clip(x & real, a, b), c, d)
    requires: [all(a <= b) and all(c <= d)]
    rewrite: Clip(x, Max(a, c), Min(b, d))
  - name: DropLongSlice
    doc: A symbolic extent may be longer still.
    match: {root: "Slice(x, [0], end, [0])", end: is_constant()}
    requires:
      - all(end >= 512) and not proved(shape(x)[0] > 512)
    rewrite: x
  - name: SoftmaxAcrossTranspose
    doc: The axis must follow the permutation.
    match: {t: Transpose(x), f: Softmax(t)}
    rewrite: Transpose(Softmax(x, **f.attrs), **t.attrs)
  - name: ConcatOfConcat
    doc: The axes may differ.
    match: {inner: "Concat(a, b)", outer: "Concat(inner, c)"}
    rewrite: Concat(a, b, c, **outer.attrs)
  - name: RootOfSquare
    doc: The sign is lost.
    match: Sqrt(x * x)
    rewrite: x
  - name: LeakyReluTwice
    doc: A negative slope makes the inner result positive.
    match: {f: LeakyRelu(x & real), g: LeakyRelu(f)}
    rewrite: LeakyRelu(x, alpha=f.attrs.alpha * g.attrs.alpha)
  - name: DivIntoReciprocal
    doc: Integers have no reciprocals.
    match: {c: is_constant(), root: x / c}
    requires: [all(c > 0)]
    rewrite: x * (1 / c)
  - name: DropHalfPrecision
    doc: The detour rounds.
    match: Cast(Cast(x & real, to="float16"), to="float32")
    rewrite: x
  - name: BatchNormWithoutEpsilon
    doc: Epsilon matters where the variance is small.
    match: {bn: "BatchNormalization(x & real, k & real, b, m & real, v, training_mode=0)"}
    requires: [rank(x) == 2 and all(v > 0)]
    rewrite: (x - m) * (k / Sqrt(v)) + b
  - name: DropResizeOfSameShape
    doc: A scale a little over 1 keeps the shape, and still shifts the samples.
    match: {root: "Resize(x & real, _?, scales)"}
    requires: [shape(root) == shape(x)]
    rewrite: x
  - name: DropGatherOfSameShape
    doc: It may permute.
    match: {root: "Gather(x, is_constant())"}
    requires: [shape(root) == shape(x)]
    rewrite: x
  - name: ScaleAcrossMaxPool
    doc: A negative scale turns the maximum into the minimum.
    match: {s: is_constant(rank=0), pool: MaxPool((x & real) * s)}
    rewrite: MaxPool(x, **pool.attrs) * s
  - name: SumOfBroadcastSum
    doc: An addend that broadcasts is summed more than once.
    match: ReduceSum((a & real) + b, keepdims=0, noop_with_empty_axes=0)
    rewrite: ReduceSum(a, keepdims=0) + ReduceSum(b, keepdims=0)
  - name: HoistSoftmax
    doc: It is not element-wise.
    match: {root: "Concat(*Softmax(xs, axis=-1))"}
    rewrite: Softmax(Concat(*xs, **root.attrs))
  - name: TooLooseGelu
    doc: The approximation is worse than the rule declares.
    match: Gelu(x & real, approximate="none")
    tolerance: 0.00001
    rewrite: Gelu(x, approximate="tanh")
  - name: SkipNarrowingBeforeSum
    doc: The integers may not fit.
    match: {root: 'ReduceSum(Cast(Cast(i, to="int16"), to="int64"))'}
    requires: [dtype(i) == "int64"]
    rewrite: ReduceSum(i, **root.attrs)
