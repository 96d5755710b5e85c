format: 1
pack: lower
doc: Other ways to compute an op, for a target or an opset that lacks it.
include: [common]
lowering: true
domain: {dtypes: [float32, float16, bfloat16, float64]}
patterns:
  matrix: is_constant(rank=2)
let:
  # A matrix product as a 1 x 1 convolution, with one image for each row of x.
  pointwise(x, kernels, bias, extents): >-
    Reshape(Conv(Reshape(x, [-1, shape(kernels)[1], 1, 1]), Unsqueeze(kernels, [2, 3]), bias),
    shape_like(extents))
  shape_like(extents): >-
    extents if not is_static(extents[1:]) or is_static(extents) else [-1] + extents[1:]
  per_channel(t, x): Reshape(t, [-1] + [1] * (rank(x) - 2))
rules:
  - name: Decompose
    doc: An op becomes the ops that define it, as LayerNormalization, HardSwish and Gelu do.
    domain: {dtypes: []}
    match: any_op(*xs)
    requires:
      # Attributes hold float32.
      - dtype(root) != "float64"
    rewrite: decomposed(root)
    examples:
      - g (float[N] x) => (float[N] y) { y = HardSwish(x) }
      - g (float[N] x) => (float[N] y) { y = Gelu(x) }
      - g (float[N,4] x, float[4] s, float[4] b) => (float[N,4] y) { y = LayerNormalization(x, s, b) }
      - graph: |
          g (double[N] x) => (y) { y = HardSwish(x) }
        refused_by: dtype(root) != "float64"

  - name: GemmToMatMul
    doc: gemm(a, b, c) = alpha * a @ b + beta * c.
    match: Gemm(a, b, c?)
    let:
      product: >-
        MatMul(Transpose(a) if root.attrs.transA else a, Transpose(b) if root.attrs.transB else b)
      scaled: product if root.attrs.alpha == 1 else product * root.attrs.alpha
    rewrite: scaled if c is None else scaled + (c if root.attrs.beta == 1 else c * root.attrs.beta)
    examples:
      - g (float[N,3] a, float[2,3] b, float[2] c) => (float[N,2] y) { y = Gemm<transB = 1, alpha = 2.0>(a, b, c) }

  - name: MatMulToGemm
    doc: a @ b = gemm(a, b), with all but the last axis of a as rows.
    match: MatMul(a, b & wildcard(rank=2))
    requires:
      - rank(a) >= 2 and shape(b)[0] > 0 and shape(b)[1] > 0
    rewrite: >-
      Gemm(a, b) if rank(a) == 2 else
      Reshape(Gemm(Reshape(a, [-1, shape(b)[0]]), b), shape_like(shape(root)))
    domain: {non_empty: true}
    examples:
      - g (float[N,2,3] a, float[3,4] b) => (float[N,2,4] y) { y = MatMul(a, b) }
      - graph: |
          g (float[3] a, float[3,4] b) => (y) { y = MatMul(a, b) }
        refused_by: rank(a) >= 2 and shape(b)[0] > 0 and shape(b)[1] > 0

  - name: GemmToConv
    doc: A fully connected layer is a 1 x 1 convolution.
    match: Gemm(x, w & matrix, (b & is_constant())?, transA=0)
    let:
      kernels: (w if root.attrs.transB else Transpose(w)) * root.attrs.alpha
      bias: None if b is None else Expand(Reshape(b, [-1]), shape(root)[1:]) * root.attrs.beta
    requires:
      - numel(w) > 0
      - b is None or rank(b) < 2 or shape(b)[0] == 1
    rewrite: pointwise(x, kernels, bias, shape(root))
    examples:
      - |
        g (float[N,3] x) => (float[N,2] y) <float[2,3] w = {...}, float[2] b = {...}>
        { y = Gemm<transB = 1>(x, w, b) }
      - graph: |
          g (float[2,3] x) => (float[2,2] y) <float[3,2] w = {...}, float[2,2] b = {...}> { y = Gemm(x, w, b) }
        refused_by: b is None or rank(b) < 2 or shape(b)[0] == 1

  - name: MatMulToConv
    doc: A product with a constant matrix is a 1 x 1 convolution.
    match: MatMul(x, w & matrix)
    requires:
      - numel(w) > 0 and rank(x) >= 1
    rewrite: pointwise(x, Transpose(w), None, shape(root))
    domain: {non_empty: true}
    examples:
      - g (float[N,5,3] x) => (float[N,5,2] y) <float[3,2] w = {...}> { y = MatMul(x, w) }
      - graph: |
          g (float[] x) => (y) <float[3,2] w = {...}> { y = MatMul(x, w) }
        refused_by: numel(w) > 0 and rank(x) >= 1

  - name: Conv1dToConv2d
    doc: A convolution along one axis is one over an image of height 1.
    match: (Conv | ConvTranspose)(x & wildcard(rank=3), w, b?)
    rewrite: Squeeze(as_2d(root, Unsqueeze(x, [2]), Unsqueeze(w, [2]), b), [2])
    examples:
      - |
        g (float[N,2,8] x, float[3,2,3] w) => (float[N,3,4] y)
        { y = Conv<strides = [2], pads = [1, 0]>(x, w) }
      - g (float[N,2,4] x, float[2,3,2] w) => (float[N,3,8] y) { y = ConvTranspose<strides = [2]>(x, w) }

  - name: Pool1dToPool2d
    doc: A pool along one axis is one over an image of height 1.
    match: (MaxPool | AveragePool)(x & wildcard(rank=3))
    rewrite: Squeeze(as_2d(root, Unsqueeze(x, [2]), None, None), [2])
    examples:
      - g (float[N,2,8] x) => (float[N,2,4] y) { y = MaxPool<kernel_shape = [2], strides = [2]>(x) }

  - name: BatchNormToMulAndAdd
    doc: batch_norm(x) = x * gain + offset, with one of each for a channel.
    match: BatchNormalization(x, scale, bias, mean, variance, training_mode=0)
    let:
      # The offset is a difference, so constants are folded in float64.
      is_folded: all(is_constant(t) for t in root.inputs[1:])
      wide(t): Cast(t, to="float64") if is_folded else t
      narrow(t): Cast(t, to=dtype(x)) if is_folded else t
      gain: wide(scale) / Sqrt(wide(variance) + root.attrs.epsilon)
    requires:
      - rank(x) >= 2 and dtype(scale) == dtype(x) and dtype(mean) == dtype(x)
      - dtype(x) != "float16" or root.attrs.epsilon >= 1e-6 and is_constant(variance) and all(variance >= 0)
    rewrite: x * per_channel(narrow(gain), x) + per_channel(narrow(wide(bias) - wide(mean) * gain), x)
    examples:
      - |
        g (float[N,2,3] x) => (float[N,2,3] y)
        <float[2] s = {...}, float[2] b = {...}, float[2] m = {...}, float[2] v = {0.5, 2}>
        { y = BatchNormalization(x, s, b, m, v) }
      - graph: |
          g (float16[N,2] x, float[2] s) => (y) { y = BatchNormalization(x, s, s, s, s) }
        refused_by: rank(x) >= 2 and dtype(scale) == dtype(x) and dtype(mean) == dtype(x)
      - graph: |
          g (float16[N,2] x, float16[2] s) => (y) { y = BatchNormalization<epsilon = 1e-12>(x, s, s, s, s) }
        refused_by: dtype(x) != "float16" or root.attrs.epsilon >= 1e-6 and is_constant(variance) and all(variance >= 0)

  - name: InstanceNormToReductions
    doc: Each channel of each image is normalised on its own.
    domain: {dtypes: [float32, float64]}
    match: InstanceNormalization(x, scale, bias)
    let:
      mean(t): ReduceMean(t, range(2, rank(x)))
      centred: x - mean(x)
    rewrite: >-
      centred / Sqrt(mean(centred * centred) + root.attrs.epsilon) * per_channel(scale, x)
      + per_channel(bias, x)
    examples:
      - g (float[N,2,5] x, float[2] s, float[2] b) => (float[N,2,5] y) { y = InstanceNormalization(x, s, b) }

  - name: HardSigmoidToClip
    doc: hard_sigmoid(x, a, b) = clip(a * x + b, 0, 1).
    match: HardSigmoid(x)
    rewrite: Clip(x * root.attrs.alpha + root.attrs.beta, 0, 1)
    examples:
      - g (float[N] x) => (float[N] y) { y = HardSigmoid(x) }

  - name: LeakyReluToPRelu
    doc: leaky_relu(x, a) = prelu(x, a).
    match: LeakyRelu(x)
    rewrite: PRelu(x, tensor(root.attrs.alpha, x))
    examples:
      - g (float[N] x) => (float[N] y) { y = LeakyRelu(x) }

  - name: PReluToRelus
    doc: prelu(x, s) = relu(x) - s * relu(-x).
    match: PRelu(x, slope)
    rewrite: Relu(x) + Relu(-x) * -slope
    examples:
      - g (float[N,2] x, float[2] s) => (float[N,2] y) { y = PRelu(x, s) }

  - name: ReluToClip
    doc: relu(x) = clip(x, 0, inf).
    match: Relu(x)
    rewrite: Clip(x, 0, inf)
    examples:
      - g (float[N] x) => (float[N] y) { y = Relu(x) }

  - name: ClipToMinAndMax
    doc: clip(x, low, high) = min(max(x, low), high).
    match: Clip(x, low, high)
    rewrite: Min(Max(x, low), high)
    examples:
      - g (float[N] x) => (float[N] y) <float a = {0}, float b = {6}> { y = Clip(x, a, b) }

  - name: BoundToClip
    doc: max(x, k) and min(x, k) are clips with one bound.
    match: (Max | Min)(x, k & scalar)
    rewrite: Clip(x, k, inf) if root.op == Max else Clip(x, -inf, k)
    examples:
      - g (float[N] x) => (float[N] y) <float k = {2}> { y = Min(x, k) }

  - name: AbsToRelus
    doc: abs(x) = relu(x) + relu(-x).
    match: Abs(x)
    rewrite: Relu(x) + Relu(-x)
    examples:
      - g (float[N] x) => (float[N] y) { y = Abs(x) }

  - name: NegToMul
    doc: -x = x * -1.
    match: Neg(x)
    rewrite: x * -1
    examples:
      - g (float[N] x) => (float[N] y) { y = Neg(x) }

  - name: SubToAdd
    doc: a - b = a + -b.
    match: a - b
    rewrite: a + -b
    examples:
      - g (float[N] a, float[N] b) => (float[N] y) { y = Sub(a, b) }

  - name: DivToMul
    doc: a / b = a * (1 / b).
    match: a / b
    rewrite: a * Reciprocal(b)
    examples:
      - g (float[N] a) => (float[N] y) <float b = {4}> { y = Div(a, b) }

  - name: ReciprocalToDiv
    doc: reciprocal(x) = 1 / x.
    match: Reciprocal(x)
    rewrite: 1 / x
    examples:
      - g (float[N] x) => (float[N] y) { y = Reciprocal(x) }

  - name: PowToMul
    doc: x ** 2 = x * x, and x ** 3 = x * x * x.
    match: x ** (n & (2 | 3))
    rewrite: x * x if n == 2 else x * x * x
    examples:
      - g (float[N] x) => (float[N] y) <float n = {3}> { y = Pow(x, n) }

  - name: SumToAdds
    doc: The sum of many operands is a chain of sums of two.
    match: Sum(a, b, *rest)
    rewrite: Sum(a + b, *rest) if len(rest) > 0 else a + b
    examples:
      - g (float[N] a, float[N] b) => (float[N] y) { y = Sum(a, b, a) }

  - name: SoftmaxToReductions
    doc: softmax(x) = exp(x - max(x)) / sum(exp(x - max(x))).
    match: Softmax(x)
    let:
      powers: Exp(x - ReduceMax(x, [root.attrs.axis]))
    rewrite: powers / ReduceSum(powers, [root.attrs.axis])
    examples:
      - g (float[N,3,2] x) => (float[N,3,2] y) { y = Softmax<axis = 1>(x) }

  - name: MeanToGlobalPool
    doc: The mean over all axes after the second is a global pool.
    match: (ReduceMean | ReduceMax)(x, axes & is_constant())
    let:
      pooled: GlobalAveragePool(x) if root.op == ReduceMean else GlobalMaxPool(x)
    requires:
      - rank(x) >= 3 and sorted(axes_of(x, axes)) == range(2, rank(x))
    rewrite: pooled if root.attrs.keepdims else Squeeze(pooled, range(2, rank(x)))
    domain: {non_empty: true}
    examples:
      - |
        g (float[N,2,3,3] x) => (float[N,2] y) <int64[2] a = {-1, -2}> { y = ReduceMean<keepdims = 0>(x, a) }
      - graph: g (float[N,2,3,3] x) => (float[N,2,3,1] y) <int64[1] a = {-1}> { y = ReduceMean(x, a) }
        refused_by: rank(x) >= 3 and sorted(axes_of(x, axes)) == range(2, rank(x))

  - name: MeanToAveragePool
    doc: The mean over the last axis is a global pool of rows.
    match: ReduceMean(x, axes & is_constant(), keepdims=_)
    requires:
      - axes_of(x, axes) == [rank(x) - 1] and is_static(shape(x)[-1]) and shape(x)[-1] > 0
    rewrite: Reshape(GlobalAveragePool(Reshape(x, [-1, 1, 1, shape(x)[-1]])), shape_like(shape(root)))
    domain: {non_empty: true}
    examples:
      - g (float[N,2,3] x) => (float[N,2,1] y) <int64[1] a = {-1}> { y = ReduceMean(x, a) }
      - graph: |
          g (float[N,2,3] x) => (y) <int64[1] a = {1}> { y = ReduceMean(x, a) }
        refused_by: axes_of(x, axes) == [rank(x) - 1] and is_static(shape(x)[-1]) and shape(x)[-1] > 0

  - name: GlobalPoolToPool
    doc: A global pool is a pool whose window is the whole image.
    match: (GlobalAveragePool | GlobalMaxPool)(x)
    requires:
      - rank(x) >= 3 and is_static(shape(x)[2:]) and prod(shape(x)[2:]) > 0
    rewrite: (AveragePool if root.op == GlobalAveragePool else MaxPool)(x, kernel_shape=shape(x)[2:])
    examples:
      - g (float[N,2,3,3] x) => (float[N,2,1,1] y) { y = GlobalAveragePool(x) }
      - graph: |
          g (float[N,2,T] x) => (y) { y = GlobalAveragePool(x) }
        refused_by: rank(x) >= 3 and is_static(shape(x)[2:]) and prod(shape(x)[2:]) > 0

  - name: LayoutToReshape
    doc: An op that leaves the elements in their order is a Reshape.
    domain: {dtypes: []}
    match: (Flatten | Squeeze | Unsqueeze | Identity | Transpose | Reshape)(x, _?)
    requires:
      - root.op != Transpose or [a for a in root.attrs.perm if a in long_axes(x)] == long_axes(x)
      - has_shape_code(x, root)
    rewrite: Reshape(x, shape_code(x, root))
    examples:
      - g (float[N,2,3] x) => (float[N,6] y) { y = Flatten(x) }
      - g (float[N,2,1] x) => (float[N,1,2] y) { y = Transpose<perm = [0, 2, 1]>(x) }
      - graph: g (float[N,2,3] x) => (float[N,3,2] y) { y = Transpose<perm = [0, 2, 1]>(x) }
        refused_by: root.op != Transpose or [a for a in root.attrs.perm if a in long_axes(x)] == long_axes(x)

  - name: SplitToSlices
    doc: Each part of a Split is a Slice.
    domain: {dtypes: []}
    match: Split(x, _?)
    let:
      axis: root.attrs.axis
      end(i): sum(shape(part)[axis] for part in root.outputs[:i])
    rewrite: "[Slice(x, [end(i)], [end(i + 1)], [axis]) for i in range(len(root.outputs))]"
    examples:
      - g (float[N,4] x) => (float[N,2] a, float[N,2] b) { a, b = Split<axis = 1, num_outputs = 2>(x) }

  - name: ShapeRangeToSlice
    doc: Shape takes a range of axes only from opset 15.
    domain: {dtypes: []}
    match: Shape(x)
    rewrite: Slice(Shape(x), [root.attrs.start], [root.attrs.end if "end" in root.attrs else rank(x)])
    examples:
      - g (float[N,M,3] x) => (int64[1] y) { y = Shape<start = 1, end = 2>(x) }

  - name: SplitComparison
    doc: a >= b is a > b or a == b.
    domain: {dtypes: []}
    match: (GreaterOrEqual | LessOrEqual)(a, b)
    rewrite: Or(Greater(a, b) if root.op == GreaterOrEqual else Less(a, b), Equal(a, b))
    examples:
      - g (int64[N] a, int64[N] b) => (bool[N] y) { y = LessOrEqual(a, b) }

  - name: EinsumToMatMul
    doc: A contraction of two operands is a batched product between transposes and reshapes.
    match: Einsum(a, b, equation=_)
    let:
      terms: einsum_axes(root)
      left: terms[0]
      right: terms[1]
      result: terms[2]
      batch: "[i for i in result if i in left and i in right]"
      rows: "[i for i in result if i not in right]"
      columns: "[i for i in result if i not in left]"
      summed: "[i for i in left if i not in result]"
      extents(x, own, labels): "[shape(x)[index(own, i)] for i in labels]"
      grouped(x, own, first, second): >-
        Reshape(Transpose(x, perm=[index(own, i) for i in batch + first + second]),
        extents(x, own, batch) + [prod(extents(x, own, first)), prod(extents(x, own, second))])
      product: MatMul(grouped(a, left, rows, summed), grouped(b, right, summed, columns))
    requires:
      - sorted(left) == sorted(batch + rows + summed) and sorted(right) == sorted(batch + summed + columns)
      - all(len([k for k in own if k == i]) == 1 for own in terms for i in own)
      - extents(a, left, summed) == extents(b, right, summed)
    rewrite: >-
      Transpose(Reshape(product, extents(root, result, batch + rows + columns)),
      perm=[index(batch + rows + columns, i) for i in result])
    domain: {non_empty: true}
    examples:
      - |
        g (float[N,2,3,4] a, float[N,5,3,4] b) => (float[N,3,2,5] y)
        { y = Einsum<equation = "bqhd,bkhd->bhqk">(a, b) }
      - g (float[N,2,3] a, float[3,4] b) => (float[N,2,4] y) { y = Einsum<equation = "...i,ij">(a, b) }
      - graph: g (float[3,3] a, float[3] b) => (float[3] y) { y = Einsum<equation = "ii,i->i">(a, b) }
        refused_by: sorted(left) == sorted(batch + rows + summed) and sorted(right) == sorted(batch + summed + columns)
