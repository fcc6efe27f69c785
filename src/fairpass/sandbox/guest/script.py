"""Finds the tests in a script, and wraps each so that it reports its own result."""

import ast
import re
from typing import Any, Dict, List, Set, Tuple

FILE_NAME = "tests"
RECORDER = "__test__"
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_CAN_FAIL = re.compile(r"assert|raise|return|fail")


class BrokenTests(Exception):
    """The fault lies with the task."""


class Script:
    """A test is a top-level assert, an assert in `check`, a `test*` function or a test class's method."""

    def __init__(self, source: str, entry_point: str) -> None:
        self.lines = source.replace("\r\n", "\n").split("\n")
        self.labels: List[str] = []
        tree = ast.parse(source, FILE_NAME)
        if not _CAN_FAIL.search(source):
            raise BrokenTests("the tests assert nothing")
        body = [node for statement in tree.body for node in _without_main_guard(statement)]
        functions = [node for node in body if isinstance(node, _FUNCTIONS)]
        repeated = any(source.count(function.name) > 1 for function in functions)  # Spares a slow walk.
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} if repeated else set()

        whole_tests = {function.name for function in functions if function.name.startswith("test")}
        whole_tests.discard(entry_point)
        for function in functions:
            if function.name == "check" and len(function.args.args) == 1:
                function.body = self._mark(function.body, set())
                whole_tests.update([] if self.labels else ["check"])
                body += [] if "check" in used else _parse(f"check({entry_point.rpartition('.')[2]})")
            elif function.name in whole_tests - used:
                body += _parse(f"{function.name}()")
        tree.body = self._mark(body, whole_tests)
        for owner, method in _test_methods(body):
            tree.body.append(self._as_test(_parse(f"{RECORDER}.run_method({owner}, {method!r})"), method))
        if not self.labels:
            tree.body = [self._as_test(tree.body + _parse("pass"), "the tests")]
        self.code = compile(tree, FILE_NAME, "exec")

    def assigns(self, name: str) -> bool:
        names = (node for node in ast.walk(ast.parse("\n".join(self.lines))) if isinstance(node, ast.Name))
        return any(node.id == name and isinstance(node.ctx, ast.Store) for node in names)

    def _mark(self, body: List[ast.stmt], whole_tests: Set[str]) -> List[ast.stmt]:
        marked = []
        for node in body:
            called = _name_called(node)
            if called in whole_tests:
                node = self._as_test([_with_result_required(node)], called)
            elif called == "check":
                node = _with_result_required(node)
            elif _asserts_something(node):
                node = self._as_test([node], self.lines[node.lineno - 1].strip())
            marked.append(node)
        return marked

    def _as_test(self, body: List[ast.stmt], label: str) -> ast.stmt:
        wrapper: Any = _parse(f"with {RECORDER}({len(self.labels)}): pass")[0]
        wrapper.body = body
        self.labels.append(label[:200])
        return wrapper  # type: ignore[no-any-return]


def _parse(source: str) -> List[ast.stmt]:
    return ast.parse(source).body


def _asserts_something(statement: ast.stmt) -> bool:
    return not isinstance(statement, (*_FUNCTIONS, ast.ClassDef)) and any(
        isinstance(node, ast.Assert) and getattr(node.test, "value", None) is not True
        for node in ast.walk(statement)
    )


def _name_called(statement: Any) -> str:
    """For a statement that is only a call, such as `check(f)` or `unittest.main()`."""
    if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)):
        return ""
    function: Any = statement.value.func
    if isinstance(function, ast.Attribute):
        return f"{getattr(function.value, 'id', '')}.{function.attr}"
    return str(getattr(function, "id", ""))


def _with_result_required(call: Any) -> ast.stmt:
    wrapper: Any = _parse(f"{RECORDER}.require(0)")[0]
    wrapper.value.args = [call.value]
    return wrapper  # type: ignore[no-any-return]


def _without_main_guard(statement: Any) -> List[ast.stmt]:
    """What is under `if __name__ == "__main__"` runs too. A call of another runner does not."""
    is_guard = isinstance(statement, ast.If) and "'__main__'" in ast.dump(statement.test)
    body = statement.body if is_guard and "Eq()" in ast.dump(statement.test) else [statement]
    return [node for node in body if _name_called(node) not in ("unittest.main", "pytest.main")]


def _test_methods(body: List[ast.stmt]) -> List[Tuple[str, str]]:
    methods: Dict[str, List[str]] = {}
    test_classes: List[str] = []
    for node in (node for node in body if isinstance(node, ast.ClassDef)):
        bases = [getattr(base, "id", getattr(base, "attr", "")) for base in node.bases]
        own = [
            item.name for item in node.body if isinstance(item, _FUNCTIONS) and item.name.startswith("test")
        ]
        methods[node.name] = list(
            dict.fromkeys([name for base in bases for name in methods.get(base, [])] + own)
        )
        if node.name.startswith("Test") or any(
            base.endswith("TestCase") or base in test_classes for base in bases
        ):
            test_classes.append(node.name)
    return [(owner, method) for owner in test_classes for method in methods[owner]]
