import json
from xml.etree import ElementTree

PACK = """
format: 1
pack: mine
rules:
  - {name: Right, match: Neg(Neg(x)), rewrite: x}
  - {name: Wrong, match: Abs(Neg(x)), rewrite: x}
  - {name: Beyond, match: "Det(Transpose(x, perm=[1, 0]))", rewrite: Det(x)}
"""


def test_each_verdict_reaches_the_reports(tenon, write, tmp_path):
    reports = ("--report", "r.json", "--report", "r.xml")
    done = tenon("prove", write("mine.yaml", PACK), "--out", "found", *reports, status=1)
    assert done.stdout.endswith("1 proved, 1 unsound, 1 open\n")
    rules = json.loads((tmp_path / "r.json").read_text())["rules"]
    assert [(r["verdict"], r["rank"]) for r in rules] == [
        ("proved", 4),
        ("unsound", None),
        ("open", None),
    ]
    cases = ElementTree.parse(tmp_path / "r.xml").iter("testcase")
    assert [[child.tag for child in case] for case in cases] == [[], ["failure"], ["skipped"]]
    files = [f"found/Wrong/{name}" for name in ("before.onnx", "after.onnx", "inputs.npz")]
    tenon("check", *files[:2], "--inputs", files[2], status=1)


def test_an_open_rule_is_no_finding(tenon, write):
    assert "the op Det" in tenon("prove", write("mine.yaml", PACK), "--rule", "Beyond").stdout


def test_verdicts_do_not_depend_on_threads(tenon):
    assert tenon("prove", "casts", "--threads", 1).stdout == tenon("prove", "casts").stdout


def test_a_rank_out_of_range_is_refused(tenon):
    assert "from 1 to 8" in tenon("prove", "casts", "--rank", 9, status=2).stderr
