"""Reads and copies a user's own folder, and never writes to it."""

import filecmp
import hashlib
import os
import re
import shutil
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from fairpass.core.errors import InputError
from fairpass.environments import answers, credentials, git

MAX_FILES = 500_000
MANIFEST = ".jsonl.manifest"
"""How the name of a task set's manifest ends."""

_RUN_FILE = "run.sqlite"
_ALWAYS_IGNORED = {".git", ".hg", ".svn", ".tox", ".nox", "__pycache__", "node_modules", "fairpass-runs"}
_ALWAYS_IGNORED |= {".pytest_cache", ".mypy_cache", ".ruff_cache"}
_FIXTURES = re.compile(
    r"(?:^|/)(?:_*(?:tests?|testing|test_?data|specs?|fixtures?|snapshots)_*|[^/]*[_-]tests?|dummyserver)/",
    re.I,
)
_BUILD_INPUTS = re.compile(r"(?:^|/)(?:patches|debian)/.*(?<!\.json)(?<!\.jsonl)$|^README[^/]*$")


class FolderListing(NamedTuple):
    """What a folder holds, as paths from its top."""

    files: list[str]
    """The files that a solver may see."""
    private: list[str]
    """The secrets, and whatever holds an answer."""
    ignored: list[str]
    """What git ignores, and history, caches and virtual environments."""


def is_plain_file(path: Path) -> bool:
    """Tell whether a path is a file and not a link, which could lead out of its project."""
    return path.is_file() and not path.is_symlink()


def exact_text_of(file: Path) -> str | None:
    """Return a plain file's text, keeping bytes that are not UTF-8, or None if there is no such file."""
    return file.read_bytes().decode(errors="surrogateescape") if is_plain_file(file) else None


def is_run(folder: Path) -> bool:
    return (folder / _RUN_FILE).is_file()


def task_sets_among(names: Iterable[str]) -> set[str]:
    """Return the names of the task sets and manifests that `make` wrote, which hold answers."""
    manifests = {name for name in names if name.endswith(MANIFEST)}
    return manifests | {os.path.splitext(name)[0] for name in manifests}


def listing_of(
    folder: Path, withheld: Sequence[str] = (), keep: Sequence[str] = (), is_published: bool = False
) -> FolderListing:
    """Sort what the folder holds by whether a solver may see it.

    A file that matches a pattern in `keep` is kept, even if it is ignored or looks private. A published
    folder is a commit or a release, all of whose files count as tracked.
    """
    walk = _Walk(folder, withheld, keep, is_published)
    walk.visit("")
    found = walk.listing
    task_sets = task_sets_among(found.files + found.private)
    private = {
        *found.private,
        *(name for name in found.files if name in task_sets and not walk.is_kept(name)),
    }
    return FolderListing(sorted(set(found.files) - private), sorted(private), sorted(found.ignored))


def unfiltered_files(folder: Path, withheld: Sequence[str]) -> list[str]:
    """Return the files that older runs hashed to identify a folder. The list includes private files."""
    ignored = git.tracked_and_ignored(folder)[1] if (folder / ".git").exists() else []
    names = listing_of(folder, [*withheld, *ignored], keep=["*"]).files
    runs = tuple(name.removesuffix(_RUN_FILE) for name in names if name.endswith(f"/{_RUN_FILE}"))
    return sorted(name for name in set(names) - task_sets_among(names) if not name.startswith(runs))


