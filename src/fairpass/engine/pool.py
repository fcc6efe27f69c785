"""Grades whatever a store has waiting, with one thread and one warm sandbox for each worker."""

import math
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from fairpass.engine import canary
from fairpass.engine.backlog import Backlog, Job
from fairpass.engine.settings import Settings
from fairpass.sandbox.client import WarmSandbox
from fairpass.sandbox.launch import Backend
from fairpass.store.store import Store

Progress = Callable[[int, int], None]
"""Told how many samples have a verdict, and how many there are."""

_PROGRESS_SECONDS = 0.1


def usable_cores() -> int:
    if sys.platform != "linux":
        return os.cpu_count() or 1
    cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):  # A container may see every core, and have the time of a few.
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def _own_cores(workers: int) -> Sequence[int | None]:
    """A worker's processes take turns, and wake each other far faster on one core than across two.

    With fewer workers than cores, the kernel knows better which cores are free.
    """
    cores = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
    return cores if workers == len(cores) else [None] * workers


class Pool:
    def __init__(self, store: Store, settings: Settings, backend: Backend, progress: Progress | None) -> None:
        self._store = store
        self._settings = settings
        self._backend = backend
        self._progress = progress or (lambda done, total: None)
        self._total = store.count_samples()
        self._done = 0
        self._lock = threading.Lock()
        self._stopping = False

    def grade_all(self, workers: int) -> None:
        jobs = [Job(task, *row) for task in self._store.tasks() for row in self._store.waiting(task)]
        self._done = self._total - sum(job.copies for job in jobs)
        crowded_out: list[Job] = []
        self._grade(jobs, workers, crowded_out)
        # CPU time does not count waiting for a core, but code that shares one still runs slower.
        self._grade(crowded_out, 1, None)
        self._progress(self._done, self._total)

    def _grade(self, jobs: list[Job], workers: int, crowded_out: list[Job] | None) -> None:
        backlog = Backlog(self._store, self._settings, jobs)
        sandboxes = [WarmSandbox(self._backend, self._settings.seed) for _ in jobs[:workers]]
        with ThreadPoolExecutor(workers) as threads:
            try:
                running = {
                    threads.submit(self._work, sandbox, core, backlog, crowded_out)
                    for sandbox, core in zip(sandboxes, _own_cores(len(sandboxes)), strict=True)
                }
                while running:
                    self._progress(self._done, self._total)
                    ended, running = wait(running, _PROGRESS_SECONDS, FIRST_EXCEPTION)
                    for worker in ended:
                        worker.result()
            except BaseException:
                self._stopping = True
                for sandbox in sandboxes:
                    sandbox.cancel()
                raise

    def _work(
        self, sandbox: WarmSandbox, core: int | None, backlog: Backlog, crowded_out: list[Job] | None
    ) -> None:
        if core is not None:
            os.sched_setaffinity(0, {core})  # This thread alone, and the sandbox that it starts.
        with sandbox:
            canary.prove(sandbox)
            for trials, job in backlog.share():
                extraction, verdict = trials.grade(job.sample, sandbox)
                if self._stopping:
                    return
                if verdict.provisional and crowded_out is not None:
                    crowded_out.append(job)
                    continue
                self._store.save(job.sample, extraction, verdict)
                with self._lock:
                    self._done += job.copies
