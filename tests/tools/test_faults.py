"""A write that does not finish loses nothing."""

import contextlib
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper


def save_model(path, elements, external):
    nodes = [helper.make_node("Neg", ["w"], ["n"]), helper.make_node("Max", ["x", "n"], ["y"])]
    ports = [[helper.make_tensor_value_info(n, TensorProto.FLOAT, [elements])] for n in "xy"]
    weights = numpy_helper.from_array(np.arange(elements, dtype=np.float32), "w")
    model = helper.make_model(helper.make_graph(nodes, "g", *ports, [weights]))
    onnx.save(model, str(path), save_as_external_data=external, location="weights.bin")


def small_disk(fault=signal.SIG_IGN):
    """Past 2,000 bytes a write fails, or with SIG_DFL the kernel kills the writer on the spot."""

    def cap():
        signal.signal(signal.SIGXFSZ, fault)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    return cap


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("output", ["in.onnx", "out.onnx", "out.onnxtxt", "out.relay"])
@pytest.mark.parametrize(
    ("fault", "status"), [(signal.SIG_IGN, 2), (signal.SIG_DFL, -signal.SIGXFSZ)]
)
def test_a_full_disk_or_a_kill(tenon, tmp_path, external, output, fault, status):
    save_model(tmp_path / "in.onnx", 1000, external)
    tenon("convert", "in.onnx", output)
    before = contents(tmp_path)
    message = tenon("opt", "in.onnx", "-o", output, prepare=small_disk(fault), status=status).stderr
    assert ("cannot write: File too large" in message) == (status == 2)
    assert contents(tmp_path) == before


def is_writing(process):
    with contextlib.suppress(OSError):
        files = [path.stat() for path in Path(f"/proc/{process.pid}/fd").iterdir()]
        return any(file.st_nlink == 0 and file.st_size > 1 << 20 for file in files)
    return False


@pytest.mark.parametrize("external", [False, True])
def test_ctrl_c(command, tmp_path, external):
    for _ in range(20):  # on a busy machine, a write can be over before it is seen
        for path in tmp_path.iterdir():
            path.unlink()
        save_model(tmp_path / "in.onnx", 8 << 20, external)
        before = contents(tmp_path)
        with subprocess.Popen(
            [command, "convert", "in.onnx", "in.onnx"],
            cwd=tmp_path,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            caught = False
            while not caught and process.poll() is None:
                caught = is_writing(process)
            process.send_signal(signal.SIGINT)
        weights = onnx.load(str(tmp_path / "in.onnx")).graph.initializer[0]
        assert np.array_equal(numpy_helper.to_array(weights), np.arange(8 << 20))
        if process.returncode == -signal.SIGINT and contents(tmp_path) == before:
            return
    pytest.fail("no interrupted write left the folder as it was")


def test_a_full_disk_under_results(tenon, tmp_path):
    save_model(tmp_path / "in.onnx", 1000, external=False)
    tenon("run", "in.onnx", "-o", "out.npz")
    before = contents(tmp_path)
    tenon("run", "in.onnx", "-o", "out.npz", "--seed", 1, prepare=small_disk(), status=2)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("start", ["run in.onnx -o", "check in.onnx in.onnx --save-inputs"])
def test_arrays_are_not_written_over_a_model(tenon, tmp_path, start):
    save_model(tmp_path / "in.onnx", 2, external=False)
    assert "must end in .npz" in tenon(*start.split(), "in.onnx", status=2).stderr
