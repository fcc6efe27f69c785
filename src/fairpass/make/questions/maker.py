"""Makes `locate` tasks: takes questions from each topic in turn, and keeps those that are fair to ask."""

import datetime
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import PurePosixPath
from random import Random
from typing import Any

from fairpass.core.content import content_key
from fairpass.core.errors import BrokenTask, InputError
from fairpass.core.interleave import in_turn
from fairpass.core.task import Task
from fairpass.environments import sources
from fairpass.environments.recipe import Recipe
from fairpass.kinds.question.locate import LocateScorer, listing
from fairpass.kinds.question.project import ProjectFiles, own_name
from fairpass.languages import syntax
from fairpass.languages.outline import LANGUAGE_NAMES
from fairpass.make import projects
from fairpass.make.context import MakeConfig, MakeContext, MakeResult
from fairpass.make.questions.coverage import Coverage
from fairpass.make.questions.graph import CodeGraph, Symbol
from fairpass.make.questions.topics import BY_READING, Question
from fairpass.sandbox.layers import Layers

TESTS = "tests"
TOPICS = (*BY_READING, TESTS)

MOST_EXPECTED = 8
_SOURCE_FIELDS = {"source", "commit", "folder", "keep", "digest", "withheld"}

Asked = tuple[str, str, LocateScorer]
"""A question's topic, request and scorer."""


def make_questions(
    config: MakeConfig,
    source: str,
    choices: Mapping[str, Any],
    targets: Sequence[str],
    count: int,
    named: Sequence[str],
) -> MakeResult:
    output = config.output
    output.check_replaceable()
    topics = _topics(named)
    with (
        projects.open_source(config, source, choices, "questions about") as (recipe, context),
        Layers() as layers,
    ):
        context.progress("Reading the code", 0, None)
        files = ProjectFiles(sources.fetch(recipe, layers).tree, sources.name_of(recipe.source))
        search = QuestionSearch(recipe, files, context)
        streams = [search.by_reading(topic) for topic in topics if topic != TESTS]
        streams += [search.by_running(tuple(targets), is_required=bool(named))] if TESTS in topics else []
        asked = list(islice(in_turn(streams), count))
    label = sources.label_of(recipe)
    if not asked:
        problem = f"no question about {label} has an answer that is certain"
        raise InputError("\n".join([problem, *context.warnings]))
    if len(asked) < count:
        context.warnings.append(
            f"Only {len(asked):,} of the {count:,} questions have answers that are certain."
        )
    dates = {task.id: task.date for task in output.existing()}
    manifest = output.write([_task(one, recipe, dates) for one in asked], "questions", label, context.seed)
    by_topic = Counter(topic for topic, _, _ in asked)
    summary = f"By topic: {', '.join(f'{by_topic[topic]:,} {topic}' for topic in topics)}."
    return context.made(manifest, {"summary": [summary], "topics": {one: by_topic[one] for one in topics}})


def _topics(named: Sequence[str]) -> list[str]:
    names = {name.strip().lower().replace("_", "-") for name in named}
    if unknown := names - set(TOPICS):
        raise InputError(f"there is no topic called {min(unknown)!r}; choose from {', '.join(TOPICS)}")
    return [name for name in TOPICS if name in names or not names]


class QuestionSearch:
    """Yields each topic's questions about one project, in an order that the seed decides."""

    def __init__(self, recipe: Recipe, files: ProjectFiles, context: MakeContext) -> None:
        self._recipe, self._files, self._context = recipe, files, context
        self._graph = CodeGraph(files)
        self._subjects = [
            one for one in self._graph.symbols if PurePosixPath(one.path).is_relative_to(recipe.member)
        ]
        if not self._subjects:
            raise InputError(f"the project has no function or class in {LANGUAGE_NAMES}, outside its tests")

    def by_reading(self, topic: str) -> Iterator[Asked]:
        questions = BY_READING[topic](self._graph, self._subjects, self._rng(topic))
        return self._fair(topic, questions, self._graph.symbols)

    def by_running(self, targets: tuple[str, ...], is_required: bool) -> Iterator[Asked]:
        """Yield the questions about tests. Unless they are required, a project may have none."""
        subjects = [one for one in self._subjects if one.path.endswith(".py") and one.is_nameable]
        if not (is_required or 2 * len(subjects) >= len(self._subjects)):
            return iter(())
        try:
            coverage = self._coverage(targets, subjects)
        except (InputError, BrokenTask) as error:
            if is_required:
                raise
            self._context.warnings.append(f"Asked nothing about tests: {error}")
            return iter(())
        return self._fair(TESTS, coverage.questions(subjects, self._rng(TESTS)), (), coverage.traced)

    def _coverage(self, targets: tuple[str, ...], subjects: Sequence[Symbol]) -> Coverage:
        unsupported = InputError("that topic is for Python tests that pytest runs, with no database server")
        if not subjects:
            raise unsupported
        self._context.progress("Building, and running the tests", 0, None)
        with ExitStack() as stack:
            built = stack.enter_context(projects.open_project(self._recipe, targets, self._context))
            stack.callback(self._context.stop_jobs)
            self._context.left_out.clear()  # An answer may name such a test or not, so it needs no warning.
            if not built.can_fork:
                raise unsupported
            return Coverage(built, self._files, self._context)

    def _rng(self, topic: str) -> Random:
        return Random(f"{self._context.seed} {topic}")

    def _fair(
        self, topic: str, questions: Iterator[Question], pool: Sequence[Symbol], tests: int = 0
    ) -> Iterator[Asked]:
        """Keep a question if it does not hold its answer, and if listing everything would earn nothing."""
        candidates = {one.place for one in pool if one.definition.is_class == (topic == "subclasses")}
        for request, expected, ignored in questions:
            ignored_here = sum(one.rpartition("::")[::2] in candidates for one in ignored)
            has_rivals = tests + len(candidates) - ignored_here >= 2 * len(expected)
            is_hidden = syntax.words_in(request).isdisjoint(own_name(name) for _, name in expected)
            if len(expected) <= MOST_EXPECTED and has_rivals and is_hidden:
                scorer = LocateScorer(expected=tuple(map("::".join, expected)), ignored=tuple(ignored))
                if scorer.verdict_on(listing(expected), self._files, request).outcome == "pass":
                    yield topic, request, scorer


def _task(asked: Asked, recipe: Recipe, dates: Mapping[str, datetime.date | None]) -> Task:
    (topic, request, scorer), name = asked, projects.name_of(recipe)
    task_id = f"{name}.{topic}.{content_key(request, *scorer.expected)[:8]}"
    return Task(
        id=task_id,
        request=request,
        environment=Recipe(**recipe.model_dump(include=_SOURCE_FIELDS)),
        scorer=scorer,
        reference=scorer.own_reference.text,
        date=dates.get(task_id) or datetime.date.today(),
        group=name,
        tags={"topic": topic},
    )
