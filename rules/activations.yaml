format: 1
pack: activations
doc: Activations that were spelt out become the standard op, where the opset has it.
include: [common]
patterns:
  relu6_of_shifted(x): Clip(x + 3, 0, 6)
  over_root_two(x): x / sqrt(2) | x * sqrt(0.5)
  cubic_term(x): 0.044715 * (x ** 3 | x * squared(x))
rules:
  - name: FuseHardSigmoid
    doc: clip(x + 3, 0, 6) / 6 = hard_sigmoid(x, 1 / 6, 1 / 2).
    priority: 1
    match:
      x: real
      root: relu6_of_shifted(x) / 6 | relu6_of_shifted(x) * (1 / 6)
    rewrite: HardSigmoid(x, alpha=1 / 6, beta=0.5)
    examples:
      - |
        g (float[N] x) => (float[N] y) <float zero = {0}, float three = {3}, float six = {6}>
        { a = Add(x, three)  c = Clip(a, zero, six)  y = Div(c, six) }

  - name: FuseClippedLine
    doc: clip(a * x + b, 0, 1) = hard_sigmoid(x, a, b).
    priority: 1
    match:
      x: real
      root: Clip(x * (a & scalar) + (b & scalar), 0, 1)
    rewrite: HardSigmoid(x, alpha=a, beta=b)
    examples:
      - |
        g (float[N] x) => (float[N] y)
        <float a = {0.2}, float b = {0.5}, float zero = {0}, float one = {1}>
        { m = Mul(x, a)  s = Add(m, b)  y = Clip(s, zero, one) }

  - name: FuseHardSigmoidGate
    doc: y * clip(x + 3, 0, 6) / 6 = y * hard_sigmoid(x, 1 / 6, 1 / 2).
    priority: 1
    match:
      x: real
      gated: y * relu6_of_shifted(x)
      root: gated / 6 | gated * (1 / 6)
    rewrite: y * HardSigmoid(x, alpha=1 / 6, beta=0.5)
    examples:
      - |
        g (float[N] x) => (float[N] y) <float zero = {0}, float three = {3}, float six = {6}>
        { a = Add(x, three)  c = Clip(a, zero, six)  m = Mul(x, c)  y = Div(m, six) }

  - name: FuseHardSwish
    doc: x * hard_sigmoid(x, 1 / 6, 1 / 2) = hard_swish(x).
    priority: 1
    match: (x & real) * HardSigmoid(x, alpha=1 / 6, beta=0.5)
    rewrite: HardSwish(x)
    examples:
      - g (float[N] x) => (float[N] y) { h = HardSigmoid<alpha = 0.16666667>(x)  y = Mul(h, x) }
      - graph: g (float[N] x) => (float[N] y) { h = HardSigmoid(x)  y = Mul(x, h) }
        refused_by: pattern

  - name: FuseGelu
    doc: x * (1 + erf(x / sqrt(2))) / 2 = gelu(x).
    priority: 1
    match:
      x: real
      gate: Erf(over_root_two(x)) + 1
      root: regrouped(x * gate * 0.5) | regrouped(x * gate / 2)
    rewrite: Gelu(x)
    examples:
      - |
        g (float[N] x) => (float[N] y)
        <float root = {1.4142135}, float one = {1}, float half = {0.5}>
        { d = Div(x, root)  e = Erf(d)  a = Add(e, one)  m = Mul(x, a)  y = Mul(m, half) }
      - graph: |
          g (float[N] x) => (float[N] y) <float root = {1.5}, float one = {1}, float half = {0.5}>
          { d = Div(x, root)  e = Erf(d)  a = Add(e, one)  m = Mul(x, a)  y = Mul(m, half) }
        refused_by: pattern

  - name: FuseTanhGelu
    doc: x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x ** 3))) / 2 = gelu(x, "tanh").
    priority: 1
    match:
      x: real
      gate: Tanh(sqrt(2 / pi) * (x + cubic_term(x))) + 1
      root: regrouped(x * gate * 0.5)
    rewrite: Gelu(x, approximate="tanh")
    examples:
      - |
        g (float[N] x) => (float[N] y)
        <float three = {3}, float a = {0.044715}, float b = {0.7978846}, float one = {1},
         float half = {0.5}>
        { cube = Pow(x, three)  c = Mul(cube, a)  s = Add(x, c)  u = Mul(s, b)  t = Tanh(u)
          gate = Add(t, one)  h = Mul(x, half)  y = Mul(h, gate) }

  - name: FuseMish
    doc: x * tanh(softplus(x)) = mish(x).
    priority: 1
    match: (x & real) * Tanh(Softplus(x))
    rewrite: Mish(x)
    examples:
      - g (float[N] x) => (float[N] y) { s = Softplus(x)  t = Tanh(s)  y = Mul(x, t) }

  - name: FuseSwish
    doc: x * sigmoid(x) = swish(x).
    priority: 1
    match: (x & real) * Sigmoid(x)
    rewrite: Swish(x)
    examples:
      - g (float[N] x) => (float[N] y) { s = Sigmoid(x)  y = Mul(x, s) }

  - name: FuseLeakyRelu
    doc: max(x, a * x) = leaky_relu(x, a) for a <= 1.
    priority: 1
    match: Max(x & real, x * (a & scalar))
    requires:
      - a <= 1
    rewrite: LeakyRelu(x, alpha=a)
    examples:
      - g (float[N] x) => (float[N] y) <float a = {0.1}> { m = Mul(a, x)  y = Max(m, x) }
      - graph: g (float[N] x) => (float[N] y) <float a = {2}> { m = Mul(a, x)  y = Max(m, x) }
        refused_by: a <= 1

  - name: FuseSoftmax
    doc: exp(x) / sum(exp(x)) = softmax(x).
    priority: 1
    match:
      e: Exp(x)
      root: e / ReduceSum(e, axes & is_constant(shape=[1]), keepdims=1)
    requires:
      - not is_constant(x) or max(x) < inf
    rewrite: Softmax(x, axis=axes[0])
    examples:
      - |
        g (float[N,4] x) => (float[N,4] y) <int64[1] a = {1}>
        { e = Exp(x)  s = ReduceSum(e, a)  y = Div(e, s) }
      - graph: |
          g (float[4,4] x) => (float[4,4] y) <int64[1] a = {1}>
          { e = Exp(x)  s = ReduceSum<keepdims = 0>(e, a)  y = Div(e, s) }
        refused_by: pattern
      - doc: The quotient is 0 beside an infinity, where Softmax gives NaN.
        graph: |
          g () => (float[2] y) <float[2] x = {inf, 1}, int64[1] a = {0}>
          { e = Exp(x)  s = ReduceSum(e, a)  y = Div(e, s) }
        refused_by: not is_constant(x) or max(x) < inf

  - name: RemoveShiftBeforeSoftmax
    doc: softmax(x - max(x)) = softmax(x).
    match: (Softmax | LogSoftmax)(x - ReduceMax(x, axes, keepdims=1))
    requires:
      - root.attrs.axis % rank(x) in axes_of(x, axes)
    worth:
      - len(axes) == 1
    rewrite: root.op(x, **root.attrs)
    examples:
      - |
        g (float[N,4] x) => (float[N,4] y) <int64[1] a = {1}>
        { m = ReduceMax(x, a)  d = Sub(x, m)  y = Softmax(d) }
      - graph: |
          g (float[N,4] x) => (float[N,4] y) <int64[1] a = {0}>
          { m = ReduceMax(x, a)  d = Sub(x, m)  y = Softmax(d) }
        refused_by: root.attrs.axis % rank(x) in axes_of(x, axes)
