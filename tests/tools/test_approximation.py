"""Approximate rules, their tolerances and ranges, and the error budget."""

import math

import numpy as np
import onnx
import pytest

HALF = ("--rules", "default", "--rules", "float16")
# The second layer's result is about 250,000, and the third scales it back.
HUGE = ", ".join(["16000"] * 1024)
LAYERS = f"""g (float[N,32] x) => (float[N,32] y)
<float[32,32] a = {{...}}, float[32,32] b = {{{HUGE}}},
 float[32,32] c = {{...}}, float[32,32] d = {{...}}> {{
  [first] h = MatMul(x, a)  t = Sigmoid(h)  [huge] m = MatMul(t, b)  [squash] u = Softsign(m)
  [third] k = MatMul(u, c)  r = Relu(k)  [last] y = MatMul(r, d)
}}"""


def chain(length):
    weights = ", ".join(f"float[16,16] w{i} = {{...}}" for i in range(length))
    layers = " ".join(
        f"m{i} = MatMul(x{i}, w{i}) x{i + 1} = LpNormalization(m{i})" for i in range(length)
    )
    return f"g (float[N,16] x0) => (x{length}) <{weights}> {{ {layers} }}"


def rule(tolerance, rewrite, more=""):
    return f"""format: 1
rules:
  - name: R
    match: {more or 'Sin(x & wildcard(dtype="float32"))'}
    tolerance: {tolerance}
    rewrite: {rewrite}
"""


@pytest.fixture
def optimize(report, write, tmp_path):
    def run(text, *flags, **inputs):
        np.savez(tmp_path / "in.npz", **{k: np.asarray(v, np.float32) for k, v in inputs.items()})
        given = ["--inputs", "in.npz"] if inputs else []
        model = write("m.onnxtxt", text)
        return report("opt", model, "--stand-ins", *given, *flags, "-o", "out.onnx")

    return run


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_a_layer_that_overflows_stays_float32(optimize, tenon, tmp_path):
    report = optimize(LAYERS, *HALF, "--max-error", 0.01, x=normal(4, 32))
    [left_out] = report["budget"]["left_out"]
    assert (left_out["node"], left_out["reason"]) == ("MatMul 'huge'", "it overflows float16")
    graph = onnx.load(tmp_path / "out.onnx").graph
    dtypes = {weight.name: weight.data_type for weight in graph.initializer}
    products = {n.name: dtypes[n.input[1]] for n in graph.node if n.op_type == "MatMul"}
    assert products == {"first": 10, "huge": 1, "third": 10, "last": 10}
    assert report["ops_after"]["Cast"] == 4
    tenon("run", "out.onnx", "--inputs", "in.npz", "-o", "y.npz")
    assert np.isfinite(np.load(tmp_path / "y.npz")["y"]).all()


def test_a_tight_budget_keeps_some_in_few_runs(optimize):
    loose = optimize(chain(64), *HALF, "--max-error", 1, x0=normal(64, 16))["budget"]
    most = loose["error"] / 2
    tight = optimize(chain(64), *HALF, "--max-error", most, x0=normal(64, 16))["budget"]
    assert (loose["kept"], loose["runs"]) == (64, 8)
    assert 0 < tight["kept"] == 64 - len(tight["left_out"]) < 64
    assert most / 2 < tight["error"] <= most
    assert tight["runs"] <= 6 + 7 * (1 + math.log2(64))


@pytest.mark.parametrize("flags", [HALF, ("--max-error", 0.01)])
def test_it_says_that_it_needs_inputs(tenon, example, flags):
    assert "give them with --inputs" in tenon("opt", example, *flags, status=2).stderr


@pytest.mark.parametrize(("tolerance", "applied"), [(0.0101, 1), (0.004, 0)])
def test_a_tolerance_bounds_the_printed_error(optimize, write, tolerance, applied):
    rules = write("r.yaml", rule(tolerance, "x * 1.01", "Relu(x & Abs)"))
    text = "g (float[N] x) => (y) { a = Abs(x)  y = Relu(a) }"
    report = optimize(text, "--rules", rules)
    assert report["rewrites"]["applied"] == applied
    assert all(0.004 < each["largest_error"] <= tolerance for each in report["rules"])


@pytest.mark.parametrize(("offset", "status"), [(1, 0), (2, 1)])
def test_a_tolerance_in_steps(tenon, write, offset, status):
    match = 'Clip(x & wildcard(dtype="int32"), -9, 9)'
    rules = write("r.yaml", rule("{steps: 1}", f"Clip(x, -9, 9) + {offset}", match))
    tenon("fuzz", rules, "--cases", 50, status=status)


@pytest.mark.parametrize(("bound", "status"), [(0.1, 0), (0.5, 1)])
def test_the_fuzzer_keeps_to_a_range_and_reaches_its_ends(tenon, write, bound, status):
    rules = rule(2e-3, "x") + f"    domain: {{range: [-{bound}, {bound}]}}"
    tenon("fuzz", write("r.yaml", rules), "--cases", 100, status=status)


@pytest.mark.parametrize(("largest", "kept"), [(0.09, 1), (0.11, 0)])
def test_a_range_is_held_against_the_real_values(optimize, write, largest, kept):
    rules = write("r.yaml", rule(0.1, "x") + "    domain: {range: [-0.1, 0.1]}")
    budget = optimize("g (float[N] x) => (y) { y = Sin(x) }", "--rules", rules, x=[0, largest])[
        "budget"
    ]
    assert budget["kept"] == kept
    assert all("outside the rule's range" in each["reason"] for each in budget["left_out"])


def test_a_product_in_float16_passes_with_a_small_tolerance(optimize, tenon, write):
    half = 'Cast(MatMul(Cast(x, to="float16"), Cast(w, to="float16")), to="float32")'
    rules = write(
        "r.yaml", rule(1e-2, half, 'MatMul(x & wildcard(dtype="float32"), w & is_constant())')
    )
    tenon("fuzz", rules)
    assert optimize(chain(2), "--rules", rules, "--strict")["rewrites"]["applied"] == 2


def test_the_budget_tells_an_infinity_from_nan(optimize, write):
    nearly = rule(0.01, "Relu(x) + Relu(-x) - 0.0001", 'Abs(x & wildcard(dtype="float32"))')
    model = "g (float[3] x) => (float[3] y) { a = Abs(x)  y = Log(a) }"
    flags = ("--rules", write("r.yaml", nearly), "--max-error", 0.01)
    assert "Abs" not in optimize(model, *flags, x=[1, 5, 9])["ops_after"]
    assert "Abs" in optimize(model, *flags, x=[0, 5, 9])["ops_after"]
