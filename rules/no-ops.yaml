format: 1
pack: no-ops
doc: Ops that hand back their input.
rules:
  - name: RemoveIdentity
    doc: identity(x) = x.
    match: Identity(x)
    rewrite: x
    examples:
      - g (float[N] x) => (float[N] y) { t = Identity(x)  y = Relu(t) }

  - name: RemoveCastToOwnType
    doc: cast(x, dtype(x)) = x.
    match: Cast(x)
    requires:
      - dtype(root) == dtype(x)
    rewrite: x
    examples:
      - g (float[N] x) => (float[N] y) { y = Cast<to = 1>(x) }
      - graph: g (float[N] x) => (double[N] y) { y = Cast<to = 11>(x) }
        refused_by: dtype(root) == dtype(x)

  - name: RemoveReshapeToOwnShape
    doc: reshape(x, shape(x)) = x, and so for the other ops that only set a shape.
    match: (Reshape | Flatten | Squeeze | Unsqueeze | Expand | Tile)(x, _?)
    requires:
      - shape(root) == shape(x)
    rewrite: x
    examples:
      - g (float[N,3] x) => (float[N,3] y) <int64[2] s = {-1, 3}> { y = Reshape(x, s) }
      - g (float[N,3] x) => (float[N,3] y) <int64[1] s = {1}> { y = Expand(x, s) }
      - g (float[N,3] x) => (float[N,3] y) <int64[0] a = {}> { y = Unsqueeze(x, a) }
      - graph: g (float[2,3] x) => (float[3,2] y) <int64[2] s = {3, 2}> { y = Reshape(x, s) }
        refused_by: shape(root) == shape(x)

  - name: RemoveIdentityTranspose
    doc: transpose(x, [0, 1, ...]) = x.
    match: Transpose(x)
    requires:
      - root.attrs.perm == range(rank(x))
    rewrite: x
    examples:
      - g (float[3,3] x) => (float[3,3] y) { y = Transpose<perm = [0, 1]>(x) }
      - graph: g (float[3,3] x) => (float[3,3] y) { y = Transpose(x) }
        refused_by: root.attrs.perm == range(rank(x))

  - name: RemoveWholeSlice
    doc: x[:] = x.
    match: Slice(x, starts, ends, axes?, steps?)
    requires:
      - shape(root) == shape(x)
      - steps is None or all(steps > 0)
    rewrite: x
    examples:
      - |
        g (float[N] x) => (float[N] y) <int64[1] a = {0}, int64[1] b = {9223372036854775807}>
        { y = Slice(x, a, b) }
      - graph: |
          g (float[N] x) => (float[?] y) <int64[1] a = {0}, int64[1] b = {512}>
          { y = Slice(x, a, b) }
        refused_by: shape(root) == shape(x)
      - graph: |
          g (float[5] x) => (float[5] y) <int64[1] back = {-1}, int64[1] b = {-9}>
          { y = Slice(x, back, b, back, back) }
        refused_by: steps is None or all(steps > 0)

  - name: RemoveEmptyPad
    doc: pad(x, 0) = x.
    match: Pad(x, pads, _?, _?)
    requires:
      - all(p == 0 for p in pads)
    rewrite: x
    examples:
      - g (float[N] x) => (float[N] y) <int64[2] p = {0, 0}> { y = Pad(x, p) }
      - graph: g (float[4] x) => (float[4] y) <int64[2] p = {1, -1}> { y = Pad(x, p) }
        refused_by: all(p == 0 for p in pads)

  - name: RemoveOpOfOneOperand
    doc: concat(x) = sum(x) = mean(x) = min(x) = max(x) = x.
    match: (Concat | Sum | Mean | Min | Max)(x)
    rewrite: x
    examples:
      - g (float[N] x) => (float[N] y) { y = Concat<axis = 0>(x) }

  - name: RemoveSplitInOne
    doc: split(x, 1) = [x].
    match: Split(x, _?)
    requires:
      - len(root.outputs) == 1
    rewrite: x
    examples:
      - g (float[4] x) => (float[4] y) { y = Split<num_outputs = 1>(x) }
      - graph: g (float[4] x) => (float[2] y) { y, z = Split<num_outputs = 2>(x) }
        refused_by: len(root.outputs) == 1

  - name: RemoveReductionOfOneElement
    doc: sum(x, axes) = x where those axes have length 1 and are kept.
    match: (ReduceSum | ReduceMean | ReduceProd | ReduceMin | ReduceMax)(x, _?)
    requires:
      - shape(root) == shape(x)
    rewrite: x
    examples:
      - g (float[N,1] x) => (float[N,1] y) <int64[1] a = {1}> { y = ReduceSum(x, a) }
      - graph: g (float[N,2] x) => (float[N,1] y) <int64[1] a = {1}> { y = ReduceSum(x, a) }
        refused_by: shape(root) == shape(x)

  - name: RemovePoolOfOneElement
    doc: pool(x) = x for a window of one element that visits each.
    match: (MaxPool | AveragePool)(x)
    requires:
      - all(k == 1 for k in root.attrs.kernel_shape + root.attrs.strides)
      - all(p == 0 for p in root.attrs.pads)
    rewrite: x
    examples:
      - g (float[N,2,4] x) => (float[N,2,4] y) { y = AveragePool<kernel_shape = [1]>(x) }
      - graph: |
          g (float[N,2,4] x) => (float[N,2,2] y)
          { y = MaxPool<kernel_shape = [1], strides = [2]>(x) }
        refused_by: all(k == 1 for k in root.attrs.kernel_shape + root.attrs.strides)

  - name: RemoveZeroTerm
    doc: x + 0 = x - 0 = x, and x or false = x.
    match:
      c: is_constant()
      root: (Add | Sub | Or | Xor)(x, c)
    requires:
      - not any(c)
      - shape(root) == shape(x)
    rewrite: x
    examples:
      - g (float[N] x) => (float[N] y) <float c = {0}> { y = Add(c, x) }
      - graph: g (float[N] x) => (float[N] y) <float c = {1e-9}> { y = Add(x, c) }
        refused_by: not any(c)
      - graph: g (float[N] x) => (float[1,N] y) <float[1,1] c = {0}> { y = Add(x, c) }
        refused_by: shape(root) == shape(x)

  - name: RemoveUnitFactor
    doc: x * 1 = x / 1 = x ** 1 = x, and x and true = x.
    match:
      c: is_constant()
      root: (Mul | Div | Pow | And)(x, c)
    requires:
      - all(c == 1)
      # The power of an integer is computed in the type of its exponent.
      - is_float(x) or not is_float(c)
      - shape(root) == shape(x)
    rewrite: x
    examples:
      - g (float[N] x) => (float[N] y) <float c = {1}> { y = Div(x, c) }
      - graph: g (float[N] x) => (float[N] y) <float c = {-1}> { y = Mul(x, c) }
        refused_by: all(c == 1)
