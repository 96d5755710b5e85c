"""What the pages name exists, and the reports have no field that the pages do not name."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def code_spans(page):
    return re.findall(r"`([^`]+)`", prose(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_and_paths_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^#)]*)#?([^)]*)\)", re.sub("`.*?`", "", prose(page))):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    folders = r"(\.ci|docs|engine|examples|kernels|patterns|rules|tests|tools)/[\w./-]*"
    paths = [span for span in code_spans(page) if re.fullmatch(folders, span)]
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_flags_exist(shell, command):
    names = re.findall(r"^  ([a-z]+)  ", shell(command, "--help"), re.MULTILINE)
    helps = {name: shell(command, name, "--help") for name in names}
    spans = [
        span
        for page in PAGES
        if page.name != "speed.md"  # its flags are the benchmark's
        for span in code_spans(page)
        if span.startswith(("--", "tenon "))
    ]
    assert len(spans) > 20
    for span in spans:
        own = [helps[word] for word in span.split()[1:2] if word in helps]
        known = re.findall(r"--[a-z-]+", "".join(own or helps.values()))
        assert set(re.findall(r"--[a-z-]+", span)) <= set(known), span


def fields(report, tables):
    """The keys of a report, apart from those inside `tables`, which are names of ops and such."""
    if isinstance(report, list):
        return {key for item in report for key in fields(item, tables)}
    if not isinstance(report, dict):
        return set()
    return set(report) | fields([v for key, v in report.items() if key not in tables], tables)


@pytest.mark.parametrize(
    ("page", "arguments", "status"),
    [
        ("commands.md", "opt model.onnx -o out.onnx --rules wrong.yaml --rules fold-scale", 0),
        ("fuzzing.md", "fuzz wrong.yaml examples/hoist-from-concat.yaml --guards --cases 50", 1),
    ],
)
def test_report_fields_are_documented(shell, command, desk, page, arguments, status):
    (desk / "wrong.yaml").write_text("format: 1\nrules: [{name: R, match: Relu(x), rewrite: x}]")
    shell(command, *arguments.split(), "--report", "r.json", cwd=desk, status=status)
    report = json.loads((desk / "r.json").read_text())
    found = fields(
        report,
        {"ops_before", "ops_after", "all_ops_before", "all_ops_after", "coverage", "refusals"},
    )
    assert "reason" in found
    assert found <= set(code_spans(ROOT / "docs" / page))


def test_the_architecture_page_has_every_folder():
    tops = ("kernels", "engine", "patterns", "tools")
    sources = (path for top in tops for path in (ROOT / top).rglob("*.cc"))
    folders = {str(path.parent.relative_to(ROOT)) for path in sources}
    assert folders <= set(code_spans(ROOT / "docs/architecture.md"))


def test_the_readme_leads_to_every_page():
    assert set(re.findall(r"docs/([\w-]+\.md)", prose(PAGES[0]))) == {p.name for p in PAGES[1:]}
