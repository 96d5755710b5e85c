format: 1
pack: qdq
doc: Pairs of DequantizeLinear and QuantizeLinear that change nothing go, also across ops that only move data.
include: [common]
patterns:
  byte: wildcard(dtype=["int8", "uint8"])
  # Per tensor, and in float32, which holds each step exactly enough.
  step: is_constant(dtype="float32", rank=0)
  restored(q, s, z): DequantizeLinear(q & byte, s & step, z & scalar, axis=_, block_size=0, output_dtype=_)
  moving: >-
    Reshape | Flatten | Squeeze | Unsqueeze | Transpose | Slice | Gather | Expand | Tile
    | DepthToSpace | SpaceToDepth
let:
  is_ordinary(s): 1e-30 < s and s < 1e30
rules:
  - name: RemoveRequantization
    doc: quantize(dequantize(q, s, z), s, z) = q.
    match:
      real: shared(restored(q, s, z))
      root: QuantizeLinear(real, s, z)
    requires:
      - is_ordinary(s) and dtype(real) == "float32" and root.attrs.precision in [0, "float32"]
    rewrite: q
    examples:
      - |
        g (int8[N] q) => (int8[N] y) <float s = {0.1}, int8 z = {3}>
        { x = DequantizeLinear(q, s, z)  y = QuantizeLinear(x, s, z) }
      - graph: |
          g (int8[N] q) => (int8[N] y) <float s = {1e-44}, int8 z = {3}>
          { x = DequantizeLinear(q, s, z)  y = QuantizeLinear(x, s, z) }
        refused_by: is_ordinary(s) and dtype(real) == "float32" and root.attrs.precision in [0, "float32"]

moves:
  - name: SinkDequantization
    doc: Made only if it meets a quantisation that undoes it.
    start: restored(q, s, z)
    commit:
      cost: {QuantizeLinear: 1, DequantizeLinear: 1}
    rules:
      - name: SinkDequantizationThroughLayout
        doc: f(dequantize(q)) = dequantize(f(q)) for an f that only moves elements, or picks the greatest.
        match:
          real: tagged(restored(q, s, z))
          root: (moving | MaxPool)(shared(real), *rest)
        requires:
          - is_ordinary(s) and len(root.outputs) == 1
        rewrite: tagged(DequantizeLinear(root.op(q, *rest, **root.attrs), s, z, **real.attrs, axis=None))
        examples:
          - |
            g (uint8[N,2] q) => (float[2,N] y) <float s = {0.1}, uint8 z = {3}>
            { [tagged] x = DequantizeLinear(q, s, z)  y = Transpose(x) }
          - graph: |
              g (uint8[N,1,2] q) => (y) <float s = {-0.1}, uint8 z = {3}>
              { [tagged] x = DequantizeLinear(q, s, z)  y = MaxPool<kernel_shape = [2]>(x) }
            refused_by: is_ordinary(s) and len(root.outputs) == 1

      - name: AbsorbDequantization
        doc: quantize(dequantize(q, s, z), s, z) = q.
        match:
          real: tagged(restored(q, s, z))
          root: QuantizeLinear(shared(real), s, z)
        requires:
          - is_ordinary(s) and dtype(real) == "float32" and root.attrs.precision in [0, "float32"]
        rewrite: q
        examples:
          - |
            g (int8[N] q) => (int8[N] y) <float s = {0.1}, int8 z = {3}>
            { [tagged] x = DequantizeLinear(q, s, z)  y = QuantizeLinear(x, s, z) }
          - graph: |
              g (int8[N] q) => (int8[N] y) <float s = {1e-44}, int8 z = {3}>
              { [tagged] x = DequantizeLinear(q, s, z)  y = QuantizeLinear(x, s, z) }
            refused_by: is_ordinary(s) and dtype(real) == "float32" and root.attrs.precision in [0, "float32"]
