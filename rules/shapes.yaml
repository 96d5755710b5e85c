format: 1
opset: 29
pack: shapes
doc: Arithmetic on shapes gives way to constants, while dynamic axes stay dynamic.
include: [common]
patterns:
  rearranged(x): (Reshape | Transpose | Slice | Gather | Squeeze | Unsqueeze | Cast)?(x, *_)
rules:
  - name: ResolveReshapeTarget
    doc: reshape(x, [n, m, 4]) = reshape(x, [0, 0, 4]) and the like, for a computed shape.
    match: Reshape(x, ~is_constant())
    requires:
      - has_shape_code(x, root)
    rewrite: Reshape(x, shape_code(x, root))
    examples:
      - graph: |
          g (float[N,M,6] x) => (float[N,M,2,3] y) <int64[2] c = {-1, 3}>
          { front = Shape<end = 2>(x)  s = Concat<axis = 0>(front, c)  y = Reshape(x, s) }
        becomes: |
          g (float[N,M,6] x) => (float[N,M,2,3] y) <int64[4] s = {0, 0, 2, 3}> { y = Reshape(x, s) }
      - graph: |
          g (float[N,M] x, float[M,N] like) => (float[M,N] y) { s = Shape(like)  y = Reshape(x, s) }
        refused_by: has_shape_code(x, root)

  - name: ResolveExpandTarget
    doc: expand(x, [n, 4]) = expand(x, [1, 4]) where x has the extent n already.
    match: Expand(x, ~is_constant())
    let:
      own: ([1] * (rank(root) - rank(x)) + shape(x))
      target: list(1 if proved(m == n) else n for m, n in zip(own, shape(root)))
    worth:
      - is_static(target)
    rewrite: Expand(x, target)
    examples:
      - g (float[N,1] x, float[N,4] like) => (float[N,4] y) { s = Shape(like)  y = Expand(x, s) }
      - graph: |
          g (float[1,4] x, float[N,4] like) => (float[N,4] y) { s = Shape(like)  y = Expand(x, s) }
        refused_by: is_static(target)

  - name: GatherExtentAsList
    doc: unsqueeze(x[i]) = x[[i]].
    match:
      i: is_constant(rank=0)
      g: shared(Gather(x & Shape, i))
      root: (Reshape | Unsqueeze)(g, _)
    requires:
      - rank(root) == 1
    rewrite: Gather(x, Reshape(i, [1]))
    examples:
      - |
        g (float[N,M] x) => (int64[1] y) <int64 i = {1}, int64[1] a = {0}>
        { s = Shape(x)  n = Gather(s, i)  y = Unsqueeze(n, a) }
      - graph: |
          g (float[N,M] x) => (int64[1,1] y) <int64 i = {1}, int64[2] a = {0, 1}>
          { s = Shape(x)  n = Gather(s, i)  y = Unsqueeze(n, a) }
        refused_by: rank(root) == 1

  - name: ReassembleExtents
    doc: Rearranging a list of numbers and extents gives another such list.
    match:
      joined: shared(Concat(*parts))
      reordered: rearranged(rearranged(rearranged(joined)))
      root: (Reshape | Slice | Gather | Cast)(reordered, *_) | Where(_, _, joined)
    let:
      holders(n): list(p for p in parts if proved(shape(p) == [1] and values(p) == [n]))
    requires:
      - rank(root) == 1 and len(root) > 0
      - dtype(root) == dtype(joined)
    worth:
      - is_integer(root)
    rewrite: >-
      Concat(*[tensor([n], dtype(root)) if is_static(n) else holders(n)[0] for n in values(root)],
      axis=0)
    examples:
      - |
        g (float[N] x) => (int64[4] y)
        <int64[3] c = {1, 2, 3}, int64[2] rows = {2, 2}, int64[1] flat = {-1}>
        { n = Shape(x)  s = Concat<axis = 0>(c, n)  r = Reshape(s, rows)  t = Transpose(r)
          y = Reshape(t, flat) }
      - |
        g (float[N] x) => (int64[2] y) <int64[1] c = {3}, int64[1] front = {0}, int64[1] flat = {-1}>
        { n = Shape(x)  s = Concat<axis = 0>(c, n)  u = Unsqueeze(s, front)  w = Cast<to = 7>(u)
          v = Unsqueeze(w, front)  y = Reshape(v, flat) }
      - graph: |
          g (float[N] x) => (int64[1,2] y) <int64[2] row = {1, 2}>
          { n = Shape(x)  s = Concat<axis = 0>(n, n)  y = Reshape(s, row) }
        refused_by: rank(root) == 1 and len(root) > 0

  - name: TakeShapeBeforeElementwise
    doc: shape(f(..., x, ...)) = shape(x) where f keeps that shape and serves nothing else.
    match:
      y: elementwise(*_, x, *_)
      root: Shape(y)
    requires:
      - shape(y) == shape(x)
    rewrite: Shape(x, **root.attrs)
    examples:
      - g (float[N,M] x, float[M] b) => (int64[2] y) { t = Add(b, x)  y = Shape(t) }
      - graph: g (float[N,1] x, float[M] b) => (int64[2] y) { t = Add(b, x)  y = Shape(t) }
        refused_by: shape(y) == shape(x)

  - name: TakeShapeBeforeRearranging
    doc: shape(transpose(x, p)) = shape(x)[p], and so for other ops that keep or drop whole axes.
    match:
      y: (Transpose | Squeeze | Softmax | LogSoftmax | CumSum | Trilu | reduction)(x, _?)
      root: Shape(y)
    let:
      sources: list([a for a, m in enumerate(shape(x)) if proved(m == n)] for n in values(root))
    requires:
      - all(len(axes) > 0 for axes in sources)
    rewrite: >-
      Shape(x) if proved(values(root) == shape(x)) else
      Gather(Shape(x), tensor([axes[0] for axes in sources], "int64"))
    examples:
      - graph: g (float[A,B] x) => (int64[2] y) { t = Transpose(x)  y = Shape(t) }
        becomes: g (float[A,B] x) => (int64[2] y) <int64[2] p = {1, 0}> { s = Shape(x)  y = Gather(s, p) }
      - graph: g (float[A,B] x) => (int64[2] y) <int64[1] a = {0}> { t = ReduceSum(x, a)  y = Shape(t) }
        refused_by: all(len(axes) > 0 for axes in sources)
