"""Defines `fairpass.benchmark`, which compares agents on tasks that it makes from a repository."""

import dataclasses
import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from fairpass.api import make
from fairpass.api.audit import audit
from fairpass.api.config import date_range, no_progress, run_config
from fairpass.api.grading import solver_config
from fairpass.api.printable import Printable
from fairpass.benchmark import readiness
from fairpass.benchmark.candidates import Candidate
from fairpass.benchmark.folder import BenchmarkFolder
from fairpass.benchmark.outcome import Outcome, outcome_of
from fairpass.benchmark.rounds import Ending, RoundOptions, Rounds
from fairpass.benchmark.standings import Standings
from fairpass.benchmark.supply import TaskSupply
from fairpass.core import option_parsers
from fairpass.core.arguments import RunArgs
from fairpass.core.benchmark_arguments import BenchmarkArgs
from fairpass.core.errors import InputError
from fairpass.core.make_arguments import ProjectOptions
from fairpass.core.option_types import optional_path
from fairpass.core.options import (
    DateOptions,
    EndpointOptions,
    LimitOptions,
    RequestOptions,
    SamplingOptions,
    WorkerOptions,
)
from fairpass.core.signatures import takes
from fairpass.engine.run import default_folder
from fairpass.environments import git
from fairpass.report.benchmark import plan_for, print_benchmark, progress_line
from fairpass.report.page.builder import check_page, write_benchmark_page

_WITH_A_MODEL = re.compile(r"([^\s=]+)=(\S+)")

log = logging.getLogger("fairpass")


@dataclass(frozen=True)
class BenchmarkResult(Outcome, Printable):
    """Who solves more of a repository's tasks, at what cost, and how surely. It has a row for each agent."""

    page: Path | None

    @property
    def ok(self) -> bool:
        return self.ending == Ending.DRY_RUN or (self.compared > 0 and self.ending != Ending.ERRORS)

    def rows(self) -> list[dict[str, Any]]:
        return [
            {**vars(one), "score": one.score.value, "low": one.score.low, "high": one.score.high}
            for one in self.ranking
        ]

    def print(self, terminal: Console) -> None:
        print_benchmark(terminal, self, self.page)


@takes(BenchmarkArgs)
def benchmark(args: BenchmarkArgs) -> BenchmarkResult:
    """Make tasks from a repository, and run agents on them until it is clear which solves more.

    Repeating the call resumes it, and adds tasks from the commits that are new.
    """
    repository = Path(args.repo).expanduser()
    folder = BenchmarkFolder(optional_path(args.out) or default_folder(repository, "benchmark"))
    candidates, tip = _candidates(args, folder), _tip_of(repository, args.commit)
    if args.sandbox == "none":
        raise InputError("agents and a project's tests need a sandbox; leave out --sandbox none")
    if not (budget := args.budget or 0) and not args.dry_run:
        raise InputError("say how many dollars it may spend, with --budget")
    date_range(args)
    for candidate in candidates:
        readiness.require_known_agent(candidate)
        if not args.dry_run:
            readiness.require_key_and_price(candidate)
    check_page(folder.page)
    config, progress = run_config(args.as_group(WorkerOptions)), args.progress or no_progress

    def attempt(candidate: Candidate, ids: Sequence[str], dollars: float) -> None:
        candidate.attempt(ids, {task.id for task in supply.tasks}, dollars, config, progress)

    def tell(standings: Standings) -> None:
        log.info("%s", progress_line(standings, folder.spent(), budget))

    def outcome_at(ending: Ending) -> Outcome:
        name = repository.resolve().name
        return outcome_of(name, folder, candidates, supply, rounds.standings(), ending, budget, args.adjusted)

    with folder.opened():
        for candidate in candidates:
            candidate.load()
        supply = TaskSupply(folder, _Makers(args), repository, tip, args.count)
        options = RoundOptions(
            attempt, lambda: budget - folder.spent(), args.concurrency, args.adjusted, tell
        )
        rounds = Rounds(candidates, supply, options)
        for line in plan_for(candidates, supply.most, 0 if args.dry_run else budget, folder.spent()):
            log.info("%s", line)
        if not args.dry_run:
            readiness.install_agents(candidates, config.settings)
        supply.add_new_commits({task for one in candidates for task in one.results})
        while args.dry_run and supply.extend():
            pass
        try:
            ending = Ending.DRY_RUN if args.dry_run else rounds.run()
        except KeyboardInterrupt:
            if (so_far := outcome_at(Ending.INTERRUPTED)).compared:
                write_benchmark_page(so_far, folder.page)
                log.info("the results so far are in %s", folder.page)
            raise
        outcome = outcome_at(ending)
        if not supply.tasks and ending != Ending.BUDGET:
            flaws = ", ".join(f"{count} for {flaw}" for flaw, count in outcome.flaws.items())
            causes = [
                *outcome.warnings,
                *([f"The audit left out {flaws}; see {folder.audits}."] * bool(flaws)),
            ]
            raise InputError("\n".join([f"{args.repo} gave no sound task.", *causes]))
        if page := folder.page if outcome.tasks and not args.dry_run else None:
            write_benchmark_page(outcome, page)
    return BenchmarkResult(**vars(outcome), page=page)


