"""Each folder includes only those before it here, and heavy libraries stay where they belong."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAYERS = [
    "kernels",
    "engine/support",
    "engine/graph",
    "engine/symbolic",
    "engine/ops",
    "engine/formats",
    "engine/interpreter",
    "engine/check",
    "engine/rewrite",
    "engine",
    "patterns/match",
    "patterns/expression",
    "patterns/yaml",
    "patterns/fuzz",
    "patterns",
    "tools",
]
HOMES = {
    "hwy": ("kernels/",),
    "onnx": ("engine/formats/",),
    "google": ("engine/formats/",),
    "yaml-cpp": ("patterns/yaml/document.cc",),
    "z3++.h": ("engine/symbolic/encoding.h",),
    "CLI": ("tools/cli/",),
}


def includes():
    for top in ("kernels", "engine", "patterns", "tools"):
        for path in (ROOT / top).rglob("*"):
            if path.suffix in (".h", ".cc"):
                for target in re.findall(r'#include ["<](.*)[">]', path.read_text()):
                    yield str(path.relative_to(ROOT)), target


def layer(path):
    return next((i for i, folder in enumerate(LAYERS) if path.startswith(folder + "/")), -1)


def test_dependencies_point_one_way():
    pairs = list(includes())
    assert len(pairs) > 500
    assert [(path, target) for path, target in pairs if layer(target) > layer(path)] == []


def test_libraries_stay_in_their_folders():
    strays = [
        (path, target)
        for path, target in includes()
        if not path.startswith(HOMES.get(target.split("/")[0], ""))
    ]
    assert strays == []


def test_one_header_includes_boost():
    users = {path for path, target in includes() if target.startswith("boost/")}
    assert {path for path in users if path.endswith(".h")} == {"engine/graph/boost_graph.h"}
