format: 1
pack: heads
doc: The forms in which exporters write attention and rotary embeddings, and rules that make them alike.
include: [common]
domain: {non_empty: true}
patterns:
  factor: is_constant()
  # Each head of x several times in a row, for grouped queries.
  repeated(x, widened, picks): >-
    Reshape(widened & Expand(Unsqueeze(x, [2]), _), _) | Gather(x, picks & is_constant(), axis=1)
  # Exporters scale the queries, the keys, their product, or several of these.
  scores(q, keys, a, b, c, d): >-
    Div?(Mul?(MatMul(Mul?(q, a & factor), Mul?(keys, b & factor)), c & factor), d & factor)
  probabilities(s, mask): >-
    Cast?(Softmax(Cast?(Add?(s, mask), to="float32"), axis=-1) | Softmax(Add?(s, mask), axis=3))
  # A row that is all masked gives NaN, which some exporters replace with 0.
  guarded(p, zero): Where(IsNaN(p), zero & factor, p) | p
  table(t): shared(Unsqueeze?(Cast?(Mul?(t, scalar)), _))
let:
  is_number(k): k is None or numel(k) == 1
  scale_of(a, b, c, d): prod(float(k) for k in [a, b, c] if k is not None) / (1 if d is None else float(d))
  is_real(x): dtype(x) in ["float32", "float16", "bfloat16"]
  has_heads(x): rank(x) == 4 and is_static(shape(x)[3]) and shape(x)[3] > 0
  # Whether two extents are equal, unless a dynamic axis is broadcast.
  agree(n, m): proved(n == m) or not (is_static(n) or (is_static(m) and m == 1))
  agree_on(axes, xs, y): all(agree(shape(x)[a], shape(y)[a]) for x in xs for a in axes)
  is_attention(q, keys, v, y): >-
    has_heads(q) and has_heads(v) and rank(keys) == 4 and rank(y) == 4 and is_real(q) and
    dtype(v) == dtype(q) and agree_on([0, 1], [q, keys, v], y) and agree_on([2], [q], y) and
    agree(shape(keys)[3], shape(v)[2])
  # Whether a Reshape is told to give these extents, as it does where none of them is 0.
  asks_for(r, extents): >-
    len(values(r.inputs[1])) == len(extents) and all(proved(n == -1) or proved(n == m) or
    (proved(n == 0) and shape(r.inputs[0])[a] == m)
    for a, n, m in zip(range(len(extents)), values(r.inputs[1]), extents))
  repeats(y, x): shape(y)[1] // shape(x)[1]
  is_repeated(y, x, widened, picks): >-
    rank(x) == 4 and is_static([shape(x)[1], shape(y)[1]]) and shape(x)[1] > 0 and
    (values(picks) == [i // repeats(y, x) for i in range(repeats(y, x) * shape(x)[1])]
    and rank(picks) == 1 if picks is not None else
    rank(widened) == 5 and pick(shape(widened), [1, 2, 4]) == [shape(x)[1], repeats(y, x), shape(x)[3]] and
    agree(shape(x)[0], shape(widened)[0]) and agree(shape(x)[2], shape(widened)[3]) and
    (asks_for(y, merged_heads(widened)) or fills(values(y.inputs[1]), merged_heads(widened))))
  merged_heads(t): "[shape(t)[0], shape(t)[1] * shape(t)[2]] + shape(t)[3:]"
  # A Reshape keeps the number of elements, so extents that broadcast to its input's are equal to them.
  fills(asked, extents): len(asked) == 4 and all(n >= 0 for n in asked) and broadcast(asked, extents) == extents
  # x, broadcast to these extents of its last axes. None leaves an axis as it is.
  spread(x, extents): >-
    x if all(n is None or proved(n == m) for n, m in zip(extents, padded(x, extents)))
    else Expand(x, [1 if n is None or proved(n == m) else n for n, m in zip(extents, padded(x, extents))])
  # A mask with a row for each query and a column for each key, which the fused ops do not broadcast.
  full_mask(mask, q, k): None if mask is None else spread(with_rank(mask, 4), [shape(q)[2], shape(k)[2]])
  padded(x, extents): ([1] * len(extents) + shape(x))[-len(extents):]
  joined_heads(x, heads): Reshape(Transpose(x, perm=[0, 2, 1, 3]), [0, 0, heads * shape(x)[3]])
  split_heads(x, heads, size): Transpose(Reshape(x, [0, 0, heads, size]), perm=[0, 2, 1, 3])
  # The first half of a table of cosines or sines, with a row for each position of y.
  half_table(t, y): >-
    spread(Squeeze(Slice(with_rank(t, 4), [0], [shape(y)[3] // 2], [3]), [1]), [shape(y)[0], shape(y)[2], None])
  has_equal_halves(t, n): all(Slice(t, [0], [n // 2], [-1]) == Slice(t, [n // 2], [n], [-1]))
  is_rotary(x, halves, turned, y): >-
    has_heads(x) and rank(y) == 4 and is_real(x) and agree_on([0, 1, 2], [x], y)
    and halves.attrs.axis % 4 == 3 and turned.attrs.axis % 4 == 3 and len(halves.outputs) == 2
    and 2 * shape(halves)[3] == shape(x)[3]
  is_table(t, x, angles): >-
    padded(t, shape(x))[1] == 1 and shape(t)[-1] == shape(x)[3] and
    (has_equal_halves(t, shape(x)[3]) if is_constant(t) else
    angles.attrs.axis % rank(angles) == rank(angles) - 1 and shape(angles)[-1] == shape(x)[3])
rules:
  - name: TransposeWithoutMergingAxes
    doc: Swapping the last two axes needs no reshapes around it.
    match:
      merged: Reshape(x, _)
      root: Reshape(Transpose(merged, perm=[0, 2, 1]), _)
    requires:
      - rank(x) == 4
      - asks_for(merged, [shape(x)[0] * shape(x)[1]] + shape(x)[2:])
      - asks_for(root, pick(shape(x), [0, 1, 3, 2]))
    rewrite: Transpose(x, perm=[0, 1, 3, 2])
    examples:
      - |
        g (float[N,2,3,4] x) => (float[N,2,4,3] y) <int64[3] a = {-1, 3, 4}, int64[4] b = {-1, 2, 4, 3}>
        { m = Reshape(x, a)  t = Transpose<perm = [0, 2, 1]>(m)  y = Reshape(t, b) }
      - graph: |
          g (float[N,2,3,4] x) => (float[N,2,3,4] y) <int64[3] a = {-1, 3, 4}, int64[4] b = {-1, 2, 3, 4}>
          { m = Reshape(x, a)  t = Transpose<perm = [0, 2, 1]>(m)  y = Reshape(t, b) }
        refused_by: asks_for(root, pick(shape(x), [0, 1, 3, 2]))
