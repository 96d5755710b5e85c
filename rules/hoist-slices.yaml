format: 1
pack: hoist-slices
doc: A Slice moves upstream as far as that saves work, so that what it drops is never computed.
include: [common]
patterns:
  cut(y): tagged(Slice(y, is_constant(), is_constant(), is_constant()?, is_constant()?))
let:
  listed(t, i, fallback): fallback if t.inputs[i:] == [] or t.inputs[i] is None else values(t.inputs[i])
  cut_axes(t): axes_of(t, listed(t, 3, range(numel(t.inputs[1]))))
  # x, cut as t cuts. `to` has an axis of x for each axis that t cuts, or -1 to leave that one out.
  part(x, t, to): >-
    x if x is None or all(a < 0 for a in to) else
    tagged(Slice(x, *[[n for n, a in zip(items, to) if a >= 0]
    for items in [values(t.inputs[1]), values(t.inputs[2]), to, listed(t, 4, [1] * len(to))]]))
  # The axes of an operand x that broadcasting lines up with those that t cuts in y.
  lined_up(x, y, t): >-
    list(-1 if x is None or a < rank(y) - rank(x) or is_spread(x, y, a) else a - rank(y) + rank(x)
    for a in cut_axes(t))
  is_spread(x, y, a): proved(shape(x)[a - rank(y)] == 1) and not proved(shape(y)[a] == 1)
  lines_up(x, y, t): >-
    all(b < 0 or shape(x)[b] == shape(y)[a] for a, b in zip(cut_axes(t), lined_up(x, y, t)))
  broadcast_part(x, y, t): part(x, t, lined_up(x, y, t))
