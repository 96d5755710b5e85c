"""Tells a difference between two results from rounding, without Tenon's own judge."""

import contextlib

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

UNITS = {TensorProto.FLOAT16: 2.0**-11, TensorProto.FLOAT: 2.0**-24, TensorProto.DOUBLE: 2.0**-24}


def graphs_of(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_of(attribute.g)


def dtypes_in(model):
    inferred = onnx.shape_inference.infer_shapes(model)
    dtypes = {}
    for graph in graphs_of(inferred.graph):
        for value in (*graph.input, *graph.output, *graph.value_info):
            dtypes[value.name] = value.type.tensor_type.elem_type
        dtypes |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    return dtypes


def jittered(array, unit, random):
    """Numbers with few digits, such as exponents and scales of Resize, were never rounded."""
    if array.dtype.kind != "f":
        return array
    with np.errstate(all="ignore"):
        moved = (array * (1 + 2 * unit * random.choice([-1, 1], array.shape))).astype(array.dtype)
        return np.where((array * 16 % 1 == 0) | ~np.isfinite(moved), array, moved)


def with_noise(model, dtypes, unit, random, may_grow):
    """Each constant and each float result is off by a few roundings."""
    noisy = onnx.ModelProto()
    noisy.CopyFrom(model)
    for tensor in noisy.graph.initializer:
        if tensor.data_type in UNITS:
            array = jittered(numpy_helper.to_array(tensor), unit, random)
            tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    for graph in reversed(list(graphs_of(noisy.graph))):
        nodes = []
        for original in graph.node:
            nodes.append(node := onnx.NodeProto())
            node.CopyFrom(original)
            for i, name in enumerate(original.output):
                if dtypes.get(name) not in UNITS or node.op_type == "Constant":
                    continue
                step = (
                    2 * max(unit, UNITS[dtypes[name]]) * random.integers(-3, 4 if may_grow else 1)
                )
                factor = helper.make_tensor("", dtypes[name], [], [1 + step])
                node.output[i] = f"{name} exact"
                nodes.append(helper.make_node("Constant", [], [f"{name} factor"], value=factor))
                nodes.append(helper.make_node("Mul", [node.output[i], f"{name} factor"], [name]))
        del graph.node[:]
        graph.node.extend(nodes)
    return noisy


class Yardstick:
    """How far the results of one model may be missed."""

    def __init__(self, model, load, tolerance=0.0):
        self.model, self.load, self.tolerance = model, load, tolerance

    def difference(self, feed, expected, actual):
        """In words, or None."""
        if len(expected) != len(actual):
            return f"{len(actual)} outputs in place of {len(expected)}"
        for i, (a, b) in enumerate(zip(expected, actual, strict=True)):
            if not isinstance(a, np.ndarray | np.generic):
                continue  # a sequence or an optional
            a, b = np.asarray(a), np.asarray(b)
            if (a.dtype, a.shape) != (b.dtype, b.shape):
                return f"output {i} is {b.dtype}{list(b.shape)}, not {a.dtype}{list(a.shape)}"
            is_off = self.excess(a, b, 2.0**-24) > 0
            if is_off.any():
                is_off &= ~self.is_rounding(feed, i, a, b)
            if is_off.any():
                at = np.argmax(is_off)
                return f"output {i} is {b.flat[at]} at {at}, not {a.flat[at]}"
        return None

    def excess(self, a, b, unit):
        """NaN or an overflow in the original shows nothing."""
        if a.dtype.kind != "f":
            steps = np.where(a > b, a, b).astype(object) - np.where(a > b, b, a).astype(object)
            return np.asarray(steps, float) - (self.tolerance > 0 and a.dtype.kind != "b")
        is_finite = np.isfinite(a)
        with np.errstate(invalid="ignore"):
            a, b = (np.where(is_finite, x, 0).astype(np.longdouble) for x in (a, b))
        typical = np.abs(a).mean() if a.size else 0
        typical = max(typical, 1) if self.tolerance else typical
        allowed = (1e-5 + 16 * unit + 2 * self.tolerance) * (np.abs(a) + typical) + unit**2
        return np.nan_to_num(np.abs(a - b) - allowed, nan=np.inf)

    def is_rounding(self, feed, i, a, b):
        """By element: whether noise in the original moves it nearly as far."""
        random, dtypes = np.random.default_rng(0), dtypes_in(self.model)
        unit = max([UNITS.get(dtype, 0) for dtype in dtypes.values()] + [2.0**-24])
        excess, moved = self.excess(a, b, unit), np.zeros(a.shape)
        floats = [array for array in feed.values() if array.dtype.kind == "f"]
        is_masked = any((array == np.finfo(array.dtype).min).any() for array in floats)
        for _ in range(12):
            if (excess / 8 <= moved).all():
                break
            noisy = with_noise(self.model, dtypes, unit, random, may_grow=not is_masked)
            inputs = {k: jittered(v, max(unit, self.tolerance), random) for k, v in feed.items()}
            with contextlib.suppress(Exception), np.errstate(all="ignore"):
                other = np.asarray(self.load(noisy)(inputs)[i], np.longdouble)
                gap = np.abs(np.where(np.isfinite(a), a, 0) - other)
                moved = np.maximum(moved, np.nan_to_num(gap, nan=np.inf))
        return excess / 8 <= moved
