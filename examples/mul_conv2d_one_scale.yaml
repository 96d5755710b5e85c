# mul_conv2d_any_scale.yaml with the guard that it lacks. `tenon prove` proves it.
format: 1
pack: one-scale
rules:
  - name: MulConv2d
    doc: conv(x * s, w) = conv(x, w * s) for a constant s of one element.
    match:
      s: is_constant()
      w: is_constant()
      scaled: x * s
      conv: Conv(scaled, w, b?)
    requires: [numel(s) == 1 and shape(scaled) == shape(x)]
    rewrite: Conv(x, w * s, b, **conv.attrs)
