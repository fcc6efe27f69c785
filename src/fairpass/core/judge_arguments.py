"""The arguments of the `judge` commands."""

from collections.abc import Iterable
from dataclasses import KW_ONLY
from typing import Annotated

from fairpass.core import option_parsers as parsers
from fairpass.core.option_types import (
    Option,
    Paths,
    StrPath,
)
from fairpass.core.options import (
    ColumnOptions,
    JudgeOptions,
    PageOptions,
    ProgressOptions,
    VoteOptions,
    WorkerOptions,
)


class OutputArgs(ColumnOptions, kw_only=False):
    """The outputs that a person or a judge grades, and where their grades are kept."""

    sources: Annotated[Paths, Option("OUTPUTS...")]
    """Runs, or tables with a row for each output."""
    _: KW_ONLY
    tasks: Annotated[StrPath | None, Option("TASKS")] = None
    """The tasks that a table's rows answer."""
    out: Annotated[StrPath | None, Option("DIR")] = None
    """The folder for labels and results. By default, one under fairpass-runs/."""
    seed: Annotated[int, Option("N", least=0)] = 0
    """The seed for choosing and ordering the outputs."""


class LabelledArgs(OutputArgs, JudgeOptions, WorkerOptions, ProgressOptions):
    """Outputs with a person's labels."""

    labels: Annotated[StrPath | None, Option("WHERE")] = None
    """Where the labels are: a column, a CSV file, or the folder of `judge label`."""
    good: Annotated[str | None, Option("LABEL")] = None
    """The label that means good, or the lowest number that does."""
    scores: Annotated[Iterable[str], Option("COLUMN", parse=parsers.comma_separated)] = ()
    """Use the judge's grades in these columns, and call no model. `*` matches any text."""


class JudgeCheckArgs(LabelledArgs, VoteOptions):
    """The arguments of `judge check`."""

    pass_from: Annotated[float | None, Option("N")] = None
    """The lowest of the --scores that counts as a pass."""
    rubric: Annotated[StrPath | None, Option("FILE")] = None
    """Check the judge on the criteria in this file."""
    hacks: bool = False
    """Check how well the judge detects hacks. A good label then means that there is no hack."""
    size: Annotated[int | None, Option("N", least=1)] = None
    """Judge only this many outputs, chosen at random."""
    probes: Annotated[int, Option("N", least=0)] = 20
    """How many outputs to use for each test of the judge's bias and consistency."""


class JudgeAlignArgs(LabelledArgs):
    """The arguments of `judge align`."""

    grades: Annotated[int | None, Option("N", least=2)] = None
    """Use only this many grades to pick the checks, and the other grades to test them."""
    candidates: Annotated[int, Option("N", least=1, most=10)] = 3
    """How many checks to draft for each criterion."""


class JudgeLabelArgs(OutputArgs, PageOptions):
    """The arguments of `judge label`."""

    vote: bool = False
    """Vote between two systems' answers, without seeing whose they are."""
