"""Turns a file into records, whatever holds them: JSON, JSON Lines, gzip, Parquet or TOML."""

import gzip
import re
import tomllib
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from fairpass.core.errors import InputError
from fairpass.formats.json_stream import MAX_RECORD_CHARACTERS, TOO_DEEP, JsonStream, is_too_deep
from fairpass.formats.record import Record

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".toml", ".parquet")
_PARQUET_BATCH_ROWS = 16


def files_in(folder: Path, suffixes: tuple[str, ...] = _SUFFIXES) -> list[Path]:
    """In natural order, so that 2 comes before 10. Hidden files are left out."""
    found = [
        path
        for path in folder.rglob("*")
        if _suffix(path) in suffixes
        and path.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def read_records(path: Path, list_name: str) -> Iterator[Record]:
    """A file may also be one table that keeps its records in a list called `list_name`."""
    for file in files_in(path) if path.is_dir() else [path]:
        try:
            if _suffix(file) == ".parquet":
                yield from _read_parquet(file)
            elif _suffix(file) == ".toml":
                yield from _read_toml(file, list_name)
            else:
                yield from _read_json(file, list_name)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"cannot read {file}: {getattr(error, 'strerror', None) or error}") from None


def given_records(rows: Iterable[Any], name: str) -> Iterator[Record]:
    for number, row in enumerate(rows):
        record = Record(row, f"{name}[{number}]")
        if is_too_deep(row):
            raise record.error(TOO_DEEP)
        yield record


def open_text(file: Path) -> IO[str]:
    opener = gzip.open if file.suffix.lower() == ".gz" else open
    return opener(file, "rt", encoding="utf-8-sig", errors="surrogateescape")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_json(file: Path, list_name: str) -> Iterator[Record]:
    with open_text(file) as text:
        for line, value in JsonStream(text, str(file)):
            yield from Record(value, f"{file}, line {line}").unwrap(list_name)


def _read_toml(file: Path, list_name: str) -> Iterator[Record]:
    with open_text(file) as opened:
        text = opened.read(MAX_RECORD_CHARACTERS + 1)
    if len(text) > MAX_RECORD_CHARACTERS:
        raise InputError(f"{file} is larger than {MAX_RECORD_CHARACTERS >> 20} MB")
    lines = list(enumerate(text.split("\n"), 1))
    if undecoded := next((number for number, line in lines if re.search(r"[\udc80-\udcff]", line)), None):
        raise InputError(f"{file}, line {undecoded}: this is not UTF-8 text; save the file as UTF-8")
    try:
        table = tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{file} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{file}: {TOO_DEEP}") from None
    if is_too_deep(table):
        raise InputError(f"{file}: {TOO_DEEP}")
    records = Record(table, str(file)).unwrap(list_name) if table else []
    headers = [number for number, line in lines if line.strip().lower() == f"[[{list_name}]]"]
    if len(headers) == len(records):
        records = [Record(one.value, f"{file}, line {at}") for one, at in zip(records, headers, strict=True)]
    yield from records


def _read_parquet(file: Path) -> Iterator[Record]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with file.open("rb") as opened:
            batches = ParquetFile(opened).iter_batches(_PARQUET_BATCH_ROWS, use_threads=False)
            for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
                yield Record(row, f"{file}, row {number}")
    except (pyarrow.ArrowException, ValueError) as error:
        raise InputError(f"{file} is not a readable Parquet file: {error}") from None
