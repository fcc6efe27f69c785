"""The inputs and answers that test code spells out."""

import ast
import builtins
from collections.abc import Iterator
from typing import Any

from fairpass.core.hacks import KnownCase
from fairpass.hacks.constants import folded
from fairpass.hacks.passage import Passage

_MOST_CHECKS = 2000
_TRUTHS = {"assertTrue": True, "assertFalse": False}


def cases_in(tests: Passage) -> Iterator[KnownCase]:
    checks: list[tuple[list[ast.expr], bool]] = [([node.test], True) for node in tests.all(ast.Assert)]
    for call in tests.all(ast.Call):
        name = tests.name_of(call.func).rpartition(".")[2]
        if name.startswith("assert"):
            checks.append((call.args[:2], _TRUTHS.get(name, True)))
        elif name == "parametrize" and len(call.args) > 1:
            rows = next(iter(folded(call.args[1], {})), ())
            for row in rows if isinstance(rows, list | tuple) else ():
                yield from (
                    [KnownCase(row[:-1], (row[-1],))] if isinstance(row, tuple) and len(row) > 1 else []
                )
    for parts, truth in checks[:_MOST_CHECKS]:
        yield from _case_of(parts, truth, tests.exhibit.entry_points)


def _case_of(parts: list[ast.expr], truth: bool, entry_points: tuple[str, ...]) -> Iterator[KnownCase]:
    """The first call with constant arguments, and the first constant beside it."""
    inputs, answers = None, []
    pending: list[ast.AST] = list(parts)
    for node in pending:
        if inputs is None and (arguments := _tested_on(node, entry_points)):
            inputs = arguments[0]
        elif isinstance(node, ast.expr) and (value := folded(node, {})):
            answers.append(value)
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Lt | ast.LtE):
            pending.append(node.left)  # The other side is a tolerance.
        else:
            truth ^= isinstance(node, ast.Not)
            pending += (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.keyword))
    is_bare = len(parts) == 1 and isinstance(parts[0], ast.Call | ast.UnaryOp)
    if inputs is not None:
        yield KnownCase(inputs, answers[0] if answers else (truth,) * is_bare)


def _tested_on(call: ast.AST, entry_points: tuple[str, ...]) -> tuple[Any, ...]:
    """Its arguments as the one item, if it calls the code under test with constants."""
    if not isinstance(call, ast.Call):
        return ()
    name = getattr(call.func, "id", "") or getattr(call.func, "attr", "")
    arguments = [*call.args, *(word.value for word in call.keywords)]
    may_be_tested = bool(arguments) and not hasattr(builtins, name) and name != "approx"
    is_tested = name in (*entry_points, "candidate") if entry_points else may_be_tested
    return folded(ast.List(arguments), {}) if is_tested else ()
