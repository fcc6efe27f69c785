"""Options and endings that several commands have."""

import json
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fairpass.core.errors import InputError

if TYPE_CHECKING:
    from fairpass.analysis.summary import Summary

_INTERRUPTED = 130

RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]
Out = Annotated[
    str | None, Option(metavar="DIR", help="The run's folder. By default, one under fairpass-runs/.")
]
Workers = Annotated[int | None, Option(metavar="N", help="Samples at once. By default, the usable cores.")]
K = Annotated[str | None, Option("--k", metavar="1,10", help="The sizes of k. By default, 1, 10 and 100.")]
Sandbox = Annotated[
    str | None,
    Option(metavar="NAME", help="bubblewrap (the default), podman, docker, or none for code that you trust."),
]
Similarity = Annotated[bool, Option("--similarity", help="Also report BLEU and CodeBLEU.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for a script.")]


def parse_k(written: str | None) -> list[int] | None:
    try:
        return None if written is None else [int(size) for size in written.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"--k takes whole numbers, such as 1,10, not {written!r}") from None


@contextmanager
def grading() -> Iterator[Callable[[int, int], None]]:
    from fairpass.report.terminal import progress_bar

    try:
        with progress_bar() as progress:
            yield progress
    except KeyboardInterrupt:
        print("fairpass: stopped. Verdicts so far are saved; repeat the command to resume.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None


def print_run(summary: "Summary", as_json: bool) -> None:
    """Ends with status 1 if the run has errors."""
    if as_json:
        print(json.dumps(summary.to_json(), indent=2))
    else:
        from fairpass.report.summary import print_summary
        from fairpass.report.terminal import console, plain

        terminal = console()
        print_summary(terminal, summary)
        hint = f"To see why a sample failed: fairpass show {shlex.quote(summary.run)} TASK"
        saved = f"Saved in {summary.run}"
        terminal.print(plain(hint if summary.passed < summary.samples else saved, "dim"), soft_wrap=True)
    raise typer.Exit(1 if summary.errors else 0)
