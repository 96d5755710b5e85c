format: 1
pack: float16
doc: Weights and ops go to float16, as far as the given inputs show that to be safe.
include: [no-ops, casts]
patterns:
  widened(x): shared(Cast(x & wildcard(dtype="float16"), to="float32"))
  computing: >-
    MatMul | Gemm | Conv | ConvTranspose | Attention | Add | Sub | Mul | Div | Relu | LeakyRelu
    | PRelu | Clip | Sigmoid | HardSigmoid | HardSwish | Tanh | Erf | Gelu | Softmax | AveragePool
    | GlobalAveragePool | LayerNormalization | RMSNormalization | BatchNormalization
  moving: >-
    Reshape | Flatten | Squeeze | Unsqueeze | Transpose | Slice | Gather | Expand | Tile | Split
    | DepthToSpace | MaxPool | Neg
let:
  narrow(x): Cast(x, to="float16") if x is not None and dtype(x) == "float32" else x
  wide(x): Cast(x, to="float32")
rules:
  - name: ComputeInFloat16
    doc: f(x) is about float32(f(float16(x))).
    # A quarter of what float16 holds, for inputs that are larger than the given ones.
    domain: {range: [-16384, 16384]}
    tolerance: 0.03
    match: computing(*xs)
    requires:
      - dtype(root) == "float32" and len(root.outputs) == 1
      - all(x is None or not is_sparse(x) for x in xs)
    rewrite: wide(root.op(*[narrow(x) for x in xs], **root.attrs))
    examples:
      - g (float[N,8] x) => (float[N,8] y) <float[8,8] w = {...}> { y = MatMul(x, w) }
      - graph: g (double[N] x) => (double[N] y) { y = Tanh(x) }
        refused_by: dtype(root) == "float32" and len(root.outputs) == 1

  - name: StoreTableInFloat16
    doc: A weight whose rows are picked, as embeddings are, is stored in float16 once for all such users.
    domain: {range: [-16384, 16384]}
    tolerance: 0.03
    match:
      w: is_constant(dtype="float32")
      reader: (Gather | Transpose)(w, indices?)
      readers: all_users(w, reader)
    worth:
      - len(readers) == len(users(w)) and not is_sparse(w)
    let:
      half: narrow(w)
    rewrite: "[wide(n.op(half, *n.inputs[1:], **n.attrs)) for n in reader]"
    examples:
      - g (int64[N] i) => (float[N,8] y) <float[5,8] w = {...}> { y = Gather(w, i) }
      - graph: |
          g (int64[N] i) => (y, z) <float[5,8] w = {...}> { y = Gather(w, i)  z = Neg(w) }
        refused_by: len(readers) == len(users(w)) and not is_sparse(w)

  - name: SkipWideningBeforeNarrowing
    doc: float16(float32(x)) = x, also where the float32 has other users.
    match: Cast(widened(x), to="float16")
    rewrite: x
    examples:
      - g (float16[N] x) => (float16[N] y, float[N] t) { t = Cast<to = 1>(x)  y = Cast<to = 10>(t) }

  - name: SinkWidening
    doc: f(float32(x)) = float32(f(x)) for an f that only moves or picks elements.
    match: moving(widened(x), *rest)
    requires:
      - root.op != MaxPool or len(root.outputs) == 1
    rewrite: >-
      wide(root.op(x, *rest, **root.attrs)) if len(root.outputs) == 1 else
      [wide(y) for y in root.op(x, *rest, **root.attrs, outputs=len(root.outputs))]
    examples:
      - g (float16[N,2] x) => (float[2,N] y) { t = Cast<to = 1>(x)  y = Transpose(t) }
      - graph: |
          g (float16[N,1,2] x) => (y, i) { t = Cast<to = 1>(x)  y, i = MaxPool<kernel_shape = [2]>(t) }
        refused_by: root.op != MaxPool or len(root.outputs) == 1

  - name: SinkWideningThroughConcat
    doc: concat(float32(a), float32(b)) = float32(concat(a, b)).
    match: Concat(*widened(xs))
    rewrite: wide(Concat(*xs, **root.attrs))
    examples:
      - g (float16[N] x) => (y) { t = Cast<to = 1>(x)  y = Concat<axis = 0>(t, t) }

  - name: SkipWideningBeforeShape
    doc: shape(float32(x)) = shape(x).
    match: Shape(widened(x))
    rewrite: Shape(x, **root.attrs)
    examples:
      - g (float16[N] x) => (y) { t = Cast<to = 1>(x)  y = Shape(t) }
