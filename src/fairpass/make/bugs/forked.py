"""Tries a bug quickly: in a fork of a warm pytest, on only the tests that reach it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from fairpass.make.bugs.bug import Bug, BugFinding, BugLocation, BugOutcome
from fairpass.make.bugs.fork_server import ForkJob, Function, Json, functions_in
from fairpass.make.bugs.project_spec import ProjectSpec
from fairpass.make.bugs.whole import agreed
from fairpass.make.context import MakeContext
from fairpass.make.issues import Failure
from fairpass.make.projects import BuiltProject
from fairpass.projects.diagnosis import last_line
from fairpass.projects.results import FAILED, PASSED
from fairpass.scoring.limits import REFERENCE_FACTOR, seconds_for_sample

_TRACING_FACTOR = 30
_CHEAP_SETUP_SECONDS = 0.05
_ANSWERS = TypeAdapter(list[dict[str, Any]])

_FEWEST_LISTED_TESTS, _LIKELIEST = 20, 3
_SPARE_SECONDS = 1


class SurveyedTest(NamedTuple):
    """What one stable test costs, and whether it uses randomness or starts programs."""

    file: str
    cpu_seconds: float
    seconds: float
    by_chance: bool
    starts_programs: bool


class Survey:
    """Runs the tests with no bug, to learn which are stable, how long each takes and what code it reaches.

    A test is stable if it passes in the whole suite, in its file alone, and when traced.
    """

    def __init__(self, project: BuiltProject, context: MakeContext, ask: Callable[[ForkJob], Json]) -> None:
        self.tests: dict[str, SurveyedTest] = {}
        self.seconds_to_collect: dict[str, float] = {}
        self.reaching: dict[Function, list[str]] = defaultdict(list)
        self.lines_run: dict[str, set[int]] = defaultdict(set)
        self._project, self._context, self._ask = project, context, ask
        self._seconds = seconds_for_sample(project.recipe, project.health.seconds)
        files: dict[str, list[str]] = defaultdict(list)
        for test in project.health.passing:
            files[test.partition("::")[0]].append(test)
        jobs = [None, *(ids for file, ids in files.items() if file.endswith(".py"))]
        answers = context.pool.map(self._once, jobs)
        (imports,) = next(answers)
        self.run_on_import = set(self._take_trace(imports))
        for done, (alone, *traced) in enumerate(answers, 1):
            self._take_file(alone, traced)
            context.progress("Covering test files", done, len(jobs) - 1)

    def of_files(self, files: Iterable[str]) -> list[str]:
        wanted = set(files)
        return [test for test, about in self.tests.items() if about.file in wanted]

    def files_of(self, tests: Iterable[str]) -> list[str]:
        return sorted({self.tests[test].file for test in tests})

    def _once(self, ids: list[str] | None) -> list[Json]:
        key = ["survey", self._project.key, ids]
        return self._context.journal.once(_ANSWERS, key, lambda: self._file(ids) if ids else self._imports())

    def _imports(self) -> list[Json]:
        return [
            self._ask(ForkJob((), self._seconds, cold=True, targets=self._project.health.targets, trace=True))
        ]

    def _file(self, ids: list[str]) -> list[Json]:
        alone = self._ask(ForkJob(ids, self._seconds, cold=True, targets=[ids[0].partition("::")[0]]))
        passed = {
            test: result for test, result in alone.get("tests", {}).items() if result["status"] == PASSED
        }
        # If setup is cheap, trace each test in its own fork. In a shared fork, code that fills a cache would
        # seem to be reached only by the first test.
        is_cheap = all(result["setup"] < _CHEAP_SETUP_SECONDS for result in passed.values())
        groups = [[test] for test in passed] if is_cheap else [list(passed)]

        def trace(group: list[str]) -> Json:
            cpu, clock = (sum(passed[test][name] for test in group) for name in ("cpu_seconds", "seconds"))
            return self._ask(ForkJob(group, 5 + _TRACING_FACTOR * cpu, clock, trace=True, seed=1))

        return [alone, *map(trace, groups)]

    def _take_file(self, alone: Json, traced: Sequence[Json]) -> None:
        for answer in traced:
            stable = [test for test, result in answer.get("tests", {}).items() if result["status"] == PASSED]
            for function in self._take_trace(answer) if stable else ():
                self.reaching[function] += stable
            for test in stable:
                file, result = test.partition("::")[0], alone["tests"][test]
                self.tests[test] = SurveyedTest(file, *(result[name] for name in SurveyedTest._fields[1:]))
        if results := alone.get("tests"):
            in_tests = sum(result["cpu_seconds"] for result in results.values())
            self.seconds_to_collect[next(iter(results)).partition("::")[0]] = alone["cpu_seconds"] - in_tests

    def _take_trace(self, answer: Json) -> Iterable[Function]:
        for path, lines in answer.get("lines", {}).items():
            self.lines_run[path].update(lines)
        return functions_in(answer)


class ForkedRuns:
    """Tests bugs in forks, after `survey` has found which tests reach each function."""

    def __init__(self, project: BuiltProject, context: MakeContext) -> None:
        self._project, self._context = project, context
        self._spec = ProjectSpec.of(project)
        self._scope = cache(self._files_for)

    def survey(self) -> None:
        self._survey = Survey(self._project, self._context, self._ask)
        self._reaching_file: dict[str, set[str]] = defaultdict(set)
        for (path, _), tests in self._survey.reaching.items():
            self._reaching_file[path].update(tests)

    @property
    def stable(self) -> Collection[str]:
        return self._survey.tests

    @property
    def paths(self) -> Collection[str] | None:
        return self._survey.lines_run

    def reaches(self, place: BugLocation) -> bool:
        """Return whether a test calls this function or, for a class, any of its methods."""
        functions = [
            one
            for one in place.file.outline.definitions
            if not one.is_class and place.definition.first <= one.first <= place.definition.last
        ]
        called = ((place.file.path, one.first) for one in functions)
        return not functions or any(
            one in self._survey.reaching or one in self._survey.run_on_import for one in called
        )

    def try_bug(self, bug: Bug) -> BugFinding:
        if not all(
            self._survey.lines_run[edit.place.file.path].intersection(edit.lines) for edit in bug.edits
        ):
            return BugFinding(BugOutcome.UNREACHED)
        survey = self._survey
        listed = survey.of_files(file for edited in bug.files for file in self._scope(edited.path))
        texts = {file.path: file.before for file in bug.fix}
        first = self._swapped(bug, texts, survey.tests) or self._imported(texts, listed, seed=0)
        if "stopped" in first:
            return BugFinding(BugOutcome.STOPPED)
        if not (caught := [test for test in _failures(first) if not survey.tests[test].by_chance]):
            return BugFinding(BugOutcome.SURVIVED)
        # Run the failing tests again as grading will: after a fresh import, among the other tests in their
        # files.
        second = self._imported(texts, survey.of_files(survey.files_of(caught)), seed=1)
        if "stopped" in second:
            return BugFinding(BugOutcome.STOPPED)
        failures = agreed(_failures(first), _failures(second))
        failures = [failure for failure in failures if not survey.tests[failure.test].by_chance]
        control = self._ask(self._job([failure.test for failure in failures]))
        if not failures or "stopped" in control or _failures(control):
            return BugFinding(BugOutcome.UNSTABLE)
        passing = tuple(test for test in listed if self._still_passes(test, [first, second]))
        if not passing:
            return BugFinding(BugOutcome.BREAKS_ALL)
        return BugFinding(BugOutcome.KEPT, tuple(failures), passing)

    def passes(self, texts: Mapping[str, str], bug: Bug, finding: BugFinding) -> bool:
        """Tell whether a bug's task is passed by the original project with other texts at the bug's place."""
        failing = [one.test for one in finding.failures]
        # Most mutants fail one of the first few tests that the bug fails.
        for tests in filter(None, [failing[:_LIKELIEST], [*failing[_LIKELIEST:], *finding.passing]]):
            answer = self._swapped(bug, texts, set(tests)) or self._imported(texts, tests, seed=0)
            if "stopped" in answer or not _failures(answer).keys().isdisjoint(tests):
                return False
        return True

    def _swapped(self, bug: Bug, texts: Mapping[str, str], among: Collection[str]) -> Json | None:
        """Test by swapping the bug's one function in place. Return None if that needs a fresh import."""
        (edit, *others) = bug.edits
        definition, path = edit.place.definition, edit.place.file.path
        if others or definition.is_class or (path, definition.first) in self._survey.run_on_import:
            return None
        swap = (path, definition.first, definition.name.rpartition(".")[2])
        job = self._job(
            [one for one in self._survey.reaching.get((path, definition.first), []) if one in among]
        )
        answer = self._ask(job._replace(files=_as_sent(texts), swap=swap))
        return None if "needs_import" in answer else answer

    def _imported(self, texts: Mapping[str, str], tests: Sequence[str], seed: int) -> Json:
        files = self._survey.files_of(tests)
        job = self._job(tests, sum(self._survey.seconds_to_collect[file] for file in files))
        answer = self._ask(job._replace(cold=True, targets=files, files=_as_sent(texts), seed=seed))
        why = last_line("\n".join(answer.get("troubles", ()))).removeprefix("E   ")
        unloaded = {test: {"status": FAILED, "message": why} for test in tests}
        return answer | {"tests": unloaded | answer.get("tests", {})}

    def _job(self, tests: Sequence[str], seconds_to_collect: float = 0) -> ForkJob:
        about = [self._survey.tests[test] for test in tests]
        usual = seconds_to_collect + sum(test.cpu_seconds for test in about)
        return ForkJob(tests, _SPARE_SECONDS + REFERENCE_FACTOR * usual, sum(test.seconds for test in about))

    def _still_passes(self, test: str, answers: Sequence[Json]) -> bool:
        """Return whether a test passes with the bug.

        A test that was not run is assumed to pass, unless it starts programs.
        """
        statuses = {answer["tests"][test]["status"] for answer in answers if test in answer["tests"]}
        return statuses == {PASSED} if statuses else not self._survey.tests[test].starts_programs

    def _files_for(self, path: str) -> list[str]:
        """Return the test files that reach a source file. Add more test files if they have few tests."""
        survey = self._survey
        files = survey.files_of(self._reaching_file.get(path) or survey.tests)
        others = [file for file in survey.files_of(survey.tests) if file not in files]
        while others and len(survey.of_files(files)) < _FEWEST_LISTED_TESTS:
            files.append(others.pop(0))
        return files

    def _ask(self, job: ForkJob) -> Json:
        return self._context.pool.run(partial(self._spec.run_in_fork, job), self._spec.recipe)


def _as_sent(texts: Mapping[str, str]) -> dict[str, str]:
    return {path: text.encode(errors="surrogateescape").decode("latin-1") for path, text in texts.items()}


def _failures(answer: Json) -> dict[str, Failure]:
    return {
        test: Failure(test, result["message"], result.get("line") or 0)
        for test, result in answer["tests"].items()
        if result["status"] == FAILED
    }
