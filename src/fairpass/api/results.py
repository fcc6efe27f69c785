"""The functions that read many systems' results: `compare`, `contamination`, `arena` and the like."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from fairpass.analysis.arena import Arena, rate
from fairpass.analysis.results import comparison, estimates, subsets
from fairpass.analysis.results import contamination as cutoffs
from fairpass.analysis.results.gate import Gate, gate
from fairpass.analysis.results.loader import ResultsOptions, load
from fairpass.analysis.results.overlap import Overlap, overlap, tasks_of_run
from fairpass.analysis.results.table import ResultsTable, estimate_of
from fairpass.api.config import column_roles, date_range, day_of, no_progress, task_ids
from fairpass.api.printable import Printable, as_json
from fairpass.core.content import long_integers
from fairpass.core.errors import InputError
from fairpass.core.option_types import Options, paths_in
from fairpass.core.options import FilterOptions, ScoreOptions
from fairpass.core.results_arguments import (
    VOTE_EFFECTS,
    ArenaArgs,
    CompareArgs,
    ContaminationArgs,
    EstimateArgs,
    ReportArgs,
    SubsetArgs,
)
from fairpass.core.signatures import takes
from fairpass.core.tabular import flat_row
from fairpass.core.text import some_of
from fairpass.formats.results.votes import read_votes
from fairpass.formats.subsets import check_replaceable, read_subset, write_subset
from fairpass.formats.tasks import read_tasks
from fairpass.report.arena import print_arena
from fairpass.report.comparison import print_comparison, print_gate
from fairpass.report.contamination import print_contamination, print_overlap
from fairpass.report.subsets import print_estimates, print_subset
from fairpass.stats.intervals import Estimate

log = logging.getLogger("fairpass")


@dataclass(frozen=True)
class CompareResult(comparison.Comparison, Printable):
    """The systems' ranks, their paired tests and the gate's decision, with a row for each system."""

    gate: Gate | None
    _top: int

    @property
    def ok(self) -> bool:
        return self.gate is None or self.gate.passed

    def rows(self) -> list[dict[str, Any]]:
        return list(map(flat_row, self.standings))

    def print(self, terminal: Console) -> None:
        print_comparison(terminal, self, self._top)
        if self.gate:
            print_gate(terminal, self.gate)


@takes(CompareArgs)
def compare(args: CompareArgs) -> CompareResult:
    """Say which systems really differ, by paired tests.

    `detect` and `margin` are differences in score, so 0.03 means 3 points.
    """
    table = _load(args.sources, args)
    found, decision = comparison.compare(table.scored(), args.cluster, args.detect, args.top), None
    if args.gate or args.baseline or args.margin:
        if len(table.systems) < 2:
            raise InputError("the gate needs the results of a baseline and of another system")
        decision = gate(table, table.find(args.baseline) if args.baseline else 0, args.margin, args.cluster)
    elif len(found.systems) > 1 and not found.pairs:
        raise InputError("no task has a result from two of the systems, so nothing can be paired")
    return CompareResult(**vars(found), gate=decision, _top=args.top)


@dataclass(frozen=True)
class ContaminationResult(Printable):
    """The evidence of leaked tasks. It has a row for each group tested, or else for each corpus match."""

    cutoff_test: cutoffs.Contamination | None
    corpus: Overlap | None
    score_without: Estimate | None
    """The system's score on the tasks that were not found in the corpus."""

    @property
    def ok(self) -> bool:
        return not (self.corpus and self.corpus.unread)

    def rows(self) -> list[dict[str, Any]]:
        matches = self.corpus.matches if self.corpus else ()
        return list(map(flat_row, self.cutoff_test.groups if self.cutoff_test else matches))

    def to_json(self) -> dict[str, Any]:
        corpus = self.corpus and vars(self.corpus) | {"score_without": self.score_without}
        return as_json((vars(self.cutoff_test) if self.cutoff_test else {"groups": []}) | {"corpus": corpus})

    def print(self, terminal: Console) -> None:
        if self.cutoff_test:
            print_contamination(terminal, self.cutoff_test)
            terminal.line(bool(self.corpus))
        if self.corpus:
            print_overlap(terminal, self.corpus, self.score_without)


