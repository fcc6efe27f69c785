"""Answers questions about Python source without running it."""

import ast
import re
import warnings
from collections.abc import Sequence
from functools import lru_cache
from types import CodeType
from typing import Any

from fairpass.core.content import content_key

MAX_CODE_CHARACTERS = 1_000_000
FILE_NAME = "<graded code>"
UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError)

Function = ast.FunctionDef | ast.AsyncFunctionDef
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)

_LEAVES = {ast.Name, ast.Constant}
_FUTURE_IMPORT = re.compile(r"^from __future__ import [\w, ]++(?:#.*)?\r?\n", re.MULTILINE)
_ODD_SPACE = re.compile(
    r"(?P<long>\"{3}|'{3})(?>\\.|(?!(?P=long))[^\\])*+(?P=long)?"
    r"|(?P<short>[\"'])(?>\\.|(?!(?P=short))[^\\\n])*+(?P=short)?|#[^\n]*+"
    r"|(?P<space>[\xa0\u2000-\u200a\u202f\u205f\u3000])|(?P<no_width>[\u200b-\u200d\u2060\ufeff])",
    re.DOTALL,
)


def silence_syntax_warnings() -> None:
    """Hide the warnings about graded code, such as those on odd escapes, from the user."""
    warnings.filterwarnings("ignore", module=re.escape(FILE_NAME))


def compile_or_explain(source: str) -> CodeType | str:
    if len(source) > MAX_CODE_CHARACTERS:
        return f"the code is longer than {MAX_CODE_CHARACTERS:,} characters"
    try:
        return compile(source, FILE_NAME, "exec", dont_inherit=True, optimize=2)
    except SyntaxError as error:
        return f"{type(error).__name__}: {error.msg}" + (f" (line {error.lineno})" if error.lineno else "")
    except UNREADABLE as error:
        return f"{type(error).__name__}: {error or 'the code is nested too deeply'}"


def compiles(source: str) -> bool:
    return isinstance(compile_or_explain(source), CodeType)


def line_of_error(source: str) -> int | None:
    """Return the line of the first fault that keeps source from compiling, or None if it has none."""
    try:
        compile(source, FILE_NAME, "exec", dont_inherit=True)
    except UNREADABLE as error:
        return getattr(error, "lineno", None) or 1
    return None


def joined(start: str, code: str) -> str:
    """Append code to `start`, but move the code's `__future__` imports to the top."""
    futures = "".join(_FUTURE_IMPORT.findall(code)) if start else ""
    return futures + start + _FUTURE_IMPORT.sub("", code) if futures else start + code


def with_plain_spaces(source: str) -> str:
    """Replace the spaces that Python rejects, and drop zero-width spaces.

    Strings and comments are left unchanged.
    """

    def plain(found: re.Match[str]) -> str:
        return " " if found["space"] else "" if found["no_width"] else found[0]

    return source if source.isascii() else _ODD_SPACE.sub(plain, source)


def statements(source: str) -> list[ast.stmt]:
    """Return the top-level statements, or none if the source does not parse."""
    try:
        return ast.parse(source, FILE_NAME).body
    except UNREADABLE:
        return []


def nodes_of(source: str) -> list[ast.AST]:
    """Return every node of each top-level statement in turn, or none if the source does not parse."""
    return [node for statement in statements(source) for node in ast.walk(statement)]


def parents_in(roots: Sequence[ast.AST]) -> dict[ast.AST, ast.AST | None]:
    """Return the parent of each node that has fields, level by level. This is far faster than `ast.walk`."""
    parents: dict[ast.AST, ast.AST | None] = dict.fromkeys(roots)
    pending = list(roots)
    for node in pending:
        for field in node._fields:
            value = getattr(node, field, None)
            for child in value if type(value) is list else (value,):
                if isinstance(child, ast.AST) and child._fields:
                    parents[child] = node
                    if type(child) not in _LEAVES:
                        pending.append(child)
    return parents


