#!/usr/bin/env python3
"""Write engine/ops/onnxruntime_kernels.txt: the nodes that onnxruntime's CPU provider loads.

Run it with the onnx and onnxruntime packages. With --verify it writes nothing, but loads a model of
one node for each standard op, opset and choice of dtypes, and lists where the table is wrong.

After a first line with onnxruntime's version and newest opset, each line is one way to run an op:

    Clip 7 11 i0=float32

That is the op, the first and last opset, and the types that inputs (i) and outputs (o) may have.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from onnx import helper
from onnxruntime.capi import _pybind_state as runtime

TABLE = Path(__file__).resolve().parents[2] / "engine/ops/onnxruntime_kernels.txt"
OLDEST_OPSET = 7
OPEN_ENDED = 2**31 - 1
RENAMED = {"float": "float32", "double": "float64"}

# For each place, such as "i0", the types that it may have, as ONNX spells them.
Kernel = dict[str, frozenset[str]]

# What a model of one node needs beyond its types: the rank of all inputs, or of each, and the
# attributes. A function's body may depend on them, so it must load with each of an op's examples.
Example = tuple[int | list[int] | None, dict[str, Any]]
EXAMPLES: dict[str, list[Example]] = {
    "AffineGrid": [([3, 1], {})],
    "Attention": [(4, {})],
    "CausalConvWithState": [(3, {})],
    "Gelu": [(None, {}), (None, {"approximate": "tanh"})],
    "GroupNormalization": [([4, 1, 1], {})],
    "LayerNormalization": [(2, {})],
    "LinearAttention": [(3, {"update_rule": "linear"})],
    "LogSoftmax": [(2, {})],
    "NegativeLogLikelihoodLoss": [([2, 1], {})],
    "RMSNormalization": [(2, {})],
    "RotaryEmbedding": [([4, 3, 3], {})],
    "Softmax": [(2, {})],
    "SoftmaxCrossEntropyLoss": [([2, 1], {})],
}
# The attributes that choose the dtype of a result.
DTYPE_ATTRIBUTES = ("to", "dtype", "output_datatype", "output_dtype")
REQUIRED_VALUES = {"INT": 1, "FLOAT": 1.0, "INTS": [1, 1], "FLOATS": [1.0, 1.0], "STRING": "LEFT"}


@cache
def histories() -> dict[tuple[str, str], list[Any]]:
    """onnxruntime's own schemas, by domain and op. They may lag behind the onnx package's."""
    found = defaultdict(list)
    for schema in sorted(runtime.get_all_operator_schema(), key=lambda s: s.since_version):
        found[schema.domain, schema.name].append(schema)
    return found


@cache
def registry() -> dict[tuple[str, str], list[Any]]:
    found = defaultdict(list)
    for kernel in runtime.get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider":
            found[kernel.domain, kernel.op_name].append(kernel)
    return found


def schema_at(domain: str, op: str, opset: int) -> Any:
    older = [schema for schema in histories()[domain, op] if schema.since_version <= opset]
    return older[-1] if older and not older[-1].deprecated else None


def parameters(schema: Any) -> Iterator[tuple[str, Any]]:
    yield from ((f"i{i}", formal) for i, formal in enumerate(schema.inputs))
    yield from ((f"o{i}", formal) for i, formal in enumerate(schema.outputs))


def registered_kernels(schema: Any) -> list[Kernel]:
    kernels = []
    for kernel in registry()[schema.domain, schema.name]:
        first, last = kernel.version_range
        # A kernel without a last version is for its first alone.
        if not first <= schema.since_version <= (first if last == OPEN_ENDED else last):
            continue
        places: Kernel = {}
        for name, types in kernel.type_constraints.items():
            for place, formal in parameters(schema):
                if name in (formal.typeStr, formal.name):
                    places[place] = frozenset(types)
                    if formal.option.name != "Optional":
                        break  # the others have the same type
        kernels.append(places)
    return kernels


def dtype_number(spelt: str) -> int:
    return int(onnx.TensorProto.DataType.Value(re.findall(r"\w+", spelt)[-1].upper()))


def load_error(model: onnx.ModelProto) -> str | None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:  # onnxruntime's errors have no other common base
        return str(error)
    return None


def model_of(node: onnx.NodeProto, inputs: list[Any], opset: int) -> onnx.ModelProto:
    outputs = [onnx.ValueInfoProto(name=name) for name in node.output]
    graph = helper.make_graph([node], "g", inputs, outputs)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


@cache
def newest_opset() -> int:
    node = helper.make_node("Relu", ["x"], ["y"])
    inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1])]
    opset = OLDEST_OPSET
    while not load_error(model_of(node, inputs, opset + 1)):
        opset += 1
    return opset


def typings(schema: Any) -> Iterator[dict[str, str]]:
    """Each choice of tensor types for the places that a node must fill."""
    needed = [
        (place, formal)
        for place, formal in parameters(schema)
        if formal.option.name != "Optional" or place == "o0"
    ]
    names_dtype = any(name in schema.attributes for name in DTYPE_ATTRIBUTES)
    variables = {
        formal.typeStr: sorted(t for t in formal.types if t.startswith("tensor"))
        for place, formal in needed
        if place.startswith("i") or names_dtype
    }
    for choice in product(*variables.values()):
        chosen = dict(zip(variables, choice, strict=True))
        yield {place: chosen[f.typeStr] for place, f in needed if f.typeStr in chosen}


def example_errors(schema: Any, opset: int, types: dict[str, str]) -> list[str]:
    """Why the examples of an op do not load with these types."""
    errors = []
    for ranks, given in EXAMPLES.get(schema.name, [(None, {})]):
        attributes = {
            name: REQUIRED_VALUES.get(formal.type.name)
            for name, formal in schema.attributes.items()
            if formal.required
        }
        for name in set(DTYPE_ATTRIBUTES) & set(schema.attributes):
            attributes[name] = dtype_number(types["o0"])
        inputs = []
        for i, place in enumerate(place for place in types if place.startswith("i")):
            rank = ranks[i] if isinstance(ranks, list) else ranks
            shape = None if rank is None else [4] * rank
            inputs.append(helper.make_tensor_value_info(place, dtype_number(types[place]), shape))
        outputs = [f"o{i}" for i in range(max(schema.min_output, 1))]
        node = helper.make_node(
            schema.name, [x.name for x in inputs], outputs, **attributes | given
        )
        if error := load_error(model_of(node, inputs, opset)):
            errors.append(error)
    return errors


def allows(kernels: list[Kernel], types: dict[str, str]) -> bool:
    """As engine/ops/onnxruntime_kernels.cc reads the table."""
    choices = [types]
    if any(place[0] == "i" and spelt == "tensor(float16)" for place, spelt in types.items()):
        choices.append({p: t.replace("(float16)", "(float)") for p, t in types.items()})
    return any(
        all(choice[place] in kernel[place] for place in kernel.keys() & choice.keys())
        for kernel in kernels
        for choice in choices
    )


def takes_body(schema: Any) -> bool:
    return any(formal.type.name == "GRAPH" for formal in schema.attributes.values())


def is_function(schema: Any) -> bool:
    if schema.domain or not onnx.defs.has(schema.name, schema.since_version):
        return False
    standard = onnx.defs.get_schema(schema.name, schema.since_version)
    return bool(standard.has_function or standard.has_context_dependent_function)


def kernels_of(schema: Any, opset: int) -> list[Kernel]:
    """Those of the registry, and the types at which a function's body loads in place of one."""
    if schema.name == "Constant" or (is_function(schema) and takes_body(schema)):
        return [{}]  # it becomes an initializer, or a Loop
    kernels = registered_kernels(schema)
    if is_function(schema):
        first_places = {formal.typeStr: p for p, formal in reversed(list(parameters(schema)))}
        kernels += [
            {place: frozenset([types[place]]) for place in first_places.values() if place in types}
            for types in typings(schema)
            if not allows(kernels, types) and not example_errors(schema, opset, types)
        ]
    return kernels


