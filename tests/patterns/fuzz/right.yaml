# Each rule is right, and either has narrow guards or uses one more feature of the language.
format: 1
pack: right
patterns:
  real: wildcard(dtype="float32")
ops:
  - domain: com.example
    function: |
      AddRelu (a, b) => (y) { sum = Add(a, b)  y = Relu(sum) }
rules:
  - name: GivenPads
    match: {p: is_constant(), pad: "Pad(x, p)", conv: "Conv(pad, w)"}
    requires:
      - values(p) == [0, 0, 1, 2, 0, 0, 2, 1]
      - pad.attrs.mode == "constant"
      - conv.attrs.kernel_shape == [3, 3] and conv.attrs.strides == [2, 1]
      - conv.attrs.auto_pad == "NOTSET" and all(n == 0 for n in conv.attrs.pads)
    rewrite: Conv(x, w, **conv.attrs, pads=[1, 2, 2, 1])
  - name: GivenSlope
    match: {gate: HardSigmoid(x & real), root: x * gate}
    requires: [gate.attrs.alpha == 1 / 6 and gate.attrs.beta == 0.5]
    rewrite: HardSwish(x)
  - name: GivenShape
    match: {root: "Transpose(x)"}
    requires:
      - shape(x) == [1, 7, 1] and root.attrs.perm == [2, 1, 0] and dtype(x) == "int16"
    rewrite: x
  - name: NineNodes
    match:
      mean: ReduceMean(x & real, [-1], keepdims=1)
      centred: x - mean
      variance: ReduceMean(centred ** 2, [-1], keepdims=1)
      epsilon: is_constant(rank=0)
      root: centred / Sqrt(variance + epsilon) * gain + bias
    requires:
      - all(epsilon > 0)
      - shape(gain) == shape(x)[-1:] and shape(bias) == shape(gain)
    rewrite: LayerNormalization(x, gain, bias, epsilon=float(epsilon))
  - name: OptionalOp
    match: Relu(Relu?(Abs(x & real)))
    rewrite: Abs(x)
  - name: AlternativesAndNegation
    match: Abs(Neg(x & real & ~is_constant()) | Abs(x))
    rewrite: Abs(x)
  - name: SecondOutput
    match: {parts: "Split(Concat(a, b, axis=0), sizes, axis=0)", root: "Neg(parts[1])"}
    requires: ["values(sizes) == [shape(a)[0], shape(b)[0]]"]
    shared: true
    rewrite: Neg(b)
  - name: Regrouped
    match: regrouped((a & real) + b - c)
    rewrite: (a - c) + b
  - name: DeclaredOp
    match: Relu(AddRelu(a, b))
    rewrite: AddRelu(a, b)
  - name: Approximate
    match: Gelu(x & real, approximate="none")
    tolerance: 0.002
    rewrite: Gelu(x, approximate="tanh")
