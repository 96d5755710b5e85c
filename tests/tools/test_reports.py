"""The web pages as headless Chromium renders them, and DOT as Graphviz does."""

from html.parser import HTMLParser
from pathlib import Path
from shutil import which
from subprocess import run
from xml.etree import ElementTree

import pytest
from onnx import TensorProto, helper

RULES = Path(__file__).with_name("reported.yaml")
HOSTILE = '</script><img src=x onerror="alert(1)"> \\N &amp; {data} <!-- é'


@pytest.fixture
def chain(tmp_path):
    """Writes Neg, Neg, Relu, `count` times over. Names are hostile, and end in invalid UTF-8."""

    def write(count):
        ops = ["Neg", "Neg", "Relu"] * count
        names = [f"{HOSTILE}{i}@@" for i in range(len(ops) + 1)]
        nodes = [
            helper.make_node(op, [names[i]], [names[i + 1]], names[i]) for i, op in enumerate(ops)
        ]
        ends = [helper.make_tensor_value_info(names[i], TensorProto.FLOAT, [4]) for i in (0, -1)]
        model = helper.make_model(helper.make_graph(nodes, "g", ends[:1], ends[1:]))
        path = tmp_path / "<b>chain.onnx"
        path.write_bytes(model.SerializeToString().replace(b"@@", b"\xff\xc3"))
        return path

    return write


class Dom(HTMLParser):
    VOID = ("meta", "input", "img")

    def __init__(self):
        super().__init__()
        self.tree = ElementTree.TreeBuilder()

    def handle_starttag(self, tag, attributes):
        self.tree.start(tag, dict(attributes))
        if tag in self.VOID:
            self.tree.end(tag)

    def handle_endtag(self, tag):
        self.tree.end(tag)

    def handle_data(self, data):
        self.tree.data(data)


@pytest.fixture
def browse(tmp_path):
    """Gives a page's <main> as Chromium renders it, after `actions` have run in it."""
    if not which("chromium"):
        pytest.skip("this distribution has no chromium package")

    def load(page, actions=""):
        copy = tmp_path / "loaded.html"
        copy.write_text(page.read_text() + f'<script type="module">{actions}</script>')
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        command = ["chromium", *flags, f"--user-data-dir={tmp_path}/profile", "--dump-dom"]
        dom = Dom()
        dom.feed(run([*command, copy.as_uri()], capture_output=True, text=True, check=True).stdout)
        root = dom.tree.close()
        assert not root.findall(".//*[@src]") + root.findall(".//*[@href]")
        return root.find(".//main")

    return load


def text(element):
    return " ".join(" ".join(element.itertext()).split())


def cards(page, section):
    return page.findall(f".//section[@id='{section}']//article")


def tiles(page):
    return {tile[0].text: text(tile) for tile in page.findall(".//div[@class='card tile']")}


def drawn_ops(card):
    label = ".//g[@class='op']/text[@class='label']"
    return [[op.text for op in picture.findall(label)] for picture in card.iter("svg")]


def optimize(tenon, model, folder, *flags):
    tenon("opt", model, "-o", folder / "out.onnx", "--report", folder / "report.html", *flags)
    return folder / "report.html"


def test_rewrites_are_drawn_and_names_stay_text(tenon, browse, chain, tmp_path):
    page = browse(optimize(tenon, chain(1), tmp_path, "--rules", RULES))
    assert page.find(".//h1").text == "<b>chain.onnx"
    assert "1 \N{MINUS SIGN}66.7% from 3" in tiles(page)["Nodes"]
    assert "CancelNegations --x = x, and </script> is text. 1 0" in text(page)
    (applied,) = cards(page, "rewrites")
    assert drawn_ops(applied) == [["Neg", "Neg"], []]
    assert f"at Neg '{HOSTILE}1\ufffd\ufffd'" in text(applied)
    (rejected,) = cards(page, "undone")
    assert "DropRelu rejected" in text(rejected)
    assert "and should be 0" in text(rejected)


