"""`opt` on several models."""

import json
import shutil
from xml.etree import ElementTree

import pytest

TWICE = "g (float[2] x) => (float[2] y) { a = Neg(x) b = Neg(a) y = Tanh(b) }"
IDLE = "format: 1\nrules:\n- {name: Idle, match: Sin(Sin(Sin(x))), rewrite: x}\n"


@pytest.fixture
def folder(example, tmp_path):
    (tmp_path / "models/sub").mkdir(parents=True)
    shutil.move(tmp_path / example, tmp_path / "models/cnn.onnx")
    (tmp_path / "models/sub/größe <1>.onnxtxt").write_text(TWICE)
    (tmp_path / "models/notes.txt").write_text("no model")
    return "models"


def test_a_bad_file_stops_no_other(tenon, folder, write, tmp_path):
    write("models/broken.onnx", b"\x01\xffno model")
    rules = ("--rules", "default", "--rules", write("idle.yaml", IDLE))
    done = tenon(
        "opt", folder, "-o", "out", *rules, "--report", "r.json", "--report", "r.xml", status=2
    )
    assert "3 models: 2 ok, 0 failed, 1 error" in done.stdout
    assert "Idle never fired" in done.stderr
    report = json.loads((tmp_path / "r.json").read_text())
    broken, cnn, small = report["models"]
    assert (broken["model"], broken["status"], broken["output"]) == (
        "models/broken.onnx",
        "error",
        None,
    )
    assert cnn["bytes_before"] == (tmp_path / "models/cnn.onnx").stat().st_size
    assert cnn["bytes_after"] == (tmp_path / "out/cnn.onnx").stat().st_size
    assert small["output"] == "out/sub/größe <1>.onnxtxt"
    assert small["nodes_after"] == 1
    assert report["never_fired"] == cnn["never_fired"] == ["Idle"]
    cases = ElementTree.parse(tmp_path / "r.xml").findall(".//testcase")
    assert [case.find("error") is None for case in cases] == [False, True, True]
    assert cases[2].get("name") == "models/sub/größe <1>.onnxtxt"


def test_each_result_is_that_of_a_single_run(tenon, folder, tmp_path):
    tenon("opt", folder, "-o", "out", "--threads", 3)
    tenon("opt", "models/cnn.onnx", "-o", "one.onnx")
    assert (tmp_path / "out/cnn.onnx").read_bytes() == (tmp_path / "one.onnx").read_bytes()


def test_a_dry_run_writes_nothing_and_knows_the_size(tenon, folder, tmp_path):
    before = set(tmp_path.rglob("*"))
    assert "dry run" in tenon("opt", folder).stderr
    assert set(tmp_path.rglob("*")) == before
    tenon("opt", "models/cnn.onnx", "--report", "dry.json")
    tenon("opt", "models/cnn.onnx", "-o", "one.onnx")
    size = json.loads((tmp_path / "dry.json").read_text())["bytes_after"]
    assert size == (tmp_path / "one.onnx").stat().st_size


def test_earlier_results_are_no_inputs(tenon, folder):
    for _ in range(2):
        assert "2 models" in tenon("opt", folder, "-o", "models/out").stdout


def test_no_result_replaces_another_file(tenon, folder, tmp_path):
    shutil.copy(tmp_path / "models/cnn.onnx", tmp_path / "models/sub/cnn.onnx")
    twins = ("models/cnn.onnx", "models/sub/cnn.onnx")
    assert "would both be written" in tenon("opt", *twins, "-o", "out", status=2).stderr
    assert "names a folder" in tenon("opt", *twins, "-o", "out.onnx", status=2).stderr
    (tmp_path / "alias.onnx").symlink_to("models/sub/cnn.onnx")
    done = tenon("opt", "models/cnn.onnx", "alias.onnx", "-o", "models/sub", status=2)
    assert "would replace alias.onnx" in done.stderr


def test_a_model_that_fails_is_told_from_a_bad_file(tenon, folder, write):
    cycle = write(
        "cycle.yaml", "format: 1\nrules:\n- {name: Again, match: Tanh(x), rewrite: Tanh(x)}\n"
    )
    done = tenon("opt", folder, "-o", "out", "--rules", cycle, status=1)
    assert "1 ok, 1 failed, 0 errors" in done.stdout
