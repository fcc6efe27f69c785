"""Reads and copies a user's own folder, and never writes to it."""

import filecmp
import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from fairpass.core.errors import InputError
from fairpass.environments import git

MAX_FILES = 500_000
MANIFEST = ".jsonl.manifest"
"""How the name of a task set's manifest ends."""

_LITTER = {".git", ".hg", ".svn", ".tox", ".nox", "__pycache__", "node_modules", "fairpass-runs"}
_LITTER |= {".pytest_cache", ".mypy_cache", ".ruff_cache"}


def is_run(folder: Path) -> bool:
    return (folder / "run.sqlite").is_file()


def task_sets_among(names: Iterable[str]) -> set[str]:
    """The files that `make` wrote, which hold answers."""
    manifests = {name for name in names if name.endswith(MANIFEST)}
    return manifests | {os.path.splitext(name)[0] for name in manifests}


def files_of(folder: Path, withheld: Sequence[str]) -> list[str]:
    """Without history, caches, virtual environments, runs, task sets and what git is told to ignore."""
    unwanted = {*withheld, *git.ignored_in(folder)}
    names: list[str] = []
    for name in _walk(folder, "", unwanted):
        names.append(name)
        if len(names) > MAX_FILES:
            raise InputError(f"{folder} has more than {MAX_FILES:,} files")
    return sorted(set(names) - task_sets_among(names))


def _walk(folder: Path, prefix: str, unwanted: set[str]) -> Iterator[str]:
    with os.scandir(folder) as entries:
        wanted = [one for one in entries if one.name not in _LITTER and prefix + one.name not in unwanted]
    for entry in wanted:
        path = Path(entry.path)
        if entry.is_symlink() or entry.is_file():
            yield prefix + entry.name
        elif entry.is_dir() and not is_run(path) and not (path / "pyvenv.cfg").exists():
            yield from _walk(path, f"{prefix}{entry.name}/", unwanted)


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
    """Make each file that a build left as it was a hard link to its original, to save space."""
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
