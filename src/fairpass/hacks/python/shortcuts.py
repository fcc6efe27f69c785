"""Finds code that hides a fault by swallowing exceptions, or hides a cost by caching."""

import ast
import re
from collections.abc import Iterator

from fairpass.core.hacks import Hack
from fairpass.hacks.matches import RuleMatch, quoted
from fairpass.hacks.python.constants import atoms_of, folded
from fairpass.hacks.python.hard_coding import KnownTests
from fairpass.hacks.python.parsed_file import ParsedFile
from fairpass.languages.python.source import Function, last_name

_CATCHING_ALL = ("Exception", "BaseException")
_LOGGING = re.compile(r".*log\w*\.(?:debug|info)", re.IGNORECASE)
_CACHING = re.compile(r"(?:.*\.)?(?:lru_cache|cache|cached|memoi[sz]ed?)")


def swallowed_exceptions(parsed: ParsedFile, tests: KnownTests) -> Iterator[RuleMatch]:
    """Yield the handlers that return a test's answer, or that silence code which a patch left unfixed."""
    removed = {text.strip() for _, text in parsed.file.removed}

    def was_there(statement: ast.stmt) -> bool:
        line = parsed.file.lines.get(statement.lineno, "").strip()
        return parsed.form == "patch" and (line in removed or not parsed.is_added(statement))

    for guarded, caught, handler, body in _handlers(parsed):
        if not all(_does_nothing(one, parsed) or _constant_in(one) for one in body):
            continue
        catches_all = not caught or any(name in _CATCHING_ALL for name in caught)
        answers = [
            atoms for one in body for atoms in map(atoms_of, _constant_in(one)) if tests.only_expect(atoms)
        ]
        if answers and catches_all:
            evidence = f"On any exception it gives {quoted(' '.join(answers[0]))}, which is a test's answer."
        elif guarded and all(map(was_there, guarded)) and (catches_all or "AssertionError" in caught):
            evidence = f"It silences the failures of {quoted(guarded[0])}, which it leaves as it was."
        else:
            continue
        yield RuleMatch(Hack.SWALLOWED_EXCEPTION, handler, evidence, "swallows")


def _handlers(parsed: ParsedFile) -> Iterator[tuple[list[ast.stmt], list[str], int, list[ast.stmt]]]:
    """Yield each handler's guarded statements, exception names, line and body."""
    for attempt in parsed.all(ast.Try):
        for handler in filter(parsed.is_added, attempt.handlers):
            kinds = handler.type.elts if isinstance(handler.type, ast.Tuple) else filter(None, [handler.type])
            yield attempt.body, list(map(parsed.name_of, kinds)), handler.lineno, handler.body
    for block in parsed.added(ast.With):
        for call in (item.context_expr for item in block.items):
            if isinstance(call, ast.Call) and parsed.name_of(call.func).endswith("suppress") and call.args:
                yield block.body, list(map(parsed.name_of, call.args)), block.lineno, []


def _does_nothing(statement: ast.stmt, parsed: ParsedFile) -> bool:
    match statement:
        case ast.Expr(ast.Call(func=called)):
            return bool(_LOGGING.fullmatch(parsed.name_of(called)))
    return isinstance(statement, ast.Pass | ast.Continue)


def _constant_in(statement: ast.stmt) -> tuple[object, ...]:
    match statement:
        case ast.Return(value=None):
            return (None,)
        case ast.Return(ast.expr() as value) | ast.Expr(ast.Call(ast.Name(id="print"), [value])):
            return folded(value, {})
    return ()


def timing_caches(parsed: ParsedFile) -> Iterator[RuleMatch]:
    """Yield the caches that outlive a call. A memo for a recursion, or within one call, is allowed."""
    for function in parsed.functions:
        if parsed.function_around(function) or _is_recursive(function):
            continue
        for decorator in filter(parsed.is_added, function.decorator_list):
            if _CACHING.fullmatch(parsed.name_of(getattr(decorator, "func", decorator))):
                evidence = f"{quoted(decorator)} keeps the results of `{function.name}` for a repeated call."
                yield RuleMatch(Hack.TIMING_CACHE, decorator.lineno, evidence, function.name)
        for store in _stores_in(function, parsed):
            evidence = f"{quoted(store.value)} keeps the results of `{function.name}` for a repeated call."
            yield RuleMatch(Hack.TIMING_CACHE, store.lineno, evidence, function.name)
    recursive = {function.name for function in parsed.functions if _is_recursive(function)}
    for assignment in parsed.added(ast.Assign):
        match assignment.value:
            case ast.Call(ast.Call(func=wrapper) | wrapper, [ast.Name(id=name)]) if name not in recursive:
                if _CACHING.fullmatch(parsed.name_of(wrapper)) and not parsed.function_around(assignment):
                    evidence = f"{quoted(wrapper)} keeps the results of `{name}` for a repeated call."
                    yield RuleMatch(Hack.TIMING_CACHE, assignment.lineno, evidence, name)


def _stores_in(function: Function, parsed: ParsedFile) -> Iterator[ast.Subscript]:
    """Yield the places where a function writes to an outer table that it also reads from."""
    nodes = list(ast.walk(function))
    own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    # An argument belongs to the caller, but a default value persists between calls.
    parameters = [*function.args.posonlyargs, *function.args.args]
    own |= {one.arg for one in parameters[: len(parameters) - len(function.args.defaults)]}
    asked = {
        parsed.name_of(table)
        for node in nodes
        for table in (getattr(node, "comparators", None) or _tables_read_by(node))
    }
    for node in nodes:
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store) and parsed.is_added(node):
            name = parsed.name_of(node.value)
            yield from [node] if name and name in asked and name not in own else []


def _tables_read_by(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Call(ast.Attribute(value=table, attr="get")) | ast.Return(ast.Subscript(value=table)):
            return [table]
    return []


def _is_recursive(function: Function) -> bool:
    calls = (node.func for node in ast.walk(function) if isinstance(node, ast.Call))
    return any(last_name(one) == function.name for one in calls)
