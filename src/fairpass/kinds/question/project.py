"""Looks up the files, lines and definitions of the project that a question is about."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

from fairpass.core.errors import BrokenTask
from fairpass.core.task import Task
from fairpass.core.verdict import Reason
from fairpass.core.workspace import TREE
from fairpass.environments import sources
from fairpass.environments.folders import is_plain_file
from fairpass.environments.recipe import Recipe
from fairpass.languages import outline, syntax
from fairpass.languages.python.mutate.outline import Definition
from fairpass.sandbox.layers import Layers

_VAGUE_START = re.compile(r"^(?:.*(?:\.\.|site-packages)/|\./|@)")
_OUTER_FOLDERS = ("/", "~/", "a/", "b/", f"{TREE.strip('/')}/")


class ProjectFiles:
    """A project's files. Each is read at most once, and only when it is needed. Threads may share it."""

    def __init__(self, tree: Path, name: str = "") -> None:
        """`name` is that of the folder which a clone of the project would have."""
        self.tree, self._name = tree, name
        self._lengths: dict[str, int] = {}
        self._lines: dict[str, list[str]] = {}
        self._definitions: dict[str, list[Definition]] = {}
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self.suffixes: set[str] = set()
        self.paths = sorted(self._plain_files())
        for path in self.paths:
            # A path with a space is seen from its last word on, as if the space were a slash.
            for start in (0, *(mark.end() for mark in re.finditer("[/ ]", path))):
                self._by_ending[path[start:]].append(path)
            self.suffixes.add(PurePosixPath(path).suffix)

    def files_meant_by(self, written: str) -> Sequence[str]:
        """Return the files that a path can mean. It may be shortened, or start outside the project."""
        path = written if written in self._by_ending else _VAGUE_START.sub("", written)
        if path.startswith((*_OUTER_FOLDERS, f"{self._name}/")) and path not in self._by_ending:
            tails = (path[slash.end() :] for slash in re.finditer("/", path))
            path = next((tail for tail in tails if tail in self._by_ending.get(tail, ())), path.lstrip("/"))
        alike = self._by_ending.get(path) or self._by_ending.get(path.removeprefix("_"), [])
        return [path] if path in alike and "/" in written else alike

    def length_of(self, path: str) -> int:
        if path not in self._lengths:
            with (self.tree / path).open("rb") as file:
                self._lengths[path] = sum(1 for _ in file)
        return self._lengths[path]

    def lines_of(self, path: str) -> list[str]:
        if path not in self._lines:
            self._lines[path] = self.text_of(path).split("\n")
        return self._lines[path]

    def text_of(self, path: str) -> str:
        with (self.tree / path).open("rb") as file:
            return file.read(outline.MAX_CHARACTERS + 1).decode("utf-8-sig", "replace")

    def definitions_in(self, path: str) -> list[Definition]:
        """Return a file's functions and classes, if it is in a language that has an outline."""
        if path not in self._definitions:
            has_outline = outline.family_of(path)
            found = outline.outline_of(path, self.text_of(path)).definitions if has_outline else []
            self._definitions[path] = [one._replace(text="") for one in found]
        return self._definitions[path]

    def source_paths(self) -> list[str]:
        return list(filter(outline.family_of, self.paths))

    def code_with(self, word: str) -> Sequence[str]:
        """Return the source files that contain a word."""
        return self._by_word.get(word, ())

    def defined_as(self, name: str) -> Iterator[tuple[str, Definition]]:
        """Yield each function or class that has this name, whatever its owner, with its file."""
        for path in self.code_with(name):
            yield from ((path, one) for one in self.definitions_in(path) if own_name(one.name) == name)

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path in self.source_paths():
            for word in syntax.words_in(self.text_of(path)):
                files[word].append(path)
        return files

    def _plain_files(self) -> Iterator[str]:
        """Yield the path of every file but links, which could lead out of the tree."""
        for parent, _, names in os.walk(self.tree):
            for path in (Path(parent, name) for name in names):
                if is_plain_file(path):
                    yield str(path.relative_to(self.tree))


def own_name(qualified: str) -> str:
    """Return `get` for `Cache.get`."""
    return qualified.rpartition(".")[2]


@contextmanager
def open_project(task: Task) -> Iterator[ProjectFiles]:
    recipe = task.environment
    if not (isinstance(recipe, Recipe) and recipe.source):
        raise BrokenTask("a question needs a `source`, and not only an image", Reason.UNSUPPORTED)
    with Layers() as layers:
        yield _files_in(sources.fetch(recipe, layers).tree, sources.name_of(recipe.source))


# A tree in the cache is named after its content, so what was read of it stays true.
_files_in = lru_cache(maxsize=4)(ProjectFiles)
