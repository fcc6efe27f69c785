"""The files and lines that an answer cites, and whether the project has them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fairpass.core.workspace import TREE

MOST_CITATIONS, MOST_LINES = 30, 100

_CITATION = re.compile(
    r"(?<![\w./:@-])(?P<path>[\w./-]{1,300})(?::L?|#L|`?,? \(?lines? )(?P<first>\d{1,9})"
    r"(?:(?: ?[-\u2013] ?| to )L?(?P<last>\d{1,9}))?(?!\w)"
)
_SOURCE_SUFFIXES = {".py", ".js", ".ts", ".c", ".h", ".go", ".rs", ".java", ".md", ".rst", ".toml", ".txt"}


class Citation(NamedTuple):
    path: str
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.path}:{self.first}" + f"-{self.last}" * (self.last != self.first)

    def overlaps(self, other: "Citation") -> bool:
        return self.path == other.path and self.first <= other.last and other.first <= self.last


class Project:
    def __init__(self, tree: Path) -> None:
        self._tree = tree
        self._lengths: dict[str, int] = {}

    def citations_in(self, answer: str) -> list[Citation]:
        """Each once, under its file's whole path if there is such a file."""
        return list(dict.fromkeys(self._citations_in(answer)))

    def fault_of(self, citation: Citation) -> str:
        alike = self._files_ending(citation.path)
        if citation.path not in alike:
            return (
                f"{citation} could be in any of {len(alike)} files"
                if alike
                else f"there is no file {citation.path}"
            )
        if not 1 <= citation.first <= citation.last <= (length := self._length_of(citation.path)):
            return f"it cites {citation}, and that file has lines 1 to {length:,}"
        return ""

    def _citations_in(self, answer: str) -> Iterator[Citation]:
        for found in _CITATION.finditer(answer):
            path = found["path"].removeprefix(f"{TREE}/").removeprefix("./")
            alike = self._files_ending(path)
            # Neither `localhost:8080` nor `items[self.start:2]` is one.
            if alike or PurePosixPath(path).suffix in self._suffixes:
                whole = alike[0] if len(alike) == 1 else path
                yield Citation(whole, int(found["first"]), int(found["last"] or found["first"]))

    def _files_ending(self, path: str) -> list[str]:
        return [
            one for one in self._by_name.get(PurePosixPath(path).name, ()) if f"/{one}".endswith(f"/{path}")
        ]

    def _length_of(self, path: str) -> int:
        if path not in self._lengths:
            with (self._tree / path).open("rb") as file:
                self._lengths[path] = sum(1 for _ in file)
        return self._lengths[path]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """Without links, which could lead out of the tree."""
        files = defaultdict(list)
        for parent, _, names in os.walk(self._tree):
            for path in (Path(parent, name) for name in names):
                if path.is_file() and not path.is_symlink():
                    files[path.name].append(str(path.relative_to(self._tree)))
        return files

    @cached_property
    def _suffixes(self) -> set[str]:
        own = {PurePosixPath(name).suffix for name in self._by_name}
        return _SOURCE_SUFFIXES | {suffix for suffix in own if suffix[1:].isalpha()}
