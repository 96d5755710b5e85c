format: 1
pack: reshapes
doc: Chains of Reshape, Flatten, Squeeze and Unsqueeze, and what they do to their neighbours.
include: [common]
let:
  moves_no_data(t, x): list(a for a in t.attrs.perm if a in long_axes(x)) == long_axes(x)
  # The Transpose that does what a reshape from x to y does, if that only moves axes of length 1.
  as_perm(x, y): pick(long_axes(x) + unit_axes(x), inverse(long_axes(y) + unit_axes(y)))
rules:
  - name: CancelReshapes
    doc: reshape(reshape(x, s), shape(x)) = x.
    match: reshaped(shared(reshaped(x)))
    requires:
      - shape(root) == shape(x)
    rewrite: x
    examples:
      - |
        g (float[N,M] x) => (float[N,M] y) <int64[1] a = {1}>
        { t = Unsqueeze(x, a)  y = Squeeze(t, a) }
      - graph: |
          g (float[1,M] x) => (float[M,1] y) <int64[1] a = {0}, int64[1] b = {1}>
          { t = Squeeze(x, a)  y = Unsqueeze(t, b) }
        refused_by: shape(root) == shape(x)

  - name: MergeUnsqueezes
    doc: unsqueeze(unsqueeze(x, a), b) = unsqueeze(x, b and where a ends up).
    match: Unsqueeze(shared(Unsqueeze(x, a)), b)
    let:
      axes: sorted(axes_of(root, b) + pick(other_axes(root, b), a))
    rewrite: Unsqueeze(x, axes)
    examples:
      - |
        g (float[N,M] x) => (float[1,N,1,M] y) <int64[1] a = {-2}, int64[1] b = {0}>
        { t = Unsqueeze(x, a)  y = Unsqueeze(t, b) }

  - name: MergeSqueezes
    doc: squeeze(squeeze(x, a), b) = squeeze(x, a and where b comes from).
    match: Squeeze(shared(Squeeze(x, a)), b)
    let:
      axes: sorted(axes_of(x, a) + pick(other_axes(x, a), b))
    worth:
      - len(a) > 0 and len(b) > 0  # onnxruntime takes an empty list for every axis of size 1
    rewrite: Squeeze(x, axes)
    examples:
      - |
        g (float[1,N,1,M] x) => (float[N,M] y) <int64[1] a = {0}, int64[1] b = {1}>
        { t = Squeeze(x, a)  y = Squeeze(t, b) }
      - graph: |
          g (float[1,N] x) => (y) <int64[1] a = {0}, int64[0] b = {}> { t = Squeeze(x, a)  y = Squeeze(t, b) }
        refused_by: len(a) > 0 and len(b) > 0

  - name: MergeReshapes
    doc: reshape(reshape(x, s), t) = reshape(x, t), with the codes 0 and -1 in t worked out anew.
    match: reshaped(shared(reshaped(x)))
    requires:
      - has_shape_code(x, root)
    rewrite: Reshape(x, shape_code(x, root))
    examples:
      - graph: |
          g (float[N,6] x) => (float[3,2,N] y) <int64[2] s = {3, -1}, int64[3] t = {0, 2, -1}>
          { r = Reshape(x, s)  y = Reshape(r, t) }
        becomes: |
          g (float[N,6] x) => (float[3,2,N] y) <int64[3] t = {3, 2, -1}> { y = Reshape(x, t) }
      - graph: |
          g (float[N,M,K] x) => (float[1,?,K] y) <int64[1] a = {0}>
          { t = Flatten<axis = 2>(x)  y = Unsqueeze(t, a) }
        refused_by: has_shape_code(x, root)

  - name: SkipReshapeBeforeReshape
    doc: reshape(reshape(x, s), t) = reshape(x, t) where t copies no extent.
    match: Reshape(shared(reshaped(x)), t)
    requires:
      - root.attrs.allowzero == 1 or 0 not in values(t)
    rewrite: Reshape(x, t, **root.attrs)
    examples:
      - |
        g (float[N,M,2] x, int64[2] t) => (float[?,?] y)
        { r = Flatten(x)  y = Reshape<allowzero = 1>(r, t) }
      - graph: |
          g (float[N,M,2] x, int64[2] t) => (float[?,?] y) { r = Flatten(x)  y = Reshape(r, t) }
        refused_by: root.attrs.allowzero == 1 or 0 not in values(t)

  - name: MergeUnitTransposeIntoReshape
    doc: A Transpose that moves only axes of length 1 is a reshape, and merges with one.
    match:
      before: Transpose(x)
      between: reshaped(x)
      root: reshaped(before) | Transpose(between)
    requires:
      - moves_no_data(before, x) if between is None else moves_no_data(root, between)
      - has_shape_code(x, root)
    rewrite: Reshape(x, shape_code(x, root))
    examples:
      - |
        g (float[N,1,1,4] x) => (float[N,4] y)
        { t = Transpose<perm = [0, 3, 1, 2]>(x)  y = Flatten(t) }
      - |
        g (float[N,4] x) => (float[N,1,4] y) <int64[1] a = {2}>
        { t = Unsqueeze(x, a)  y = Transpose<perm = [0, 2, 1]>(t) }
      - graph: |
          g (float[N,2,4] x) => (float[N,8] y)
          { t = Transpose<perm = [0, 2, 1]>(x)  y = Flatten(t) }
        refused_by: moves_no_data(before, x) if between is None else moves_no_data(root, between)

  - name: MergeUnitReshapeIntoTranspose
    doc: A reshape that moves only axes of length 1 is a Transpose, and merges with one.
    match:
      t: Transpose(x)
      root: Reshape(t, _)
    requires:
      - rank(root) == rank(x) and differ_in_unit_axes(t, root)
    rewrite: Transpose(x, perm=pick(t.attrs.perm, as_perm(t, root)))
    examples:
      - |
        g (float[2,1,3] x) => (float[3,2,1] y) <int64[3] s = {3, 2, 1}>
        { t = Transpose<perm = [1, 2, 0]>(x)  y = Reshape(t, s) }
      - graph: |
          g (float[2,3] x) => (float[2,3] y) <int64[2] s = {2, 3}>
          { t = Transpose(x)  y = Reshape(t, s) }
        refused_by: rank(root) == rank(x) and differ_in_unit_axes(t, root)

  - name: MergeReshapeIntoReduction
    doc: squeeze(sum(x, axes), axes) = sum(x, axes, keepdims=0), and the other way around.
    match:
      r: reduction(x, axes)
      root: reshaped(r)
    let:
      dropped: pick(shape(x), other_axes(x, axes))
      kept: list(1 if a in axes_of(x, axes) else n for a, n in enumerate(shape(x)))
    requires:
      - len(axes) > 0
      - shape(root) == (dropped if r.attrs.keepdims else kept)
    rewrite: r.op(x, axes, keepdims=1 - r.attrs.keepdims)
    examples:
      - |
        g (float[N,4,3] x) => (float[N,4] y) <int64[1] a = {-1}>
        { r = ReduceMean(x, a)  y = Flatten(r) }
      - |
        g (float[N,4] x) => (float[N,1] y) <int64[1] a = {1}>
        { r = ReduceMax<keepdims = 0>(x, a)  y = Unsqueeze(r, a) }
      - graph: |
          g (float[N,4,3] x) => (float[1,?] y) <int64[1] a = {2}>
          { r = ReduceSum(x, a)  y = Flatten<axis = 0>(r) }
        refused_by: shape(root) == (dropped if r.attrs.keepdims else kept)

  - name: MergeReshapesAroundPad
    doc: reshape(pad(reshape(x))) = pad(reshape(x)), if the last reshape only moves unit axes.
    match:
      r: shared(reshaped(x))
      pad: Pad(r, pads & is_constant(), value?, axes?)
      root: reshaped(pad)
    let:
      sides: list(zip(pads_before(r, pads, axes), pads_after(r, pads, axes)))
      moved(side): by_axis(root, [sides[a][side] for a in long_axes(pad)], long_axes(root))
      target: list(n - p - q for n, p, q in zip(shape(root), moved(0), moved(1)))
      code: list(n if is_static(n) else -1 for n in target)
    requires:
      - differ_in_unit_axes(pad, root)
      - not any(pick(sides, unit_axes(pad)))
      - 0 not in code and is_unambiguous(code)
    rewrite: Pad(Reshape(x, code), moved(0) + moved(1), value, **pad.attrs)
    examples:
      - |
        g (float[N,4,1] x) => (float[N,1,1,7] y)
        <int64[2] s = {0, 4}, int64[4] p = {0, 1, 0, 2}, int64[2] a = {1, 2}>
        { r = Reshape(x, s)  t = Pad<mode = "reflect">(r, p)  y = Unsqueeze(t, a) }
      - graph: |
          g (float[4] x) => (float[6] y)
          <int64[2] s = {2, 2}, int64[4] p = {0, 1, 0, 0}, int64[1] flat = {6}>
          { r = Reshape(x, s)  t = Pad(r, p)  y = Reshape(t, flat) }
        refused_by: differ_in_unit_axes(pad, root)

  - name: FuseDepthToSpace
    doc: Splitting blocks off the channels and joining them to the rows and columns is DepthToSpace.
    match:
      blocks: Reshape(x, _)
      moved: Transpose(blocks, perm=[0, 1, 4, 2, 5, 3]) | Transpose(blocks, perm=[0, 3, 4, 1, 5, 2])
      root: Reshape(moved, _)
    let:
      size: shape(blocks)[2]
      channels: shape(moved)[1]
      spatial: shape(x)[2:]
    requires:
      - shape(moved) == [shape(x)[0], channels, spatial[0], size, spatial[1], size]
      - size > 0 and shape(x) == [shape(x)[0], channels * size * size] + shape(blocks)[4:]
      - shape(root) == [shape(x)[0], channels] + [n * size for n in spatial]
    rewrite: DepthToSpace(x, blocksize=size, mode="CRD" if moved.attrs.perm[1] == 1 else "DCR")
    examples:
      - graph: |
          g (float[N,12,2,5] x) => (float[N,3,4,10] y) <int64[6] s = {0, 3, 2, 2, 2, 5}, int64[4] t = {0, 3, 4, 10}> {
            a = Reshape(x, s)  b = Transpose<perm = [0, 1, 4, 2, 5, 3]>(a)  y = Reshape(b, t)
          }
        becomes: |
          g (float[N,12,2,5] x) => (float[N,3,4,10] y) { y = DepthToSpace<blocksize = 2, mode = "CRD">(x) }
      - |
        g (float[1,4,3,5] x) => (float[1,1,6,10] y) <int64[6] s = {1, 2, 2, 1, 3, 5}, int64[4] t = {1, 1, 6, 10}> {
          a = Reshape(x, s)  b = Transpose<perm = [0, 3, 4, 1, 5, 2]>(a)  y = Reshape(b, t)
        }
      - graph: |
          g (float[1,4,3,5] x) => (float[1,1,10,6] y) <int64[6] s = {1, 2, 2, 1, 3, 5}, int64[4] t = {1, 1, 10, 6}> {
            a = Reshape(x, s)  b = Transpose<perm = [0, 3, 4, 1, 5, 2]>(a)  y = Reshape(b, t)
          }
        refused_by: shape(root) == [shape(x)[0], channels] + [n * size for n in spatial]

  - name: FuseSpaceToDepth
    doc: Splitting blocks off the rows and columns and joining them to the channels is SpaceToDepth.
    match:
      blocks: Reshape(x, _)
      root: Reshape(Transpose(blocks, perm=[0, 3, 5, 1, 2, 4]), _)
    let:
      size: shape(blocks)[3]
      spatial: pick(shape(blocks), [2, 4])
    requires:
      - size > 0 and shape(blocks)[5] == size
      - shape(x) == shape(blocks)[:2] + [n * size for n in spatial]
      - shape(root) == [shape(x)[0], shape(x)[1] * size * size] + spatial
    rewrite: SpaceToDepth(x, blocksize=size)
    examples:
      - |
        g (float[N,3,4,10] x) => (float[N,12,2,5] y) <int64[6] s = {0, 3, 2, 2, 5, 2}, int64[4] t = {0, 12, 2, 5}> {
          a = Reshape(x, s)  b = Transpose<perm = [0, 3, 5, 1, 2, 4]>(a)  y = Reshape(b, t)
        }
      - graph: |
          g (float[1,1,2,3] x) => (float[1,6,1,1] y) <int64[6] s = {1, 1, 1, 2, 1, 3}, int64[4] t = {1, 6, 1, 1}> {
            a = Reshape(x, s)  b = Transpose<perm = [0, 3, 5, 1, 2, 4]>(a)  y = Reshape(b, t)
          }
        refused_by: size > 0 and shape(blocks)[5] == size
