"""Runs tests that are written as code."""

from types import CoroutineType
from typing import Any, Dict, List, Optional, Tuple

from .handle import brief
from .remote import Halt, Remote
from .script import FILE_NAME, RECORDER, BrokenTests, Script
from .tally import NOT_RUN, PASSED, Tally

SUITE = "tests"


def run_script(script: Script, namespace: Dict[str, Any], remote: Remote, tally: Tally, proven: bool) -> None:
    """Tests that the reference has passed are `proven`: whatever goes wrong now is the submission's doing."""
    recorder = namespace[RECORDER] = _Recorder(script, remote, proven)
    try:
        exec(script.code, namespace)
    except BrokenTests:
        raise
    except BaseException as error:
        recorder.fail_between_tests(error)
    results = [recorder.results.get(number) for number in range(len(script.labels))]
    if all(result is None or result[0] == PASSED for result in results):
        if not remote.used and not proven:
            raise BrokenTests("the tests never call the submission")
        if remote.halt:
            results[-1] = (remote.halt.reason, remote.halt.detail)
    for result in results:
        tally.add(SUITE, *(result or (NOT_RUN, "")))


class _Recorder:
    """The context manager around each test."""

    def __init__(self, script: Script, remote: Remote, proven: bool) -> None:
        self._script = script
        self._proven = proven
        self.results: Dict[int, Tuple[Optional[str], str]] = {}
        self._remote = remote
        self._under_way: List[int] = []
        self._halted = False

    def __call__(self, number: int) -> "_Recorder":
        self._under_way.append(number)
        return self

    def __enter__(self) -> None:
        self._remote.last_call = None

    def __exit__(self, kind: Any, error: Optional[BaseException], traceback: Any) -> bool:
        number, error = self._under_way.pop(), self._remote.halt or error
        if error is None:
            self.results.setdefault(number, (PASSED, ""))
            return False
        self._fail(number, error, self._failed_line(traceback) or self._script.labels[number])
        if self._remote.halt:
            self._halted = True
            raise self._remote.halt
        return True

    def require(self, result: Any) -> None:
        """A test may also answer by what it returns."""
        if isinstance(result, CoroutineType):
            import asyncio

            result = asyncio.new_event_loop().run_until_complete(result)
        if result is not None and not result:
            raise AssertionError

    def run_method(self, owner: Any, name: str) -> None:
        """By unittest's rules or by pytest's."""
        if hasattr(owner, "setUpClass"):
            owner.setUpClass()
            owner(name).debug()
            owner.tearDownClass()
            return
        instance = owner()
        if hasattr(instance, "setup_method"):
            instance.setup_method(*[getattr(instance, name)][: owner.setup_method.__code__.co_argcount - 1])
        self.require(getattr(instance, name)())

    def _failed_line(self, traceback: Any) -> str:
        line = ""
        while traceback is not None:
            # Line 1 is also where the statements that wrap a test claim to be.
            if traceback.tb_frame.f_code.co_filename == FILE_NAME and traceback.tb_lineno > 1:
                line = "".join(self._script.lines[traceback.tb_lineno - 1 : traceback.tb_lineno]).strip()[
                    :200
                ]
            traceback = traceback.tb_next
        return line

    def fail_between_tests(self, error: BaseException) -> None:
        if not self._halted:
            waiting = [number for number in range(len(self._script.labels)) if number not in self.results]
            self._fail(
                waiting[0] if waiting else len(self._script.labels) - 1, self._remote.halt or error, ""
            )

    def _fail(self, number: int, error: BaseException, label: str) -> None:
        if self.results.get(number, (PASSED, ""))[0] == PASSED:
            reason, detail = self._blame(error)
            self.results[number] = (reason, "\n".join(filter(None, [label, detail])))

    def _is_the_tests_own(self, error: BaseException) -> bool:
        if isinstance(error, NameError):  # A name that they set in a loop is unset if the result is empty.
            return not self._script.assigns("".join(str(error).split("'")[1:2]))
        return isinstance(error, ImportError) or type(error).__name__ == "SkipTest"

    def _blame(self, error: BaseException) -> Tuple[Optional[str], str]:
        remote = self._remote
        if isinstance(error, Halt):
            return error.reason, error.detail
        if remote.could_not_cross and not self._proven:
            raise BrokenTests(
                f"the tests pass a {remote.could_not_cross}, which cannot cross to the submission"
            )
        if remote.last_raised and remote.last_raised[0] is error:
            return "runtime_error", remote.last_raised[1]
        text = f"{type(error).__name__}: {error}"[:300]
        if not self._proven and (not remote.used or self._is_the_tests_own(error)):
            raise BrokenTests(f"the tests raised {text}")
        notes = [] if isinstance(error, AssertionError) else [text]
        if remote.last_call:
            name, arguments, result = remote.last_call
            notes.insert(0, f"{name}({', '.join(map(brief, arguments))}) returned {brief(result)}")
        return "wrong_answer", "\n".join(notes)
