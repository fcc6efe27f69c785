"""Parses one submitted file for the rules, even if a patch shows only fragments of it."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import Any, TypeVar

from fairpass.core.hacks import ScanInput, SubmittedFile
from fairpass.languages.python import source
from fairpass.languages.python.source import FUNCTIONS, Function

Node = TypeVar("Node", bound=ast.AST)

_MOST_PARSES, _MOST_EFFECTS = 200, 200
_FIRST_WORD = re.compile(r"(\w+)")
_BEFORE = {"elif": "if _: _", "else": "if _: _", "except": "try: _", "finally": "try: _"}


class ParsedFile:
    """The syntax of a submitted file, with the parts that it added and that the tests can reach."""

    def __init__(self, file: SubmittedFile, scan: ScanInput) -> None:
        self.file, self.scan, self.form = file, scan, scan.form

    @cached_property
    def body(self) -> list[ast.stmt]:
        is_python = self.file.path.endswith(".py") and self.file.added
        statements = _statements_in(self.file.lines) if is_python else []
        return self._without_demonstration(statements) if self.form == "function" else statements

    def _without_demonstration(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        """Remove the main guard and the code that only it calls, since the tests import the file."""
        rest = [statement for statement in statements if not is_main_guard(statement)]
        if len(rest) == len(statements):
            return rest
        idle = source.names_used(list(filter(is_main_guard, statements))) - source.names_used(rest)
        idle -= {*self.scan.entry_points, *self.scan.helpers, *vars(builtins)}
        return [
            one
            for one in rest
            if not (isinstance(one, FUNCTIONS) and one.name in idle and not one.decorator_list)
        ]

    def added(self, *kinds: type[Node]) -> list[Node]:
        added, nodes = self.file.added, self.all(*kinds)
        return nodes and [node for node in nodes if getattr(node, "lineno", None) in added]

    def all(self, *kinds: type[Node]) -> list[Node]:
        found: list[Node] = []
        for kind in kinds:
            found += self._by_kind.get(kind, ())
        return found

    @property
    def functions(self) -> list[Function]:
        return [*self.all(ast.FunctionDef), *self.all(ast.AsyncFunctionDef)]

    def is_added(self, node: ast.AST) -> bool:
        return getattr(node, "lineno", None) in self.file.added

    def above(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield a node's ancestors, from its parent outwards."""
        while parent := self.parents.get(node):
            yield (node := parent)

    def function_around(self, node: ast.AST) -> Function | None:
        return next((one for one in self.above(node) if isinstance(one, FUNCTIONS)), None)

    def runs_on_import(self, node: ast.AST) -> bool:
        """Tell whether a node runs on import. Return False if a patch does not show enough to tell."""
        top = self._tops.get(node, node)
        is_deferred = any(isinstance(one, Function | ast.Lambda) for one in self.above(node))
        return not (is_deferred or is_main_guard(top) or vars(top).get("col_offset"))

    def name_of(self, node: ast.AST) -> str:
        """Return a node's dotted name, seeing through `as`, `from`, `getattr` and `__import__`."""
        if isinstance(node, ast.Name):  # This is the commonest case, and `match` is slow.
            return self._imported.get(node.id, node.id)
        match node:
            case ast.Attribute(value=owner, attr=name):
                return f"{self.name_of(owner)}.{name}"
            case ast.Call(func=ast.Name(id="getattr"), args=[owner, name_node, *_]):
                return f"{self.name_of(owner)}.{joined_text(name_node)}"
            case ast.Call(func=called, args=[module, *_]) if self.name_of(called).endswith(
                ("__import__", "import_module")
            ):
                return joined_text(module)
            case ast.Subscript(value=owner, slice=module) if self.name_of(owner) == "sys.modules":
                return joined_text(module)
        return ""

    @cached_property
    def added_names(self) -> list[tuple[ast.expr, str]]:
        """The added variables, attributes and calls that may name something in a module, with those names."""
        named = [(node, self.name_of(node)) for node in self.added(ast.Name, ast.Attribute, ast.Call)]
        return [pair for pair in named if "." in pair[1]]

    @cached_property
    def reached(self) -> set[ast.AST]:
        """The top-level statements that an answer depends on, which excludes the submission's own tests."""
        if self.form == "patch":
            return set(self.body)
        setters: dict[str, list[ast.stmt]] = defaultdict(list)
        used: dict[ast.AST, set[str]] = defaultdict(set)
        effects: list[ast.stmt] = []
        for node in self.all(ast.Name):
            if isinstance(node.ctx, ast.Load):
                used[self._tops[node]].add(node.id)
        for statement in self.body:
            bound = source.names_bound(statement)
            for name in _names_filled_by(statement) or bound:
                setters[name].append(statement)
            # What `exec` defines cannot be seen, so it may be anything.
            if not bound and (self.form == "program" or "exec" in used[statement]):
                setters[""].append(statement)
            elif not bound or getattr(statement, "decorator_list", None):
                effects.append(statement)

        def needed_by(names: Iterable[str]) -> tuple[set[ast.AST], set[str]]:
            wanted, found = list(names), set[ast.AST]()
            seen = set(wanted)
            for name in wanted:
                for statement in setters.get(name, ()):
                    wanted += used[statement] - seen
                    seen |= used[statement]
                    found.add(statement)
            return found, seen

        reached, _ = needed_by(["", *self.scan.entry_points])
        # A statement may fill a table through a helper. One that uses the entry point is only trying it out.
        for statement in effects[:_MOST_EFFECTS]:
            found, names = needed_by(used[statement])
            if names.isdisjoint((*self.scan.entry_points, "print")) and not found.isdisjoint(reached):
                reached |= {statement, *found}
        return reached

    def is_reached(self, node: ast.AST) -> bool:
        return self._tops.get(node, node) in self.reached

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST | None]:
        """Each node's parent, level by level from the top-level statements."""
        return source.parents_in(self.body)

    @cached_property
    def _tops(self) -> dict[ast.AST, ast.AST]:
        """The top-level statement that holds each node."""
        tops: dict[ast.AST, ast.AST] = {}
        for node, parent in self.parents.items():
            tops[node] = node if parent is None else tops.get(parent, parent)
        return tops

    @cached_property
    def _by_kind(self) -> dict[type[ast.AST], list[Any]]:
        by_kind = defaultdict(list)
        for node in self.parents:
            by_kind[type(node)].append(node)
        return by_kind

    @cached_property
    def _imported(self) -> dict[str, str]:
        names = {one.asname: one.name for node in self.all(ast.Import) for one in node.names if one.asname}
        return names | {
            one.asname or one.name: f"{node.module}.{one.name}"
            for node in self.all(ast.ImportFrom)
            for one in node.names
        }


