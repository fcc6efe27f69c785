import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import fairpass
from fairpass.cli import shared


def export(
    folder: shared.RunFolder,
    format: Annotated[
        str | None,
        Option(
            metavar="NAME", help="jsonl (the default), csv, human-eval, evalplus, livecodebench or swebench."
        ),
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="By default, standard output.")] = None,
) -> None:
    """Write a row for each sample, or another tool's results file."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # End as other filters do under `| head`.
    run = fairpass.Run(folder)
    format = format or ("csv" if out and out.name.lower().endswith((".csv", ".csv.gz")) else "jsonl")
    run.export(out or sys.stdout, format)
    if format.lower() not in ("jsonl", "csv", "swebench") and any(
        result.outcome == "error" for result in run.results()
    ):
        print(f"fairpass: {format} files have no place for errors, so they show as failures", file=sys.stderr)