@takes(ContaminationArgs)
def contamination(args: ContaminationArgs) -> ContaminationResult:
    """Look for leaked tasks, by a fall in a system's score after its cutoff, or in its training data."""
    day, has_tasks = day_of(args.cutoff), args.tasks is not None
    if not ((day and args.sources) or (args.corpus and not day and (args.sources or has_tasks))):
        raise InputError("give RESULTS with --cutoff DATE, or --corpus PATH with a run or --tasks TASKS")
    if (args.by or args.controls) and not day:
        raise InputError("--by and --controls are for --cutoff")
    table = _load(args.sources, args).scored() if args.sources else None
    if table and not args.system and len(table.systems) > 1:
        raise InputError(f"name the system with --system; there are {some_of(table.names, 6)}")
    row = table.find(args.system) if table and args.system else 0
    cutoff_test = score_without = None
    if table and day and (any(table.column("date")) or not args.corpus):
        cutoff_test = cutoffs.contamination(table, row, day, args.by, list(map(table.find, args.controls)))
    elif day:
        log.warning("the tasks have no dates, so --cutoff is not used")
    found = _search_corpus(args, table.systems[row].run if table else None) if args.corpus else None
    if table and found:
        is_found = table.among(found.tasks)
        if found.tasks and not is_found.any():
            log.warning("the results have none of the found tasks' ids, so they are not scored")
        else:
            score_without = estimate_of(table.scores[row][~is_found])
    return ContaminationResult(cutoff_test, found, score_without)


def _search_corpus(args: ContaminationArgs, run: Path | None) -> Overlap:
    if not (tasks := run and tasks_of_run(run) if args.tasks is None else read_tasks(args.tasks)):
        raise InputError("a table does not hold the tasks' texts, so --corpus needs --tasks TASKS")
    progress = args.progress or no_progress
    with long_integers():
        return overlap(
            tasks, paths_in(args.corpus), lambda read: progress("Megabytes searched", read >> 20, None)
        )


@dataclass(frozen=True)
class SubsetResult(subsets.SubsetReport, Printable):
    """The tasks that were chosen, and how well they predict a full score. It has a row for each task."""

    def rows(self) -> list[dict[str, Any]]:
        return [{"task_id": task_id} for task_id in self.tasks]

    def print(self, terminal: Console) -> None:
        print_subset(terminal, self)


@takes(SubsetArgs)
def subset(args: SubsetArgs) -> SubsetResult:
    """Choose a few tasks from which a new system's full score can be estimated, and write them to `out`."""
    check_replaceable(out := Path(args.out))
    made, chosen = subsets.choose(_load(args.sources, args).scored(), args.size, args.seed, str(out))
    write_subset(made, out)
    return SubsetResult(**vars(chosen))


@dataclass(frozen=True)
class EstimateResult(estimates.Estimates, Printable):
    """Each system's estimated score on the whole benchmark. It has a row for each system."""

    def rows(self) -> list[dict[str, Any]]:
        return [
            flat_row({"name": name, "estimate": score, "observed": self.observed[name]})
            for name, score in self.systems.items()
        ]

    def print(self, terminal: Console) -> None:
        print_estimates(terminal, self)


@takes(EstimateArgs)
def estimate(args: EstimateArgs) -> EstimateResult:
    """Estimate each system's score on a whole benchmark from its results on a subset."""
    found = estimates.estimate(read_subset(Path(args.file)), _load(args.sources, args).scored())
    return EstimateResult(**vars(found))


@takes(ReportArgs)
def report(args: ReportArgs) -> Path:
    """Write one HTML page, which works offline, about runs, tables and audits. Return the page's path."""
    from fairpass.report.page.builder import write_page  # The page builder is slow to import.

    write_page(paths_in(args.sources), Path(args.out), _results_options(args), args.title, args.cluster)
    return Path(args.out)


def _load(sources: Any, args: Options) -> ResultsTable:
    return load(sources, _results_options(args))


def _results_options(args: Options) -> ResultsOptions:
    """Return the options for reading results. An option that the command lacks has its default."""
    scores, tasks = args.as_group(ScoreOptions), args.as_group(FilterOptions)
    since, until = date_range(tasks)
    return ResultsOptions(
        column_roles(scores), list(scores.systems), task_ids(tasks.only), since, until, scores.adjusted
    )


@dataclass(frozen=True)
class ArenaResult(Arena, Printable):
    """The systems' ratings, and the effects that sway the votes. It has a row for each system."""

    def rows(self) -> list[dict[str, Any]]:
        return [
            flat_row({"name": one.name, "rating": self.systems[one.name], **vars(one)})
            for one in self.standings
        ]

    def print(self, terminal: Console) -> None:
        print_arena(terminal, self)


@takes(ArenaArgs)
def arena(args: ArenaArgs) -> ArenaResult:
    """Rate systems from votes between two answers."""
    wanted = {name.lower() for name in args.control} - {"none"}
    if not wanted.issubset(VOTE_EFFECTS):
        raise InputError(f"--control takes `none`, or some of {','.join(VOTE_EFFECTS)}")
    files = {file.resolve(): file for file in paths_in(args.files)}.values()
    votes = (vote for file in files for vote in read_votes(file, column_roles(args)))
    return ArenaResult(**vars(rate(votes, [name for name in VOTE_EFFECTS if name in wanted])))
