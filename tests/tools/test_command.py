import json

import numpy as np
import pytest

CLIP = """g (float[N,4] x) => (float[N,4] y) <float low = {0}, float high = {6}> {
  [cap] c = Clip(x, low, high)
  y = Tanh(c)
}"""


def pack(*rules):
    entries = (f"- name: {n}\n  match: {m}\n  rewrite: {r}\n" for n, m, r in rules)
    return "format: 1\nrules:\n" + "".join(entries)


def test_opt_writes_a_smaller_model_and_a_report(tenon, example, tmp_path):
    summary = tenon("opt", example, "-o", "out.onnx", "--strict", "--report", "r.json").stdout
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["nodes_after"] < report["nodes_before"] == 17
    assert report["end_to_end"] == "passed"
    assert report["rewrites"]["checked"] == report["rewrites"]["applied"] > 0
    assert "FoldBatchNormIntoConv" in summary
    assert "BatchNormalization" not in tenon("show", "out.onnx").stdout


def test_the_bytes_depend_on_neither_threads_nor_a_second_run(tenon, example, tmp_path):
    tenon("opt", example, "-o", "one.onnx", "--threads", 1)
    tenon("opt", example, "-o", "three.onnx", "--threads", 3)
    tenon("opt", "one.onnx", "-o", "again.onnx")
    assert len({(tmp_path / f"{n}.onnx").read_bytes() for n in ("one", "three", "again")}) == 1


def test_a_wrong_rule_is_named_and_the_model_stays_right(tenon, write):
    command = ["opt", write("m.onnxtxt", CLIP), "-o", "out.onnx", "--rules"]
    command.append(write("wrong.yaml", pack(("ClipIsRelu", "Clip(x, 0, high)", "Relu(x)"))))
    warning = tenon(*command).stderr
    assert "ClipIsRelu at Clip 'cap' was rejected" in warning
    assert "(error " in warning
    assert "Clip" in tenon("show", "out.onnx").stdout
    tenon(*command, "--strict", status=1)


def test_nothing_is_written_if_rules_cycle(tenon, write, tmp_path):
    cycle = write("cycle.yaml", pack(("Again", "Tanh(x)", "Tanh(x)")))
    done = tenon("opt", write("m.onnxtxt", CLIP), "-o", "out.onnx", "--rules", cycle, status=1)
    assert "cycle without end: Again" in done.stderr
    assert not (tmp_path / "out.onnx").exists()


def test_the_summary_counts_subgraphs_and_nodes_that_were_not_run(tenon, write, tmp_path):
    text = """g (float[2] x, bool c) => (float[2] y, float[2] z) {
        z = com.example.Op(x)
        y = If(c) <then_branch = t () => (p) { n = Neg(x) m = Neg(n) p = Tanh(m) },
                   else_branch = e () => (q) { q = Abs(x) }> }"""
    summary = tenon("opt", write("m.onnxtxt", text), "-o", "out.onnx", "--report", "r.json").stdout
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["nodes_after"], report["all_nodes_before"]) == (2, 6)
    assert report["nodes_not_run"] == 1
    assert "com.example.Op" in report["end_to_end_reason"]
    assert "all nodes 6 4" in " ".join(summary.split())
    assert "passed in part (1 node not run)" in summary


def test_weights_listed_as_inputs_get_a_hint(tenon, write):
    text = "g (float[2] x, float k = {1}) => (float[2] y) { m = Mul(x, k) y = Tanh(m) }"
    command = ("opt", write("m.onnxtxt", text), "-o", "out.onnxtxt")
    assert "--bind-initializers" in tenon(*command).stderr
    assert tenon(*command, "--bind-initializers").stderr == ""
    assert "Mul" not in tenon("show", "out.onnxtxt").stdout


def test_run_reads_and_writes_npz(tenon, write, tmp_path):
    x = np.asfortranarray([[-1.0, 0.5, 2, 9]] * 2)
    np.savez_compressed(tmp_path / "in.npz", x=x)
    model = write("größe 1.onnxtxt", CLIP)
    done = tenon("run", model, "--inputs", "in.npz", "-o", "out.npz", "--repeat", 2)
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["y"], np.tanh(x.clip(0, 6)), 1e-6)
    assert "converted from float64" in done.stderr
    assert "median_ms: " in done.stdout


def test_extract_cuts_at_named_values(tenon, example):
    tenon("extract", example, "-o", "part.onnx", "--from", "stem", "--to", "active")
    text = tenon("show", "part.onnx").stdout
    assert "(float[N,8,32,32] stem) => (float[N,8,32,32] active)" in text
    assert "Conv" not in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("otp", "did you mean 'opt'"),
        ("opt missing.onnx -o out.onnx", "missing.onnx"),
        ("opt in.onnx -o out.txt", "out.txt"),
        ("opt in.onnx -o no/such/out.onnx", "no/such"),
        ("opt in.onnx -o out.onnx --rules defualt", "did you mean 'default'"),
        ("opt in.onnx -o out.onnx --disable MulConv2", "did you mean 'MulConv2d'"),
        ("opt in.onnx -o out.onnx --shape image=1,2.5", "NAME=EXTENTS"),
        ("opt in.onnx -o out.onnx --shape image=1,3", "cannot have the shape [1,3]"),
        ("opt in.onnx -o out.onnx --keep stme", "did you mean 'stem'"),
        ("opt in.onnx -o out.onnx --opset 6", "can be set from 7"),
        ("match Rellu in.onnx", "did you mean 'Relu'"),
        ("opt in.onnx -o out.onnx --shape image=1,3,32,32 --shape image=2,3,32,32", "twice"),
        ("opt in.onnx -o out.onnx --report no/such/r.json", "no/such"),
        ("opt in.onnx -o out.onnx --report r.txt", ".json or .html or .xml"),
        ("fuzz --report no/such/r.xml", "no/such"),
        ("check in.onnx in.onnx --tolerance nan", "a tolerance is"),
        ("check in.onnx in.onnx --tolerance -1", "a tolerance is"),
    ],
)
def test_bad_usage_is_exit_status_2(tenon, example, tmp_path, arguments, message):
    assert message in tenon(*arguments.split(), status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == [example]
