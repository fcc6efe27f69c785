"""Asks the host for one job after another, and has a fork do each."""

import gc
import json
import os
import socket
import sys
from contextlib import suppress
from multiprocessing import Pipe
from time import process_time
from typing import Any, List

from .files import Files
from .forking import Json, in_fork
from .swapping import Functions
from .tracing import Tracer

_SECONDS_TO_IMPORT = 60


def main(port: int, pristine: str, targets: List[str]) -> None:
    sys.path[0] = folder = os.getcwd()  # As `python -m pytest` has it.
    sys.argv = ["pytest"]
    # Such as pluggy, which would otherwise be imported before any edit to it.
    if not in_fork(lambda: _import_pytest(folder), _SECONDS_TO_IMPORT).get("needs_the_project", True):
        _import_pytest(folder)
    collector, files = _Collector(targets, folder), Files(pristine)
    answer: Json = {}
    while True:
        job = _ask(port, answer)
        if not job:
            return
        if not job["cold"] and not collector.has_started:
            collector.start()
            files.remember()
        with files.edited(job["files"]):
            answer = _cold(job, folder) if job["cold"] else collector.ask(job)


def _import_pytest(folder: str) -> Json:
    from . import sessions  # noqa: F401

    files = (getattr(module, "__file__", None) or "" for module in list(sys.modules.values()))
    return {"needs_the_project": any(file.startswith(folder + os.sep) for file in files)}


def _cold(job: Json, folder: str) -> Json:
    def work() -> Json:
        tracer = Tracer(folder)
        if job["trace"]:
            tracer.start()
        from .sessions import collect

        answer = collect(job["targets"], lambda tests: tests.run(job["tests"], job["seed"]))
        return dict(answer, cpu_seconds=process_time(), **tracer.stop())

    return in_fork(work, job["cpu_seconds"], job["seconds"])


class _Collector:
    def __init__(self, targets: List[str], folder: str) -> None:
        self._targets, self._folder = targets, folder
        self.has_started = False

    def start(self) -> None:
        """Before any file is edited."""
        self.has_started, (self._pipe, theirs) = True, Pipe()
        if os.fork() == 0:
            try:
                from .sessions import collect

                collect(self._targets, lambda tests: self._serve(tests, theirs))
            finally:
                os._exit(0)
        theirs.close()
        with suppress(EOFError):
            self._pipe.recv()

    def ask(self, job: Json) -> Json:
        with suppress(EOFError, OSError):
            self._pipe.send(job)
            return dict(self._pipe.recv())
        return {"stopped": "crash"}

    def _serve(self, tests: Any, pipe: Any) -> Json:
        def work() -> Json:
            if job["swap"] and not functions.swap(*job["swap"]):
                return {"needs_import": True}
            tracer = Tracer(self._folder)
            if job["trace"]:
                tracer.start()
            return dict(tests.run(job["tests"], job["seed"]), **tracer.stop())

        functions = Functions(self._folder)
        if hasattr(gc, "freeze"):
            gc.freeze()  # Or a collection in a fork would copy every page.
        pipe.send("ready")
        while True:
            job = pipe.recv()
            pipe.send(in_fork(work, job["cpu_seconds"], job["seconds"]))


def _ask(port: int, answer: Json) -> Json:
    """Not http.client, which would bring a score of modules that the tests might not otherwise have."""
    body = json.dumps(answer).encode()
    with socket.create_connection(("127.0.0.1", port)) as host, host.makefile("rb") as reply:
        host.sendall(b"POST /job HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        return dict(json.loads(reply.read().partition(b"\r\n\r\n")[2].decode()))
