"""Fetches a project's files, with no history, from a git commit, a PyPI release or a local folder."""

import datetime
import logging
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fairpass.core.errors import BrokenTask, InputError
from fairpass.core.text import printable, some_of
from fairpass.core.urls import without_login
from fairpass.core.verdict import Reason
from fairpass.environments import access, answers, folders, git, pypi
from fairpass.environments.recipe import Recipe
from fairpass.sandbox.cache import recall, remember
from fairpass.sandbox.layers import Layers, folder_of, remove_tree
from fairpass.sandbox.users import hand_over

_REMOTE = re.compile(r"\w[\w+.-]*://.+|[\w.-]+@[\w.-]+:.+")

log = logging.getLogger("fairpass")


class ProjectSource(NamedTuple):
    """A project's files in the cache."""

    tree: Path
    date: datetime.date | None
    """When it was committed or released."""

    @property
    def key(self) -> str:
        return self.tree.parent.name

    def within(self, folder: str) -> "ProjectSource":
        """Return a view of one folder's files, for reading only. A link out of the tree gives the top."""
        is_inside = (self.tree / folder).resolve().is_relative_to(self.tree.resolve())
        return self._replace(tree=self.tree / folder) if is_inside else self

    def paths(self) -> list[str]:
        """Return the path of every file, from the project's top."""
        top = len(str(self.tree)) + 1
        return sorted(f"{parent}/{name}"[top:] for parent, _, names in os.walk(self.tree) for name in names)

    def digest_of(self, name: str) -> str:
        """Return a digest of a whole file, or an empty string if it is missing."""
        return folders.digest(self.tree, [name]) if (self.tree / name).is_file() else ""

    def text_of(self, name: str, most: int = 1 << 20) -> str:
        """Return a file's text, or an empty string if it is missing or is a link out of the tree."""
        file = (self.tree / name).resolve()
        if not (file.is_relative_to(self.tree.resolve()) and file.is_file()):
            return ""
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            return opened.read(most)


def is_local(source: str) -> bool:
    return bool(source) and not source.startswith(pypi.PREFIX) and not _REMOTE.fullmatch(source)


def name_of(source: str) -> str:
    """Return the name that a clone of the source would give its folder, or that of its package."""
    return re.split("[/:]", source.partition("==")[0].rstrip("/").removesuffix(".git"))[-1]


def label_of(recipe: Recipe) -> str:
    address = without_login(recipe.source) + (f" ({recipe.folder})" if recipe.folder else "")
    return f"{address} at {recipe.commit[:12]}" if recipe.commit else address


def located(recipe: Recipe, task_folder: Path | None) -> Recipe:
    """Return the recipe with a local source's whole path. Raise ValueError if the task may not read it.

    `task_folder` holds the task's file. It is None for tasks that the user's own program hands over.
    """
    if is_local(recipe.source):
        source = os.path.abspath((task_folder or Path()) / os.path.expanduser(recipe.source))
        recipe = recipe.model_copy(update={"source": source})
    access.require_allowed(recipe.source, task_folder, with_private_files=bool(recipe.keep))
    return recipe


class SourcePinner:
    """Pins each source to its current content. An edit, a moved branch or a new archive is then noticed."""

    def __init__(self, private: Iterable[Path]) -> None:
        self._private = [path.resolve() for path in private]
        self._known: dict[object, dict[str, object]] = {}
        self._remotes: dict[str, git.Remote] = {}
        self._unfiltered: dict[tuple[str, str], str] = {}

    def pin(self, recipe: Recipe) -> Recipe:
        key = (recipe.source, recipe.commit, recipe.keep, recipe.withheld)
        if key not in self._known:
            # Clear any digest that the task gave, since a task must not choose its own.
            self._known[key] = {"digest": ""} | self._state(recipe)
        return recipe.model_copy(update=self._known[key])

    def unfiltered(self, pinned: Recipe) -> Recipe | None:
        """Return the recipe as older runs keyed it, with a digest that included private files.

        Return None if the two recipes are the same, or if the older attempts could have read an answer.
        """
        if not (is_local(pinned.source) and pinned.digest):
            return None
        if (key := (pinned.source, pinned.digest)) not in self._unfiltered:
            self._unfiltered[key] = _unfiltered_digest(pinned)
        digest = self._unfiltered[key]
        return None if digest == pinned.digest else pinned.model_copy(update={"digest": digest})

    def _state(self, recipe: Recipe) -> dict[str, object]:
        source, commit = recipe.source, recipe.commit
        if source.startswith(pypi.PREFIX):
            key = " ".join(map(without_login, [source, pypi.index_url(), *pypi.extra_index_urls()]))
            return {"digest": _latest(source, key, partial(pypi.digest_of, source))}
        if source and commit and not is_local(source):
            remote = self._remotes.setdefault(source, git.Remote(source))
            found = _latest(label_of(recipe), f"{source} {commit}", partial(remote.resolve, commit))
            return {"commit": found or commit}
        if not (is_local(source) and os.path.isdir(source)):
            return {}
        if commit:
            return {"commit": git.full_name(Path(source), commit) or commit}
        root = Path(source).resolve()
        within = [path for path in self._private if root in path.parents]
        # A run's folder is left out by its content and not by its path. Otherwise changing --out would change
        # the source's digest.
        own = (str(path.relative_to(root)) for path in within if not folders.is_run(path))
        withheld = tuple(sorted({*own, *recipe.withheld}))
        listing = folders.listing_of(root, withheld, recipe.keep)
        _warn_of_private([name for name in listing.private if (root / name) not in within], recipe)
        return {"withheld": withheld, "digest": folders.digest(root, listing.files)}


