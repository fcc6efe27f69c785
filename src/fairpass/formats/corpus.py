"""Training files of any size, as pieces of raw text."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow
from pyarrow.parquet import ParquetFile

from fairpass.core.errors import InputError
from fairpass.formats.records import walk_through_links

PIECE_BYTES, OVERLAP_BYTES = 2 << 20, 128 << 10
UNREADABLE = (OSError, EOFError, zlib.error, lzma.LZMAError, pyarrow.ArrowException)

_PARQUET_BATCH_ROWS = 64
# To find nothing in one of these would prove nothing.
_NOT_THE_TEXT = {
    (
        b"\x1f\x8b",
        b"BZh9",
        b"\xfd7zXZ",
        b"\x28\xb5\x2f\xfd",
        b"PAR1",
    ): "its name lacks the suffix of its format",
    (b"PK\x03\x04", b"7z\xbc\xaf", b"Rar!\x1a", b"%PDF-"): "unpack it, or save it as text",
    (b"version https://git-lfs",): "it is only a Git LFS pointer",
}
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    **dict.fromkeys((".zst", ".zstd"), lambda file, mode: pyarrow.input_stream(file, "zstd")),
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
        yield from _files_in(source) if source.is_dir() else [source]


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in walk_through_links(folder):
        folders[:] = sorted(name for name in folders if name not in (".git", "__pycache__"))
        yield from (
            path for name in sorted(names) if (path := Path(parent, name)).is_file() or not path.exists()
        )


def pieces_of(file: Path) -> Iterator[Piece]:
    """Each repeats the end of the one before, so that a text on the border is whole in one of them."""
    suffix = file.suffix.lower()
    with _OPENERS.get(suffix, open)(file, "rb") as opened:
        blocks = _rows_of(opened) if suffix == ".parquet" else iter(lambda: opened.read(PIECE_BYTES), b"")
        kept, line = b"", 1
        for block in blocks:
            for starts, problem in _NOT_THE_TEXT.items():
                if not kept and block.startswith(starts):
                    raise OSError(problem)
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
