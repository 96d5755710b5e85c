format: 1
doc: Rules that replace inner values or all users of a value, and constants as parameters.
let:
  swap: "[1, 0]"
patterns:
  moved(x, p): Transpose(x, perm=p)
  moved_twice(x, p): moved(moved(x, p), p)
  summed(x, axis, r): ReduceSum(x & wildcard(rank=r), [axis], keepdims=axis - axis)
rules:
  - name: SubtractInSkipConnection
    match:
      sum: x + -skip
      root: Relu(sum)
    let:
      difference: x - skip
    rewrite: {sum: difference, root: Relu(difference)}
    examples:
      - graph: |
          g (float[N] x, float[N] s) => (float[N] y, float[N] t) { n = Neg(s)  t = Add(x, n)  r = Relu(t)  y = Mul(r, t) }
        becomes: |
          g (float[N] x, float[N] s) => (float[N] y, float[N] t) { t = Sub(x, s)  r = Relu(t)  y = Mul(r, t) }
      - doc: Only the values that are replaced are excused.
        graph: g (float[N] x, float[N] s) => (float[N] y, float[N] n) { n = Neg(s)  t = Add(x, n)  y = Relu(t) }
        refused_by: outside user

  - name: ReplaceOptionalInnerValue
    match:
      size: Abs?(-x)
      root: Cos(size)
    requires: [is_float(x)]
    rewrite: {root: Cos(x), size: Abs(x)}
    examples:
      - graph: g (float[N] x) => (float[N] y, float[N] a) { n = Neg(x)  a = Abs(n)  y = Cos(a) }
        becomes: g (float[N] x) => (float[N] y, float[N] a) { a = Abs(x)  y = Cos(x) }
      - graph: g (float[N] x) => (float[N] y) { n = Neg(x)  y = Cos(n) }
        becomes: g (float[N] x) => (float[N] y) { y = Cos(x) }
      - graph: g (float[N] x) => (float[N] y, float[N] n) { n = Neg(x)  y = Cos(n) }
        refused_by: outside user

  - name: ReplaceInnerValueAlone
    match:
      inner: -x
      root: inner + other
    requires: [is_float(x), shape(other) == shape(x)]
    rewrite: {root: root, inner: "-Where(IsNaN(other), x, x)"}
    examples:
      - g (float[N] x, float[N] z) => (float[N] y) { n = Neg(x)  y = Add(n, z) }
      - doc: The result would be a cycle.
        graph: g (float[N] x) => (float[N] y) { n = Neg(x)  z = Relu(n)  y = Add(n, z) }
        refused_by: engine

  - name: ReplaceInnerValuesOfAList
    match:
      part: -x
      root: Concat(*part)
    rewrite:
      root: -Concat(*x, **root.attrs)
      part: "[0 - item for item in x]"
    examples:
      - graph: |
          g (float[2] a, float[2] b) => (float[4] y, float[2] q) { p = Neg(a)  q = Neg(b)  y = Concat<axis = 0>(p, q) }
        becomes: |
          g (float[2] a, float[2] b) => (float[4] y, float[2] q) <float zero = {0}> {
            q = Sub(zero, b)  c = Concat<axis = 0>(a, b)  y = Neg(c)
          }

  - name: MergeLayers
    match:
      w: is_constant(rank=2)
      b: is_constant(rank=1)
      layers: all_users(x, MatMul(x, w) + b | MatMul(x, w))
    let:
      widths: "[shape(matrix)[1] for matrix in w]"
      biases: "[default(bias, tensor([0] * n, x)) for bias, n in zip(b, widths)]"
    requires:
      - widths == [shape(bias)[0] for bias in biases]
      - len(layers) > 1
    rewrite: Split(MatMul(x, Concat(*w, axis=1)) + Concat(*biases, axis=0), widths, axis=-1, outputs=len(w))
    examples:
      - doc: The longer match wins, unless its inner node has an outside user. Other users stay.
        graph: |
          g (float[N,1] x) => (float[N,1] p, float[N,1] q, float[N,1] m, float[N,1] r, float[N,1] s)
          <float[1,1] u = {1}, float[1,1] v = {2}, float[1,1] w = {3}, float[1] b = {4}> {
            p = MatMul(x, u)  t = MatMul(x, v)  q = Add(b, t)  m = MatMul(x, w)  r = Add(m, b)  s = Relu(x)
          }
        becomes: |
          g (float[N,1] x) => (float[N,1] p, float[N,1] q, float[N,1] m, float[N,1] r, float[N,1] s)
          <float[1,3] w = {1, 2, 3}, float[3] all = {0, 4, 0}, float[1] b = {4}, int64[3] sizes = {1, 1, 1}> {
            t = MatMul(x, w)  a = Add(t, all)  p, q, m = Split<axis = -1>(a, sizes)  r = Add(m, b)  s = Relu(x)
          }
      - doc: A user in a subgraph is no member.
        graph: |
          g (float[N,1] x, bool c) => (float[N,1] p, float[N,1] q) <float[1,1] u = {1}> {
            p = MatMul(x, u)
            q = If(c) <then_branch = a () => (float[N,1] t) { t = MatMul(x, u) },
                       else_branch = b () => (float[N,1] e) { e = Relu(x) }>
          }
        refused_by: len(layers) > 1

  - name: DropNegBeforeEvenFunctions
    match:
      negated: -x
      evens: all_users(negated, (Abs | Cos)(negated))
    rewrite: "[even.op(x) for even in evens]"
    examples:
      - graph: g (float[N] x) => (float[N] a, float[N] c) { n = Neg(x)  a = Abs(n)  c = Cos(n) }
        becomes: g (float[N] x) => (float[N] a, float[N] c) { a = Abs(x)  c = Cos(x) }
      - graph: g (float[N] x) => (float[N] a, float[N] s) { n = Neg(x)  a = Abs(n)  s = Sin(n) }
        refused_by: outside user

  - name: ShareDivisor
    match:
      inverse: Reciprocal(x)
      quotients: all_users(x, a / x)
    rewrite: {inverse: inverse, quotients: "[item * inverse for item in a]"}
    examples:
      - graph: |
          g (float[N] x, float[N] a, float[N] b) => (float[N] r, float[N] p, float[N] q) {
            r = Reciprocal(x)  p = Div(a, x)  q = Div(b, x)
          }
        becomes: |
          g (float[N] x, float[N] a, float[N] b) => (float[N] r, float[N] p, float[N] q) {
            r = Reciprocal(x)  p = Mul(a, r)  q = Mul(b, r)
          }

  - name: CancelSwaps
    match: moved_twice(x, swap)
    rewrite: x
    examples:
      - g (float[2,2] x) => (float[2,2] y) { t = Transpose(x)  y = Transpose<perm = [1, 0]>(t) }
      - graph: g (float[2,2] x) => (float[2,2] y) { t = Transpose(x)  y = Transpose<perm = [0, 1]>(t) }
        refused_by: pattern

  - name: CountWithoutTranspose
    match: Size(moved(x, _))
    rewrite: Size(x)
    examples:
      - g (float[N,2,3] x) => (int64 y) { t = Transpose<perm = [1, 2, 0]>(x)  y = Size(t) }

  - name: SumRowsByProduct
    match: summed(x, 1, 2)
    requires: [dtype(x) == "float32", "is_static(shape(x)[1])"]
    rewrite: MatMul(x, tensor([1] * shape(x)[1], x))
    examples:
      - g (float[N,3] x) => (float[N] y) <int64[1] a = {1}> { y = ReduceSum<keepdims = 0>(x, a) }
      - graph: g (float[N,3] x) => (float[3] y) <int64[1] a = {0}> { y = ReduceSum<keepdims = 0>(x, a) }
        refused_by: pattern
      - graph: g (float[N,3,2] x) => (float[N,2] y) <int64[1] a = {1}> { y = ReduceSum<keepdims = 0>(x, a) }
        refused_by: pattern
