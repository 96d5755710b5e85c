"""Targets, lowering, partitions, costs and slices of outputs, as the command offers them."""

import onnx
import pytest

SMALL = """format: 1
target: small
opset: 11
ops: ["Conv(wildcard(rank=4), is_constant(), b?)", Add, Mul, Relu, Clip,
      "Reshape(x, is_constant())"]
"""
LAYERS = """<ir_version: 10, opset_import: ["": 20]>
g (float[N,2,8] x) => (float[N,3] y) <float[4,2,3] w = {...}, float[3,24] m = {...}> {
  c = Conv(x, w)  h = HardSwish(c)  f = Flatten(h)  y = Gemm<transB = 1>(f, m)
}"""
# The Mul waits for the Erf, which waits for the first Add, so those two cannot join.
AROUND = """<ir_version: 10, opset_import: ["": 20]>
g (float[N] x) => (float[N] y)
{ a = Relu(x)  b = Add(a, x)  e = Erf(b)  m = Mul(e, b)  y = Add(m, a) }"""


@pytest.fixture
def optimize(report, write, tmp_path):
    def run(text, *flags, status=0):
        arguments = [write("m.onnxtxt", text), "--stand-ins", *flags, "-o", "out.onnx", "--strict"]
        return report("opt", *arguments, status=status) | {"onnx": onnx.load(tmp_path / "out.onnx")}

    return run


def test_a_model_is_lowered_to_what_the_target_takes(optimize, write):
    report = optimize(LAYERS, "--target", write("t.yaml", SMALL))
    assert set(report["ops_after"]) == {"Conv", "Add", "Mul", "Clip", "Reshape"}
    assert (report["target"], report["opset"], report["illegal"]) == ("small", 11, [])
    onnx.checker.check_model(report["onnx"], full_check=True)


def test_what_stays_illegal_is_named(optimize, write):
    report = optimize(AROUND, "--target", write("t.yaml", SMALL), status=1)
    [illegal] = report["illegal"]
    assert (illegal["op"], illegal["reason"]) == ("Erf", "the target small lacks Erf")
    assert illegal["node"] in report["stdout"]


def test_a_node_of_another_form_is_told_the_legal_one(optimize, write):
    text = "g (float[1,1,2,2] x, float[1,1,1,1] w) => (y) { y = Conv(x, w) }"
    [illegal] = optimize(text, "--target", write("t.yaml", SMALL), status=1)["illegal"]
    assert "takes only Conv(wildcard(rank=4), is_constant(), b?)" in illegal["reason"]


def test_partitions_are_as_large_as_they_can_be(optimize, write):
    report = optimize(AROUND, "--target", write("t.yaml", SMALL), "--partition")
    bodies = sorted([node.op_type for node in each.node] for each in report["onnx"].functions)
    assert bodies == [["Mul", "Add"], ["Relu", "Add"]]
    assert [node.op_type for node in report["onnx"].graph.node] == ["small_1", "Erf", "small_2"]
    assert (report["partitions"], report["end_to_end"]) == (2, "passed")


def test_the_opset_is_lowered_by_decomposing(optimize):
    text = "g (float[N,4] x, float[4] s) => (y) { n = LayerNormalization(x, s)  y = Gelu(n) }"
    report = optimize(text, "--opset", 11)
    assert report["onnx"].opset_import[0].version == 11
    assert report["onnx"].ir_version == 6
    assert {"Erf", "ReduceMean"} <= set(report["ops_after"])


def test_an_opset_that_cannot_be_reached_is_a_finding(optimize):
    report = optimize("g (float[3,3] x) => (y) { y = Trilu(x) }", "--opset", 11, status=1)
    assert (report["opset"], report["illegal"][0]["op"]) == (14, "Trilu")


@pytest.mark.parametrize(("dear", "chosen"), [("Conv", "Gemm"), ("Gemm", "Conv")])
def test_the_cheapest_lowering_wins(optimize, write, dear, chosen):
    target = f"""format: 1
target: t
ops: [Conv, Gemm, Reshape]
costs: {{{dear}: 100 * multiply_adds(node)}}
"""
    text = "g (float[N,64] x) => (y) <float[64,64] w = {...}> { y = MatMul(x, w) }"
    ops = optimize(text, "--target", write("t.yaml", target))["ops_after"]
    assert chosen in ops
    assert dear not in ops


def test_the_cheapest_start_wins(optimize, write):
    rules = """format: 1
moves:
  - name: Choose
    start:
      - {match: Sub(x, y), rewrite: x + y * -1}
      - {match: Sub(x, y), rewrite: x + -y}
    commit:
      cost: {Sub: 9 * numel(node), Mul: 3 * numel(node), _: numel(node)}
""".replace("Sub(x, y),", '"Sub(x, y)",')
    text = "g (float[N] a, float[N] b) => (y) { y = Sub(a, b) }"
    assert set(optimize(text, "--rules", write("r.yaml", rules))["ops_after"]) == {"Add", "Neg"}


