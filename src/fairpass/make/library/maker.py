"""Makes a task of writing a project's functions again, whose targets are the tests that its stubs fail."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from libcst import ParserSyntaxError

from fairpass.core.errors import BrokenTask, InputError
from fairpass.core.task import Stop, Task
from fairpass.core.text import counted, some_of
from fairpass.environments import sources
from fairpass.kinds.repo.scorer import RepoScorer, with_a_limit_on_each_test
from fairpass.languages.outline import family_of
from fairpass.make import packages, projects
from fairpass.make.bugs import places
from fairpass.make.bugs.hiding import TestHider
from fairpass.make.context import MakeConfig, MakeContext, MakeResult
from fairpass.make.health import NO_TESTS
from fairpass.make.library import in_other_languages, in_python
from fairpass.make.library.stubbed import StubbedFile
from fairpass.make.projects import BuiltProject
from fairpass.projects import diagnosis
from fairpass.projects.calibration import RepoCalibration
from fairpass.projects.patches import diff_of
from fairpass.projects.runner import ProjectRunner, ReferenceChanges, TestRun
from fairpass.projects.start import BUILT_COPY
from fairpass.projects.suite import Suite
from fairpass.projects.validation import calibrate_on_what_passes
from fairpass.scoring.limits import REFERENCE_FACTOR, seconds_for_sample

_STOP = Stop(steps=500, seconds=2 * 3600)
_STUBS = {"python": in_python.STUB, **in_other_languages.STUBS}
_STAGES = (
    "Building, and running the tests",
    "Taking out the functions",
    "Running the tests on the stubs",
    "Checking the reference",
)
_REQUEST = """\
Write {name}. The bodies of {functions} have been replaced by {stubs}. Their \
signatures and docstrings, and the project's documentation, say what they must do. Your score is the share \
of the project's tests that you make pass.

{files}"""

Files = Mapping[str, StubbedFile]


def make_library(
    config: MakeConfig, source: str, choices: Mapping[str, Any], targets: Sequence[str]
) -> MakeResult:
    output = config.output
    output.check_replaceable()
    with projects.open_source(config, source, choices, "the library") as (recipe, context):
        _begin(0, context)
        with projects.open_project(recipe, tuple(targets), context) as project:
            _begin(1, context)
            files = _stubbed_files(project, context)
            task = _task_for(project, {path: one for path, one in files.items() if one.emptied}, context)
        manifest = output.write([task], "library", sources.label_of(recipe), context.seed)
    assert isinstance(task.scorer, RepoScorer)
    emptied, kept = (sum(getattr(one, what) for one in files.values()) for what in ("emptied", "kept"))
    failing, passing = len(task.scorer.fail_to_pass), len(task.scorer.pass_to_pass)
    summary = [
        f"Emptied {counted(emptied, 'function')}, and kept {kept:,} that the project needs to build or load.",
        f"The score is over the {counted(failing, 'test')} that now fail; {passing:,} more must still pass.",
    ]
    return context.made(manifest, {"emptied": emptied, "kept": kept, "tests": failing, "summary": summary})


def _begin(stage: int, context: MakeContext) -> None:
    context.progress(_STAGES[stage], stage, len(_STAGES))


def _stubbed_files(project: BuiltProject, context: MakeContext) -> Files:
    """Stub the project's own code. What runs on load is kept, or a partial solution could pass no test."""
    texts = {path: places.text_in(project.tree, path) for path in _library_files(project)}
    python = [path for path in texts if family_of(path) == "python"]
    others = {path: text for path, text in texts.items() if path not in python and places.is_by_hand(text)}
    files = in_other_languages.stub_out(others)
    spared = (
        in_python.lines_run_on_import(python, project.runner(context.sandbox, NO_TESTS)) if python else {}
    )
    for path in python:
        with suppress(ParserSyntaxError, SyntaxError, UnicodeError, RecursionError):
            files[path] = in_python.stub_out(texts[path], spared.get(path, ()))
    if unparsed := [path for path in (*python, *others) if path not in files]:
        context.warnings.append(f"Left whole, since they cannot be parsed: {some_of(unparsed)}.")
    if not any(one.emptied for one in files.values()):
        raise InputError(
            f"there is no function to take out, among {some_of(list(texts)) or 'no files of its own'}"
        )
    return files


