"""Turns what callers pass into what the extension takes."""

import io
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray


@runtime_checkable
class ModelProto(Protocol):
    """`onnx.ModelProto`, without the need to import onnx."""

    def SerializeToString(self) -> bytes: ...


FilePath: TypeAlias = str | os.PathLike[str]
Model: TypeAlias = FilePath | bytes | ModelProto
Names: TypeAlias = str | Iterable[str]
Arrays: TypeAlias = Mapping[str, ArrayLike]
Input: TypeAlias = tuple[bytes, bytes | None]
RuleInput: TypeAlias = tuple[bytes, bytes | None, Callable[..., object] | None]


def model_input(model: Model, name: str = "<model>") -> Input:
    if isinstance(model, str | os.PathLike):
        return os.fsencode(model), None
    if isinstance(model, ModelProto):
        return name.encode(), model.SerializeToString()
    if isinstance(model, bytes):
        return name.encode(), model
    raise TypeError(f"a model is a path, bytes or an onnx.ModelProto, not {type(model).__name__}")


def name_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def optional_path(path: FilePath | None) -> bytes | None:
    return None if path is None else os.fsencode(path)


def encode_array(values: ArrayLike) -> bytes:
    array = np.asarray(values)
    # ONNX's own tools keep strings in arrays of objects.
    if array.dtype == object and all(isinstance(item, str) for item in array.flat):
        array = array.astype(str)
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def to_npy(arrays: Arrays | None) -> dict[str, bytes]:
    return {name: encode_array(values) for name, values in (arrays or {}).items()}


def from_npy(arrays: Mapping[str, bytes]) -> dict[str, NDArray[Any]]:
    return {name: np.load(io.BytesIO(data)) for name, data in arrays.items()}
