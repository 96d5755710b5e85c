"""The flags that change a model's inputs and outputs, and what the result declares."""

import numpy as np
import onnx
import pytest

TWO = """g (float[1,4] x) => (float[1,4] y, float[1,4] z) <float[1,4] t> {
  t = Tanh(x)  y = Relu(t)  z = Exp(t) }"""


def extents(value):
    return [axis.dim_param or axis.dim_value for axis in value.type.tensor_type.shape.dim]


@pytest.fixture
def optimised(tenon, write, tmp_path):
    def run(text, *flags):
        header = '<ir_version: 8, opset_import: ["": 17]> '
        tenon("opt", write("m.onnxtxt", header + text), "-o", "out.onnx", "--strict", *flags)
        model = onnx.load(tmp_path / "out.onnx")
        onnx.checker.check_model(model, full_check=True)
        return model.graph

    return run


@pytest.mark.parametrize(("given", "shape"), [("8,4", [8, 4]), ("N, 5", ["N", 5])])
def test_a_static_shape_is_replaced_everywhere(optimised, given, shape):
    graph = optimised(TWO, "--shape", f"x={given}")
    assert [extents(v) for v in [*graph.input, *graph.value_info, *graph.output]] == [shape] * 4


def test_an_axis_stays_dynamic(optimised):
    graph = optimised("g (float[N,H] x) => (float[N,H] y) { y = Relu(x) }", "--shape", "x=?,3")
    assert extents(graph.input[0]) == extents(graph.output[0]) == ["N", 3]


def test_a_size_that_is_built_in_cannot_be_freed(tenon, write):
    text = "g (float[1,4] x) => (y) <int64[2] s = {2, 2}> { y = Reshape(x, s) }"
    done = tenon("opt", write("m.onnxtxt", text), "--shape", "x=N,4", status=2)
    assert "the axis 'N' cannot be dynamic" in done.stderr


def test_outputs_are_dropped_and_names_changed(optimised):
    graph = optimised(TWO, "--drop-output", "z", "--rename", "x=t", "--rename", "y=x")
    assert [node.op_type for node in graph.node] == ["Tanh", "Relu"]
    assert [value.name for value in [*graph.input, *graph.output]] == ["t", "x"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rename y=z", "would both be called 'z'"),
        ("--rename w=v", "no input or output 'w'"),
        ("--rename y", "OLD=NEW"),
        ("--drop-output y --drop-output z", "no output would be left"),
    ],
)
def test_bad_names_are_refused(tenon, write, flags, message):
    assert message in tenon("opt", write("m.onnxtxt", TWO), *flags.split(), status=2).stderr


def test_inner_shapes_are_declared_unless_a_name_is_in_doubt(optimised):
    graph = optimised("g (float[N,4] x) => (float[4,N] y) { t = Tanh(x) y = Transpose(t) }")
    assert [extents(value) for value in graph.value_info] == [["N", 4]]
    graph = optimised("g (float[N,N] x) => (float[N,N] y) { t = Tanh(x) y = Transpose(t) }")
    assert [extents(value) for value in graph.value_info] == [[0, 0]]


def test_a_weight_and_its_transpose_become_one(tenon, write, tmp_path):
    text = """g (int64[N] ids) => (float[N,300] y)
    <float[300,40] e = {...}, float[40,300] w = {...}> {
        h = Gather(e, ids)  y = MatMul(h, w) }"""
    tenon("convert", write("m.onnxtxt", text), "--stand-ins", "-o", "m.onnx")
    model = onnx.load(tmp_path / "m.onnx")
    table, weight = model.graph.initializer
    flipped = np.array(onnx.numpy_helper.to_array(table).T)
    for change, count in [(0, 1), (1, 2)]:
        flipped[17, 123] += change
        weight.CopyFrom(onnx.numpy_helper.from_array(flipped, "w"))
        onnx.save(model, tmp_path / "m.onnx")
        tenon("opt", "m.onnx", "-o", "out.onnx", "--strict")
        assert len(onnx.load(tmp_path / "out.onnx").graph.initializer) == count


def test_an_output_that_is_an_input_cannot_be_sliced(tenon, write):
    model = write("m.onnxtxt", "g (float[3] x) => (float[3] x) {}")
    assert "an input too" in tenon("opt", model, "--slice", "x[:2]", status=2).stderr
