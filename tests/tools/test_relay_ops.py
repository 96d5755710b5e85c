"""Relay's ops against NumPy, by TVM's definitions. Each case is also written and read again."""

import numpy as np
import pytest
from relay_cases import convolve, floats, integers

X = floats(2, 4, 3, 5)


def blocked(x, block):
    n, c, h, w = x.shape
    return x.reshape(n, c // block, block, h, w).transpose(0, 1, 3, 4, 2)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (", 1.5f", {"constant_values": 1.5}),
        (", -3", {"constant_values": -3}),
        (", pad_value=2f", {"constant_values": 2}),
        ("", {}),
        (', 0f, pad_mode="edge"', {"mode": "edge"}),
        (', 0f, pad_mode="reflect"', {"mode": "reflect"}),
    ],
)
def test_pad(relay, arguments, options):
    widths = [[0, 0], [1, 0], [2, 1], [0, 3]]
    body = f"nn.pad(%x{arguments}, pad_width={widths})"
    assert "nn.pad(" in relay.gives(np.pad(X, widths, **options), body, x=X)


def test_pad_crops_casts_and_mirrors(relay):
    x = integers(np.int8, 4)
    expected = np.pad(x[1:], (0, 2), constant_values=-128)
    relay.gives(expected, "nn.pad(%x, -128f, pad_width=[[-1, 2]])", x=x)
    relay.gives(np.pad(x, 1, "symmetric"), "nn.mirror_pad(%x, pad_width=[[1, 1]])", x=x)
    body = 'nn.mirror_pad(%x, mode="REFLECT", pad_width=[[2, 2]])'
    relay.gives(np.pad(x, 2, "reflect"), body, x=x)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_convolution(relay, rank):
    x, w = floats(2, 4, *[6, 7, 5][:rank]), floats(6, 2, *[2, 3, 1][:rank])
    strides, dilation = [2, 1, 2][:rank], [2, 1, 1][:rank]
    padding = [1, 0, 2, 1, 0, 1][: 2 * rank]
    y = convolve(x, w, strides, padding, dilation, 2)
    call = f"nn.conv{rank}d(%x, %w, {strides=}, {padding=}, {dilation=}, groups=2"
    relay.gives(y, call + ")", x=x, w=w)
    axes = "DHW"[-rank:]
    layouts = f'data_layout="N{axes}C", kernel_layout="{axes}IO"'
    x, w, y = np.moveaxis(x, 1, -1), np.moveaxis(w, (0, 1), (-1, -2)), np.moveaxis(y, 1, -1)
    text = relay.gives(y, f"{call}, {layouts})", x=x, w=w)
    assert layouts in text
    assert " transpose(" not in text


def convolve_transposed(x, w, strides, padding, extra, groups):
    """Spreads the data out, and convolves it with the flipped kernel."""
    rank, kernel = len(strides), np.array(w.shape[2:])
    spread = np.zeros((*x.shape[:2], *((np.array(x.shape[2:]) - 1) * strides + 1)), x.dtype)
    spread[:, :, *(slice(None, None, stride) for stride in strides)] = x
    w = np.concatenate([part.swapaxes(0, 1) for part in np.split(w, groups)])
    border = [*(kernel - 1 - padding[:rank]), *(kernel - 1 - padding[rank:] + extra)]
    flipped = np.flip(w, tuple(range(2, 2 + rank)))
    return convolve(spread, flipped, [1] * rank, border, [1] * rank, groups)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_transposed_convolution(relay, rank):
    x, w = floats(2, 4, *[3, 4, 2][:rank]), floats(4, 3, *[3, 2, 2][:rank])
    strides, extra, padding = [2, 3, 1][:rank], [1, 2, 0][:rank], [1, 0, 0, 1, 1, 0][: 2 * rank]
    body = (
        f"nn.conv{rank}d_transpose(%x, %w, channels=6, groups=2, {strides=}, {padding=}, "
        f"output_padding={extra})"
    )
    text = relay.gives(convolve_transposed(x, w, strides, padding, extra, 2), body, x=x, w=w)
    assert "channels=6" in text


