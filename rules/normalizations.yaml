format: 1
pack: normalizations
doc: Normalisations that were spelt out become the standard op, where the opset has it.
include: [common, weights]
patterns:
  mean(x, axes): ReduceMean(x, axes & is_constant(), keepdims=1)
  over_root(x, y): x / Sqrt(y) | x * Reciprocal(Sqrt(y)) | x * y ** -0.5
  over_rms(x, axes, epsilon): over_root(x, mean(squared(x), axes) + (epsilon & scalar))
let:
  are_trailing(x, axes): >-
    len(axes) > 0 and sorted(axes_of(x, axes)) == range(rank(x) - len(axes), rank(x))
  trailing(x, axes): shape(x)[-len(axes):]
  # With a computed shape, a large fill stays a node.
  ones(x, axes): >-
    Expand(tensor(1, dtype(x)),
           trailing(x, axes) if is_small(prod(trailing(x, axes))) else Shape(x, start=-len(axes)))
rules:
  - name: FuseLayerNormalization
    doc: (x - mean(x)) / sqrt(variance(x) + epsilon) = layer_norm(x, 1).
    priority: 2
    match:
      x: real
      root: over_rms(x - mean(x, axes), axes, epsilon)
    requires:
      - are_trailing(x, axes)
    worth:
      - is_static(trailing(x, axes))
    rewrite: LayerNormalization(x, ones(x, axes), axis=-len(axes), epsilon=epsilon)
    examples:
      - |
        g (float[N,4] x) => (float[N,4] y) <int64[1] a = {-1}, float two = {2}, float e = {1e-5}>
        { m = ReduceMean(x, a)  c = Sub(x, m)  p = Pow(c, two)  v = ReduceMean(p, a)
          s = Add(v, e)  r = Sqrt(s)  y = Div(c, r) }
      - graph: |
          g (float[4,4] x) => (float[4,4] y) <int64[1] a = {0}, float e = {1e-5}>
          { m = ReduceMean(x, a)  c = Sub(x, m)  p = Mul(c, c)  v = ReduceMean(p, a)
            s = Add(v, e)  r = Sqrt(s)  y = Div(c, r) }
        refused_by: are_trailing(x, axes)

  - name: FuseRMSNormalization
    doc: x / sqrt(mean(x ** 2) + epsilon) = rms_norm(x, 1).
    priority: 1
    match: over_rms(x & real, axes, epsilon)
    requires:
      - are_trailing(x, axes)
    worth:
      - is_static(trailing(x, axes))
    rewrite: RMSNormalization(x, ones(x, axes), axis=-len(axes), epsilon=epsilon)
    examples:
      - |
        g (float[N,4] x) => (float[N,4] y) <int64[1] a = {-1}, float e = {1e-6}>
        { p = Mul(x, x)  v = ReduceMean(p, a)  s = Add(v, e)  r = Sqrt(s)  i = Reciprocal(r)
          y = Mul(x, i) }
      - graph: |
          g (float[4,4] x) => (float[4,4] y) <int64[1] a = {0}, float e = {1e-6}>
          { p = Mul(x, x)  v = ReduceMean(p, a)  s = Add(v, e)  r = Sqrt(s)  y = Div(x, r) }
        refused_by: are_trailing(x, axes)

  - name: FuseScaleOfNormalization
    doc: norm(x, 1) * s = norm(x, s).
    priority: 1
    match:
      norm: (LayerNormalization | RMSNormalization)(x, shared(Expand?(unit & is_constant(), _)))
      root: norm * s
    requires:
      - all(unit == 1)
      - shape(s) == shape(x)[norm.attrs.axis:]
    rewrite: norm.op(x, s, **norm.attrs)
    examples:
      - |
        g (float[N,2] x, float[2] s) => (float[N,2] y) <float[2] u = {1, 1}>
        { n = RMSNormalization(x, u)  y = Mul(s, n) }
      - |
        g (float[N,2] x, float[2] s) => (float[N,2] y) <float one = {1}, int64[1] n = {2}>
        { u = Expand(one, n)  t = LayerNormalization(x, u)  y = Mul(t, s) }
      - graph: |
          g (float[N,2] x, float[2] s) => (float[N,2] y) <float[2] u = {1, 2}>
          { n = LayerNormalization(x, u)  y = Mul(n, s) }
        refused_by: all(unit == 1)

  - name: FuseBiasOfNormalization
    doc: layer_norm(x, s) + b = layer_norm(x, s, b).
    priority: 1
    match:
      norm: LayerNormalization(x, s)
      root: norm + b
    requires:
      - shape(b) == shape(x)[norm.attrs.axis:]
    rewrite: LayerNormalization(x, s, b, **norm.attrs)
    examples:
      - |
        g (float[N,4] x, float[4] s, float[4] b) => (float[N,4] y)
        { n = LayerNormalization(x, s)  y = Add(n, b) }
      - graph: |
          g (float[N,4] x, float[4] s) => (float[N,4] y)
          { n = LayerNormalization(x, s)  y = Add(n, x) }
        refused_by: shape(b) == shape(x)[norm.attrs.axis:]
