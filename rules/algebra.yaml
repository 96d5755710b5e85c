format: 1
pack: algebra
doc: Identities of arithmetic and logic that save a node.
include: [common, weights]

rules:
  - name: CancelInvolution
    doc: -(-x) = x, and not not x = x.
    match: Neg(shared(Neg(x))) | Not(shared(Not(x)))
    rewrite: x
    examples:
      - g (float[N] x) => (float[N] y) { t = Neg(x)  y = Neg(t) }
      - g (bool[N] x) => (bool[N] y) { t = Not(x)  y = Not(t) }

  - name: RemoveRepeatedProjection
    doc: f(f(x)) = f(x) for an f that leaves its own results alone.
    match:
      f: Relu | Abs | Sign | Floor | Ceil | Round
      once: shared(f(x))
      root: f(once)
    requires:
      - root.op == once.op
    rewrite: once
    examples:
      - g (float[N] x) => (float[N] y) { t = Relu(x)  y = Relu(t) }
      - graph: g (float[N] x) => (float[N] y) { t = Floor(x)  y = Abs(t) }
        refused_by: root.op == once.op

  - name: RemoveChoiceBetweenEquals
    doc: min(x, x) = max(x, x) = x, and so for `and` and `or`.
    match: (Min | Max | And | Or)(x, x)
    rewrite: x
    examples:
      - g (float[N] x) => (float[N] y) { y = Max(x, x) }

  - name: AbsorbNegatedTerm
    doc: x + -y = x - y, and x - -y = x + y.
    match: (Add | Sub)(x, Neg(y))
    rewrite: x - y if root.op == "Add" else x + y
    examples:
      - g (float[N] a, float[N] b) => (float[N] y) { t = Neg(a)  y = Add(t, b) }
      - g (float[N] a, float[N] b) => (float[N] y) { t = Neg(b)  y = Sub(a, t) }

  - name: DivideInsteadOfReciprocal
    doc: x * (1 / y) = x / y.
    match: x * (Reciprocal(y) | 1 / y)
    requires:
      - is_float(x)
    rewrite: x / y
    examples:
      - g (float[N] a, float[N] b) => (float[N] y) { r = Reciprocal(b)  y = Mul(r, a) }
      - graph: |
          g (int64[N] a, int64[N] b) => (int64[N] y) <int64 c = {1}>
          { r = Div(c, b)  y = Mul(a, r) }
        refused_by: is_float(x)

  - name: MergeFactors
    doc: (x * a) * b = x * (a * b).
    match:
      a: is_constant()
      b: is_constant()
      root: x * a * b
    worth:
      - stays_compact(a, b)
      - can_replace(a) and can_replace(b)
    rewrite: x * (a * b)
    examples:
      - |
        g (float[N,2] x) => (float[N,2] y) <float a = {3}, float[2] b = {2, -5}>
        { t = Mul(a, x)  y = Mul(t, b) }
      - graph: |
          g (float[3,3] x) => (float[3,3] y) <float[3,1] a = {...}, float[3] b = {...}>
          { t = Mul(x, a)  y = Mul(t, b) }
        refused_by: stays_compact(a, b)
      - graph: |
          g (float[40,40] x) => (float[40,40] y, float[40,40] w)
          <float[40,40] w = {...}, float s = {2}>
          { t = Mul(x, w)  y = Mul(t, s) }
        refused_by: can_replace(a) and can_replace(b)

  - name: MergeTerms
    doc: (x + a) + b = x + (a + b).
    match:
      a: is_constant()
      b: is_constant()
      root: x + a + b
    worth:
      - stays_compact(a, b)
      # Adding a large number and taking it away again is a way to round.
      - is_integer(x) or all(abs(a + b) >= abs(a) / 1024)
      # An epsilon that the sum would lose keeps a later Log or Div finite.
      - is_integer(x) or all(abs((a + b) - a - b) <= abs(b) / 16)
      - can_replace(a) and can_replace(b)
    rewrite: x + (a + b)
    examples:
      - |
        g (float[N,2] x) => (float[N,2] y) <float a = {3}, float[2] b = {2, -5}>
        { t = Add(x, a)  y = Add(t, b) }
      - graph: |
          g (float[N] x) => (float[N] y) <float a = {12582912}, float b = {-12582912}>
          { t = Add(x, a)  y = Add(t, b) }
        refused_by: is_integer(x) or all(abs(a + b) >= abs(a) / 1024)
      - graph: |
          g (float[N] x) => (float[N] y) <float a = {1}, float b = {1e-8}>
          { t = Add(x, a)  y = Add(t, b) }
        refused_by: is_integer(x) or all(abs((a + b) - a - b) <= abs(b) / 16)

  - name: SwapBranchesOfNegation
    doc: where(not c, x, y) = where(c, y, x).
    match: Where(Not(c), x, y)
    rewrite: Where(c, y, x)
    examples:
      - g (bool[N] c, float[N] a, float[N] b) => (float[N] y) { n = Not(c)  y = Where(n, a, b) }

  - name: TakeDecidedBranch
    doc: where(true, x, y) = x, and where(false, x, y) = y.
    match:
      c: is_constant()
      root: Where(c, x, y)
    let:
      taken: x if all(c) else y
    requires:
      - all(c) or not any(c)
      - shape(root) == shape(taken)
    rewrite: taken
    examples:
      - g (float[N] a, float[N] b) => (float[N] y) <bool c = {0}> { y = Where(c, a, b) }
      - graph: |
          g (float[2] a, float[2] b) => (float[2] y) <bool[2] c = {0, 1}> { y = Where(c, a, b) }
        refused_by: all(c) or not any(c)

  - name: BroadcastWithoutExpand
    doc: f(expand(x), y) = f(x, y) where f broadcasts as far by itself, and so for a fill.
    match:
      f: >-
        Add | Sub | Mul | Div | Pow | Min | Max | Where | And | Or | Xor
        | Equal | Less | Greater | LessOrEqual | GreaterOrEqual
      filled: fill(c, _)
      wide: Expand(x, _) | (Unsqueeze | Reshape)?(filled, _)
      root: f(*before, wide, *after)
    let:
      thin: x if x is not None else filling(filled, c)
    requires:
      - shape(root) == broadcast([], shape(thin), *[shape(y) for y in before + after])
    worth:
      - all(y is not wide for y in before + after)
    rewrite: root.op(*before, thin, *after)
    examples:
      - |
        g (float[1] a, float[2,3] b) => (float[2,3] y) <int64[2] s = {2, 3}>
        { t = Expand(a, s)  y = Sub(b, t) }
      - graph: |
          g (bool[2,3] c, float[3] b) => (float[2,3] y) <int64[2] s = {2, 3}>
          { t = ConstantOfShape<value = float[1] {5}>(s)  y = Where(c, t, b) }
        becomes: |
          g (bool[2,3] c, float[3] b) => (float[2,3] y) <float t = {5}> { y = Where(c, t, b) }
      - |
        g (float[2,3] b) => (float[2,3] y) <int64[2] s = {2, 3}>
        { t = ConstantOfShape(s)  y = Max(b, t) }
      - graph: |
          g (float[1] a, float[3] b) => (float[2,3] y) <int64[2] s = {2, 3}>
          { t = Expand(a, s)  y = Add(t, b) }
        refused_by: shape(root) == broadcast([], shape(thin), *[shape(y) for y in before + after])
      - graph: |
          g (float[1] a) => (float[3] y) <int64[1] s = {3}> { t = Expand(a, s)  y = Mul(t, t) }
        refused_by: all(y is not wide for y in before + after)
