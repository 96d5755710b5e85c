# A rule for each feature of rewrites, which `tenon test` and `tenon fuzz` run.
format: 1
pack: features
ops:
  - domain: com.example
    function: |
      ScaledTanh <gain> (x) => (y) {
        g = Constant<value_float: float = @gain>()  h = CastLike(g, x)  t = Tanh(x)  y = Mul(t, h)
      }
patterns:
  negated(x): Neg(x) | x * -1
let:
  is_positive(c): all(c > 0)
rules:
  - name: SpellCapAsMin
    doc: In a pattern, None is an omitted input and no wildcard.
    match: Clip(x, None, high)
    rewrite: Min(x, high)
    examples:
      - g (float[2] x, float h) => (float[2] y) { y = Clip(x, "", h) }
      - graph: g (float[2] x, float l, float h) => (float[2] y) { y = Clip(x, l, h) }
        refused_by: pattern
  - name: RemoveAndWithTrue
    doc: In a pattern, `true` is a constant and no wildcard.
    match: And(x, true)
    rewrite: x
    examples:
      - g (bool[2] x) => (bool[2] y) <bool c = {1}> { y = And(x, c) }
      - graph: g (bool[2] x) => (bool[2] y) <bool c = {0}> { y = And(x, c) }
        refused_by: pattern
  - name: BacktrackAfterAFailedGuard
    match: a * b
    requires:
      - all(b == 1)
      - shape(a) == shape(root)
    rewrite: a
    examples:
      - graph: g (float[2] x) => (y) <float one = {1}> { t = Mul(one, x)  y = Relu(t) }
        becomes: g (float[2] x) => (y) { y = Relu(x) }
      - graph: g (float[N] x) => (y) <float[2] one = {1, 1}> { t = Mul(one, x)  y = Relu(t) }
        refused_by: shape(a) == shape(root)

  - name: RebuildAnOptionalOp
    match:
      f: (Relu | LeakyRelu)?(Transpose(x, perm=[1, 0]))
      root: Transpose(f, perm=[1, 0])
    rewrite: f.op(x, **f.attrs)
    examples:
      - graph: g (float[2,3] x) => (y) { a = Transpose(x)  b = LeakyRelu<alpha = 0.5>(a)  y = Transpose(b) }
        becomes: g (float[2,3] x) => (y) { y = LeakyRelu<alpha = 0.5>(x) }
      - graph: g (float[2,3] x) => (y) { a = Transpose(x)  b = Transpose(a)  y = Neg(b) }
        becomes: g (float[2,3] x) => (y) { y = Neg(x) }
      - graph: g (float[2,3] x) => (y, a) { a = Transpose(x)  b = Relu(a)  y = Transpose(b) }
        refused_by: outside user

  - name: UseASubPatternAndShare
    match: Abs(negated(x))
    shared: true
    rewrite: Abs(x)
    examples:
      - g (float[2] x) => (y, t) { t = Neg(x)  y = Abs(t) }
      - g (float[2] x) => (y) <float c = {-1}> { t = Mul(c, x)  y = Abs(t) }

  - name: FoldConstants
    match:
      a: is_constant(dtype=["float16", "float32"])
      b: is_constant()
      root: Relu(x * a) * b
    let:
      both: a * b
    requires:
      - is_positive(b)
    worth:
      - rank(a) == rank(b)
    rewrite: Relu(x * both)
    examples:
      - graph: g (float[2] x) => (y) <float c = {3}> { t = Mul(x, c)  u = Relu(t)  y = Mul(u, c) }
        becomes: g (float[2] x) => (y) <float c = {9}> { t = Mul(x, c)  y = Relu(t) }
      - graph: g (float[2] x) => (y) <float c = {1e30}> { t = Mul(x, c)  u = Relu(t)  y = Mul(u, c) }
        refused_by: overflow
      - graph: g (float[3] x) => (y) <float[3] a = {...}, float[3,1] b = {1, 2, 3}> { t = Mul(x, a)  u = Relu(t)  y = Mul(u, b) }
        refused_by: rank(a) == rank(b)

  - name: NeedAnOpsetAndADtype
    match: Max(x, 0)
    rewrite: Relu(x)
    examples:
      - g (int32[2] x) => (y) <int32 zero = {0}> { y = Max(x, zero) }
      - graph: g (uint32[2] x) => (y) <uint32 zero = {0}> { y = Max(x, zero) }
        refused_by: dtype
      - graph: |
          <opset_import: ["": 13]> g (int32[2] x) => (y) <int32 zero = {0}> { y = Max(x, zero) }
        refused_by: opset

  - name: ReplaceAllOutputs
    match: Split(Neg(x), sizes)
    rewrite: list(-part for part in Split(x, sizes, **root.attrs, outputs=len(root.outputs)))
    examples:
      - graph: g (float[3] x) => (a, b) <int64[2] s = {1, 2}> { t = Neg(x)  a, b = Split(t, s) }
        becomes: g (float[3] x) => (a, b) <int64[2] s = {1, 2}> { p, q = Split(x, s)  a = Neg(p)  b = Neg(q) }

  - name: MapOverAList
    match: Neg(Sum(*terms))
    rewrite: Sum(*[-term for term in terms])
    examples:
      - graph: g (float[2] a, float[2] b) => (y) { t = Sum(a, b)  y = Neg(t) }
        becomes: g (float[2] a, float[2] b) => (y) { p = Neg(a)  q = Neg(b)  y = Sum(p, q) }

  - name: NegateAndConjoin
    match: Neg(Sub(a, b) & ~Sub(a, is_constant()))
    rewrite: b - a
    examples:
      - g (float[2] a, float[2] b) => (y) { t = Sub(a, b)  y = Neg(t) }
      - graph: g (float[2] a) => (y) <float b = {1}> { t = Sub(a, b)  y = Neg(t) }
        refused_by: pattern

  - name: LookUpstream
    match:
      x: derived(Sigmoid, Sqrt | Tanh)
      root: Abs(x)
    rewrite: Max(x, -x)
    examples:
      - g (float[2] a) => (y) { s = Sigmoid(a)  t = Sqrt(s)  y = Abs(t) }

  - name: TakeASecondOutput
    match:
      half: Split(x, num_outputs=2, axis=_)[1]
      root: Neg(Neg(half))
    shared: true
    rewrite: half
    examples:
      - g (float[4] x) => (a, y) { a, b = Split<num_outputs = 2>(x)  t = Neg(b)  u = Neg(t)  y = Relu(u) }

  - name: ComputeASymbolicExtent
    match: Flatten(x, axis=1)
    requires:
      - rank(x) == 3 and is_static(shape(x)[1:])
    rewrite: Reshape(x, [shape(x)[0], prod(shape(x)[1:])], allowzero=1)
    examples:
      - g (float[N,2,3] x) => (y) { y = Flatten(x) }
      - graph: g (float[N,M,3] x) => (y) { y = Flatten(x) }
        refused_by: rank(x) == 3 and is_static(shape(x)[1:])

  - name: CallADeclaredOp
    match:
      c: is_constant(rank=0, dtype="float32")
      root: Tanh(x) * c
    rewrite: ScaledTanh(x, gain=float(c))
    examples:
      - graph: g (float[2] x) => (y) <float c = {3}> { t = Tanh(x)  y = Mul(t, c) }
        becomes: g (float[2] x) => (y) { y = com.example.ScaledTanh<gain = 3.0>(x) }

  - name: Approximate
    match: Gelu(x, approximate="none")
    tolerance: 1e-2
    rewrite: Gelu(x, approximate="tanh")
    examples:
      - g (float[64] x) => (y) { y = Gelu(x) }
      - graph: g (float[64] x) => (y) { y = Gelu<approximate = "tanh">(x) }
        refused_by: pattern

moves:
  - name: SinkNeg
    start: Neg(x)
    commit: no_tags_left
    rules:
      - name: MoveNegAcrossTanh
        match: Tanh(tagged(Neg(x)))
        rewrite: tagged(Neg(Tanh(x)))
        examples:
          - graph: g (float[2] x) => (y) { [tagged] t = Neg(x)  y = Tanh(t) }
            becomes: g (float[2] x) => (y) { t = Tanh(x)  [tagged] y = Neg(t) }
          - graph: g (float[2] x) => (y) { t = Neg(x)  y = Tanh(t) }
            refused_by: pattern
      - name: AbsorbNegInCos
        match: Cos(tagged(Neg(x)))
        rewrite: Cos(x)
        examples:
          - g (float[2] x) => (y) { [tagged] t = Neg(x)  y = Cos(t) }
