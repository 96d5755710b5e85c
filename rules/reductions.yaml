format: 1
pack: reductions
doc: Chains of reductions, and what ArgMax and ArgMin do not notice.
include: [common]
rules:
  - name: MergeReductions
    doc: sum(sum(x, a), b) = sum(x, a and where b comes from), and so for the others of its kind.
    match:
      f: ReduceSum | ReduceMean | ReduceProd | ReduceMin | ReduceMax | ReduceL1
      inner: f(x, a & is_constant())
      root: f(inner, b & is_constant())
    let:
      further: axes_of(x, b) if inner.attrs.keepdims else pick(other_axes(x, a), b)
      axes: list(i for i in range(rank(x)) if i in axes_of(x, a) + further)
    requires:
      - root.op == inner.op and root.attrs.keepdims == inner.attrs.keepdims
      - len(a) > 0 and len(b) > 0
      # The mean of integers is rounded each time.
      - root.op not in [ReduceMean, ReduceL1] or is_float(x)
    rewrite: root.op(x, axes, keepdims=root.attrs.keepdims)
    examples:
      - graph: |
          g (float[N,3,4] x) => (float[N] y) <int64[1] a = {1}> {
            t = ReduceMean<keepdims = 0>(x, a)  y = ReduceMean<keepdims = 0>(t, a)
          }
        becomes: |
          g (float[N,3,4] x) => (float[N] y) <int64[2] a = {1, 2}> { y = ReduceMean<keepdims = 0>(x, a) }
      - graph: |
          g (float[N,3] x) => (float[1,1] y) <int64[1] a = {1}, int64[1] b = {0}> {
            t = ReduceMax(x, a)  y = ReduceSum(t, b)
          }
        refused_by: root.op == inner.op and root.attrs.keepdims == inner.attrs.keepdims

  - name: SkipSoftmaxBeforeArgMax
    doc: argmax(softmax(x)) = argmax(x) along the same axis.
    match:
      f: (Softmax | LogSoftmax)(x)
      root: ArgMax(f)
    requires:
      - f.attrs.axis % rank(x) == root.attrs.axis % rank(x)
    rewrite: ArgMax(x, **root.attrs)
    examples:
      - graph: g (float[N,5] x) => (int64[N,1] y) { p = Softmax(x)  y = ArgMax<axis = 1>(p) }
        becomes: g (float[N,5] x) => (int64[N,1] y) { y = ArgMax<axis = 1>(x) }
      - graph: g (float[N,5] x) => (int64[1,5] y) { p = Softmax(x)  y = ArgMax<axis = 0>(p) }
        refused_by: f.attrs.axis % rank(x) == root.attrs.axis % rank(x)

  - name: SkipMonotoneOpBeforeArgMax
    doc: >-
      argmax(f(x)) = argmax(x) for an f that rises strictly, and argmin(x) for one that falls.
      Sigmoid and Tanh are none: in float32 they give 1 for every number above 17. Nor are Exp,
      which overflows above 88, Log and Sqrt, which give NaN for every negative number, and adding a
      constant, which makes small numbers equal.
    match:
      x: wildcard(dtype=["float32", "float64"])
      f: Neg(x) | (Mul | Div)(x, k & scalar) | LeakyRelu(x)
      root: (ArgMax | ArgMin)(f)
    let:
      slope: -1 if f.op == Neg else f.attrs.alpha if f.op == LeakyRelu else float(k)
    requires:
      - slope > 0 or (slope < 0 and f.op != LeakyRelu)
      - k is None or abs(k) < inf
    rewrite: ArgMax(x, **root.attrs) if (root.op == ArgMax) == (slope > 0) else ArgMin(x, **root.attrs)
    examples:
      - graph: g (float[N,5] x) => (int64[N,1] y) { p = Neg(x)  y = ArgMax<axis = 1>(p) }
        becomes: g (float[N,5] x) => (int64[N,1] y) { y = ArgMin<axis = 1>(x) }
      - g (float[N,5] x) => (int64[N,1] y) <float k = {0.7}> { p = Div(x, k)  y = ArgMax<axis = 1>(p) }
      - g (float[N,5] x) => (int64[N,1] y) { p = LeakyRelu(x)  y = ArgMax<axis = 1>(p) }
      - graph: g (float[N,5] x) => (int64[1,5] y) <float k = {0}> { p = Mul(x, k)  y = ArgMax(p) }
        refused_by: slope > 0 or (slope < 0 and f.op != LeakyRelu)
