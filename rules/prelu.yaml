format: 1
pack: prelu
doc: Relay's importer flattens the operands of each PRelu and restores the shape afterwards.
include: [channels]

patterns:
  flat_prelu(x, slope): Reshape(PRelu(Reshape(x, _), slope), _)

rules:
  - name: CollapseFlatPRelu
    doc: reshape(prelu(flat(x), flat(expand(a)))) = prelu(x, a).
    match:
      spread: shared(Expand?(a, _))
      root: flat_prelu(x, shared(Reshape(spread, _)))
    requires:
      - shape(root) == shape(x) and shape(spread) == shape(x)
    rewrite: PRelu(x, a)
    examples:
      - graph: |
          g (float[2,3] x, float[2,1] a) => (float[2,3] y)
          <int64[1] all = {-1}, int64[2] to = {2, 3}> {
            e = Expand(a, to)  k = Reshape(e, all)
            f = Reshape(x, all)  p = PRelu(f, k)  y = Reshape(p, to)
          }
        becomes: |
          g (float[2,3] x, float[2,1] a) => (float[2,3] y) { y = PRelu(x, a) }
      - graph: |
          g (float[2,3] x, float[3,2] a) => (float[2,3] y)
          <int64[1] all = {-1}, int64[2] to = {2, 3}>
          { k = Reshape(a, all)  f = Reshape(x, all)  p = PRelu(f, k)  y = Reshape(p, to) }
        refused_by: shape(root) == shape(x) and shape(spread) == shape(x)

  - name: CollapseFlatPReluOfConstant
    doc: reshape(prelu(flat(x), a)) = prelu(x, reshape(a)), for a slope that has been folded.
    match:
      a: is_constant()
      root: flat_prelu(x, a)
    requires:
      - shape(root) == shape(x) and numel(a) == numel(x)
    worth:
      - can_replace(a) or is_small(numel(compact(in_shape(a, shape(x)))))
    rewrite: PRelu(x, smallest(in_shape(a, shape(x))))
    examples:
      - graph: |
          g (float[2,2] x) => (float[2,2] y)
          <float[4] a = {2, 2, 3, 3}, int64[1] all = {-1}, int64[2] to = {2, 2}>
          { f = Reshape(x, all)  p = PRelu(f, a)  y = Reshape(p, to) }
        becomes: |
          g (float[2,2] x) => (float[2,2] y) <float[2,1] a = {2, 3}> { y = PRelu(x, a) }
      - graph: |
          g (float[2,2] x) => (float[4,1] y)
          <float[4] a = {2, 2, 3, 3}, int64[1] all = {-1}, int64[2] to = {4, 1}>
          { f = Reshape(x, all)  p = PRelu(f, a)  y = Reshape(p, to) }
        refused_by: shape(root) == shape(x) and numel(a) == numel(x)
