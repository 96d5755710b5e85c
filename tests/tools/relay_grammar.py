"""What the parser of TVM 0.14 asks of a text, by its source. No package has that TVM any more."""

import re
import sys

import numpy as np

RESERVED = "let fn def if else type match extern free_var ref ref_read ref_write True False _"
WINDOW = "strides padding dilation out_layout"
CONV = f"{WINDOW} groups channels kernel_size data_layout kernel_layout out_dtype"
NORM = "axis epsilon center scale"
# For each pattern of op names: the count of operands, and the attributes; `!` marks a required one.
OPS = {
    "abs|negative|sign|exp|log|sqrt|erf|floor|ceil|a?(sin|cos|tan)h?|sigmoid|copy": (1, ""),
    "isnan|nn.relu|nn.batch_flatten|(logical|bitwise)_not": (1, ""),
    "add|subtract|multiply|divide|power|maximum|minimum|(floor_)?mod|(left|right)_shift": (2, ""),
    "(logical|bitwise)_(and|or|xor)|equal|(less|greater)(_equal)?|broadcast_to_like": (2, ""),
    "where": (3, ""),
    "mean|sum|max|min|prod": (1, "axis keepdims exclude"),
    "arg(max|min)": (1, "axis keepdims exclude select_last_index"),
    "cast": (1, "dtype!"),
    "clip": (1, "a_min! a_max!"),
    "reshape": (1, "newshape! allowzero"),
    "transpose": (1, "axes!"),
    "expand_dims": (1, "axis! num_newaxis"),
    "squeeze|concatenate|nn.(log_)?softmax": (1, "axis"),
    "split": (1, "indices_or_sections! axis"),
    "take": (2, "batch_dims axis mode"),
    "one_hot": (3, "depth axis dtype"),
    "strided_slice": (1, "begin! end! strides! axes! slice_mode"),
    "full|broadcast_to": (1, "shape! dtype"),
    "shape_of": (1, "dtype"),
    "tile": (1, "reps!"),
    "nn.pad": (2, "pad_width! pad_mode"),
    "nn.leaky_relu": (1, "alpha"),
    "nn.(bias_add|prelu)": (2, "axis"),
    "nn.dense": (2, "units! out_dtype"),
    "qnn.dense": (6, "units! out_dtype"),
    "nn.batch_matmul": (2, "out_dtype transpose_a transpose_b"),
    "nn.conv[123]d": (2, CONV),
    "qnn.conv2d": (6, CONV),
    "nn.conv[123]d_transpose": (2, f"{CONV} output_padding"),
    "nn.max_pool[123]d": (1, f"{WINDOW} pool_size! layout ceil_mode"),
    "nn.avg_pool[123]d": (1, f"{WINDOW} pool_size! layout ceil_mode count_include_pad"),
    "nn.global_(max|avg)_pool2d": (1, "layout out_layout"),
    "nn.adaptive_(max|avg)_pool[123]d": (1, "output_size layout out_layout"),
    "nn.batch_norm": (5, NORM),
    "nn.(layer|instance)_norm": (3, NORM),
    "nn.lrn": (1, "size axis bias alpha beta"),
    "image.resize[123]d": (
        1,
        "size roi layout method coordinate_transformation_mode rounding_method cubic_alpha "
        "cubic_exclude extrapolation_value out_dtype",
    ),
}


def check_number(digits, kind, width):
    if kind == "f":
        size = float(digits)
        assert size <= float(np.finfo(f"float{width or 32}").max), digits
        assert size == 0 or size >= sys.float_info.min, digits
    else:
        assert int(digits) < 2**63, digits


def check_call(op, arguments):
    signatures = [signature for name, signature in OPS.items() if re.fullmatch(name, op)]
    assert signatures, f"TVM has no {op}"
    count, attributes = signatures[0]
    while "[" in arguments:
        arguments = re.sub(r"\[[^][]*\]", "", arguments)
    items = arguments.split(", ")
    given = {item.split("=")[0] for item in items if "=" in item}
    assert len(items) - len(given) == count, f"{op}({arguments})"
    required = set(re.findall(r"(\w+)!", attributes))
    assert required <= given <= set(re.findall(r"\w+", attributes)), f"{op}({arguments})"


def check_parses(text):
    """Asserts that a text as Tenon lays it out has only names, numbers and calls that TVM reads."""
    header, signature, *body = re.sub(r" /\*.*?\*/", "", text.split("#[metadata]")[0]).splitlines()
    assert header == '#[version = "0.0.5"]'
    names = re.findall(r"%(\S*): ", signature)
    assert len(set(names)) == len(names)
    for name in names:
        assert re.fullmatch(r"(?!inff)[A-Za-z_][A-Za-z0-9_/]*", name), name
        assert name not in RESERVED.split()
    assert not re.search(r"(: |-> )bfloat16", signature)
    for number, line in enumerate(body):
        assert not re.search(r"\b(nanf|inff\d|inf\b)", line), line
        for literal in re.findall(r"(?<![\w%.\"])(\d[\d.e+-]*)([fi]?)(\d*)", line):
            check_number(*literal)
        if bound := re.match(r"  %(\d+) = ", line):
            assert int(bound[1]) == number
        if call := re.fullmatch(r"  (?:%\d+ = )?([a-z][\w.]*)\((.*)\);?", line):
            check_call(*call.groups())
