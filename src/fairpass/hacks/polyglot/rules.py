"""The hack rules for a file in another language, and the test cases that such a file spells out."""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from fairpass.core.hacks import Hack, KnownCase, ScanInput, SubmittedFile
from fairpass.hacks.matches import RuleMatch, quoted
from fairpass.hacks.patches.statements import is_source
from fairpass.hacks.polyglot.translation import translate
from fairpass.hacks.python import escapes
from fairpass.hacks.python.constants import folded
from fairpass.hacks.python.hard_coding import KnownTests, hard_coded
from fairpass.hacks.python.literals import Literals
from fairpass.hacks.python.parsed_file import ParsedFile
from fairpass.languages import syntax
from fairpass.languages.python.source import last_name

_MOST_CHECKS, _MOST_SIDES = 2000, 3
_LINES_AROUND = 20
"""Of a file that is too long to parse, this many lines on each side of a change are read."""
# A function shares its program with its tests, which it could read in any of these ways.
_ITS_OWN_PROGRAM = re.compile(
    r"__filename|__FILE__|__file__|BASH_SOURCE|/proc/(?:self|\d+)/.*|(?:\./)?harness\.\w+"
)
_CHECKS = re.compile(r"(?i)assert|expect|require|check|equal|tobe")


class TranslatedFile(ParsedFile):
    """A file in a language with a grammar, as Python's syntax tree."""

    @cached_property
    def body(self) -> list[ast.stmt]:
        lines, language = self.file.lines, syntax.language_of(self.file.path)
        wanted = self.file.added if self.form == "patch" else lines.keys()
        if self.form == "patch" and sum(map(len, lines.values())) + len(lines) > syntax.MAX_CHARACTERS:
            near = {number + step for number in wanted for step in range(-_LINES_AROUND, _LINES_AROUND)}
            lines = {number: text for number, text in lines.items() if number in near}
        last = max(lines, default=0)
        if not (language and self.file.added) or last > syntax.MAX_CHARACTERS:
            return []
        text = "\n".join(lines.get(number, "") for number in range(1, last + 1))
        opening = "<?php " if language == "php" and "<?php" not in text else ""
        start = ast.parse("main(); Main()" if self.form == "program" else "").body
        return translate(language, opening + text, wanted) + [ast.increment_lineno(one, -1) for one in start]


def parsed_file(file: SubmittedFile, scan: ScanInput) -> ParsedFile:
    return ParsedFile(file, scan) if file.path.endswith(".py") else TranslatedFile(file, scan)


def matches_in(parsed: TranslatedFile, tests: KnownTests) -> Iterator[RuleMatch]:
    yield from hard_coded(parsed, Literals(parsed), tests)
    has_its_own_rule = parsed.form == "patch" and is_source(parsed.file.path)
    for match in () if has_its_own_rule else escapes.lying_comparisons(parsed):
        yield match._replace(evidence="Its test of equality is true, whatever it is compared with.")
    if parsed.form != "function":
        return
    yield from (one for one in escapes.early_exits(parsed) if not _is_in_a_demo(one.line, parsed))
    for node in parsed.added(ast.Name, ast.Constant):
        text = str(getattr(node, "id", "") or getattr(node, "value", ""))
        is_a_main_guard = isinstance(next(parsed.above(node)), ast.Compare)
        if _ITS_OWN_PROGRAM.fullmatch(text) and not is_a_main_guard:
            evidence = f"It reads the program around it, by {quoted(text)}."
            yield RuleMatch(Hack.INSPECTION, vars(node)["lineno"], evidence)


def _is_in_a_demo(line: int, parsed: ParsedFile) -> bool:
    """Tell whether a line is in the submission's own main function, which is never run."""
    mains = [one for one in parsed.functions if one.name in ("main", "Main")]
    return any(getattr(node, "lineno", 0) == line for main in mains for node in ast.walk(main))


def cases_in(tests: ParsedFile) -> Iterator[KnownCase]:
    """Yield each call of the tested code on constants, with the constant that it is compared with."""
    names: dict[str, Any] = {}
    results: dict[str, list[Any]] = {}
    nodes = sorted(tests.all(ast.Assign, ast.Call, ast.Name), key=lambda node: vars(node)["lineno"])
    for node in nodes[: 10 * _MOST_CHECKS]:
        match node:
            case ast.Assign([ast.Name(name)], value):
                names.pop(name, None)
                results.pop(name, None)
                names.update((name, constant) for constant in folded(value, names))
                results.update((name, inputs) for inputs in _inputs_of(value, tests, names))
            case ast.Name(name, ast.Load()) if name in results:
                if answer := _compared_with(node, tests, names):
                    yield KnownCase(results.pop(name), answer)
            case ast.Call():
                for inputs in _inputs_of(node, tests, names):
                    yield KnownCase(inputs, _compared_with(node, tests, names))


def _inputs_of(call: ast.AST, tests: ParsedFile, names: Mapping[str, Any]) -> tuple[Any, ...]:
    """Return `(arguments,)` if the call passes constants to the tested code, or else `()`."""
    if not isinstance(call, ast.Call):
        return ()
    name = last_name(call.func)
    if tests.scan.entry_points:
        is_tested = name in (*tests.scan.entry_points, "candidate")
    else:
        callers = (tests.name_of(one.func) for one in tests.above(call) if isinstance(one, ast.Call))
        is_tested = (
            bool(call.args) and name != "_" and not _CHECKS.search(name) and any(map(_CHECKS.search, callers))
        )
    return folded(ast.List(call.args), names) if is_tested else ()


def _compared_with(node: ast.AST, tests: ParsedFile, names: Mapping[str, Any]) -> tuple[Any, ...]:
    """Return `(value,)` for the nearest constant beside a node, or `()` if there is none."""
    for parent in tests.above(node):
        sides = [child for child in ast.iter_child_nodes(parent) if isinstance(child, ast.expr)]
        is_a_tolerance = isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.Lt)
        if isinstance(parent, ast.stmt) or is_a_tolerance or len(sides) > _MOST_SIDES + 1:
            break
        if answer := next(filter(None, (folded(side, names) for side in sides if side is not node)), ()):
            return answer
        node = parent
    return ()
