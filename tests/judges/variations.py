"""Other forms of a model, and other inputs for it."""

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper
from runtimes import nodes_of


def body_of(model, prefix):
    """The model's nodes under new names, and its outputs. They read the outer graph's values."""
    copy = ModelProto()
    copy.CopyFrom(model)
    graph = copy.graph
    own = {name for node in graph.node for name in node.output if name}
    for node in nodes_of(graph):
        node.input[:] = [prefix + name if name in own else name for name in node.input]
    for node in graph.node:
        node.output[:] = [prefix + name if name else "" for name in node.output]
    nodes = list(graph.node)
    for i, output in enumerate(graph.output):
        source = prefix + output.name if output.name in own else output.name
        output.name = f"{prefix}result{i}"
        nodes.append(helper.make_node("Identity", [source], [output.name]))
    return nodes, list(graph.output)


def replace_nodes(model, op, inputs, **bodies):
    results = [f"outer{i}" for i in range(len(model.graph.output))]
    for output, name in zip(model.graph.output, results, strict=True):
        output.name = name
    del model.graph.node[:], model.graph.value_info[:]
    model.graph.node.append(helper.make_node(op, inputs, results, **bodies))


def put_in_branches(model, feed, random):
    bodies = {}
    for name in ("then_branch", "else_branch"):
        nodes, outputs = body_of(model, name)
        bodies[name] = helper.make_graph(nodes, name, [], outputs)
    replace_nodes(model, "If", ["which"], **bodies)
    model.graph.input.append(helper.make_tensor_value_info("which", TensorProto.BOOL, []))
    feed["which"] = np.array(random.random() < 0.5)


def put_in_loop(model, feed, random):
    nodes, outputs = body_of(model, "loop")
    trip, going, still = (
        helper.make_tensor_value_info(name, dtype, [])
        for name, dtype in [("trip", 7), ("going", 9), ("still", 9)]
    )
    nodes.append(helper.make_node("Identity", ["going"], ["still"]))
    body = helper.make_graph(nodes, "body", [trip, going], [still, *outputs])
    replace_nodes(model, "Loop", ["trips", "yes"], body=body)
    for name, value in (("trips", np.int64(random.integers(1, 3))), ("yes", np.True_)):
        model.graph.initializer.append(numpy_helper.from_array(np.array(value), name))
    for output in model.graph.output:
        shape = output.type.tensor_type.shape
        extents = [helper.make_tensor_type_proto(1, [None]).tensor_type.shape.dim[0], *shape.dim]
        shape.CopyFrom(type(shape)(dim=extents))


def perhaps_nest(model, feed, random):
    """Moves the nodes of one model in three into a subgraph. Says whether it did."""
    opset = next(entry.version for entry in model.opset_import if not entry.domain)
    has_shapes = all(output.type.tensor_type.HasField("shape") for output in model.graph.output)
    if opset < 11 or not has_shapes or random.random() > 1 / 3:
        return False
    (put_in_branches if random.random() < 0.5 else put_in_loop)(model, feed, random)
    return True


def with_axis_at(model, feed, symbol, size):
    cut = dict(feed)
    for port in model.graph.input:
        extents = port.type.tensor_type.shape.dim
        index = tuple(slice(size if dim.dim_param == symbol else None) for dim in extents)
        cut[port.name] = np.array(feed[port.name][index])
    return cut


def dynamic_sizes(model, feed):
    return {
        size
        for port in model.graph.input
        for dim, size in zip(port.type.tensor_type.shape.dim, feed[port.name].shape, strict=False)
        if not dim.HasField("dim_value")
    }


def feeds_of(model, feed):
    """The given inputs, each dynamic axis at 1 and at 0, and everything masked."""
    yield "as drawn", feed
    ports = model.graph.input
    symbols = {dim.dim_param for port in ports for dim in port.type.tensor_type.shape.dim} - {""}
    for symbol in sorted(symbols)[:3]:
        for size in (1, 0):
            yield f"{symbol} = {size}", with_axis_at(model, feed, symbol, size)
    nodes = list(nodes_of(model.graph))
    axes = {name for node in nodes if "queeze" in node.op_type for name in node.input[1:]}
    integers = {name for name, array in feed.items() if array.dtype.kind != "f"}
    masks = {name: np.zeros_like(feed[name]) for name in integers - axes}
    if masks:
        yield "all masked", feed | masks
    added = {name for node in nodes if node.op_type == "Add" for name in node.input}
    added = added if any(node.op_type == "Softmax" for node in nodes) else set()
    added |= {name for node in nodes if node.op_type == "Attention" for name in node.input[3:4]}
    for name in sorted(added & set(feed)):
        if (array := feed[name]).dtype.kind == "f":
            yield f"{name} masked", feed | {name: np.full_like(array, np.finfo(array.dtype).min)}