def _library_files(project: BuiltProject) -> list[str]:
    """Return the project's own code. Where it has Python packages, its loose scripts are left out."""
    member, own = project.recipe.member, list(places.own_code(project))
    if own and not any(family_of(path) in _STUBS for path in own):
        raise InputError("only Python, Go, Rust, Java, JavaScript and TypeScript can be made into stubs")
    installed = {str(PurePosixPath(member, path)) for path in packages.own_files(project.tree / member)}
    scripts = {path for path in own if family_of(path) == "python"}
    scripts = scripts - installed if scripts & installed else set()
    return [path for path in own if family_of(path) in _STUBS and path not in scripts]


def _task_for(project: BuiltProject, files: Files, context: MakeContext) -> Task:
    tests = tuple(projects.without_doctests(project.health.passing))
    if not tests:
        raise InputError("its only passing tests are doctests, which a patch could edit")
    _begin(2, context)
    stubs = _run_on_stubs(project, files, tests, context)
    passing = set(stubs.results.passing)
    failing = tuple(test for test in tests if test not in passing)
    setup, hidden, reference = TestHider(project.tree).for_texts(
        {path: one.text for path, one in files.items()}, failing
    )
    _begin(3, context)
    suite = Suite(fail_to_pass=tests, setup_patch=setup, test_patch=hidden)
    steady = _calibrated(_runner(project, suite, context), reference, context).passing
    scorer = RepoScorer(
        fail_to_pass=tuple(test for test in steady if test not in passing),
        pass_to_pass=tuple(test for test in steady if test in passing),
        setup_patch=setup,
        test_patch=hidden,
        partial_credit=True,
    )
    if not scorer.fail_to_pass:
        raise InputError("every test passes on the stubs, so the tests do not run this copy of the code")
    # Stubs can be slower than the reference, since a test program that crashes is started again.
    timeout = max(project.recipe.timeout, 0 if stubs.process.limit else round(2 * stubs.seconds))
    name = projects.name_of(project.recipe)
    return Task(
        id=f"{name}-library",
        request=_request(name, files),
        environment=project.recipe.model_copy(update={"timeout": timeout}),
        stop=_STOP,
        scorer=scorer,
        reference=reference,
        group=name,
    )


def _runner(project: BuiltProject, suite: Suite, context: MakeContext) -> ProjectRunner:
    """Return a runner that chooses the test files from the ids, as grading will."""
    return project.runner(context.sandbox, suite)._replace(targets=())


def _run_on_stubs(
    project: BuiltProject, files: Files, tests: tuple[str, ...], context: MakeContext
) -> TestRun:
    patch = "".join(
        diff_of(path, places.text_in(project.tree, path), one.text) for path, one in files.items()
    )
    runner = _runner(project, Suite(fail_to_pass=tests, setup_patch=patch), context)
    seconds = project.health.seconds
    run = with_a_limit_on_each_test(runner, seconds).run(
        "", ReferenceChanges(), REFERENCE_FACTOR * seconds_for_sample(project.recipe, seconds)
    )
    if run.process.limit:
        context.warnings.append(f"The tests were stopped on the stubs ({run.process.limit}).")
    elif run.results.compile_errors or not run.results.tests:
        said = next(iter(run.results.compile_errors or run.results.troubles), run.process.stdout)
        context.warnings.append(
            f"Some tests cannot start on the stubs, until a solver mends this: {diagnosis.last_line(said)}"
        )
    return run


def _calibrated(runner: ProjectRunner, reference: str, context: MakeContext) -> RepoCalibration:
    """Refuse an unsound task, and warn of unsteady tests and of other copies of the code."""
    try:
        trusted = runner.reference_changes(reference)
        calibration = calibrate_on_what_passes(runner, runner.built.plan, reference, trusted)
    except BrokenTask as error:
        raise InputError(f"the task would not be sound: {error}\nChoose other tests with --tests.") from None
    context.warnings.extend(f"{note[0].upper()}{note[1:]}." for note in calibration.notes)
    if named := {copy: of for copy, of in calibration.copies.items() if not BUILT_COPY.fullmatch(copy)}:
        originals = some_of(sorted(set(named.values())))
        context.warnings.append(
            f"Solvers and patches will not see any copy of {originals}: {some_of(list(named))}."
        )
    return calibration


def _request(name: str, files: Files) -> str:
    stubs = dict.fromkeys(f"`{_STUBS[family_of(path) or '']}`" for path in files)
    return _REQUEST.format(
        name=name,
        functions=counted(sum(one.emptied for one in files.values()), "function"),
        stubs=" or ".join(stubs),
        files="\n".join(f"- {path}: {one.emptied}" for path, one in files.items()),
    )
