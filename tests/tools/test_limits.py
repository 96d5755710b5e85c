"""Each limit of docs/guarantees.md, under the cap on memory and time that `tenon` sets."""

import os
import struct
import subprocess
import zipfile

import numpy as np
import onnx.parser
import pytest

CHAIN = "g (float[2] x) => (float[2] y) { a = Tanh(x)  y = Neg(a) }"


def rule(match, rewrite, more=""):
    return f"format: 1\nrules:\n- name: R\n  match: {match}\n  rewrite: {rewrite}\n{more}"


def loop(trips, start, body):
    return f"""g (float[1000000] x, float t) => (y) <int64 n = {{{trips}}}, bool yes = {{1}}> {{
      y = Loop(n, yes{start}) <body = b {body}> }}"""


def doubling_functions(levels):
    body = '<domain: "d"> F{0} (a) => (c) {{ b = d.F{1}(a)  c = d.F{1}(b) }}\n'
    inner = "".join(body.format(i, i + 1) for i in range(levels))
    last = f'<domain: "d"> F{levels} (a) => (b) {{ b = Neg(a) }}'
    return "g (float x) => (y) { y = d.F0(x) }\n" + inner + last


TOO_MUCH_TO_READ = {
    "nested subgraphs": ("m.onnxtxt", "g () => () { y = If <b = " * 10**5, "more than 100 deep"),
    "nested brackets": ("m.relay", "def @main() { " + "(" * 10**5, "more than 100 deep"),
    "recursion": (
        "m.onnxtxt",
        'g (float x) => (y) { y = d.F(x) } <domain: "d"> F (a) => (b) { b = d.F(a) }',
        "F recurses",
    ),
    "doubling functions": ("m.onnxtxt", doubling_functions(60), "more than 2000000 nodes"),
    "doubling Relay functions": (
        "m.relay",
        "def @f0(%x) { negative(%x) }\n"
        + "".join(f"def @f{i + 1}(%x) {{ @f{i}(@f{i}(%x)) }}\n" for i in range(60))
        + "def @main(%x: float32) { @f60(%x) }",
        "more than 2000000 expressions",
    ),
    "rank": ("m.onnxtxt", f"g (float[{'1,' * 64}1] x) => (x) {{}}", "rank is 65; the limit is 64"),
}


@pytest.mark.parametrize("case", TOO_MUCH_TO_READ)
def test_a_model_past_a_limit(tenon, write, case):
    name, text, message = TOO_MUCH_TO_READ[case]
    found = tenon("show", write(name, text), status=2).stderr
    assert name in found
    assert message in found


