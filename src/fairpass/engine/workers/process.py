"""A worker whose jobs run in a child process, so that the workers do not share one interpreter lock.

The child runs this module's `serve` with `python -c`, since `multiprocessing` would import the user's script
again. It reads pickled requests from its standard input, and ends when that closes, even if its parent was
killed.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NamedTuple, cast
from weakref import WeakSet

from fairpass.core.errors import BrokenTask, Cancelled, SandboxError, SetupError
from fairpass.core.sample import Attempt
from fairpass.core.task import Calibration, Environment
from fairpass.engine.task_grader import GradedSample, GraderConfig, TaskGrader, TaskGraderCache
from fairpass.engine.workers.local import LocalWorker, Result
from fairpass.engine.workers.remote import (
    TRIES,
    BatchRunner,
    RemoteWorker,
    WorkerDied,
    grade_each,
    prepare_process,
)
from fairpass.environments import logins
from fairpass.sandbox import backends
from fairpass.sandbox.launch import Backend

_SECONDS_TO_END = 10
"""This is less than a stopping command is given, so that no child outlives it."""
_TASKS_KEPT = 64
# Modules make no garbage, so looking for cycles among them would only slow the start.
_CHILD = f"import gc; gc.disable(); from {__name__} import serve; gc.freeze(); gc.enable(); serve()"

log = logging.getLogger("fairpass")


class _ChildDied(Exception):
    pass


class _TaskWanted(Exception):
    """The child no longer has a task that it was sent."""


class _TaskBody(NamedTuple):
    """What a child needs to load a task."""

    json: str
    calibration: Calibration | BrokenTask | None
    urls_with_logins: Sequence[str]


class ProcessWorker(RemoteWorker):
    """The parent's end of a process worker.

    A task that needs a judge is graded in the parent, which has the API key and the budget.
    """

    def __init__(self, backend: Backend, seed: int = 0) -> None:
        self._backend, self._seed, self._local = backend, seed, LocalWorker(backend, seed)
        self._core: int | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._sent: WeakSet[TaskGrader] = WeakSet()
        self._is_cancelled = False
        self._lock = threading.Lock()

    def batch_size(self, grader: TaskGrader) -> int:
        return 1 if grader.judge else super().batch_size(grader)

    def pin(self, core: int | None) -> None:
        self._core = core

    def grade(self, grader: TaskGrader, attempts: Sequence[Attempt]) -> list[GradedSample]:
        return self._local.grade(grader, attempts) if grader.judge else super().grade(grader, attempts)

    def run(self, job: Callable[[LocalWorker], Result], environment: Environment | None = None) -> Result:
        result: Result = self._retry(TRIES, partial(self._ask, "run", job, logins.known()))
        return result

    def cancel(self) -> None:
        self._local.cancel()
        with self._lock:
            self._is_cancelled = True
            if self._process:
                # This closes the pipe but keeps its number, which another thread may be about to write to.
                with open(os.devnull, "wb") as null:
                    os.dup2(null.fileno(), self._requests.fileno(), inheritable=False)

    def close(self) -> None:
        self._local.close()
        self._end_process()

    def _send_batch(self, grader: TaskGrader, attempts: Sequence[Attempt], tries: int) -> list[GradedSample]:
        def send() -> Any:
            calibration = None
            with suppress(SandboxError):  # One child runs the reference, and all children get its result.
                calibration = grader.calibrate_once(partial(self._ask_about, grader, None, "calibrate"))
            return self._ask_about(grader, calibration, "grade", attempts)

        return list(self._retry(tries, send))

    def _ask_about(
        self, grader: TaskGrader, calibration: Calibration | BrokenTask | None, method: str, *arguments: Any
    ) -> Any:
        """Call a method on a task, and send the task only if the child lacks it."""
        if grader in self._sent:
            with suppress(_TaskWanted):
                return self._ask(method, grader.key, grader.config, None, *arguments)
        body = _TaskBody(grader.task_json(), calibration, logins.known())
        self._sent.add(grader)
        return self._ask(method, grader.key, grader.config, body, *arguments)

    def _retry(self, tries: int, requests: Callable[[], Any]) -> Any:
        for _ in range(tries):
            if not self._process:
                self._start_process()
            with suppress(_ChildDied):
                return requests()
            log.warning("a worker process died; its work is done again")
        raise WorkerDied(tries)

    def _start_process(self) -> None:
        backend = self._backend
        settings = (backend.name, backend.hidden, backend.may_pull, self._seed, self._core)
        # The child imports what this process would, plug-ins included.
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        for _ in range(TRIES):
            with self._lock:
                if self._is_cancelled:
                    raise Cancelled
                (stdin, self._requests), (self._replies, stdout) = Pipe(duplex=False), Pipe(duplex=False)
                with stdin, stdout:
                    self._process = subprocess.Popen(
                        [sys.executable, "-P", "-c", _CHILD],
                        stdin=stdin.fileno(),
                        stdout=stdout.fileno(),
                        env=variables,
                        start_new_session=True,  # Ctrl-C reaches only the parent, which then cancels.
                    )
            try:
                self._ask("start", *settings)
                return
            except _ChildDied:
                continue
            except BaseException:
                self._end_process()
                raise
        raise SetupError("a worker process cannot start here; with --workers 4 or fewer, none is needed")

    def _ask(self, method: str, *arguments: Any) -> Any:
        """Call a method of the child's `_Server`."""
        try:
            self._requests.send((method, arguments))
            while isinstance(reply := self._next_reply(), logging.LogRecord):
                log.log(reply.levelno, "%s", reply.msg)
        except (EOFError, OSError):
            self._end_process()
            raise (Cancelled if self._is_cancelled else _ChildDied) from None
        if isinstance(reply, BaseException):
            raise reply
        return reply

    def _next_reply(self) -> Any:
        while not self._replies.poll(1):
            if self._is_cancelled:  # The child may be in an endless loop, and never reply.
                raise EOFError
        return self._replies.recv()

    def _end_process(self) -> None:
        with self._lock:
            process, self._process, self._sent = self._process, None, WeakSet()
        if process:
            self._requests.close()
            self._replies.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_END)
            process.kill()
            process.wait()


