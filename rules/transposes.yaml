format: 1
opset: 29
pack: transposes
doc: Transposes merged, and sunk through other ops where that leaves fewer of them.
include: [common, weights]
patterns:
  carried(x): shared(tagged(Transpose(x)))
  itself_or_transposed(x): shared(Transpose(x)) | (x & ~Transpose)
let:
  permuted(x, perm): x if perm == range(len(perm)) else Transpose(x, perm=perm)
  # What the Transpose t would turn into the operand x, which is `source` or a Transpose of it.
  undone(t, x, source): >-
    permuted(source, pick(x.attrs.perm, inverse(t.attrs.perm)))
    if x is not source and rank(x) == rank(t)
    else x if proved(numel(x) == 1)
    else permuted(with_rank(x, rank(t)), inverse(t.attrs.perm))
  redone(t, y): tagged(Transpose(y, perm=t.attrs.perm))
  # The order of the axes that remain when some are reduced away.
  without(perm, axes): list(a - len([b for b in axes if b < a]) for a in perm if a not in axes)
rules:
  - name: CancelTransposes
    doc: transpose(transpose(x, p), inverse(p)) = x.
    match:
      t: shared(Transpose(x))
      root: Transpose(t)
    requires:
      - root.attrs.perm == inverse(t.attrs.perm)
    rewrite: x
    examples:
      - g (float[N,M] x) => (float[N,M] y) { t = Transpose(x)  y = Transpose(t) }
      - graph: |
          g (float[2,2,2] x) => (float[2,2,2] y)
          { t = Transpose(x)  y = Transpose<perm = [1, 0, 2]>(t) }
        refused_by: root.attrs.perm == inverse(t.attrs.perm)

  - name: MergeTransposes
    doc: transpose(transpose(x, p), q) = transpose(x, p[q]).
    match:
      t: Transpose(x)
      root: Transpose(t)
    rewrite: Transpose(x, perm=pick(t.attrs.perm, root.attrs.perm))
    examples:
      - graph: |
          g (float[2,3,4] x) => (float[3,4,2] y)
          { t = Transpose(x)  y = Transpose<perm = [1, 0, 2]>(t) }
        becomes: g (float[2,3,4] x) => (float[3,4,2] y) { y = Transpose<perm = [1, 2, 0]>(x) }

