format: 1
pack: microsoft
doc: Attention, rotary embeddings and Gelu become onnxruntime's own ops, which work at any opset.
include: [heads, no-ops, transposes, reshapes, slices, concats, activations]
# It would move the sign by which a rotary embedding is known.
disable: NegateFactorInsteadOfOperand
domain: {non_empty: true, no_broadcast: true}
rules:
  - &multi_head
    name: FuseMultiHeadAttention
    doc: softmax(q @ transpose(k) * scale + mask) @ v = multi_head_attention(q, k, v, mask).
    priority: -2
    match:
      s: scores(q, keys, a, b, c, d)
      p: probabilities(s, mask)
      root: MatMul(guarded(p, zero), v)
    let:
      scale: scale_of(a, b, c, d)
      k: Transpose(keys, perm=[0, 1, 3, 2])
      heads: shape(root)[1]
      joined: >-
        com.microsoft.MultiHeadAttention(*[joined_heads(x, heads) for x in [q, k, v]], None, None,
        full_mask(mask, q, k), num_heads=heads, scale=scale)
    requires:
      - is_attention(q, keys, v, root) and all(is_number(n) for n in [a, b, c, d, zero])
      - (mask is None or dtype(mask) == dtype(q)) and (zero is None or float(zero) == 0)
      - 0 < scale and scale < 1e30
      - is_static(heads)
    rewrite: >-
      split_heads(joined if zero is None else Where(IsNaN(joined), 0, joined), heads, shape(v)[3])
    examples:
      - |
        g (float[N,2,S,4] q, float[N,2,4,T] k, float[N,2,T,3] v, float[N,1,S,T] m) => (float[N,2,S,3] y)
        <float c = {0.5}> { s = MatMul(q, k)  t = Mul(s, c)  u = Add(t, m)  p = Softmax(u)  y = MatMul(p, v) }
      - |
        g (float[N,2,S,4] q, float[N,2,4,T] k, float[N,2,T,3] v, float[M,1,1,T] m) => (y)
        <float c = {0.5}, float z = {0}> {
          a = Mul(q, c)  b = Mul(k, c)  s = MatMul(a, b)  u = Add(s, m)  p = Softmax(u)
          n = IsNaN(p)  w = Where(n, z, p)  y = MatMul(w, v)
        }
      - graph: |
          g (float[N,2,S,4] q, float[N,2,4,T] k, float[N,2,T,3] v) => (float[N,2,S,3] y)
          <float c = {-0.5}> { s = MatMul(q, k)  t = Mul(s, c)  p = Softmax(t)  y = MatMul(p, v) }
        refused_by: 0 < scale and scale < 1e30

  - <<: *multi_head
    name: FuseUnmaskedAttention
    doc: The same where onnxruntime has a faster kernel for it, which is without a mask or a cache.
    priority: -1
    match:
      s: scores(q, keys, a, b, c, d)
      p: probabilities(s, mask)
      root: MatMul(guarded(p, zero), v & shared(Transpose))
    worth:
      - mask is None
    examples:
      - |
        g (float[N,2,S,4] q, float[N,2,4,T] k, float[N,T,2,3] u) => (float[N,2,S,3] y)
        { v = Transpose<perm = [0, 2, 1, 3]>(u)  s = MatMul(q, k)  p = Softmax(s)  y = MatMul(p, v) }
      - graph: |
          g (float[N,2,S,4] q, float[N,2,4,T] k, float[N,T,2,3] u, float[S,T] m) => (y) {
            v = Transpose<perm = [0, 2, 1, 3]>(u)  s = MatMul(q, k)  t = Add(s, m)  p = Softmax(t)  y = MatMul(p, v)
          }
        refused_by: mask is None

  - name: FuseMicrosoftRotaryEmbedding
    doc: x * cos + concat(-x2, x1) * sin = rotary_embedding(x), where the tables have equal halves.
    priority: -2
    match:
      halves: Split(x, _?)
      angles: Concat(f, f)
      cos: table(Cos(angles)) | is_constant()
      sin: table(Sin(angles)) | is_constant()
      turned: Concat(-halves[1], halves)
      root: x * cos + turned * sin
    let:
      size: shape(x)[3]
      rows(t): Reshape(half_table(t, x), [shape(x)[0] * shape(x)[2], size // 2])
      positions: Reshape(Range(0, shape(x)[0] * shape(x)[2], 1), [shape(x)[0], shape(x)[2]])
    requires:
      - is_rotary(x, halves, turned, root)
      - all(is_table(t, x, angles) for t in [cos, sin])
    rewrite: com.microsoft.RotaryEmbedding(x, positions, rows(cos), rows(sin))
    examples:
      - |
        g (float[N,2,S,4] x, float[N,S,2] f) => (float[N,2,S,4] y) <int64[1] one = {1}> {
          a = Concat<axis = -1>(f, f)  c = Cos(a)  s = Sin(a)  cos = Unsqueeze(c, one)  sin = Unsqueeze(s, one)
          l, r = Split<axis = 3, num_outputs = 2>(x)  n = Neg(r)  t = Concat<axis = -1>(n, l)
          u = Mul(x, cos)  w = Mul(t, sin)  y = Add(u, w)
        }
      - |
        g (float[1,2,S,4] x, float[S,2] f) => (float[1,2,S,4] y) <float k = {0.5}> {
          a = Concat<axis = -1>(f, f)  c = Cos(a)  s = Sin(a)  kc = Mul(c, k)  ks = Mul(s, k)
          cos = Cast<to = 1>(kc)  sin = Cast<to = 1>(ks)
          l, r = Split<axis = 3, num_outputs = 2>(x)  n = Neg(r)  t = Concat<axis = -1>(n, l)
          u = Mul(x, cos)  w = Mul(t, sin)  y = Add(u, w)
        }
      - graph: |
          g (float[N,2,1,2] x) => (float[N,2,1,2] y) <float[2] cos = {1, 0.5}, float[2] sin = {0.5, 0.5}> {
            l, r = Split<axis = 3, num_outputs = 2>(x)  n = Neg(r)  t = Concat<axis = -1>(n, l)
            u = Mul(x, cos)  w = Mul(t, sin)  y = Add(u, w)
          }
        refused_by: all(is_table(t, x, angles) for t in [cos, sin])

  - name: FuseMicrosoftGelu
    doc: x * (1 + erf(x / sqrt(2))) / 2 = gelu(x), where the opset lacks the standard Gelu.
    domain: {non_empty: false, no_broadcast: false}
    match:
      x: wildcard(dtype="float32")
      gate: Erf(over_root_two(x)) + 1
      root: regrouped(x * gate * 0.5) | regrouped(x * gate / 2)
    rewrite: com.microsoft.Gelu(x)
    examples:
      - |
        g (float[N] x) => (float[N] y) <float r = {1.4142135}, float one = {1}, float half = {0.5}>
        { d = Div(x, r)  e = Erf(d)  a = Add(e, one)  h = Mul(half, a)  y = Mul(x, h) }
