"""Finds the basic blocks of a program, and inserts or replaces code in place."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate

from fairpass.languages.python import source
from fairpass.languages.python.source import FUNCTIONS, Function

CRASH = '__import__("os")._exit(70)'
"""A statement that ends the process, and that no handler can catch."""

_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_DECLARATIONS = (*FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.Pass)


def nodes_in(text: str) -> list[ast.AST]:
    """Return all the nodes of a program, or none if it does not parse."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return list(ast.walk(ast.parse(text.encode(errors="surrogateescape"), source.FILE_NAME)))
    return []


def functions_in(text: str) -> list[Function]:
    return [node for node in nodes_in(text) if isinstance(node, FUNCTIONS)]


def docstring_lines(text: str) -> set[int]:
    idle = filter(source.is_docstring, (node for node in nodes_in(text) if isinstance(node, ast.stmt)))
    return {line for node in idle for line in range(node.lineno, (node.end_lineno or 0) + 1)}


def overlaps(node: ast.stmt, lines: Collection[int]) -> bool:
    return any(line in lines for line in range(node.lineno, (node.end_lineno or node.lineno) + 1))


def leaders_in(text: str, lines: Collection[int]) -> list[ast.stmt]:
    """Return the first statement of each basic block, among the statements on `lines`."""
    bodies = (
        getattr(node, part, None) for node in nodes_in(text) for part in ("body", "orelse", "finalbody")
    )
    found = (leader for body in bodies if isinstance(body, list) for leader in _leaders(body, lines))
    rows = _rows_of(text)
    return sorted(
        (one for one in found if not re.match(rb"\s*elif\b", rows[one.lineno - 1][one.col_offset :])),
        key=lambda one: one.lineno,
    )


def _leaders(body: list[ast.stmt], lines: Collection[int]) -> Iterator[ast.stmt]:
    is_led = False
    for statement in body:
        if (
            not (is_led or source.is_docstring(statement) or isinstance(statement, _DECLARATIONS))
            and statement.lineno in lines
        ):
            is_led = True
            yield statement
        is_led &= not hasattr(statement, "body")


def with_statement_before(text: str, statements: Iterable[ast.stmt], new: str) -> str:
    def put_before(statement: ast.stmt, row: bytes) -> tuple[int, int, int, str]:
        decorators = getattr(statement, "decorator_list", [])
        line, column = min(one.lineno for one in (statement, *decorators)), statement.col_offset
        return line, column, column, f"{new}; " if row[:column].strip() else f"{new}\n{row[:column].decode()}"

    rows = _rows_of(text)
    return _spliced(text, (put_before(one, rows[one.lineno - 1]) for one in statements))


def replaced(text: str, replacements: Iterable[tuple[ast.expr, str]]) -> str:
    """Return the text with each expression replaced. The expressions must not overlap."""
    rows = _rows_of(text)
    return _spliced(
        text, ((node.lineno, node.col_offset, _end_of(node, rows), new) for node, new in replacements)
    )


def text_of(text: str, node: ast.expr) -> str:
    rows = _rows_of(text)
    return b"".join(rows[node.lineno - 1 :])[node.col_offset : _end_of(node, rows)].decode(
        errors="surrogateescape"
    )


def _end_of(node: ast.expr, rows: list[bytes]) -> int:
    return sum(map(len, rows[node.lineno - 1 : (node.end_lineno or node.lineno) - 1])) + (
        node.end_col_offset or 0
    )


def _spliced(text: str, edits: Iterable[tuple[int, int, int, str]]) -> str:
    """Apply edits. Each edit is a line, a start and an end in bytes from that line, and the new text."""
    rows = _rows_of(text)
    whole, starts = b"".join(rows), [0, *accumulate(map(len, rows))]
    for line, start, end, new in sorted(edits, reverse=True):
        at = starts[line - 1]
        whole = whole[: at + start] + new.encode(errors="surrogateescape") + whole[at + end :]
    return "\ufeff" * text.startswith("\ufeff") + whole.decode(errors="surrogateescape")


def _rows_of(text: str) -> list[bytes]:
    """Return the text's lines as bytes, since `ast` counts columns in bytes, after any byte order mark."""
    return _LINE.findall(text.removeprefix("\ufeff").encode(errors="surrogateescape"))
