"""Puts one case, which is a folder, before both judges."""

import json
from dataclasses import dataclass

import numpy as np
import onnx
from comparison import Yardstick
from runtimes import JUDGES, nodes_of
from variations import dynamic_sizes, feeds_of


@dataclass
class Finding:
    #: "invalid", "does not load", "fails", "differs", or "interpreter".
    kind: str
    judges: tuple
    message: str
    inputs: str
    before: onnx.ModelProto
    after: onnx.ModelProto
    feed: dict

    def nodes(self, *ops):
        """Of either model."""
        models = (self.before, self.after)
        return [node for model in models for node in nodes_of(model.graph) if node.op_type in ops]

    def is_about_shape(self):
        return self.kind == "differs" and "[" in self.message

    def lowest_opset(self):
        imports = (*self.before.opset_import, *self.after.opset_import)
        return min(entry.version for entry in imports if not entry.domain)

    def has_empty_input(self):
        return any(array.size == 0 for array in self.feed.values())

    def original_in(self, judge):
        """Its results, or None if it does not run."""
        return attempt(lambda: JUDGES[judge](self.before)(self.feed))[0]


def attempt(work, *arguments):
    """The result, or the error. The judges' errors have no common type."""
    try:
        return work(*arguments), None
    except Exception as error:
        return None, " ".join(f"{type(error).__name__}: {error} {error.__cause__ or ''}".split())


class Trial:
    def __init__(self, folder, announce=lambda judge, side: None):
        self.folder, self.announce = folder, announce
        self.before, self.after = (onnx.load(folder / f"{s}.onnx") for s in ("before", "after"))
        self.feed = dict(np.load(folder / "inputs.npz"))
        self.claims = json.loads((folder / "claims.json").read_text())
        #: For each judge that ran the original: its results on the drawn inputs.
        self.results = {}
        self.comparisons = 0

    def finding(self, kind, judges, message, inputs="as drawn", feed=None):
        return Finding(kind, judges, message, inputs, self.before, self.after, feed or self.feed)

    def findings(self):
        self.announce("checker", "before")
        if not attempt(onnx.checker.check_model, self.before, True)[1]:
            self.announce("checker", "after")
            if error := attempt(onnx.checker.check_model, self.after, True)[1]:
                yield self.finding("invalid", ("checker",), error)
        for judge in JUDGES:
            yield from self.findings_of(judge)
        yield from self.findings_on_interpreter()

    def findings_of(self, judge):
        load = JUDGES[judge]
        self.announce(judge, "before")
        original, error = attempt(load, self.before)
        if error:
            return
        self.announce(judge, "after")
        result, error = attempt(load, self.after)
        if error:
            # An opset that the user asks for may lack a kernel, and `opt` must then say so.
            if not (judge == "onnxruntime" and self.claims.get("stops_loading")):
                yield self.finding("does not load", (judge,), error)
            return
        yardstick = Yardstick(self.before, load, self.claims["tolerance"])
        for name, feed in feeds_of(self.before, self.feed):
            if self.claims.get("needs_these_inputs") and name != "as drawn":
                break
            self.announce(judge, "before")
            expected, error = attempt(original, feed)
            sizes = dynamic_sizes(self.before, feed)
            if error or (self.claims["needs_non_empty"] and 0 in sizes):
                continue
            if name == "as drawn":
                self.results[judge] = expected
            self.announce(judge, "after")
            actual, error = attempt(result, feed)
            self.announce(judge, "before")
            if error and self.claims["needs_no_broadcast"] and 1 in sizes:
                continue
            self.comparisons += 1
            if message := error or yardstick.difference(feed, expected, actual):
                yield self.finding("fails" if error else "differs", (judge,), message, name, feed)

    def findings_on_interpreter(self):
        """Where both judges agree with each other, Tenon must agree with them."""
        path = self.folder / "outputs.npz"
        names = [output.name for output in self.before.graph.output]
        if len(self.results) < len(JUDGES) or not path.exists():
            return
        own = np.load(path)
        yardstick = Yardstick(self.before, JUDGES["onnxruntime"])
        first, second = self.results.values()
        if set(names) <= set(own) and not yardstick.difference(self.feed, first, second):
            self.comparisons += 1
            if message := yardstick.difference(self.feed, first, [own[name] for name in names]):
                yield self.finding("interpreter", tuple(JUDGES), message)
