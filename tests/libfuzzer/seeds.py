"""Usage: seeds.py TARGET FOLDER TENON. Fills the folder from the rules, examples and tests."""

import hashlib
import io
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy
import onnx
import yaml

ROOT = Path(__file__).resolve().parents[2]
NODE_TESTS = Path("/usr/share/libonnx-testdata/data/node")
MOST_BYTES = 3000


def texts(*globs):
    return [path.read_text() for glob in globs for path in sorted(ROOT.glob(glob))]


def packs():
    files = texts("rules/*.yaml", "examples/*.yaml", "tests/patterns/**/*.yaml")
    return [yaml.safe_load(text) for text in files]


def strings_in(node):
    if isinstance(node, str):
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from strings_in(child)


def pieces():
    """The strings of rule files and of C++ tests, and the sections of the Relay cases."""
    yield from strings_in(packs())
    for source in texts("tests/**/*.cc"):
        yield from re.findall(r'R"\((.*?)\)"', source, re.DOTALL)
        yield from re.findall(r'"([^"\\\n]{20,})"', source)
    for cases in texts("tests/engine/formats/data/*.*txt"):
        yield from re.split(r"\n(?:===.*|---)\n", cases)


def node_models():
    """ONNX's node tests, with small operands after the first as constants, which can be mutated."""
    for test in sorted(set(NODE_TESTS.iterdir()) - set(NODE_TESTS.glob("*_expanded"))):
        model = onnx.load(str(test / "model.onnx"))
        model.ClearField("producer_name")
        for i, operand in reversed(list(enumerate(model.graph.input))):
            data = test / f"test_data_set_0/input_{i}.pb"
            if i > 0 and operand.type.HasField("tensor_type") and data.stat().st_size < 100:
                model.graph.initializer.append(onnx.load_tensor(str(data)))
                model.graph.initializer[-1].name = operand.name
                del model.graph.input[i]
        for output in model.graph.output:
            if output.type.HasField("tensor_type"):
                output.type.tensor_type.ClearField("shape")
        yield model.SerializeToString()


def converted(models, old, new):
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "a" + old), Path(folder, "b" + new)
        for model in models:
            before.write_bytes(model.encode() if isinstance(model, str) else model)
            command = [sys.argv[3], "convert", before, "--stand-ins", "-o", after]
            if subprocess.run(command, capture_output=True, check=False).returncode == 0:
                yield after.read_bytes()


def graphs():
    return [piece for piece in pieces() if "=>" in piece and "rules:" not in piece]


def onnx_seeds():
    return [*node_models(), *converted(graphs(), ".onnxtxt", ".onnx")]


def onnx_text_seeds():
    return [*graphs(), *converted(node_models(), ".onnx", ".onnxtxt")]


def relay_seeds():
    written = converted(node_models(), ".onnx", ".relay")
    return [*(piece for piece in pieces() if "%" in piece), *written]


def expression_seeds():
    return [piece for piece in pieces() if re.search(r"[(\[]", piece) and "=>" not in piece]


def rules_seeds():
    """Each rule and move in a file of its own, with the definitions of its pack."""
    for pack in packs():
        rest = {key: value for key, value in pack.items() if key not in ("rules", "moves", "doc")}
        for key in ("rules", "moves"):
            for entry in pack.get(key, []):
                yield yaml.safe_dump({**rest, key: [entry]}, sort_keys=False, width=MOST_BYTES)


def target_seeds():
    """The shipped targets, and those of the pages and the command's tests."""
    pages = texts("docs/*.md", "tests/tools/test_targets.py")
    blocks = [block for page in pages for block in re.split(r'```\w*|"""', page)]
    return [*texts("rules/targets/*.yaml"), *(block for block in blocks if "\ntarget:" in block)]


def npy_seeds():
    for dtype in ("?", "i1", "<u2", ">i4", "<i8", "<f2", ">f4", "<f8", "<c8", "<U2", ">U1", "S3"):
        for shape in ((), (0,), (2, 1, 3)):
            for order in "CF":
                file = io.BytesIO()
                numpy.save(file, numpy.ones(shape, dtype, order))
                yield file.getvalue()


if __name__ == "__main__":
    for seed in globals()[sys.argv[1] + "_seeds"]():
        content = seed.encode() if isinstance(seed, str) else seed
        if len(content) <= MOST_BYTES:
            Path(sys.argv[2], hashlib.sha1(content).hexdigest()).write_bytes(content)
