format: 1
pack: batch-norm
doc: BatchNormalization into the weights of the op before it.
include: [channels]

rules:
  - name: FoldBatchNormIntoConv
    doc: bn(conv(x, w, b)) = conv(x, w * s, (b - mean) * s + shift) for s = scale / deviation.
    match:
      w: is_constant()
      b: is_constant()
      conv: (Conv | ConvTranspose)(x, w, b?)
      bn: batch_norm(conv)
    let:
      s: gain(bn)
      weights: w * on_conv_outputs(narrow(s, bn), conv, w)
    worth:
      - can_fold_into(w, conv, bn)
    rewrite: conv.op(x, weights, narrow(offset(bn, s, b), bn), **conv.attrs)
    examples:
      - graph: |
          g (float[N,2,4] x) => (float[N,2,4] y)
          <float[2,2,1] w = {...}, float[2] b = {...}, float[2] k = {2, -3}, float[2] v = {1, 4}>
          { c = Conv(x, w, b)  y = BatchNormalization(c, k, b, k, v) }
      - doc: Groups, and parameters that are wider than the data.
        graph: |
          g (float16[1,4,3] x) => (float16[1,4,4] y)
          <float16[4,2,2] w = {...}, float[4] k = {2, -3, 1, 0.5}, float[4] v = {1, 4, 2, 3}>
          { c = ConvTranspose<group = 2>(x, w)  y = BatchNormalization(c, k, k, k, v) }
      - doc: The weights are also an output, so a scaled copy would add to them.
        graph: |
          g (float[N,40,3] x) => (float[N,40,3] y, float[40,40,1] w)
          <float[40,40,1] w = {...}, float[40] k = {...}>
          { t = Conv(x, w)  y = BatchNormalization(t, k, k, k, k) }
        refused_by: can_fold_into(w, conv, bn)

  - name: FoldBatchNormIntoGemm
    doc: bn(gemm(x, w, b)) = gemm(x, w * s, (beta * b - mean) * s + shift).
    match:
      w: is_constant()
      b: is_constant()
      gemm: Gemm(x, w, b?)
      bn: batch_norm(gemm)
    let:
      s: gain(bn)
      weights: w * on_gemm_outputs(narrow(s, bn), gemm, w)
      bias: offset(bn, s, wide(b) * gemm.attrs.beta)
    worth:
      - can_fold_into(w, gemm, bn)
      - can_scale(b, bn.inputs[1])
    rewrite: Gemm(x, weights, narrow(bias, bn), **gemm.attrs, beta=1.0)
    examples:
      - graph: |
          g (float[N,3] x) => (float[N,2] y)
          <float[2,3] w = {...}, float[2] k = {2, -3}, float[2] v = {1, 4}>
          { c = Gemm<transB = 1, beta = 0.5>(x, w, k)  y = BatchNormalization(c, k, k, k, v) }
      - graph: |
          g (float[N,40] x) => (float[N,40] y, float[40,40] w)
          <float[40,40] w = {...}, float[40] k = {...}>
          { t = Gemm(x, w)  y = BatchNormalization(t, k, k, k, k) }
        refused_by: can_fold_into(w, gemm, bn)

  - name: FoldBatchNormIntoMatMul
    doc: bn(x w) = gemm(x, w * s, shift - mean * s) for matrices.
    match:
      w: is_constant(rank=2)
      product: MatMul(x, w)
      bn: batch_norm(product)
    let:
      s: gain(bn)
    requires:
      - rank(x) == 2
    worth:
      - can_fold_into(w, product, bn)
    rewrite: Gemm(x, w * narrow(s, bn), narrow(offset(bn, s, None), bn))
    examples:
      - graph: |
          g (float[N,3] x) => (float[N,2] y)
          <float[3,2] w = {...}, float[2] k = {2, -3}, float[2] v = {1, 4}>
          { c = MatMul(x, w)  y = BatchNormalization(c, k, k, k, v) }
      - graph: |
          g (float[N,2,3] x) => (float[N,2,2] y)
          <float[3,2] w = {...}, float[2] k = {2, -3}, float[2] v = {1, 4}>
          { c = MatMul(x, w)  y = BatchNormalization(c, k, k, k, v) }
        refused_by: rank(x) == 2
