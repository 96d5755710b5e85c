import json
import os
import signal
import sys
import threading

import numpy as np
import onnx
import onnx.parser
import pytest

import tenon

X = np.array([[-1, 0, 2], [3, -4, 5]], np.float32)
HEADER = '<ir_version: 8, opset_import: ["" : 17]>'


def parse(text):
    return onnx.parser.parse_model(HEADER + text)


def chain(scale=2.0):
    return parse(f"""g (float[N,3] x) => (float[N,3] y) <float s = {{{scale}}}> {{
        a = Identity(x)  b = Mul(a, s)  c = Relu(b)  y = Neg(c) }}""")


def pack(match, rewrite):
    return f"""
        format: 1
        pack: mine
        rules:
          - name: Mine
            match: {match}
            rewrite: {rewrite}
    """


def ops(result):
    return [node.op_type for node in result.to_onnx().graph.node]


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "modèle.onnx"
    path.write_bytes(chain().SerializeToString())
    return path


def test_every_form_of_model_gives_what_the_command_does(shell, build, path, tmp_path):
    out, report = tmp_path / "out.onnx", tmp_path / "report.json"
    shell(build / "tenon", "opt", path, "-o", out, "--report", report)
    for model in [path, str(path), path.read_bytes(), chain()]:
        result = tenon.optimize(model)
        assert result.model == out.read_bytes()
        own = dict.fromkeys(["seconds", "model", "output"])
        assert result.report | own == json.loads(report.read_text()) | own
    assert "Identity" not in ops(result)
    assert "whole model  passed" in str(result)


def test_output_is_written_in_its_format(tmp_path):
    result = tenon.optimize(chain(), tmp_path / "out.onnxtxt")
    assert "Relu" in result.model.read_text()
    np.testing.assert_array_equal(tenon.run(result.model, {"x": X})["y"], -np.maximum(2 * X, 0))


def test_reports_as_web_pages(tmp_path):
    rule = pack("Neg(Relu(x))", "Min(Neg(x), 0)")
    tenon.optimize(chain(), rules=rule, html=tmp_path / "opt.html")
    tenon.fuzz(rule, cases=5, html=tmp_path / "fuzz.html")
    assert all("Mine" in (tmp_path / name).read_text() for name in ["opt.html", "fuzz.html"])


def test_rules_are_packs_paths_or_text(tmp_path):
    text = pack("Neg(Relu(x))", "Min(Neg(x), 0)")
    (tmp_path / "mine.yaml").write_text(text)
    for mine in [text, tmp_path / "mine.yaml"]:
        assert ops(tenon.optimize(chain(), rules=["no-ops", mine])) == ["Mul", "Neg", "Min"]
    assert "Relu" in ops(tenon.optimize(chain(), rules=text, disable="Mine"))


def test_the_interface_can_be_changed():
    model = tenon.optimize(chain(), shapes={"x": (2, 3)}, opset=18).to_onnx()
    assert model.graph.input[0].type.tensor_type.shape.dim[0].dim_value == 2
    assert model.opset_import[0].version == 18
    bound = tenon.optimize(chain(), bind={"x": X}).model
    np.testing.assert_array_equal(tenon.run(bound)["y"], -np.maximum(2 * X, 0))


def test_a_rejected_rewrite_warns_and_under_strict_raises():
    wrong = pack("Relu(x)", "Abs(x)")
    with pytest.warns(UserWarning, match="Mine at .* was rejected") as warnings:
        assert "Relu" in ops(tenon.optimize(chain(), rules=wrong))
    assert warnings[0].filename == __file__
    with pytest.warns(UserWarning), pytest.raises(tenon.OptimizeError, match="strict") as raised:
        tenon.optimize(chain(), rules=wrong, strict=True)
    assert raised.value.report["rewrites"]["rejected"] == 1


def test_constants_without_data_warn(tmp_path):
    text = "fn (%x: float32) { add(%x, meta[relay.Constant][0] /* ty=float32 */) }"
    (tmp_path / "m.relay").write_text(text)
    with pytest.warns(UserWarning, match="no data is given for 1 constant"):
        tenon.optimize(tmp_path / "m.relay")


