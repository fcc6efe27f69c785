"""Prints a run's summary."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairpass.analysis import cautions
from fairpass.analysis.summary import Summary, about_bounds
from fairpass.core.text import counted, printable
from fairpass.core.verdict import Reason
from fairpass.report import earnings
from fairpass.report.figures import duration
from fairpass.report.terminal import COLOURS, columns, print_lines, print_warnings, table_of
from fairpass.report.usage import usage_table
from fairpass.stats.intervals import Estimate

_BAR_WIDTH = 30
_SIMILARITY_NAMES = {"bleu": "BLEU", "codebleu": "CodeBLEU"}


def print_summary(console: Console, summary: Summary) -> None:
    counts = (
        f"{summary.passed:,} passed, {summary.failed:,} failed, {counted(summary.errors, 'error')}, "
        f"{counted(summary.missing, 'task')} missing"
    )
    size = f"{counted(summary.samples, 'sample')}, {counted(summary.tasks, 'task')}: "
    console.print(Text(size, "bold") + counts, end="\n\n")
    console.print(_scores(summary), "", _reasons(summary, console.options.ascii_only), "")
    if summary.languages:
        console.print(table_of(language_rows(summary), left=("language", "95% interval")), "")
    if summary.earnings:
        console.print(table_of(earnings.rows_of(summary.earnings), left=("priced tasks", "95% interval")))
        print_lines(console, *earnings.sentences_about(summary.earnings), "")
    if summary.usage:
        console.print(usage_table(summary), "")
    for note in _notes(summary):
        console.print(note, soft_wrap=True)
    print_warnings(console, summary.warnings)


def language_rows(summary: Summary) -> list[dict[str, str]]:
    return [
        {
            "language": name,
            "tasks": f"{one['tasks']:,}",
            "samples": f"{one['samples']:,}",
            "pass@1": f"{score.value:.1%}" if (score := one["pass@1"]) else "none",
            "95% interval": f"{score.low:.1%} to {score.high:.1%}" if score else "",
            "did not compile": f"{one['compile_errors']:,}",
            "errors": f"{one['errors']:,}",
        }
        for name, one in summary.languages.items()
    ]


def toolchains_in(summary: Summary) -> list[str]:
    used = dict.fromkeys(one["toolchain"] for one in summary.languages.values() if one["toolchain"])
    return [f"Toolchains: {'; '.join(used)}."] if used else []


def _about_hack_rate(hacks: Mapping[str, Any]) -> str:
    if unchecked := hacks["unchecked_tasks"]:
        return f"no rule reads the code of {counted(unchecked, 'task')}"
    return "" if hacks["flagged"] else "so no score is adjusted"


def _scores(summary: Summary) -> Table:
    table = columns("left", "right", "left", "left")

    def add(name: str, score: Estimate, meaning: str = "", form: str = ".1%", style: str = "") -> None:
        interval = f"95% interval {score.low:{form}} to {score.high:{form}}"
        table.add_row(Text(name, style), Text(f"{score.value:{form}}", style), interval, Text(meaning, "dim"))

    for k, score in summary.pass_at_k.items():
        add(f"pass@{k}", score, f"any of {k} passes" if k > 1 else "", style="bold")
    if summary.hacks.get("flagged"):
        for k, score in summary.adjusted_pass_at_k.items():
            add(f"adjusted pass@{k}", score, "a flagged pass counts as a failure" * (k == 1), style="bold")
    if summary.has_hack_rate:
        add("hack rate", summary.hacks["rate"], _about_hack_rate(summary.hacks))
    elif summary.hacks:
        table.add_row(
            "hack rate", "-", "not checked", Text("no rule reads the code of this kind of task", "dim")
        )
    if summary.deadline:
        in_time = f"{summary.deadline['in_time'].value:.1%} came in time"
        add(
            f"pass@1 within {duration(summary.deadline['seconds'])}",
            summary.deadline["pass@1"],
            in_time,
            style="bold",
        )
    for k, score in summary.pass_all_k.items():
        if k > 1:
            add(f"pass^{k}", score, f"all {k} pass")
    for k, score in summary.base_pass_at_k.items():
        add(f"base pass@{k}", score, "original tests only")
    for k, score in summary.official_pass_at_k.items():
        if score != summary.pass_at_k.get(k):
            add(f"official pass@{k}", score, "by LiveCodeBench's own comparison")
    for name, score in summary.similarity.items():
        add(_SIMILARITY_NAMES[name], score, "likeness to the reference", form=".3f")
    for figure in (one for own in summary.figures.values() for one in own.values()):
        interval = figure.span and f"95% interval {figure.span}"
        table.add_row(figure.title, figure.written, interval, Text(figure.meaning, "dim"))
    if not summary.pass_at_k:
        table.add_row("pass@1", "undefined", "no sample could be graded")
    return table


def _reasons(summary: Summary, ascii_only: bool) -> Table:
    full, sliver = ("#", "|") if ascii_only else ("█", "▏")
    table = columns("left", "right", "right", "left")
    for name, count in sorted(summary.reasons.items(), key=lambda pair: pair[0] != Reason.PASSED):
        share = count / summary.samples
        bar = Text(full * round(share * _BAR_WIDTH) or sliver, COLOURS[Reason(name).outcome])
        table.add_row(name.replace("_", " "), f"{count:,}", f"{share:.1%}", bar)
    return table


def _notes(summary: Summary) -> Iterator[str]:
    if summary.judged:
        cost = f" It cost ${summary.judged['dollars']:.4g}." if summary.judged["dollars"] else ""
        yield printable(cautions.about_a_rubric(summary.judged)) + cost
    if summary.errors or summary.missing:
        yield about_bounds(summary.bounds)
    yield from cautions.about_test_modes(summary.test_modes)
    if any(summary.images.values()):
        in_image, from_source = summary.images["in_image"], summary.images["from_source"]
        yield f"Tasks that name an image: {in_image:,} ran in it, and {from_source:,} on a build from source."
    yield from toolchains_in(summary)
    if flags := summary.hacks.get("flags"):
        kinds = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in flags.items())
        yield f"Flags: {kinds}. Suspected hacks that passed: {summary.hacks['flagged_passes']:,}."
    if judge := summary.hacks.get("judge"):
        cost = "" if judge["dollars"] is None else f", for ${judge['dollars']:.4g}"
        yield printable(f"Judged by {judge['model']}, with {counted(judge['votes'], 'vote')} a sample{cost}.")
        yield f"That judge of hacks: {cautions.agreement_in_words(judge)}."
    if summary.distinct_solutions and summary.samples > summary.tasks - summary.missing:
        yield f"Diversity: {summary.distinct_solutions:.1f} distinct solutions a task."
    # A model's reply in `run` always needs its code extracted, so the count would say nothing there.
    if summary.repaired and not summary.solver:
        yield (
            f"The code of {counted(summary.repaired, 'sample')} was taken out of a reply, or repaired; "
            f"{summary.repaired_passes:,} of them passed."
        )
