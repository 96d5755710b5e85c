#!/usr/bin/env python3
"""Write engine/ops/schemas.jsonl: the signature of every version of every ONNX op, one a line.

It takes every opset that the installed onnx package has.
"""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import onnx.defs
import onnx.helper

OLDEST_OPSET = 7
TABLE = Path(__file__).resolve().parents[2] / "engine/ops/schemas.jsonl"
KINDS = ["tensor(%)", "seq(tensor(%))", "optional(tensor(%))", "optional(seq(tensor(%)))"]
DTYPES = {name.lower(): number for name, number in onnx.TensorProto.DataType.items()}


def masks(types: list[str]) -> list[int]:
    """For each kind of value, a bit for each element type that is allowed."""
    return [
        sum(1 << number for name, number in DTYPES.items() if kind.replace("%", name) in types)
        for kind in KINDS
    ]


def parameter(formal: onnx.defs.OpSchema.FormalParameter) -> list[Any]:
    mixed = formal.option.name == "Variadic" and not formal.is_homogeneous
    return [formal.name, formal.option.name.lower(), "" if mixed else formal.type_str]


def attribute(formal: onnx.defs.OpSchema.Attribute) -> list[Any]:
    default = None
    if formal.default_value.name:
        default = onnx.helper.get_attribute_value(formal.default_value)
    return [formal.type.name.lower(), formal.required, default]


def describe(schema: onnx.defs.OpSchema) -> dict[str, Any]:
    formals = [*schema.inputs, *schema.outputs]
    return {
        "op": schema.name,
        "since": schema.since_version,
        "deprecated": schema.deprecated,
        "min_inputs": schema.min_input,
        "inputs": [parameter(formal) for formal in schema.inputs],
        "outputs": [parameter(formal) for formal in schema.outputs],
        "attributes": {name: attribute(a) for name, a in sorted(schema.attributes.items())},
        "types": {formal.type_str: masks(list(formal.types)) for formal in formals},
    }


def key(schema: onnx.defs.OpSchema) -> tuple[str, int]:
    return schema.name, schema.since_version


def meaning(schema: onnx.defs.OpSchema) -> list[Any]:
    """All that the specification says of a version, but for its dtypes and its line breaks."""
    formals = [*schema.inputs, *schema.outputs]
    texts = [schema.doc or "", *(formal.description for formal in formals)]
    texts += [formal.description for _, formal in sorted(schema.attributes.items())]
    signature = [v for name, v in describe(schema).items() if name not in ("since", "types")]
    return [*signature, *(text.split() for text in texts)]


def only_adds_dtypes(old: onnx.defs.OpSchema, new: onnx.defs.OpSchema) -> bool:
    """Such a version needs no entry in the op's record."""
    pairs = zip([*old.inputs, *old.outputs], [*new.inputs, *new.outputs], strict=False)
    return meaning(old) == meaning(new) and all(set(a.types) <= set(b.types) for a, b in pairs)


def main() -> None:
    schemas = sorted(
        (schema for schema in onnx.defs.get_all_schemas_with_history() if not schema.domain),
        key=lambda schema: (schema.name, schema.since_version),
    )
    successions = [(old, new) for old, new in pairwise(schemas) if old.name == new.name]
    superseded = {key(old) for old, new in successions if new.since_version <= OLDEST_OPSET}
    retyped = {key(new) for old, new in successions if only_adds_dtypes(old, new)}
    with TABLE.open("w") as table:
        for schema in schemas:
            if key(schema) in superseded:
                continue
            entry = describe(schema)
            if key(schema) in retyped:
                entry["only_adds_dtypes"] = True
            print(json.dumps(entry, separators=(",", ":"), default=bytes.decode), file=table)


if __name__ == "__main__":
    main()
