import json

import numpy as np
import onnx
import onnx.parser
import pytest
from judge import Session, judge_in_worker


def test_both_judges_agree_with_tenon(command, tmp_path):
    tally = Session(command, tmp_path, seed=0, scale=1).run()
    assert tally.findings == []
    # An excuse or a refusal must not grow until it covers everything.
    assert tally.counts["rules"] > 220
    assert tally.counts["rewrites"] > 1200
    assert tally.counts["with subgraphs"] > 150
    assert min(tally.counts["onnxruntime"], tally.counts["reference"]) > 1400
    assert tally.excused.total() < tally.counts["graphs"] / 10


HEAD = '<ir_version: 9, opset_import: ["": 18]> g (float[N,2] x, bool[N,2] m) => (float[?,?] y)'
CONSTANTS = "<float k = {1.001}, int64[2] s = {0, -1}, float big = {-1e30}, float one = {1}>"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("y = Mul(x, k)", "y = Identity(x)", "differs in onnxruntime, as drawn"),
        ("y = Identity(x)", "y = Reshape(x, s)", "fails in onnxruntime, N = 0"),
        (
            "t = Where(m, x, big)  y = Softmax(t)",
            "t = Where(m, x, big)  e = Exp(t)  a = Constant<value_ints = [1]>()"
            "  z = ReduceSum(e, a)  y = Div(e, z)",
            "differs in onnxruntime, all masked",
        ),
        ("y = Neg(x)", "y = Neg(m)", "invalid in checker"),
        ("y = Identity(x)", "t = Add(x, one)  y = Sub(t, one)", None),
    ],
)
def test_a_planted_fault_is_found(tmp_path, before, after, expected):
    for side, nodes in (("before", before), ("after", after)):
        model = onnx.parser.parse_model(f"{HEAD} {CONSTANTS} {{ {nodes} }}")
        onnx.save(model, tmp_path / f"{side}.onnx")
    x = np.array([[0.3, -1.7], [2.1, 0.9]], np.float32)
    np.savez(tmp_path / "inputs.npz", x=x, m=np.ones((2, 2), bool))
    claims = {"tolerance": 0, "needs_non_empty": False, "needs_no_broadcast": False}
    (tmp_path / "claims.json").write_text(json.dumps(claims))
    findings = judge_in_worker([tmp_path]).findings
    assert [expected in finding for finding in findings] == ([True] if expected else [])
