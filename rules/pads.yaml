format: 1
pack: pads
doc: Pad into the padding of Conv and pooling, or into a form that runtimes load.
include: [common]
patterns:
  constant_pad(x, pads, value, axes): >-
    Pad(x, pads & is_constant(), (value & is_constant())?, (axes & is_constant())?, mode="constant")
let:
  is_zero(value): value is None or not any(value)
  adds_only_border(x, pads, axes): >-
    all(pads >= 0) and not any(pads_before(x, pads, axes)[:2] + pads_after(x, pads, axes)[:2])
  border(x, pads, axes): pads_before(x, pads, axes)[2:] + pads_after(x, pads, axes)[2:]
  total(op, added): list(m + n for m, n in zip(op.attrs.pads, added))
  has_own_pads(op): op.attrs.auto_pad in ["NOTSET", "VALID"]
  # Runtimes refuse a pool with a window that may hold nothing but padding.
  is_plain(pool): pool.attrs.ceil_mode == 0 and all(d == 1 for d in pool.attrs.dilations)
  fit_window(pool, pads): all(p < k for p, k in zip(pads, pool.attrs.kernel_shape * 2))
  # onnxruntime refuses to pool an empty image, however it is padded.
  is_never_empty(x): proved(min(shape(x)[2:]) > 0)
  # onnxruntime counts the padding after axis i only as far as pads[2 * i + 1].
  is_counted_whole(pads): >-
    all(pads[2 * i + 1] >= pads[len(pads) // 2 + i] for i in range(len(pads) // 2))
rules:
  - name: FoldPadIntoConv
    doc: conv(pad(x, p), pads=q) = conv(x, pads=p + q).
    match: Conv(constant_pad(x, pads, value, axes), w, b?)
    requires:
      - is_zero(value)
      - adds_only_border(x, pads, axes)
      - has_own_pads(root)
    rewrite: Conv(x, w, b, **root.attrs, auto_pad=None, pads=total(root, border(x, pads, axes)))
    examples:
      - |
        g (float[N,2,4] x, float[3,2,3] w) => (float[N,3,6] y) <int64[6] p = {0, 0, 1, 0, 0, 2}>
        { t = Pad(x, p)  y = Conv<pads = [1, 0]>(t, w) }
      - graph: |
          g (float[N,2,6] x, float[3,2,3] w) => (float[N,3,3] y) <int64[6] p = {0, 0, -1, 0, 0, 0}>
          { t = Pad(x, p)  y = Conv(t, w) }
        refused_by: adds_only_border(x, pads, axes)

  - name: FoldPadIntoAveragePool
    doc: average(pad(x, p), pads=q) = average(x, pads=p + q), if padding counts.
    match: AveragePool(constant_pad(x, pads, value, axes))
    let:
      merged: total(root, border(x, pads, axes))
    requires:
      - is_zero(value)
      - adds_only_border(x, pads, axes)
      - root.attrs.count_include_pad == 1 or not any(root.attrs.pads)
      - is_plain(root) and fit_window(root, merged)
      - has_own_pads(root)
    worth:
      - is_counted_whole(root.attrs.pads) and is_counted_whole(merged)
      - is_never_empty(x)
    rewrite: AveragePool(x, **root.attrs, auto_pad=None, pads=merged, count_include_pad=1)
    examples:
      - |
        g (float[N,2,4] x) => (float[N,2,4] y) <int64[6] p = {0, 0, 1, 0, 0, 1}>
        { t = Pad(x, p)  y = AveragePool<kernel_shape = [3]>(t) }
      - graph: |
          g (float[N,2,4] x) => (float[N,2,4] y) <int64[6] p = {0, 0, 1, 0, 0, 0}>
          { t = Pad(x, p)  y = AveragePool<kernel_shape = [3], pads = [0, 1]>(t) }
        refused_by: root.attrs.count_include_pad == 1 or not any(root.attrs.pads)
      - graph: |
          g (float[N,2,4,4] x) => (float[N,2,4,4] y) <int64[8] p = {0, 0, 0, 0, 0, 0, 1, 1}>
          { t = Pad(x, p)  y = AveragePool<kernel_shape = [2, 2]>(t) }
        refused_by: is_counted_whole(root.attrs.pads) and is_counted_whole(merged)

  - name: FoldPadIntoMaxPool
    doc: max(pad(x, p), pads=q) = max(x, pads=p + q), if the padding never wins.
    match:
      rectified: shared(Relu)
      x: rectified | wildcard()
      root: MaxPool(constant_pad(x, pads, value, axes))
    let:
      merged: total(root, border(x, pads, axes))
    requires:
      - (rectified is not None and is_zero(value)) or all(value == -inf)
      - adds_only_border(x, pads, axes)
      - is_plain(root) and fit_window(root, merged) and not proved(0 in shape(x))
    worth:
      - has_own_pads(root)
      - is_never_empty(x)
    rewrite: MaxPool(x, **root.attrs, auto_pad=None, pads=merged)
    examples:
      - |
        g (float[N,2,4] x) => (float[N,2,4] y) <int64[6] p = {0, 0, 1, 0, 0, 1}>
        { r = Relu(x)  t = Pad(r, p)  y = MaxPool<kernel_shape = [3]>(t) }
      - graph: |
          g (float[N,2,4] x) => (float[N,2,4] y) <int64[6] p = {0, 0, 1, 0, 0, 1}>
          { t = Pad(x, p)  y = MaxPool<kernel_shape = [3]>(t) }
        refused_by: (rectified is not None and is_zero(value)) or all(value == -inf)
      - graph: |
          g (float[N,2,W] x) => (y) <int64[6] p = {0, 0, 1, 0, 0, 1}>
          { r = Relu(x)  t = Pad(r, p)  y = MaxPool<kernel_shape = [2]>(t) }
        refused_by: is_never_empty(x)

  - name: WidenAxesOfPad
    doc: >-
      Pad takes its axes as int64. onnxruntime refuses int32 axes once it knows the rank, which another
      rewrite may show it.
    match: Pad(x, pads, value?, axes & is_constant(dtype="int32"))
    rewrite: Pad(x, pads, value, tensor(list(axes), "int64"), **root.attrs)
    examples:
      - graph: g (float[N,2] x) => (float[N,4] y) <int64[2] p = {1, 1}, int32[1] a = {1}> { y = Pad(x, p, , a) }
        becomes: g (float[N,2] x) => (float[N,4] y) <int64[2] p = {1, 1}, int64[1] a = {1}> { y = Pad(x, p, , a) }
