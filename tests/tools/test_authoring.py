"""What a rule's author uses: phases, domains, and the feedback of `explain`, `lint` and `show`."""

import pytest

HALVES = """g (float[4] x) => (y) <int64[1] i0 = {0}, int64[1] i2 = {2}, int64[1] i4 = {4}> {
  [front] a = Slice(x, i0, i2, i0)  b = Slice(x, i2, i4, i0)  y = Max(a, b) }"""
LATE = """format: 1
rules:
- name: TakeFront
  priority: -5
  match: Slice(x, [0], [2], [0])
  requires: [rank(x) == 1, "shape(x)[0] >= 2"]
  rewrite: Gather(x, [0, 1])
"""
LOWER = """format: 1
include: activations
{}
rules:
- name: Lower
  match: HardSwish(x & real)
  rewrite: x * HardSigmoid(x, alpha=1 / 6, beta=0.5)
"""
SWISH = "g (float[N] x) => (y) { t = HardSigmoid<alpha = 0.16666667>(x)  y = Mul(x, t) }"
TO_CONV = """format: 1
domain: {dtypes: float32, non_empty: true}
rules:
- name: ToConv
  match: MatMul(x, w & is_constant(rank=2))
  requires: rank(x) == 2
  rewrite: Flatten(Conv(Reshape(x, [0, -1, 1, 1]), Unsqueeze(Transpose(w), [2, 3])))
"""
PRODUCT = "g ({0}[{1},3] x) => (y) <{0}[3,2] w = {{1, 2, 3, 4, 5, 6}}> {{ y = MatMul(x, w) }}"


def test_explain_follows_the_run_of_opt(tenon, write, report):
    flags = (write("m.onnxtxt", HALVES), "--rules", "default", "--rules", write("r.yaml", LATE))
    assert "tenon explain TakeFront" in tenon("opt", *flags).stderr
    said = tenon("explain", "TakeFront", *flags).stdout
    assert "at Slice 'front': it matched, until SplitInTwo rewrote that node" in said
    assert (
        report("explain", "TakeFront", *flags, "--disable", "SplitInTwo")["rules"][0]["fired"] == 1
    )
    assert "never fired" not in tenon("opt", *flags, "--disable", "SplitInTwo").stderr
    assert "--enable TakeFront" in tenon("explain", "TakeFront", *flags, "--disable", "r").stdout


@pytest.mark.parametrize(
    "remedy", ["phases: [main, late]\nphase: late", "disable: FuseHardSwish"], ids=["phase", "off"]
)
def test_a_pack_keeps_an_included_rule_from_undoing_its_own(tenon, write, report, remedy):
    findings = report("lint", write("r.yaml", LOWER.format("")), status=1)["findings"]
    assert [each["kind"] for each in findings if each["counts"]] == ["endless"]
    tenon("lint", write("r.yaml", LOWER.format(remedy)))
    model = write("m.onnxtxt", "g (float[N] x) => (y) { y = HardSwish(x) }")
    assert report("opt", model, "--rules", "r.yaml")["ops_after"] == {"HardSigmoid": 1, "Mul": 1}


def test_a_flag_overrides_what_a_pack_turns_off(write, report):
    pack = write("r.yaml", "format: 1\ninclude: default\ndisable: activations\n")
    command = ("opt", write("m.onnxtxt", SWISH), "--rules", pack)
    assert report(*command)["nodes_after"] == 2
    assert report(*command, "--enable", "FuseHardSwish")["nodes_after"] == 1


def test_the_order_is_printed(tenon, write):
    phases = "phases: [{name: early, with: FuseGelu}, main, late]\nphase: late"
    order = " ".join(
        tenon("rules", "--order", write("r.yaml", LOWER.format(phases))).stdout.split()
    )
    assert order.startswith("phase early priority 1 FuseGelu phase main priority 1 FuseHardSigmoid")
    assert order.endswith("phase late priority 0 Lower")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("phases: [late]", "r.yaml:3:9: list 'main' too"),
        ("phases: [main, late]\nphase: lat", "did you mean 'late'"),
        ("phases: [main, main]", "listed twice"),
        ("phases: [{name: main, with: FuseGel}]", "did you mean 'FuseGelu'"),
        ("disable: gemm", "includes no rule, move or pack named 'gemm'"),
        ("domain: {dtypes: [flaot32]}", "did you mean 'float32'"),
    ],
)
def test_mistakes_in_these_keys(tenon, write, keys, message):
    assert message in tenon("rules", write("r.yaml", LOWER.format(keys)), status=2).stderr


