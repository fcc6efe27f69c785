"""Talks to `fairpass_forks`, which keeps a warm pytest in a sandbox and forks it for each job."""

import json
import queue
import shlex
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fairpass.core.limits import MAX_TIMEOUT_SECONDS
from fairpass.core.sandbox import Sandbox
from fairpass.core.workspace import RELAY_PORT, Answer, Mount, Request
from fairpass.environments.build import BuiltEnvironment
from fairpass.sandbox.view import GUEST_PARENT

_ORIGINAL = f"{GUEST_PARENT}/original"
"""The forks restore edited files from here."""
_START = (
    f"import sys; sys.path.insert(0, '{GUEST_PARENT}/guest'); from fairpass_forks.root import main; "
    f"del sys.path[0]; main({RELAY_PORT}, {_ORIGINAL!r}, sys.argv[1:])"
)

Json = dict[str, Any]
Function = tuple[str, int]
"""A function's file and first line."""


class ForkJob(NamedTuple):
    """The tests for one fork to run, and the edit to apply first."""

    tests: Sequence[str]
    cpu_seconds: float
    seconds: float = 0
    """The wall-clock time that the tests are known to take."""
    cold: bool = False
    """Whether to import the project anew, and collect the `targets`."""
    targets: Sequence[str] = ()
    files: Mapping[str, str] = {}
    """The edited files, with their bytes decoded as Latin-1."""
    swap: tuple[str, int, str] | None = None
    """The file, first line and name of the one function that is edited."""
    trace: bool = False
    seed: int = 0


def functions_in(trace: Json) -> list[Function]:
    """Return the functions that a traced job called."""
    return [(path, line) for path, lines in trace.get("functions", {}).items() for line in lines]


class ForkServer:
    """The host's handle on one warm pytest. It starts on first use, and again after a job has ended it."""

    def __init__(self, built: BuiltEnvironment, targets: Sequence[str], sandbox: Sandbox) -> None:
        self._built, self._targets, self._sandbox = built, targets, sandbox
        self._thread: threading.Thread | None = None
        self._jobs: queue.Queue[ForkJob | None] = queue.Queue()
        self._answers: queue.Queue[Json | BaseException] = queue.Queue()

    def ask(self, job: ForkJob) -> Json:
        """Run a job and return its answer, which has the key `stopped` if it exceeded a limit or crashed."""
        if self._thread is None:
            self._jobs, self._answers = queue.Queue(), queue.Queue()
            self._thread = threading.Thread(target=self._serve, daemon=True)
            self._thread.start()
            if "ended" in (greeting := self._answer()):
                return greeting
        self._jobs.put(job)
        return self._answer()

    def close(self) -> None:
        if thread := self._thread:
            self._jobs.put(None)
            thread.join()
            self._thread = None

    def _answer(self) -> Json:
        answer = self._answers.get()
        if isinstance(answer, BaseException) or "ended" in answer:
            self.close()
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def _serve(self) -> None:
        built = self._built
        layout = built.layout._replace(limits=built.layout.limits._replace(cpu=365 * MAX_TIMEOUT_SECONDS))
        layout = layout.with_mounts(Mount(layout.tree, _ORIGINAL)) if layout.tree else layout
        command = shlex.join(["python", "-c", _START, *self._targets])
        variables = {"PYTHONHASHSEED": "0", **built.variables}
        try:
            with self._sandbox.open(layout._replace(reporting=False)) as workspace:
                ran = workspace.run(
                    f"{built.setup}\nexec {command} >/dev/null 2>&1", variables, relay=self._relay
                )
            self._answers.put({"ended": True, "stopped": ran.process.limit or "crash"})
        except BaseException as error:
            self._answers.put(error)

    def _relay(self, request: Request) -> Answer:
        if request.path != "/job":  # One of the project's tests has connected to this port.
            return Answer(404, "text/plain", "", MAX_TIMEOUT_SECONDS)
        self._answers.put(json.loads(request.body))
        job = self._jobs.get()
        return Answer(200, "application/json", json.dumps(job._asdict() if job else {}), MAX_TIMEOUT_SECONDS)
