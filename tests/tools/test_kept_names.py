"""What Tenon does not understand keeps its names and its tensors, and shapes stay valid."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

HEADER = '<ir_version: 8, opset_import: ["" : 17, "acme" : 1]>'


@pytest.fixture
def parse(tenon, write, tmp_path):
    def model_of(text):
        tenon("convert", write("case.onnxtxt", HEADER + text), "case.onnx")
        return onnx.load(str(tmp_path / "case.onnx"))

    return model_of


@pytest.fixture
def optimise(tenon, tmp_path):
    def result_of(model, *flags):
        onnx.save(model, str(tmp_path / "in.onnx"))
        tenon("opt", "in.onnx", "-o", "out.onnx", *flags)
        result = onnx.load(str(tmp_path / "out.onnx"))
        onnx.checker.check_model(result, full_check=True)
        assert names(result.graph.input) == names(model.graph.input)
        assert names(result.graph.output) == names(model.graph.output)
        return result

    return result_of


def names(values):
    return [value.name for value in values]


def ops(graph):
    return [node.op_type for node in graph.node]


def producer(graph, name):
    return next(node for node in graph.node if name in node.output)


def weights(graph):
    return {tensor.name: numpy_helper.to_array(tensor).tolist() for tensor in graph.initializer}


def bodies(graph):
    return {a.name: a.g for node in graph.node for a in node.attribute if a.HasField("g")}


def annotate(graph, name, **parameters):
    annotation = graph.quantization_annotation.add(tensor_name=name)
    for key, value in parameters.items():
        annotation.quant_parameter_tensor_names.add(key=key, value=value)


def test_a_subgraph_keeps_its_interface_and_is_still_optimised(parse, optimise):
    model = parse("""g (float[2] x) => (float[2] y) {
        y = acme.Run <step = s (float[2] x) => (float[2] y) {
            a = Neg(x)  b = Neg(a)  y = Exp(b)
        }> (x)
    }""")
    step = bodies(optimise(model).graph)["step"]
    assert (names(step.input), names(step.output), ops(step)) == (["x"], ["y"], ["Exp"])


@pytest.mark.parametrize("use", ["z = Add(x, t)", "a = Neg(t) b = Neg(a) z = Add(x, b)"])
def test_an_outer_value_is_not_taken_for_the_input_that_hides_it(parse, optimise, use):
    model = parse(f"""g (float[2] x) => (float[2] y) {{
        t = Identity(x)
        y = acme.Run <step = s (float[2] x) => (float[2] z) {{ {use} }}> (x)
    }}""")
    graph = optimise(model).graph
    step = bodies(graph)["step"]
    inner, outer = producer(step, "z").input
    assert names(step.input) == [inner] == ["x"]
    assert list(producer(graph, outer).input) == list(producer(graph, "t").input) == ["x"]


def test_subgraphs_keep_their_constants_to_themselves(parse, optimise):
    model = parse("""g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> {
        m = Max(x, w)
        y = acme.Run <
          first = f (float[2] a) => (float[2] b) <float[2] u = {1, 2}> { b = Min(a, u) },
          second = s (float[2] c) => (float[2] d) <float[2] v = {3, 4}> { n = Neg(v) d = Min(c, n) }
        > (m)
    }""")
    graph = optimise(model).graph
    for part, wanted in zip(
        [graph, *bodies(graph).values()], [[1, 2], [1, 2], [-3, -4]], strict=True
    ):
        assert weights(part) == {part.node[0].input[1]: wanted}


def test_an_inlined_value_does_not_take_the_name_of_a_subgraphs_output(parse, optimise):
    model = parse("""g (float[2] x) => (float[2] y) <bool c = {1}> {
        m = If(c) <then_branch = t () => (float[2] r) { z = Exp(x) r = Sin(z) },
                   else_branch = e () => (float[2] q) { q = Abs(x) }>
        y = acme.Run <step = s (float[2] a) => (float[2] z) { z = Cos(a) }> (m)
    }""")
    graph = optimise(model).graph
    assert ops(graph) == ["Exp", "Sin", "Run"]
    assert names(bodies(graph)["step"].output) == ["z"]


def test_a_value_that_an_attribute_names_stays(parse, optimise):
    model = parse("""g (float[2] x) => (float[2] y) {
        loss = Exp(x)
        y = acme.Derivative <of = "loss"> (x)
    }""")
    assert producer(optimise(model).graph, "loss").op_type == "Exp"


def test_annotated_values_stay(parse, optimise):
    model = parse("""g (float[2] x) => (float[2] y)
        <float step = {0.5}, float same_step = {0.5}, float idle = {7}, float[2] w = {1, 2},
         float[2] twin = {1, 2}> {
        a = Max(x, twin)  b = Min(a, w)  n = Neg(b)  back = Neg(n)  t = Exp(back)  y = Identity(t)
    }""")
    for name, scale in {"n": "step", "back": "step", "t": "step", "w": "same_step"}.items():
        annotate(model.graph, name, SCALE_TENSOR=scale)
    graph = optimise(model).graph
    assert weights(graph) == {"step": 0.5, "same_step": 0.5, "w": [1, 2], "twin": [1, 2]}
    assert [producer(graph, name).op_type for name in ("n", "t")] == ["Neg", "Exp"]
    assert producer(graph, "t").input == ["back"]
    assert [node.input[1] for node in graph.node if node.op_type in ("Max", "Min")] == ["twin", "w"]


@pytest.mark.parametrize("condition", ["c", "yes"])
def test_an_annotation_in_a_branch(parse, optimise, condition):
    model = parse(f"""g (float[2] x, bool c) => (float[2] y)
        <bool yes = {{1}}, float outer = {{3}}> {{
        y = If({condition}) <
          then_branch = t () => (float[2] r) <float k = {{2}}> {{ step = Neg(k) r = Exp(x) }},
          else_branch = e () => (float[2] q) {{ q = Abs(x) }}>
    }}""")
    annotate(bodies(model.graph)["then_branch"], "r", SCALE_TENSOR="step", ZERO="outer")
    graph = optimise(model).graph
    assert weights(graph)["outer"] == 3
    if condition == "c":
        assert weights(bodies(graph)["then_branch"]) == {"step": -2}
    else:
        assert ops(graph) == ["Exp"]


def test_a_sharded_node_keeps_the_names_of_its_operands(parse, optimise):
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    model = parse("g (float[2] x) => (float[2] y) { t = Identity(x) u = Exp(t) y = Identity(u) }")
    specs = b"".join(field(2, field(1, name)) for name in (b"t", b"u"))
    model.graph.node[1].MergeFromString(field(10, field(1, b"mesh") + specs))
    node = producer(optimise(model).graph, "u")
    assert (node.op_type, node.input) == ("Exp", ["t"])
    assert specs in node.SerializeToString()


@pytest.fixture
def trained(parse):
    model = parse("""g (float[1,2] x) => (float[1,2] y)
        <float[2,2] w = {1, 2, 3, 4}, float two = {2}, float rate = {0.5}> {
        m = Mul(x, two)  h = MatMul(m, w)  n = Neg(h)  y = Neg(n)
    }""")
    step = [
        helper.make_node("Mul", ["n", "rate"], ["d"]),
        helper.make_node("Sub", ["w", "d"], ["v"]),
    ]
    training = model.training_info.add()
    training.algorithm.node.extend(step)
    training.algorithm.output.add(name="v")
    training.update_binding.add(key="w", value="v")
    return model


def test_training_finds_its_values_and_still_trains_the_model(trained, optimise):
    result = optimise(trained)
    assert result.training_info == trained.training_info
    assert weights(result.graph)["w"] == [[1, 2], [3, 4]]
    assert weights(result.graph)["rate"] == 0.5
    assert "n" in [node.output[0] for node in result.graph.node]
    assert any("w" in node.input for node in result.graph.node)


def test_training_is_not_carried_where_it_would_be_wrong(trained, tenon, tmp_path):
    onnx.save(trained, str(tmp_path / "in.onnx"))
    tenon("extract", "in.onnx", "-o", "part.onnx", "--to", "m")
    assert not onnx.load(str(tmp_path / "part.onnx")).training_info
    assert (
        "training_info" in tenon("opt", "in.onnx", "-o", "o.onnx", "--opset", 18, status=2).stderr
    )
    tenon("opt", "in.onnx", "-o", "o.onnxtxt")


def test_the_tensors_of_training_follow_the_model_to_another_folder(trained, tenon, tmp_path):
    moment = trained.training_info[0].algorithm.initializer.add(
        name="moment", data_type=onnx.TensorProto.FLOAT, dims=[2], data_location="EXTERNAL"
    )
    moment.external_data.add(key="location", value="moment.bin")
    np.array([5, 6], np.float32).tofile(tmp_path / "moment.bin")
    (tmp_path / "in.onnx").write_bytes(trained.SerializeToString())
    (tmp_path / "away").mkdir()
    tenon("convert", "in.onnx", "away/out.onnx")
    training = onnx.load(str(tmp_path / "away/out.onnx")).training_info[0]
    assert weights(training.algorithm) == {"moment": [5, 6]}


@pytest.mark.parametrize(
    ("output", "inner"), [("[-1,3]", ""), ("[5,3]", ""), ("[6]", ""), ("[2,3]", ", float[-1,3] r")]
)
def test_declared_shapes_agree_with_what_folding_reveals(parse, optimise, output, inner):
    model = parse(f"""g (float[6] x) => (float{output} y) <int32[2] extents = {{2, 3}}{inner}> {{
        shape = Cast <to = 7> (extents)  r = Reshape(x, shape)  y = Exp(r)
    }}""")
    graph = optimise(model).graph
    assert ops(graph) == ["Reshape", "Exp"]
    assert graph.output[0].type.tensor_type.shape.dim[1].dim_value == 3


@pytest.mark.parametrize("flags", [(), ("--shape", "x=2,6")])
def test_minus_one_in_an_input_and_in_a_branch(parse, optimise, flags):
    model = parse("""g (float[-1,6] x, bool c) => (float[-1,3] y) <int32[2] extents = {-1, 3}> {
        shape = Cast <to = 7> (extents)
        y = If(c) <then_branch = t () => (float[-1,3] a) { a = Reshape(x, shape) },
                   else_branch = e () => (float[-1,3] b) { n = Exp(x) b = Reshape(n, shape) }>
    }""")
    assert "dim_value: -1" not in str(optimise(model, *flags).graph)
