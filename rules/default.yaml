format: 1
pack: default
doc: What `tenon opt` runs unless told otherwise.
include:
  - no-ops
  - activations
  - normalizations
  - algebra
  - fills
  - casts
  - clamps
  - reductions
  - reshapes
  - shapes
  - concats
  - slices
  - gathers
  - sequences
  - pads
  - gemm
  - transposes
  - linear
  - fold-scale

# Runtimes run a BatchNormalization and its Relu as one op in a blocked layout, but not the Add that
# splitting it leaves.
disable: SplitBatchNormForward

# fold-scale takes an input for a weight that will be bound later. It may as well be data, such as a
# cache of keys, and then its multiply runs every time.
moves:
  - extend: FoldScaleBackward
    doc: Made only if the multiplies that it leaves on inputs cost no more than the one it removes.
    no_more_work: [Mul, Div]
  - extend: FoldScaleForward
    doc: Made only if the multiplies that it leaves on inputs cost no more than the one it removes.
    no_more_work: [Mul, Div]