def literal(written: str | ast.expr) -> tuple[Any, ...]:
    """Return `(value,)` for a literal, or `()` if the node is not a literal."""
    try:
        node = ast.parse(written.strip(), FILE_NAME, "eval") if isinstance(written, str) else written
        return (
            ()
            if any(getattr(one, "value", 0) is ... for one in parents_in([node]))
            else (ast.literal_eval(node),)
        )
    except (*UNREADABLE, TypeError):
        return ()


def stable_repr(value: Any) -> str:
    """Return `repr(value)` with each set sorted, so that it is the same in every process."""
    if isinstance(value, set) and value:
        return "{" + ", ".join(sorted(map(stable_repr, value))) + "}"
    if type(value) is dict:
        return (
            "{" + ", ".join(f"{stable_repr(key)}: {stable_repr(item)}" for key, item in value.items()) + "}"
        )
    if type(value) not in (list, tuple):
        return repr(value)
    items = ", ".join(map(stable_repr, value))
    return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"


def fingerprint(code: CodeType) -> str:
    """Return a hash that ignores comments, docstrings, asserts and layout."""
    parts: list[str] = []
    pending = [code]
    for block in pending:
        pending += [constant for constant in block.co_consts if isinstance(constant, CodeType)]
        constants = [_spell(constant) for constant in block.co_consts if not isinstance(constant, CodeType)]
        parts.append(f"{block.co_code.hex()}{block.co_names}{block.co_varnames}{constants}")
    return content_key(*parts)


def _spell(constant: object) -> str:
    if isinstance(constant, frozenset):
        return str(sorted(map(_spell, constant)))
    if isinstance(constant, tuple):
        return str(tuple(map(_spell, constant)))
    return hex(constant) if type(constant) is int else ascii(constant)


def is_docstring(node: ast.AST) -> bool:
    """Tell whether a node is a statement that is only a constant."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def last_name(node: ast.AST) -> str:
    """Return `b` for the expressions `b` and `a.b`, and an empty string for any other."""
    return getattr(node, "id", "") or getattr(node, "attr", "")


def root_of(node: ast.AST) -> str:
    """Return the variable at the start of an expression such as `a.b[0].c()`, or an empty string."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call | ast.Starred):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def names_bound(statement: ast.stmt) -> set[str]:
    """Return the names that a top-level definition, import or assignment binds."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        names = (node for node in parents_in([statement]) if isinstance(node, ast.Name))
        return {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return set()


def names_used(body: list[ast.stmt]) -> set[str]:
    return {
        node.id for node in parents_in(body) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }


def free_names(body: list[ast.stmt]) -> list[str]:
    """Return the names that some statements use and do not define, in order of appearance."""
    nodes = [node for statement in body for node in ast.walk(statement)]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {name.id for name in names if not isinstance(name.ctx, ast.Load)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.name for node in nodes if isinstance(node, ast.ExceptHandler) and node.name}
    for node in nodes:
        if isinstance(
            node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom
        ):
            bound |= names_bound(node)
    return list(dict.fromkeys(name.id for name in names if name.id not in bound))


def text_of(body: list[ast.stmt], source: str) -> str:
    """Return the whole lines that these top-level statements stand on."""
    lines = lines_of(source)
    return "".join(lines[number - 1] + "\n" for number in sorted(lines_under(body)))


@lru_cache(maxsize=2)
def lines_of(source: str) -> tuple[str, ...]:
    """Split source into lines as Python numbers them."""
    return tuple(re.split(r"\r\n|\r|\n", source))


def lines_under(body: list[ast.stmt]) -> set[int]:
    """Return the numbers of the lines that these statements stand on."""
    return {
        number
        for statement in body
        for number in range(_first_line(statement), (statement.end_lineno or statement.lineno) + 1)
    }


def _first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])


def helpers_of(starter: str, to_be_written: set[str]) -> str:
    """Return the starter's imports and finished definitions."""
    indent = re.findall(r"^[ \t]*(?=\S)", starter, re.MULTILINE)[-1:] or [""]
    completed = starter if statements(starter) else f"{starter.rstrip()}\n{indent[0]}    pass\n"
    finished = [
        statement
        for statement in statements(completed)
        if not names_bound(statement) & to_be_written and not is_docstring(statement)
    ]
    return text_of(finished, completed)
