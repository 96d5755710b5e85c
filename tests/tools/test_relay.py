import re
from pathlib import Path

import numpy as np
import pytest
from relay_cases import floats
from relay_grammar import check_parses

SCALED = """fn (%x: Tensor[(1, 8, 8, 3), float32]) {
  %0 = nn.conv2d(%x, meta[relay.Constant][0] /* ty=Tensor[(3, 3, 3, 4), float32] */, LAYOUT);
  %1 = image.resize2d(%0, size=[4, 4], layout="NHWC");
  %2 = multiply(2.5f, %1);
  nn.conv2d(%2, meta[relay.Constant][1] /* ty=Tensor[(1, 1, 4, 2), float32] */, LAYOUT)
}""".replace("LAYOUT", 'data_layout="NHWC", kernel_layout="HWIO"')


def test_opt_folds_into_stand_ins_and_keeps_layouts(tenon, write, tmp_path):
    done = tenon("opt", write("in.relay", SCALED), "-o", "out.relay", "--stand-ins", "--strict")
    text = (tmp_path / "out.relay").read_text()
    assert "seeded stand-ins" in done.stderr
    assert text.count('data_layout="NHWC", kernel_layout="HWIO"') == 2
    assert "multiply" not in text
    assert "transpose" not in text


def test_opt_makes_up_no_data_unless_asked(tenon, write, tmp_path):
    done = tenon("opt", write("in.relay", SCALED), "-o", "out.relay", "--strict")
    text = (tmp_path / "out.relay").read_text()
    assert "no data is given for 2 constants" in done.stderr
    assert "multiply(meta[relay.Constant][1]" in text
    assert "#[metadata]" not in text
    assert "transpose" not in text


def test_extract_cuts_at_the_numbers_of_the_text(tenon, write, tmp_path):
    tenon("extract", write("in.relay", SCALED), "-o", "part.relay", "--from", "0", "--to", "2")
    text = (tmp_path / "part.relay").read_text()
    assert "%v0: Tensor[(1, 6, 6, 4), float32]) -> Tensor[(1, 4, 4, 4), float32]" in text
    assert 'layout="NHWC"' in text
    assert "conv2d" not in text


WRITE_CASES = (Path(__file__).parent.parent / "engine/formats/data/relay_write.txt").read_text()
READ_CASES = (Path(__file__).parent.parent / "engine/formats/data/relay_read.txt").read_text()


@pytest.mark.parametrize(
    ("cases", "name"),
    [(READ_CASES, "in.relay"), (WRITE_CASES, "in.onnxtxt")],
    ids=["read", "write"],
)
def test_all_that_is_written_keeps_to_the_grammar(tenon, write, tmp_path, cases, name):
    for case in cases.split("\n=== ")[1:]:
        text = case.split("\n", 1)[1].split("\n---\n")[0]
        tenon("convert", write(name, text), "--stand-ins", "-o", "mid.relay")
        check_parses((tmp_path / "mid.relay").read_text())


def test_names_become_legal_and_stay_apart(relay, write):
    names = ["a.b", "a:b", "a_b", "a_b_", "/x/y", "x/y", "7", "v7", "type", "_", "inff", "é"]
    inputs = ", ".join(f'float[2] "{name}"' for name in names)
    operands = ", ".join(f'"{name}"' for name in names)
    text = relay.written(write("in.onnxtxt", f"g ({inputs}) => (y) {{ y = Sum({operands}) }}"))
    assert re.findall(r"%(\S*): ", text) == [
        *("a_b__", "a_b___", "a_b", "a_b_", "v/x/y", "x/y"),
        *("v7_", "v7", "vtype", "v_", "vinff", "__"),
    ]


@pytest.mark.parametrize(
    ("literal", "value"),
    [
        ("-3.4028235e+38f", np.finfo(np.float32).min),
        ("-inff16", np.float16(-np.inf)),
        ("inff64", np.float64(np.inf)),
        ("nanf", np.float32(np.nan)),
        ("5e-324f64", np.float64(5e-324)),
        ("-9223372036854775808i64", np.int64(-(2**63))),
    ],
)
def test_extreme_scalars(relay, literal, value):
    relay.gives(np.full(2, value), f"add(%x, {literal})", x=np.zeros(2, value.dtype))


def test_extreme_attributes(relay):
    x = np.float64([-1e308, 0, 1e308])
    relay.gives(x.clip(-1e300, np.inf), "clip(%x, a_min=-1e300f64, a_max=inff)", x=x)
    body = "strided_slice(%x, begin=[-1], end=[-9223372036854775808i64], strides=[-1])"
    relay.gives(x[::-1], body, x=x)


def test_types_and_attributes_that_tvm_asks_for(relay, write):
    graph = "g (bfloat16 k, float[4,N] x) => (y, n) { y = Identity(k)  n = Shape <start = 1> (x) }"
    assert "%k: Tensor[(), bfloat16]" in relay.written(write("in.onnxtxt", graph))


@pytest.mark.parametrize("header", ["v0.0.4", '#[version = "0.0.4"]', '#[version = "0.0.5"]'])
def test_batch_matmul_always_transposed_in_old_texts(relay, header):
    a, b = floats(1, 2, 2), floats(1, 2, 2, seed=1)
    y = a @ (b.swapaxes(1, 2) if "4" in header else b)
    relay.gives(y, "nn.batch_matmul(%a, %b)", header, a=a, b=b)


PRELUDE = """type List[A] { Cons(A, List[A]), Nil, }
def @first[A](%xs: List[A]) -> A { match? (%xs) { Cons(%x: A, _) => { %x }, } }
def @apply[A, B](%f: fn (A) -> B, %v: A) -> B { %f(%v) }"""


def test_a_function_that_cannot_be_read_matters_only_if_it_is_called(tenon, relay, write):
    x = floats(2)
    relay.gives(-x, "@apply(fn (%v) { negative(%v) }, %x)", PRELUDE, x=x)
    write("in.relay", PRELUDE + "def @main(%x: float32) { @first(%x) }")
    assert "in.relay:2:" in tenon("convert", "in.relay", "-o", "out.onnx", status=2).stderr
