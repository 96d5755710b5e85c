"""Rules whose rewrite is a Python method."""

import numpy as np
import pytest

import tenon
from tenon import Call, PatternCallback, is_constant, is_op, wildcard

SCALED = """g (float[N,2,3,3] x) => (float[N,1,3,3] y)
<float[2,1,1] s = {2, -3}, float[1,2,1,1] w = {5, 7}> {
  t = Mul(x, s)  y = Conv(t, w) }"""


class AnyScale(PatternCallback):
    def __init__(self):
        self.x, self.scale, self.weight = wildcard(), is_constant(), is_constant(rank=4)
        self.pattern = is_op("Conv")(self.x * self.scale, self.weight, group=1)

    def callback(self, root, node_map):
        scale, weight = node_map[self.scale].data, node_map[self.weight].data
        return Call("Conv", node_map[self.x], weight * scale.flat[0], **root.attrs)


class MulConv2d(AnyScale):
    examples = (SCALED,)

    def callback(self, root, node_map):
        x, scale = node_map[self.x], node_map[self.scale].data
        if x.shape is None or len(x.shape) != 4 or scale.shape != (x.shape[1], 1, 1):
            return None
        return Call("Conv", x, node_map[self.weight].data * scale, **root.attrs)


@pytest.fixture
def model(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(SCALED)
    return tmp_path / "m.onnxtxt"


def test_a_callback_is_checked_like_any_rule(model):
    report = tenon.optimize(model, rules=MulConv2d(), strict=True).report
    assert (report["ops_after"], report["rewrites"]["checked"]) == ({"Conv": 1}, 1)
    with pytest.warns(UserWarning, match="AnyScale .* rejected"):
        assert tenon.optimize(model, rules=[AnyScale()]).report["nodes_after"] == 2


def test_a_callback_is_fuzzed_tested_and_linted():
    assert tenon.fuzz(MulConv2d(), cases=100)
    assert tenon.fuzz(AnyScale(), cases=100).report["rules"][0]["verdict"] == "unsound"
    assert tenon.test(MulConv2d()).report["passed"] == 1
    assert tenon.lint(MulConv2d(), strict=True)
    assert not tenon.lint(AnyScale(), strict=True)


def test_explain_says_that_the_callback_refused(model):
    model.write_text(SCALED.replace("[2,1,1] s = {2, -3}", " s = {2}"))
    assert "the callback returned None" in str(tenon.explain(model, rules=MulConv2d()))
    with pytest.raises(TypeError):
        tenon.explain(model, rules=MulConv2d(), opsett=3)


def test_lists_omitted_inputs_several_outputs_and_literals(tmp_path):
    class SplitAgain(PatternCallback):
        part, low = wildcard(), wildcard()
        pattern = is_op("Clip")(is_op("Concat")(part.repeated(), axis=0), low.optional())

        def callback(self, root, node_map):
            assert node_map[self.low] is None
            whole = Call("Concat", *node_map[self.part], axis=root.inputs[0].attrs["axis"])
            halves = Call("Split", np.ones(1) * whole / 1, [2, 2], outputs=2)
            return Call("Concat", halves[0], halves[-1], axis=0)

    text = "g (float[2] a, float[2] b) => (y) { c = Concat<axis = 0>(a, b)  y = Clip(c) }"
    (tmp_path / "m.onnxtxt").write_text(text)
    ops = tenon.optimize(tmp_path / "m.onnxtxt", rules=SplitAgain(), strict=True).report[
        "ops_after"
    ]
    assert ops == {"Concat": 2, "Div": 1, "Mul": 1, "Split": 1}


def test_an_exception_is_reported_with_its_line_and_values_do_not_outlive_the_call(model):
    kept = []

    class Careless(AnyScale):
        def callback(self, root, node_map):
            kept.append(node_map[self.weight])
            return node_map[self.x].data

    with pytest.raises(
        tenon.Error, match=r"test_callbacks.py:\d+: Careless raised ValueError: 'x' is no"
    ):
        tenon.optimize(model, rules=Careless())
    with pytest.raises(tenon.Error, match="only during its callback"):
        kept[0].data.sum()
