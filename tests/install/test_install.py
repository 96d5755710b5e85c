"""What `cmake --install` and CPack give, used from outside the source tree."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def prefix(shell, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    shell("cmake", "--install", build, "--prefix", folder / "first place")
    return (folder / "first place").rename(folder / "moved")


def test_an_outside_project_registers_a_callback(shell, prefix, tmp_path):
    shell("cmake", HERE / "consumer", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    shell("cmake", "--build", tmp_path)
    assert shell(tmp_path / "consumer").splitlines() == [
        "to Tanh: 1 rejected",
        "to Exp: 1 node",
        "y: float32[3] {1, 1, 1}",
    ]


def test_the_pages_programs_run_and_their_names_exist(shell, prefix, blocks, desk):
    install, language = dict(blocks("docs/install.md")), dict(blocks("docs/language.md"))
    table = (HERE / "../../docs/install.md").read_text().split("| Topic | Names |")[1]
    names = re.findall(r"`([\w:]+)`", table.split("\n\n")[0])
    assert len(names) > 40
    usings = "".join(f"using tenon::{name};\n" for name in names)
    example = f"{{ Model model = read_model(path);\n{language['cpp']} }}"
    (desk / "app.cc").write_text(
        f"{install['cpp']}{usings}void fragment(const char* path) {example}"
    )
    (desk / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(app CXX)\nadd_executable(app app.cc)\n"
        + install["cmake"]
    )
    shell("cmake", desk, "-B", desk / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    shell("cmake", "--build", desk / "build")
    shell(desk / "build/app", cwd=desk)
    assert (desk / "smaller.onnx").stat().st_size < (desk / "model.onnx").stat().st_size


def test_no_header_becomes_public_unnoticed(prefix):
    folder = prefix / "include/tenon"
    installed = {str(path.relative_to(folder)) for path in folder.rglob("*.h")}
    assert installed <= set((HERE / "public_headers.txt").read_text().split())


def test_headers_need_only_fmt_and_the_standard_library(prefix):
    text = "".join(path.read_text() for path in (prefix / "include").rglob("*.h"))
    assert set(re.findall(r"#include <(.*[./].*)>", text)) == {"fmt/core.h"}


def test_the_schema_is_installed(prefix):
    assert (
        "rules" in json.loads((prefix / "share/tenon/rules.schema.json").read_text())["properties"]
    )


def test_version(shell, prefix):
    version = re.search(r"tenon VERSION (\S+)", (HERE / "../../CMakeLists.txt").read_text())[1]
    assert shell(prefix / "bin/tenon", "--version") == f"tenon {version}\n"


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_no_color(prefix, no_color, coloured):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([prefix / "bin/tenon", "nonsense"], stderr=terminal, env=environment)
    shown = os.read(screen, 1000)
    assert b"unknown command" in shown
    assert (b"\033" in shown) == coloured


def test_the_deb_has_the_command_and_names_its_libraries(shell, build, tmp_path):
    shell("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    [deb] = tmp_path.glob("tenon_*.deb")
    depends = shell("dpkg-deb", "--field", deb, "Depends")
    assert all(name in depends for name in ["libhwy", "libprotobuf", "libyaml-cpp", "libzip"])
    shell("dpkg-deb", "--extract", deb, tmp_path / "root")
    assert "default" in shell(tmp_path / "root/usr/bin/tenon", "rules")


# Each completes the line $2 with the scripts below the folder $1, and prints its last word.
COMPLETERS = {
    "bash": ["bash", HERE / "complete.bash"],
    "fish": ["fish", "--no-config", HERE / "complete.fish"],
    "zsh": ["zsh", "-f", HERE / "complete.zsh"],
}


@pytest.mark.parametrize("name", COMPLETERS)
@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("tenon conv", "convert"),
        ("tenon --ver", "--version"),
        ("tenon opt mo", "model.onnx"),
        ("tenon opt model.onnx --bind-i", "--bind-initializers"),
        ("tenon opt --strict mo", "model.onnx"),
        ("tenon opt model.onnx --rules defa", "default"),
        ("tenon opt model.onnx --rules min", "mine.yaml"),
        ("tenon opt model.onnx --seed mo", "mo"),
        ("tenon completion z", "zsh"),
    ],
)
def test_completion(shell, prefix, tmp_path, name, line, word):
    (tmp_path / "model.onnx").touch()
    (tmp_path / "mine.yaml").touch()
    offered = shell(*COMPLETERS[name], prefix / "share", line, cwd=tmp_path, timeout=60)
    assert offered.split() == [word]
