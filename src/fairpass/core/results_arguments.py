"""The arguments of the commands that read the results of many systems."""

from collections.abc import Iterable
from dataclasses import KW_ONLY
from typing import Annotated

from fairpass.core import option_parsers as parsers
from fairpass.core.option_types import (
    Day,
    Option,
    Paths,
    Results,
    Source,
    StrPath,
)
from fairpass.core.options import (
    ColumnOptions,
    DateOptions,
    FilterOptions,
    PageOptions,
    ProgressOptions,
    ScoreOptions,
    SystemOptions,
    TaskClusterOptions,
)

VOTE_EFFECTS = ("position", "length", "latency")


class ReportArgs(TaskClusterOptions, SystemOptions, kw_only=False):
    """The arguments of `report`."""

    sources: Annotated[Paths, Option("RUN...")]
    """Runs, audits, or tables of results."""
    _: KW_ONLY
    out: Annotated[StrPath, Option("FILE")] = "report.html"
    """Where to write the page. By default, report.html."""
    title: Annotated[str | None, Option("TEXT")] = None
    """The page's heading."""


class ViewArgs(PageOptions, kw_only=False):
    """The arguments of `view`."""

    folder: Annotated[StrPath, Option("[FOLDER]")] = "."
    """A run, or a folder with runs up to three levels below it. By default, the current folder."""


class CompareArgs(TaskClusterOptions, FilterOptions, ScoreOptions, kw_only=False):
    """The arguments of `compare`."""

    sources: Annotated[Results, Option("RESULTS...")]
    """Runs, Harbor jobs, Inspect logs, or tables with a row for each system and task."""
    _: KW_ONLY
    top: Annotated[int, Option("N", least=2)] = 10
    """How many of the best systems to show."""
    detect: Annotated[float, Option("POINTS", above=0, most=1, parse=parsers.points)] = 0.03
    """Report how many tasks are needed to detect a difference of this size. By default, 3%."""
    gate: bool = False
    """Fail, with status 1, if a system is clearly worse than the baseline."""
    baseline: Annotated[str | None, Option("NAME")] = None
    """The system that the gate compares with. By default, the first."""
    margin: Annotated[float | None, Option("POINTS", above=0, most=1, parse=parsers.points)] = None
    """Fail the gate unless the interval rules out a drop larger than this."""


class ContaminationArgs(ColumnOptions, ProgressOptions, kw_only=False):
    """The arguments of `contamination`."""

    sources: Annotated[Results, Option("[RESULTS...]")] = ()
    """The results of the system, and of other systems as controls."""
    _: KW_ONLY
    system: Annotated[str | None, Option("NAME")] = None
    """The system that may have seen the tasks."""
    cutoff: Annotated[Day | None, Option("DATE")] = None
    """The system's training cutoff. Tasks dated from this day on count as unseen."""
    by: Annotated[str | None, Option("COLUMN")] = None
    """Test each value of this column separately, such as each platform."""
    controls: Annotated[Iterable[str], Option("A,B", parse=parsers.comma_separated)] = ()
    """The systems to compare --system with. By default, all the others."""
    corpus: Annotated[Paths, Option("PATH")] = ()
    """A file or folder of training data, to search for the tasks."""
    tasks: Annotated[Source | None, Option("TASKS")] = None
    """The tasks to search for. By default, those of the run."""


class SubsetArgs(DateOptions, ScoreOptions, kw_only=False):
    """The arguments of `subset`."""

    sources: Annotated[Results, Option("RESULTS...")]
    """Runs, Harbor jobs, Inspect logs, or tables with a row for each system and task."""
    _: KW_ONLY
    out: Annotated[StrPath, Option("FILE")]
    """Where to write the subset, as JSON."""
    size: Annotated[int, Option("N", least=1)] = 100
    """How many tasks to choose."""
    seed: Annotated[int, Option("N", least=0)] = 0
    """The seed for measuring the subset's error. It does not affect the choice."""


class EstimateArgs(ScoreOptions, kw_only=False):
    """The arguments of `estimate`."""

    file: StrPath
    """The file that `subset` wrote."""
    sources: Annotated[Results, Option("RESULTS...")]
    """Runs, Harbor jobs, Inspect logs, or tables with a row for each system and task."""


class ArenaArgs(ColumnOptions, kw_only=False):
    """The arguments of `arena`."""

    files: Annotated[Paths, Option("VOTES...")]
    """Tables with a row for each vote."""
    _: KW_ONLY
    control: Annotated[Iterable[str], Option("WHAT", parse=parsers.comma_separated)] = VOTE_EFFECTS
    """The effects to remove from the ratings, or `none`. By default, position,length,latency."""
