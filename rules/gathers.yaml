format: 1
pack: gathers
doc: Several ops that only pick along one axis become one Gather, and a Gather that picks all goes.
include: [common]
patterns:
  widened(x): (Reshape | Unsqueeze)(x, _)
  positions(n): shared(widened(Range(0, n, 1)))
let:
  count(n): Range(0, n, 1)
  with_extents(x, axis, extents): shape(x)[:axis] + extents + shape(x)[axis + 1:]
  # The indices are written into the model.
  has_few_indices(n): n <= 4096
  # Gather copies a block for each index, which is slow for short blocks.
  has_long_blocks(x, axis): not proved(prod(shape(x)[axis + 1:]) < 16)
rules:
  - name: GatherShuffledChannels
    doc: Splitting an axis in two, swapping them and joining them again permutes that axis.
    match:
      groups: Reshape(x, _)
      swapped: Transpose(groups)
      root: Reshape(swapped, _)
    let:
      axis: list(a for a, b in enumerate(swapped.attrs.perm) if a != b)[0]
      grid: shape(groups)[axis:axis + 2]
      numbered: Reshape(count(prod(grid)), grid, allowzero=1)
    requires:
      - swapped.attrs.perm == range(axis) + [axis + 1, axis] + range(axis + 2, rank(groups))
      - prod(grid) == shape(x)[axis] and shape(groups) == with_extents(x, axis, grid)
      - shape(root) == shape(x)
    worth:
      - is_static(grid) and has_long_blocks(x, axis)
      - has_few_indices(prod(grid))
    rewrite: Gather(x, Reshape(Transpose(numbered), [-1]), axis=axis)
    examples:
      - |
        g (float[N,6,16] x) => (float[N,6,16] y)
        <int64[4] s = {0, 2, 3, 16}, int64[3] t = {0, 6, 16}>
        { r = Reshape(x, s)  u = Transpose<perm = [0, 2, 1, 3]>(r)  y = Reshape(u, t) }
      - graph: |
          g (float[N,6,16] x) => (float[N,3,32] y)
          <int64[4] s = {0, 2, 3, 16}, int64[3] t = {0, 3, 32}>
          { r = Reshape(x, s)  u = Transpose<perm = [0, 2, 1, 3]>(r)  y = Reshape(u, t) }
        refused_by: shape(root) == shape(x)
      - graph: |
          g (float[5000,16] x) => (float[5000,16] y)
          <int64[3] apart = {2, 2500, 16}, int64[2] joined = {5000, 16}>
          { a = Reshape(x, apart)  t = Transpose<perm = [1, 0, 2]>(a)  y = Reshape(t, joined) }
        refused_by: has_few_indices(prod(grid))

  - name: GatherRepeatedChannels
    doc: >-
      Broadcasting a new axis and joining it to the one before repeats each entry, as grouped
      attention does.
    match:
      thin: widened(x)
      wide: Expand(thin, _)
      root: Reshape(wide, _)
    let:
      axis: changed_axes(thin, wide)[0] - 1
      n: shape(x)[axis]
      times: shape(wide)[axis + 1]
    requires:
      - axis >= 0 and shape(thin) == with_extents(x, axis, [n, 1])
      - shape(wide) == with_extents(x, axis, [n, times])
      - shape(root) == with_extents(x, axis, [n * times])
    worth:
      - is_static([n, times]) and n * times > 0 and has_long_blocks(x, axis)
      - has_few_indices(n * times)
    rewrite: Gather(x, count(n * times) / times, axis=axis)
    examples:
      - |
        g (float[2,N] x) => (float[6,N] y)
        <int64[1] a = {1}, int64[3] s = {1, 3, 1}, int64[2] t = {6, -1}>
        { u = Unsqueeze(x, a)  e = Expand(u, s)  y = Reshape(e, t) }
      - graph: |
          g (float[2,N] x) => (float[3,?] y)
          <int64[1] a = {1}, int64[3] s = {1, 3, 1}, int64[2] t = {3, -1}>
          { u = Unsqueeze(x, a)  e = Expand(u, s)  y = Reshape(e, t) }
        refused_by: shape(root) == with_extents(x, axis, [n * times])

  - name: ReshapeInsteadOfGather
    doc: x[[0, 1, ..., n - 1]] = x, in the shape of the indices.
    match:
      i: is_constant()
      root: Gather(x, i)
    requires:
      - numel(i) == shape(x)[root.attrs.axis]
      - all(Cast(Reshape(i, [-1]), to="int64") == count(numel(i)))
      - has_shape_code(x, root)
    rewrite: Reshape(x, shape_code(x, root))
    examples:
      - |
        g (float[N,3] x) => (float[N,1,3] y) <int64[1,3] i = {0, 1, 2}>
        { y = Gather<axis = 1>(x, i) }
      - graph: g (float[3] x) => (float[3] y) <int64[3] i = {0, 2, 1}> { y = Gather(x, i) }
        refused_by: all(Cast(Reshape(i, [-1]), to="int64") == count(numel(i)))

  - name: UnsqueezeInsteadOfGatherND
    doc: >-
      x[i, j] = x with more axes, where i and j count along one axis each, as in exports of
      attention masks.
    match:
      i: positions(rows)
      j: positions(columns)
      all_i: shared(Expand(i, _))
      all_j: shared(Expand(j, _))
      first: shared(widened(all_i))
      second: shared(widened(all_j))
      root: GatherND(x, Concat(first, second, axis=-1), batch_dims=0)
    let:
      axes: long_axes(i) + long_axes(j)
    requires:
      - shape(x) == [numel(i), numel(j)]
      - rank(i) == rank(j) and len(long_axes(i)) == 1 and len(axes) == 2 and axes[0] < axes[1]
      - shape(all_i) == broadcast(shape(i), shape(j)) and shape(all_j) == shape(all_i)
      - shape(first) == shape(all_i) + [1] and shape(second) == shape(first)
    rewrite: Unsqueeze(x, other_axes(root, axes)) if rank(root) > 2 else x
    examples:
      - |
        g (float[N,M] x, float[N,1,M] like) => (float[N,1,M] y)
        <int64 o = {0}, int64 one = {1}, int64[2] a = {1, 2}, int64[2] b = {0, 1},
         int64[1] last = {-1}>
        { s = Shape(x)  rows = Gather(s, o)  columns = Gather(s, one)  grid = Shape(like)
          r = Range(o, rows, one)  i = Unsqueeze(r, a)  ei = Expand(i, grid)
          first = Unsqueeze(ei, last)  c = Range(o, columns, one)  j = Unsqueeze(c, b)
          ej = Expand(j, grid)  second = Unsqueeze(ej, last)
          both = Concat<axis = -1>(first, second)  y = GatherND(x, both) }
      - |
        g (float[2,3] x) => (float[2,3] y)
        <int64 o = {0}, int64 one = {1}, int64 m = {2}, int64 n = {3}, int64[2] tall = {2, 1},
         int64[2] wide = {1, 3}, int64[2] grid = {2, 3}, int64[3] deep = {2, 3, 1}>
        { r = Range(o, m, one)  i = Reshape(r, tall)  ei = Expand(i, grid)  first = Reshape(ei, deep)
          c = Range(o, n, one)  j = Reshape(c, wide)  ej = Expand(j, grid)  second = Reshape(ej, deep)
          both = Concat<axis = -1>(first, second)  y = GatherND(x, both) }
      - graph: |
          g (float[2,2] x, int64 n) => (float[?,?] y)
          <int64 o = {0}, int64 one = {1}, int64[1] a = {0}, int64[1] b = {1}, int64[1] last = {-1}>
          { r = Range(o, n, one)  i = Unsqueeze(r, b)  j = Unsqueeze(r, a)  m = Max(i, j)
            grid = Shape(m)  ei = Expand(i, grid)  first = Unsqueeze(ei, last)
            ej = Expand(j, grid)  second = Unsqueeze(ej, last)
            both = Concat<axis = -1>(first, second)  y = GatherND(x, both) }
        refused_by: shape(x) == [numel(i), numel(j)]

  - name: ScatterOfEverything
    doc: A ScatterND that overwrites every position in order is its updates.
    match:
      i: is_constant()
      root: ScatterND(x, i, updates, reduction="none")
    let:
      extents: shape(x)[:shape(i)[-1]]
      strides: list(prod(extents[a + 1:]) for a in range(len(extents)))
      in_order: Mod(Unsqueeze(count(prod(extents)), [1]) / strides, extents)
    requires:
      - numel(i) > 0 and numel(i) == prod(extents) * len(extents)
      - all(Reshape(i, [-1, len(extents)]) == in_order)
      - shape(updates) == shape(x) or has_shape_code(updates, x)
    rewrite: updates if proved(shape(updates) == shape(x)) else Reshape(updates, shape_code(updates, x))
    examples:
      - graph: |
          g (float[2,N] x, float[2,N] u) => (float[2,N] y) <int64[2,1] i = {0, 1}> { s = ScatterND(x, i, u)  y = Relu(s) }
        becomes: g (float[2,N] x, float[2,N] u) => (float[2,N] y) { y = Relu(u) }
      - |
        g (float[2,2] x, float[4] u) => (float[2,2] y) <int64[4,2] i = {0, 0, 0, 1, 1, 0, 1, 1}> { y = ScatterND(x, i, u) }
      - graph: |
          g (float[2,3] x, float[2,3] u) => (float[2,3] y) <int64[2,1] i = {1, 0}> { y = ScatterND(x, i, u) }
        refused_by: all(Reshape(i, [-1, len(extents)]) == in_order)

  - name: ScatterOfEveryRow
    doc: x[range(len(x))] = u gives u, as in exports of `x[:] = u`.
    match:
      i: positions(n)
      root: ScatterND(x, i, updates, reduction="none")
    requires:
      - shape(i) == [shape(x)[0], 1] and shape(updates) == shape(x)
    rewrite: updates
    examples:
      - |
        g (float[N,2] x) => (float[N,2] y) <int64 zero = {0}, int64 one = {1}, int64[1] last = {1}> {
          s = Shape(x)  n = Gather(s, zero)  r = Range(zero, n, one)  i = Unsqueeze(r, last)
          u = Relu(x)  t = ScatterND(x, i, u)  y = Neg(t)
        }
      - graph: |
          g (float[3,2] x, float[2,2] u) => (float[3,2] y)
          <int64 zero = {0}, int64 one = {1}, int64 n = {2}, int64[1] last = {1}> {
            r = Range(zero, n, one)  i = Unsqueeze(r, last)  y = ScatterND(x, i, u)
          }
        refused_by: shape(i) == [shape(x)[0], 1] and shape(updates) == shape(x)