@pytest.mark.parametrize(("header", "kernel"), [("", "HWOI"), ("v0.0.4", "HWIO")])
def test_transposed_kernel_layout_by_version(relay, header, kernel):
    w = floats(4, 4, 2, 2)
    y = convolve_transposed(X, w, [1, 1], [0] * 4, [0, 0], 1).transpose(0, 2, 3, 1)
    body = f'nn.conv2d_transpose(%x, %w, data_layout="NHWC", kernel_layout="{kernel}")'
    text = relay.gives(y, body, header, x=X.transpose(0, 2, 3, 1), w=w.transpose(2, 3, 1, 0))
    assert 'data_layout="NHWC", kernel_layout="HWOI"' in text


def standardised(x, axes, epsilon):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("axis", [-1, 1])
def test_layer_norm_takes_one_axis(relay, axis, dtype):
    x = X.astype(dtype)
    g, b = (floats(x.shape[axis], seed=seed).astype(dtype) for seed in (1, 2))
    y = standardised(np.moveaxis(x, axis, -1), -1, 0.1)
    call = f"nn.layer_norm(%x, %g, %b, {axis=}, epsilon=0.1f"
    text = relay.gives(np.moveaxis(y * g + b, -1, axis), call + ")", x=x, g=g, b=b)
    assert dtype != np.float32 or "nn.layer_norm(" in text
    relay.gives(np.moveaxis(y, -1, axis), call + ", center=False, scale=False)", x=x, g=g, b=b)


def test_a_layer_norm_of_float16_can_be_written_once_it_is_fused(tenon, relay):
    x, g = X.astype(np.float16), floats(5).astype(np.float16)
    relay.gives(standardised(x, -1, 1e-5) * g + g, "nn.layer_norm(%x, %g, %g)", x=x, g=g)
    tenon("opt", "in.relay", "-o", "small.relay", "--strict")
    assert "nn.layer_norm(" in relay.written("small.relay")


def test_instance_norm(relay):
    g, b = floats(5), floats(5, seed=1)
    y = standardised(X, (1, 2), 1e-5) * g + b
    relay.gives(y, "nn.instance_norm(%x, %g, %b, axis=3)", x=X, g=g, b=b)