moves:
  - name: HoistSlice
    doc: It stops where the work is least, which is often after a large matrix product.
    start: Slice(x, is_constant(), is_constant(), is_constant()?, is_constant()?)
    commit: cost
    rules:
      - name: HoistSliceOverElementwise
        doc: slice(f(a, b)) = f(slice(a), slice(b)).
        match:
          y: elementwise(*xs)
          root: cut(y)
        requires:
          - all(lines_up(x, y, root) for x in xs)
          - all(any(lined_up(x, y, root)[i] >= 0 for x in xs) for i in range(len(cut_axes(root))))
          - y.op != Clip or all(x is None or rank(x) == 0 for x in xs[1:])
        rewrite: y.op(*[broadcast_part(x, y, root) for x in xs], **y.attrs)
        examples:
          - |
            g (float[N,T,3] a, float[3] b) => (float[N,?,3] y) <int64[1] s = {-1}, int64[1] e = {99}, int64[1] k = {1}>
            { t = Add(a, b)  [tagged] y = Slice(t, s, e, k) }
          - graph: |
              g (float[T] a, float[U] b) => (float[?] y) <int64[1] s = {1}, int64[1] e = {2}>
              { t = Add(a, b)  [tagged] y = Slice(t, s, e) }
            refused_by: all(lines_up(x, y, root) for x in xs)

      - name: HoistSliceOverMatMul
        doc: Rows of a product come from rows of its left operand, and columns from the right one.
        match:
          y: MatMul(a, b)
          root: cut(y)
        let:
          axes: cut_axes(root)
          of(x, own, other): >-
            list(rank(x) + own if k == rank(y) + own else -1 if k == rank(y) + other else lined
            for k, lined in zip(axes, lined_up(x, y, root)))
          agrees(x): all(n < 0 or k >= rank(y) - 2 or shape(x)[n] == shape(y)[k] for k, n in zip(axes, lined_up(x, y, root)))
        requires:
          - rank(a) >= 2 and rank(b) >= 2 and agrees(a) and agrees(b)
        rewrite: MatMul(part(a, root, of(a, -2, -1)), part(b, root, of(b, -1, -2)))
        examples:
          - |
            g (float[N,T,3] a, float[3,4] b) => (float[N,?,2] y) <int64[2] s = {-1, 0}, int64[2] e = {99, 2}, int64[2] k = {1, 2}>
            { t = MatMul(a, b)  [tagged] y = Slice(t, s, e, k) }
          - graph: |
              g (float[3] a, float[3,4] b) => (y) <int64[1] s = {1}, int64[1] e = {2}>
              { t = MatMul(a, b)  [tagged] y = Slice(t, s, e) }
            refused_by: rank(a) >= 2 and rank(b) >= 2 and agrees(a) and agrees(b)

      - name: HoistSliceOverGemm
        doc: The same for Gemm.
        match:
          y: Gemm(a, b, c?)
          root: cut(y)
        requires:
          - lines_up(c, y, root)
        rewrite: >-
          Gemm(part(a, root, [-1 if k == 1 else y.attrs.transA for k in cut_axes(root)]),
          part(b, root, [-1 if k == 0 else 1 - y.attrs.transB for k in cut_axes(root)]),
          broadcast_part(c, y, root), **y.attrs)
        examples:
          - |
            g (float[N,3] a, float[4,3] b, float[4] c) => (float[N,2] y) <int64[1] s = {1}, int64[1] e = {3}, int64[1] k = {1}>
            { t = Gemm<transB = 1>(a, b, c)  [tagged] y = Slice(t, s, e, k) }
          - graph: |
              g (float[N,3] a, float[3,4] b, float[M,4] c) => (y) <int64[1] s = {1}, int64[1] e = {2}>
              { t = Gemm(a, b, c)  [tagged] y = Slice(t, s, e) }
            refused_by: lines_up(c, y, root)

      - name: HoistSliceOverConv
        doc: Each image is convolved on its own, and each output channel has its own kernel.
        match:
          y: Conv(x, w, b?)
          root: cut(y)
        let:
          only(axis): list(0 if k == axis else -1 for k in cut_axes(root))
        requires:
          - all(k == 0 or (k == 1 and y.attrs.group == 1) for k in cut_axes(root))
        rewrite: Conv(part(x, root, only(0)), part(w, root, only(1)), part(b, root, only(1)), **y.attrs)
        examples:
          - |
            g (float[N,2,5] x, float[4,2,1] w) => (float[N,2,5] y) <int64[1] s = {1}, int64[1] e = {3}, int64[1] k = {1}>
            { t = Conv(x, w)  [tagged] y = Slice(t, s, e, k) }
          - graph: |
              g (float[N,2,5] x, float[4,2,2] w) => (float[N,4,2] y) <int64[1] s = {1}, int64[1] e = {3}, int64[1] k = {2}>
              { t = Conv(x, w)  [tagged] y = Slice(t, s, e, k) }
            refused_by: all(k == 0 or (k == 1 and y.attrs.group == 1) for k in cut_axes(root))

      - name: HoistSliceOverNormalization
        doc: A normalisation treats alike all the axes before its own.
        match:
          y: (LayerNormalization | RMSNormalization)(x, *ws)
          root: cut(y)
        requires:
          - all(k < y.attrs.axis % rank(x) for k in cut_axes(root))
          - all(lines_up(w, y, root) for w in ws)
        rewrite: y.op(part(x, root, cut_axes(root)), *[broadcast_part(w, y, root) for w in ws], **y.attrs)
        examples:
          - |
            g (float[N,T,3] x, float[3] w) => (float[N,?,3] y) <int64[1] s = {-1}, int64[1] e = {99}, int64[1] k = {1}>
            { t = LayerNormalization(x, w)  [tagged] y = Slice(t, s, e, k) }
          - graph: |
              g (float[3] x, float[3] w) => (y) <int64[1] s = {1}, int64[1] e = {2}>
              { t = LayerNormalization(x, w)  [tagged] y = Slice(t, s, e) }
            refused_by: all(k < y.attrs.axis % rank(x) for k in cut_axes(root))

      - name: HoistSliceOverOtherAxis
        doc: An op along one axis commutes with a Slice of the others.
        match:
          y: (Softmax | LogSoftmax | Concat)(*xs)
          root: cut(y)
        requires:
          - y.attrs.axis % rank(y) not in cut_axes(root)
        rewrite: y.op(*[part(x, root, cut_axes(root)) for x in xs], **y.attrs)
        examples:
          - |
            g (float[T,3] x) => (float[?,3] y) <int64[1] s = {-1}, int64[1] e = {99}>
            { t = Softmax(x)  [tagged] y = Slice(t, s, e) }
          - graph: |
              g (float[T,3] x) => (float[?,3] y) <int64[1] s = {-1}, int64[1] e = {99}>
              { t = Softmax<axis = 0>(x)  [tagged] y = Slice(t, s, e) }
            refused_by: y.attrs.axis % rank(y) not in cut_axes(root)

      - name: HoistSliceOverReduction
        doc: A reduction commutes with a Slice of the axes that it keeps.
        match:
          y: reduction(x, axes & is_constant())
          root: cut(y)
        let:
          sources: cut_axes(root) if y.attrs.keepdims else pick(other_axes(x, axes), cut_axes(root))
        requires:
          - numel(axes) > 0 and all(k not in axes_of(x, axes) for k in sources)
        rewrite: y.op(part(x, root, sources), axes, **y.attrs)
        examples:
          - |
            g (float[2,T,3] x) => (float[?,3] y) <int64[1] a = {0}, int64[1] s = {-1}, int64[1] e = {99}>
            { t = ReduceSum<keepdims = 0>(x, a)  [tagged] y = Slice(t, s, e) }
          - graph: |
              g (float[3,3] x) => (y) <int64[1] s = {1}, int64[1] e = {2}, int64[1] a = {0}>
              { t = ReduceSum(x, a)  [tagged] y = Slice(t, s, e) }
            refused_by: numel(axes) > 0 and all(k not in axes_of(x, axes) for k in sources)

      - name: HoistSliceOverTranspose
        doc: The Slice cuts the same axes, at their former places.
        match:
          y: Transpose(x)
          root: cut(y)
        rewrite: Transpose(part(x, root, pick(y.attrs.perm, cut_axes(root))), **y.attrs)
        examples:
          - |
            g (float[3,T] x) => (float[?,3] y) <int64[1] s = {-1}, int64[1] e = {99}>
            { t = Transpose(x)  [tagged] y = Slice(t, s, e) }

      - name: HoistSliceOverReshape
        doc: A Slice passes a reshape that leaves its axes whole.
        match:
          y: reshaped(x)
          root: cut(y)
        let:
          sources: >-
            list(old[0] for k in cut_axes(root) for old, new in axis_groups(shape(x), shape(y))
            if new == [k] and len(old) == 1)
          inner: part(x, root, sources)
        requires:
          - len(sources) == len(cut_axes(root))
        rewrite: >-
          Reshape(inner, shape_code(inner, root)) if has_shape_code(inner, root) else
          Reshape(inner, shape(root), allowzero=1)
        examples:
          - |
            g (float[T,2,3] x) => (float[?,6] y) <int64[1] s = {-1}, int64[1] e = {99}>
            { t = Flatten(x)  [tagged] y = Slice(t, s, e) }
          - graph: |
              g (float[3,2,2] x) => (y) <int64[1] s = {1}, int64[1] e = {2}>
              { t = Flatten<axis = 2>(x)  [tagged] y = Slice(t, s, e) }
            refused_by: len(sources) == len(cut_axes(root))

      - name: HoistSliceOverGather
        doc: A Slice of gathered rows is a Slice of the indices.
        match:
          y: Gather(table, indices)
          root: cut(y)
        let:
          sources: list(k - y.attrs.axis % rank(table) for k in cut_axes(root))
        requires:
          - all(0 <= k and k < rank(indices) for k in sources)
        rewrite: Gather(table, part(indices, root, sources), **y.attrs)
        examples:
          - |
            g (int64[T] i, float[5,3] x) => (float[?,3] y) <int64[1] s = {-1}, int64[1] e = {99}>
            { t = Gather(x, i)  [tagged] y = Slice(t, s, e) }
          - graph: |
              g (int64[T] i, float[5,3] x) => (y) <int64[1] s = {1}, int64[1] e = {2}>
              { t = Gather<axis = 1>(x, i)  [tagged] y = Slice(t, s, e) }
            refused_by: all(0 <= k and k < rank(indices) for k in sources)
