format: 1
pack: fills
doc: Tensors that hold one number throughout, such as a default mask or an initial state.
include: [common]
rules:
  - name: FoldOpIntoFill
    doc: f(fill(c), k) = fill(f(c, k)) for an f that works element by element, and numbers k.
    match:
      filled: fill(c, extents)
      laid: (Unsqueeze | Reshape)?(filled, target)
      root: elementwise(*before, laid, *after)
    let:
      value: Reshape(root.op(*before, filling(filled, c), *after, **root.attrs), [1])
    requires:
      - all(is_constant(k) and rank(k) == 0 for k in before + after)
      - dtype(root) not in ["string", "complex64", "complex128"]
    rewrite: laid.op(ConstantOfShape(extents, value=value), target, **laid.attrs)
    examples:
      - graph: |
          g (float[N] x) => (float[1,N] y) <int64[1] a = {0}, float k = {3}> {
            s = Shape(x)  f = ConstantOfShape<value = float[1] {1}>(s)  u = Unsqueeze(f, a)  y = Sub(k, u)
          }
        becomes: |
          g (float[N] x) => (float[1,N] y) <int64[1] a = {0}> {
            s = Shape(x)  f = ConstantOfShape<value = float[1] {2}>(s)  y = Unsqueeze(f, a)
          }
      - graph: g (float[N] x) => (float[N] y) { s = Shape(x)  f = ConstantOfShape(s)  y = Sub(f, x) }
        refused_by: all(is_constant(k) and rank(k) == 0 for k in before + after)

  - name: DropZeroBias
    doc: conv(x, w, 0) = conv(x, w), and so for the other ops with an optional bias.
    match:
      b: is_constant()
      root: (Conv | ConvTranspose | Gemm | LayerNormalization)(x, w, b)
    requires:
      - not any(b)
    rewrite: root.op(x, w, **root.attrs, outputs=len(root.outputs))
    examples:
      - graph: |
          g (float[N,1,4] x, float[2,1,1] w) => (float[N,2,4] y) <float[2] b = {0, 0}> { y = Conv(x, w, b) }
        becomes: g (float[N,1,4] x, float[2,1,1] w) => (float[N,2,4] y) { y = Conv(x, w) }
      - graph: |
          g (float[N,1,4] x, float[2,1,1] w) => (float[N,2,4] y) <float[2] b = {0, 1}> { y = Conv(x, w, b) }
        refused_by: not any(b)

  - name: DropZeroState
    doc: A recurrent layer's bias, initial states and peepholes are zeros unless they are given.
    match:
      filled: fill(c, _)
      k: is_constant()
      z: shared(Slice?(filled, *_)) | k
      root: >-
        (LSTM | GRU | RNN)(_, _, _, z, _?, _?) | (LSTM | GRU | RNN)(_, _, _, _?, _?, z)
        | LSTM(_, _, _, z, _?, _?, _?, _?) | LSTM(_, _, _, _?, _?, z, _?, _?)
        | LSTM(_, _, _, _?, _?, _?, z, _?) | LSTM(_, _, _, _?, _?, _?, _?, z)
    requires:
      - not any(filling(filled, c) if k is None else k)
    rewrite: >-
      root.op(*[None if y is z and i in [3, 5, 6, 7] else y for i, y in enumerate(root.inputs)],
      **root.attrs, outputs=len(root.outputs))
    examples:
      - graph: |
          g (float[T,N,3] x, float[1,2,3] w, float[1,2,2] r) => (float[T,1,N,2] y)
          <int64[1] one = {1}, int64[1] two = {2}> {
            n = Shape<start = 1, end = 2>(x)  s = Concat<axis = 0>(one, n, two)  z = ConstantOfShape(s)
            y = RNN<hidden_size = 2>(x, w, r, "", "", z)
          }
        becomes: |
          g (float[T,N,3] x, float[1,2,3] w, float[1,2,2] r) => (float[T,1,N,2] y) {
            y = RNN<hidden_size = 2>(x, w, r)
          }
      - graph: |
          g (float[T,1,3] x, float[1,2,3] w, float[1,2,2] r) => (float[T,1,1,2] y) <float[1,1,2] h = {0, 1}> {
            y = RNN<hidden_size = 2>(x, w, r, "", "", h)
          }
        refused_by: not any(filling(filled, c) if k is None else k)
      - graph: |
          g (float[T,N,3] x, float[1,2,3] w, float[1,2,2] r, int64[3] s) => (float[T,1,N,2] y) {
            z = ConstantOfShape<value = float[1] {2}>(s)  y = RNN<hidden_size = 2>(x, w, r, "", "", z)
          }
        refused_by: not any(filling(filled, c) if k is None else k)
