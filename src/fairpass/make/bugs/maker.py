"""Makes bug tasks: chooses the strategies, tests their candidates, and writes a task for each bug kept."""

import datetime
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import Any

from pydantic import TypeAdapter

from fairpass.core.content import content_key
from fairpass.core.controls import Solution
from fairpass.core.errors import InputError
from fairpass.core.interleave import in_turn
from fairpass.core.task import Task
from fairpass.core.text import counted
from fairpass.environments import sources
from fairpass.kinds.repo.scorer import RepoScorer
from fairpass.make import mutants, projects
from fairpass.make.bugs import by_model, strategies
from fairpass.make.bugs.bug import Bug, BugFinding, BugOutcome
from fairpass.make.bugs.by_model import Draft
from fairpass.make.bugs.forked import ForkedRuns
from fairpass.make.bugs.hiding import TestHider
from fairpass.make.bugs.issue import BugIssues, issues_of
from fairpass.make.bugs.places import Copies, families_of, places_in
from fairpass.make.bugs.strategies import COMBINED, PROCEDURAL
from fairpass.make.bugs.whole import WholeRuns
from fairpass.make.context import MakeConfig, MakeContext, MakeResult
from fairpass.make.projects import BuiltProject
from fairpass.projects.controls import python_sources

STRATEGIES = (*PROCEDURAL, *COMBINED, *by_model.STRATEGIES)

_COMBINED_SHARE = 0.15
_FINDING, _IS_WEAK = TypeAdapter(BugFinding), TypeAdapter(bool)

Kept = tuple[Bug, BugFinding]


def make_bugs(
    config: MakeConfig,
    source: str,
    choices: Mapping[str, Any],
    targets: Sequence[str],
    count: int,
    named: Sequence[str],
) -> MakeResult:
    output = config.output
    output.check_replaceable()
    chosen = _strategies(named, has_model=config.model is not None)
    with projects.open_source(config, source, choices, "bugs in") as (recipe, context), ExitStack() as stack:
        context.progress("Building, and running the tests", 0, None)
        project = stack.enter_context(projects.open_project(recipe, tuple(targets), context))
        search = BugSearch(project, context, tester_for(project, context, stack), chosen, count)
        kept = search.find()
        dates = {task.id: task.date for task in output.existing()}
        write = partial(_task, project, context, TestHider(project.tree), search.issues, dates)
        tasks = list(context.pool.map(write, kept))
    if not tasks:
        raise InputError(f"no bug was kept: {search.summary()}")
    if len(tasks) < count:
        context.warnings.append(f"The project gave only {counted(len(tasks), 'task')}: {search.summary()}")
    manifest = output.write(tasks, "bugs", sources.label_of(recipe), context.seed)
    return context.made(manifest, {"strategies": search.counts_by_strategy()})


def _strategies(named: Sequence[str], has_model: bool) -> list[str]:
    names = {name.strip().lower().replace("-", "_").removeprefix("func_pm_") for name in named}
    if unknown := names - set(STRATEGIES):
        raise InputError(f"there is no strategy called {min(unknown)!r}; choose from {', '.join(STRATEGIES)}")
    if not has_model and (costly := names & set(by_model.STRATEGIES)):
        raise InputError(f"the strategy {min(costly)} needs --model")
    possible = [name for name in STRATEGIES if has_model or name not in by_model.STRATEGIES]
    return [name for name in possible if name in names or not names]


def tester_for(project: BuiltProject, context: MakeContext, stack: ExitStack) -> ForkedRuns | WholeRuns:
    if project.can_fork:
        forked = ForkedRuns(project, context)
        stack.callback(context.stop_jobs)
        functions = projects.without_doctests(project.health.passing)
        forked.survey()
        if 2 * len(forked.stable) >= len(functions) > 0:
            return forked
        context.warnings.append(
            "Most of the tests fail in a fork or alone, so each bug was tried on all of them."
        )
    whole = WholeRuns(project, context)
    if not whole.stable:
        raise InputError("no test passes twice in a row, apart from doctests, which a patch could edit")
    return whole


