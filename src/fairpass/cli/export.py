import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import fairpass
from fairpass.cli import options


def export(
    folder: options.RunFolder,
    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="jsonl (the default), csv, sft, human-eval, evalplus, livecodebench or swebench.",
        ),
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="By default, standard output.")] = None,
    select: Annotated[int | None, Option(metavar="N", help="For sft, only N good and varied ones.")] = None,
) -> None:
    """Write a row for each sample, transcripts for fine-tuning, or another tool's results file."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # End as other filters do under `| head`.
    run = fairpass.Run(folder)
    format = format or ("csv" if out and out.name.lower().endswith((".csv", ".csv.gz")) else "jsonl")
    run.export(out or sys.stdout, format, select=select)
    if format.lower() not in ("jsonl", "csv", "sft", "swebench") and any(
        result.outcome == "error" for result in run.results()
    ):
        print(f"fairpass: {format} files have no place for errors, so they show as failures", file=sys.stderr)
