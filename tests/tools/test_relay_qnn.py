"""The quantised ops, to the last bit, against the integer arithmetic that TVM lowers them to."""

import math

import numpy as np
import pytest
from relay_cases import convolve, floats, integers, windows

ALL_INT8 = np.arange(-128, 128, dtype=np.int8)


def saturated(x, dtype):
    return np.clip(x, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def rounded(x):
    return np.trunc(x + np.copysign(0.5, x).astype(np.float64))


def requantized(x, scale, zero, new_scale, new_zero, rounding="UPWARD"):
    def one(value, ratio):
        fraction, exponent = math.frexp(ratio)
        product = int(value) * int(rounded(fraction * 2**31)) << max(exponent, 0)
        shift = 31 + max(-exponent, 0)
        return (product + (1 << shift - 1) - (rounding == "TONEAREST" and product < 0)) >> shift

    ratios = np.float32(scale).astype(np.float64) / float(np.float32(new_scale))
    return np.vectorize(one, otypes=[np.int64])(x.astype(np.int64) - zero, ratios) + new_zero


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32"])
def test_quantize_rounds_halves_away_from_zero(relay, dtype):
    x = np.float32([*np.arange(-9, 10) / 4, 0.24999999, 1e4, -1e4, 3e38, -np.inf])
    y = saturated(rounded(x.astype(np.float64) * 2) + 3, dtype)
    relay.gives(y, f'qnn.quantize(%x, 0.5f, 3, out_dtype="{dtype}")', x=x)


def test_quantize_and_dequantize_by_channel(relay):
    x, s, z = floats(3, 4), np.float32([0.01, 0.02, 0.5]), np.int32([-5, 0, 200])
    q = saturated(rounded(x / s[:, None]) + z[:, None], np.int8)
    relay.gives(q, 'qnn.quantize(%x, %s, %z, out_dtype="int8", axis=0)', x=x, s=s, z=z)
    y = (q - z[:, None]).astype(np.float32) * s[:, None]
    relay.gives(y, "qnn.dequantize(%q, %s, %z, axis=0)", q=q, s=s, z=z)
    y = ((ALL_INT8 + 1.0) * 1000).clip(-65504, 65504).astype(np.float16)
    relay.gives(y, 'qnn.dequantize(%q, 1000f, -1, out_dtype="float16")', q=ALL_INT8)


@pytest.mark.parametrize("rounding", ["UPWARD", "TONEAREST"])
@pytest.mark.parametrize(("scale", "new_scale"), [(0.25, 1), (0.1, 0.6), (3, 2), (0.3, 0.3)])
def test_requantize(relay, rounding, scale, new_scale):
    y = saturated(requantized(ALL_INT8, scale, 2, new_scale, 100, rounding), np.uint8)
    body = f'qnn.requantize(%x, {scale}f, 2, {new_scale}f, 100, rounding="{rounding}", '
    relay.gives(y, body + 'out_dtype="uint8")', x=ALL_INT8)


@pytest.mark.parametrize("rounding", ["UPWARD", "TONEAREST"])
def test_requantize_by_scales_that_are_not_known(relay, rounding):
    powers = np.float32(2) ** np.arange(-40, 1, dtype=np.float32)
    near = [np.nextafter(powers, np.float32(side)) for side in (0, 2)]
    s = np.float32([*powers, *near[0], *near[1], *(powers * 0.7071), *(powers * 0.9), 0, 1e-30])
    x = integers(np.int32, len(s), 64) // 2
    y = requantized(x, s[:, None], 0, 1, 0, rounding).astype(np.int32)
    body = f'qnn.requantize(%x, %s, 0, 1f, 0, axis=0, rounding="{rounding}", out_dtype="int32")'
    relay.gives(y, body, x=x, s=s)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_requantize_in_floats_adds_the_zero_point_before_it_rounds(relay, dtype):
    real = ALL_INT8 / 4 - 7
    for rounding, y in (("UPWARD", np.floor(real + 0.5)), ("TONEAREST", rounded(real))):
        body = f'qnn.requantize(%x, 1f, 0, 4f, -7, rounding="{rounding}", compute_dtype="{dtype}", '
        relay.gives(y.astype(np.int8), body + 'out_dtype="int8")', x=ALL_INT8)


def test_binary_ops(relay):
    a, b = ALL_INT8[:, None], ALL_INT8[::15]
    left, right = requantized(a, 0.05, 3, 0.1, -4), requantized(b, 0.03, -9, 0.1, -4)
    product = (a.astype(int) - 3) * (b.astype(int) + 9)
    for op, y in {
        "add": left + right + 4,
        "subtract": left - right - 4,
        "mul": requantized(product, np.float32(0.05) * np.float32(0.03), 0, 0.1, -4),
    }.items():
        body = f"qnn.{op}(%a, %b, 0.05f, 3, 0.03f, -9, 0.1f, -4)"
        relay.gives(saturated(y, np.int8), body, a=a, b=b)


def test_concatenate(relay):
    a, b = integers(np.uint8, 2, 9), integers(np.uint8, 2, 7)
    y = np.concatenate([a, saturated(requantized(b, 0.3, 100, 0.2, 128), np.uint8)], 1)
    body = "qnn.concatenate((%a, %b), (0.2f, 0.3f), (128, 100), 0.2f, 128, axis=1)"
    relay.gives(y, body, a=a, b=b)


ZERO_POINTS = [("0", "0"), ("128", "-3"), ("-1", "300"), ("7", "%z"), ("%k", "%z")]


def zero_points(of_x, of_w):
    inputs = {"k": np.array(9, np.int32), "z": np.int32([0, 1, -2, 500])}
    return inputs, *(inputs[z[1:]] if z[0] == "%" else np.int32(z) for z in (of_x, of_w))


@pytest.mark.parametrize(("of_x", "of_w"), ZERO_POINTS)
@pytest.mark.parametrize("groups", [1, 2])
def test_conv2d_pads_with_the_zero_point(relay, of_x, of_w, groups):
    x, w = integers(np.uint8, 1, 4, 5, 6), integers(np.int8, 4, 4 // groups, 3, 2)
    inputs, x_zero, w_zero = zero_points(of_x, of_w)
    centred = x.astype(np.int32) - x_zero, w.astype(np.int32) - w_zero.reshape(-1, 1, 1, 1)
    y = convolve(*centred, [2, 1], [1, 0, 1, 1], [1, 1], groups).transpose(0, 2, 3, 1)
    layouts = 'data_layout="NHWC", kernel_layout="HWIO", out_dtype="int32"'
    body = (
        f"qnn.conv2d(%x, %w, {of_x}, {of_w}, 0.1f, 0.2f, strides=[2, 1], padding=[1, 0, 1, 1], "
        f"{groups=}, channels=4, kernel_size=[3, 2], {layouts})"
    )
    assert layouts in relay.gives(
        y, body, x=x.transpose(0, 2, 3, 1), w=w.transpose(2, 3, 1, 0), **inputs
    )


def test_depthwise_conv2d_with_a_multiplier(relay):
    x, w = integers(np.int8, 1, 2, 4, 4), integers(np.int8, 2, 3, 2, 2)
    centred = x.astype(np.int32) + 128, w.reshape(6, 1, 2, 2).astype(np.int32)
    y = convolve(*centred, [1, 1], [0] * 4, [1, 1], 2)
    body = (
        "qnn.conv2d(%x, %w, -128, 0, 1f, 1f, groups=2, channels=6, kernel_size=[2, 2], "
        'kernel_layout="HWOI", out_dtype="int32")'
    )
    assert "qnn.conv2d(%x, %w, -128, 0" in relay.gives(y, body, x=x, w=w.transpose(2, 3, 0, 1))


@pytest.mark.parametrize(("of_x", "of_w"), ZERO_POINTS)
def test_dense(relay, of_x, of_w):
    x, w = integers(np.uint8, 3, 7), integers(np.int8, 4, 7)
    inputs, x_zero, w_zero = zero_points(of_x, of_w)
    y = (x.astype(np.int32) - x_zero) @ (w.T.astype(np.int32) - w_zero)
    body = f'qnn.dense(%x, %w, {of_x}, {of_w}, 0.1f, 0.2f, units=4, out_dtype="int32")'
    relay.gives(y, body, x=x, w=w, **inputs)


@pytest.mark.parametrize("counts_padding", [False, True])
def test_integer_averages_go_towards_zero(relay, counts_padding):
    x = integers(np.int8, 1, 2, 7, 6).astype(np.int32)

    def sums(of):
        return sum(met for _, met in windows(of, [3, 2], [2, 1], [1, 0, 1, 1], [1, 2]))

    y = sums(x) / (6 if counts_padding else sums(np.ones_like(x)))
    body = (
        "nn.avg_pool2d(%x, pool_size=[3, 2], strides=[2, 1], padding=[1, 0, 1, 1], "
        f"dilation=[1, 2], count_include_pad={counts_padding})"
    )
    relay.gives(y.astype(np.int32), body, x=x)
    relay.gives(x.mean((2, 3), keepdims=True).astype(np.int32), "nn.global_avg_pool2d(%x)", x=x)


LAYER = """def @main(%x: Tensor[(1, 6, 6, 3), float32], %w: Tensor[(3, 3, 3, 4), int8]) {
  %0 = qnn.quantize(%x, 0.02f, -1, out_dtype="int8");
  %1 = nn.pad(%0, -1f, pad_width=[[0, 0], [1, 1], [1, 1], [0, 0]]);
  %2 = qnn.conv2d(%1, %w, -1, 0, 0.02f, meta[relay.Constant][0], channels=4, kernel_size=[3, 3],
                  data_layout="NHWC", kernel_layout="HWIO", out_dtype="int32");
  %3 = nn.bias_add(%2, meta[relay.Constant][1], axis=3);
  %4 = qnn.requantize(%3, meta[relay.Constant][2], 0, 90f, -128, axis=3, out_dtype="int8");
  %5 = nn.max_pool2d(%4, pool_size=[2, 2], layout="NHWC");
  qnn.dequantize(%5, 0.1f, -128)
}"""


@pytest.mark.parametrize("flags", [[], ["--stand-ins"]])
def test_a_dump_without_its_scales_is_optimised(tenon, relay, write, flags):
    tenon("opt", write("in.relay", LAYER), "-o", "small.relay", "--strict", *flags)
    assert "qnn.conv2d(" in relay.written("small.relay")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('qnn.requantize(%x, 1f, 0, 2f, 0, rounding="EVEN")', 'unknown rounding "EVEN"'),
        ('qnn.requantize(%x, 1f, 0, 0f, 0, out_dtype="int8")', "the scale of the result is 0"),
        ('qnn.requantize(%x, 1f, 0, 2f, 0, out_dtype="float32")', "not a quantised type"),
        ("qnn.dequantize(%x, 1, 0)", "a scale must be float32"),
        ("qnn.dequantize(%x, stack((1f, 2f, 3f)), 0)", "does not fit axis 3"),
        ('qnn.conv2d(%x, %x, 0, 0, 1f, 1f, out_dtype="int16")', "only with 8 bits"),
        ("nn.avg_pool2d(%x, pool_size=[2, 2])", "would overflow"),
    ],
)
def test_refusals(relay, body, message):
    relay.refuses(message, body, x=integers(np.int8, 1, 2, 4, 4))
