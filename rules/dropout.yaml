format: 1
pack: dropout
doc: Dropout does nothing at inference.

patterns:
  dropout_at_inference(x): Dropout(x, _?, is_constant(False)?) | Dropout(x, 0, _)

rules:
  - name: RemoveDropout
    doc: dropout(x) = x.
    match: dropout_at_inference(x)
    rewrite: x
    examples:
      - graph: |
          g (float[2] x) => (float[2] y) { d = Dropout(x)  y = Relu(d) }
        becomes: |
          g (float[2] x) => (float[2] y) { y = Relu(x) }
      - graph: |
          g (float[2] x, bool training) => (float[2] y) <float ratio = {0.5}>
          { d = Dropout(x, ratio, training)  y = Relu(d) }
        refused_by: pattern

  - name: RemoveDropoutWithMask
    doc: dropout(x) = x, with a mask that keeps every element.
    match: dropout_at_inference(x)
    requires:
      - len(root.outputs) == 2
    rewrite: list([x, Expand(True, Shape(x))])
    examples:
      - graph: |
          g (float[N] x) => (float[N] y, bool[N] mask) { d, mask = Dropout(x)  y = Relu(d) }
      - graph: |
          g (float[N] x) => (float[N] y) { d = Dropout(x)  y = Relu(d) }
        refused_by: len(root.outputs) == 2
