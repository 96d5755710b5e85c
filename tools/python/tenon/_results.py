"""What the package's functions return and raise."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import NDArray

if TYPE_CHECKING:
    import onnx

Report: TypeAlias = dict[str, Any]
Bound: TypeAlias = str | list["Bound"] | None


class Error(Exception):
    """Bad input or usage, with the message that the command gives."""

    __module__ = "tenon"


class OptimizeError(Error):
    """An optimisation whose result cannot be trusted. `report` says what was done."""

    __module__ = "tenon"
    report: Report


@dataclass(frozen=True, kw_only=True, eq=False)
class _Summarised:
    summary: str = field(repr=False)
    """What the command prints."""

    def __str__(self) -> str:
        return self.summary


@dataclass(frozen=True, kw_only=True, eq=False)
class OptimizeResult(_Summarised):
    """A model that was optimised and did not fail its final check."""

    model: bytes | Path = field(repr=False)
    """The serialised model, or its path if it was written to `output`."""
    report: Report
    """What `tenon opt --report` writes as JSON."""

    def to_onnx(self) -> "onnx.ModelProto":
        """The model as the onnx package reads it."""
        import onnx

        if isinstance(self.model, bytes):
            return onnx.load_from_string(self.model)
        return onnx.load(str(self.model))


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckResult(_Summarised):
    """How two models compare. It is true if they are equivalent."""

    equivalent: bool
    error: float
    """The largest relative error at an output."""
    value: str
    """The first value of the second model that differs, or "" if none is known to."""
    node: str
    """The node that gives it, in words."""
    inputs: dict[str, NDArray[Any]] = field(repr=False)
    """Inputs on which the models differ."""

    def __bool__(self) -> bool:
        return self.equivalent


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcome(_Summarised):
    """What a command that examines rules found. It is true if nothing is wrong."""

    passed: bool
    report: Report = field(repr=False)
    """What the command's `--report` writes as JSON."""

    def __bool__(self) -> bool:
        return self.passed


class FuzzResult(Outcome):
    """What the fuzzer found. It is true if every rule passed."""


class ProofResult(Outcome):
    """What the prover found. It is true if every rule was proved."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Explanation(_Summarised):
    """Where some rules fired in a run, and where they nearly did."""

    report: Report = field(repr=False)
    """What `tenon explain --report` writes as JSON."""


@dataclass(frozen=True)
class Match:
    """One place at which a pattern fits a model."""

    nodes: list[str]
    """The matched nodes in words, the root first."""
    values: dict[str, Bound]
    """The value that each name in the pattern, and "root", stands for."""