def test_a_target_holds_back_the_users_own_rules(optimize, write):
    rules = "format: 1\nrules:\n  - {name: R, match: Relu(x), rewrite: 'Max(x, 0)'}"
    flags = "--rules", write("r.yaml", rules), "--target", write("t.yaml", SMALL)
    assert optimize("g (float[N] x) => (y) { y = Relu(x) }", *flags)["never_fired"] == ["R"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format: 1\nops: [Add]", "'target: NAME'"),
        (SMALL.replace("Relu", "Rleu"), "unknown op 'Rleu'"),
        (SMALL.replace("11", "3"), "t.yaml:3:8: a target's opset is from 7"),
        (SMALL + "costs: {Add: -1}", "a cost is a number from 0 up"),
        (SMALL + "pack: default", "packs"),
        (SMALL + "packs: [defualt]", "default"),
    ],
)
def test_a_bad_target_is_refused(tenon, write, text, message):
    flags = "--target", write("t.yaml", text)
    assert message in tenon("opt", write("m.onnxtxt", AROUND), *flags, status=2).stderr


def test_a_target_saved_on_windows_is_the_same(optimize, write):
    saved = write("t.yaml", b"\xef\xbb\xbf" + SMALL.replace("\n", "\r\n").encode())
    assert optimize(LAYERS, "--target", saved)["illegal"] == []


HEAD = """g (float[N,T,16] x) => (float[N,T,64] y)
<float[16,16] v = {...}, float[16,64] w = {...}> {
  m = MatMul(x, v)  p = Softmax<axis = 1>(m)  r = Tanh(p)  y = MatMul(r, w)
}"""


@pytest.mark.parametrize(("indices", "rank"), [(":, -1:", 3), (":,-1", 2), ("..., -1:, :", 3)])
def test_a_slice_of_an_output_moves_as_far_as_it_can(optimize, indices, rank):
    report = optimize(HEAD, "--slice", f"y[{indices}]")
    graph = report["onnx"].graph
    assert [node.op_type for node in graph.node][:4] == ["MatMul", "Softmax", "Slice", "Tanh"]
    assert len(graph.output[0].type.tensor_type.shape.dim) == rank
    assert report["cost_before"]["multiply_adds"] == 64 * 16 * (16 + 64)
    assert report["cost_after"]["multiply_adds"] == 64 * 16 * 16 + 16 * 64


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("z[0]", "no output 'z'"),
        ("y", "is written as in"),
        ("y[0,0,0,0]", "the output is float32[N,T,64]"),
        ("y[::0]", "a step cannot be 0"),
        ("y[a]", "'a' is not an integer"),
        ("y[..., 64]", "it leaves nothing"),
    ],
)
def test_a_bad_slice_is_refused(tenon, write, text, message):
    flags = "--stand-ins", "--slice", text
    assert message in tenon("opt", write("m.onnxtxt", HEAD), *flags, status=2).stderr


def test_fused_attention_says_what_it_assumes(optimize, tenon):
    text = """<ir_version: 10, opset_import: ["": 23]>
    g (float[N,2,S,4] q, float[N,2,4,S] k, float[N,2,S,4] v, float[M,1,1,S] m) => (y)
    { s = MatMul(q, k)  t = Add(s, m)  p = Softmax(t)  y = MatMul(p, v) }"""
    report = optimize(text, "--rules", "attention")
    assert report["needs_no_broadcast"] == {"FuseAttention": 1}
    tenon("check", "m.onnxtxt", "out.onnx", status=1)
    tenon("check", "m.onnxtxt", "out.onnx", "--no-broadcast", "--non-empty")


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax"])
@pytest.mark.parametrize(("shape", "expands"), [("N,3,H,W", True), ("N,3,2,2", False)])
def test_an_old_softmax_reaches_opset_13_on_any_axes(optimize, op, shape, expands):
    header = '<ir_version: 7, opset_import: ["": 11]>'
    model = f"{header} g (float[{shape}] x) => (float[{shape}] y) {{ y = {op}<axis = 1>(x) }}"
    report = optimize(model, "--opset", 13)
    assert report["opset"] == 13
    assert ("Expand" in report["ops_after"]) == expands


def test_a_cost_that_cannot_be_computed_is_cited(tenon, write):
    target = write("t.yaml", SMALL + 'costs:\n  _: int(tensor(300, "int8"))\n')
    done = tenon("opt", write("m.onnxtxt", LAYERS), "--stand-ins", "--target", target, status=2)
    assert "t.yaml:7:" in done.stderr


@pytest.mark.parametrize(
    ("constants", "node", "opset"),
    [
        ("int64[2] p = {1, 1}, int64[1] a = {5}", "t = Pad(x, p, , a)", 13),
        ("int64[1] p = {1}, int64[1] a = {0}", "t = Pad(x, p, , a)", 13),
        ("int64[0] k = {}", "t, i = TopK(x, k)", 9),
        ("bool[0] m = {}", "t = Dropout(x, , m)", 11),
    ],
)
def test_a_bad_node_in_a_branch_is_named_when_the_opset_is_lowered(
    tenon, write, constants, node, opset
):
    model = f"""<ir_version: 9, opset_import: ["": 18]> g (bool c, float[2] x) => (float[?] y)
    <{constants}> {{ y = If(c) <then_branch = a () => (float[?] t) {{ {node} }},
                                else_branch = b () => (float[?] e) {{ e = Neg(x) }}> }}"""
    done = tenon("opt", write("m.onnxtxt", model), "--opset", opset, "-o", "o.onnx", status=1)
    assert f"cannot be written at opset {opset}" in done.stdout + done.stderr
