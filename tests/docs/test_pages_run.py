"""The commands in the pages do what the pages say.

A block whose first line is a comment with a file's name is saved, and if it holds rules, they must
load. Each "$" line of a console block must exit with 0, or as "# exits N" says, and print the lines
below it, in which "..." stands for anything.
"""

import os
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def squeezed(text):
    return " ".join(text.split())


@pytest.fixture
def terminal(shell, command, desk):
    environment = os.environ | {
        "PATH": f"{command.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    }

    def enter(line, status=0):
        bash = ["bash", "-o", "pipefail", "-c", line]
        return squeezed(shell(*bash, status=status, cwd=desk, env=environment))

    return enter


def replay(session, terminal):
    for entry in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        line, *shown = entry.splitlines()
        status = re.search(r"# exits (\d)", line)
        printed = terminal(line, int(status[1]) if status else 0)
        for text in shown:
            for piece in text.split("..."):
                assert squeezed(piece) in printed, line


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda page: page.name
)
def test_page(page, blocks, terminal, desk):
    for language, text in blocks(page):
        if language == "console":
            replay(text, terminal)
        elif name := re.match(r"(?:#|//) ([\w-]+\.\w+)\n", text):
            (desk / name[1]).write_text(text)
            if language == "yaml" and "\ntarget:" not in text:
                terminal(f"tenon test {name[1]}")


def test_no_command_stands_outside_a_console_block():
    for page in PAGES:
        assert not re.findall(r"^ *tenon [a-z]+ .*", page.read_text(), re.MULTILINE), page


def test_the_catalogue_is_current(shell, command):
    hint = "run: build/tenon rules --markdown > docs/catalogue.md"
    assert (ROOT / "docs/catalogue.md").read_text() == shell(command, "rules", "--markdown"), hint


def test_update_mends_what_test_refuses(terminal, desk):
    original = (ROOT / "examples/hoist-from-concat.yaml").read_text()
    (desk / "stale.yaml").write_text(original.replace("Elu<alpha = 0.5>(t)", "Relu(t)"))
    assert "stale.yaml:16:9" in terminal("tenon test stale.yaml", 1)
    assert "1 updated" in terminal("tenon test stale.yaml --update")
    assert "2 passed" in terminal("tenon test stale.yaml")
