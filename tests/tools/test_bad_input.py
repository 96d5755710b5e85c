"""Bad input is exit status 2, with a message that names the file, the place and the cause."""

import io
import pickle
import zipfile

import numpy as np
import pytest

MODEL = "g (float[2] x) => (float[2] y) { y = Neg(x) }"
RELAY = "def @main(%x: Tensor[(2), float32]) {\n  negative(%x)\n}"
RULES = "format: 1\nrules:\n- name: R\n  match: Neg(Neg(x))\n  rewrite: Identity(x)\n"
READERS = {
    "bad.onnx": "opt bad.onnx -o out.onnx",
    "bad.onnxtxt": "opt bad.onnxtxt -o out.onnx",
    "bad.relay": "opt bad.relay -o out.onnx",
    "bad.npz": "opt m.onnxtxt -o out.onnx --inputs bad.npz",
    "bad.yaml": "opt m.onnxtxt -o out.onnx --rules bad.yaml",
}


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def checkpoint():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({}, 2))
    return file.getvalue()


@pytest.fixture
def refusal(tenon, write, tmp_path):
    def read(name, content):
        write("m.onnxtxt", MODEL)
        write(name, content)
        message = tenon(*READERS[name].split(), status=2).stderr
        assert message.startswith(f"error: {name}:")
        assert not (tmp_path / "out.onnx").exists()
        return message

    return read


@pytest.mark.parametrize("name", READERS)
def test_every_reader_knows_other_files(refusal, name):
    assert "git lfs pull" in refusal(name, "version https://git-lfs.github.com/spec/v1\nsize 9\n")
    assert "PyTorch checkpoint" in refusal(name, pickle.dumps({}, 2))
    assert "web page" in refusal(name, "<!DOCTYPE html>\n<title>Sign in</title>")
    assert "numpy.savez" in refusal(name, saved(np.save, np.ones(2)))
    assert ("data.pkl" if name == "bad.npz" else "PyTorch") in refusal(name, checkpoint())


@pytest.mark.parametrize("name", READERS)
def test_every_reader_refuses_an_empty_or_truncated_file(refusal, tenon, write, tmp_path, name):
    tenon("convert", write("m.onnxtxt", MODEL), "m.onnx")
    whole = {
        "bad.onnx": (tmp_path / "m.onnx").read_bytes(),
        "bad.onnxtxt": MODEL,
        "bad.relay": RELAY,
        "bad.npz": saved(np.savez, x=np.ones(2, np.float32)),
        "bad.yaml": RULES,
    }[name]
    for length in (0, len(whole) // 2, len(whole) - 2):
        refusal(name, whole[:length])
    write(name, whole)
    tenon(*READERS[name].split())


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("{ [n] a = Neg(y)  y = Abs(a) }", "cycle"),
        ("{ [n] y = Add(x, z) }", "Add 'n': nothing defines its input 'z'"),
        ("{ y = Neg(x)  [n] y = Abs(x) }", "Abs 'n': 'y' is defined twice"),
        ("{ [n] y = Concat <axis = 1> (x, x) }", "Concat 'n': axis 1 is out of range for rank 1"),
        ("{ [n] y = Gather(x, two) }", "Gather 'n': index 2 is out of range for extent 2"),
        ("{ [n] y = Div(x, zero) }", "Div 'n': integer division by zero"),
        ("{ [n] y = Mod(x, zero) }", "Mod 'n': integer division by zero"),
        ("{ m = Sub(zero, two)  [n] y = ConstantOfShape(m) }", "no extent can be negative"),
        (
            "{ n = NonZero(x)  s = Constant <value_ints = [1099511627776, 1099511627776, 1, 1]> ()"
            " [n] y = Expand(n, s) }",
            "Expand 'n': the size of the shape",
        ),
        ("{ y = Constant <value = int64[3] {1, 2}> () }", "needs 3 values, but there are 2"),
        ('{ y = Constant <value = int64[3] ["location": "w.bin"]> () }', "'w.bin' cannot be read"),
    ],
)
def test_a_graph_that_makes_no_sense(refusal, graph, message):
    head = "g (int64[2] x) => (y) <int64[1] zero = {0}, int64[1] two = {2}> "
    assert message in refusal("bad.onnxtxt", head + graph)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("negative(%z)", "%z"),
        ("%0 = negative(%1); %1 = negative(%0); %1", "%1"),
        ("concatenate((%x, %x), axis=3)", "axis 3 is out of range"),
        ('take(%x, 2, axis=0, mode="fast")', "index 2 is out of range"),
        ("divide(%x, 0)", "integer division by zero"),
        ("reshape(%x, newshape=[-7])", "-7"),
    ],
)
def test_relay_text_that_makes_no_sense(refusal, body, message):
    text = f"def @main(%x: Tensor[(2), int32]) {{\n  {body}\n}}"
    found = refusal("bad.relay", text)
    assert found.startswith("error: bad.relay:2:")
    assert message in found.splitlines()[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RULES.replace("format: 1", "format: 2"), "1:9: format 2 needs a newer Tenon"),
        (RULES + "  match: Neg(x)\n", "6:3: the key 'match' is given twice"),
        (RULES + "  requires: rank(x) >\n", "6:22: expected"),
    ],
)
def test_a_rule_file_that_makes_no_sense(refusal, text, message):
    assert message in refusal("bad.yaml", text)


