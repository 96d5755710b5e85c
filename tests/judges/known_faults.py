"""Where a judge is at fault. Each entry excuses a finding only in the form that it describes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from onnx import helper, numpy_helper
from runtimes import nodes_of


@dataclass(frozen=True)
class KnownFault:
    judges: tuple
    reason: str
    applies: Callable


def attribute(node, name, default=None):
    found = [helper.get_attribute_value(each) for each in node.attribute if each.name == name]
    return found[0] if found else default


def has_zero_scale(finding):
    scales = {node.input[1] for node in finding.nodes("QuantizeLinear")}
    constants = (each for each in finding.before.graph.initializer if each.name in scales)
    return any((numpy_helper.to_array(constant) == 0).any() for constant in constants)


def is_nan_in_true_precision(finding):
    results = finding.original_in("reference") or []
    halves = (a for a in results if getattr(a, "dtype", None) == np.float16)
    return " is nan" in finding.message and any(np.isnan(array).any() for array in halves)


ONNXRUNTIME, REFERENCE = ("onnxruntime",), ("reference",)
KNOWN_FAULTS = [
    KnownFault(
        ONNXRUNTIME + REFERENCE,
        "They quantise NaN to a number, where the specification gives none.",
        has_zero_scale,
    ),
    KnownFault(
        ONNXRUNTIME,
        "Concat skips an empty operand that does not fit, and leaves its part unwritten.",
        lambda f: f.has_empty_input()
        and f.nodes("Concat", "ConcatFromSequence")
        and f.original_in("reference") is None,
    ),
    KnownFault(
        ONNXRUNTIME,
        "Recurrent ops leave their last state unwritten if the sequence is empty.",
        lambda f: f.kind == "differs" and f.has_empty_input() and f.nodes("RNN", "GRU", "LSTM"),
    ),
    KnownFault(
        ONNXRUNTIME,
        "Attention fails if there are no keys.",
        lambda f: f.kind == "fails" and f.has_empty_input() and f.nodes("Attention"),
    ),
    KnownFault(
        ONNXRUNTIME,
        "InstanceNormalization scales before it subtracts, which cancels if the variance is tiny.",
        lambda f: any(attribute(n, "epsilon", 1) < 1e-5 for n in f.nodes("InstanceNormalization")),
    ),
    KnownFault(
        ONNXRUNTIME,
        "It stays in float32 between float16 ops, and so may miss the original's 0 / 0.",
        is_nan_in_true_precision,
    ),
    KnownFault(
        ONNXRUNTIME,
        "Cast refuses a `saturate` that has no effect, unless the Cast happens to be dropped.",
        lambda f: "saturate is only used" in f.message
        and any(attribute(node, "saturate") == 0 for node in nodes_of(f.before.graph)),
    ),
    KnownFault(
        REFERENCE,
        "It lacks the ops of other domains.",
        lambda f: f.kind == "does not load" and "'com.microsoft' is unknown" in f.message,
    ),
    KnownFault(
        REFERENCE,
        "It checks few shapes, so it runs an original at sizes that its ops do not take.",
        lambda f: " = " in f.inputs and f.original_in("onnxruntime") is None,
    ),
    KnownFault(
        REFERENCE,
        "Before opset 14, BatchNormalization mixes in the batch's own statistics.",
        lambda f: f.nodes("BatchNormalization") and f.lowest_opset() < 14,
    ),
    KnownFault(
        REFERENCE,
        "Loop joins its scan outputs along their first axis, in place of a new one.",
        lambda f: f.nodes("Loop") and f.is_about_shape(),
    ),
    KnownFault(
        REFERENCE,
        "MaxPool with strides of 1 mislays its pads.",
        lambda f: any(any(attribute(node, "pads", [])) for node in f.nodes("MaxPool")),
    ),
    KnownFault(
        REFERENCE,
        "QLinearConv takes a scale for each channel as if the result had four axes.",
        lambda f: f.nodes("QLinearConv") and (f.is_about_shape() or "broadcast" in f.message),
    ),
    KnownFault(
        REFERENCE,
        "ConvTranspose in groups adds the first group's bias to all of them.",
        lambda f: any(attribute(node, "group", 1) > 1 for node in f.nodes("ConvTranspose")),
    ),
    KnownFault(
        REFERENCE,
        "It takes an empty attribute `axes` for one that is absent.",
        lambda f: any(attribute(node, "axes") == [] for node in f.nodes("Squeeze", "Slice")),
    ),
    KnownFault(
        REFERENCE,
        "Before opset 13, Unsqueeze adds its axes one after another.",
        lambda f: f.is_about_shape()
        and any(len(attribute(node, "axes", [])) > 1 for node in f.nodes("Unsqueeze")),
    ),
    KnownFault(
        REFERENCE,
        "OptionalGetElement gives a list of its element.",
        lambda f: f.nodes("OptionalGetElement"),
    ),
    KnownFault(
        REFERENCE,
        "SequenceInsert takes the position past the end for the first.",
        lambda f: any(len(node.input) > 2 for node in f.nodes("SequenceInsert")),
    ),
]


def excuse_for(finding):
    faults = (fault for fault in KNOWN_FAULTS if set(finding.judges) <= set(fault.judges))
    return next((fault for fault in faults if fault.applies(finding)), None)
