format: 1
pack: merge-qkv
doc: Projections of one value, such as an attention layer's three, as one product.
rules:
  - name: MergeQkv
    doc: x w1, ..., x wn = split(x [w1 ... wn]).
    match:
      w: is_constant(rank=2)
      products: all_users(x, MatMul(x, w))
    let:
      merged: MatMul(x, Concat(*w, axis=1))
    worth:
      - len(products) > 1
    rewrite: Split(merged, [shape(matrix)[1] for matrix in w], axis=-1, outputs=len(w))
    examples:
      - graph: |
          g (float[N,2] x) => (float[N,1] q, float[N,1] k, float[N,2] v)
          <float[2,1] wq = {1, 2}, float[2,1] wk = {3, 4}, float[2,2] wv = {5, 6, 7, 8}> {
            q = MatMul(x, wq)  k = MatMul(x, wk)  v = MatMul(x, wv)
          }
        becomes: |
          g (float[N,2] x) => (float[N,1] q, float[N,1] k, float[N,2] v)
          <float[2,4] w = {1, 3, 5, 6, 2, 4, 7, 8}, int64[3] sizes = {1, 1, 2}> {
            merged = MatMul(x, w)  q, k, v = Split<axis = -1>(merged, sizes)
          }
      - graph: |
          g (float[N,2] x, float[N,2] z) => (float[N,2] q, float[N,2] k) <float[2,2] w = {...}> {
            q = MatMul(z, w)  k = MatMul(x, w)
          }
        refused_by: len(products) > 1
