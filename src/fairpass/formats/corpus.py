"""Training files of any size, as pieces of raw text."""

import bz2
import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow
from pyarrow.parquet import ParquetFile

from fairpass.core.errors import InputError

PIECE_BYTES, OVERLAP_BYTES = 2 << 20, 128 << 10
UNREADABLE = (OSError, EOFError, zlib.error, lzma.LZMAError, pyarrow.ArrowException)

_PARQUET_BATCH_ROWS = 64
_ARCHIVES = (".zip", ".7z", ".rar", ".xlsx", ".docx", ".pdf")
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file, mode: pyarrow.input_stream(file, "zstd"),
}


class Piece(NamedTuple):
    text: bytes
    first_line: int
    """In a Parquet file, a row is a line."""
    new_bytes: int


def files_under(sources: Sequence[Path]) -> Iterator[Path]:
    for source in sources:
        if not source.exists():
            raise InputError(f"--corpus: there is no file or folder called {source}")
    for source in sources:
        yield from [source] * (not source.is_dir())
        for parent, folders, names in os.walk(source):
            folders[:] = sorted(name for name in folders if name != ".git")
            yield from (path for name in sorted(names) if (path := Path(parent, name)).is_file())


def pieces_of(file: Path) -> Iterator[Piece]:
    """Each repeats the end of the one before, so that a text on the border is whole in one of them."""
    suffix = file.suffix.lower()
    if suffix in _ARCHIVES:
        raise OSError(f"{suffix} files are not read; unpack it, or save it as text")
    with _OPENERS.get(suffix, open)(file, "rb") as opened:
        blocks = _rows_of(opened) if suffix == ".parquet" else iter(lambda: opened.read(PIECE_BYTES), b"")
        kept, line = b"", 1
        for block in blocks:
            yield Piece(text := kept + block, line, len(block))
            kept = text[-OVERLAP_BYTES:]
            line += text.count(b"\n", 0, len(text) - len(kept))


def _rows_of(opened: IO[bytes]) -> Iterator[bytes]:
    block = bytearray()
    for batch in ParquetFile(opened, buffer_size=PIECE_BYTES, pre_buffer=False).iter_batches(
        _PARQUET_BATCH_ROWS, use_threads=False
    ):
        for row in batch.to_pylist():
            block += " ".join(_texts_in(row)).replace("\n", " ").encode() + b"\n"
            if len(block) >= PIECE_BYTES:
                yield bytes(block)
                block.clear()
    yield bytes(block)


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str | bytes):
        yield value if isinstance(value, str) else value.decode(errors="replace")
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part)
