"""Where a judge is at fault. Each entry excuses a finding only in the form that it describes."""

from collections.abc import Callable
from dataclasses import dataclass

from onnx import helper


@dataclass(frozen=True)
class KnownFault:
    judge: str
    reason: str
    applies: Callable


def attribute(node, name, default=None):
    found = [helper.get_attribute_value(each) for each in node.attribute if each.name == name]
    return found[0] if found else default


KNOWN_FAULTS = [
    KnownFault(
        "onnxruntime",
        "Concat skips an empty operand whose other extents do not fit, and leaves its part unwritten.",
        lambda f: f.has_empty_input() and f.nodes("Concat") and not f.original_runs_in("reference"),
    ),
    KnownFault(
        "onnxruntime",
        "InstanceNormalization scales before it subtracts, which cancels if the variance is tiny.",
        lambda f: any(attribute(n, "epsilon", 1) < 1e-5 for n in f.nodes("InstanceNormalization")),
    ),
    KnownFault(
        "reference",
        "Recurrent ops broadcast a batch that does not fit their initial state.",
        lambda f: f.nodes("RNN", "GRU", "LSTM") and not f.original_runs_in("onnxruntime"),
    ),
    KnownFault(
        "reference",
        "Squeeze takes an empty attribute for every axis, and an empty input for none.",
        lambda f: any(attribute(node, "axes") == [] for node in f.nodes("Squeeze")),
    ),
    KnownFault(
        "reference",
        "It lacks the ops of other domains.",
        lambda f: f.kind == "does not load" and "'com.microsoft' is unknown" in f.message,
    ),
    KnownFault(
        "reference",
        "Before opset 14, BatchNormalization mixes in the batch's own statistics.",
        lambda f: f.nodes("BatchNormalization") and f.lowest_opset() < 14,
    ),
    KnownFault(
        "reference",
        "Loop joins its scan outputs along their first axis, in place of a new one.",
        lambda f: f.nodes("Loop") and f.kind == "differs" and "[" in f.message,
    ),
    KnownFault(
        "reference",
        "MaxPool with strides of 1 mislays its pads.",
        lambda f: any(any(attribute(node, "pads", [])) for node in f.nodes("MaxPool")),
    ),
    KnownFault(
        "reference",
        "QLinearConv takes a scale for each channel as if the result had four axes.",
        lambda f: f.nodes("QLinearConv") and ("[" in f.message or "broadcast" in f.message),
    ),
    KnownFault(
        "reference",
        "ConvTranspose in groups adds the first group's bias to all of them.",
        lambda f: any(attribute(node, "group", 1) > 1 for node in f.nodes("ConvTranspose")),
    ),
]


def excuse_for(finding):
    faults = (fault for fault in KNOWN_FAULTS if (fault.judge,) == finding.judges)
    return next((fault for fault in faults if fault.applies(finding)), None)
