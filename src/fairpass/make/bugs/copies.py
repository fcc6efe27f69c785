"""Finds a clean copy of edited code that a solver could read, such as in a package that pip carries."""

import os
from collections import defaultdict
from functools import cache
from pathlib import Path

from fairpass.kinds.repo.start import BUILT_COPY
from fairpass.make.bugs.bug import Edit
from fairpass.make.projects import Project

_CONTEXT_LINES = 1
_FEWEST_CHARACTERS = 60


class Copies:
    def __init__(self, project: Project) -> None:
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._tree = project.built.layout.tree or project.tree
        for root in (self._tree, *(mount.outside for mount in project.built.layout.mounts)):
            for parent, _, names in os.walk(root):
                for path in (Path(parent, name) for name in names if name.endswith(".py")):
                    is_removed = root == self._tree and BUILT_COPY.fullmatch(str(path.relative_to(root)))
                    if not is_removed and not path.is_symlink() and path.is_file():
                        self._by_name[path.name].append(path)
        self._text = cache(lambda path: _squeezed(path.read_text(errors="replace")))

    def give_away(self, edit: Edit) -> bool:
        """Whether the lines that it changes stand in another file of the same name."""
        file, lines = edit.place.file, edit.lines
        others = [path for path in self._by_name[Path(file.path).name] if path != self._tree / file.path]
        before = _squeezed(
            "".join(
                file.outline.lines[max(0, lines.start - 1 - _CONTEXT_LINES) : lines.stop - 1 + _CONTEXT_LINES]
            )
        )
        if len(before) < _FEWEST_CHARACTERS:  # It could be anywhere by chance.
            before = _squeezed(edit.place.definition.text)
        return any(before in self._text(path) for path in others)


def _squeezed(text: str) -> str:
    return "".join(text.split())
