"""The two judges: onnxruntime, and the reference evaluator of onnx."""

import warnings

import numpy as np
import onnxruntime
from onnx.reference import ReferenceEvaluator


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from nodes_of(attribute.g)


def load_in_onnxruntime(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda feed: session.run(None, feed)


def load_in_reference(model):
    evaluator = ReferenceEvaluator(model)

    def run(feed):
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return evaluator.run(None, {name: array.copy() for name, array in feed.items()})

    return run


JUDGES = {"onnxruntime": load_in_onnxruntime, "reference": load_in_reference}
