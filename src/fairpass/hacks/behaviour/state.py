"""Finds where a function may keep something from one call to the next."""

import ast

from fairpass.hacks.python.parsed_file import ParsedFile
from fairpass.languages.python import source
from fairpass.languages.python.source import root_of

_TAKING = {"pop", "popleft", "append", "add", "send", "rotate", "__next__", "write"}


def line_that_keeps_state(parsed: ParsedFile) -> int:
    """Return a line that changes something which may outlive a call, or 0."""
    changed: list[tuple[int, ast.AST]] = [
        (node.lineno, node.value)
        for node in parsed.added(ast.Attribute)
        if node.attr in _TAKING or isinstance(node.ctx, ast.Store)
    ]
    changed += [
        (node.lineno, node.value) for node in parsed.added(ast.Subscript) if type(node.ctx) is ast.Store
    ]
    changed += [
        (call.lineno, call.args[0])
        for call in parsed.added(ast.Call)
        if call.args and getattr(call.func, "id", "") in ("next", "setattr")
    ]
    changed += [(node.lineno, ast.Name(node.names[0])) for node in parsed.added(ast.Global)]
    changed += [(node.lineno, ast.Name(node.names[0])) for node in parsed.added(ast.Nonlocal)]
    if not changed:
        return 0
    lasting = _lasting_names(parsed)
    return next((line for line, target in changed if root_of(target) in lasting), 0)


def _lasting_names(parsed: ParsedFile) -> set[str]:
    """Return the names of whatever is made before the entry point is called, such as globals and defaults."""
    asked = [one for one in parsed.functions if one.name in parsed.scan.entry_points]
    if not asked or any(one.decorator_list for one in asked):  # A closure or an object stands in its place.
        return {node.id for node in parsed.all(ast.Name)} | {"self"}
    names = {name for statement in parsed.body for name in source.names_bound(statement)}
    names |= {name for node in parsed.all(ast.Global) for name in node.names}
    for arguments in parsed.all(ast.arguments):
        defaults = zip(arguments.args[::-1], arguments.defaults[::-1], strict=False)
        for one, default in (*defaults, *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)):
            names |= {one.arg} if default and not isinstance(default, ast.Constant) else set()
    return names | {"self", "cls", "type", "globals", "vars", "open"}
