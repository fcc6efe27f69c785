"""Why samples got their verdicts."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from fairpass.core.sample import Result
from fairpass.core.text import printable
from fairpass.core.verdict import Check, Reason
from fairpass.report.terminal import COLOURS, columns, plain

_MAX_CHECKS = 12
_MAX_CODE_CHARACTERS = 20_000
_MAX_GIST = 70


def verdict_text(result: Result) -> Text:
    reason = "" if result.outcome == "pass" else f": {result.reason.replace('_', ' ')}"
    return Text(f"{result.outcome}{reason}", COLOURS[result.outcome])


def gist(result: Result) -> Text:
    """The last line of the detail, which says what happened."""
    text = plain(result.detail.rpartition("\n")[2], "dim")
    text.truncate(_MAX_GIST, overflow="ellipsis")
    return text


def print_list(console: Console, results: Iterable[Result]) -> None:
    table = columns("left", "left", "left", "left")
    for result in results:
        table.add_row(plain(result.task_id), f"sample {result.sample}", verdict_text(result), gist(result))
    console.print(table)


def print_sample(console: Console, result: Result) -> None:
    console.print(plain(f"{result.task_id}, sample {result.sample}  ", "bold") + verdict_text(result))
    if result.detail not in {check.detail for check in result.checks} | {""}:
        console.print(plain(result.detail))
    if result.checks:
        passed = sum(check.tests for check in result.checks if check.reason == Reason.PASSED)
        title = f"Tests: {passed:,} of {sum(check.tests for check in result.checks):,} passed"
        _section(console, title, _checks(result.checks))
    if result.repairs:
        _section(console, "Repairs", plain("\n".join(result.repairs)))
    if result.code:
        code = printable(result.code[:_MAX_CODE_CHARACTERS].rstrip())
        _section(
            console, "Code", Syntax(code, "python", theme="ansi_dark", line_numbers=True, word_wrap=True)
        )
    elif result.submission.strip():
        _section(console, "Submission", plain(result.submission[:_MAX_CODE_CHARACTERS]))
    if result.output:
        _section(console, "Printed", plain(result.output.rstrip()))


def _section(console: Console, title: str, body: Table | Text | Syntax) -> None:
    console.print("", Text(title, "bold"), Padding(body, (0, 0, 0, 2), expand=False), sep="\n")


def _checks(checks: Sequence[Check]) -> Table:
    table = columns("left", "left", "left")
    joined = _join_runs(checks)
    for check in joined[:_MAX_CHECKS]:
        numbers = f"{check.first}" + (f"-{check.first + check.tests - 1}" if check.tests > 1 else "")
        style = "dim" if check.reason == Reason.NOT_RUN else COLOURS[check.reason.outcome]
        reason = Text(check.reason.replace("_", " "), style)
        table.add_row(plain(f"{check.suite} {numbers}"), reason, plain(check.detail))
    if len(joined) > _MAX_CHECKS:
        table.add_row("...", "", "--json lists them all")
    return table


def _join_runs(checks: Sequence[Check]) -> list[Check]:
    joined: list[Check] = []
    for check in checks:
        if joined and (joined[-1].suite, joined[-1].reason, joined[-1].detail) == (
            check.suite,
            check.reason,
            "",
        ):
            joined[-1] = joined[-1]._replace(tests=joined[-1].tests + check.tests, detail=check.detail)
        else:
            joined.append(check)
    return joined
