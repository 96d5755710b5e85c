format: 1
pack: slices
doc: Chains of Slice, and slices that together make a Split.
include: [common]
patterns:
  fixed: is_constant()
  window(x): Slice(x, fixed, fixed, fixed?, fixed?)
  piece(x, start, stop, axis): Slice(x, start, stop, axis & is_constant(shape=[1]), [1]?)
let:
  # `s` is a Slice.
  operand(s, i): (s.inputs + [None, None])[i]
  sliced_axes(s): listed_axes(s, operand(s, 1), operand(s, 3))
  steps(s): ([1] * len(operand(s, 1)) if operand(s, 4) is None else list(operand(s, 4)))
  is_dense(s): all(step == 1 for step in steps(s))
  position(i, n): min(i, n) if i >= 0 else max(n + i, 0)
  start(s, axis): >-
    position(by_axis(s, operand(s, 1), operand(s, 3))[axis], shape(operand(s, 0))[axis])
  stop(s, axis): start(s, axis) + shape(s)[axis]
  sizes(pieces, axis): list(shape(s)[axis[0]] for s in pieces)
  fill(x, pieces, axis): >-
    min(sizes(pieces, axis)) > 0 and sum(sizes(pieces, axis)) == shape(x)[axis[0]]
rules:
  - name: MergeSlicesOfOtherAxes
    doc: x[a:b][:, c:d] = x[a:b, c:d].
    match:
      inner: shared(window(x))
      root: window(inner)
    let:
      both(i): list(operand(inner, i)) + list(operand(root, i))
    requires:
      - not any(a in sliced_axes(inner) for a in sliced_axes(root))
    rewrite: >-
      Slice(x, both(1), both(2), sliced_axes(inner) + sliced_axes(root), steps(inner) + steps(root))
    examples:
      - |
        g (float[N,M] x) => (float[?,?] y) <int64[1] a = {1}, int64[1] b = {-1}>
        { t = Slice(x, a, b)  y = Slice(t, a, b, b) }
      - graph: |
          g (float[N] x) => (float[?] y) <int64[1] a = {1}, int64[1] b = {-1}>
          { t = Slice(x, a, b)  y = Slice(t, a, b, b) }
        refused_by: not any(a in sliced_axes(inner) for a in sliced_axes(root))

  - name: MergeSlices
    doc: x[a:b][c:d] = x[a + c:a + d].
    match:
      inner: window(x)
      root: window(inner)
    let:
      axes: changed_axes(x, root)
      starts: list(start(inner, a) + start(root, a) for a in axes)
      stops: list(start(inner, a) + stop(root, a) for a in axes)
    requires:
      - is_dense(inner) and is_dense(root)
    worth:
      - len(axes) > 0 and is_static(starts + stops)
    rewrite: Slice(x, starts, stops, axes)
    examples:
      - |
        g (float[7] x) => (float[3] y) <int64[1] a = {1}, int64[1] b = {-1}>
        { t = Slice(x, a, b)  y = Slice(t, a, b) }
      - graph: |
          g (float[9] x) => (float[2] y) <int64[1] a = {1}, int64[1] b = {-1}, int64[1] two = {2}>
          { t = Slice(x, a, b, b, two)  y = Slice(t, a, b) }
        refused_by: is_dense(inner) and is_dense(root)

  - name: TakeOperandOfConcat
    doc: concat(a, x, b)[len(a):len(a) + len(x)] = x.
    match:
      joined: shared(Concat(*parts))
      cuts: all_users(joined, window(joined))
    let:
      axis: joined.attrs.axis
      offsets: accumulate([0] + [shape(x)[axis] for x in parts[:-1]])
      or_part(s, at): >-
        parts[at] if at is not None and proved(shape(s) == shape(parts[at]) and is_dense(s)) else s
      results: list(or_part(s, find(offsets, start(s, axis))) for s in cuts)
    worth:
      - any(result is not s for result, s in zip(results, cuts))
    rewrite: results
    examples:
      - |
        g (float[2,N] a, float[3,N] b) => (float[3,N] y) <int64[1] i = {2}, int64[1] j = {9}>
        { t = Concat<axis = 0>(a, b)  y = Slice(t, i, j) }
      - graph: |
          g (float[2] a, float[2] b) => (float[2] y) <int64[1] i = {1}, int64[1] j = {3}>
          { t = Concat<axis = 0>(a, b)  y = Slice(t, i, j) }
        refused_by: any(result is not s for result, s in zip(results, cuts))

  - name: SliceIndicesOfGather
    doc: x[i][a:b] = x[i[a:b]].
    match:
      i: is_constant(rank=1)
      gathered: shared(Gather(x, i))
      root: window(gathered)
    let:
      axis: gathered.attrs.axis % rank(x)
    requires:
      - is_dense(root) and changed_axes(gathered, root) == [axis]
    rewrite: Gather(x, Slice(i, [start(root, axis)], [stop(root, axis)]), axis=axis)
    examples:
      - |
        g (float[4,N] x) => (float[2,N] y)
        <int64[4] i = {0, 2, 1, 3}, int64[1] a = {2}, int64[1] b = {4}>
        { t = Gather(x, i)  y = Slice(t, a, b) }
      - graph: |
          g (float[4,3] x) => (float[2,2] y)
          <int64[2] i = {2, 0}, int64[1] a = {1}, int64[1] b = {3}>
          { t = Gather(x, i)  y = Slice(t, a, b, a) }
        refused_by: is_dense(root) and changed_axes(gathered, root) == [axis]

  - name: GatherWindows
    doc: stack(x[0:4], x[2:6], ...) = x[[[0, 1, 2, 3], [2, 3, 4, 5], ...]], as in exports of unfold.
    match:
      part: window(x)
      root: Concat(Unsqueeze(window(x), _), *_) & Concat(*Unsqueeze(part, at))
    let:
      axis: changed_axes(x, part[0])[0]
      stacked: root.attrs.axis % rank(root)
      starts: list(start(s, axis) for s in part)
      size: shape(part[0])[axis]
      indices: Unsqueeze(tensor(starts, "int64"), [1]) + Range(0, size, 1)
    requires:
      - all(is_dense(s) and changed_axes(x, s) == [axis] for s in part)
      - all(axes_of(root, a) == [stacked] for a in at) and stacked in [axis, axis + 1]
    worth:
      - is_static(starts + [size]) and len(part) > 1 and len(part) * size <= 4096
    rewrite: Gather(x, indices if stacked == axis else Transpose(indices), axis=axis)
    examples:
      - graph: |
          g (float[N,4] x) => (float[N,2,3] y)
          <int64[1] i0 = {0}, int64[1] i1 = {1}, int64[1] i3 = {3}, int64[1] i4 = {4}> {
            a = Slice(x, i0, i3, i1)  b = Slice(x, i1, i4, i1)
            p = Unsqueeze(a, i1)  q = Unsqueeze(b, i1)  y = Concat<axis = 1>(p, q)
          }
        becomes: |
          g (float[N,4] x) => (float[N,2,3] y) <int64[2,3] i = {0, 1, 2, 1, 2, 3}> { y = Gather<axis = 1>(x, i) }
      - graph: |
          g (float[N,4] x) => (float[2,N,3] y)
          <int64[1] i0 = {0}, int64[1] i1 = {1}, int64[1] i3 = {3}, int64[1] i4 = {4}> {
            a = Slice(x, i0, i3, i1)  b = Slice(x, i1, i4, i1)
            p = Unsqueeze(a, i0)  q = Unsqueeze(b, i0)  y = Concat<axis = 0>(p, q)
          }
        refused_by: all(axes_of(root, a) == [stacked] for a in at) and stacked in [axis, axis + 1]

  - name: SplitInTwo
    doc: x[:i], x[i:] = split(x).
    priority: -1
    match:
      a: piece(x, [0], i, axis)
      b: piece(x, i, _, axis)
    let:
      parts: Split(x, sizes([a, b], axis), axis=axis[0], outputs=2)
    requires:
      - fill(x, [a, b], axis)
    worth:
      - is_static(sizes([a, b], axis))
    rewrite:
      a: parts[0]
      b: parts[1]
    examples:
      - |
        g (float[5,N] x) => (float[2,N] a, float[3,N] b)
        <int64[1] o = {0}, int64[1] i = {2}, int64[1] n = {9}>
        { a = Slice(x, o, i, o)  b = Slice(x, i, n, o) }
      - graph: |
          g (float[5,N] x) => (float[2,N] a, float[2,N] b)
          <int64[1] o = {0}, int64[1] i = {2}, int64[1] n = {4}>
          { a = Slice(x, o, i, o)  b = Slice(x, i, n, o) }
        refused_by: fill(x, [a, b], axis)

  - name: SplitInThree
    doc: x[:i], x[i:j], x[j:] = split(x).
    priority: -1
    match:
      a: piece(x, [0], i, axis)
      b: piece(x, i, j, axis)
      c: piece(x, j, _, axis)
    let:
      parts: Split(x, sizes([a, b, c], axis), axis=axis[0], outputs=3)
    requires:
      - fill(x, [a, b, c], axis)
    worth:
      - is_static(sizes([a, b, c], axis))
    rewrite:
      a: parts[0]
      b: parts[1]
      c: parts[2]
    examples:
      - |
        g (float[3] x) => (float[1] a, float[1] b, float[1] c)
        <int64[1] o = {0}, int64[1] i = {1}, int64[1] j = {2}, int64[1] n = {3}>
        { a = Slice(x, o, i, o)  b = Slice(x, i, j, o)  c = Slice(x, j, n, o) }
      - graph: |
          g (float[4] x) => (float[1] a, float[1] b, float[1] c)
          <int64[1] o = {0}, int64[1] i = {1}, int64[1] j = {2}, int64[1] n = {3}>
          { a = Slice(x, o, i, o)  b = Slice(x, i, j, o)  c = Slice(x, j, n, o) }
        refused_by: fill(x, [a, b, c], axis)