def test_a_rewrite_that_fails_the_final_check_is_rejected(tmp_path):
    # The rule is wrong only at a value that nothing but the given inputs leads to.
    rule = pack("Abs(x)", "Where(Equal(Mul(x, x), 152399025), 0, Max(x, Neg(x)))")
    model = parse("g (int64[1] x) => (int64[1] y) { y = Abs(x) }")
    with (
        pytest.warns(UserWarning, match="whole model fails"),
        pytest.raises(tenon.OptimizeError) as raised,
    ):
        tenon.optimize(model, tmp_path / "out.onnx", rules=rule, inputs={"x": [12345]}, strict=True)
    assert raised.value.report["end_to_end"] == "passed"
    assert raised.value.report["rewrites"]["rejected"] == 1


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        (["--rules", "defualt"], {"rules": "defualt"}),
        (["--keep", "bb"], {"keep": "bb"}),
        (["--shape", "x=2,4,1"], {"shapes": {"x": [2, 4, 1]}}),
    ],
)
def test_errors_have_the_messages_of_the_command(shell, build, path, flags, keywords):
    printed = shell(build / "tenon", "opt", path, "-o", path, *flags, status=2)
    with pytest.raises(tenon.Error) as raised:
        tenon.optimize(path, **keywords)
    assert printed == f"error: {raised.value}\n"


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: tenon.optimize(b"no model"), tenon.Error, "<model>"),
        (lambda: tenon.optimize(os.fsdecode(b"\xff.onnx")), tenon.Error, r"\\xff\.onnx"),
        (lambda: tenon.optimize(3), TypeError, "not int"),
        (lambda: tenon.optimize(chain(), seed=-1), TypeError, "seed cannot be -1"),
        (
            lambda: tenon.optimize(chain(), shapes={"x": [-1, 3]}),
            tenon.Error,
            "cannot have the shape",
        ),
        (lambda: tenon.optimize(chain(), rules=pack("Rlu(x)", "x")), tenon.Error, "<rules>:6:"),
        (lambda: tenon.run(chain()), tenon.Error, "'x'"),
        (lambda: tenon.run(chain(), {"x": [None]}), tenon.Error, "'x': it holds Python objects"),
        (lambda: tenon.match("Relu(", chain()), tenon.Error, "pattern:1:"),
        (lambda: tenon.check(chain(), chain(), tolerance=-1), tenon.Error, "a tolerance is"),
        (lambda: tenon.set_threads(10**6), tenon.Error, "number of threads"),
        (lambda: tenon.fuzz(cases=0), tenon.Error, "number of cases"),
    ],
)
def test_bad_input(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


@pytest.mark.parametrize("x", [X, np.asfortranarray(X), X.astype(">f4"), X[::-1, ::-1], X[:0]])
def test_run_reads_arrays_of_any_layout(x):
    y = tenon.run(chain(), {"x": x})["y"]
    assert y.dtype == np.float32
    np.testing.assert_array_equal(y, -np.maximum(2 * x, 0))


def test_run_keeps_the_order_of_outputs_and_passes_strings():
    model = parse("g (string[2] x) => (string[2] z, int64[1] a) { z = Identity(x)  a = Shape(x) }")
    z, a = tenon.run(model, {"x": np.array(["é", "bc"], object)}).values()
    assert (z.tolist(), a.tolist()) == (["é", "bc"], [2])


def test_check_names_the_first_difference_and_its_inputs():
    assert tenon.check(chain(), tenon.optimize(chain()).model)
    result = tenon.check(chain(), chain(scale=2.5))
    assert not result
    assert (result.value, result.node) == ("b", "the Mul that gives 'b'")
    first, second = (tenon.run(chain(scale), result.inputs)["y"] for scale in (2.0, 2.5))
    assert not np.allclose(first, second)


def test_fuzz_saves_a_counterexample(tmp_path):
    assert tenon.fuzz(pack("Relu(Relu(x))", "Relu(x)"), cases=20)
    result = tenon.fuzz(pack("Relu(x)", "x"), out=tmp_path)
    assert not result
    assert result.report["rules"][0]["verdict"] == "unsound"
    folder = tmp_path / "Mine"
    inputs = np.load(folder / "inputs.npz")
    assert not tenon.check(folder / "before.onnx", folder / "after.onnx", inputs=inputs)


def test_prove_gives_a_verdict_and_saves_a_counterexample(tmp_path):
    result = tenon.prove(pack("Relu(Relu(x))", "Relu(x)"), rank=5)
    assert result
    assert result.report["rules"][0]["rank"] == 5
    assert not tenon.prove(pack("Relu(x)", "x"), out=tmp_path)
    assert (tmp_path / "Mine" / "before.onnx").exists()


def test_match():
    [found] = tenon.match("Relu(Mul(p, is_constant()))", chain())
    assert found.nodes == ["the Relu that gives 'c'", "the Mul that gives 'b'"]
    assert found.values == {"root": "c", "p": "a"}
    assert tenon.match("Neg(Neg(p))", chain()) == []
    [found] = tenon.match("Mine", chain(), rules=pack("Neg(p)", "p"))
    assert found.values["p"] == "c"


ENDLESS = """g (int64 n, bool go, float[N] x) => (float[N] y) {
    y = Loop(n, go, x) <body = b (int64 i, bool c, float[N] v) => (bool d, float[N] w) {
        d = Identity(c)  w = Sin(v) }> }"""


@pytest.mark.parametrize(
    "call",
    [
        lambda: tenon.run(parse(ENDLESS), {"n": 10**6, "go": True, "x": np.ones(10**6, "f4")}),
        lambda: tenon.fuzz(pack("Relu(Relu(x))", "Relu(x)"), cases=10**9),
    ],
)
def test_long_calls_release_the_gil_and_stop_on_ctrl_c(call):
    # The timer can send its signal only while the call does not hold the GIL.
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        call()


def test_onnx_and_torch_are_optional(shell, path):
    script = f"import sys, tenon; tenon.optimize({str(path)!r}); print(*sys.modules)"
    assert not {"onnx", "torch"} & set(shell(sys.executable, "-c", script).split())
