format: 1
pack: concats
doc: Chains of Concat.
let:
  axis_of(node): node.attrs.axis % rank(node)
rules:
  - name: FlattenConcat
    doc: concat(a, concat(b, c), d) = concat(a, b, c, d).
    match:
      inner: Concat(*middle)
      root: Concat(*before, inner, *after)
    requires:
      - axis_of(inner) == axis_of(root)
    worth:
      - len([x for x in root.inputs if x is inner]) == 1
    rewrite: Concat(*before, *middle, *after, **root.attrs)
    examples:
      - |
        g (float[N,2] a, float[N,3] b) => (float[N,7] y)
        { t = Concat<axis = 1>(a, b)  y = Concat<axis = -1>(t, a) }
      - graph: |
          g (float[1,2] a, float[2,2] b) => (float[2,4] y)
          { t = Concat<axis = 0>(a, a)  y = Concat<axis = 1>(t, b) }
        refused_by: axis_of(inner) == axis_of(root)

  - name: DropEmptyOperands
    doc: concat(x, []) = concat(x).
    match: Concat(*parts)
    let:
      filled: list(x for x in parts if not proved(shape(x)[root.attrs.axis] == 0))
    requires:
      - len(filled) > 0
    worth:
      - len(filled) < len(parts)
    rewrite: Concat(*filled, **root.attrs)
    examples:
      - g (float[N,2] a, float[N,0] b) => (float[N,2] y) { y = Concat<axis = 1>(a, b) }
      - graph: g (float[N,2] a, float[N,M] b) => (float[N,?] y) { y = Concat<axis = 1>(a, b) }
        refused_by: len(filled) < len(parts)

  - name: CancelSplitAndConcat
    doc: concat(split(x)) = x.
    match:
      split: shared(Split(x, _?))
      root: Concat(split, *_)
    requires:
      - root.inputs is split.outputs
      - axis_of(split) == axis_of(root)
    rewrite: x
    examples:
      - |
        g (float[4,N] x) => (float[4,N] y)
        { a, b = Split<num_outputs = 2>(x)  y = Concat<axis = 0>(a, b) }
      - graph: |
          g (float[4,N] x) => (float[4,N] y)
          { a, b = Split<num_outputs = 2>(x)  y = Concat<axis = 0>(a, a) }
        refused_by: root.inputs is split.outputs
      - graph: |
          g (float[4,N] x) => (float[2,?] y)
          { a, b = Split<num_outputs = 2>(x)  y = Concat<axis = 1>(a, b) }
        refused_by: axis_of(split) == axis_of(root)

  - name: NegateFactorInsteadOfOperand
    doc: concat(-a, b) * s = concat(a, b) * (s * signs), where s is small, as in rotary embeddings.
    match:
      joined: Concat(Neg(a), b)
      root: joined * s
    let:
      axis: axis_of(joined) - rank(joined)
      run(sign, x): Expand(tensor(sign, dtype(x)), [shape(x)[axis]] + [1] * (-1 - axis))
    worth:
      - is_static([shape(a)[axis], shape(b)[axis]]) and shape(s)[axis] == shape(joined)[axis]
      - any(m == 1 and n > 1 for m, n in zip(shape(s), shape(joined)))
      - not is_sparse(s)
    rewrite: Concat(a, b, **joined.attrs) * (s * Concat(run(-1, a), run(1, b), axis=0))
    examples:
      - |
        g (float[4,N,2] a, float[4,N,3] b, float[1,N,5] s) => (float[4,N,5] y)
        { n = Neg(a)  t = Concat<axis = 2>(n, b)  y = Mul(t, s) }
      - graph: |
          g (float[4,2] a, float[4,4] s) => (float[4,4] y)
          { n = Neg(a)  t = Concat<axis = 1>(n, a)  y = Mul(t, s) }
        refused_by: any(m == 1 and n > 1 for m, n in zip(shape(s), shape(joined)))