def test_a_pattern_on_the_command_line_is_cited(tenon, write):
    found = tenon("match", "Neg(x", write("m.onnxtxt", MODEL), status=2).stderr
    assert ":1:6: expected ',' or ')'" in found


@pytest.mark.parametrize(
    "arguments",
    [
        "run m.onnxtxt --inputs",
        "check m.onnxtxt m.onnxtxt --inputs",
        "opt m.onnxtxt -o out.onnx --inputs",
        "opt m.onnxtxt -o out.onnx --bind",
        "convert m.onnxtxt out.onnx --bind",
    ],
)
def test_arrays_that_do_not_fit_the_model(tenon, write, arguments):
    write("m.onnxtxt", MODEL)
    for arrays, message in [
        ({"z": np.ones(2)}, "the graph has no input 'z'"),
        ({"x": np.ones(3)}, "the input 'x' is float32[2], and cannot have the shape [3]"),
        ({"x": np.full(2, 1e300)}, "the input 'x' is float32, and the float64 values"),
    ]:
        name = write("bad.npz", saved(np.savez, **arrays))
        assert f"bad.npz: {message}" in tenon(*arguments.split(), name, status=2).stderr


@pytest.mark.parametrize(
    ("op", "message"), [("Div", "integer division by zero"), ("Gather", "index 9 is out of range")]
)
def test_values_that_an_op_cannot_take(tenon, write, op, message):
    model = write("m.onnxtxt", f"g (int64[2] x) => (y) {{ [n] y = {op}(x, x) }}")
    inputs = write("in.npz", saved(np.savez, x=np.array([0, 9])))
    found = tenon("run", model, "--inputs", inputs, status=2).stderr
    assert f"m.onnxtxt: {op} 'n': {message}" in found


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_a_rule_that_builds_a_node_without_a_required_attribute(tenon, write, op):
    rule = f"{{name: R, match: {op}(x), rewrite: root.op(x)}}"
    rules = write("r.yaml", f"format: 1\nrules:\n- {rule}")
    assert "kernel_shape" in tenon("fuzz", rules, "--cases", 20, status=1).stdout


@pytest.mark.parametrize(
    "words",
    [
        "opt m.onnxtxt -o",
        "opt m.onnxtxt --target",
        "opt m.onnxtxt --inputs",
        "convert m.onnxtxt o.onnx --bind",
        "run m.onnxtxt -o",
        "fuzz gemm --out",
    ],
)
def test_an_empty_value_is_refused(tenon, write, words):
    write("m.onnxtxt", MODEL)
    assert "is empty" in tenon(*words.split(), "", status=2).stderr


@pytest.mark.parametrize("name", ["fuzz", "prove"])
def test_a_file_is_no_folder_for_counterexamples(tenon, write, name):
    done = tenon(name, "gemm", "--out", write("m.onnxtxt", MODEL), status=2)
    assert "names a folder" in done.stderr


def test_run_loses_no_output_to_an_item_of_a_sequence(tenon, write):
    model = """g (float[3] x) => (seq(float[3]) y, float[3] "y.0")
    { y = SequenceConstruct(x)  "y.0" = Neg(x) }"""
    assert "output 'y.0'" in tenon("run", write("m.onnxtxt", model), status=2).stderr
