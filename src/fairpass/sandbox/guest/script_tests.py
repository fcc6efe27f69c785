"""Tests written as code. Each top-level assert, assert in `check`, and `test_*` function is one test."""

import ast
from typing import Any, Dict, List, Optional, Tuple

from .remote import Halt, Remote, brief
from .tally import NOT_RUN, PASSED, Tally

SUITE = "tests"
_FILE_NAME = "tests"
_RECORDER = "__test__"
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class BrokenTests(Exception):
    """The fault lies with the task."""


def _asserts_something(statement: ast.stmt) -> bool:
    return not isinstance(statement, _DEFINITIONS) and any(
        isinstance(node, ast.Assert) and getattr(node.test, "value", None) is not True
        for node in ast.walk(statement)
    )


class Script:
    def __init__(self, source: str, entry_point: str) -> None:
        self._lines = source.replace("\r\n", "\n").split("\n")
        self.labels: List[str] = []
        tree = ast.parse(source, _FILE_NAME)
        functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
        repeated = any(source.count(function.name) > 1 for function in functions)  # Spares a slow walk.
        mentioned = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} if repeated else set()
        tree.body = self._mark_tests(tree.body)
        for function in functions:
            if function.name == "check" and len(function.args.args) == 1:
                function.body = self._mark_tests(function.body)
                if "check" not in mentioned:
                    tree.body += ast.parse(f"check({entry_point.rpartition('.')[2]})").body
            elif function.name.startswith("test") and function.name not in mentioned | {entry_point}:
                tree.body.append(self._as_test(ast.parse(function.name + "()").body, function.name))
        if not self.labels:
            tree.body = [self._as_test(tree.body + ast.parse("pass").body, "the tests")]
        self.code = compile(tree, _FILE_NAME, "exec")

    def _mark_tests(self, body: List[ast.stmt]) -> List[ast.stmt]:
        return [
            self._as_test([node], self._lines[node.lineno - 1].strip()) if _asserts_something(node) else node
            for node in body
        ]

    def _as_test(self, body: List[ast.stmt], label: str) -> ast.stmt:
        wrapper: Any = ast.parse(f"with {_RECORDER}({len(self.labels)}): pass").body[0]
        wrapper.body = body
        self.labels.append(label[:200])
        return wrapper  # type: ignore[no-any-return]

    def run(self, namespace: Dict[str, Any], remote: Remote, tally: Tally) -> None:
        recorder = namespace[_RECORDER] = _Recorder(self.labels, self._lines, remote)
        try:
            exec(self.code, namespace)
        except BrokenTests:
            raise
        except BaseException as error:
            recorder.fail_between_tests(error)
        results = [recorder.results.get(number) for number in range(len(self.labels))]
        if all(result is None or result[0] == PASSED for result in results):
            if not remote.used:
                raise BrokenTests("the tests never call the submission")
            if remote.halt:
                results[-1] = (remote.halt.reason, remote.halt.detail)
        for result in results:
            tally.add(SUITE, *(result or (NOT_RUN, "")))


class _Recorder:
    """The context manager around each test."""

    def __init__(self, labels: List[str], lines: List[str], remote: Remote) -> None:
        self._lines = lines
        self.results: Dict[int, Tuple[Optional[str], str]] = {}
        self._labels = labels
        self._remote = remote
        self._number = 0
        self._halted = False

    def __call__(self, number: int) -> "_Recorder":
        self._number = number
        return self

    def __enter__(self) -> None:
        self._remote.last_call = None

    def __exit__(self, kind: Any, error: Optional[BaseException], traceback: Any) -> bool:
        error = self._remote.halt or error
        if error is None:
            self.results.setdefault(self._number, (PASSED, ""))
            return False
        self._fail(self._number, error, self._failed_line(traceback) or self._labels[self._number])
        if self._remote.halt:
            self._halted = True
            raise self._remote.halt
        return True

    def _failed_line(self, traceback: Any) -> str:
        line = ""
        while traceback is not None:
            if traceback.tb_frame.f_code.co_filename == _FILE_NAME:
                line = "".join(self._lines[traceback.tb_lineno - 1 : traceback.tb_lineno]).strip()[:200]
            traceback = traceback.tb_next
        return line

    def fail_between_tests(self, error: BaseException) -> None:
        if not self._halted:
            waiting = [number for number in range(len(self._labels)) if number not in self.results]
            self._fail(waiting[0] if waiting else len(self._labels) - 1, self._remote.halt or error, "")

    def _fail(self, number: int, error: BaseException, label: str) -> None:
        if self.results.get(number, (PASSED, ""))[0] == PASSED:
            reason, detail = self._blame(error)
            self.results[number] = (reason, "\n".join(filter(None, [label, detail])))

    def _blame(self, error: BaseException) -> Tuple[Optional[str], str]:
        remote = self._remote
        if isinstance(error, Halt):
            return error.reason, error.detail
        if remote.last_raised and remote.last_raised[0] is error:
            return "runtime_error", remote.last_raised[1]
        text = f"{type(error).__name__}: {error}"[:300]
        if isinstance(error, (NameError, ImportError)) or not remote.used:
            raise BrokenTests(f"the tests raised {text}")
        notes = [] if isinstance(error, AssertionError) else [text]
        if remote.last_call:
            name, arguments, result = remote.last_call
            notes.insert(0, f"{name}({', '.join(map(brief, arguments))}) returned {brief(result)}")
        return "wrong_answer", "\n".join(notes)
