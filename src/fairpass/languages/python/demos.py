"""Finds the demos, stubs and run-on text that a model wrote around a function."""

import ast
import re
import sys

from fairpass.languages.python import source
from fairpass.languages.python.source import Function

_Definition = Function | ast.ClassDef
_Import = ast.Import | ast.ImportFrom

_MOST_CUTS = 10
_LONGEST_RUN_ON = 100_000
_MOST_STATEMENTS = 2000
_TEST_NAME = re.compile(r"(?i:test)\w*|main|demo\w*|check|run_tests?")
_RUNS_A_DEMO = {"stdin", "argv", "testmod", "main"}
_CONTINUES_A_BODY = re.compile(r"(?:return|yield|else|elif|except|finally|break|continue)\b|[)\]}]")
_TOP_LEVEL_NAME = re.compile(r"^(?:(?:def|class) (\w++)|(\w++) *+=)", re.MULTILINE)
_PLACEHOLDER = re.compile(
    r"#[^\n]{0,40}(?:\.\.\.|as (?:above|before)|same as|from above|unchanged|placeholder|your code)",
    re.IGNORECASE,
)


def only_sketches(code: str, name: str) -> bool:
    """Tell whether every definition of a name in some code leaves its body out."""
    body = source.statements(code)
    if not body:  # A comment alone is no body, so such a sketch does not parse.
        empty = (
            rf"(?m)^([ \t]*+)def {re.escape(name)}\(.*:[ \t]*+(?:#.*)?\n(?>[ \t]*+(?:#.*)?\n)*+(?!\1[ \t]+\S)"
        )
        return bool(re.search(empty, f"{code}\n"))
    nodes = (node for statement in body for node in ast.walk(statement))
    definitions = [node for node in nodes if isinstance(node, _Definition) and node.name == name]
    return bool(definitions) and all(is_stub(definition, code) for definition in definitions)


def is_stub(statement: ast.stmt, code: str) -> bool:
    """Tell whether a statement is a definition whose body is left out, wholly or in part."""
    if isinstance(statement, ast.ClassDef):
        methods = [one for one in statement.body if isinstance(one, Function)]
        if methods:
            return all(is_stub(method, code) for method in methods)
        return not statement.bases and all(map(_does_nothing, statement.body))
    if not isinstance(statement, Function):
        return False
    if any(isinstance(one, ast.Expr) and getattr(one.value, "value", 0) is ... for one in statement.body):
        return True
    match [one for one in statement.body if not _does_nothing(one)]:
        case []:
            return True
        case [ast.Return(value=ast.Constant() | None)]:
            return bool(_PLACEHOLDER.search(source.text_of([statement], code)))
    return False


def _does_nothing(statement: ast.stmt) -> bool:
    match statement:
        case ast.Pass() | ast.Expr(value=ast.Constant()):
            return True
        case ast.Raise(exc=ast.expr() as error):
            return any(getattr(node, "id", "") == "NotImplementedError" for node in ast.walk(error))
    return False


def without_later_stubs(code: str) -> str:
    """Remove each stub that would replace a finished definition of the same name."""
    body = source.statements(code)[:_MOST_STATEMENTS]
    finished: set[str] = set()
    stubs: list[ast.stmt] = []
    for definition in (statement for statement in body if isinstance(statement, _Definition)):
        if not is_stub(definition, code):
            finished.add(definition.name)
        elif definition.name in finished:
            stubs.append(definition)
    return _without(stubs, body, code)


def without_demos(code: str, wanted: set[str]) -> str:
    """Remove the top-level statements that only demonstrate the wanted names.

    A statement stays if a wanted name depends on it.
    """
    body = source.statements(code)
    if len(body) > _MOST_STATEMENTS:
        return code
    needed = _needed_by(wanted, body)
    callers = _callers_of({*wanted, "input"}, body)
    modules = {name for one in body if isinstance(one, ast.Import) for name in source.names_bound(one)}
    changes = _changes_in(body, wanted)
    spare = [one for one in body if not (changes[one] - modules | _bound_by(one)) & needed]
    demos: list[ast.stmt] = []
    for statement in spare:
        if not isinstance(statement, _Import) and _is_a_demo(statement, callers):
            demos.append(statement)
            callers |= _bound_by(statement)
    demos += _suppliers_of(demos, [one for one in spare if one not in demos], body)
    return _without(demos, body, code)


