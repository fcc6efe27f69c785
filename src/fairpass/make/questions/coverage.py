"""Asks which tests run a function, after tracing each of a project's pytest tests in a fork of its own."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from random import Random
from typing import Any

from pydantic import TypeAdapter

from fairpass.core.errors import InputError
from fairpass.kinds.question.named import Place, is_a_test
from fairpass.kinds.question.project import ProjectFiles, own_name
from fairpass.make.bugs.fork_server import ForkJob, Function, Json, functions_in
from fairpass.make.bugs.project_spec import ProjectSpec
from fairpass.make.context import MakeContext
from fairpass.make.projects import BuiltProject
from fairpass.make.questions.graph import Symbol
from fairpass.make.questions.topics import Question, described, shuffled
from fairpass.projects.results import PASSED
from fairpass.scoring.limits import seconds_for_sample

_TRACE = TypeAdapter(dict[str, Any])


class Coverage:
    """The tests that are sure to run each function, and the tests of which nothing is sure."""

    def __init__(self, built: BuiltProject, files: ProjectFiles, context: MakeContext) -> None:
        self._built, self._files, self._context = built, files, context
        self._running: dict[Function, list[Place]] = defaultdict(list)
        if "functions" not in (imports := self._trace(())):
            raise InputError("the tests could not be collected under a tracer")
        self._on_import = set(functions_in(imports))
        self._complete: set[Place] = set()
        """The tests whose trace has all that they run."""
        cases: dict[Place, list[str]] = defaultdict(list)
        for case in built.health.passing:
            cases[_test_of(case)].append(case)
        partly_run = set(map(_test_of, built.health.left_out))
        tests = [test for test in cases if test[0].endswith(".py")]
        traces = context.pool.map(lambda test: self._trace(cases[test]), tests)
        for done, (test, trace) in enumerate(zip(tests, traces, strict=True), 1):
            context.progress("Tracing tests", done, len(tests))
            results = trace.get("tests", {}).values()
            if results and all(one["status"] == PASSED and not one["by_chance"] for one in results):
                for function in functions_in(trace):
                    self._running[function].append(test)
                if test not in partly_run and not any(one["starts_programs"] for one in results):
                    self._complete.add(test)

    @property
    def traced(self) -> int:
        return len(self._complete)

    def questions(self, subjects: Sequence[Symbol], rng: Random) -> Iterator[Question]:
        defined = {
            (path, one.name)
            for path in self._files.source_paths()
            if path.endswith(".py") and "def test" in self._files.text_of(path)
            for one in self._files.definitions_in(path)
            if not one.is_class and own_name(one.name).startswith("test")
        }
        traced_files, spellings = {path for path, _ in self._complete}, Counter(one.place for one in subjects)
        unsure = {"::".join(one) if one[0] in traced_files else one[0] for one in defined - self._complete}
        for subject in shuffled(subjects, False, rng):
            function = (subject.path, subject.definition.first)
            tests = sorted(self._running.get(function, ()))
            # A test that a class inherits has no definition that an answer could name.
            is_fit = all(one in defined and is_a_test(one) for one in tests) and spellings[subject.place] == 1
            if tests and is_fit and function not in self._on_import and not subject.name.startswith("__"):
                request = (
                    f"Which test functions run {described(subject)}, whether directly, through other code or "
                    "in a fixture? Take each test as run alone."
                )
                yield Question(request, tests, sorted(unsure))

    def _trace(self, cases: Sequence[str]) -> Json:
        """Trace some cases of one test or, with none, the imports that all tests share."""
        built, spec = self._built, ProjectSpec.of(self._built)
        seconds = seconds_for_sample(built.recipe, built.health.seconds)
        job = ForkJob(cases, seconds, cold=not cases, targets=built.health.targets, trace=True)

        def run() -> Json:
            answer = self._context.pool.run(partial(spec.run_in_fork, job), spec.recipe)
            return {name: answer[name] for name in ("tests", "functions") if name in answer}

        return self._context.journal.once(_TRACE, ["trace", built.key, cases], run)


def _test_of(case: str) -> Place:
    path, _, name = case.partition("::")
    return path, name.partition("[")[0].replace("::", ".")
