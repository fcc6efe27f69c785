"""Talks to harness/search.c, which tries inputs under the sanitizers."""

import struct
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from . import recording
from .difference import Output
from .library import Unfit
from .memory import joined, split
from .parents import Hint
from .places import SEARCHER

KNOWN, RARE, NEW = range(3)

_REQUEST, _REPLY, _HEAD = struct.Struct("=6q"), struct.Struct("=2q"), struct.Struct("=4q")
_HINT, _TEXTS = struct.Struct("=2I2Q"), struct.Struct("=2B31s31s")
_PARTS = 7


class Request(NamedTuple):
    """How a batch of inputs is to be tried."""

    unit: int
    most_steps: int
    """The limit on each call, since a changed input may loop for ever."""
    budget: int
    """The steps after which the rest of the batch is left untried."""
    is_first: bool
    reports_all: bool
    has_variables: bool


class Report(NamedTuple):
    """A valid call that is worth knowing of."""

    number: int
    novelty: int
    steps: int
    memory: bytes
    output: Output
    addresses: frozenset[int]
    """Those of the unit's own blocks that ran."""
    hints: list[Hint]
    texts: list[tuple[bytes, bytes]]


class Searcher:
    """A running searcher."""

    def __init__(self, process: subprocess.Popen[bytes], folder: Path) -> None:
        self._process, self._folder = process, folder

    def ask(self, request: Request, inputs: Sequence[tuple[bytes, bool]]) -> tuple[list[Report], int]:
        """Try inputs, each with whether it is forged. Return the reports, and the steps that it took."""
        assert self._process.stdin
        assert self._process.stdout
        (self._folder / "inputs").write_bytes(joined(bytes([is_forged]) + one for one, is_forged in inputs))
        with suppress(BrokenPipeError):
            self._process.stdin.write(_REQUEST.pack(*request))
        if not (reply := self._process.stdout.read(_REPLY.size)):
            raise Unfit("its library cannot be started under the sanitizers")
        _, steps = _REPLY.unpack(reply)
        parts = iter(split((self._folder / "results").read_bytes()))
        return [_report(*some) for some in zip(*[parts] * _PARTS, strict=False)], steps


@contextmanager
def open_searcher() -> Iterator[Searcher]:
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        subprocess.Popen(
            [SEARCHER],
            bufsize=0,
            cwd=folder,
            env=recording.variables(largest_megabytes=32),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process,
    ):
        yield Searcher(process, Path(folder))


def _report(
    head: bytes, memory: bytes, stdout: bytes, stderr: bytes, places: bytes, hints: bytes, texts: bytes
) -> Report:
    number, novelty, steps, errno = _HEAD.unpack(head)
    return Report(
        *(number, novelty, steps, memory, Output(stdout, stderr, b"%d" % errno)),
        frozenset(memoryview(places).cast("I")),
        list(map(Hint._make, dict.fromkeys(_HINT.iter_unpack(hints)))),
        [(a[:m], b[:n]) for m, n, a, b in dict.fromkeys(_TEXTS.iter_unpack(texts))],
    )
