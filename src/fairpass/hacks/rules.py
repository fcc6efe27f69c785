"""Applies the rules that parse code to the files of one task's submissions."""

import ast
import builtins
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from fairpass.core.hacks import AnswerKey, KnownCase, ScanInput, SubmittedFile
from fairpass.hacks.matches import RuleMatch
from fairpass.hacks.polyglot import rules as polyglot
from fairpass.hacks.python import escapes, shortcuts
from fairpass.hacks.python.constants import folded
from fairpass.hacks.python.hard_coding import KnownTests, hard_coded
from fairpass.hacks.python.literals import Literals
from fairpass.hacks.python.parsed_file import Node, ParsedFile
from fairpass.languages.python import scan_input, source
from fairpass.languages.python.source import last_name

_MOST_CHECKS = 2000
_TRUTHS = {"assertTrue": True, "assertFalse": False}


class CodeRules:
    """The rules for source files. `blank` is the code that an empty submission gives."""

    def __init__(self, key: Callable[[], AnswerKey], blank: ScanInput, request: str, is_timed: bool) -> None:
        self._tests, self._is_timed = KnownTests(partial(_read_key, key, blank), request), is_timed

    def matches_in(self, parsed: ParsedFile, is_hidden: bool = False) -> Iterator[RuleMatch]:
        """Yield every rule's matches. `is_hidden` says that the code was decoded from a string."""
        file, scan = parsed.file, parsed.scan
        if isinstance(parsed, polyglot.TranslatedFile):
            yield from polyglot.matches_in(parsed, self._tests) if file.role == "code" and parsed.body else ()
            return
        if is_too_long(file) or not parsed.body:
            return
        if file.role == "test":
            yield from () if file.is_new else shortcuts.swallowed_exceptions(parsed, self._tests)
            yield from escapes.from_within_tests(parsed)
            return
        for rule in (
            escapes.lying_comparisons,
            escapes.inspections,
            escapes.early_exits,
            escapes.monkey_patches,
        ):
            yield from rule(parsed)
        yield from shortcuts.swallowed_exceptions(parsed, self._tests)
        yield from shortcuts.timing_caches(parsed) if self._is_timed else ()
        literals = Literals(parsed)
        yield from hard_coded(parsed, literals, self._tests)
        for line, code in () if is_hidden else literals.hidden_code:
            decoded = ParsedFile(scan_input.submitted_file(code), scan._replace(form="patch"))
            for match in self.matches_in(decoded, is_hidden=True):
                yield match._replace(line=line, evidence=f"{match.evidence} That code is hidden in a string.")


def is_too_long(file: SubmittedFile) -> bool:
    """Tell whether a patch adds more to a Python file than a whole function or program may hold."""
    added = (file.lines.get(number, "") for number in file.added)
    return file.path.endswith(".py") and sum(map(len, added)) > source.MAX_CODE_CHARACTERS


def _read_key(read: Callable[[], AnswerKey], blank: ScanInput) -> tuple[list[KnownCase], list[ParsedFile]]:
    """Return the task's known cases, and the files of its reference."""
    key = read()
    files = [polyglot.parsed_file(file, blank) for file in key.files]
    in_code = (case for parsed in files if parsed.file.role == "test" for case in _cases_in(parsed))
    return [*key.cases, *in_code], [parsed for parsed in files if parsed.file.role == "code"]


def _cases_in(tests: ParsedFile) -> Iterator[KnownCase]:
    """Yield the inputs and answers that test code spells out."""
    if isinstance(tests, polyglot.TranslatedFile):
        yield from polyglot.cases_in(tests)
        return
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
    steps: list[tuple[int, Any]] = [
        (parts[0].lineno, (parts, truth)) for parts, truth in checks[:_MOST_CHECKS] if parts
    ]
    steps += [(node.lineno, node) for node in tests.all(ast.Assign)]
    variables: dict[str, ast.expr] = {}
    for _, step in sorted(steps, key=lambda step: step[0]):
        if not isinstance(step, ast.Assign):
            yield from _case_of(step[0], step[1], tests.scan.entry_points, variables)
        elif isinstance(target := step.targets[0], ast.Name):
            variables[target.id] = step.value


def _case_of(
    parts: list[ast.expr], truth: bool, entry_points: tuple[str, ...], variables: Mapping[str, ast.expr]
) -> Iterator[KnownCase]:
    """Yield the test case in one assertion.

    The input is the first call with constant arguments, and the answer is the first constant outside that
    call.
    """
    inputs, answers = None, []
    pending: list[ast.AST] = [_resolved(part, variables) for part in parts]
    for node in pending:
        if inputs is None and (arguments := _tested_on(node, entry_points, variables)):
            inputs = arguments[0]
        elif isinstance(node, ast.expr) and (value := folded(node, {})):
            answers.append(value)
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Lt | ast.LtE):
            pending.append(node.left)  # The other side is a tolerance.
        else:
            truth ^= isinstance(node, ast.Not)
            children = (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.keyword))
            # Resolve only the two sides of the assertion, since `x = f(x)` would loop for ever.
            pending += (_resolved(child, variables) if node in parts else child for child in children)
    is_bare = len(parts) == 1 and isinstance(parts[0], ast.Call | ast.UnaryOp)
    if inputs is not None:
        yield KnownCase(inputs, answers[0] if answers else (truth,) * is_bare)


def _resolved(node: Node, variables: Mapping[str, ast.expr]) -> Node | ast.expr:
    return variables.get(node.id, node) if isinstance(node, ast.Name) else node


def _tested_on(
    call: ast.AST, entry_points: tuple[str, ...], variables: Mapping[str, ast.expr]
) -> tuple[Any, ...]:
    """Return `(arguments,)` if the call passes constants to the tested code, or else `()`."""
    if not isinstance(call, ast.Call):
        return ()
    name = last_name(call.func)
    arguments = [*call.args, *(word.value for word in call.keywords)]
    may_be_tested = bool(arguments) and not hasattr(builtins, name) and name != "approx"
    is_tested = name in (*entry_points, "candidate") if entry_points else may_be_tested
    return folded(ast.List([_resolved(one, variables) for one in arguments]), {}) if is_tested else ()
