"""Each finished step, filed in the cache under all that it depends on. So a job resumes by starting again."""

import json
import sqlite3
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any, TypeVar

from pydantic import TypeAdapter

from fairpass.core.content import content_key
from fairpass.core.errors import SetupError
from fairpass.sandbox.layers import JOURNAL, Layers

_VERSION = 2
"""Raise it when a change could alter what any step gives."""

Step = TypeVar("Step")


class Journal(ExitStack):
    def __init__(self, label: str, conditions: object) -> None:
        super().__init__()
        folder = self.enter_context(Layers()).get(JOURNAL, label, [_VERSION, conditions], lambda _: None)
        self._file = folder / "steps.sqlite"
        connection = sqlite3.connect(self._file, timeout=60, isolation_level=None, check_same_thread=False)
        self._connection, self._lock = self.enter_context(closing(connection)), threading.Lock()
        self._execute("PRAGMA journal_mode = WAL")
        self._execute("PRAGMA synchronous = NORMAL")
        self._execute("CREATE TABLE IF NOT EXISTS steps (key TEXT PRIMARY KEY, result TEXT NOT NULL)")

    def once(self, shape: TypeAdapter[Step], key: object, step: Callable[[], Step]) -> Step:
        """A step that raises is not remembered."""
        name = content_key(json.dumps(key))
        if known := self._execute("SELECT result FROM steps WHERE key = ?", name):
            return shape.validate_python(json.loads(known[0]))
        result = step()
        written = json.dumps(shape.dump_python(result), default=str)
        self._execute("REPLACE INTO steps VALUES (?, ?)", name, written)
        return result

    def _execute(self, statement: str, *values: str) -> Any:
        try:
            with self._lock:
                return self._connection.execute(statement, values).fetchone()
        except sqlite3.DatabaseError as error:
            raise SetupError(f"cannot use {self._file}: {error}. It is safe to delete.") from None
