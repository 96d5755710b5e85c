format: 1
pack: fold-scale-backward
doc: A constant scale travels up into the weights and biases of every producer.
include: [scales]

moves:
  - name: FoldScaleBackward
    doc: Made only if every producer of the scaled value absorbs the scale.
    commit: no_tags_left
    start:
      - name: StartScaleBackward
        doc: x / c = x * (1 / c).
        match:
          c: real_constant
          root: (Mul | Div)(x, c)
        let:
          s: multiplier(root, c)
        requires:
          - fits(c, x) and is_finite(s)
        rewrite: scaled(x, smallest(s))
        examples:
          - graph: |
              g (float[N,2] x) => (float[N,2] y) <float[1,2] c = {4, 4}> { y = Div(x, c) }
            becomes: |
              g (float[N,2] x) => (float[N,2] y) <float s = {0.25}> { y = Mul(x, s) }
          - graph: |
              g (float[N,1] x) => (float[N,2] y) <float[2] c = {4, 4}> { y = Mul(x, c) }
            refused_by: fits(c, x) and is_finite(s)

      - name: SplitBatchNormBackward
        doc: bn(x) = x * s + (shift - mean * s).
        match:
          bn: batch_norm(x)
        let:
          s: gain(bn)
        worth:
          - is_finite(s)
        rewrite: scaled(x, smallest(on_channels(s, bn))) + on_channels(offset(bn, s, None), bn)
        examples:
          - graph: |
              g (float[N,2,3] x) => (float[N,2,3] y) <float[2] k = {2, -3}, float[2] v = {1, 4}>
              { y = BatchNormalization(x, k, k, k, v) }
          - graph: |
              g (float[N,2,3] x) => (float[N,2,3] y) <float[2] k = {2, 3}, float[2] v = {1, 0}>
              { y = BatchNormalization<epsilon = 0.0>(x, k, k, k, v) }
            refused_by: is_finite(s)

    rules:
      # Where the scale comes to rest.

      - name: AbsorbScaleAfterConv
        doc: conv(x, w, b) * s = conv(x, w * s, b * s), with s laid along the output channels of w.
        match:
          s: real_constant
          w: parameter
          b: parameter
          conv: (Conv | ConvTranspose)(x, w, b?)
          root: scaled(conv, s)
        requires:
          - is_along(s, conv, 1)
        worth:
          - can_replace(w)
        rewrite: conv.op(x, w * on_conv_outputs(s, conv, w), b * flat(s), **conv.attrs)
        examples:
          - graph: |
              g (float[N,1,3] x, float[2,1,1] w) => (float[N,2,3] y) <float[2,1] s = {2, -3}>
              { c = Conv(x, w)  [tagged] y = Mul(c, s) }
          - graph: |
              g (float[N,1,2] x, float[2,1,1] w) => (float[N,2,2] y) <float[2] s = {2, -3}>
              { c = Conv(x, w)  [tagged] y = Mul(c, s) }
            refused_by: is_along(s, conv, 1)
          - doc: The weights are computed.
            graph: |
              g (float[N,1,3] x, float[2,1,1] v) => (float[N,2,3] y) <float s = {2}>
              { w = Tanh(v)  c = Conv(x, w)  [tagged] y = Mul(c, s) }
            refused_by: pattern

      - name: AbsorbScaleAfterGemm
        doc: gemm(x, w, b) * s = gemm(x, w * s, b * s) for a scale of the columns.
        match:
          s: real_constant
          w: parameter
          b: parameter
          gemm: Gemm(x, w, b?)
          root: scaled(gemm, s)
        requires:
          - is_along(s, gemm, 1)
        worth:
          - can_replace(w)
          - can_scale(b, s)
        rewrite: Gemm(x, w * on_gemm_outputs(s, gemm, w), b * s, **gemm.attrs)
        examples:
          - graph: |
              g (float[N,3] x, float[2,3] w, float[2] b) => (float[N,2] y) <float[2] s = {2, -3}>
              { c = Gemm<transB = 1>(x, w, b)  [tagged] y = Mul(c, s) }
          - graph: |
              g (float[2,3] x, float[3,2] w) => (float[2,2] y) <float[2,1] s = {2, -3}>
              { c = Gemm(x, w)  [tagged] y = Mul(c, s) }
            refused_by: is_along(s, gemm, 1)

      - name: AbsorbScaleAfterLeftMatMul
        doc: (w x) * s = (w * s) x for a constant w and a scale of the rows.
        match:
          s: real_constant
          w: is_constant()
          product: MatMul(w, x)
          root: scaled(product, s)
        requires:
          - rank(s) == 0 or (min(rank(w), rank(x)) > 1 and is_along(s, product, -2))
        worth:
          - can_replace(w)
        rewrite: MatMul(w * s, x)
        examples:
          - graph: |
              g (float[N,3,2] x) => (float[N,2,2] y) <float[2,1] s = {2, -3}, float[2,3] w = {...}>
              { c = MatMul(w, x)  [tagged] y = Mul(c, s) }
          - graph: |
              g (float[3,2] x) => (float[2,2] y) <float[2] s = {2, -3}, float[2,3] w = {...}>
              { c = MatMul(w, x)  [tagged] y = Mul(c, s) }
            refused_by: rank(s) == 0 or (min(rank(w), rank(x)) > 1 and is_along(s, product, -2))

      - name: AbsorbScaleAfterMatMul
        doc: (x w) * s = x (w * s) for a scale of the columns.
        match:
          s: real_constant
          w: parameter
          product: MatMul(x, w)
          root: scaled(product, s)
        requires:
          - is_along(s, product, -1)
          - rank(w) > 1 or numel(s) == 1
        worth:
          - is_weight(w, x)
          - can_replace(w)
        rewrite: MatMul(x, w * flat(s))
        examples:
          - graph: |
              g (float[N,3] x, float[3,2] w) => (float[N,2] y) <float[2] s = {2, -3}>
              { c = MatMul(x, w)  [tagged] y = Mul(c, s) }
          - doc: The constant is the weight, and the input is data.
            graph: |
              g (float[3,2] x) => (float[2,2] y) <float[2] s = {2, -3}, float[2,3] w = {...}>
              { c = MatMul(w, x)  [tagged] y = Mul(c, s) }
            refused_by: is_weight(w, x)
          - doc: The weights are also an output, so a scaled copy would add to them.
            graph: |
              g (float[N,40] x) => (float[N,40] y, float[40,40] w)
              <float[40,40] w = {...}, float s = {2}>
              { t = MatMul(x, w)  [tagged] y = Mul(t, s) }
            refused_by: can_replace(w)

      # What it passes.

      - name: MoveScaleBeforeActivation
        doc: f(x) * s = f(x * s) for s > 0.
        match:
          s: real_constant
          f: activation(x, slope?)
          root: scaled(f, s)
        requires:
          - all(s > 0)
        rewrite: f.op(scaled(x, s), *f.inputs[1:], **f.attrs)
        examples:
          - graph: |
              g (float[N,2] x, float[2] slope) => (float[N,2] y) <float[2] s = {2, 3}>
              { f = PRelu(x, slope)  [tagged] y = Mul(f, s) }
          - graph: |
              g (float[N,2] x) => (float[N,2] y) <float[2] s = {2, -3}>
              { f = Relu(x)  [tagged] y = Mul(f, s) }
            refused_by: all(s > 0)

      - name: MoveScaleBeforePool
        doc: pool(x) * s = pool(x * s), where s is the same all over a window.
        match:
          s: real_constant
          f: pooling(x)
          root: scaled(f, s)
        requires:
          - fits(s, f) and is_uniform(s, f, spatial_axes(f))
          - averages(f) or all(s > 0)
        rewrite: f.op(scaled(x, s), **f.attrs)
        examples:
          - graph: |
              g (float[N,2,4] x) => (float[N,2,3] y) <float[2,1] s = {2, -3}>
              { f = AveragePool<kernel_shape = [2]>(x)  [tagged] y = Mul(f, s) }
          - graph: |
              g (float[N,2,4] x) => (float[N,2,3] y) <float[2,1] s = {2, -3}>
              { f = MaxPool<kernel_shape = [2]>(x)  [tagged] y = Mul(f, s) }
            refused_by: averages(f) or all(s > 0)

      - name: MoveScaleBeforeReduction
        doc: mean(x) * s = mean(x * s), where s is the same along the axes that are reduced.
        match:
          s: real_constant
          axes: is_constant()
          f: (ReduceMean | ReduceSum)(x, axes?, noop_with_empty_axes=0)
          root: scaled(f, s)
        let:
          reduced: listed(values(axes), x)
          k: s if f.attrs.keepdims else Unsqueeze(in_shape(s, aligned(s, f)), reduced)
        requires:
          - fits(s, f)
        rewrite: f.op(scaled(x, smallest(k)), axes, **f.attrs)
        examples:
          - graph: |
              g (float[N,2,4] x) => (float[N,2] y) <float[2] s = {2, -3}, int64[1] axes = {-1}>
              { f = ReduceMean<keepdims = 0>(x, axes)  [tagged] y = Mul(f, s) }
          - graph: |
              g (float[N,2] x) => (float[N,2] y) <float[2] s = {2, -3}, int64[1] axes = {-1}>
              { f = ReduceMean(x, axes)  [tagged] y = Mul(f, s) }
            refused_by: fits(s, f)

      - name: MoveScaleBeforeResize
        doc: resize(x) * s = resize(x * s), where s is the same along the axes that are resampled.
        match:
          s: real_constant
          f: Resize(x, roi?, factors?, sizes?)
          root: scaled(f, s)
        requires:
          - fits(s, f) and is_uniform(s, f, resized_axes(f, x, factors))
          - resizes_linearly(f)
        rewrite: Resize(scaled(x, s), roi, factors, sizes, **f.attrs)
        examples:
          - graph: |
              g (float[N,2,2] x) => (float[N,2,4] y)
              <float[2,1] s = {2, -3}, float[3] k = {1, 1, 2}>
              { f = Resize<mode = "linear">(x, , k)  [tagged] y = Mul(f, s) }
          - doc: The shape stays, but the channels are mixed.
            graph: |
              g (float[1,2,2] x) => (float[1,2,2] y)
              <float[2,1] s = {2, -3}, float[3] k = {1, 1.4, 1}>
              { f = Resize<mode = "linear">(x, , k)  [tagged] y = Mul(f, s) }
            refused_by: fits(s, f) and is_uniform(s, f, resized_axes(f, x, factors))

      - name: MoveScaleBeforePad
        doc: pad(x) * s = pad(x * s), where s is the same along the axes that are padded.
        match:
          s: real_constant
          f: Pad(x, pads, value?, axes?)
          root: scaled(f, s)
        requires:
          - fits(s, f) and is_uniform(s, f, padded_axes(x, pads, axes))
          - pads_linearly(f, value)
        rewrite: Pad(scaled(x, s), pads, value, axes, **f.attrs)
        examples:
          - graph: |
              g (float[2,2] x) => (float[2,4] y) <float[2,1] s = {2, -3}, int64[4] p = {0, 1, 0, 1}>
              { f = Pad(x, p)  [tagged] y = Mul(f, s) }
          - graph: |
              g (float[2] x) => (float[4] y) <float s = {2}, int64[2] p = {1, 1}>
              { f = Pad(x, p, s)  [tagged] y = Mul(f, s) }
            refused_by: pads_linearly(f, value)

      - name: MoveScaleBeforeTranspose
        doc: transpose(x) * s = transpose(x * s'), where s = transpose(s').
        match:
          s: real_constant
          f: Transpose(x)
          root: scaled(f, s)
        requires:
          - fits(s, f)
        rewrite: Transpose(scaled(x, transposed(s, f, inverse(f.attrs.perm))), **f.attrs)
        examples:
          - graph: |
              g (float[N,2,3] x) => (float[3,N,2] y) <float[2] s = {2, -3}>
              { f = Transpose<perm = [2, 0, 1]>(x)  [tagged] y = Mul(f, s) }
          - graph: |
              g (float[1,3] x) => (float[3,2] y) <float[2] s = {2, 2}>
              { f = Transpose(x)  [tagged] y = Mul(f, s) }
            refused_by: fits(s, f)

      - name: MoveScaleBeforeReshape
        doc: reshape(x) * s = reshape(x * s'), where s = reshape(s').
        match:
          s: real_constant
          f: reshaping(x, _?)
          root: scaled(f, s)
        requires:
          - fits(s, f)
        worth:
          - can_reshape(s, f, x)
        rewrite: f.op(scaled(x, reshaped(s, f, x)), *f.inputs[1:], **f.attrs)
        examples:
          - graph: |
              g (float[N,2,2] x) => (float[N,4] y) <float[4] s = {2, 2, 3, 3}>
              { f = Flatten(x)  [tagged] y = Mul(f, s) }
            becomes: |
              g (float[N,2,2] x) => (float[N,4] y) <float[2,1] s = {2, 3}>
              { t = Mul(x, s)  y = Flatten(t) }
          - graph: |
              g (float[N] x) => (float[M,2] y) <float[2] s = {2, 3}, int64[2] to = {-1, 2}>
              { f = Reshape(x, to)  [tagged] y = Mul(f, s) }
            refused_by: can_reshape(s, f, x)

      - name: MoveScaleBeforeConcat
        doc: concat(x, y) * s = concat(x * s', y * s''), where s = concat(s', s'').
        match:
          s: real_constant
          f: Concat(*xs)
          root: scaled(f, s)
        let:
          axis: f.attrs.axis
          parts: >-
            len(xs) * [s] if is_uniform(s, f, [axis]) else
            Split(in_shape(s, aligned(s, f)), [shape(x)[axis] for x in xs],
                  axis=axis, outputs=len(xs))
        requires:
          - fits(s, f)
        worth:
          - is_uniform(s, f, [axis]) or is_static([shape(x)[axis] for x in xs])
          - all(can_replace(x) for x in xs)
        rewrite: Concat(*[scaled(x, smallest(part)) for x, part in zip(xs, parts)], axis=axis)
        examples:
          - graph: |
              g (float[N,1] a, float[N,2] b) => (float[N,3] y) <float[3] s = {2, -3, 4}>
              { f = Concat<axis = -1>(a, b)  [tagged] y = Mul(f, s) }
          - graph: |
              g (float[2,1] a) => (float[4,2] y) <float[2] s = {2, 2}>
              { f = Concat<axis = 0>(a, a)  [tagged] y = Mul(f, s) }
            refused_by: fits(s, f)

      - name: MoveScaleBeforeBias
        doc: (x + b) * s = x * s + b * s.
        match:
          s: real_constant
          b: parameter
          total: (Add | Sub)(x, b) | Sub(b, x)
          root: scaled(total, s)
        worth:
          - is_bias(b, total)
          - can_scale(b, s) and can_scale(x, s)
        rewrite: in_place_of(total, x, scaled(x, s), b * s)
        examples:
          - graph: |
              g (float[N,2] x, float[2] b) => (float[N,2] y) <float[2] s = {0, -3}>
              { t = Sub(b, x)  [tagged] y = Mul(t, s) }
          - graph: |
              g (float[N,2] a, float[N,2] b) => (float[N,2] y) <float s = {2}>
              { t = Add(a, b)  [tagged] y = Mul(t, s) }
            refused_by: is_bias(b, total)
          - graph: |
              g (float[40,40] x) => (float[40,40] y) <float[40,1] b = {...}, float[40] s = {...}>
              { t = Add(x, b)  [tagged] y = Mul(t, s) }
            refused_by: can_scale(b, s) and can_scale(x, s)

      - name: MoveScaleBeforeSum
        doc: (x + y) * s = x * s + y * s, and both go on.
        match:
          s: real_constant
          total: (Add | Sub)(x, y)
          root: scaled(total, s)
        worth:
          - can_scale(x, s) and can_scale(y, s)
        rewrite: total.op(scaled(x, s), scaled(y, s))
        examples:
          - graph: |
              g (float[N,2] a, float[N,2] b) => (float[N,2] y) <float[2] s = {2, -3}>
              { t = Add(a, b)  [tagged] y = Mul(t, s) }
          - doc: A column and a row would become a matrix.
            graph: |
              g (float[40,40] x) => (float[40,40] y) <float[40,1] b = {...}, float[40] s = {...}>
              { t = Add(x, b)  [tagged] y = Mul(t, s) }
            refused_by: can_scale(x, s) and can_scale(y, s)

      - name: MoveScaleBeforeScale
        doc: (x * k) * s = (x * s) * k.
        match:
          s: real_constant
          k: parameter
          product: (Mul | Div)(x, k)
          root: scaled(product, s)
        worth:
          - can_scale(x, s)
        rewrite: product.op(scaled(x, s), k)
        examples:
          - graph: |
              g (float[N,2] x) => (float[N,2] y) <float s = {2}, float[2] k = {5, -3}>
              { t = Div(x, k)  [tagged] y = Mul(t, s) }
          - graph: |
              g (float[40,40] x) => (float[40,40] y) <float[40,1] b = {...}, float[40] s = {...}>
              { t = Div(b, x)  [tagged] y = Mul(t, s) }
            refused_by: can_scale(x, s)
