format: 1
pack: onnxruntime
doc: Rewrites that make a model run faster on onnxruntime's CPU provider. Each was measured there.
include: [heads, no-ops, reshapes]
phases:
  - main
  # Scales and biases fold first, while the convolutions still stand next to them.
  - name: layout
    with: [no-ops, CancelReshapes]
patterns:
  flat(x): shared(Squeeze(x & wildcard(rank=4), [2]))
let:
  is_flat(y): rank(y) == 3 and is_float(y)
  tall(y): >-
    y if y is None or rank(y) == 0 or proved(numel(y) == 1 and rank(y) < 3) else Unsqueeze(y, [-2])
  # The blocked kernels pay only on enough channels.
  is_wide(w): dtype(w) == "float32" and shape(w)[0] >= 16 and shape(w)[1] >= 16
rules:
  - name: QuantizeToUnsigned
    doc: Activations in uint8 let every convolution fuse with its quantisation; those in int8 do not.
    priority: 1
    match:
      zero: is_constant(dtype="int8", rank=0)
      scale: scalar
      quantized: QuantizeLinear(x, scale, zero)
      root: DequantizeLinear(quantized, scale, zero)
    let:
      shifted: Cast(Cast(zero, to="int32") + 128, to="uint8")
    requires:
      - scale > 0 and scale < inf
    worth:
      - not is_constant(x)
    rewrite: >-
      DequantizeLinear(QuantizeLinear(x, scale, shifted, **quantized.attrs, output_dtype=None),
      scale, shifted, **root.attrs)
    shared: true
    examples:
      - |
        g (float[N] x) => (float[N] y) <float s = {0.05}, int8 z = {-3}>
        { q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z) }
      - graph: |
          g (float[N] x) => (y) <float s = {0}, int8 z = {-3}>
          { q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z) }
        refused_by: scale > 0 and scale < inf

  - name: GroupQueries
    doc: The heads that share keys or values are stacked as rows, so that nothing is repeated.
    domain: {non_empty: true, no_broadcast: true}
    match:
      wide: repeated(x, widened, picks)
      turned: Transpose(wide, perm=[0, 1, 3, 2])
      scaled: Mul?(turned | wide, k & is_constant())
      root: MatMul(a, scaled)
    let:
      narrow: x if turned is None else Transpose(x, **turned.attrs)
      rows: Reshape(a if k is None else a * k, [0, shape(x)[1], -1, 0])
      batch: broadcast(shape(a)[:1], shape(x if widened is None else widened)[:1])[0]
      is_as_long: turned is None or widened is None or proved(shape(x)[2] == shape(widened)[3])
      # An extent that may have come from broadcasting is spelt out, so that the Reshape refuses it.
      extents: >-
        [0 if proved(batch == broadcast(shape(a)[:1], shape(x)[:1])[0]) else batch, shape(wide)[1],
        shape(a)[2], 0 if is_as_long else shape(widened)[3]]
    requires:
      - is_repeated(wide, x, widened, picks) and rank(a) == 4 and agree(shape(a)[1], shape(wide)[1])
      - is_float(a) and (k is None or (numel(k) == 1 and rank(k) <= 4))
    rewrite: Reshape(MatMul(rows, narrow), extents)
    examples:
      - |
        g (float[N,4,S,T] p, float[N,2,T,3] v) => (float[N,4,S,3] y) <int64[4] i = {0, 0, 1, 1}>
        { w = Gather<axis = 1>(v, i)  y = MatMul(p, w) }
      - |
        g (float[1,4,S,3] q, float[1,2,5,3] k) => (float[1,4,S,5] y)
        <int64[1] two = {2}, int64[5] e = {1, 2, 2, 5, 3}, int64[4] s = {1, 4, 5, 3}> {
          u = Unsqueeze(k, two)  x = Expand(u, e)  w = Reshape(x, s)
          t = Transpose<perm = [0, 1, 3, 2]>(w)  y = MatMul(q, t)
        }
      - graph: |
          g (float[N,4,S,T] p, float[N,2,T,3] v) => (float[N,4,S,3] y) <int64[4] i = {0, 1, 0, 1}>
          { w = Gather<axis = 1>(v, i)  y = MatMul(p, w) }
        refused_by: is_repeated(wide, x, widened, picks) and rank(a) == 4 and agree(shape(a)[1], shape(wide)[1])

  - name: UpsampleByConv
    doc: A transposed convolution is a convolution with a channel for each phase, and a shuffle.
    phase: layout
    domain: {non_empty: true}
    match: ConvTranspose(x, w & is_constant(rank=3), (b & is_constant())?, group=1, auto_pad="NOTSET", kernel_shape=_)
    let:
      stride: root.attrs.strides[0]
      channels: shape(w)[1]
      taps: shape(w)[2] // stride
      phases: Slice(Reshape(w, [0, 0, taps, stride]), [-1], [-taps - 1], [2], [-1])
      kernels: Reshape(Transpose(phases, perm=[1, 3, 0, 2]), [channels * stride, -1, taps])
      bias: None if b is None else Reshape(Expand(Unsqueeze(b, [1]), [1, stride]), [-1])
      by_phase: Reshape(Conv(x, kernels, bias, pads=[taps - 1] * 2), [0, channels, stride, -1])
      whole: Reshape(Transpose(by_phase, perm=[0, 1, 3, 2]), [0, channels, -1])
      end: root.attrs.output_padding[0] - root.attrs.pads[1]
    requires:
      - numel(w) > 0 and shape(w)[2] % stride == 0 and root.attrs.dilations == [1]
      - '"output_shape" not in root.attrs and end <= 0'
      - all(abs(w) < inf)
    worth:
      - is_wide(w) and stride > 1
    rewrite: Slice(whole, root.attrs.pads[:1], [end if end < 0 else 2 ** 62], [2])
    examples:
      - |
        g (float[N,16,T] x) => (y) <float[16,16,4] w = {...}, float[16] b = {...}>
        { y = ConvTranspose<strides = [2], pads = [1, 1]>(x, w, b) }
      - graph: |
          g (float[N,16,T] x) => (y) <float[16,16,3] w = {...}> { y = ConvTranspose<strides = [2]>(x, w) }
        refused_by: numel(w) > 0 and shape(w)[2] % stride == 0 and root.attrs.dilations == [1]

  - name: ConvolveAsImage
    doc: Only convolutions of rank 4 run in the blocked layout.
    phase: layout
    match: Conv(x, w & is_constant(rank=3), b?)
    worth:
      - is_wide(w) and root.attrs.group == 1 and shape(w)[2] > 1
    rewrite: Squeeze(as_2d(root, Unsqueeze(x, [2]), Unsqueeze(w, [2]), b), [2])
    examples:
      - g (float[N,16,T] x) => (y) <float[16,16,3] w = {...}> { y = Conv<pads = [1, 1]>(x, w) }
      - graph: |
          g (float[N,1,T] x) => (y) <float[16,1,3] w = {...}> { y = Conv(x, w) }
        refused_by: is_wide(w) and root.attrs.group == 1 and shape(w)[2] > 1

  - name: KeepRankOfImage
    doc: The ops between two such convolutions work at rank 4 too, so that the layout stays blocked.
    phase: layout
    match: (Add | Mul | Div | Relu | LeakyRelu | Tanh | Sigmoid)(*before, flat(x), *after)
    requires:
      - is_flat(root)
    worth:
      - all(is_constant(y) or shape(y)[1] == shape(root)[1] for y in before + after)
    rewrite: Squeeze(root.op(*[tall(y) for y in before], x, *[tall(y) for y in after], **root.attrs), [2])
    examples:
      - |
        g (float[N,2,1,T] x, float[N,2,T] z) => (float[N,2,T] y) <int64[1] a = {2}>
        { s = Squeeze(x, a)  y = Add(z, s) }
      - graph: |
          g (float[N,2,1,T] x, float[3,N,2,T] z) => (y) <int64[1] a = {2}> { s = Squeeze(x, a)  y = Add(z, s) }
        refused_by: is_flat(root)