def _unfiltered_digest(pinned: Recipe) -> str:
    root = Path(pinned.source).resolve()
    with suppress(OSError, InputError):
        names = folders.unfiltered_files(root, pinned.withheld)
        left_out = set(names) - set(folders.listing_of(root, pinned.withheld, pinned.keep).files)
        files = filter(Path.is_file, (root / name for name in left_out))
        if not any(answers.holds_an_answer(file, root, is_fixture=False, is_tracked=False) for file in files):
            return folders.digest(root, names)
    return pinned.digest


def unpinned(written: Recipe, pinned: Recipe) -> Recipe:
    """Return the recipe that older runs used in their keys, before branches and archives were pinned."""
    as_written = {} if is_local(written.source) else written.model_dump(include={"commit", "digest"})
    return pinned.model_copy(update=as_written).with_logins()


def has_changed_since(earlier: Recipe, pinned: Recipe) -> bool:
    """Return whether the cached files of an `unpinned` recipe differ from the files of the pinned recipe."""
    old = folder_of("source", [earlier.source, earlier.commit]) / "tree"
    if is_local(pinned.source) or not old.is_dir():
        return False
    with Layers() as layers:
        try:
            trees = (old, fetch(pinned, layers).tree)
        except BrokenTask:
            return False
        before, now = (
            folders.digest(tree, folders.listing_of(tree, keep=pinned.keep, is_published=True).files)
            for tree in trees
        )
    return before != now


def key_of(recipe: Recipe) -> str | tuple[str, ...]:
    """Return all that the source's files depend on."""
    if is_local(recipe.source) and recipe.digest and not recipe.commit:
        return recipe.digest
    commit = f"{recipe.commit}:{recipe.folder}" if recipe.folder else recipe.commit
    return (recipe.source, commit, recipe.digest, *recipe.keep)


def fetch(recipe: Recipe, layers: Layers) -> ProjectSource:
    """Return the source's files from the cache, without those that a solver must not see."""

    def fill(layer: Path) -> None:
        date = _export(recipe, layer / "tree", layers)
        (layer / "date").write_text(date.isoformat() if date else "")
        hand_over(layer / "tree")

    layer = layers.get("source", label_of(recipe), key_of(recipe), fill)
    written = (layer / "date").read_text()
    return ProjectSource(layer / "tree", datetime.date.fromisoformat(written) if written else None)


def _latest(label: str, key: str, look_up: Callable[[], str]) -> str:
    """Return what a name points to now or, if its server does not answer, the last known value."""
    last: str = recall("pins", key) or ""
    try:
        found = look_up()
    except BrokenTask as error:
        if last:
            log.warning(
                "using %s as it last was (%s): %s", printable(label), last[:12], printable(str(error))
            )
        return last
    if found != last and not key.endswith(found):
        remember("pins", key, found)
    return found


def _export(recipe: Recipe, tree: Path, layers: Layers) -> datetime.date | None:
    if recipe.source.startswith(pypi.PREFIX):
        date = pypi.unpack(recipe.source, recipe.digest, tree)
    elif is_local(recipe.source) and not os.path.isdir(recipe.source):
        raise BrokenTask(f"the source {recipe.source} is not a folder", Reason.BROKEN_ENVIRONMENT)
    elif recipe.commit:
        date = git.export(recipe.source, recipe.commit, tree, layers, recipe.folder)
    elif is_local(recipe.source):
        _copy_folder(recipe, tree)
        return None
    else:
        raise BrokenTask(f"{label_of(recipe)} needs a `commit`", Reason.BROKEN_ENVIRONMENT)
    private = folders.listing_of(tree, keep=recipe.keep, is_published=True).private
    _warn_of_private(private, recipe)
    for path in (tree / name for name in private):
        if path.is_dir() and not path.is_symlink():
            remove_tree(path)
        else:
            path.unlink()
    return date


def _copy_folder(recipe: Recipe, tree: Path) -> None:
    names = folders.listing_of(Path(recipe.source), recipe.withheld, recipe.keep).files
    folders.copy(Path(recipe.source), names, tree)
    if folders.digest(tree, names) != recipe.digest:
        problem = f"{recipe.source} has changed since the run began; repeat the command"
        raise BrokenTask(problem, Reason.BROKEN_ENVIRONMENT)


def _warn_of_private(private: list[str], recipe: Recipe) -> None:
    if private:
        log.warning(
            "left out of %s as secrets or answers: %s. To keep one, name it in `environment.keep`",
            *(printable(label_of(recipe)), printable(some_of(private))),
        )