class _Server:
    """The child's end, which holds one sandbox and the tasks that it was last sent."""

    def __init__(self, replies: Connection) -> None:
        self._replies, self._sending = replies, threading.Lock()
        self._graders = TaskGraderCache(_TASKS_KEPT)
        # Pin only this thread. Workspaces inherit the main thread's cores, so that must keep every core.
        self._thread = ThreadPoolExecutor(1)
        self._batches = BatchRunner(self._thread)
        self._worker: LocalWorker | None = None

    def start(self, sandbox: str, hidden: Sequence[Path], pull: bool, seed: int, core: int | None) -> None:
        self._worker = LocalWorker(backends.choose(sandbox, hidden, pull), seed)
        self._thread.submit(self._worker.pin, core).result()
        self._thread.submit(self._worker.check).result()

    def calibrate(self, key: str, config: GraderConfig, body: _TaskBody | None) -> Calibration:
        assert self._worker
        return self._thread.submit(self._grader(key, config, body).calibrated, self._worker.sandbox).result()

    def grade(
        self, key: str, config: GraderConfig, body: _TaskBody | None, attempts: Sequence[Attempt]
    ) -> list[GradedSample]:
        assert self._worker
        grade = partial(grade_each, self._grader(key, config, body), self._worker.sandbox)
        return self._batches.run(key, attempts, grade)

    def run(self, job: Callable[[LocalWorker], Any], urls: Sequence[str]) -> Any:
        assert self._worker
        logins.remember(urls)
        return self._thread.submit(job, self._worker).result()

    def cancel(self) -> None:
        if self._worker:
            self._worker.cancel()

    def close(self) -> None:
        self._thread.shutdown()
        if self._worker:
            self._worker.close()

    def _grader(self, key: str, config: GraderConfig, body: _TaskBody | None) -> TaskGrader:
        if body is None:
            return self._graders.get(key, config, _want_task)
        logins.remember(body.urls_with_logins)
        # The parent sends a task again after a fault that may have passed, so drop what was known of it.
        self._graders.forget(self._graders.get(key, config, lambda: body.json))
        grader = self._graders.get(key, config, lambda: body.json)
        if (calibration := body.calibration) is not None:
            grader.calibrate_once(lambda: calibration)
        return grader

    def answer(self, request: bytes) -> None:
        try:
            method, arguments = pickle.loads(request)
            self.put_nowait(getattr(self, method)(*arguments))
        except BaseException as error:
            trace = f"In the worker process:\n{traceback.format_exc()}"
            try:
                error.add_note(trace)
                self.put_nowait(pickle.loads(pickle.dumps(error)))
            except Exception:  # The parent must get a reply, even for an error that cannot be pickled.
                self.put_nowait(RuntimeError(trace))

    def put_nowait(self, reply: object) -> None:
        """Send a reply or a log record. `QueueHandler` needs this name."""
        with self._sending:
            self._replies.send(reply)


def _want_task() -> str:
    raise _TaskWanted


def serve() -> None:
    requests, server = Connection(os.dup(0)), _Server(Connection(os.dup(1)))
    with open(os.devnull) as null:  # Whatever a job reads or prints must stay out of the two pipes.
        os.dup2(null.fileno(), 0)
        os.dup2(2, 1)
    prepare_process()
    log.setLevel(logging.INFO)
    log.propagate = False
    log.addHandler(QueueHandler(cast(Any, server)))
    # This thread only reads, so that it sees at once when the parent has gone.
    with ThreadPoolExecutor(1) as thread:
        with suppress(EOFError, OSError):
            while True:
                thread.submit(server.answer, requests.recv_bytes())
        signal.alarm(_SECONDS_TO_END)  # If the parent was killed, nothing else would end an endless job.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.killpg(os.getpid(), signal.SIGINT)  # Stop a running `git` or image pull, as Ctrl-C would.
        server.cancel()
    server.close()
