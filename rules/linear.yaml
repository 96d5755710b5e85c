format: 1
pack: linear
doc: A constant scale or shift into the constant weights of the op right beside it.
include: [channels]

rules:
  - name: MulConv2d
    doc: conv(x * s, w) = conv(x, w * s), with s laid along the input channels of w.
    match:
      c: real_constant
      w: is_constant()
      scaled: (Mul | Div)(x & free_to_scale, c)
      conv: (Conv | ConvTranspose)(scaled, w, b?)
    let:
      s: multiplier(scaled, c)
    requires:
      - is_along(c, x, 1) and is_finite(s)
    worth:
      - can_replace(w)
    rewrite: conv.op(x, w * on_conv_inputs(s, conv, w), b, **conv.attrs)
    examples:
      - graph: |
          g (float[1,2,3,3] x) => (float[1,1,3,3] y) <float s = {4}, float[1,2,1,1] w = {1, 2}>
          { t = Mul(s, x)  y = Conv(t, w) }
        becomes: |
          g (float[1,2,3,3] x) => (float[1,1,3,3] y) <float[1,2,1,1] w = {4, 8}> { y = Conv(x, w) }
      - graph: |
          g (float[N,4,3] x) => (float[N,6,3] y)
          <float[4,1] s = {1, 2, -3, 4}, float[6,2,1] w = {...}>
          { t = Div(x, s)  y = Conv<group = 2>(t, w) }
      - doc: The scale makes the channels.
        graph: |
          g (float[1,1,3] x) => (float[1,1,3] y) <float[2,1] s = {2, 3}, float[1,2,1] w = {1, 2}>
          { t = Mul(x, s)  y = Conv(t, w) }
        refused_by: is_along(c, x, 1) and is_finite(s)
      - doc: The weights are also an output, so a scaled copy would add to them.
        graph: |
          g (float[N,40,3] x) => (float[N,40,3] y, float[40,40,1] w)
          <float[40,40,1] w = {...}, float s = {2}>
          { t = Mul(x, s)  y = Conv(t, w) }
        refused_by: can_replace(w)

  - name: FoldMulAfterConv
    doc: conv(x, w, b) * s = conv(x, w * s, b * s), with s laid along the output channels of w.
    match:
      c: real_constant
      w: is_constant()
      b: is_constant()
      conv: (Conv | ConvTranspose)(x, w, b?)
      root: (Mul | Div)(conv, c)
    let:
      s: multiplier(root, c)
    requires:
      - is_along(c, conv, 1) and is_finite(s)
    worth:
      - can_fold_into(w, conv, root)
    rewrite: conv.op(x, w * on_conv_outputs(s, conv, w), b * flat(s), **conv.attrs)
    examples:
      - graph: |
          g (float[N,2,3] x) => (float[N,4,3] y)
          <float[4,1] s = {1, 2, -3, 4}, float[2,2,1] w = {...}, float[4] b = {...}>
          { t = ConvTranspose<group = 2>(x, w, b)  y = Mul(t, s) }
      - doc: The scale runs along the width.
        graph: |
          g (float[1,1,2] x) => (float[1,2,2] y) <float[2] s = {2, 3}, float[2,1,1] w = {1, 2}>
          { t = Conv(x, w)  y = Mul(t, s) }
        refused_by: is_along(c, conv, 1) and is_finite(s)

  - name: FoldAddAfterConv
    doc: conv(x, w, b) + c = conv(x, w, b + c).
    match:
      c: is_constant()
      b: is_constant()
      conv: (Conv | ConvTranspose)(x, w, b?)
      root: (Add | Sub)(conv, c)
    requires:
      - is_along(c, conv, 1)
    worth:
      - is_static(shape(conv)[1])
    rewrite: conv.op(x, w, Expand(root.op(default(b, 0), flat(c)), [shape(conv)[1]]), **conv.attrs)
    examples:
      - graph: |
          g (float[1,1,2] x, float[2,1,1] w) => (float[1,2,2] y) <float c = {3}>
          { t = Conv(x, w)  y = Sub(t, c) }
        becomes: |
          g (float[1,1,2] x, float[2,1,1] w) => (float[1,2,2] y) <float[2] b = {-3, -3}>
          { y = Conv(x, w, b) }
      - graph: |
          g (float[1,1,2] x, float[2,1,1] w) => (float[1,2,2] y) <float[2] c = {2, 3}>
          { t = Conv(x, w)  y = Add(t, c) }
        refused_by: is_along(c, conv, 1)

  - name: FoldMulBeforeGemm
    doc: gemm(x * s, w) = gemm(x, w * s), with s laid along the axis that is summed over.
    match:
      c: real_constant
      w: is_constant()
      scaled: (Mul | Div)(x & free_to_scale, c)
      gemm: Gemm(scaled, w, b?)
    let:
      s: multiplier(scaled, c)
    requires:
      - is_along(c, x, 0 if gemm.attrs.transA else 1) and is_finite(s)
    worth:
      - can_replace(w)
    rewrite: Gemm(x, w * on_gemm_inputs(s, gemm, w), b, **gemm.attrs)
    examples:
      - graph: |
          g (float[N,2] x) => (float[N,3] y) <float[2] s = {2, -3}, float[3,2] w = {...}>
          { t = Mul(x, s)  y = Gemm<transB = 1>(t, w) }
      - graph: |
          g (float[2,2] x) => (float[2,3] y) <float[2] s = {2, -3}, float[2,3] w = {...}>
          { t = Mul(x, s)  y = Gemm<transA = 1>(t, w) }
        refused_by: is_along(c, x, 0 if gemm.attrs.transA else 1) and is_finite(s)

  - name: FoldMulAfterGemm
    doc: gemm(x, w, b) * s = gemm(x, w * s, b * s) for a scale of the columns.
    match:
      c: real_constant
      w: is_constant()
      b: is_constant()
      gemm: Gemm(x, w, b?)
      root: (Mul | Div)(gemm, c)
    let:
      s: multiplier(root, c)
    requires:
      - is_along(c, gemm, 1) and is_finite(s)
    worth:
      - can_fold_into(w, gemm, root)
      - can_scale(b, c)
    rewrite: Gemm(x, w * on_gemm_outputs(s, gemm, w), b * s, **gemm.attrs)
    examples:
      - graph: |
          g (float[N,3] x) => (float[N,2] y)
          <float[2] s = {2, -3}, float[2,3] w = {...}, float b = {1}>
          { t = Gemm<transB = 1>(x, w, b)  y = Div(t, s) }
      - graph: |
          g (float[2,3] x) => (float[2,2] y) <float[2,1] s = {2, -3}, float[3,2] w = {...}>
          { t = Gemm(x, w)  y = Mul(t, s) }
        refused_by: is_along(c, gemm, 1) and is_finite(s)
      - graph: |
          g (float[40,3] x) => (float[40,40] y)
          <float[3,40] w = {...}, float[40,1] b = {...}, float[40] c = {...}>
          { t = Gemm(x, w, b)  y = Mul(t, c) }
        refused_by: can_scale(b, c)

  - name: FoldAddAfterGemm
    doc: gemm(x, w, b) + c = gemm(x, w, beta * b + c), with beta = 1.
    match:
      c: real_constant
      b: is_constant()
      gemm: Gemm(x, w, b?)
      root: (Add | Sub)(gemm, c)
    requires:
      - fits(c, gemm)
    worth:
      - can_replace(c) and can_scale(b, c)
    rewrite: Gemm(x, w, root.op(default(b * gemm.attrs.beta, 0), c), **gemm.attrs, beta=1.0)
    examples:
      - graph: |
          g (float[N,3] x, float[3,2] w) => (float[N,2] y) <float[2] c = {2, -3}, float b = {1}>
          { t = Gemm<beta = 0.5>(x, w, b)  y = Add(c, t) }
      - graph: |
          g (float[1,3] x, float[3,2] w) => (float[2,2] y) <float[2,1] c = {2, -3}>
          { t = Gemm(x, w)  y = Add(t, c) }
        refused_by: fits(c, gemm)
      - doc: A column and a row would become a matrix.
        graph: |
          g (float[40,3] x) => (float[40,40] y)
          <float[3,40] w = {...}, float[40,1] b = {...}, float[40] c = {...}>
          { t = Gemm(x, w, b)  y = Add(t, c) }
        refused_by: can_replace(c) and can_scale(b, c)

  - name: FoldMulBeforeMatMul
    doc: (x * s) w = x (w * s), with s laid along the axis that is summed over.
    match:
      c: real_constant
      w: is_constant()
      scaled: (Mul | Div)(x & free_to_scale, c)
      root: MatMul(scaled, w)
    let:
      s: multiplier(scaled, c)
    requires:
      - is_along(c, x, -1) and is_finite(s)
    worth:
      - can_replace(w)
    rewrite: MatMul(x, w * on_matmul_inputs(s, w))
    examples:
      - graph: |
          g (float[N,4,2] x) => (float[N,4,3] y) <float[2] s = {2, -3}, float[2,3] w = {...}>
          { t = Mul(s, x)  y = MatMul(t, w) }
      - graph: |
          g (float[2,2] x) => (float[2,3] y) <float s = {0}, float[2,3] w = {...}>
          { t = Div(x, s)  y = MatMul(t, w) }
        refused_by: is_along(c, x, -1) and is_finite(s)
      - graph: |
          g (float[N,2] x) => (float[N,3] y)
          <float one = {1}, float half = {0.5}, float[2,3] w = {...}>
          { e = Erf(x)  gate = Add(e, one)  m = Mul(x, gate)  t = Mul(m, half)  y = MatMul(t, w) }
        refused_by: pattern

  - name: FoldMulAfterMatMul
    doc: (x w) * s = x (w * s) for a scale of the columns.
    match:
      c: real_constant
      w: is_constant()
      product: MatMul(x, w)
      root: (Mul | Div)(product, c)
    let:
      s: multiplier(root, c)
    requires:
      - is_along(c, product, -1) and is_finite(s)
      - rank(w) > 1 or numel(c) == 1
    worth:
      - can_fold_into(w, product, root)
    rewrite: MatMul(x, w * flat(s))
    examples:
      - graph: |
          g (float[N,4,3] x) => (float[N,4,2] y) <float[2] s = {2, -3}, float[3,2] w = {...}>
          { t = MatMul(x, w)  y = Mul(t, s) }
      - doc: A vector has no columns.
        graph: |
          g (float[2,2] x) => (float[2] y) <float[2] s = {2, -3}, float[2] w = {...}>
          { t = MatMul(x, w)  y = Mul(t, s) }
        refused_by: rank(w) > 1 or numel(c) == 1
      - graph: |
          g (float[N,40] x) => (float[N,40] y, float[40,40] w)
          <float[40,40] w = {...}, float s = {2}>
          { t = MatMul(x, w)  y = Mul(t, s) }
        refused_by: can_fold_into(w, product, root)

  - name: FoldNegIntoWeights
    doc: -conv(x, w, b) = conv(x, -w, -b), and so for Gemm.
    match:
      w: real_constant
      b: is_constant()
      linear: (Conv | ConvTranspose | Gemm)(x, w, b?)
      root: Neg(linear)
    worth:
      - can_fold_into(w, linear, root) and (linear.op != Gemm or can_replace(b))
    rewrite: linear.op(x, -w, -b, **linear.attrs)
    examples:
      - graph: |
          g (float[N,2,4] x) => (float[N,3,4] y) <float[3,2,1] w = {...}, float[3] b = {...}>
          { t = Conv(x, w, b)  y = Neg(t) }
      - graph: |
          g (float[N,40] x) => (float[N,40] y, float[40,40] w)
          <float[40,40] w = {...}>
          { t = Gemm(x, w)  y = Neg(t) }
        refused_by: can_fold_into(w, linear, root) and (linear.op != Gemm or can_replace(b))

  - name: FoldMulAfterBatchNorm
    doc: bn(x, scale, shift) * s = bn(x, scale * s, shift * s).
    match:
      c: real_constant
      scale: is_constant()
      shift: is_constant()
      bn: BatchNormalization(x, scale, shift, mean, var, training_mode=0)
      root: (Mul | Div)(bn, c)
    let:
      s: cast(flat(multiplier(root, c)), dtype(scale))
    requires:
      - is_along(c, bn, 1) and is_finite(s)
      - can_cast(c, scale)
    rewrite: BatchNormalization(x, scale * s, shift * s, mean, var, **bn.attrs)
    examples:
      - graph: |
          g (float[N,2,3] x) => (float[N,2,3] y) <float[2,1] s = {2, -3}, float[2] k = {1, 4}>
          { t = BatchNormalization(x, k, k, k, k)  y = Mul(t, s) }
      - graph: |
          g (float[N,2,2] x) => (float[N,2,2] y) <float[2] s = {2, -3}, float[2] k = {1, 4}>
          { t = BatchNormalization(x, k, k, k, k)  y = Mul(t, s) }
        refused_by: is_along(c, bn, 1) and is_finite(s)

  - name: FoldAddAfterBatchNorm
    doc: bn(x, scale, shift) + c = bn(x, scale, shift + c).
    match:
      c: is_constant()
      shift: is_constant()
      bn: BatchNormalization(x, scale, shift, mean, var, training_mode=0)
      root: (Add | Sub)(bn, c)
    let:
      term: cast(flat(c), dtype(shift))
    requires:
      - is_along(c, bn, 1)
      - can_cast(c, shift)
    rewrite: BatchNormalization(x, scale, root.op(shift, term), mean, var, **bn.attrs)
    examples:
      - graph: |
          g (float[N,2,3] x) => (float[N,2,3] y) <float[2,1] c = {2, -3}, float[2] k = {1, 4}>
          { t = BatchNormalization(x, k, k, k, k)  y = Sub(t, c) }
      - graph: |
          g (float[N,2,2] x) => (float[N,2,2] y) <float[2] c = {2, -3}, float[2] k = {1, 4}>
          { t = BatchNormalization(x, k, k, k, k)  y = Add(t, c) }
        refused_by: is_along(c, bn, 1)
