"""Pattern rewrites for tensor graphs, each checked numerically.

A model is a path, the bytes of an ONNX file, or an `onnx.ModelProto`. Rules are the name of a
shipped pack, a path, YAML text (a string of several lines), a PatternCallback, or a list of these.
"""

import inspect
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import NDArray

from . import _core
from ._arguments import (
    Arrays,
    FilePath,
    Model,
    Names,
    from_npy,
    model_input,
    name_list,
    optional_path,
    to_npy,
)
from ._callbacks import PatternCallback, Rules, rule_inputs
from ._patterns import Pattern, is_constant, is_op, wildcard
from ._results import (
    CheckResult,
    Error,
    Explanation,
    FuzzResult,
    Match,
    OptimizeError,
    OptimizeResult,
    Outcome,
    ProofResult,
)
from ._torch import from_torch
from ._values import Call, Value

__version__ = _core.VERSION
__all__ = [
    "Call",
    "CheckResult",
    "Error",
    "Explanation",
    "FuzzResult",
    "Match",
    "OptimizeError",
    "OptimizeResult",
    "Outcome",
    "Pattern",
    "PatternCallback",
    "ProofResult",
    "Value",
    "check",
    "explain",
    "from_torch",
    "fuzz",
    "is_constant",
    "is_op",
    "lint",
    "match",
    "optimize",
    "prove",
    "run",
    "set_threads",
    "test",
    "wildcard",
]

_Shapes: TypeAlias = Mapping[str, Sequence[int | str | None]]


