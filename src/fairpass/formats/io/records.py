"""Turns a file or a folder into records, whether it holds JSON, JSON Lines, TOML, Parquet or Arrow."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from fairpass.core.errors import InputError
from fairpass.core.option_types import Source, is_a_frame
from fairpass.formats.io import hugging_face
from fairpass.formats.io.files import format_of, is_visible, open_seekable, reading, require_file, suffix_of
from fairpass.formats.io.json_stream import MAX_RECORD_CHARACTERS, JsonStream
from fairpass.formats.io.nesting import TOO_DEEP, is_too_deep
from fairpass.formats.io.record import OnBadRow, Record, field_name, refuse
from fairpass.formats.io.text_files import open_text, parse_toml, read_whole

COLUMNAR_SUFFIXES = (".parquet", ".arrow", ".feather")
SUFFIXES = (".json", ".jsonl", ".ndjson", ".toml", *COLUMNAR_SUFFIXES)
_BATCH_ROWS = 16
# If any of these names is a key, the keys are columns rather than task ids.
_FRAME_COLUMNS = {"task_id", "question_id", "instance_id", "problem_id", "id", "model_a", "winner"}


def files_in(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> list[Path]:
    """Return a folder's data files in natural order, so that 2 comes before 10. Hidden files are left out."""
    found: list[Path] = []
    for parent, folders, names in walk_through_links(folder):
        folders[:] = filter(is_visible, folders)
        found += [
            Path(parent, name) for name in names if is_visible(name) and suffix_of(Path(name)) in suffixes
        ]
    found.sort(key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))
    return hugging_face.data_among(found, folder)