def _suppliers_of(demos: list[ast.stmt], spare: list[ast.stmt], body: list[ast.stmt]) -> list[ast.stmt]:
    """Return the statements that only load data or import packages for the demos."""
    loaders = [one for one in spare if not isinstance(one, _Definition) and "open" in _read_by(one)]
    others = [one for one in body if one not in demos and one not in loaders]
    only_for_demos = source.names_used(demos) - source.names_used(others)
    imports = [one for one in spare if _imports_a_package(one) and _bound_by(one) <= only_for_demos]
    return imports + [one for one in loaders if _bound_by(one) & only_for_demos]


def _is_a_demo(statement: ast.stmt, callers: set[str]) -> bool:
    if isinstance(statement, _Definition):
        return bool(_TEST_NAME.fullmatch(statement.name)) and statement.name in callers
    match statement:
        # A lone name is code that was cut short.
        case ast.Assert() | ast.Expr(value=ast.Name() | ast.Attribute()):
            return True
        case ast.Assign(value=ast.Name()):  # The tests may know the function by this other name.
            return False
        case ast.For(
            iter=ast.Call(func=ast.Name("range")), body=[ast.Expr(ast.Call(func=ast.Name(called)))]
        ) if called != "print" and not _read_by(statement) & {"input", "sys"}:
            return False  # The statement prints nothing, so it may be filling a cache.
    attributes = {node.attr for node in ast.walk(statement) if isinstance(node, ast.Attribute)}
    names = _read_by(statement)
    return bool(names & callers or names > {"print"} or attributes & _RUNS_A_DEMO)


def _needed_by(wanted: set[str], body: list[ast.stmt]) -> set[str]:
    """Return the wanted names, and all the names that they depend on."""
    links = [(changed, _read_by(statement)) for statement, changed in _changes_in(body, wanted).items()]
    return _reachable(wanted, links)


def _callers_of(names: set[str], body: list[ast.stmt]) -> set[str]:
    """Return the names, and the functions and classes that use them."""
    return _reachable(names, [(_read_by(one), {one.name}) for one in body if isinstance(one, _Definition)])


def _reachable(start: set[str], links: list[tuple[set[str], set[str]]]) -> set[str]:
    targets: dict[str, list[set[str]]] = {}
    for origins, names in links:
        for origin in origins:
            targets.setdefault(origin, []).append(names)
    found, pending = set(start), list(start)
    for name in pending:
        for names in targets.get(name, ()):
            pending += names - found
            found |= names
    return found


def _bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _Definition | _Import):
        return source.names_bound(statement)
    nested = (node for node in ast.walk(statement) if isinstance(node, _Definition | _Import))
    return _stored_in(statement).union(*map(source.names_bound, nested))


def _changes_in(body: list[ast.stmt], wanted: set[str]) -> dict[ast.stmt, set[str]]:
    """Return the names that each statement changes, directly or through a function that sets up a global."""
    changes = {statement: _changed_by(statement) for statement in body}
    functions = (one for one in body if isinstance(one, Function) and one.name not in wanted)
    set_up_by = {one.name: _set_up_by(one) for one in functions}
    for statement in body:
        match statement:
            case ast.Expr(value=ast.Call(func=ast.Name(id=called))):
                changes[statement] |= set_up_by.get(called, set())
    return changes


def _set_up_by(function: Function) -> set[str]:
    """Return the globals that a function changes, unless it is a test or reads input."""
    names = _read_by(function)
    if _TEST_NAME.fullmatch(function.name) or names & {"input", "sys"}:
        return set()
    return names & set().union(*map(_changed_by, function.body))


