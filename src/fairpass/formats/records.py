"""Turns a file into records, whatever holds them: JSON, JSON Lines, gzip, Parquet or TOML."""

import os
import re
import tomllib
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from fairpass.core.errors import InputError
from fairpass.formats.json_stream import MAX_RECORD_CHARACTERS, JsonStream
from fairpass.formats.nesting import TOO_DEEP, is_too_deep
from fairpass.formats.record import Record
from fairpass.formats.text_files import open_text, read_text

SUFFIXES = (".json", ".jsonl", ".ndjson", ".toml", ".parquet")
_PARQUET_BATCH_ROWS = 16


def files_in(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> list[Path]:
    """In natural order, so that 2 comes before 10. Hidden files are left out."""
    found: list[Path] = []
    for parent, folders, names in walk_through_links(folder):
        folders[:] = filter(_is_shown, folders)
        found += [
            Path(parent, name) for name in names if _is_shown(name) and suffix_of(Path(name)) in suffixes
        ]
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def walk_through_links(folder: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `os.walk`, without the links that lead back to where it has been."""
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = [name for name in folders if os.path.realpath(Path(parent, name)) not in visited]
        yield parent, folders, names


def require_file(file: Path) -> None:
    if not file.is_file():
        raise InputError(f"there is no file called {file}")


def read_records(path: Path, list_name: str) -> Iterator[Record]:
    """A file may also be one table that keeps its records in a list called `list_name`."""
    for file in files_in(path) if path.is_dir() else [path]:
        read = {".parquet": _read_parquet, ".toml": _read_toml}.get(suffix_of(file), _read_json)
        try:
            for record in read(file, list_name):
                record.folder = file.parent
                if not record.is_blank:
                    yield record
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"cannot read {file}: {getattr(error, 'strerror', None) or error}") from None


def given_records(rows: Any, name: str) -> Iterator[Record]:
    """From a list of mappings or a data frame."""
    if hasattr(rows, "to_dict") and hasattr(rows, "columns"):
        rows = rows.to_dict("records")
    if isinstance(rows, Mapping) or not isinstance(rows, Iterable):
        raise InputError(f"{name} must be a path or a list of rows, not a {type(rows).__name__}")
    for number, row in enumerate(rows):
        if isinstance(row, Mapping):  # Data frames hold numpy's arrays and numbers.
            row = {key: value.tolist() if hasattr(value, "tolist") else value for key, value in row.items()}
        record = Record(row, f"{name}[{number}]")
        if is_too_deep(row):
            raise record.error(TOO_DEEP)
        if not record.is_blank:
            yield record


def _is_shown(name: str) -> bool:
    return not name.startswith((".", "__MACOSX"))


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_json(file: Path, list_name: str) -> Iterator[Record]:
    with open_text(file) as text:
        for line, value in JsonStream(text, str(file)):
            yield from Record(value, f"{file}, line {line}").unwrap(list_name)


def _read_toml(file: Path, list_name: str) -> Iterator[Record]:
    text = read_text(file, MAX_RECORD_CHARACTERS + 1)
    if len(text) > MAX_RECORD_CHARACTERS:
        raise InputError(f"{file} is larger than {MAX_RECORD_CHARACTERS >> 20} MB")
    try:
        table = tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{file} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{file}: {TOO_DEEP}") from None
    if is_too_deep(table):
        raise InputError(f"{file}: {TOO_DEEP}")
    records = Record(table, str(file)).unwrap(list_name) if table else []
    lines = enumerate(text.split("\n"), 1)
    headers = [number for number, line in lines if line.strip().lower() == f"[[{list_name}]]"]
    if len(headers) == len(records):
        records = [Record(one.value, f"{file}, line {at}") for one, at in zip(records, headers, strict=True)]
    yield from records


def _read_parquet(file: Path, list_name: str) -> Iterator[Record]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with file.open("rb") as opened:
            batches = ParquetFile(opened).iter_batches(_PARQUET_BATCH_ROWS, use_threads=False)
            for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
                yield Record(row, f"{file}, row {number}", columnar=True)
    except (pyarrow.ArrowException, ValueError) as error:
        raise InputError(f"{file} is not a readable Parquet file: {error}") from None
