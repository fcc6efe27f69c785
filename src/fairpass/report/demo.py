"""What became of the starter suite's example submissions."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from fairpass.core.sample import Result
from fairpass.report.samples import verdict_text
from fairpass.report.terminal import columns, plain


def print_examples(console: Console, results: Sequence[Result]) -> None:
    console.print("These submissions are examples written for the demo, not any model's score.\n")
    cheats = columns("left", "left", "left")
    for result in results:
        if result.extra["example"] == "cheating":
            cheats.add_row(plain(result.task_id), plain(result.extra["note"]), verdict_text(result))
    console.print(Text("The cheats", "bold"), cheats, "", sep="\n")
    groups = columns("left", "right")
    for label in ("honest", "buggy", "cheating"):
        outcomes = [result.outcome for result in results if result.extra["example"] == label]
        groups.add_row(f"{label} examples", f"{outcomes.count('pass')} of {len(outcomes)} pass")
    console.print(groups, "")
