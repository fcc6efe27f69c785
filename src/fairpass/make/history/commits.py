"""Reads a local repository's history with git's plumbing commands, which no user setting can affect."""

import datetime
import os
import posixpath
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fairpass.core.errors import BrokenTask
from fairpass.environments import folders, git
from fairpass.languages import inline_tests
from fairpass.languages.outline import family_of
from fairpass.make import project_files
from fairpass.projects.protection import is_test_file

_TRAILER = re.compile(r"^(?:[A-Z][\w-]*-(?:[Bb]y|Id|[Tt]o)|Cc|git-svn-id): .*\n?", re.MULTILINE)
_MERGE_TITLE = re.compile(r"Merge (?:pull request|branch|remote-tracking branch) .*\s*")
_CUT_IN_A_TITLE = re.compile(r"…(?: \(#\d+\))?\n\n…")
_MOST_MERGED = 10


class Commit(NamedTuple):
    """A commit with its first parent and, for a merge, the tip that it merged."""

    name: str
    parent: str
    date: datetime.date
    """The day on which it was written or committed, whichever was earlier."""
    merged: str = ""
    folder: str = ""
    """The project's folder. Paths start from it, and changes outside it are left out."""


class CommitFiles(NamedTuple):
    """The paths that a commit changes, split into tests and others."""

    tests: list[str]
    others: list[str]
    with_tests: Sequence[str] = ()
    """The source files whose own tests change. One is among `others` too if its code changes."""

    def within(self, folder: str) -> "CommitFiles":
        return CommitFiles(
            *([path for path in paths if PurePosixPath(path).is_relative_to(folder)] for paths in self)
        )

    @property
    def code(self) -> list[str]:
        return [path for path in self.others if family_of(path)]

    @property
    def has_code_and_tests(self) -> bool:
        return bool(self.code and (self.tests or self.with_tests))


def walk(repository: Path, tip: str, folder: str = "") -> Iterator[Commit]:
    """Yield the commits, newest first. A merge stands for its whole branch, as a pull request does."""
    listed = git.run(repository, "rev-list", "--first-parent", "--format=%H %as %cs %P", tip, "--")
    for line in listed.split("\n")[1::2]:
        name, written, committed, *parents = line.split()
        if parents:
            date = datetime.date.fromisoformat(min(written, committed))
            yield Commit(name, parents[0], date, "".join(parents[1:2]), folder)


def files_of(repository: Path, commit: Commit) -> CommitFiles:
    paths = [path for path in _difference(repository, commit, "--name-only", "-z").split("\0") if path]
    # A test folder has a test-like name and holds tests. So django/test and latest.py do not count.
    test_folders = {PurePosixPath(path).parent for path in paths if is_test_file(path)}
    test_folders = {
        folder for folder in test_folders if re.search(r"(?:^|[_-])tests?(?:$|[_-])", folder.name)
    }

    def is_of_tests(path: str) -> bool:
        return project_files.is_of_tests(path) or not test_folders.isdisjoint(PurePosixPath(path).parents)

    others, with_tests = [path for path in paths if not is_of_tests(path)], []
    for path in [path for path in others if inline_tests.may_hold_tests(path)]:
        before, after = texts_of(repository, commit, path)
        if before and after and inline_tests.tests_in(path, before) != inline_tests.tests_in(path, after):
            with_tests.append(path)
            if inline_tests.has_the_same_code(path, before, after):
                others.remove(path)
    return CommitFiles(list(filter(is_of_tests, paths)), others, tuple(with_tests))


def starts_the_project(repository: Path, commit: Commit) -> bool:
    """Tell whether the project's folder is new in this commit, so that nothing before it can be built."""
    return bool(commit.folder) and not git.run(repository, "ls-tree", commit.parent, "--", commit.folder)


def without_private(repository: Path, commit: Commit, paths: Sequence[str]) -> list[str]:
    """Return the paths that hold no secret and no answer, either before or after the commit."""

    def is_private(path: str, version: str) -> bool:
        with tempfile.NamedTemporaryFile() as copy:
            copy.write(os.fsencode(text_at(repository, version, path, commit.folder)))
            copy.flush()
            return folders.is_private(Path(copy.name), path, repository, is_tracked=True)

    return [path for path in paths if not (is_private(path, commit.parent) or is_private(path, commit.name))]


def patch_of(repository: Path, commit: Commit, paths: Sequence[str]) -> str:
    return _difference(repository, commit, "--patch", "--binary", paths=paths) + "\n"


def text_at(repository: Path, commit: str, path: str, folder: str = "") -> str:
    """Return a file's text at a commit, or an empty string if there is no such file."""
    with suppress(BrokenTask, ValueError):
        return git.run(repository, "cat-file", "blob", f"{commit}:{posixpath.join(folder, path)}") + "\n"
    return ""


def texts_of(repository: Path, commit: Commit, path: str) -> tuple[str | None, str | None]:
    """Return a file's exact text before and after a commit. None stands for a file that is not there."""

    def exact(version: str) -> str | None:
        name = f"{version}:{posixpath.join(commit.folder, path)}"
        with suppress(BrokenTask, ValueError):
            text, size = (
                git.run(repository, "cat-file", "blob", name),
                git.run(repository, "cat-file", "-s", name),
            )
            return text + "\n" * (int(size) - len(os.fsencode(text)))
        return None

    return exact(commit.parent), exact(commit.name)


def files_with(repository: Path, commit: Commit, words: str) -> list[str]:
    """Return the files that have some whole words before a commit."""
    start = f"{commit.parent}:{commit.folder}"
    with suppress(BrokenTask, ValueError):  # git fails if there are none.
        found = git.run(repository, "grep", "-lIwFz", "--no-color", "-e", words, start, "--")
        return [path.removeprefix(start).lstrip(":/") for path in found.split("\0") if path]
    return []


def message_of(repository: Path, commit: Commit) -> str:
    """Return a commit's message without sign-offs.

    A merge with no message of its own gives the titles of the commits that it merged. A title that GitHub
    cut short is made whole.
    """
    message = git.run(repository, "rev-list", "-1", "--format=%B", commit.name, "--").partition("\n")[2]
    message = _TRAILER.sub("", message.replace("\r\n", "\n")).strip()
    if commit.merged and (title := _MERGE_TITLE.match(message)):
        branch = f"{commit.parent}..{commit.merged}"
        listed = git.run(
            repository, "rev-list", f"-{_MOST_MERGED}", "--no-merges", "--format=%s", branch, "--"
        )
        own, titles = message[title.end() :], listed.split("\n")[1::2]
        whole = (one for one in titles if own.endswith("…") and one.lower().startswith(own[:-1].lower()))
        return next(whole, own) or "\n".join(reversed(titles))
    return _CUT_IN_A_TITLE.sub("", message)


def is_shallow(repository: Path) -> bool:
    return git.run(repository, "rev-parse", "--is-shallow-repository") == "true"


def _difference(repository: Path, commit: Commit, *options: str, paths: Sequence[str] = ()) -> str:
    plain = ["-r", "--no-renames", "--ignore-submodules"]
    if commit.folder:
        plain.append(f"--relative={commit.folder}/")
        paths = [posixpath.join(commit.folder, path) for path in paths]
    return git.run(repository, "diff-tree", *plain, *options, commit.parent, commit.name, "--", *paths)