def walk_through_links(folder: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """Walk a folder as `os.walk` does, following every link that does not form a cycle."""
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = [name for name in folders if os.path.realpath(Path(parent, name)) not in visited]
        yield parent, folders, names


def outermost_folders(
    top: Path, is_wanted: Callable[[Path], bool], may_enter: Callable[[str], bool]
) -> list[Path]:
    """Return the wanted folders at any depth, in order of name, without looking within them."""
    found = []
    for parent, folders, _ in walk_through_links(top):
        if is_one := is_wanted(Path(parent)):
            found.append(Path(parent))
        folders[:] = [] if is_one else sorted(filter(may_enter, folders))
    return found


def read_records(path: Path, list_name: str, on_bad_row: OnBadRow = refuse) -> Iterator[Record]:
    """Yield the records of a file or a folder. A file may keep them in a list called `list_name`."""
    for file in files_in(path) if path.is_dir() else [path]:
        readers = {".toml": _read_toml, **dict.fromkeys(COLUMNAR_SUFFIXES, _read_columnar)}
        folder, file_name = file.parent, file.name
        with reading(file):
            for record in readers.get(format_of(file), partial(_read_json, on_bad_row=on_bad_row))(
                file, list_name
            ):
                record.folder, record.file_name = folder, file_name
                if not record.is_blank:
                    yield record


def first_record(file: Path, list_name: str) -> Record:
    """Return the first record of a file, and refuse a file that is missing or empty."""
    require_file(file)
    if (record := next(read_records(file, list_name), None)) is None:
        raise InputError(f"{file} is empty")
    return record


def repeatable(source: Source) -> Source:
    """Return a source that can be read more than once, as a generator of rows cannot."""
    return list(source) if isinstance(source, Iterator) else source


def given_records(rows: Any, name: str) -> Iterator[Record]:
    """Yield the records of a list of mappings or of a data frame."""
    if is_a_frame(rows):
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


def _read_json(file: Path, list_name: str, on_bad_row: OnBadRow) -> Iterator[Record]:
    name = str(file)
    with open_text(file) as text:
        for line, value in JsonStream(text, name, on_bad_row):
            if (rows := _rows_of_frame(value)) is None:
                yield from Record(value, f"{name}, line {line}").unwrap(list_name)
            else:
                yield from (Record(row, f"{file}, row {n}", columnar=True) for n, row in enumerate(rows, 1))


def _read_toml(file: Path, list_name: str) -> Iterator[Record]:
    text = read_whole(file, MAX_RECORD_CHARACTERS)
    table = parse_toml(text, file)
    records = Record(table, str(file)).unwrap(list_name) if table else []
    lines = enumerate(text.split("\n"), 1)
    headers = [number for number, line in lines if line.strip().lower() == f"[[{list_name}]]"]
    if len(headers) == len(records):
        records = [Record(one.value, f"{file}, line {at}") for one, at in zip(records, headers, strict=True)]
    yield from records


def _read_columnar(file: Path, list_name: str) -> Iterator[Record]:
    import pyarrow

    try:
        for number, row in enumerate(columnar_rows(file), 1):
            yield Record(row, f"{file}, row {number}", columnar=True)
    except (pyarrow.ArrowException, ValueError) as error:
        kind = "Parquet" if format_of(file) == ".parquet" else "Arrow"
        raise InputError(f"{file} is not a readable {kind} file: {error}") from None


def columnar_rows(file: Path) -> Iterator[dict[str, Any]]:
    """Yield the rows of a Parquet or Arrow file, a few at a time."""
    for batch in columnar_batches(file):
        for start in range(0, len(batch), _BATCH_ROWS):
            yield from batch.slice(start, _BATCH_ROWS).to_pylist()


def columnar_batches(file: Path) -> Iterator[Any]:
    """Yield the record batches of a Parquet or Arrow file."""
    from pyarrow import ipc
    from pyarrow.parquet import ParquetFile

    with open_seekable(file) as opened:
        is_an_arrow_file = opened.read(6) == b"ARROW1"
        opened.seek(0)
        if format_of(file) == ".parquet":
            table = ParquetFile(opened, buffer_size=2 << 20, pre_buffer=False)
            batches = table.iter_batches(_BATCH_ROWS, use_threads=False)
        elif is_an_arrow_file:
            reader = ipc.open_file(opened)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = ipc.open_stream(opened)
        yield from batches


def _rows_of_frame(value: Any) -> list[dict[str, Any]] | None:
    """Return the rows of a pandas data frame in any of its JSON layouts, or None for any other value."""
    if not isinstance(value, dict) or not value:
        return None
    if "data" not in value and not isinstance(next(iter(value.values())), (list, dict)):
        return None
    if value.keys() == {"schema", "data"} and _all_are(dict, value["data"]):
        return list(value["data"])
    if value.keys() - {"index"} == {"columns", "data"} and _all_are(list, value["data"]):
        return _named(value["columns"], value["data"])
    parts = list(value.values())
    if _all_are(list, parts) and _has_a_column(value) and len(set(map(len, parts))) == 1:
        return _named(list(value), zip(*parts, strict=True))
    if not _all_are(dict, parts) or any(part.keys() != parts[0].keys() for part in parts):
        return None
    if _are_numbers(value):  # This is orient="index", unless the numbers are the ids of tasks.
        return parts if "0" in value or _has_a_column(parts[0]) else None
    if _has_a_column(value) or ("0" in parts[0] and _are_numbers(parts[0])):
        return [{name: column[index] for name, column in value.items()} for index in parts[0]]
    return None


def _named(columns: Any, rows: Iterable[Any]) -> list[dict[str, Any]] | None:
    try:
        return [dict(zip(map(str, columns), row, strict=True)) for row in rows]
    except (TypeError, ValueError):
        return None


def _all_are(kind: type, items: Any) -> bool:
    return isinstance(items, list) and all(isinstance(item, kind) for item in items)


def _are_numbers(keys: Iterable[str]) -> bool:
    return all(key.isdigit() for key in keys)


def _has_a_column(keys: Iterable[str]) -> bool:
    return not _FRAME_COLUMNS.isdisjoint(map(field_name, keys))