class _Makers:
    """Calls `make` and `audit` with the benchmark's options."""

    def __init__(self, args: BenchmarkArgs) -> None:
        self._args = args
        self._shared: dict[str, Any] = args.shared_with(WorkerOptions) | {"progress": args.progress}
        self._project = args.shared_with(ProjectOptions) | self._shared

    def history(self, out: Path, count: int) -> Sequence[str]:
        dates = self._args.shared_with(DateOptions)
        return make.history(self._args.repo, out=out, count=count, **dates, **self._project).warnings

    def bugs(self, out: Path, count: int, commit: str) -> Sequence[str]:
        project: dict[str, Any] = self._project | {"commit": commit}
        return make.bugs(self._args.repo, out=out, count=count, **project).warnings

    def flaws(self, tasks: Path, ids: Sequence[str], out: Path) -> Mapping[str, str]:
        found = audit(tasks, only=ids, out=out, **self._shared)
        flaws = {one["task_id"]: one["flaw"] for one in reversed(found.findings)}
        return {task: flaws.get(task, "") for task in ids if task in flaws or task not in found.unfinished}


def _tip_of(repository: Path, commit: str | None) -> str:
    if not repository.is_dir():
        raise InputError(f"{repository} is not a folder; clone the repository first")
    if not (tip := git.full_name(repository, commit or "HEAD")):
        wanted = f"the commit {commit}" if commit else "a commit"
        raise InputError(f"{repository} is not a git repository with {wanted}; try `git log` there")
    return tip


def _candidates(args: BenchmarkArgs, folder: BenchmarkFolder) -> list[Candidate]:
    pairs = [_agent_and_model(written, args.model) for written in args.agent]
    if len(set(pairs)) < max(2, len(pairs)):
        raise InputError(
            "name two or more different agents to compare, as in --agent claude-code --agent codex"
        )
    models = list(dict.fromkeys(model for _, model in pairs))
    prices, shared = _prices(args, models), args.shared_with(EndpointOptions)
    shared |= args.shared_with(SamplingOptions) | args.shared_with(LimitOptions)
    requests = RequestOptions(concurrency=args.concurrency, retries=args.retries)
    return [
        Candidate(
            agent if len(models) == 1 else f"{agent} ({model})",
            solver_config(RunArgs(folder.tasks, model, agent=agent, **shared)),
            dataclasses.replace(requests, price=prices.get(model)),
            folder,
        )
        for agent, model in pairs
    ]


def _agent_and_model(written: str, shared: str | None) -> tuple[str, str]:
    if (found := _WITH_A_MODEL.fullmatch(written)) and not os.path.exists(written):
        return found[1], found[2]
    if not shared:
        raise InputError(f"the agent {written} has no model; give --model, or write --agent AGENT=MODEL")
    return written, shared


def _prices(args: BenchmarkArgs, models: Sequence[str]) -> dict[str, Sequence[float] | None]:
    priced = models[0] if len(models) == 1 else args.model
    if args.price and priced not in models:
        raise InputError("the agents have different models, so give each price as --model-price MODEL=IN,OUT")
    prices = {priced or "": args.price}
    for model, rates in (args.model_price or {}).items():
        if model not in models:
            raise InputError(f"--model-price names {model}, but the agents' models are {', '.join(models)}")
        try:
            prices[model] = RequestOptions(price=option_parsers.price(rates)).price
        except (ValueError, InputError):
            raise InputError(
                f"--model-price must be MODEL=IN,OUT[,CACHED[,WRITE]], not {model}={rates}"
            ) from None
    return prices
