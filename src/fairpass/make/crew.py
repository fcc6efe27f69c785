"""Threads and sandboxes that work through a list, and give the results in its order."""

import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from fairpass.sandbox.client import WarmSandbox
from fairpass.sandbox.launch import Backend

Item = TypeVar("Item")
Done = TypeVar("Done")


class Crew:
    def __init__(self, backend: Backend, workers: int, threads: int, on_settling: Callable[[], None]) -> None:
        """Threads beyond the `workers` are for waiting on a model, and `on_settling` ends that wait."""
        self._on_settling = on_settling
        self._sandboxes = [WarmSandbox(backend) for _ in range(workers)]
        self._idle: queue.Queue[WarmSandbox] = queue.Queue()
        for sandbox in self._sandboxes:
            self._idle.put(sandbox)
        self._threads, self._size = ThreadPoolExecutor(threads), threads

    @contextmanager
    def sandbox(self) -> Iterator[WarmSandbox]:
        sandbox = self._idle.get()
        try:
            yield sandbox
        finally:
            self._idle.put(sandbox)

    def map(self, work: Callable[[Item], Done], items: Iterable[Item], ahead: int = 4) -> Iterator[Done]:
        """Each thread gets at most `ahead` items ahead of the reader, who may stop at any time."""
        waiting = iter(items)
        under_way: deque[Future[Done]] = deque()
        try:
            while True:
                room = ahead * self._size - len(under_way)
                under_way += (self._threads.submit(work, item) for item in islice(waiting, room))
                if not under_way:
                    return
                yield under_way.popleft().result()
        finally:
            for future in under_way:
                future.cancel()

    def settle(self) -> None:
        """Drops whatever is under way, and takes no more."""
        for sandbox in self._sandboxes:
            sandbox.cancel()
        self._on_settling()
        self._threads.shutdown(cancel_futures=True)

    def close(self) -> None:
        self.settle()
        for sandbox in self._sandboxes:
            sandbox.__exit__(None, None, None)