def merged(kernels: list[Kernel]) -> list[Kernel]:
    """Joins kernels that differ in one place."""
    for place in sorted({place for kernel in kernels for place in kernel}):
        groups: dict[Any, Kernel] = {}
        for kernel in kernels:
            rest = frozenset((p, None if p == place else types) for p, types in kernel.items())
            group = groups.setdefault(rest, dict(kernel))
            if place in kernel:
                group[place] |= kernel[place]
        kernels = list(groups.values())
    return kernels


def spell_type(spelt: str) -> str:
    """seq(tensor(float)) is seq:float32."""
    words = [word for word in re.findall(r"\w+", spelt) if word != "tensor"]
    return ":".join(RENAMED.get(word, word) for word in words)


def spell_kernel(kernel: Kernel, schema: Any) -> str:
    """A place that may have all that the schema allows is left out."""
    return "".join(
        f" {place}={','.join(sorted(map(spell_type, kernel[place])))}"
        for place, formal in parameters(schema)
        if place in kernel and not kernel[place] >= set(formal.types)
    )


def opsets_of(domain: str) -> range:
    if not domain:
        return range(OLDEST_OPSET, newest_opset() + 1)
    versions = (h[-1].since_version for (d, _), h in histories().items() if d == domain)
    return range(1, max(versions) + 1)