@pytest.mark.parametrize(
    ("given", "size", "axis", "bias", "alpha", "beta"),
    [
        ("", 5, 1, 2, 1e-4, 0.75),
        (", size=3, axis=3, bias=1f, alpha=0.5f, beta=0.25f", 3, 3, 1, 0.5, 0.25),
    ],
)
def test_lrn(relay, given, size, axis, bias, alpha, beta):
    x = 10 * X
    squares = np.pad(x * x, [(size // 2,) * 2 if i == axis else (0, 0) for i in range(4)])
    sums = np.lib.stride_tricks.sliding_window_view(squares, size, axis).sum(-1)
    relay.gives(x / (bias + alpha * sums / size) ** beta, f"nn.lrn(%x{given})", x=x)


def interpolated(x, axis, size, is_linear, coordinates):
    n, i = x.shape[axis], np.arange(size)
    at = {
        "asymmetric": i * n / size,
        "align_corners": i * (n - 1) / (size - 1),
        "half_pixel": (i + 0.5) * n / size - 0.5,
    }[coordinates].clip(0, n - 1)
    if not is_linear:
        return x.take((at + 0.5 * (coordinates == "align_corners")).astype(int), axis)
    return np.apply_along_axis(lambda line: np.interp(at, range(n), line), axis, x).astype(x.dtype)


@pytest.mark.parametrize("method", ["nearest_neighbor", "bilinear"])
@pytest.mark.parametrize("aligns", [False, True])
def test_upsampling(relay, method, aligns):
    y = X
    for axis, size in ((1, 8), (2, 4)):  # 3 * 1.5 goes to the even neighbour
        coordinates = "align_corners" if aligns else "asymmetric"
        y = interpolated(y, axis, size, method == "bilinear", coordinates)
    body = (
        f'nn.upsampling(%x, scale_h=2f, scale_w=1.5f, layout="NHWC", method="{method}", '
        f"align_corners={aligns})"
    )
    assert 'layout="NHWC"' in relay.gives(y, body, x=X)


def test_resizing_one_and_three_axes(relay):
    relay.gives(
        interpolated(X[0], 2, 8, True, "half_pixel"), "image.resize1d(%x, size=[8])", x=X[0]
    )
    y = X[None]
    for axis, size in ((2, 8), (3, 9), (4, 5)):
        y = interpolated(y, axis, size, True, "half_pixel")
    relay.gives(y, "image.resize3d(%x, size=[8, 9, 5])", x=X[None])
    body = 'nn.upsampling3d(%x, scale_d=2f, scale_h=3f, scale_w=1f, method="trilinear")'
    relay.gives(y, body, x=X[None])


W = floats(4, 6, 1, 2)


@pytest.mark.parametrize(
    ("source", "target", "x", "y"),
    [
        ("NCHW", "NHWC", X, X.transpose(0, 2, 3, 1)),
        ("NCHW", "NCHW4c", X, blocked(X, 4)),
        ("NCHW2c", "NHWC", blocked(X, 2), X.transpose(0, 2, 3, 1)),
        ("NCHW4c", "NCHW2c", blocked(X, 4), blocked(X, 2)),
        ("OIHW", "OIHW3i2o", W, W.reshape(2, 2, 2, 3, 1, 2).transpose(0, 2, 4, 5, 3, 1)),
    ],
)
def test_layout_transform(relay, source, target, x, y):
    relay.gives(y, f'layout_transform(%x, src_layout="{source}", dst_layout="{target}")', x=x)


@pytest.mark.parametrize(("kind", "groups"), [("conv2d", 1), ("depthwise_conv2d", 4)])
def test_convolution_between_layout_transforms(relay, kind, groups):
    w, kernel = floats(4, 4 // groups, 2, 2), "OIHW4i2o" if groups == 1 else "OIHW1i2o"
    body = f"""%0 = layout_transform(%x, src_layout="NCHW", dst_layout="NCHW4c");
      %1 = layout_transform(%w, src_layout="OIHW", dst_layout="{kernel}");
      %2 = nn.contrib_{kind}_NCHWc(%0, %1, {groups=}, channels=4, kernel_size=[2, 2],
                                   data_layout="NCHW4c", kernel_layout="{kernel}",
                                   out_layout="NCHW2c");
      layout_transform(%2, src_layout="NCHW2c", dst_layout="NCHW")"""
    relay.gives(convolve(X, w, [1, 1], [0] * 4, [1, 1], groups), body, x=X, w=w)


def test_matmul(relay):
    a, b = floats(3, 2), floats(3, 3)
    relay.gives(a.T @ b, "nn.matmul(%a, %b, units=None, transpose_a=True)", a=a, b=b)
    relay.gives(a.T @ b.T, "nn.matmul(%t, %b, units=3, transpose_b=True)", t=a.T.copy(), b=b)


@pytest.mark.parametrize(
    "op", ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
)
def test_comparisons(relay, op):
    a = np.float32([-1, 0, 2, np.nan])
    relay.gives(getattr(np, op)(a[:, None], a), f"{op}(%a, %b)", a=a[:, None], b=a)


@pytest.mark.parametrize("op", ["logical_and", "logical_or", "logical_xor"])
def test_logic(relay, op):
    a, b = X > 0, X[0] < 0.5
    relay.gives(getattr(np, op)(a, ~b), f"{op}(%a, logical_not(%b))", a=a, b=b)


@pytest.mark.parametrize("op", ["asin", "acos", "sinh", "cosh", "asinh", "acosh", "atanh", "isnan"])
def test_unary(relay, op):
    x = np.float32([0.3, 0.9]) + (op == "acosh")
    relay.gives(getattr(np, "arc" + op[1:] if op[0] == "a" else op)(x), f"{op}(%x)", x=x)


def test_where(relay):
    c, a = np.int32([0, 7]), floats(2, 2)
    relay.gives(np.where(c, a, np.float32(3)), "where(%c, %a, 3f)", c=c, a=a)
    relay.gives(np.where(c[:, None], a, -a), "where(%c, %a, negative(%a))", "v0.0.4", c=c, a=a)


@pytest.mark.parametrize(
    ("given", "axes", "options"),
    [
        ("axis=[-1], keepdims=True", (3,), {"keepdims": True}),
        ("axis=[1], exclude=True, unbiased=True", (0, 2, 3), {"ddof": 1}),
        ("axis=None", None, {}),
    ],
)
def test_variance(relay, given, axes, options):
    y = np.asarray(X.var(axes, **options))
    relay.gives(y, f"variance(%x, %m, {given})", x=X, m=X.mean(axes, keepdims=True))


def test_variance_is_about_the_mean_that_it_is_given(relay):
    relay.gives(((X - 1) ** 2).mean(0), "variance(%x, 1f, axis=[0])", x=X)


@pytest.mark.parametrize("op", ["argmax", "argmin"])
def test_arg_reductions(relay, op):
    x = X.round()

    def index(array, axis):
        return np.asarray(getattr(np, op)(array, axis), np.int32)

    relay.gives(index(x, 1), f"{op}(%x, axis=[1])", x=x)
    relay.gives(index(x, None), f"{op}(%x)", x=x)
    relay.gives(4 - index(x[..., ::-1], 3), f"{op}(%x, axis=[-1], select_last_index=True)", x=x)
    y = index(x.transpose(1, 3, 0, 2).reshape(4, 5, 6), 2)[None, :, None]
    relay.gives(y, f"{op}(%x, axis=[2, 0], keepdims=True)", x=x)


def test_other_reductions(relay):
    relay.gives(X.prod(1), "prod(%x, axis=[1])", x=X)
    relay.gives((X > 1).any(1), "any(%x, axis=[1])", x=X > 1)
    relay.gives((X < 1).all(1), "all(%x, axis=[1])", x=X < 1)


@pytest.mark.parametrize(
    ("body", "y"),
    [
        ('zeros(shape=[2, 3], dtype="int8")', np.zeros((2, 3), np.int8)),
        ('ones(shape=[], dtype="bool")', np.ones((), bool)),
        ("ones_like(%x)", np.ones_like(X)),
        ("full_like(%x, 7)", np.full_like(X, 7)),
        ("cast_like(%x, 1)", X.astype(np.int32)),
        ("tile(%x, reps=[2, 3])", np.tile(X, (2, 3))),
        ("tile(%x, reps=[2, 1, 1, 1, 2])", np.tile(X, (2, 1, 1, 1, 2))),
    ],
)
def test_filling(relay, body, y):
    relay.gives(y, body, x=X)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("nn.pad(%x, 0f, pad_width=[[1, 1]])", "two numbers for each of the 4 axes"),
        ('nn.pad(%x, 0f, pad_width=[[2, 0], [0, 0], [0, 0], [0, 0]], pad_mode="reflect")', "more"),
        ('nn.pad(%x, 0f, pad_width=[[-1, 1], [0, 0], [0, 0], [0, 0]], pad_mode="edge")', "crops"),
        ("nn.mirror_pad(%x, pad_width=[[0, 0], [2, 2], [0, 0], [0, 0]])", "a width of 1"),
        ("nn.lrn(%x, size=4)", "an odd size"),
        ("nn.upsampling(%x, scale_h=0f, scale_w=1f)", "cannot scale 3 by 0"),
        ('layout_transform(%x, src_layout="NCHW", dst_layout="NCHW3c")', "do not divide"),
        ('layout_transform(%x, src_layout="NCHH", dst_layout="NHHC")', "names an axis twice"),
        ("nn.conv2d_transpose(%x, %x)", "as IOHW the weight is [2,4,3,5]"),
        ("where(%x, %x, 1)", "the operands are float32 and int32"),
    ],
)
def test_refusals(relay, body, message):
    relay.refuses(message, body, x=X)


def test_round_keeps_infinities(relay):
    x = np.array([np.inf, -np.inf, 2.5, -0.49999997], np.float32)
    relay.gives(np.array([np.inf, -np.inf, 3, 0], np.float32), "round(%x)", x=x)


def test_clip_gives_the_lower_of_crossed_bounds(relay):
    relay.gives(np.full_like(X, 3), "clip(%x, a_min=3f, a_max=2f)", x=X)


@pytest.mark.parametrize(("window", "status"), [(1, 2), (2, 0)])
def test_ceil_mode_on_a_dynamic_axis_must_agree_at_every_size(tenon, write, window, status):
    pool = f"nn.max_pool1d(%x, pool_size=[{window}], strides=[2], ceil_mode=True)"
    source = write("m.relay", f"fn (%x: Tensor[(1, 1, ?), float32]) {{ {pool} }}")
    said = tenon("convert", source, "-o", "m.onnx", status=status).stderr
    assert ("may start in the padding" in said) == bool(status)
