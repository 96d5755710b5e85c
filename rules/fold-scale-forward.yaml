format: 1
pack: fold-scale-forward
doc: A constant scale travels down into the weights of every consumer.
include: [scales]

patterns:
  # A step serves one consumer. The multiply stays for the others, and dies with the last.
  arriving(x, s): shared(scaled(x, s))

moves:
  - name: FoldScaleForward
    doc: Made only if every consumer of the scaled value absorbs the scale.
    commit: no_tags_left
    start:
      - name: StartScaleForward
        doc: x / c = x * (1 / c).
        match:
          c: real_constant
          root: (Mul | Div)(x & free_to_scale, c)
        let:
          s: multiplier(root, c)
        requires:
          - fits(c, x) and is_finite(s)
        rewrite: scaled(x, smallest(s))
        examples:
          - graph: |
              g (float[N,2] x) => (float[N,2] y) <float[1,2] c = {4, 2}> { y = Mul(c, x) }
          - graph: |
              g (float[N,2] x) => (float[N,2] y) <float[2] c = {4, 0}> { y = Div(x, c) }
            refused_by: fits(c, x) and is_finite(s)

      - name: SplitBatchNormForward
        doc: bn(x) = (x + (shift / s - mean)) * s.
        match:
          bn: batch_norm(x)
        let:
          s: gain(bn)
        requires:
          - all(s != 0) and is_finite(s)
        rewrite: scaled(x + on_channels(offset(bn, s, None) / s, bn), smallest(on_channels(s, bn)))
        examples:
          - graph: |
              g (float[N,2,3] x) => (float[N,2,3] y) <float[2] k = {2, -3}, float[2] v = {1, 4}>
              { y = BatchNormalization(x, k, k, k, v) }
          - graph: |
              g (float[N,2,3] x) => (float[N,2,3] y) <float[2] k = {2, 0}, float[2] v = {1, 4}>
              { y = BatchNormalization(x, k, v, v, v) }
            refused_by: all(s != 0) and is_finite(s)

    rules:
      # Where the scale comes to rest.

      - name: AbsorbScaleBeforeConv
        doc: conv(x * s, w) = conv(x, w * s), with s laid along the input channels of w.
        match:
          s: real_constant
          w: parameter
          conv: (Conv | ConvTranspose)(arriving(x, s), w, b?)
        requires:
          - is_along(s, x, 1)
        worth:
          - can_replace(w)
        rewrite: conv.op(x, w * on_conv_inputs(s, conv, w), b, **conv.attrs)
        examples:
          - graph: |
              g (float[N,2,3] x, float[4,1,1] w) => (float[N,4,3] y) <float[2,1] s = {2, -3}>
              { [tagged] t = Mul(x, s)  y = Conv<group = 2>(t, w) }
          - graph: |
              g (float[N,2,2] x, float[1,2,1] w) => (float[N,1,2] y) <float[2] s = {2, -3}>
              { [tagged] t = Mul(x, s)  y = Conv(t, w) }
            refused_by: is_along(s, x, 1)

      - name: AbsorbScaleBeforeGemm
        doc: gemm(x * s, w) = gemm(x, w * s), with s laid along the axis that is summed over.
        match:
          s: real_constant
          w: parameter
          gemm: Gemm(arriving(x, s), w, b?)
        requires:
          - is_along(s, x, 0 if gemm.attrs.transA else 1)
        worth:
          - can_replace(w)
        rewrite: Gemm(x, w * on_gemm_inputs(s, gemm, w), b, **gemm.attrs)
        examples:
          - graph: |
              g (float[N,2] x, float[3,2] w) => (float[N,3] y) <float[2] s = {2, -3}>
              { [tagged] t = Mul(x, s)  y = Gemm<transB = 1>(t, w) }
          - graph: |
              g (float[2,2] x, float[2,3] w) => (float[2,3] y) <float[2,1] s = {2, -3}>
              { [tagged] t = Mul(x, s)  y = Gemm(t, w) }
            refused_by: is_along(s, x, 0 if gemm.attrs.transA else 1)

      - name: AbsorbScaleBeforeMatMul
        doc: (x * s) w = x (w * s), with s laid along the axis that is summed over.
        match:
          s: real_constant
          w: parameter
          root: MatMul(arriving(x, s), w)
        requires:
          - is_along(s, x, -1)
        worth:
          - is_weight(w, x)
          - can_replace(w)
        rewrite: MatMul(x, w * on_matmul_inputs(s, w))
        examples:
          - graph: |
              g (float[N,2] x, float[2,3] w) => (float[N,3] y) <float[2] s = {2, -3}>
              { [tagged] t = Mul(x, s)  y = MatMul(t, w) }
          - graph: |
              g (float[2,2] x, float[2,3] w) => (float[2,3] y) <float[2,1] s = {2, -3}>
              { [tagged] t = Mul(x, s)  y = MatMul(t, w) }
            refused_by: is_along(s, x, -1)
          - graph: |
              g (float[2,2] w, float[N,2,3] x) => (float[N,2,3] y) <float s = {2}>
              { [tagged] t = Mul(w, s)  y = MatMul(t, x) }
            refused_by: is_weight(w, x)
          - doc: The weights are also an output, so a scaled copy would add to them.
            graph: |
              g (float[N,40] x) => (float[N,40] y, float[40,40] w)
              <float[40,40] w = {...}, float s = {2}>
              { [tagged] t = Mul(x, s)  y = MatMul(t, w) }
            refused_by: can_replace(w)

      - name: AbsorbScaleBeforeLeftMatMul
        doc: w (x * s) = (w * s) x for a constant w and a scale of the rows of x.
        match:
          s: real_constant
          w: is_constant()
          root: MatMul(w, arriving(x, s))
        requires:
          - is_along(s, x, max(rank(x) - 2, 0))
        worth:
          - can_replace(w)
        rewrite: MatMul(w * flat(s), x)
        examples:
          - graph: |
              g (float[N,2,2] x) => (float[N,3,2] y) <float[2,1] s = {2, -3}, float[3,2] w = {...}>
              { [tagged] t = Mul(x, s)  y = MatMul(w, t) }
          - graph: |
              g (float[2,2] x) => (float[3,2] y) <float[2] s = {2, -3}, float[3,2] w = {...}>
              { [tagged] t = Mul(x, s)  y = MatMul(w, t) }
            refused_by: is_along(s, x, max(rank(x) - 2, 0))

      - name: IgnoreScaleInShape
        doc: shape(x * s) = shape(x).
        match:
          s: real_constant
          f: Shape(arriving(x, s))
        requires:
          - fits(s, x)
        rewrite: Shape(x, **f.attrs)
        examples:
          - graph: |
              g (float[N,2] x) => (int64[2] y) <float[2] s = {2, 3}>
              { [tagged] t = Mul(x, s)  y = Shape(t) }
          - graph: |
              g (float[N,1] x) => (int64[2] y) <float[2] s = {2, 3}>
              { [tagged] t = Mul(x, s)  y = Shape(t) }
            refused_by: fits(s, x)

      # What it passes.

      - name: MoveScaleAfterActivation
        doc: f(x * s) = f(x) * s for s > 0.
        match:
          s: real_constant
          f: activation(arriving(x, s), slope?)
        requires:
          - all(s > 0)
          - slope is None or fits(slope, x)
        rewrite: scaled(f.op(x, *f.inputs[1:], **f.attrs), s)
        examples:
          - graph: |
              g (float[N,2] x) => (float[N,2] y) <float[2] s = {2, 3}>
              { [tagged] t = Mul(x, s)  y = LeakyRelu<alpha = 0.5>(t) }
          - graph: |
              g (float[N,2] x) => (float[N,2] y) <float[2] s = {2, -3}>
              { [tagged] t = Mul(x, s)  y = Relu(t) }
            refused_by: all(s > 0)

      - name: MoveScaleAfterPool
        doc: pool(x * s) = pool(x) * s, where s is the same all over a window.
        match:
          s: real_constant
          f: pooling(arriving(x, s))
        requires:
          - fits(s, x) and is_uniform(s, x, spatial_axes(x))
          - averages(f) or all(s > 0)
        rewrite: scaled(f.op(x, **f.attrs), s)
        examples:
          - graph: |
              g (float[N,2,4] x) => (float[N,2,3] y) <float[2,1] s = {2, 3}>
              { [tagged] t = Mul(x, s)  y = MaxPool<kernel_shape = [2]>(t) }
          - graph: |
              g (float[N,2,2] x) => (float[N,2,1] y) <float[2] s = {2, 3}>
              { [tagged] t = Mul(x, s)  y = GlobalAveragePool(t) }
            refused_by: fits(s, x) and is_uniform(s, x, spatial_axes(x))

      - name: MoveScaleAfterReduction
        doc: mean(x * s) = mean(x) * s, where s is the same along the axes that are reduced.
        match:
          s: real_constant
          axes: is_constant()
          f: (ReduceMean | ReduceSum)(arriving(x, s), axes?, noop_with_empty_axes=0)
        let:
          reduced: listed(values(axes), x)
          k: s if f.attrs.keepdims else Squeeze(in_shape(s, aligned(s, x)), reduced)
        requires:
          - fits(s, x) and is_uniform(s, x, reduced)
        rewrite: scaled(f.op(x, axes, **f.attrs), smallest(k))
        examples:
          - graph: |
              g (float[N,2,4] x) => (float[N,2] y) <float[2,1] s = {2, -3}, int64[1] axes = {-1}>
              { [tagged] t = Mul(x, s)  y = ReduceMean<keepdims = 0>(t, axes) }
          - graph: |
              g (float[N,2] x) => (float[1,1] y) <float[2] s = {2, -3}>
              { [tagged] t = Mul(x, s)  y = ReduceSum(t) }
            refused_by: fits(s, x) and is_uniform(s, x, reduced)

      - name: MoveScaleAfterResize
        doc: resize(x * s) = resize(x) * s, where s is the same along the axes that are resampled.
        match:
          s: real_constant
          f: Resize(arriving(x, s), roi?, factors?, sizes?)
        requires:
          - fits(s, x) and is_uniform(s, x, resized_axes(f, x, factors))
          - resizes_linearly(f)
        rewrite: scaled(Resize(x, roi, factors, sizes, **f.attrs), s)
        examples:
          - graph: |
              g (float[1,2,2] x) => (float[1,2,5] y)
              <float[2,1] s = {2, -3}, int64[3] to = {1, 2, 5}>
              { [tagged] t = Mul(x, s)  y = Resize<mode = "cubic">(t, , , to) }
          - graph: |
              g (float[2] x) => (float[4] y)
              <float s = {2}, float[2] roi = {-1, 2}, int64[1] to = {4}> {
                [tagged] t = Mul(x, s)
                y = Resize<coordinate_transformation_mode = "tf_crop_and_resize",
                           extrapolation_value = 1.0>(t, roi, , to)
              }
            refused_by: resizes_linearly(f)

      - name: MoveScaleAfterPad
        doc: pad(x * s) = pad(x) * s, where s is the same along the axes that are padded.
        match:
          s: real_constant
          f: Pad(arriving(x, s), pads, value?, axes?)
        requires:
          - fits(s, x) and is_uniform(s, x, padded_axes(x, pads, axes))
          - pads_linearly(f, value)
        rewrite: scaled(Pad(x, pads, value, axes, **f.attrs), s)
        examples:
          - graph: |
              g (float[2,2] x) => (float[2,4] y) <float[2,1] s = {2, -3}, int64[4] p = {0, 1, 0, 1}>
              { [tagged] t = Mul(x, s)  y = Pad<mode = "edge">(t, p) }
          - doc: The shape stays, but the elements shift.
            graph: |
              g (float[2] x) => (float[2] y) <float[2] s = {2, 3}, int64[2] p = {1, -1}>
              { [tagged] t = Mul(x, s)  y = Pad(t, p) }
            refused_by: fits(s, x) and is_uniform(s, x, padded_axes(x, pads, axes))

      - name: MoveScaleAfterTranspose
        doc: transpose(x * s) = transpose(x) * transpose(s).
        match:
          s: real_constant
          f: Transpose(arriving(x, s))
        requires:
          - fits(s, x)
        rewrite: scaled(Transpose(x, **f.attrs), transposed(s, x, f.attrs.perm))
        examples:
          - graph: |
              g (float[N,2,3] x) => (float[3,N,2] y) <float[2,1] s = {2, -3}>
              { [tagged] t = Mul(x, s)  y = Transpose<perm = [2, 0, 1]>(t) }
          - graph: |
              g (float[3,1] x) => (float[2,3] y) <float[2] s = {2, 2}>
              { [tagged] t = Mul(x, s)  y = Transpose(t) }
            refused_by: fits(s, x)

      - name: MoveScaleAfterReshape
        doc: reshape(x * s) = reshape(x) * reshape(s).
        match:
          s: real_constant
          f: reshaping(arriving(x, s), _?)
        requires:
          - fits(s, x)
        worth:
          - can_reshape(s, x, f)
        rewrite: scaled(f.op(x, *f.inputs[1:], **f.attrs), reshaped(s, x, f))
        examples:
          - graph: |
              g (float[N,2,2] x) => (float[N,4] y) <float[2,1] s = {2, 3}>
              { [tagged] t = Mul(x, s)  y = Flatten(t) }
            becomes: |
              g (float[N,2,2] x) => (float[N,4] y) <float[4] s = {2, 2, 3, 3}>
              { t = Flatten(x)  y = Mul(t, s) }
          - graph: |
              g (float[N,2,W] x) => (float[N,M] y) <float[2,1] s = {2, 3}>
              { [tagged] t = Mul(x, s)  y = Flatten(t) }
            refused_by: can_reshape(s, x, f)

      - name: MoveCommonScaleAfterConcat
        doc: concat(x * s, y * s) = concat(x, y) * s, where s is the same along the axis.
        match:
          s: real_constant
          k: is_constant()
          f: Concat(*_, arriving(_, s), *_) & Concat(*shared(Mul(xs, k)))
        requires:
          - all(fits(c, x) and fits(s, x) and all(c == s) for x, c in zip(xs, k))
          - is_uniform(s, f, [f.attrs.axis])
        rewrite: scaled(Concat(*xs, **f.attrs), s)
        examples:
          - graph: |
              g (float[N,2] a, float[M,2] b) => (float[K,2] y)
              <float[2] s = {2, 3}, float[1,2] k = {2, 3}>
              { [tagged] t = Mul(a, s)  u = Mul(k, b)  y = Concat<axis = 0>(t, u) }
          - graph: |
              g (float[N,2] a, float[N,2] b) => (float[N,4] y) <float[2] s = {2, 3}>
              { [tagged] t = Mul(a, s)  u = Mul(b, s)  y = Concat<axis = 1>(t, u) }
            refused_by: is_uniform(s, f, [f.attrs.axis])

      - name: MoveScaleAfterConcat
        doc: concat(x * s, y) = concat(x, y) * concat(s, 1).
        match:
          s: real_constant
          f: Concat(*before, arriving(x, s), *after)
        let:
          ones(ys): list(Expand(tensor(1, s), part_shape(s, f, y)) for y in ys)
          k: Concat(*ones(before), Expand(s, part_shape(s, f, x)), *ones(after), **f.attrs)
        requires:
          - fits(s, x)
        worth:
          - is_static([shape(y)[f.attrs.axis] for y in f.inputs])
        rewrite: scaled(Concat(*before, x, *after, **f.attrs), smallest(k))
        examples:
          - graph: |
              g (float[N,1] a, float[N,2] b) => (float[N,3] y) <float s = {2}>
              { [tagged] t = Mul(b, s)  y = Concat<axis = -1>(a, t) }
            becomes: |
              g (float[N,1] a, float[N,2] b) => (float[N,3] y) <float[3] s = {1, 2, 2}>
              { t = Concat<axis = -1>(a, b)  y = Mul(t, s) }
          - graph: |
              g (float[N] a, float[2] b) => (float[M] y) <float s = {2}>
              { [tagged] t = Mul(b, s)  y = Concat<axis = 0>(a, t) }
            refused_by: is_static([shape(y)[f.attrs.axis] for y in f.inputs])

      - name: MoveCommonScaleAfterSum
        doc: x * s + y * s = (x + y) * s.
        match:
          s: real_constant
          k: real_constant
          t: arriving(x, s)
          u: shared((Mul | Div)(y, k))
          total: (Add | Sub)(t, u) | Sub(u, t)
        requires:
          - fits(k, y) and all(multiplier(u, k) == s)
        rewrite: scaled(in_place_of(total, t, x, y), s)
        examples:
          - graph: |
              g (float[N,2] a, float[N,2] b) => (float[N,2] y)
              <float[2] s = {2, -4}, float[1,2] k = {0.5, -0.25}>
              { [tagged] t = Mul(a, s)  u = Div(b, k)  y = Sub(u, t) }
          - graph: |
              g (float[N,2] a, float[N,2] b) => (float[N,2] y) <float s = {2}, float k = {3}>
              { [tagged] t = Mul(a, s)  u = Mul(b, k)  y = Add(t, u) }
            refused_by: fits(k, y) and all(multiplier(u, k) == s)

      - name: MoveScaleAfterBias
        doc: x * s + b = (x + b / s) * s.
        match:
          s: real_constant
          b: parameter
          t: arriving(x, s)
          total: (Add | Sub)(t, b) | Sub(b, t)
        requires:
          - all(s != 0)
        worth:
          - is_bias(b, total) and fits(b, x)
          - can_scale(b, s)
        rewrite: scaled(in_place_of(total, t, x, b / s), s)
        examples:
          - graph: |
              g (float[N,2] x, float[2] b) => (float[N,2] y) <float[2] s = {2, -3}>
              { [tagged] t = Mul(x, s)  y = Sub(b, t) }
          - graph: |
              g (float[N,2] x, float[2] b) => (float[N,2] y) <float[2] s = {2, 0}>
              { [tagged] t = Mul(x, s)  y = Add(t, b) }
            refused_by: all(s != 0)
          - graph: |
              g (float[N,2] x, float[N,2] b) => (float[N,2] y) <float s = {2}>
              { [tagged] t = Mul(x, s)  y = Add(t, b) }
            refused_by: is_bias(b, total) and fits(b, x)
          - graph: |
              g (float[40,40] x) => (float[40,40] y) <float[40,1] b = {...}, float[40] s = {...}>
              { [tagged] t = Mul(x, s)  y = Add(t, b) }
            refused_by: can_scale(b, s)

      - name: MergeTravellingScales
        doc: (x * s) * k = x * (s * k), where one part of a scale catches up with another.
        match:
          s: real_constant
          k: is_constant()
          t: arriving(x, s)
          root: scaled(t, k)
        requires:
          - fits(s, x) and fits(k, x)
        rewrite: scaled(x, smallest(s * k))
        examples:
          - graph: |
              g (float[N,2] x) => (float[N,2] y) <float[2] s = {2, 1}, float[2] k = {1, 2}>
              { [tagged] t = Mul(x, s)  [tagged2] y = Mul(t, k) }
            becomes: |
              g (float[N,2] x) => (float[N,2] y) <float s = {2}> { y = Mul(x, s) }
          - graph: |
              g (float[N,1] x) => (float[N,2] y) <float s = {2}, float[2] k = {3, 3}>
              { [tagged] t = Mul(x, s)  [tagged2] y = Mul(t, k) }
            refused_by: fits(s, x) and fits(k, x)

      - name: MoveScaleAfterScale
        doc: (x * s) * k = (x * k) * s. It is s that goes on, so k may be computed.
        match:
          s: real_constant
          product: (Mul | Div)(arriving(x, s), k & ~gelu_gate) & ~tagged(_)
        rewrite: scaled(product.op(x, k), s)
        examples:
          - graph: |
              g (float[N,2] x, float[N,1] gate) => (float[N,2] y) <float[2] s = {2, -3}>
              { [tagged] t = Mul(x, s)  y = Mul(gate, t) }
