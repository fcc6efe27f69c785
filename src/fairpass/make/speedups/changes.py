"""Lists the changes that may be optimisations: a repository's commits, or the step between two releases."""

import datetime
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fairpass.core.errors import BrokenTask, InputError
from fairpass.environments import pypi, sources
from fairpass.environments.folders import exact_text_of
from fairpass.environments.recipe import Recipe
from fairpass.make import packages
from fairpass.make.history import commits
from fairpass.make.history.commit_check import MAX_FILES
from fairpass.make.history.maker import CommitWindow
from fairpass.projects.patches import diff_of
from fairpass.sandbox.layers import Layers

_ABOUT_SPEED = re.compile(r"speed|fast|quick|slow|perf|optimi[sz]|efficien|cach|quadratic|O\(", re.IGNORECASE)


class SpeedupCandidate(NamedTuple):
    """A change that may have made the project faster, as a patch to its earlier state."""

    name: str
    before: Recipe
    patch: str
    date: datetime.date | None
    message: str = ""

    @property
    def claims_speed(self) -> bool:
        return not self.message or bool(_ABOUT_SPEED.search(self.message))


def in_history(recipe: Recipe, window: CommitWindow) -> Iterator[SpeedupCandidate]:
    """Yield the commits that change Python code, newest first."""
    repository = Path(recipe.source)
    for commit in filter(window.contains, commits.walk(repository, recipe.commit, recipe.folder)):
        files = commits.files_of(repository, commit)
        if any(path.endswith(".py") for path in files.code) and len(files.others) <= MAX_FILES:
            yield SpeedupCandidate(
                commit.name[:10],
                recipe.model_copy(update={"commit": commit.parent}),
                commits.patch_of(repository, commit, files.others),
                commit.date,
                commits.message_of(repository, commit) or "no message",
            )


def between_releases(recipe: Recipe, version: str) -> SpeedupCandidate:
    if not (recipe.source.startswith(pypi.PREFIX) and "==" in recipe.source):
        raise InputError("--to goes with a release, as in: pypi:packaging==25.0 --to 26.0")
    later = recipe.model_copy(
        update={"source": f"{recipe.source.partition('==')[0]}=={version}", "digest": ""}
    )
    with Layers() as layers:
        try:
            old, new = (sources.fetch(one, layers) for one in (recipe, later))
        except BrokenTask as error:
            raise InputError(str(error)) from None
        paths = sorted({*packages.installed_files(old.tree), *packages.installed_files(new.tree)})
        texts = {path: (exact_text_of(old.tree / path), exact_text_of(new.tree / path)) for path in paths}
    patch = "".join(
        diff_of(path, *pair) for path, pair in texts.items() if "\0" not in "".join(filter(None, pair))
    )
    if not patch:
        raise InputError(f"{recipe.source} and {version} have the same code")
    return SpeedupCandidate(version, recipe, patch, new.date)