class BugSearch:
    """Tests candidates in parallel but accepts them in order, so the number of workers has no effect."""

    def __init__(
        self,
        project: BuiltProject,
        context: MakeContext,
        tester: ForkedRuns | WholeRuns,
        chosen: Sequence[str],
        count: int,
    ) -> None:
        self._project, self._context, self._tester = project, context, tester
        self._places = [place for place in places_in(project, tester.paths) if tester.reaches(place)]
        self._chosen, self._count = strategies.for_places(chosen, self._places), count
        self._copies, self.issues = Copies(project), issues_of(project)
        self._outcomes = {strategy: Counter[BugOutcome]() for strategy in self._chosen}
        self._seen: set[str] = set()
        self._missing = count
        if not (self._places or "python" in families_of(project)):
            raise InputError("the project has no function outside its tests, examples and generated files")
        if not self._places:
            raise InputError(
                "the tests run no function of the project's own. If they import an installed copy, "
                "use --install 'pip install -e .'"
            )
        if not self._chosen:
            raise InputError(f"the strategy {chosen[0]} is only for Python")

    def find(self) -> list[Kept]:
        alone = [name for name in self._chosen if name not in COMBINED]
        mixes = [name for name in self._chosen if name in COMBINED]
        singles = self._kept(self.drafts(alone or list(PROCEDURAL)))
        wanted = self._count if not alone else int(_COMBINED_SHARE * self._count) if mixes else 0
        parts = self._take(singles, self._count - wanted if alone else 2 * self._count + 10)
        combinations = in_turn(strategies.combined(name, parts, self._context.seed) for name in mixes)
        kept = [*(parts if alone else ()), *self._take(self._kept(map(_ready, combinations)), wanted)]
        return [*kept, *self._take(singles, self._count - len(kept) if alone else 0)]

    def _take(self, bugs: Iterator[Kept], count: int) -> list[Kept]:
        self._missing = count
        return list(islice(bugs, count))

    def drafts(self, names: Sequence[str]) -> Iterator[Draft]:
        """Yield the strategies' candidates in turn. With a model, half of the candidates are the model's."""
        project, places, model, seed = self._project, self._places, self._context.model, self._context.seed
        if by_model.PR_MIRROR in names and not (
            project.recipe.commit and sources.is_local(project.recipe.source)
        ):
            self._context.warnings.append(
                f"{by_model.PR_MIRROR} was left out, as it needs a local git repository."
            )
            names = [name for name in names if name != by_model.PR_MIRROR]
        edits = in_turn(strategies.procedural(name, places, seed) for name in names if name in PROCEDURAL)
        written = (
            by_model.drafts(name, project, places, model, seed)
            for name in names
            if model and name not in PROCEDURAL
        )
        return in_turn([map(_ready, edits), in_turn(written)])

    def counts_by_strategy(self) -> dict[str, Any]:
        return {
            strategy: {
                "tried": outcomes.total(),
                "kept": outcomes[BugOutcome.KEPT],
                "dropped": {
                    str(why): outcomes[why] for why in BugOutcome if outcomes[why] and why != BugOutcome.KEPT
                },
            }
            for strategy, outcomes in self._outcomes.items()
        }

    def summary(self) -> str:
        outcomes = sum(self._outcomes.values(), Counter[BugOutcome]())
        counts = ", ".join(f"{number:,} {why.replace('_', ' ')}" for why, number in outcomes.most_common())
        return f"there were {counted(outcomes.total(), 'candidate')}" + (f" ({counts})." if counts else ".")

    def _kept(self, drafts: Iterable[Draft]) -> Iterator[Kept]:
        for bug, patch, finding in self._context.pool.map(self._try, drafts, needed=lambda: self._missing):
            if patch and patch in self._seen:
                continue
            self._seen.add(patch)
            self._outcomes.get(bug.strategy, Counter())[finding.outcome] += 1
            done = sum(outcomes[BugOutcome.KEPT] for outcomes in self._outcomes.values())
            self._context.progress("Finding bugs", done, self._count)
            if finding.outcome == BugOutcome.KEPT:
                self._missing -= 1
                yield bug, finding

    def _try(self, draft: Draft) -> tuple[Bug, str, BugFinding]:
        bug = draft()
        if not (patch := bug.patch()):
            return bug, patch, BugFinding(BugOutcome.NO_CODE)
        if any(map(self._copies.give_away, bug.edits)):
            return bug, patch, BugFinding(BugOutcome.HAS_A_COPY)
        key = [self._project.key, patch]
        finding = self._context.journal.once(_FINDING, key, partial(self._tester.try_bug, bug))
        if finding.outcome != BugOutcome.KEPT:
            return bug, patch, finding
        if self.issues.gives_away(bug, finding):
            return bug, patch, BugFinding(BugOutcome.UNFAIR)
        is_weak = partial(self._has_weak_tests, bug, finding)
        has_mutants = bool(python_sources(bug.fix))  # The audit mutates only Python.
        if has_mutants and self._context.journal.once(_IS_WEAK, [*key, bug.strategy], is_weak):
            return bug, patch, BugFinding(BugOutcome.WEAK_TESTS)
        return bug, patch, finding

    def _has_weak_tests(self, bug: Bug, finding: BugFinding) -> bool:
        return mutants.show_weak_tests(
            Solution(python_sources(bug.fix), json.dumps),
            _id_of(bug, self._project),
            lambda texts: self._tester.passes(json.loads(texts), bug, finding),
        )


def _id_of(bug: Bug, project: BuiltProject) -> str:
    return f"{projects.name_of(project.recipe)}.{bug.strategy}.{content_key(bug.patch())[:8]}"


def _ready(bug: Bug) -> Draft:
    return lambda: bug


def _task(
    project: BuiltProject,
    context: MakeContext,
    hider: TestHider,
    issues: BugIssues,
    dates: Mapping[str, datetime.date | None],
    kept: Kept,
) -> Task:
    (bug, finding), name = kept, projects.name_of(project.recipe)
    task_id, failing = _id_of(bug, project), {failure.test for failure in finding.failures}
    patches, (request, is_by_model) = hider.patches(bug, failing), issues.write(bug, finding, context.model)
    return Task(
        id=task_id,
        request=request,
        environment=project.recipe,
        scorer=RepoScorer(
            fail_to_pass=(*sorted(failing), *finding.cut_short),
            pass_to_pass=finding.passing,
            setup_patch=patches.setup,
            test_patch=patches.tests,
        ),
        reference=patches.fix,
        date=dates.get(task_id) or datetime.date.today(),
        group=name,
        tags={"strategy": bug.strategy, "request_from": "model" if is_by_model else "template"},
    )
