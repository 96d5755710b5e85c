"""Slow work shows in a log. A pipe that nothing is written to stands for one long step."""

import os
import re
import subprocess

import pytest

MODEL = "g (float[2] x) => (float[2] y) { y = Exp(x) }"


@pytest.mark.parametrize(
    ("name", "line"), [("opt", "reading slow.onnxtxt"), ("convert", "running 'tenon convert'")]
)
def test_a_long_step_is_reported_again_and_again(command, tmp_path, name, line):
    os.mkfifo(tmp_path / "slow.onnxtxt")
    arguments = [command, name, "slow.onnxtxt", "-o", "out.onnx"]
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        with (tmp_path / "slow.onnxtxt").open("w") as model:
            log = [process.stderr.readline() for _ in range(2)]
            model.write(MODEL)
        assert process.wait() == 0
    first, second = (int(re.fullmatch(rf"\[(\d+) s\] {line}\n", entry)[1]) for entry in log)
    assert 2 <= first < second


def test_a_quick_run_logs_nothing(tenon, write):
    assert tenon("convert", write("quick.onnxtxt", MODEL), "out.onnx").stderr == ""