def _changed_by(statement: ast.stmt) -> set[str]:
    """Return the names that a statement binds, stores into, or calls a method of for its effect."""
    changed = _bound_by(statement)
    for node in () if isinstance(statement, _Definition) else ast.walk(statement):
        match node:
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                changed |= _root_of(node)
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr=method) as function)):
                changed |= set() if method in ("exit", "write", *_RUNS_A_DEMO) else _root_of(function)
    return changed


def _root_of(node: ast.expr) -> set[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def _read_by(statement: ast.stmt) -> set[str]:
    """Return the global names that a statement reads."""
    used = source.names_used([statement])
    if isinstance(statement, ast.ClassDef):
        headers = (ast.Expr(one) for one in [*statement.bases, *statement.decorator_list])
        return source.names_used(list(headers)).union(*map(_read_by, statement.body))
    if not isinstance(statement, Function):
        return used
    nodes = list(ast.walk(statement))
    local = _stored_in(statement) | {node.arg for node in nodes if isinstance(node, ast.arg)}
    declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    defaults = (ast.Expr(one) for one in [*statement.args.defaults, *statement.args.kw_defaults] if one)
    return (used - local) | declared | source.names_used(list(defaults))


def _stored_in(statement: ast.stmt) -> set[str]:
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _imports_a_package(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ImportFrom):
        modules = [statement.module or ""]
    else:
        modules = [alias.name for alias in statement.names] if isinstance(statement, ast.Import) else []
    return any(module.partition(".")[0] not in sys.stdlib_module_names for module in modules)


def _without(unwanted: list[ast.stmt], body: list[ast.stmt], code: str) -> str:
    if not unwanted:
        return code
    dropped = source.lines_under(unwanted) - source.lines_under([one for one in body if one not in unwanted])
    lines = enumerate(source.lines_of(code), 1)
    rest = "\n".join(line for number, line in lines if number not in dropped)
    return rest if source.compiles(rest) else code


def without_run_on(code: str, name: str, wanted: set[str]) -> str:
    """Remove what follows the first finished definition of a name, unless the wanted names need it."""
    body = source.statements(code)
    holders = (at for at, one in enumerate(body) if _holds(one, name) and not is_stub(one, code))
    first = next(holders, len(body))
    if len(body) > _MOST_STATEMENTS or first == len(body):
        return code
    repeats = [one for one in body[first + 1 :] if _holds(one, name)]
    needed = _needed_by(wanted, [one for one in body if one not in repeats])
    changes = _changes_in(body, wanted)
    return _without([*repeats, *(one for one in body[first + 1 :] if not changes[one] & needed)], body, code)


def _holds(statement: ast.stmt, name: str) -> bool:
    return any(isinstance(node, _Definition) and node.name == name for node in ast.walk(statement))


def without_unfinished_end(code: str, name: str) -> str | None:
    """Drop unparsable code that follows the finished definition of a name.

    Return None if the fault lies in that definition, or in something that it uses.
    """
    if len(code) > _LONGEST_RUN_ON or source.statements(code):
        return None
    lines = source.lines_of(code)
    end = len(lines)
    for _ in range(_MOST_CUTS):
        fault = source.line_of_error("\n".join(lines[:end]))
        if fault is None:
            break
        starts = (at for at in reversed(range(min(fault, end))) if lines[at][:1].strip() not in ("", "#"))
        end = next(starts, 0)
    kept, rest = "\n".join(lines[:end]) + "\n", "\n".join(lines[end:])
    body = source.statements(kept)
    if not rest or _CONTINUES_A_BODY.match(rest) or only_sketches(kept, name):
        return None
    defined = {one for statement in body for one in _bound_by(statement)}
    lost = {function or variable for function, variable in _TOP_LEVEL_NAME.findall(rest)} - defined
    holders = [one for one in body if _holds(one, name)]
    needed = _needed_by({name}.union(*map(_bound_by, holders)), body)
    return kept if (holders or name in defined) and not lost & needed else None