TOO_MUCH_TO_RUN = {
    "a constant": (
        """g (float x) => (y) <int64[2] n = {500000, 500000}> {
          c = ConstantOfShape(n)  s = Add(c, x)  y = ReduceSum <keepdims = 0> (s) }""",
        "may use 8 GiB",
    ),
    "an input": ("g (float[500000,500000] x) => (y) { y = Tanh(x) }", "may use 8 GiB"),
    "inputs that fit one by one": (
        "g (float[40000,40000] a, float[40000,40000] b) => (y) { y = Add(a, b) }",
        "may use 8 GiB",
    ),
    "working space": (
        """g (float[4] x) => (y) <int64[2] n = {0, 1200000000}> {
          q = Cast <to = 2> (x)  y = Pad <mode = "edge"> (q, n) }""",
        "its working space is too large",
    ),
    "a convolution": (
        "g (float[1,1,4000,4000] x, float[1,1,2000,2000] w) => (y) { y = Conv(x, w) }",
        "multiply-adds; one op may take 4.4e+12",
    ),
    "a wide pool": (
        "g (float[1,1,4000,4000] x) => (y) { y = MaxPool <kernel_shape = [2000, 2000]> (x) }",
        "multiply-adds",
    ),
    "a transform of prime length": (
        "g (float[1,1000003,1] x) => (y) { y = DFT(x) }",
        "multiply-adds",
    ),
    "a product": ("g (float[500000,1] a, float[1,500000] b) => (y) { y = MatMul(a, b) }", "8 GiB"),
    "a tensor that doubles again and again": (
        "g (float[1] v0) => (v40) {"
        + "".join(f" v{i + 1} = Concat <axis = 0> (v{i}, v{i})" for i in range(40))
        + "}",
        "'v32': a tensor of float32[4294967296] is too large",
    ),
    "scan outputs": (
        loop(900_000, "", "(i, go) => (go, s) { s = Neg(x) }"),
        "what its trips give is too large",
    ),
    "a long loop": (loop(10**12, ", x", "(i, go, a) => (go, s) { s = Neg(a) }"), "1000000 trips"),
    "a loop that never decides to stop": (
        loop(10**12, ", t", "(i, go, a) => (more, a) { more = Equal(i, i) }"),
        "1000000 trips",
    ),
    "a pooling window": (
        """g (float[1,1,1] x) => (y) {
          y = MaxPool <kernel_shape = [1000000001], pads = [500000000, 500000000]> (x) }""",
        "window",
    ),
    "samples of a region": (
        """g (float[1,1,2,2] x, float[1,4] r) => (y) <int64[1] b = {0}> {
          y = RoiAlign <sampling_ratio = 1000000> (x, r, b) }""",
        "samples",
    ),
    "many samples of many channels": (
        """g (float[1,4096,2,2] x, float[1,4] r) => (y) <int64[1] b = {0}> {
          y = RoiAlign <sampling_ratio = 16000> (x, r, b) }""",
        "multiply-adds",
    ),
    "a million boxes": (
        """g (float[1,1000000,4] b, float[1,1,1000000] s) => (y) <int64 m = {1000000}> {
          y = NonMaxSuppression(b, s, m) }""",
        "multiply-adds",
    ),
    "a long list of parts": (
        """g (int8[1000001] x) => (y) { n = Shape(x)  l = ConstantOfShape <value = int64[1] {1}> (n)
          s = SplitToSequence(x, l)  y = SequenceLength(s) }""",
        "more than 1000000 tensors",
    ),
    "a change to a long sequence": (
        "g (int8[20000] x) => (y) { s = SplitToSequence(x)  y = SequenceInsert(s, x) }",
        "more than 16384 tensors",
    ),
    "a long sequence": (
        "g (int8[1000001] x) => (y) { s = SplitToSequence(x)  y = SequenceLength(s) }",
        "more than 1000000 tensors",
    ),
}


@pytest.mark.parametrize("case", TOO_MUCH_TO_RUN)
def test_an_evaluation_past_a_limit(tenon, write, case):
    text, message = TOO_MUCH_TO_RUN[case]
    found = tenon("run", write("m.onnxtxt", text), status=2).stderr
    assert "error: m.onnxtxt: " in found
    assert message in found


@pytest.mark.parametrize(
    "case", ["a constant", "an input", "a convolution", "scan outputs", "a long loop"]
)
def test_opt_says_why_it_did_not_evaluate(tenon, write, case):
    text, message = TOO_MUCH_TO_RUN[case]
    summary = tenon("opt", write("m.onnxtxt", text), "-o", "out.onnx").stdout
    assert message in summary.split("not run")[1]


WITHIN_THE_LIMITS = {
    "an input of many bytes": "g (uint8[400000000] x) => (y) { y = Identity(x) }",
    "branches, which are no trips": """g (bool c) => (y) <int64 n = {350000}> {
      y = Loop(n, "", c) <body = b (i, go, a) => (go, r) {
        p = If(a) <then_branch = t () => (a) {}, else_branch = e () => (a) {}>
        r = If(p) <then_branch = t () => (p) {}, else_branch = e () => (p) {}> }> }""",
}


