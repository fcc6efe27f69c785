"""Finds the runs in a folder, and keeps an index of each up to date."""

import os
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fairpass.analysis.run_index import RunIndex, read_index
from fairpass.analysis.stopping import RUNS, is_a_benchmark
from fairpass.audit.file_names import REPORT as AUDIT_REPORT
from fairpass.core.errors import InputError
from fairpass.core.text import printable
from fairpass.formats.io.files import is_visible
from fairpass.store.database import FILE_NAME

MOST_RUNS, DEEPEST = 500, 3
_POLL_SECONDS = 1
_REST_FACTOR = 4
"""A live run is read again after this many times as long as it took, so that it keeps most of a core."""


class RunWatcher:
    """Reads the runs in a thread of its own. Its attributes are replaced, and never changed in place."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.runs: dict[str, RunIndex] = {}
        self.problems: dict[str, str] = {}
        self.version = 0
        """A number that grows whenever the runs or the problems change."""
        self.has_started = threading.Event()
        self._stamps: dict[str, object] = {}
        self._is_closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._is_closed.set()

    def _watch(self) -> None:
        while not self._is_closed.is_set():
            started = time.monotonic()
            try:
                self._refresh()
            finally:
                self.has_started.set()
            self._is_closed.wait(max(_POLL_SECONDS, _REST_FACTOR * (time.monotonic() - started)))

    def _refresh(self) -> None:
        found = {self._name_of(one): one for one in sorted(_runs_in(self.folder), key=_stamp, reverse=True)}
        folders = dict(list(found.items())[:MOST_RUNS])
        for name in self._stamps.keys() - folders.keys():
            del self._stamps[name]
            self._publish(name, None)
        for name, folder in folders.items():
            if self._stamps.get(name) != (stamp := _stamp(folder)):
                self._stamps[name] = stamp
                self._read(name, folder)

    def _read(self, name: str, folder: Path) -> None:
        earlier = self.runs.get(name)
        try:
            for index in read_index(earlier or RunIndex(folder)):
                if self._is_closed.is_set():
                    return
                if not earlier or len(index.rows) == index.total:  # A shown run must not shrink meanwhile.
                    self._publish(name, index)
        except InputError as error:
            self._publish(name, None, str(error))
        except (LookupError, ValueError, zlib.error) as error:  # It is damaged, or was replaced meanwhile.
            self._publish(name, None, f"cannot read {folder}: {error}")

    def _publish(self, name: str, index: RunIndex | None, problem: str = "") -> None:
        self.runs = {name: one for name, one in {**self.runs, name: index}.items() if one}
        self.problems = {name: one for name, one in {**self.problems, name: problem}.items() if one}
        self.version += 1
        self.has_started.set()

    def _name_of(self, run: Path) -> str:
        return printable(run.resolve().name if run == self.folder else str(run.relative_to(self.folder)))


def _runs_in(folder: Path, depth: int = 0) -> Iterator[Path]:
    if depth and os.path.isfile(folder / AUDIT_REPORT):  # Its run of references would top the ranking.
        return
    if os.path.isfile(folder / FILE_NAME):
        yield folder
    elif is_a_benchmark(folder):  # However deep its own runs are, they are shown.
        yield from _runs_in(folder / RUNS, DEEPEST - 1)
    elif depth < DEEPEST:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if is_visible(entry.name) and entry.is_dir():
                    yield from _runs_in(folder / entry.name, depth + 1)


def _stamp(run: Path) -> tuple[int, int]:
    """Return when a run was last written, and its size."""
    stats = []
    for name in (FILE_NAME, f"{FILE_NAME}-wal"):
        with suppress(OSError):
            stats.append((run / name).stat())
    return max((one.st_mtime_ns for one in stats), default=0), sum(one.st_size for one in stats)
