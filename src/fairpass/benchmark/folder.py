"""A benchmark's folder: where each of its files is, and what it remembers from one command to the next."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, ValidationError

from fairpass.analysis.stopping import RECORD, RUNS, is_a_benchmark
from fairpass.core.errors import InputError
from fairpass.core.locks import wait_for_lock
from fairpass.environments.folders import is_run
from fairpass.formats.io import output_files
from fairpass.formats.io.text_files import read_text
from fairpass.formats.native import explain
from fairpass.store.store import read_store

_LONGEST_RECORD = 100_000_000


class Record(BaseModel):
    """What the folder's tasks and runs do not say themselves."""

    first_commit: str = ""
    """The commit of the first day. Every bug is put into this one. `is_a_benchmark` needs it first."""
    last_commit: str = ""
    """The newest commit whose history has been searched for tasks."""
    audited: dict[str, str] = {}
    """The flaw of each task that has been audited, or an empty string if it has none."""
    later: list[str] = []
    """The tasks from the commits that came after the first day."""
    candidates: dict[str, str] = {}
    """For each run's folder, the key of the agent and the settings whose results it shows."""


class BenchmarkFolder:
    """The paths within a benchmark's folder, and its record."""

    def __init__(self, path: Path) -> None:
        self.path, self.tasks, self.page = path, path / "tasks.jsonl", path / "report.html"
        self.history, self.bugs = path / "history.jsonl", path / "bugs.jsonl"
        self.runs, self.audits = path / RUNS, path / "audits"
        self._file = path / RECORD
        self.record = Record()

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Lock the folder, so that two commands cannot each spend the budget, and read its record."""
        if is_run(self.path) or self.path.is_file():
            raise InputError(f"{self.path} is not a benchmark's folder; use another --out")
        taken = [one for one in (self._file, self.tasks, self.runs) if one.exists()]
        if taken and not is_a_benchmark(self.path):
            raise InputError(f"{taken[0]} is not a benchmark's own, and would be changed; use another --out")
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / ".lock").open("w") as lock:
            wait_for_lock(lock, f"running the benchmark in {self.path}")
            self.record = self._read() if self._file.exists() else Record()
            self.save()
            yield

    def save(self) -> None:
        output_files.replace_text(self._file, self.record.model_dump_json(indent=2) + "\n")

    def spent(self) -> float:
        """Return the dollars of every call in the folder, even those of agents that are no longer named."""
        return sum(map(spent_in, self.runs.glob("*")))

    def _read(self) -> Record:
        try:
            return Record.model_validate(json.loads(read_text(self._file, _LONGEST_RECORD)))
        except (ValueError, RecursionError) as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise InputError(f"{self._file} is damaged: {cause}. Mend it, or use another --out") from None


def spent_in(run: Path) -> float:
    if not is_run(run):
        return 0
    with read_store(run) as store:
        return store.attempts.spending()[0]
