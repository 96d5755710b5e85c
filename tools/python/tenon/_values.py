"""What a callback reads, and what it builds."""

import io
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import encode_array

Step = tuple[Any, ...]


def _decoded(value: Any) -> Any:
    return np.load(io.BytesIO(value)) if isinstance(value, bytes) else value


def _encoded(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return encode_array(value)
    if isinstance(value, list | tuple):
        return [item.item() if isinstance(item, np.generic) else _encoded(item) for item in value]
    if value is None or isinstance(value, int | float | str):
        return value
    raise TypeError(f"expected a value, an array, a number or a list, not {type(value).__name__}")


class Expr:
    """A tensor of the replacement. The operators + - * / build nodes."""

    __array_ufunc__ = None  # so that `array * expr` comes here

    def __add__(self, other: Any) -> "Expr":
        return Call("Add", self, other)

    def __radd__(self, other: Any) -> "Expr":
        return Call("Add", other, self)

    def __sub__(self, other: Any) -> "Expr":
        return Call("Sub", self, other)

    def __rsub__(self, other: Any) -> "Expr":
        return Call("Sub", other, self)

    def __mul__(self, other: Any) -> "Expr":
        return Call("Mul", self, other)

    def __rmul__(self, other: Any) -> "Expr":
        return Call("Mul", other, self)

    def __truediv__(self, other: Any) -> "Expr":
        return Call("Div", self, other)

    def __rtruediv__(self, other: Any) -> "Expr":
        return Call("Div", other, self)

    def __neg__(self) -> "Expr":
        return Call("Neg", self)


class Attributes(Mapping[str, Any]):
    """It lists those that the node sets. Looking one up gives its default too."""

    def __init__(self, view: _core.View, value: int, names: list[str]) -> None:
        self._view, self._value, self._names = view, value, names

    def __getitem__(self, name: str) -> Any:
        found = self._view.attribute(self._value, name)
        if found is None:
            raise KeyError(name)
        return _decoded(found)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Value(Expr):
    """A value of the graph. It can be used only during the callback that received it."""

    def __init__(self, view: _core.View, number: int) -> None:
        facts = view.describe(number)
        self._view, self._number, self._inputs = view, number, facts["inputs"]
        self.name: str = facts["name"]
        self.dtype: str = facts["dtype"]
        self.shape: tuple[int | None, ...] | None = facts["shape"]
        """None stands for a dynamic extent, or for the whole shape if the rank is unknown."""
        self.op: str | None = facts["op"]
        """Of the node that gives it."""
        self.attrs = Attributes(view, number, facts["attributes"])

    @cached_property
    def data(self) -> NDArray[Any]:
        """The elements of a constant."""
        encoded = self._view.data(self._number)
        if encoded is None:
            raise ValueError(f"'{self.name}' is no constant; match it with is_constant()")
        array: NDArray[Any] = _decoded(encoded)
        return array

    @property
    def inputs(self) -> list["Value | None"]:
        """Of the node that gives it. An omitted one is None."""
        return [None if each is None else Value(self._view, each) for each in self._inputs]


class Call(Expr):
    """A new node. With `outputs=N`, index it to get one of its results."""

    def __init__(self, op: str, /, *inputs: Any, outputs: int | None = None, **attrs: Any) -> None:
        self._op, self._inputs, self._outputs, self._attrs = op, inputs, outputs, attrs

    def __getitem__(self, index: int) -> Expr:
        return _Item(self, range(self._outputs or 0)[index])


class _Item(Expr):
    def __init__(self, call: Call, index: int) -> None:
        self.call, self.index = call, index


def steps_of(result: Any, view: _core.View) -> list[Step]:
    """The result as the extension builds it: each step once, after those that it uses."""
    steps: list[Step] = []
    positions: dict[int, int] = {}

    def step_of(part: Any) -> Step:
        if isinstance(part, Value):
            if part._view is not view:
                raise ValueError(f"'{part.name}' is a value of an earlier match")
            return "value", part._number
        if isinstance(part, _Item):
            return "item", add(part.call), part.index
        if not isinstance(part, Call):
            return "literal", _encoded(part)
        attrs = {
            name: value.item() if isinstance(value, np.generic) else _encoded(value)
            for name, value in part._attrs.items()
            if value is not None
        }
        return "call", part._op, [add(each) for each in part._inputs], attrs, part._outputs

    def add(part: Any) -> int:
        if id(part) not in positions:
            steps.append(step_of(part))
            positions[id(part)] = len(steps) - 1
        return positions[id(part)]

    add(result)
    return steps