@pytest.mark.parametrize("case", WITHIN_THE_LIMITS)
def test_an_evaluation_within_the_limits(tenon, write, case):
    assert tenon("run", write("m.onnxtxt", WITHIN_THE_LIMITS[case])).stdout.startswith("y: ")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.onnxtxt", "g () => (w) <float[600000000] w = {...}> {}"),
        ("m.relay", "fn () { meta[relay.Constant][0] /* ty=Tensor[(600000000), float32] */ }"),
    ],
)
def test_stand_ins_past_the_limit(tenon, write, name, text):
    assert "more than 2 GiB" in tenon("show", write(name, text), "--stand-ins", status=2).stderr


TOO_MUCH_IN_RULES = {
    "nested YAML": ("format: 1\ndoc: " + "[" * 10**5, "more than 100 deep"),
    "a nested pattern": (rule("Neg(" * 10**5, "x"), "more than 100 deep"),
    "aliases": (
        "format: 1\ndoc:\n- &a0 [x, x]\n"
        + "".join(f"- &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60)),
        "with its aliases expanded",
    ),
    "a long name": (rule(f"Neg({'a' * 10**5})", "b" * 10**5), "unbound name"),
    "nested lists": (
        rule("Neg(x)", "x", f"  requires: f(f(f(x)))\nlet:\n  f(a): list({'[' * 60}a{']' * 60})"),
        "lists nest more than 100 deep",
    ),
    "a long guard": (
        rule("Neg(x)", "x", "  requires: sum(range(rank(x) * 10 ** 12)) > 0"),
        "r.yaml:6:44: its expressions take more than 1000000 steps",
    ),
}


@pytest.mark.parametrize("case", TOO_MUCH_IN_RULES)
def test_rules_past_a_limit(tenon, write, case):
    text, message = TOO_MUCH_IN_RULES[case]
    command = ("opt", write("m.onnxtxt", CHAIN), "-o", "out.onnx", "--rules", write("r.yaml", text))
    assert message in tenon(*command, status=2).stderr


def test_includes_past_the_limit(tenon, write):
    for i in range(120):
        write(f"{i}.yaml", f"format: 1\npack: p{i}\ninclude: {i + 1}.yaml")
    assert "includes nest more than 100 deep" in tenon("lint", "0.yaml", status=2).stderr


def test_backtracking_past_the_limit(tenon, write):
    model = write("m.onnxtxt", f"g (float[1] a) => (y) {{ y = Concat <axis = 0> ({'a, ' * 60}a) }}")
    rules = write(
        "r.yaml", rule("Concat(*p, *q, *r, *s, *t, *u, *v)", "root", "  requires: len(v) > 99")
    )
    found = tenon("opt", model, "-o", "out.onnx", "--rules", rules, status=2).stderr
    assert "rule R: matching at the Concat that gives 'y' takes more than 1000000 steps" in found


def test_a_move_that_never_ends_is_undone(tenon, write):
    rules = """format: 1
moves:
- name: M
  start: Neg(x)
  commit: no_tags_left
  rules:
  - name: Again
    match: tagged(Neg(x))
    rewrite: tagged(Neg(Neg(Neg(x))))
"""
    files = write("m.onnxtxt", CHAIN), "--rules", write("r.yaml", rules)
    assert "more than 1000 steps" in tenon("explain", "M", *files).stdout
    tenon("opt", *files, "-o", "out.onnx")
    after, before = (tenon("show", file).stdout.split("}")[0] for file in ("out.onnx", "m.onnxtxt"))
    assert "Neg" in before
    assert after == before


@pytest.mark.parametrize(
    ("rewrite", "message"), [("Tanh(x)", "cycle"), ("Neg(Tanh(Neg(x)))", "grow the graph")]
)
def test_rules_that_never_settle(tenon, write, rewrite, message):
    rules = write("r.yaml", rule("Tanh(x)", rewrite))
    done = tenon("opt", write("m.onnxtxt", CHAIN), "-o", "out.onnx", "--rules", rules, status=1)
    assert f"{message} without end: R" in done.stderr


def test_rewrites_past_the_limit(tenon, write):
    """Each of 100 nodes would settle after 179 rewrites."""
    nodes = "".join(f"v{i + 1} = Add(v{i}, c)\n" for i in range(100))
    model = write("m.onnxtxt", f"g (int64 v0) => (v100) <int64 c = {{180}}> {{ {nodes} }}")
    countdown = rule("Add(x, c)", "Add(Add(x, 1), c - 1)", "  requires: all(c > 1)")
    done = tenon("opt", model, "-o", "out.onnx", "--rules", write("r.yaml", countdown), status=1)
    assert "stopped after 150" in done.stderr


@pytest.mark.parametrize(
    ("claimed", "message"), [(4 * 10**9, "take more than 8 GiB"), (100, "longer than the archive")]
)
def test_an_archive_that_inflates(tenon, write, tmp_path, claimed, message):
    with zipfile.ZipFile(tmp_path / "in.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "abc":
            archive.writestr(name + ".npy", bytes(123_456))
    stored = (tmp_path / "in.npz").read_bytes()
    write("in.npz", stored.replace(struct.pack("<I", 123_456), struct.pack("<I", claimed)))
    done = tenon("run", write("m.onnxtxt", CHAIN), "--inputs", "in.npz", status=2)
    assert message in done.stderr


HARD_TO_PROVE = {
    "many axes": ("Transpose(Transpose(Transpose(x)) + Transpose(y))", "root", "--rank", 8),
    "a long polynomial": (
        "{a: x + y, b: a * a, c: b * b, d: c * c, e: d * d, f: e * e, root: Neg(f * f)}",
        "-(f * f)",
    ),
    "a long list": ("Neg(x)", "-x if sum(n for n in range(10000000)) > 0 else x"),
    "many branches": (
        "Neg(x)",
        "-x if sum([1 if numel(x) > n else 0 for n in range(999)]) < 0 else -x",
    ),
}


@pytest.mark.parametrize("case", HARD_TO_PROVE)
def test_the_prover_keeps_to_its_budget(tenon, write, case):
    match, rewrite, *flags = HARD_TO_PROVE[case]
    rules = write("r.yaml", rule(match, f'"{rewrite}"'))
    verdict = "proved" if case == "a long polynomial" else "open"
    assert tenon("prove", rules, "--effort", 0.02, *flags).stdout.startswith(verdict)


def test_less_effort_leaves_a_provable_rule_open(tenon):
    rule = ("batch-norm", "--rule", "FoldBatchNormIntoConv")
    assert "1 proved" in tenon("prove", *rule).stdout
    assert "1 open" in tenon("prove", *rule, "--effort", 0.001).stdout


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer's own memory would count")
def test_external_weights_are_in_memory_once(command, tmp_path):
    layers, width = 24, 2048
    weight = np.random.default_rng(0).standard_normal((width, width), np.float32) / 45
    text = "".join(f"t{i} = Transpose(w{i})  v{i + 1} = MatMul(v{i}, t{i}) " for i in range(layers))
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> g (float[1,{width}] v0)'
        f" => (float[1,{width}] v{layers}) {{ {text} }}"
    )
    with (tmp_path / "weights").open("wb") as file:
        for i in range(layers):
            tensor = model.graph.initializer.add(name=f"w{i}", data_type=1, dims=weight.shape)
            tensor.data_location = tensor.EXTERNAL
            tensor.external_data.add(key="location", value="weights")
            tensor.external_data.add(key="offset", value=str(file.tell()))
            file.write(np.roll(weight, i).tobytes())
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    child = subprocess.Popen(
        [command, "opt", tmp_path / "m.onnx"], stdout=subprocess.PIPE, text=True
    )
    assert f"{layers} folded" in child.stdout.read()
    assert os.wait4(child.pid, 0)[2].ru_maxrss * 1024 < 1.6 * layers * weight.nbytes
