import json
import os
import resource
import subprocess
from pathlib import Path

import pytest
from relay_cases import Relay

ROOT = Path(__file__).resolve().parents[2]
# AddressSanitizer is ten times slower and reserves terabytes of addresses. It caps memory itself.
SANITIZED = "ASAN_OPTIONS" in os.environ


@pytest.fixture
def tenon(command, tmp_path):
    """Runs the command in an empty folder, with 2 GiB and a minute, and asserts its exit status."""

    def run(*arguments, status=0, prepare=lambda: None):
        def cap():
            if not SANITIZED:
                resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
            prepare()

        done = subprocess.run(
            [command, *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600 if SANITIZED else 60,
            preexec_fn=cap,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def report(tenon, tmp_path):
    """Runs the command and gives its JSON report, with what it printed as `stdout` and `stderr`."""

    def run(*arguments, status=0):
        done = tenon(*arguments, "--report", "r.json", status=status)
        printed = {"stdout": done.stdout, "stderr": done.stderr}
        return json.loads((tmp_path / "r.json").read_text()) | printed

    return run


@pytest.fixture
def write(tmp_path):
    def put(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return put


@pytest.fixture
def example(tenon):
    tenon("convert", ROOT / "examples/small_cnn.onnxtxt", "--stand-ins", "-o", "in.onnx")
    return "in.onnx"


@pytest.fixture
def relay(tenon, tmp_path):
    return Relay(tenon, tmp_path)
