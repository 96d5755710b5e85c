format: 1
target: onnxruntime-cpu
doc: onnxruntime's CPU provider, with the rewrites that were measured to pay there.
packs: [default, hoist-slices, onnxruntime, microsoft]
# These copy caches and tables into the layouts that their ops take, which costs what they gain.
disable: [FuseMicrosoftRotaryEmbedding, FuseMultiHeadAttention]
enable: NegateFactorInsteadOfOperand