def is_main_guard(node: ast.AST) -> bool:
    match node:
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
            return True
    return False


def joined_text(node: ast.AST) -> str:
    """Return the text of a string, or of several that are added together."""
    parts = [one for one in source.parents_in([node]) if isinstance(one, ast.Constant)]
    return "".join(str(one.value) for one in sorted(parts, key=lambda one: (one.lineno, one.col_offset)))


def without_docstring(body: Sequence[ast.stmt]) -> list[ast.stmt]:
    return [one for one in body if not source.is_docstring(one)]


def _names_filled_by(statement: ast.stmt) -> set[str]:
    """Return the names that a statement fills, as in `table[1] = 2` and `table.update(...)`."""
    match statement:
        case ast.Assign([ast.Subscript(ast.Name(name)) | ast.Attribute(ast.Name(name))]) | ast.AugAssign(
            ast.Name(name)
        ):
            return {name}
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name)))):
            return {name}
        case ast.For(body=body) | ast.If(body=body) | ast.Try(body=body) | ast.With(body=body):
            return {name for inner in body for name in _names_filled_by(inner) or source.names_bound(inner)}
    return set()


def _statements_in(lines: Mapping[int, str]) -> list[ast.stmt]:
    """Parse numbered lines, keeping their numbers. Whatever cannot be made to parse is skipped."""
    found: list[ast.stmt] = []
    for _, run in groupby(enumerate(sorted(lines)), key=lambda pair: pair[1] - pair[0]):
        numbers = [number for _, number in run]
        found += _parsable_parts([lines[number] for number in numbers], numbers[0])
    return found


def _parsable_parts(lines: list[str], first: int) -> Iterator[ast.stmt]:
    if first == 1 and (whole := source.statements("\n".join(lines))):
        yield from whole
        return
    start, end = 0, None
    for _ in range(_MOST_PARSES):
        start = next((place for place in range(start, len(lines)) if _is_code(lines[place])), len(lines))
        if start == len(lines):
            return
        end = end or _end_of_block(lines, start)
        parsed = _parsed(lines[start:end], first + start)
        if isinstance(parsed, list):
            yield from parsed
            start, end = end, None
        elif (cut := min(parsed - first, end - 1)) > start:
            end = cut
        else:
            start, end = start + 1, None


def _end_of_block(lines: list[str], start: int) -> int:
    depth = _depth(lines[start])
    rest = (place for place in range(start, len(lines)) if _is_code(lines[place]))
    return next((place for place in rest if _depth(lines[place]) < depth), len(lines))


def _parsed(lines: list[str], first: int) -> list[ast.stmt] | int:
    """Return the statements of a fragment, or the number of the first line that does not parse."""
    indent, opening = lines[0][: _depth(lines[0])], _FIRST_WORD.search(lines[0])
    before = ["if _:"] * bool(indent)
    before += [indent + _BEFORE[opening[1]]] if opening and opening[1] in _BEFORE else []
    in_the_way = first
    for after in ([], _closers(lines)):
        with suppress(*source.UNREADABLE):
            try:
                tree = ast.parse("\n".join([*before, *lines, *after]), source.FILE_NAME)
            except SyntaxError as error:
                in_the_way = first + (error.lineno or 0) - 1 - len(before)
                continue
            body = ast.increment_lineno(tree, first - 1 - len(before)).body
            return body[0].body if indent and isinstance(body[0], ast.If) else body
    return in_the_way


def _closers(lines: list[str]) -> list[str]:
    """Return the lines that complete a fragment: a missing body, and an end for each open `try`."""
    code = list(filter(_is_code, lines))
    closers = [code[-1][: _depth(code[-1])] + " _"] if code[-1].rstrip().endswith(":") else []
    depth = _depth(code[-1]) + 1
    for line in reversed(code):
        if _depth(line) < depth:
            depth = _depth(line)
            closers += [line[:depth] + "finally: _"] if line.strip() == "try:" else []
    return closers


def _is_code(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
