"""Models as ONNX's own helpers make them, and text as editors save it."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

WEIGHTS = np.array([0, 3, 0], np.float32)
NAMES = ["x", "größe 重み", 'a "b" \\ <c>', "/layer.0/x:0", "../1", "line\nbreak", "%s {} #"]


def adding_model(x="x", shape=(3,), weights=None, sparse=None):
    """y = -(-x) + w, with unnamed nodes in reverse order and an import that nothing uses."""
    nodes = [
        helper.make_node("Add", [x + "b", "w"], [x + "y"]),
        helper.make_node("Neg", [x + "a"], [x + "b"]),
        helper.make_node("Neg", [x], [x + "a"]),
    ]
    ports = [[helper.make_tensor_value_info(n, TensorProto.FLOAT, shape)] for n in (x, x + "y")]
    graph = helper.make_graph(nodes, "g", *ports)
    if sparse:
        graph.sparse_initializer.append(sparse)
    else:
        graph.initializer.append(weights or numpy_helper.from_array(WEIGHTS, "w"))
    imports = [helper.make_opsetid("", 13), helper.make_opsetid("com.example", 3)]
    return helper.make_model(graph, opset_imports=imports)


@pytest.fixture
def check_adds(tenon, tmp_path):
    """Optimises m.onnx into each ONNX format, and runs the result on float64 in Fortran order."""

    def check(x="x", shape=(3,)):
        values = np.asfortranarray(np.arange(np.prod(shape), dtype=np.float64).reshape(shape))
        np.savez_compressed(tmp_path / "in.npz", **{x: values})
        for output in ("out.onnx", "out.onnxtxt"):
            tenon("opt", "m.onnx", "-o", output, "--inputs", "in.npz", "--strict")
            assert "Neg" not in tenon("show", output).stdout
            note = tenon("run", output, "--inputs", "in.npz", "-o", "out.npz").stderr
            assert "converted from float64 to float32" in note
            np.testing.assert_array_equal(np.load(tmp_path / "out.npz")[x + "y"], values + WEIGHTS)

    return check


@pytest.mark.parametrize("name", NAMES)
def test_names_with_any_characters(check_adds, tmp_path, name):
    onnx.save(adding_model(name), str(tmp_path / "m.onnx"))
    check_adds(name)


@pytest.mark.parametrize("name", ["line\nbreak (", "\x1b[2J", "zero\0"])
def test_control_characters_in_names(tenon, tmp_path, name):
    model = adding_model(name)
    model.graph.name = name
    onnx.save(model, str(tmp_path / "m.onnx"))
    done = tenon("opt", "m.onnx", "-o", "out.relay", "--trace")
    assert (done.stdout + done.stderr).count(" = Neg(") == 2
    tenon("run", "out.relay")
    np.savez(tmp_path / "none.npz")
    message = tenon("run", "m.onnx", "--inputs", "none.npz", status=2).stderr
    assert name.replace("\x1b", "?").replace("\0", "?") + "'" in message


def test_showing_a_sparse_tensor_does_not_copy_it(tenon, tmp_path):
    values = helper.make_tensor("w", TensorProto.FLOAT, [1], [3])
    indices = helper.make_tensor("", TensorProto.INT64, [1], [1])
    sparse = helper.make_sparse_tensor(values, indices, [300_000_000])
    onnx.save(adding_model(shape=(1,), sparse=sparse), str(tmp_path / "m.onnx"))
    assert "float[300000000] w = {...}" in tenon("show", "m.onnx").stdout


@pytest.mark.parametrize(
    ("declared", "given"), [(None, (2, 3)), (None, ()), ((0, 3), (0, 3)), ((None, 3), (0, 3))]
)
def test_unknown_ranks_scalars_and_empty_tensors(check_adds, tmp_path, declared, given):
    onnx.save(adding_model(shape=declared), str(tmp_path / "m.onnx"))
    check_adds(shape=given)


@pytest.mark.parametrize("storage", ["typed", "sparse", "one file", "a file each"])
def test_each_way_to_store_weights(check_adds, tmp_path, storage):
    values = helper.make_tensor("w", TensorProto.FLOAT, [1], [3])
    indices = helper.make_tensor("", TensorProto.INT64, [1], [1])
    model = adding_model(
        weights=storage == "typed" and helper.make_tensor("w", TensorProto.FLOAT, [3], WEIGHTS),
        sparse=storage == "sparse" and helper.make_sparse_tensor(values, indices, [3]),
    )
    onnx.save(
        model,
        str(tmp_path / "m.onnx"),
        save_as_external_data="file" in storage,
        all_tensors_to_one_file=storage == "one file",
        size_threshold=0,
    )
    check_adds()


def test_text_as_windows_saves_it(tenon, write):
    texts = {
        "m.onnxtxt": "g (float[2] x) => (float[2] y) {  # größe\n  a = Abs(x)\n  y = Abs(a)\n}",
        "m.relay": "def @main(%x: Tensor[(2), float32]) {\n  %0 = abs(%x);\n  abs(%0)\n}",
        "r.yaml": "format: 1\nrules:\n- name: R\n  match: >\n    Abs(Abs(x))\n  rewrite: Abs(x)",
    }
    for name, text in texts.items():
        write(name, "\ufeff\r\n" + text.replace("\n", " \r\n"))
    for model in ("m.onnxtxt", "m.relay"):
        tenon("opt", model, "-o", "out.onnx", "--rules", "r.yaml", "--strict")
        assert tenon("show", "out.onnx").stdout.count("= Abs") == 1


def test_a_cut_where_the_rank_is_unknown(tenon, write):
    text = "g (float[N,4] x) => (y) <float[4] r> { r = Squeeze(x)  s = Squeeze(x)  y = Add(r, s) }"
    done = tenon("extract", write("m.onnxtxt", text), "-o", "o.onnx", "--to", "r", "--to", "s")
    assert "the rank of 's' is not known" in done.stderr
    assert "(float[?] r, float[] s)" in tenon("show", "o.onnx").stdout
