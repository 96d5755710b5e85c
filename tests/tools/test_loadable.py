"""What `opt` writes must load in onnxruntime if the original did."""

import pytest

SWISH = "s = Sigmoid(x) y = Mul(x, s)"
RELU6 = "r = Relu(x) y = Min(r, six)"
HARD_SWISH = "s = HardSigmoid <alpha = 0.16666667, beta = 0.5> (x) y = Mul(x, s)"


def model(nodes, opset, dtype="float", constants=""):
    return f"""<ir_version: 10, opset_import: ["" : {opset}]>
        g ({dtype}[1,2,4,4] x) => (y) <{dtype} six = {{6}}{constants}> {{ {nodes} }}"""


@pytest.fixture
def optimize(report, write):
    def run(text, *flags, output="out.onnx"):
        return report("opt", write("m.onnxtxt", text), "-o", output, *flags)

    return run


@pytest.mark.parametrize(
    ("nodes", "opset", "dtype", "op", "is_made"),
    [
        (SWISH, 24, "float", "Swish", True),  # by its function body
        (SWISH, 25, "float", "Swish", False),
        (RELU6, 11, "float", "Clip", True),
        (RELU6, 11, "float16", "Clip", True),  # between casts
        (RELU6, 11, "double", "Clip", False),
        (RELU6, 12, "double", "Clip", True),
    ],
)
def test_only_nodes_that_load_are_made(optimize, nodes, opset, dtype, op, is_made):
    report = optimize(model(nodes, opset, dtype))
    assert (op in report["ops_after"]) == is_made
    assert report["stderr"] == ""


def test_what_the_model_holds_stays_legal(optimize):
    held = "t = Swish(x) s = Sigmoid(t) y = Mul(t, s)"
    assert optimize(model(held, 25))["ops_after"] == {"Swish": 2}
    scaled = model("c = Conv(x, w) y = Mul(c, six)", 18, "double", ", double[1,2,1,1] w = {1, 2}")
    assert optimize(scaled)["ops_after"] == {"Conv": 1}


def test_a_held_node_that_loads_allows_no_other_dtype(optimize):
    nodes = f"{RELU6.replace('y =', 'm =')} c = Cast <to = 1> (m) t = Tan(c) y = Clip(t, half)"
    report = optimize(model(nodes, 11, "double", ", float half = {0.5}"))
    assert report["ops_after"]["Min"] == 1


def test_a_users_rule_makes_what_it_names(optimize, write):
    rule = "{name: Mine, match: 'Mul(x, Sigmoid(x))', rewrite: Swish(x)}"
    mine = write("mine.yaml", f"format: 1\nrules: [{rule}]")
    report = optimize(model(SWISH, 25), "--rules", mine)
    assert report["ops_after"] == {"Swish": 1}
    assert "cannot load Swish at opset 25" in report["stderr"]


def test_a_shipped_pack_is_held_back_in_a_users_file_too(optimize, write):
    mine = write("mine.yaml", "format: 1\ninclude: [default]")
    assert "Swish" not in optimize(model(SWISH, 25), "--rules", mine)["ops_after"]


def test_raising_the_opset_names_what_stops_loading(optimize):
    boxes = ", float[1,4] box = {0, 0, 2, 2}, int64[1] image = {0}"
    text = model("y = RoiAlign(x, box, image)", 16, constants=boxes)
    assert optimize(text, "--opset", 21)["stops_loading"] == []
    report = optimize(text, "--opset", 22)
    [sentence] = report["stops_loading"]
    assert "RoiAlign at opset 22" in sentence
    assert sentence in report["stderr"]
    never_loaded = model("y = Conv(x, w)", 18, "double", ", double[1,2,1,1] w = {1, 2}")
    assert optimize(never_loaded, "--opset", 22)["stops_loading"] == []


@pytest.mark.parametrize(
    ("nodes", "opset", "dtype", "needed"),
    [(HARD_SWISH, 13, "float", 14), (SWISH, 13, "float", 24), (RELU6, 11, "double", 12)],
)
def test_the_summary_names_the_opset_that_allows_more(optimize, nodes, opset, dtype, needed):
    text = model(nodes, opset, dtype)
    report = optimize(text)
    [entry] = report["held_back"]
    assert (entry["opset"], entry["count"]) == (needed, 1)
    assert f"--opset {needed} would allow {entry['rule']} (1)" in report["stdout"]
    raised = optimize(text, "--opset", needed)
    assert (raised["nodes_after"], raised["held_back"]) == (1, [])


def test_no_opset_is_named_if_none_would_help(optimize):
    assert "held back" not in optimize(model(SWISH, 25))["stdout"]


def test_explain_gives_the_same_reason(tenon, optimize, write):
    [rule] = optimize(model(SWISH, 24))["rules"]
    said = tenon("explain", rule["name"], write("m.onnxtxt", model(SWISH, 25))).stdout
    assert "cannot load Swish at opset 25" in said
