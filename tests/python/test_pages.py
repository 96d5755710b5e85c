import pytest


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(page, blocks, desk, monkeypatch):
    monkeypatch.chdir(desk)
    examples = [text for language, text in blocks(page) if language == "python"]
    assert examples
    names = {}
    for text in examples:
        if "import torch" in text:
            pytest.importorskip("torch")
        exec(text, names)