def test_two_packs_cannot_order_phases_differently(tenon, write):
    first = write("a.yaml", "format: 1\nphases: [main, other]")
    second = write("b.yaml", "format: 1\nphases: [other, main]")
    assert "another place" in tenon("rules", "--order", first, second, status=2).stderr


def test_a_domain_allows_a_dynamic_batch_and_says_so(tenon, write, report):
    model, pack = write("m.onnxtxt", PRODUCT.format("float", "N")), write("r.yaml", TO_CONV)
    result = report("opt", model, "-o", "out.onnx", "--rules", pack, "--strict")
    assert result["needs_non_empty"] == {"ToConv": 1}
    assert "not meant for empty tensors" in tenon("opt", model, "--rules", pack).stdout
    tenon("check", model, "out.onnx", status=1)
    tenon("check", model, "out.onnx", "--non-empty")
    anywhere = write("all.yaml", TO_CONV.replace("non_empty: true", "non_empty: false"))
    assert report("opt", model, "--rules", anywhere)["rewrites"]["unsafe"] == 1
    tenon("fuzz", anywhere, "--cases", 300, status=1)
    assert report("fuzz", pack, "--cases", 300)["rules"][0]["domain"] == "float32, not empty"


@pytest.mark.parametrize(("dtype", "batch"), [("double", "N"), ("int32", "N"), ("float", 0)])
def test_a_domain_refuses_what_is_outside(tenon, write, dtype, batch):
    model = write("m.onnxtxt", PRODUCT.format(dtype, batch))
    assert "domain (float32, not empty)" in tenon("explain", write("r.yaml", TO_CONV), model).stdout


def test_an_op_without_a_body_is_reported_and_can_be_written(tenon, write, report):
    rule = "format: 1\nrules:\n- {{name: R, match: Relu(Tanh(x)), rewrite: {}(x)}}\n"
    misspelt = write("r.yaml", rule.format("com.microsoft.FastGleu"))
    assert "did you mean 'com.microsoft.FastGelu'" in tenon("lint", misspelt, status=1).stdout
    assert "has no body" in tenon("lint", write("r.yaml", rule.format("my.Op")), status=1).stdout
    model = write(
        "m.onnxtxt", "g (float[N] x) => (float[N] y) { t = Tanh(x) r = Relu(t) y = Exp(r) }"
    )
    command = ("opt", model, "-o", "out.onnx", "--rules", "r.yaml")
    assert report(*command)["rewrites"]["skipped"] == 1
    assert report(*command, "--allow-unchecked")["rewrites"]["unchecked"] == 1
    assert "my.Op(x)" in tenon("show", "out.onnx").stdout


def test_match_and_test_have_json(write, report, example):
    (found,) = report("match", "x * HardSigmoid(x)", example)["matches"]
    assert found["values"] == {"root": "gated", "x": "body"}
    pack = write("r.yaml", LOWER.format("") + "  examples: g (float x) => (y) { y = Neg(x) }\n")
    result = report("test", pack, "--rule", "Lower", status=1)
    assert [(each["rule"], each["status"]) for each in result["examples"]] == [("Lower", "failed")]


def test_show_prints_nodes_first_and_reads_back(tenon, write, example):
    text = tenon("show", example, "--elements", 10**6).stdout
    assert text.index("= Conv") < text.index("where <") < text.index(" = {")
    tenon("check", example, write("shown.onnxtxt", text))


def test_show_prints_the_nodes_around_a_value(tenon, write):
    chain = " ".join(f"v{i + 1} = Tanh(v{i})" for i in range(9))
    model = write("m.onnxtxt", f"g (float[N] v0) => (v9) {{ {chain} }}")
    text = tenon("show", model, "--around", "v5", "--depth", 2).stdout
    assert "(float[N] v3) => (float[N] v7)" in text
    assert text.count("Tanh") == 4


def test_update_reaches_a_file_under_another_spelling(tenon, write, tmp_path):
    example = "graph: g (float[2] x) => (y) { y = Mul(x, x) }\n    becomes:"
    rule = f"- name: R\n  match: x * x\n  rewrite: x ** 2\n  examples:\n  - {example}\n"
    write("own.yaml", "format: 1\nrules:\n" + rule)
    tenon("test", "--update", write("top.yaml", "format: 1\ninclude: own.yaml\n"), "./own.yaml")
    assert "Pow" in (tmp_path / "own.yaml").read_text()
