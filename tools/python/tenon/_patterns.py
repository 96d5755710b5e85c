"""Patterns as Python objects. They are spelt in the rule language, which does the rest."""

from collections.abc import Callable, Sequence
from typing import Any

Speller = Callable[[Callable[["Pattern"], str]], str]


def _literal(value: Any) -> str:
    return repr(value.tolist() if hasattr(value, "tolist") else value)


class Pattern:
    """Describes values. One object stands for one value, wherever a larger pattern has it."""

    def __init__(self, spell: Speller, *, is_value: bool = True) -> None:
        self._spell = spell
        self._is_value = is_value

    def __or__(self, other: "Pattern") -> "Pattern":
        return Pattern(lambda name: f"{name(self)} | {name(other)}")

    def __and__(self, other: "Pattern") -> "Pattern":
        return Pattern(lambda name: f"{name(self)} & {name(other)}")

    def __invert__(self) -> "Pattern":
        return Pattern(lambda name: f"~{name(self)}")

    def __add__(self, other: "Pattern") -> "Pattern":
        return is_op("Add")(self, other)

    def __sub__(self, other: "Pattern") -> "Pattern":
        return is_op("Sub")(self, other)

    def __mul__(self, other: "Pattern") -> "Pattern":
        return is_op("Mul")(self, other)

    def __truediv__(self, other: "Pattern") -> "Pattern":
        return is_op("Div")(self, other)

    def output(self, index: int) -> "Pattern":
        """Another output than the first of the op that this pattern matches."""
        return Pattern(lambda name: f"{name(self)}[{index:d}]")

    def optional(self) -> "Pattern":
        """As an op's input: it may also be omitted."""
        return Pattern(lambda name: f"{name(self)}?", is_value=False)

    def repeated(self) -> "Pattern":
        """As an op's input: any number of inputs that each match."""
        return Pattern(lambda name: f"*{name(self)}", is_value=False)

    def shared(self) -> "Pattern":
        """Its nodes may have users outside the match."""
        return Pattern(lambda name: f"shared({name(self)})")


class Ops:
    """One op or a choice of several. Calling it with the patterns of inputs gives a pattern."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __or__(self, other: "Ops") -> "Ops":
        return Ops(f"({self._text} | {other._text})")

    def __call__(self, *inputs: Pattern, **attributes: Any) -> Pattern:
        for each in inputs:
            if not isinstance(each, Pattern):
                raise TypeError(f"the input of an op is a pattern, not {type(each).__name__}")
        fixed = [f"{key}={_literal(value)}" for key, value in attributes.items()]
        return Pattern(lambda name: f"{self._text}({', '.join([*map(name, inputs), *fixed])})")


def _leaf(function: str, arguments: list[str], **wanted: Any) -> Pattern:
    for key, value in wanted.items():
        if key == "shape" and value is not None:
            arguments.append(f"shape=[{', '.join('_' if n is None else str(n) for n in value)}]")
        elif value is not None:
            arguments.append(f"{key}={_literal(value)}")
    return Pattern(lambda _: f"{function}({', '.join(arguments)})")


def wildcard(
    *,
    dtype: str | list[str] | None = None,
    rank: int | None = None,
    shape: Sequence[int | None] | None = None,
) -> Pattern:
    """Any value of such a type. None in `shape` is any extent."""
    return _leaf("wildcard", [], dtype=dtype, rank=rank, shape=shape)


def is_constant(
    value: Any = None,
    *,
    dtype: str | list[str] | None = None,
    rank: int | None = None,
    shape: Sequence[int | None] | None = None,
) -> Pattern:
    """A constant, or only one that has this value."""
    given = [] if value is None else [_literal(value)]
    return _leaf("is_constant", given, dtype=dtype, rank=rank, shape=shape)


def is_op(name: str) -> Ops:
    """An op, such as "Conv" or "com.microsoft.Gelu"."""
    return Ops(f"is_op({name!r})")


def declare(root: Pattern, wishes: dict[Pattern, str]) -> tuple[dict[str, str], dict[Pattern, str]]:
    """The `match` of a rule, and the name of each part in it."""
    match: dict[str, str] = {}
    names: dict[Pattern, str] = {}

    def name(part: Pattern) -> str:
        if not part._is_value:
            return part._spell(name)
        if part not in names:
            names[part] = wishes.get(part, f"_{len(names)}")
            match[names[part]] = part._spell(name)
        return names[part]

    name(root)
    return match, names
