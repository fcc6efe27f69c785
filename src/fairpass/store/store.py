"""What a run holds. Verdicts are filed by content, so a sample that has not changed keeps its own."""

import json
import sqlite3
import threading
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from fairpass.core.content import content_key, long_integers
from fairpass.core.sample import Attempt, Extraction, Result, Sample
from fairpass.core.verdict import ERRORS, Check, Reason, Verdict

_IS_SETTLED = f"reason NOT IN ({', '.join(repr(reason.value) for reason in ERRORS)})"
_NO_VERDICT = {"score": 0.0, "detail": "the run has not reached this sample", "code": "", "output": ""}


class StoredTask(NamedTuple):
    position: int
    id: str
    key: str


class Store:
    """Threads may share it, for `task_json`, `attempt` and `save`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._lock = threading.Lock()
        self._numbers: Counter[int] = Counter()

    @contextmanager
    def refilling(self) -> Iterator[None]:
        """Replace the tasks, samples and facts, all at once or not at all. Verdicts stay."""
        self._numbers.clear()
        with self._db:
            self._db.execute("BEGIN")
            for table in ("samples", "tasks", "facts"):
                self._db.execute(f"DELETE FROM {table}")
            yield

    def add_facts(self, facts: Mapping[str, Any]) -> None:
        rows = [(name, json.dumps(value, default=str)) for name, value in facts.items()]
        self._db.executemany("INSERT INTO facts VALUES (?, ?)", rows)

    def add_task(self, task_id: str, task_json: str, conditions: str) -> StoredTask:
        """`conditions` is all else that a verdict depends on."""
        key = content_key(task_json, conditions)
        body = zlib.compress(task_json.encode(), 1)
        position = self._db.execute(
            "INSERT INTO tasks VALUES (NULL, ?, ?, ?)", (task_id, key, body)
        ).lastrowid
        assert position is not None
        return StoredTask(position, task_id, key)

    def add_sample(self, task: StoredTask, sample: Sample) -> None:
        attempt, extra = json.dumps(sample.attempt._asdict()), json.dumps(sample.extra, default=str)
        row = (task.position, self._numbers[task.position], content_key(task.key, attempt), attempt, extra)
        self._db.execute("INSERT INTO samples VALUES (NULL, ?, ?, ?, ?, ?)", row)
        self._numbers[task.position] += 1

    def save(self, sample: int, extraction: Extraction, verdict: Verdict) -> None:
        body = {
            "score": verdict.score,
            "detail": verdict.detail,
            "output": verdict.output,
            "checks": verdict.checks,
            "metrics": verdict.metrics,
            "flags": verdict.flags,
            "code": extraction.code,
            "repairs": extraction.repairs + verdict.repairs,
            "notes": verdict.notes,
            "environment": verdict.environment,
            "cut_off": extraction.cut_off,
            "fingerprint": extraction.fingerprint,
        }
        with self._lock:
            self._db.execute(
                "INSERT OR REPLACE INTO verdicts SELECT key, ?, ? FROM samples WHERE position = ?",
                (verdict.reason.value, json.dumps(body), sample),
            )

    def facts(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self._db.execute("SELECT name, value FROM facts")}

    def tasks(self) -> list[StoredTask]:
        return [
            StoredTask(*row) for row in self._db.execute("SELECT position, id, key FROM tasks ORDER BY 1")
        ]

    def task_json(self, task: StoredTask) -> str:
        with self._lock:
            row = self._db.execute("SELECT body FROM tasks WHERE position = ?", (task.position,)).fetchone()
        return zlib.decompress(row[0]).decode()

    def attempt(self, sample: int) -> Attempt:
        with self._lock:
            row = self._db.execute("SELECT attempt FROM samples WHERE position = ?", (sample,)).fetchone()
        return Attempt(**json.loads(row[0]))

    def count_samples(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM samples").fetchone()[0])

    def waiting(self, task: StoredTask) -> list[tuple[int, int]]:
        """Each distinct sample with no verdict, or with an error, and how many copies of it there are."""
        return self._db.execute(
            f"""SELECT min(position), count(*) FROM samples WHERE task = ?
                AND NOT EXISTS (SELECT 1 FROM verdicts WHERE verdicts.key = samples.key AND {_IS_SETTLED})
                GROUP BY key ORDER BY 1""",
            (task.position,),
        ).fetchall()

    def results(self, task: StoredTask | None = None) -> Iterator[Result]:
        """In the order of the input."""
        which = f"WHERE task = {task.position:d} ORDER BY number" if task else "ORDER BY samples.position"
        rows = self._db.execute(
            f"""SELECT id, number, attempt, extra, reason, verdicts.body FROM samples
                JOIN tasks ON tasks.position = task
                LEFT JOIN verdicts ON verdicts.key = samples.key {which}"""
        )
        return (_result(*row) for row in rows)


def _result(
    task_id: str, number: int, attempt: str, extra: str, said: str | None, body: str | None
) -> Result:
    reason = Reason(said or Reason.NOT_GRADED)
    fields: dict[str, Any] = json.loads(body) if body else dict(_NO_VERDICT)
    with long_integers():
        fields["extra"] = json.loads(extra, parse_constant=lambda _: None)  # JSON has no NaN.
    fields["checks"] = tuple(
        Check(suite, first, tests, Reason(why), detail)
        for suite, first, tests, why, detail in fields.get("checks", ())
    )
    fields |= {name: tuple(fields.get(name, ())) for name in ("repairs", "flags", "notes")}
    return Result(task_id, number, reason.outcome, reason, submission=json.loads(attempt)["text"], **fields)
