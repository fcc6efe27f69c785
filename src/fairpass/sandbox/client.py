"""The host's end of one sandbox."""

import json
import os
import subprocess
import tempfile
import threading
from types import TracebackType
from typing import Any, Self

from fairpass.core.errors import SandboxError
from fairpass.core.sandbox import Code, Ending, Exam, Examined, Limits, Sitting
from fairpass.sandbox.guest.channel import Channel
from fairpass.sandbox.launch import Backend, Process


class WarmSandbox:
    """Starts on first use, and again after a failure. For one thread at a time, except for `cancel`."""

    def __init__(self, backend: Backend, hash_seed: int = 0) -> None:
        self._backend = backend
        self._hash_seed = hash_seed
        self._process: Process | None = None
        self._exam: Exam | None = None
        self._cancelled = False
        self._lock = threading.Lock()

    def run(self, code: Code, stdin: str, limits: Limits) -> Ending:
        return Ending(**self._ask(b"p", {**_describe(code), "stdin": stdin, "limits": limits._asdict()}))

    def examine(self, code: Code, exam: Exam, sitting: Sitting) -> Examined:
        terms = sitting._asdict()
        limits = {name: terms.pop(name)._asdict() for name in ("limits", "judge_limits")}
        reply = self._ask(b"f", {**_describe(code), **limits, "terms": terms}, exam)
        of_the_judge = [reply.pop(name) for name in Examined._fields[1:]]
        return Examined(Ending(**reply), *of_the_judge)

    def cancel(self) -> None:
        """Drop the job under way, and refuse any more."""
        with self._lock:
            self._cancelled = True
            if self._process and self._process.stdin:
                # Closes the pipe but keeps its number, which the other thread may be about to write to.
                with open(os.devnull, "wb") as null:
                    os.dup2(null.fileno(), self._process.stdin.fileno(), inheritable=False)

    def close(self) -> str:
        """Returns what the guest wrote to its standard error."""
        with self._lock:
            process, self._process, self._exam = self._process, None, None
        if process is None:
            return ""
        # The guest ends, and takes every sample with it, when its input closes. So too if the host is killed.
        try:
            process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            process.kill()
        with self._errors:
            self._errors.seek(0)
            return self._errors.read()[-2000:].decode(errors="replace").strip()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.close()

    def _ask(self, kind: bytes, job: dict[str, Any], exam: Exam | None = None) -> Any:
        try:
            self._start()
            if exam is not None and exam != self._exam:
                self._channel.send(b"e", json.dumps(exam._asdict()).encode())
                self._exam = exam
            self._channel.send(kind, json.dumps(job).encode())
            return json.loads(self._channel.receive()[1])
        except (EOFError, OSError) as error:
            lines = self.close().splitlines()
            raise SandboxError(" ".join(lines[-2:]) or str(error) or "the sandbox has ended") from None

    def _start(self) -> None:
        with self._lock:
            if self._cancelled:
                raise EOFError("cancelled")
            if self._process is None:
                self._errors = tempfile.TemporaryFile()  # noqa: SIM115
                self._process = self._backend.start(self._hash_seed, self._errors)
                assert self._process.stdin is not None
                assert self._process.stdout is not None
                self._channel = Channel(self._process.stdout, self._process.stdin.fileno())


def _describe(code: Code) -> dict[str, Any]:
    return {
        "code": {"source": code.source, "prelude": code.prelude, "seed": code.seed},
        "preload": code.preload,
    }
