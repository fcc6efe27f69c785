"""Finds tests that keep a value from one call of the submission to the next.

Out of process, the tests and the submission each have their own copy of a list, and the copies agree only
during one call. So tests must run in process if they change a list that the submission may have kept, or read
one after a later call.
"""

import ast
from collections.abc import Collection, Iterator

from fairpass.kinds.function.syntax import Syntax
from fairpass.languages.python.source import FUNCTIONS, root_of

_MUTATORS = frozenset(
    {"append", "appendleft", "extend", "extendleft", "insert", "remove", "pop", "popleft", "popitem", "clear"}
    | {"sort", "reverse", "rotate", "add", "discard", "update", "setdefault", "move_to_end", "subtract"}
    | {"difference_update", "intersection_update", "symmetric_difference_update", "fill", "resize", "put"}
)
_MUTATING_FUNCTIONS = frozenset({"shuffle", "heappush", "heappop", "heapify", "insort", "setitem"})
_CONSUMERS = ("list", "tuple", "next", "sum")
_LOOPS = (ast.For, ast.While)


class _Found(Exception):
    """A variable is kept across calls."""


class _Flow:
    """Follows the tests' variables through their statements, in the order in which they are written."""

    def __init__(self, names: Collection[str], classes: Collection[str]) -> None:
        self.callers = set(names)
        """The names whose call may run the submission."""
        self._classes = classes
        self._instances: set[str] = set()
        self._shared: dict[str, int] = {}
        """For each variable that the submission has seen, the number of calls up to then."""
        self._calls = 0

    def block(self, body: list[ast.stmt]) -> None:
        for statement in body:
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        if isinstance(node, FUNCTIONS):
            outer, calls = dict(self._shared), self._calls
            parameters = [one.arg for one in ast.walk(node.args) if isinstance(one, ast.arg)]
            self._forget(parameters)
            self.callers.update(parameters[:1] if node.name == "check" else ())
            self.block(node.body)
            self.callers.update([node.name] if self._calls > calls else ())
            self._shared = outer
        elif isinstance(node, ast.Assign):
            self._assign(node.targets, node.value)
        elif isinstance(node, ast.AnnAssign) and node.value:
            self._assign([node.target], node.value)
        elif isinstance(node, _LOOPS):
            for _ in range(2):  # A second pass finds what one iteration keeps for the next.
                if isinstance(node, ast.For):
                    calls = self._calls
                    self._expression(node.iter)
                    self._iterate(node.iter, calls)
                    self._bind([node.target], self._calls > calls)
                else:
                    self._expression(node.test)
                self.block(node.body)
            self.block(node.orelse)
        else:
            self._children(node)

    def _children(self, node: ast.AST) -> None:
        if isinstance(node, ast.AugAssign) and _variable(node.target) in self._shared:
            raise _Found(_variable(node.target))
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.stmt):
                self._statement(child)
            elif isinstance(child, ast.expr):
                self._expression(child)
            else:
                self._children(child)

    def _assign(self, targets: list[ast.expr], value: ast.expr) -> None:
        calls = self._calls
        is_part = bool(set(_variables_in(value)) & (self._shared.keys() | self._instances))
        self._expression(value)
        names = self._bind(targets, self._calls > calls or is_part)
        if isinstance(value, ast.Call) and getattr(value.func, "id", "") in self._classes:
            self._forget(names)
            self._instances.update(names)
        elif self._calls == calls and root_of(value) in self.callers:
            self.callers.update(names)

    def _bind(self, targets: list[ast.expr], is_shared: bool) -> list[str]:
        names = [name for target in targets for name in _targets(target)]
        for target in targets:
            self._expression(target)
        self._forget(names)
        self._shared.update(dict.fromkeys(names if is_shared else (), self._calls))
        return names

    def _iterate(self, value: ast.expr, calls_before: int) -> None:
        """Count iterating over a result as another call, since the result may be a generator."""
        name = _variable(value)
        if self._calls > calls_before or name in self._shared:
            self._calls += 1
            self._shared.update({name: self._calls} if name in self._shared else {})

    def _forget(self, names: Collection[str]) -> None:
        self._instances -= set(names)
        for name in names:
            self._shared.pop(name, None)

    def _expression(self, node: ast.expr) -> None:
        if isinstance(node, ast.Call):
            self._call(node)
        elif isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            self._change(node.value if isinstance(node, ast.Subscript | ast.Attribute) else None)
        elif name := _variable(node):
            if name in self._shared and self._shared[name] < self._calls:
                raise _Found(name)
        else:
            self._children(node)

    def _change(self, target: ast.expr | None) -> None:
        """Raise `_Found` if the tests change an object that the submission may hold too.

        Changing one of its instances is safe, since that lives in its process. Changing a field's contents is
        not, since the tests have only a copy.
        """
        if target is None or _variable(target, whole=True) in self._instances:
            return
        name = _variable(target)
        if name in self._shared or name in self._instances or root_of(target) in self.callers:
            raise _Found(name or root_of(target))

    def _call(self, node: ast.Call) -> None:
        arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
        method = getattr(node.func, "attr", "")
        receiver = node.func.value if isinstance(node.func, ast.Attribute) else None
        is_new_instance = isinstance(receiver, ast.Call) and root_of(receiver) in self._classes
        if method in _MUTATORS and not is_new_instance:
            self._change(receiver)
        if (method or root_of(node.func)) in _MUTATING_FUNCTIONS and arguments:
            self._change(arguments[0])
        if not self._may_run_the_submission(node):
            calls = self._calls
            self._children(node)
            if getattr(node.func, "id", "") in _CONSUMERS and arguments:
                self._iterate(arguments[0], calls)
            return
        for part in [node.func, *arguments]:
            if not _variable(part):
                self._expression(part)
        self._calls += 1
        passed = {name for part in [node.func, *arguments] for name in _variables_in(part)}
        self._shared.update(dict.fromkeys(passed - self._instances - self.callers, self._calls))

    def _may_run_the_submission(self, node: ast.Call) -> bool:
        name = _variable(node.func)
        if root_of(node.func) in self.callers or name in self.callers or name in self._instances:
            return True
        if name in self._shared:  # It is a function or an object that the submission returned.
            return not any(hasattr(kind, getattr(node.func, "attr", "?")) for kind in (str, list, dict, set))
        return any(_variable(argument, whole=True) in self.callers for argument in node.args)


def _variable(node: ast.AST, whole: bool = False) -> str:
    """Return the variable that an expression is or is a part of. `self.x` is known as `x`."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in ("self", "cls"):
        return node.attr
    is_part = isinstance(node, ast.Attribute | ast.Subscript | ast.Starred) and not whole
    return _variable(node.value) if is_part else ""  # type: ignore[attr-defined]


def _variables_in(node: ast.AST) -> Iterator[str]:
    """Yield the variables whose own objects an expression holds."""
    if name := _variable(node):
        yield name
    elif isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict):
        for child in ast.iter_child_nodes(node):
            yield from _variables_in(child)


def _targets(node: ast.AST) -> Iterator[str]:
    if name := _variable(node, whole=True):
        yield name
    elif isinstance(node, ast.List | ast.Tuple | ast.Starred):
        for child in ast.iter_child_nodes(node):
            yield from _targets(child)


def kept_variable(tests: Syntax, names: Collection[str], classes: Collection[str]) -> str:
    """Return a variable that the tests keep across calls, or an empty string.

    `names` are the submission's, and `classes` those of them that are classes.
    """
    try:
        _Flow(names, classes).block(tests.body)
    except _Found as found:
        return str(found)
    except RecursionError:
        return "a value"
    return ""
