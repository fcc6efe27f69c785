"""A project's files, with no history: from a git commit, a PyPI release or a local folder."""

import datetime
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fairpass.core.errors import BrokenTask
from fairpass.core.verdict import Reason
from fairpass.environments import folders, git, pypi
from fairpass.environments.recipe import Recipe
from fairpass.sandbox.layers import Layers
from fairpass.sandbox.users import hand_over

_REMOTE = re.compile(r"\w[\w+.-]*://.+|[\w.-]+@[\w.-]+:.+")


class Source(NamedTuple):
    tree: Path
    date: datetime.date | None
    """When it was committed or released."""

    @property
    def key(self) -> str:
        return self.tree.parent.name

    def text_of(self, name: str) -> str:
        """Empty if there is no such file. A link out of the tree is not followed."""
        file = (self.tree / name).resolve()
        if not (file.is_relative_to(self.tree.resolve()) and file.is_file()):
            return ""
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            return opened.read(1 << 20)


def is_local(source: str) -> bool:
    return bool(source) and not source.startswith(pypi.PREFIX) and not _REMOTE.fullmatch(source)


def label_of(recipe: Recipe) -> str:
    address = re.sub(r"(?<=://)[^/]*@", "", recipe.source)  # It may hold a password.
    return f"{address} at {recipe.commit[:12]}" if recipe.commit else address


class Pins:
    """Ties each local source to what it holds now, so that an edit to it is graded afresh."""

    def __init__(self, private: Iterable[Path]) -> None:
        self._private = [path.resolve() for path in private]
        self._known: dict[tuple[str, str], dict[str, object]] = {}

    def pin(self, recipe: Recipe) -> Recipe:
        if not is_local(recipe.source) or not os.path.isdir(recipe.source):
            return recipe
        if (recipe.source, recipe.commit) not in self._known:
            self._known[recipe.source, recipe.commit] = self._state(Path(recipe.source), recipe.commit)
        return recipe.model_copy(update=self._known[recipe.source, recipe.commit])

    def _state(self, folder: Path, commit: str) -> dict[str, object]:
        if commit:
            return {"commit": git.full_name(folder, commit) or commit}
        root = folder.resolve()
        within = [path for path in self._private if root in path.parents]
        # A run's folder is known by what it holds, so that another --out does not make another source.
        withheld = tuple(sorted(str(path.relative_to(root)) for path in within if not folders.is_run(path)))
        return {"withheld": withheld, "digest": folders.digest(folder, folders.files_of(folder, withheld))}


def fetch(recipe: Recipe, layers: Layers) -> Source:
    def fill(layer: Path) -> None:
        date = _export(recipe, layer / "tree", layers)
        (layer / "date").write_text(date.isoformat() if date else "")
        hand_over(layer / "tree")

    key = recipe.digest or [recipe.source, recipe.commit]
    layer = layers.get("source", label_of(recipe), key, fill)
    written = (layer / "date").read_text()
    return Source(layer / "tree", datetime.date.fromisoformat(written) if written else None)


def _export(recipe: Recipe, tree: Path, layers: Layers) -> datetime.date | None:
    if recipe.source.startswith(pypi.PREFIX):
        return pypi.unpack(recipe.source, tree)
    if is_local(recipe.source) and not os.path.isdir(recipe.source):
        raise BrokenTask(f"the source {recipe.source} is not a folder", Reason.BROKEN_ENVIRONMENT)
    if recipe.commit:
        return git.export(recipe.source, recipe.commit, tree, layers)
    if not is_local(recipe.source):
        raise BrokenTask(f"{label_of(recipe)} needs a `commit`", Reason.BROKEN_ENVIRONMENT)
    names = folders.files_of(Path(recipe.source), recipe.withheld)
    folders.copy(Path(recipe.source), names, tree)
    if folders.digest(tree, names) != recipe.digest:
        problem = f"{recipe.source} has changed since the run began; repeat the command"
        raise BrokenTask(problem, Reason.BROKEN_ENVIRONMENT)
    return None