moves:
  - name: SinkTranspose
    doc: Carries a Transpose downstream, and keeps the steps up to where the fewest are left.
    start: Transpose(x)
    commit:
      cost: {Transpose: 1, Unsqueeze: 1}
    no_more_work: [Transpose]
    rules:
      - name: AbsorbTransposeIntoTranspose
        doc: transpose(transpose(x, p), q) = transpose(x, p[q]).
        match:
          t: carried(x)
          root: Transpose(t)
        rewrite: permuted(x, pick(t.attrs.perm, root.attrs.perm))
        examples:
          - |
            g (float[2,3,4] x) => (float[3,4,2] y)
            { [tagged] t = Transpose(x)  y = Transpose<perm = [1, 0, 2]>(t) }

      - name: SinkTransposeThroughElementwise
        doc: f(transpose(x), y) = transpose(f(x, untranspose(y))).
        match:
          t: carried(x)
          operand: itself_or_transposed(source)
          root: elementwise(*_, t, *_) & elementwise(*operand)
        requires:
          - rank(root) == rank(t)
        worth:
          - not proved(shape(root) != shape(t))
          - all(can_replace(y) for y in source)
        rewrite: >-
          redone(t, root.op(*[undone(t, y, s) for y, s in zip(operand, source)], **root.attrs))
        examples:
          - |
            g (float[N,3] x) => (float[3,N] y) <float[3,1] c = {...}>
            { [tagged] t = Transpose(x)  y = Sub(c, t) }
          - |
            g (float[N,3] a, float[N,3] b) => (float[3,N] y)
            { [tagged] t = Transpose(a)  u = Transpose(b)  y = Add(t, u) }
          - graph: |
              g (float[N,3] x, float[1,3,N] b) => (float[1,3,N] y)
              { [tagged] t = Transpose(x)  y = Add(t, b) }
            refused_by: rank(root) == rank(t)
          - graph: |
              g (float[40,40] x) => (float[40,40] y, float[40,40] w)
              <float[40,40] w = {...}>
              { [tagged] t = Transpose(x)  y = Add(t, w) }
            refused_by: all(can_replace(y) for y in source)

      - name: SinkTransposeThroughConcat
        doc: concat(transpose(x), y) = transpose(concat(x, untranspose(y))).
        match:
          t: carried(x)
          operand: itself_or_transposed(source)
          root: Concat(*_, t, *_) & Concat(*operand)
        worth:
          - all(can_replace(y) for y in source)
        rewrite: >-
          redone(t, Concat(*[undone(t, y, s) for y, s in zip(operand, source)],
          axis=t.attrs.perm[root.attrs.axis]))
        examples:
          - |
            g (float[N,3] a, float[2,N] b) => (float[5,N] y)
            { [tagged] t = Transpose(a)  y = Concat<axis = 0>(b, t) }
          - graph: |
              g (float[40,40] x) => (float[80,40] y, float[40,40] w) <float[40,40] w = {...}>
              { [tagged] t = Transpose(x)  y = Concat<axis = 0>(t, w) }
            refused_by: all(can_replace(y) for y in source)

      - name: SinkTransposeThroughSplit
        doc: split(transpose(x)) = transpose(split(x)), piece by piece.
        match:
          t: carried(x)
          root: Split(t, sizes?)
        let:
          pieces: >-
            Split(x, sizes, **root.attrs, axis=t.attrs.perm[root.attrs.axis],
            outputs=len(root.outputs))
        rewrite: list(redone(t, piece) for piece in pieces)
        examples:
          - |
            g (float[N,4] x) => (float[2,N] a, float[2,N] b)
            { [tagged] t = Transpose(x)  a, b = Split<num_outputs = 2>(t) }

      - name: SinkTransposeThroughSlice
        doc: slice(transpose(x, p), axes) = transpose(slice(x, p[axes]), p).
        match:
          t: carried(x)
          root: Slice(t, starts, ends, axes?, steps?)
        let:
          moved: pick(t.attrs.perm, listed_axes(t, starts, axes))
        rewrite: redone(t, Slice(x, starts, ends, moved, steps))
        examples:
          - |
            g (float[N,4] x) => (float[2,N] y) <int64[1] a = {1}, int64[1] b = {3}>
            { [tagged] t = Transpose(x)  y = Slice(t, a, b) }

      - name: SinkTransposeThroughPad
        doc: pad(transpose(x, p), n) = transpose(pad(x, n[inverse(p)]), p).
        match:
          t: carried(x)
          root: Pad(t, pads & is_constant(), value?, axes?)
        let:
          moved(amounts): pick(amounts, inverse(t.attrs.perm))
        rewrite: >-
          redone(t, Pad(x, moved(pads_before(t, pads, axes)) + moved(pads_after(t, pads, axes)),
          value, **root.attrs))
        examples:
          - |
            g (float[N,4] x) => (float[7,N] y) <int64[4] p = {1, 0, 2, 0}>
            { [tagged] t = Transpose(x)  y = Pad(t, p) }

      - name: SinkTransposeThroughReduction
        doc: sum(transpose(x, p), axes) = transpose(sum(x, p[axes])), by what is left of p.
        match:
          t: carried(x)
          root: reduction(t, axes & is_constant())
        let:
          moved: sorted(pick(t.attrs.perm, axes))
          perm: t.attrs.perm if root.attrs.keepdims else without(t.attrs.perm, moved)
          y: root.op(x, moved, **root.attrs)
        requires:
          - len(axes) > 0
        worth:
          # Runtimes are fastest along the last axis, and look for normalisations there.
          - not root.attrs.keepdims or axes_of(t, axes) != [rank(t) - 1] or moved == [rank(t) - 1]
        rewrite: y if perm == sorted(perm) else tagged(Transpose(y, perm=perm))
        examples:
          - |
            g (float[N,3,4] x) => (float[4,N] y) <int64[1] a = {1}>
            { [tagged] t = Transpose(x)  y = ReduceSum<keepdims = 0>(t, a) }
          - graph: |
              g (float[N,3] x) => (float[1,1] y) <int64[0] a = {}>
              { [tagged] t = Transpose(x)  y = ReduceSum(t, a) }
            refused_by: len(axes) > 0

      - name: SinkTransposeThroughSoftmax
        doc: softmax(transpose(x, p), axis) = transpose(softmax(x, p[axis]), p).
        match:
          t: carried(x)
          root: (Softmax | LogSoftmax)(t)
        rewrite: redone(t, root.op(x, axis=t.attrs.perm[root.attrs.axis]))
        examples:
          - |
            g (float[N,4] x) => (float[4,N] y)
            { [tagged] t = Transpose(x)  y = Softmax<axis = 0>(t) }

      - name: SinkTransposeThroughQuantization
        doc: quantize(transpose(x, p), axis) = transpose(quantize(x, p[axis]), p), and so for dequantize.
        match:
          t: carried(x)
          root: (QuantizeLinear | DequantizeLinear)(t, scale, zero?, block_size=0)
        let:
          axis: None if numel(scale) == 1 else t.attrs.perm[root.attrs.axis]
        rewrite: redone(t, root.op(x, scale, zero, **root.attrs, axis=axis))
        examples:
          - |
            g (float[N,2] x) => (uint8[2,N] y) <float[2] s = {0.5, 2}> {
              [tagged] t = Transpose(x)  y = QuantizeLinear<axis = 0>(t, s)
            }

      - name: SinkTransposeThroughReshape
        doc: A reshape that splits or joins only axes which were neighbours before can come first.
        match:
          t: carried(x)
          root: Reshape(t, _)
        let:
          groups: axis_groups(shape(t), shape(root))
          sources(group): pick(t.attrs.perm, group[0])
          place(group): (sources(group) + [rank(x)])[0]
          layout: list(b for a in range(rank(x) + 1) for g in groups if place(g) == a for b in g[1])
          code: code_for(x, pick(shape(root), layout))
          y: Reshape(x, code)
        requires:
          - all(sources(g) == range(place(g), place(g) + len(g[0])) for g in groups)
          - not proved(0 in shape(root)) and is_unambiguous(code)
        rewrite: y if layout == sorted(layout) else tagged(Transpose(y, perm=inverse(layout)))
        examples:
          - graph: |
              g (float[N,5,3,4] x) => (float[N,4,15] y) <int64[3] s = {0, 4, 15}> {
                [tagged] t = Transpose<perm = [0, 3, 1, 2]>(x)  y = Reshape(t, s)
              }
            becomes: |
              g (float[N,5,3,4] x) => (float[N,4,15] y) <int64[3] s = {0, 15, 4}> {
                r = Reshape(x, s)  [tagged] y = Transpose<perm = [0, 2, 1]>(r)
              }
          - graph: |
              g (float[2,3] x) => (float[6] y) <int64[1] s = {6}> { [tagged] t = Transpose(x)  y = Reshape(t, s) }
            refused_by: all(sources(g) == range(place(g), place(g) + len(g[0])) for g in groups)
