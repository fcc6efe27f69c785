"""Stores each version of a labelling folder's criteria, and every grade and vote ever given."""

import csv
import io
import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from fairpass.core.errors import InputError
from fairpass.formats.export.writers import spreadsheet_cell
from fairpass.formats.io.output_files import replace_text
from fairpass.formats.rubric_writer import write_criteria
from fairpass.formats.rubrics import criteria_in
from fairpass.judges.outputs import JudgedOutput, current_keys
from fairpass.rubrics.criteria import Criterion

FILE_NAME, CRITERIA, VOTES = "labels.sqlite", "criteria.toml", "votes.csv"
FORMAT_VERSION = 1

_HEADING = "What a good answer does. Change, add or remove any; a grade belongs to the criteria of its time."
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS versions (number INTEGER PRIMARY KEY, criteria TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS grades (output TEXT NOT NULL, version INTEGER NOT NULL, good INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS votes (pair TEXT PRIMARY KEY, version INTEGER NOT NULL, vote TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS queue (output TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS imported (source TEXT, output TEXT, good INTEGER, PRIMARY KEY (source, output));
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# Not every folder in this format has this table. Its texts are JSON, which can spell any path.
_SYSTEMS = "CREATE TABLE IF NOT EXISTS systems (path TEXT PRIMARY KEY, name TEXT NOT NULL)"
# A changed vote keeps its place in the order.
_PUT_VOTE = """INSERT INTO votes VALUES (?, ?, ?)
               ON CONFLICT (pair) DO UPDATE SET version = excluded.version, vote = excluded.vote"""


class Drift(NamedTuple):
    """Which grades still hold, and which need another look because the criteria have changed."""

    version: int
    standing: Mapping[str, bool]
    """The grades that hold under the criteria as they are."""
    to_revisit: Mapping[str, bool]
    regraded: int
    """How many outputs have a grade under this version, and also under an earlier one."""
    flipped: int

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "version": self.version,
            "to_revisit": list(self.to_revisit),
            "regraded": self.regraded,
            "flipped": self.flipped,
        }


class LabelStore:
    """A labelling folder. No file stays open, and each change is on disk before its call returns."""

    def __init__(self, folder: Path, outputs: Sequence[JudgedOutput], must_exist: bool = False) -> None:
        self._current_keys = current_keys(outputs)
        self.folder, self.criteria_file = folder, folder / CRITERIA
        if must_exist and not (folder / FILE_NAME).is_file():
            raise InputError(f"{folder} has no grades; give some with `fairpass judge label`")
        folder.mkdir(parents=True, exist_ok=True)
        with self._open() as db:
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise InputError(f"{folder} was written by a later fairpass; upgrade to open it")
            if not version:
                db.executescript(_SCHEMA)

    def current(self, key: str) -> str:
        """Return the present key of an output that may have been stored under its earlier one."""
        return self._current_keys.get(key, key)

    def criteria(self) -> list[Criterion]:
        criteria = criteria_in(self.criteria_file) if self.criteria_file.exists() else []
        if len({one.name for one in criteria}) < len(criteria):
            raise InputError(f"{self.criteria_file}: two criteria have one name")
        return criteria

    def set_criteria(self, criteria: Sequence[Criterion]) -> None:
        write_criteria(criteria, self.criteria_file, _HEADING)

    def add_grades(self, grades: Mapping[str, bool]) -> None:
        version = self._version()
        with self._open() as db:
            db.executemany(
                "INSERT INTO grades VALUES (?, ?, ?)", [(key, version, good) for key, good in grades.items()]
            )

    def imported_from(self, source: str) -> dict[str, bool]:
        with self._open() as db:
            rows = db.execute("SELECT output, good FROM imported WHERE source = ?", (source,))
            return {self.current(key): bool(good) for key, good in rows}

    def import_grades(self, source: str, grades: Mapping[str, bool]) -> None:
        """Add a source's new or changed grades.

        Adding unchanged grades again would undo later corrections.
        """
        before = self.imported_from(source)
        self.add_grades({key: good for key, good in grades.items() if before.get(key) != good})
        with self._open() as db:
            db.execute("DELETE FROM imported WHERE source = ?", (source,))
            db.executemany(
                "INSERT INTO imported VALUES (?, ?, ?)", [(source, *pair) for pair in grades.items()]
            )

    def drift(self) -> Drift:
        """Find which grades still hold under the current criteria.

        A new criterion voids the good grades, since those outputs may not meet it. Dropping a criterion voids
        the bad grades, since it may have been their cause.
        """
        now = self._version()
        with self._open() as db:
            asked = {
                number: set(json.loads(text).values())
                for number, text in db.execute("SELECT * FROM versions")
            }
            history: dict[str, dict[int, bool]] = {}
            for key, version, good in db.execute("SELECT * FROM grades ORDER BY rowid"):
                history.setdefault(self.current(key), {})[version] = bool(good)
        standing, to_revisit = dict[str, bool](), dict[str, bool]()
        for key, grades in history.items():
            then, good = max(grades.items())
            holds = asked[now] <= asked[then] if good else asked[then] <= asked[now]
            # A grade that was given with no criteria is the person's own judgement, so later criteria never
            # void it.
            (standing if holds or not asked[then] else to_revisit)[key] = good
        again = [
            list(grades.values())[-2:] for grades in history.values() if len(grades) > 1 and now in grades
        ]
        return Drift(now, standing, to_revisit, len(again), sum(old != new for old, new in again))

    def votes(self) -> dict[str, dict[str, Any]]:
        with self._open() as db:
            return {
                pair: json.loads(vote)
                for pair, vote in db.execute("SELECT pair, vote FROM votes ORDER BY rowid")
            }

    def add_vote(self, pair: str, vote: Mapping[str, Any]) -> None:
        version = self._version()
        with self._open() as db:
            db.execute(_PUT_VOTE, (pair, version, json.dumps(vote)))
        self._write_votes()

    def rename_votes(self, renamed: Sequence[tuple[str, str, Mapping[str, Any]]]) -> None:
        """Give votes their new keys and forms. Of two votes on one pair, the later stays."""
        with self._open() as db:
            for old, new, vote in renamed:
                db.execute(
                    "UPDATE OR REPLACE votes SET pair = ?, vote = ? WHERE pair = ?",
                    (new, json.dumps(vote), old),
                )
        if renamed:
            self._write_votes()

    def systems(self) -> dict[str, str]:
        """Return the name under which each run or table has been voted on, by its real path."""
        with self._open() as db:
            db.execute(_SYSTEMS)
            return {json.loads(path): json.loads(name) for path, name in db.execute("SELECT * FROM systems")}

    def set_systems(self, names: Mapping[str, str]) -> None:
        with self._open() as db:
            db.execute(_SYSTEMS)
            db.executemany(
                "REPLACE INTO systems VALUES (?, ?)", [[*map(json.dumps, one)] for one in names.items()]
            )

    def queue(self) -> list[str]:
        """Return the outputs' keys, in the order in which their grades would help most."""
        with self._open() as db:
            return [self.current(key) for (key,) in db.execute("SELECT output FROM queue ORDER BY rowid")]

    def set_queue(self, keys: Sequence[str]) -> None:
        with self._open() as db:
            db.execute("DELETE FROM queue")
            db.executemany("INSERT INTO queue VALUES (?)", [(key,) for key in keys])

    def _write_votes(self) -> None:
        write_table(self.folder / VOTES, list(self.votes().values()))

    def _version(self) -> int:
        """Return the version number of the criteria. Editing their file starts a new version."""
        meaning = json.dumps(
            {
                one.name: " ".join((one.description or one.prompt or one.python).split())
                for one in self.criteria()
            },
            sort_keys=True,
        )
        with self._open() as db:
            last = db.execute("SELECT * FROM versions ORDER BY 1 DESC").fetchone()
            if last and last[1] == meaning:
                return int(last[0])
            return db.execute("INSERT INTO versions VALUES (NULL, ?)", (meaning,)).lastrowid or 0

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.folder / FILE_NAME, timeout=30)) as db, db:
                yield db
        except sqlite3.DatabaseError as error:
            raise InputError(f"cannot use {self.folder / FILE_NAME}: {error}") from None


def write_table(file: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    writer = csv.writer(text := io.StringIO())
    writer.writerows([rows[0], *(map(spreadsheet_cell, row.values()) for row in rows)])
    replace_text(file, text.getvalue())
