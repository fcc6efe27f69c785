"""Finds the patches between a library's whole commit and the commit that holds only its stubs."""

import datetime
import filecmp
from functools import lru_cache
from typing import NamedTuple

from fairpass.environments import sources
from fairpass.environments.folders import exact_text_of, is_plain_file
from fairpass.environments.recipe import Recipe
from fairpass.environments.sources import ProjectSource
from fairpass.projects.patches import diff_of
from fairpass.sandbox.layers import Layers

SPECIFICATION = "spec.pdf.bz2"


class Stubs(NamedTuple):
    """How a commit of stubs differs from the whole library, apart from its specification."""

    setup_patch: str
    reference: str
    paths: frozenset[str]
    date: datetime.date | None


def stubs_of(recipe: Recipe, commit: str) -> Stubs:
    """Compare the recipe's own files with those of the commit. Raise BrokenTask if either cannot be had."""
    with Layers() as layers:
        return _between(sources.fetch(recipe, layers), _fetch(recipe, commit, layers))


def specification_of(recipe: Recipe, commit: str) -> bytes | None:
    with Layers() as layers:
        file = _fetch(recipe, commit, layers).tree / SPECIFICATION
        return file.read_bytes() if is_plain_file(file) else None


def _fetch(recipe: Recipe, commit: str, layers: Layers) -> ProjectSource:
    return sources.fetch(recipe.model_copy(update={"commit": commit}), layers)


@lru_cache(maxsize=16)
def _between(whole: ProjectSource, stubbed: ProjectSource) -> Stubs:
    texts = {}
    for path in sorted({*whole.paths(), *stubbed.paths()} - {SPECIFICATION}):
        files = whole.tree / path, stubbed.tree / path
        is_same = all(map(is_plain_file, files)) and filecmp.cmp(*files, shallow=False)
        if not (is_same or any(file.is_symlink() for file in files)):
            texts[path] = tuple(map(exact_text_of, files))
    return Stubs(
        setup_patch="".join(diff_of(path, before, after) for path, (before, after) in texts.items()),
        reference="".join(diff_of(path, after, before) for path, (before, after) in texts.items()),
        paths=frozenset(texts),
        date=stubbed.date,
    )