class _Walk:
    def __init__(self, top: Path, withheld: Sequence[str], keep: Sequence[str], is_published: bool) -> None:
        self.listing = FolderListing([], [], [])
        self._top, self._withheld, self._keep, self._is_published = top, set(withheld), keep, is_published
        self._ignored: set[str] = set()
        self._tracked: set[str] = set()

    def visit(self, prefix: str) -> None:
        folder = self._top / prefix
        if not self._is_published and (not prefix or os.path.lexists(folder / ".git")):
            tracked, ignored = git.tracked_and_ignored(folder)
            self._tracked.update(prefix + name for name in tracked)
            self._ignored.update(prefix + name for name in ignored)
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            raise InputError(f"cannot read {folder}: {error.strerror}") from None
        for entry in entries:
            self._sort(entry, prefix + entry.name)
        if len(self.listing.files) > MAX_FILES:
            raise InputError(f"{self._top} has more than {MAX_FILES:,} files")

    def is_kept(self, name: str) -> bool:
        return any(fnmatchcase(name, one) or name.startswith(f"{one.rstrip('/')}/") for one in self._keep)

    def _sort(self, entry: os.DirEntry[str], name: str) -> None:
        path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
        is_tracked = self._is_published or name in self._tracked
        if name in self._withheld:
            return
        if not self._is_published and self._is_ignored(path, name, is_folder):
            self.listing.ignored.append(name)
        elif not self.is_kept(name) and is_private(path, name, self._top, is_tracked):
            self.listing.private.append(name)
        elif is_folder:
            self.visit(f"{name}/")
        elif entry.is_symlink() or entry.is_file():
            self.listing.files.append(name)

    def _is_ignored(self, path: Path, name: str, is_folder: bool) -> bool:
        is_an_environment = is_folder and os.path.exists(path / "pyvenv.cfg")
        is_unwanted = name in self._ignored and not self.is_kept(name)
        return is_unwanted or path.name in _ALWAYS_IGNORED or is_an_environment


def is_private(path: Path, name: str, project: Path, is_tracked: bool) -> bool:
    """Return whether the project's entry `name`, kept at `path`, is a secret or holds an answer.

    A link counts as what it leads to.
    """
    real = Path(os.path.realpath(path)) if path.is_symlink() else path
    names, is_fixture = {os.path.basename(name), real.name}, bool(_FIXTURES.search(name))
    if os.path.isdir(real):
        holds_secrets = bool(names & credentials.FOLDERS) and not is_fixture
        return holds_secrets or os.path.isfile(real / _RUN_FILE)
    if not os.path.isfile(real):
        return False
    if any(credentials.is_secret(real, one, is_fixture, is_tracked) for one in names):
        return True
    is_needed = is_fixture or bool(is_tracked and _BUILD_INPUTS.search(name))
    return answers.holds_an_answer(real, project, is_needed, is_tracked)


def digest(folder: Path, names: Sequence[str]) -> str:
    whole = hashlib.sha256()
    for name in names:
        path = folder / name
        if path.is_symlink():
            content = b"link " + os.fsencode(os.readlink(path))
        else:
            with path.open("rb") as file:
                content = b"%o " % (path.stat().st_mode & stat.S_IXUSR)
                content += hashlib.file_digest(file, "sha256").digest()
        whole.update(os.fsencode(name) + b"\0" + content + b"\0")
    return whole.hexdigest()[:32]


def copy(folder: Path, names: Sequence[str], target: Path) -> None:
    target.mkdir()
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, target / name, follow_symlinks=False)
        if not (target / name).is_symlink():
            (target / name).chmod(0o755 if (folder / name).stat().st_mode & stat.S_IXUSR else 0o644)


def share_unchanged(copied: Path, original: Path) -> None:
    """Replace each file that a build did not change with a hard link to its original, to save space."""
    for parent, _, names in os.walk(original):
        twin_parent = copied / Path(parent).relative_to(original)
        if twin_parent.resolve() != copied.resolve() / Path(parent).relative_to(original):
            continue  # The build put a symbolic link here.
        for name in names:
            first, twin = Path(parent, name), twin_parent / name
            with suppress(OSError):
                if _signature(first) == _signature(twin) and _is_same_file(first, twin):
                    os.link(first, twin_parent / ".fairpass-link")
                    os.replace(twin_parent / ".fairpass-link", twin)


def _signature(path: Path) -> tuple[int, ...]:
    found = path.lstat()
    return found.st_mode, found.st_uid, found.st_size, int(found.st_mtime)


def _is_same_file(first: Path, twin: Path) -> bool:
    return stat.S_ISREG(first.lstat().st_mode) and filecmp.cmp(first, twin, shallow=False)