def test_thousands_of_rewrites_are_drawn_a_page_at_a_time(tenon, browse, chain, tmp_path):
    report = optimize(tenon, chain(2000), tmp_path, "--rules", RULES, "--disable", "DropRelu")
    page = browse(report, "document.querySelector('#rewrites button:last-child').click()")
    assert "25\N{EN DASH}48 of 2,000" in text(page)
    assert len(cards(page, "rewrites")) == 24
    search = "Object.assign(document.querySelector('#rewrites input'), {value: 'é5998'}).oninput()"
    assert len(cards(browse(report, search), "rewrites")) == 1


def test_costs_and_stuck_moves(tenon, browse, tmp_path):
    model = tmp_path / "model.onnxtxt"
    model.write_text("""
        g (float[N,2,5,5] x) => (float[N,4,3,3] y) <float[4,2,3,3] w = {...}, float s = {-2}> {
          c = Conv(x, w)  r = Relu(c)  [flip] y = Mul(r, s)
        }""")
    page = browse(optimize(tenon, model, tmp_path, "--stand-ins"))
    # 36 results of 2 * 18 operations each, and two ops of 36.
    assert "1.37 k unchanged" in tiles(page)["FLOPs"]
    assert "292 B" in tiles(page)["Constants"]
    assert "432 B" in tiles(page)["Intermediate results"]
    assert any("Mul 'flip'" in text(card) for card in cards(page, "stuck"))


def test_fuzz_page_shows_verdicts_and_counterexamples(tenon, browse, tmp_path):
    report, folder = tmp_path / "fuzz.html", tmp_path / "<img src=x>"
    tenon("fuzz", RULES, "--cases", "20", "--report", report, "--out", folder, status=1)
    page = browse(report)
    assert page.find(".//h1").text == "1 of 3 rules passed"
    (unsound,) = cards(page, "unsound")
    assert drawn_ops(unsound) == [["Relu"], []]
    assert str(folder / "DropRelu") in text(unsound)
    (untested,) = cards(page, "untested")
    assert "rank(x) > 100" in text(untested)
    verdicts = page.findall(".//section[@id='verdicts']//td/span")
    assert [badge.text for badge in verdicts] == ["passed", "unsound", "untested"]


def render(path):
    done = run(["dot", "-Tsvg", path], capture_output=True, check=True)
    assert not done.stderr
    return ElementTree.fromstring(done.stdout)


def labels(picture, kind):
    groups = picture.findall(f".//{{*}}g[@class='{kind}']")
    return [[line.text for line in group.findall("{*}text")] for group in groups]


def test_matches_are_highlighted_and_names_stay_text(tenon, chain, tmp_path):
    tenon("show", chain(1), "--match", "Relu(Neg(x))", "-o", tmp_path / "graph.dot")
    assert labels(render(tmp_path / "graph.dot"), "node match") == [
        ["Neg", f"{HOSTILE}1\ufffd\ufffd"],
        ["Relu", f"{HOSTILE}2\ufffd\ufffd"],
    ]


def test_bodies_are_clusters(tenon, tmp_path):
    model, drawing = tmp_path / "model.onnxtxt", tmp_path / "graph.dot"
    model.write_text("""
        g (bool c, float[3] x) => (float[3] y) <float two = {2}> {
          y = If(c) <then_branch = t () => (float[3] p) { p = Mul(x, two) },
                     else_branch = e () => (float[3] q) { q = Neg(x) }>
        }""")
    drawing.write_text(tenon("show", model, "--dot").stdout)
    picture = render(drawing)
    assert sorted(labels(picture, "cluster")) == [["else_branch"], ["then_branch"]]
    assert ["Mul", "two: 2"] in labels(picture, "node")
    assert "ends in .dot" in tenon("show", model, "-o", "graph.png", status=2).stderr


def test_the_page_of_a_strict_run_has_its_finding(tenon, write, tmp_path):
    rules = write("r.yaml", "format: 1\nrules:\n- {name: R, match: Relu(x), rewrite: x}\n")
    model = write("m.onnxtxt", "g (float[2] x) => (y) { r = Relu(x)  y = Neg(r) }")
    tenon("opt", model, "--rules", rules, "--strict", "--report", "r.html", status=1)
    assert '"finding":"--strict' in (tmp_path / "r.html").read_text()