def lines_of(domain: str, op: str) -> Iterator[str]:
    spans: list[tuple[list[int], str]] = []
    for opset in opsets_of(domain):
        schema = schema_at(domain, op, opset)
        kernels = merged(kernels_of(schema, opset)) if schema else []
        for text in sorted({spell_kernel(kernel, schema) for kernel in kernels}):
            if span := next((s for s, t in spans if t == text and s[1] == opset - 1), None):
                span[1] = opset
            else:
                spans.append(([opset, opset], text))
    name = f"{domain}.{op}" if domain else op
    return (f"{name} {first} {last}{text}" for (first, last), text in spans)


def write_table() -> None:
    lines = [f"{onnxruntime.__version__} {newest_opset()}"]
    for domain, op in sorted(histories()):
        if domain in ("", "ai.onnx.ml", "com.microsoft"):
            lines += lines_of(domain, op)
    TABLE.write_text("\n".join(lines) + "\n")


def read_table() -> dict[tuple[str, int], list[Kernel]]:
    """The kernels of each op at each opset, with their plain tensor types only."""
    names = {new: old for old, new in RENAMED.items()}
    table = defaultdict(list)
    for line in TABLE.read_text().splitlines()[1:]:
        op, first, last, *places = line.split()
        kernel = {
            place: frozenset(f"tensor({names.get(name, name)})" for name in types.split(","))
            for place, types in (text.split("=") for text in places)
        }
        for opset in range(int(first), int(last) + 1):
            table[op, opset].append(kernel)
    return table


def verify(ops: list[str]) -> bool:
    table = read_table()
    tried, wrong, undecided = 0, 0, set()
    for op, opset in product(ops or sorted(op for d, op in histories() if not d), opsets_of("")):
        schema = schema_at("", op, opset)
        if not schema or takes_body(schema):
            continue
        for types in typings(schema):
            errors = example_errors(schema, opset, types)
            listed = allows(table[op, opset], types)
            if listed and errors and not any("Could not find an impl" in e for e in errors):
                undecided.add(op)  # the example does not suit the op
                continue
            tried += 1
            if listed == bool(errors):
                wrong += 1
                print(op, opset, types, errors[0] if errors else "loads, but is not listed")
    print(
        f"{tried} models, {wrong} wrong; some examples do not suit: {' '.join(sorted(undecided))}"
    )
    return wrong == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--verify", nargs="*", metavar="OP", help="check these ops, or all")
    ops = parser.parse_args().verify
    if ops is None:
        write_table()
    elif not verify(ops):
        sys.exit(1)


if __name__ == "__main__":
    main()
