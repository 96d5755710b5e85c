"""Rules whose rewrite is a Python method."""

import json
import os
import traceback
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from . import _core
from ._arguments import FilePath, RuleInput
from ._patterns import Pattern, declare
from ._values import Step, Value, steps_of


class PatternCallback:
    """A rule. A subclass sets `pattern` and defines `callback`, and its name is the rule's.

    Reports call the parts of the pattern by the attributes that hold them. The other attributes
    here mean what they do in a rule file.
    """

    pattern: Pattern
    priority: int = 0
    tolerance: float = 0
    domain: Mapping[str, Any] | None = None
    examples: Sequence[str | Mapping[str, str]] = ()

    def callback(self, root: Value, node_map: Mapping[Pattern, Any]) -> Any:
        """Gives the replacement of `root`, or None to leave this match alone.

        `node_map` has a Value for each part of the pattern: None for an omitted input, and a list
        for a repeated one.
        """
        raise NotImplementedError(f"{type(self).__name__} defines no callback")


Rules: TypeAlias = FilePath | PatternCallback | Iterable[FilePath | PatternCallback]


def _values(view: _core.View, bound: Any) -> Any:
    if isinstance(bound, list):
        return [_values(view, item) for item in bound]
    return None if bound is None else Value(view, bound)


def _callback_input(rule: PatternCallback) -> RuleInput:
    name = type(rule).__name__
    held = {**vars(type(rule)), **vars(rule)}
    wishes = {part: key for key, part in held.items() if isinstance(part, Pattern)}
    match, names = declare(rule.pattern, wishes)

    def call(view: _core.View, root: int, parts: dict[str, Any]) -> list[Step] | str | None:
        try:
            node_map = {part: _values(view, parts[key]) for part, key in names.items()}
            result = rule.callback(Value(view, root), node_map)
            return None if result is None else steps_of(result, view)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = next((frame for frame in frames if frame.name == "callback"), frames[-1])
            return f"{own.filename}:{own.lineno}: {name} raised {type(error).__name__}: {error}"

    entry = {
        "name": name,
        "match": match,
        "rewrite": names[rule.pattern],
        "priority": rule.priority,
        "tolerance": rule.tolerance,
        "domain": dict(rule.domain or {}),
        "examples": list(rule.examples),
    }
    text = json.dumps({"format": 1, "pack": name, "rules": [entry]}, indent=1, ensure_ascii=False)
    return f"<{name}>".encode(), text.encode(), call


def _rule_input(rules: FilePath | PatternCallback) -> RuleInput:
    if isinstance(rules, PatternCallback):
        return _callback_input(rules)
    if isinstance(rules, str) and "\n" in rules:
        return b"<rules>", rules.encode(), None
    return os.fsencode(rules), None, None


def rule_inputs(rules: Rules) -> list[RuleInput]:
    several = [rules] if isinstance(rules, str | os.PathLike | PatternCallback) else rules
    return [_rule_input(each) for each in several]