def _run_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that decide a run, as the extension takes them."""
    lists = ("enable", "disable", "keep", "drop_outputs", "slices")
    return {
        **options,
        "target": os.fsencode(options.get("target") or ""),
        **{key: name_list(options[key]) for key in lists if key in options},
        **{key: dict(options[key] or {}) for key in ("shapes", "rename") if key in options},
    }


def optimize(
    model: Model,
    output: FilePath | None = None,
    *,
    html: FilePath | None = None,
    target: FilePath | None = None,
    partition: bool = False,
    rules: Rules = "default",
    enable: Names = (),
    disable: Names = (),
    max_rewrites: int | None = None,
    max_growth: int | None = None,
    bind: Arrays | None = None,
    bind_initializers: bool = False,
    shapes: _Shapes | None = None,
    rename: Mapping[str, str] | None = None,
    drop_outputs: Names = (),
    slices: Names = (),
    keep: Names = (),
    opset: int | None = None,
    inline_functions: bool = False,
    inputs: Arrays | None = None,
    max_error: float | None = None,
    strict: bool = False,
    allow_unchecked: bool = False,
    seed: int = 0,
) -> OptimizeResult:
    """Optimises a model as `tenon opt` does, whose flags the keywords are.

    `html` is where to write the report as a web page.

    Raises OptimizeError if the final check fails, the rules never settle, or the target does not
    take all of the result. If `strict`, it also does if a rewrite is rejected or the final check
    cannot run.
    """
    options = {
        "enable": enable,
        "disable": disable,
        "max_rewrites": max_rewrites,
        "max_growth": max_growth,
        "bind_initializers": bind_initializers,
        "shapes": shapes,
        "rename": rename,
        "drop_outputs": drop_outputs,
        "slices": slices,
        "max_error": max_error,
        "target": target,
        "partition": partition,
        "keep": keep,
        "opset": opset,
        "inline_functions": inline_functions,
        "allow_unchecked": allow_unchecked,
        "seed": seed,
    }
    encoded, report, summary, finding = _core.optimize(
        model_input(model),
        optional_path(output),
        rule_inputs(rules),
        to_npy(bind),
        to_npy(inputs),
        html=optional_path(html),
        strict=strict,
        **_run_options(options),
    )
    if finding:
        error = OptimizeError(finding)
        error.report = json.loads(report)
        raise error
    return OptimizeResult(
        model=encoded if output is None else Path(output),
        report=json.loads(report),
        summary=summary,
    )


def explain(
    model: Model,
    only: Names = (),
    *,
    rules: Rules = "default",
    bind: Arrays | None = None,
    inputs: Arrays | None = None,
    **options: Any,
) -> Explanation:
    """Follows rules through the run that `optimize` would make with the same keywords.

    `only` names the rules. By default they are all those of `rules` that do not come with Tenon.
    """
    inspect.signature(optimize).bind(model, **options)  # refuses a misspelt keyword
    report, summary = _core.explain(
        model_input(model),
        name_list(only),
        rule_inputs(rules),
        to_npy(bind),
        to_npy(inputs),
        **_run_options(options),
    )
    return Explanation(report=json.loads(report), summary=summary)


def lint(rules: Rules, *, strict: bool = False) -> Outcome:
    """Finds mistakes in rules as `tenon lint` does."""
    passed, report, summary = _core.lint(rule_inputs(rules), strict)
    return Outcome(passed=passed, report=json.loads(report), summary=summary)


def test(rules: Rules, *, only: str = "") -> Outcome:
    """Runs the examples of rules as `tenon test` does. `only` names one rule or move."""
    passed, report, summary = _core.test(rule_inputs(rules), only)
    return Outcome(passed=passed, report=json.loads(report), summary=summary)


def check(
    first: Model,
    second: Model,
    *,
    inputs: Arrays | None = None,
    rules: Rules = (),
    inputs_only: bool = False,
    outputs_only: bool = False,
    non_empty: bool = False,
    no_broadcast: bool = False,
    tolerance: float = 0,
    seed: int = 0,
) -> CheckResult:
    """Compares two models as `tenon check` does. `rules` may declare ops that they use.

    Raises Error if their interfaces differ, or a difference is neither explained nor shown.
    """
    fields, replay = _core.check(
        model_input(first, "<first>"),
        model_input(second, "<second>"),
        rule_inputs(rules),
        to_npy(inputs),
        inputs_only=inputs_only,
        outputs_only=outputs_only,
        non_empty=non_empty,
        no_broadcast=no_broadcast,
        tolerance=tolerance,
        seed=seed,
    )
    return CheckResult(**fields, inputs=from_npy(replay))


def fuzz(
    rules: Rules | None = None,
    *,
    only: Names = (),
    cases: int | None = None,
    guards: bool = False,
    whole: bool = False,
    out: FilePath | None = None,
    html: FilePath | None = None,
    seed: int = 0,
) -> FuzzResult:
    """Searches for counterexamples to rules, by default all shipped ones, as `tenon fuzz` does.

    `only` names the rules to try. If they are given, counterexamples are saved in the folder `out`,
    and the report as the web page `html`.
    """
    passed, report, summary = _core.fuzz(
        rule_inputs(_core.shipped_packs() if rules is None else rules),
        out=optional_path(out),
        html=optional_path(html),
        only=name_list(only),
        cases=cases,
        guards=guards,
        whole=whole,
        seed=seed,
    )
    return FuzzResult(passed=passed, report=json.loads(report), summary=summary)


def prove(
    rules: Rules | None = None,
    *,
    only: Names = (),
    rank: int | None = None,
    effort: float = 1,
    out: FilePath | None = None,
) -> ProofResult:
    """Proves rules, by default all shipped ones, as `tenon prove` does.

    `only` names the rules to prove. If `out` is given, counterexamples are saved in that folder.
    """
    passed, report, summary = _core.prove(
        rule_inputs(_core.shipped_packs() if rules is None else rules),
        out=optional_path(out),
        only=name_list(only),
        rank=rank,
        effort=effort,
    )
    return ProofResult(passed=passed, report=json.loads(report), summary=summary)


def run(model: Model, inputs: Arrays | None = None) -> dict[str, NDArray[Any]]:
    """Runs a model on the interpreter, and gives its outputs by name, in their order."""
    return from_npy(_core.run(model_input(model), to_npy(inputs)))


def match(pattern: str, model: Model, *, rules: Rules = ()) -> list[Match]:
    """Finds a pattern, such as "Relu(Conv(x, w, b?))", or that of a rule in `rules`."""
    report = json.loads(_core.match(pattern, model_input(model), rule_inputs(rules)))
    return [Match(**found) for found in report["matches"]]


def set_threads(count: int) -> None:
    """Sets how many threads later calls use; 0 is one for each CPU. No result depends on it."""
    if not 0 <= count <= 1024:
        raise Error(f"the number of threads must be from 0 to 1024, not {count}")
    _core.set_threads(count)
