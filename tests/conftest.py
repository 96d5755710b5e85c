import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("TENON_BUILD", "build")).resolve()


@pytest.fixture(scope="session")
def shell():
    """Runs a program that must end with `status`, and gives all that it printed."""

    def run(*command, status=0, **options):
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    return run


@pytest.fixture(scope="session")
def command(build):
    return Path(os.environ.get("TENON", build / "tenon")).resolve()


@pytest.fixture(scope="session")
def blocks():
    """The language and text of each fenced block of a page."""
    fenced = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return lambda page: fenced.findall((ROOT / page).read_text())


@pytest.fixture
def desk(shell, command, tmp_path):
    """A folder with what the pages take for granted: examples/ and model.onnx."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    model = ROOT / "examples/small_cnn.onnxtxt"
    shell(command, "convert", model, "--stand-ins", "-o", tmp_path / "model.onnx")
    return tmp_path
