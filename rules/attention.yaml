format: 1
pack: attention
doc: Attention and rotary embeddings that were spelt out become the standard ops of opset 23.
include: [heads, no-ops, transposes, reshapes, slices, concats]
# It would move the sign by which a rotary embedding is known.
disable: NegateFactorInsteadOfOperand
domain: {non_empty: true, no_broadcast: true}
let:
  # Attention pads a mask that is too short, so its length is spelt out.
  spanning(m, keys): >-
    m if m is None or proved(shape(m)[-1] == keys) else Reshape(m, shape(m)[:-1] + [keys], allowzero=1)
  # A mask that was as long as the keys stays so.
  respanned(m, old, keys): spanning(m, keys) if m is not None and proved(shape(m)[-1] == shape(old)[2]) else m
  # onnxruntime takes the lowest number for minus infinity, and so gives zeros for a row of them.
  raised(m, lowest, above): Where(m == tensor(lowest, m), tensor(above, m), m)
  above_lowest(m): >-
    m if m is None or dtype(m) not in ["float16", "float32"] else
    raised(m, -65504, -65472) if dtype(m) == "float16" else
    raised(m, -3.4028234663852886e38, -3.4028232635611926e38)
rules:
  - name: FuseAttention
    doc: softmax(q @ transpose(k) * scale + mask) @ v = attention(q, k, v, mask).
    priority: -2
    match:
      s: scores(q, keys, a, b, c, d)
      p: probabilities(s, mask)
      root: MatMul(guarded(p, zero), v)
    let:
      scale: scale_of(a, b, c, d)
      k: Transpose(keys, perm=[0, 1, 3, 2])
      bias: spanning(full_mask(above_lowest(mask), q, k), shape(k)[2])
      fused: Attention(q, k, v, bias, scale=scale)
    requires:
      - is_attention(q, keys, v, root) and all(is_number(n) for n in [a, b, c, d, zero])
      - (mask is None or dtype(mask) == dtype(q)) and (zero is None or float(zero) == 0)
      - 0 < scale and scale < 1e30
    rewrite: fused if zero is None else Where(IsNaN(fused), 0, fused)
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

  - name: GroupQueriesOfAttention
    doc: Attention repeats the heads of its keys and values by itself.
    match:
      keys: repeated(k, wide_keys, key_picks)
      vals: repeated(v, wide_values, value_picks)
      root: Attention(q, keys, vals, mask?)
    requires:
      - is_repeated(keys, k, wide_keys, key_picks) and is_repeated(vals, v, wide_values, value_picks)
      - shape(k)[1] == shape(v)[1] and len(root.outputs) == 1
    rewrite: Attention(q, k, v, respanned(mask, keys, shape(k)[2]), **root.attrs, kv_num_heads=None, q_num_heads=None)
    examples:
      - |
        g (float[N,4,S,2] q, float[N,2,T,2] k, float[N,2,T,2] v) => (float[N,4,S,2] y) <int64[4] i = {0, 0, 1, 1}>
        { a = Gather<axis = 1>(k, i)  b = Gather<axis = 1>(v, i)  y = Attention(q, a, b) }
      - graph: |
          g (float[N,4,S,2] q, float[N,2,T,2] k, float[N,2,T,2] v) => (float[N,4,S,2] y) <int64[4] i = {0, 1, 0, 1}>
          { a = Gather<axis = 1>(k, i)  b = Gather<axis = 1>(v, i)  y = Attention(q, a, b) }
        refused_by: is_repeated(keys, k, wide_keys, key_picks) and is_repeated(vals, v, wide_values, value_picks)

  - name: FuseCacheIntoAttention
    doc: Attention appends to a cache of keys and values by itself, and gives the longer cache.
    match:
      keys: Concat(past_keys, k)
      vals: Concat(past_values, v)
      root: Attention(q, keys, vals, mask?, is_causal=0, left_window_size=-1, right_window_size=-1)
    let:
      results: Attention(q, k, v, mask, past_keys, past_values, **root.attrs, outputs=3)
    requires:
      - rank(k) == 4 and keys.attrs.axis % 4 == 2 and vals.attrs.axis % 4 == 2
      - agree(shape(k)[2], shape(v)[2]) and len(root.outputs) == 1
    rewrite:
      root: results[0]
      keys: results[1]
      vals: results[2]
    examples:
      - |
        g (float[N,2,S,2] q, float[N,2,S,2] k, float[N,2,P,2] past) => (y, a, b)
        { a = Concat<axis = 2>(past, k)  b = Concat<axis = -2>(past, q)  y = Attention(q, a, b) }
      - graph: |
          g (float[N,2,S,2] q, float[N,1,S,2] k) => (y)
          { a = Concat<axis = 1>(k, k)  b = Concat<axis = 1>(k, k)  y = Attention(q, a, b) }
        refused_by: rank(k) == 4 and keys.attrs.axis % 4 == 2 and vals.attrs.axis % 4 == 2

  - name: FuseRotaryEmbedding
    doc: x * cos + concat(-x2, x1) * sin = rotary_embedding(x), where the tables have equal halves.
    priority: -2
    match:
      halves: Split(x, _?)
      angles: Concat(f, f)
      cos: table(Cos(angles)) | is_constant()
      sin: table(Sin(angles)) | is_constant()
      turned: Concat(-halves[1], halves)
      root: x * cos + turned * sin
    requires:
      - is_rotary(x, halves, turned, root)
      - all(is_table(t, x, angles) for t in [cos, sin])
    rewrite: RotaryEmbedding(x, half_table(cos, x), half_table(sin, x))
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
