format: 1
pack: qlinear
doc: An op between DequantizeLinear and QuantizeLinear becomes the QLinear op, which may round one step differently.
include: [qdq]
patterns:
  weights(w, s, z): DequantizeLinear(w & byte, s & is_constant(dtype="float32"), (z & is_constant())?, output_dtype=_)
  quantized(y, s, z): >-
    QuantizeLinear(y & wildcard(dtype="float32"), s & step, z & scalar & byte, precision=0, axis=_,
    block_size=0, output_dtype=_)
let:
  are_ordinary(scales): all(all(1e-15 < s) and all(s < 1e10) for s in scales)
  # With steps finer than one product, the original's own rounding moves it by several.
  are_coarse(xs, ws, ys): are_ordinary([xs, ws, ys]) and all(xs * ws <= 2 * ys)
  is_along(dq, axis): >-
    dq.attrs.block_size == 0 and all(shape(z) == shape(dq.inputs[1]) for z in dq.inputs[2:]) and
    (rank(dq.inputs[1]) == 0 or (rank(dq.inputs[1]) == 1 and dq.attrs.axis % rank(dq) == axis))
  zero_point(z, w, s): Expand(tensor(0, w), shape(s)) if z is None else z
rules:
  - name: FuseQLinearConv
    doc: quantize(conv(dequantize(x), dequantize(w), dequantize(b))) = qlinear_conv(x, w, b).
    tolerance: {steps: 1}
    match:
      kernels: shared(weights(w, ws, wz))
      bias: >-
        shared(DequantizeLinear(b & is_constant(dtype="int32"), bs & is_constant(), (bz & is_constant())?,
        axis=_, block_size=0, output_dtype=_))
      conv: Conv(shared(restored(x, xs, xz)), kernels, bias?)
      root: quantized(conv, ys, yz)
    let:
      # The sum is kept in int32. Quantisers let the bias of a dead channel fill that, and then the
      # channel is halved, which its tiny weights can afford.
      room: 2 ** 31 - 255 * 255 * prod(shape(w)[1:])
      is_full: abs(Cast(b, to="float64")) >= room
      factor: Cast(is_full, to="int32") + 1
      is_halved: b is not None and any(is_full)
      halved(t, shaped): Cast(Cast(t, to="int32") / Reshape(factor, shaped), to=dtype(t))
    requires:
      - is_along(kernels, 0) and are_coarse(xs, ws, ys)
      - b is None or (all(isclose(bs, xs * ws)) and (bz is None or not any(bz)))
      - room > 2 ** 30 and (not is_halved or (rank(ws) == 1 and (wz is None or not any(wz))))
    rewrite: >-
      QLinearConv(x, xs, xz, halved(w, [-1] + [1] * (rank(w) - 1)), ws * Cast(factor, to="float32"),
      zero_point(wz, w, ws), ys, yz, halved(b, [-1]), **conv.attrs) if is_halved else
      QLinearConv(x, xs, xz, w, ws, zero_point(wz, w, ws), ys, yz, b, **conv.attrs)
    examples:
      - |
        g (uint8[N,1,4] q) => (y)
        <float s = {0.1}, uint8 z = {128}, int8[2,1,1] w = {3, -7}, float[2] ws = {0.1, 0.2}, int32[2] b = {50, -9}, float[2] bs = {0.01, 0.02}> {
          x = DequantizeLinear(q, s, z)  k = DequantizeLinear<axis = 0>(w, ws)  d = DequantizeLinear<axis = 0>(b, bs)
          c = Conv(x, k, d)  y = QuantizeLinear(c, s, z)
        }
      - |
        g (uint8[N,1,4] q) => (y)
        <float s = {0.1}, uint8 z = {128}, int8[1,1,1] w = {99}, float[1] ws = {1e-8}, int32[1] b = {2147483000}, float[1] bs = {1e-9}> {
          x = DequantizeLinear(q, s, z)  k = DequantizeLinear<axis = 0>(w, ws)  d = DequantizeLinear<axis = 0>(b, bs)
          c = Conv(x, k, d)  y = QuantizeLinear(c, s, z)
        }
      - graph: |
          g (uint8[N,2,4] q) => (y) <float s = {0.1}, uint8 z = {128}, int8[2,2,1] w = {3, -7, 1, 2}, float[2] ws = {0.1, 0.2}>
          { x = DequantizeLinear(q, s, z)  k = DequantizeLinear<axis = 1>(w, ws)  c = Conv(x, k)  y = QuantizeLinear(c, s, z) }
        refused_by: is_along(kernels, 0) and are_coarse(xs, ws, ys)

  - name: FuseQLinearMatMul
    doc: quantize(dequantize(x) @ dequantize(w)) = qlinear_matmul(x, w).
    tolerance: {steps: 1}
    match:
      matrix: shared(weights(w, ws, wz))
      root: quantized(MatMul(shared(restored(x, xs, xz)), matrix), ys, yz)
    requires:
      - (rank(ws) == 0 or rank(w) == 2) and is_along(matrix, 1) and are_coarse(xs, ws, ys)
    rewrite: QLinearMatMul(x, xs, xz, w, ws, zero_point(wz, w, ws), ys, yz)
    examples:
      - |
        g (uint8[N,2] q) => (y) <float s = {0.1}, uint8 z = {128}, int8[2,2] w = {3, -7, 1, 2}, float[2] ws = {0.1, 0.2}>
        { x = DequantizeLinear(q, s, z)  k = DequantizeLinear(w, ws)  c = MatMul(x, k)  y = QuantizeLinear(c, s, z) }
      - graph: |
          g (uint8[N,2] q) => (y) <float s = {0.1}, uint8 z = {128}, int8[2,2] w = {3, -7, 1, 2}, float[2] ws = {0.1, 0.2}>
          { x = DequantizeLinear(q, s, z)  k = DequantizeLinear<axis = 0>(w, ws)  c = MatMul(x, k)  y = QuantizeLinear(c, s, z) }
        refused_by: (rank(ws) == 0 or rank(w) == 2) and is_along(matrix, 1) and are_coarse(xs, ws, ys)

  - name: FuseQLinearAdd
    doc: The same for a sum or a product, as onnxruntime's QLinearAdd and QLinearMul.
    tolerance: {steps: 1}
    match:
      result: (Add | Mul)(shared(restored(a, xs, xz)), shared(restored(b, bs, bz)))
      root: quantized(result, ys, yz)
    requires:
      - dtype(a) == dtype(root) and dtype(b) == dtype(root) and are_ordinary([xs, bs, ys])
    rewrite: >-
      com.microsoft.QLinearAdd(a, xs, xz, b, bs, bz, ys, yz) if result.op == Add else
      com.microsoft.QLinearMul(a, xs, xz, b, bs, bz, ys, yz)
    examples:
      - |
        g (uint8[N] p, uint8[N] q) => (y) <float s = {0.1}, uint8 z = {128}>
        { a = DequantizeLinear(p, s, z)  b = DequantizeLinear(q, s, z)  c = Add(a, b)  y = QuantizeLinear(c, s, z) }
      - graph: |
          g (uint8[N] p) => (y) <float s = {0.1}, uint8 z = {128}, int8 o = {0}>
          { a = DequantizeLinear(p, s, z)  c = Add(a, a)  y = QuantizeLinear(c, s, o) }
        refused_by: dtype(a) == dtype(root) and dtype(b) == dtype(root) and are_ordinary([xs, bs, ys])
