"""The progress bar and the ending that several commands have."""

import json
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from fairpass.analysis.summary import Summary

_INTERRUPTED = 130


@contextmanager
def grading() -> Iterator[Callable[[int, int], None]]:
    with working() as progress:
        yield partial(progress, "Grading")


@contextmanager
def working() -> Iterator[Callable[[str, int, int | None], None]]:
    from fairpass.report.terminal import progress_bar

    try:
        with progress_bar() as progress:
            yield progress
    except KeyboardInterrupt:
        print("fairpass: stopped. The work so far is saved; repeat the command to resume.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None


def print_run(summary: "Summary", as_json: bool, page: Path | None = None) -> None:
    """Ends with status 1 if the run has errors, or samples that its judge did not judge."""
    if as_json:
        print(json.dumps(summary.to_json() | ({"report": str(page)} if page else {}), indent=2))
    else:
        from fairpass.report.summary import print_summary
        from fairpass.report.terminal import console, plain

        terminal = console()
        print_summary(terminal, summary)
        hint = f"To see why a sample failed: fairpass show {shlex.quote(summary.run)} TASK"
        if summary.hacks.get("flagged_passes"):
            hint = f"To see what was flagged: fairpass show {shlex.quote(summary.run)}"
        is_plain = summary.passed == summary.samples and not summary.hacks.get("flagged_passes")
        saved = f"Saved in {summary.run}"
        terminal.print(plain(saved if is_plain else hint, "dim"), soft_wrap=True)
        if page:
            terminal.print(
                plain(f"Open the report in a browser: {page.resolve().as_uri()}", "bold"), soft_wrap=True
            )
    raise typer.Exit(1 if summary.errors or summary.hacks.get("judge", {}).get("unjudged") else 0)
