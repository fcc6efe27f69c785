"""Finds the problem packages under a folder, and converts each to a record in fairpass's own format."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from fairpass.core.errors import InputError
from fairpass.formats.datasets.problem_packages import kattis, polygon
from fairpass.formats.io.files import is_visible
from fairpass.formats.io.record import OnBadRow, Record
from fairpass.formats.io.records import outermost_folders


def folders_in(path: Path) -> list[Path]:
    """Return the packages under a path, at any depth. The path may also be one package's config file."""
    if path.name in (kattis.CONFIG, polygon.CONFIG) and _is_a_package(path.parent):
        return [path.parent]
    return outermost_folders(path, _is_a_package, is_visible)


def records_of(folders: Iterable[Path], on_bad_row: OnBadRow) -> Iterator[Record]:
    for folder in folders:
        reader = kattis if kattis.is_a_package(folder) else polygon
        try:
            yield Record(reader.read_package(folder), str(folder / reader.CONFIG))
        except InputError as error:
            on_bad_row(error)


def _is_a_package(folder: Path) -> bool:
    return kattis.is_a_package(folder) or polygon.is_a_package(folder)
