"""The commands under `fairpass make`, `fairpass judge` and `fairpass cache`."""

from contextlib import suppress
from typing import Any

import typer

import fairpass
from fairpass.cli.command import Json, call_resumable, command, finish
from fairpass.core import arguments, judge_arguments, make_arguments

make = typer.Typer(name="make", no_args_is_help=True, help="Make new tasks, or add tests to existing ones.")
judge = typer.Typer(
    name="judge",
    no_args_is_help=True,
    help="Measure a judge against a person's labels, and align it with them.",
)
cache = typer.Typer(name="cache", help="List or prune the environments that have been built.")


@command(make, make_arguments.MakeBugsArgs)
def bugs(as_json: bool, **options: Any) -> None:
    """Put bugs into a project, and make a task of each one that its tests catch.

    The project itself is never changed. Repeat the command to resume.
    """
    finish(call_resumable(fairpass.make.bugs, options), as_json)


@command(make, make_arguments.MakeHistoryArgs)
def history(as_json: bool, **options: Any) -> None:
    """Make a task of each commit whose own tests fail without its code.

    Repeat the command to add only the commits that are new.
    """
    finish(call_resumable(fairpass.make.history, options), as_json)


@command(make, make_arguments.MakeTestsArgs)
def tests(as_json: bool, **options: Any) -> None:
    """Add tests to function and stdio tasks.

    It keeps the new inputs that catch the most mutants of each reference. Repeat the command to resume.
    """
    finish(call_resumable(fairpass.make.tests, options), as_json)


@command(make, make_arguments.MakeCheckersArgs)
def checkers(as_json: bool, **options: Any) -> None:
    """Have a model write checkers for the tasks that allow several answers.

    A checker is kept only if it accepts right answers and rejects wrong ones. Repeat the command to resume.
    """
    finish(call_resumable(fairpass.make.checkers, options), as_json)


@command(make, make_arguments.MakeSampleArgs)
def sample(as_json: bool, **options: Any) -> None:
    """Rate tasks by how often they were solved, and draw a mix of difficulties."""
    finish(fairpass.make.sample(**options), as_json)


@command(make, make_arguments.MakeLibraryArgs)
def library(as_json: bool, **options: Any) -> None:
    """Remove the function bodies from a project, and make a task of writing them again."""
    finish(call_resumable(fairpass.make.library, options), as_json)


@command(make, make_arguments.MakeQuestionsArgs)
def questions(as_json: bool, **options: Any) -> None:
    """Ask about a project what a program can check, such as who calls a function.

    The answers are graded with no judge. Repeat the command to resume.
    """
    finish(call_resumable(fairpass.make.questions, options), as_json)


@command(make, make_arguments.MakeSpeedupsArgs)
def speedups(as_json: bool, **options: Any) -> None:
    """Make a task of each change that made a workload reliably faster, with the same output.

    Repeat the command to resume.
    """
    finish(call_resumable(fairpass.make.speedups, options), as_json)


@command(make, make_arguments.MakeTranslationArgs)
def translation(as_json: bool, **options: Any) -> None:
    """Cut a C library into units, and make a task of translating them into Rust."""
    finish(call_resumable(fairpass.make.translation, options), as_json)


@command(judge, judge_arguments.JudgeCheckArgs)
def check(as_json: bool, **options: Any) -> None:
    """Measure a judge's agreement with labels, its consistency and biases, and what fools it."""
    finish(call_resumable(fairpass.judge.check, options), as_json)


@command(judge, judge_arguments.JudgeAlignArgs)
def align(as_json: bool, **options: Any) -> None:
    """Draft criteria and checks, and pick those that match your grades.

    Run it repeatedly. Each call does the stages that it can, and says what to do next.
    """
    finish(call_resumable(fairpass.judge.align, options), as_json)


@command(judge, judge_arguments.JudgeLabelArgs)
def label(**options: Any) -> None:
    """Grade outputs, or vote between two, on a local page. Each choice is saved at once."""
    from fairpass.report.terminal import console, print_lines

    with fairpass.judge.label(**options) as session, suppress(KeyboardInterrupt):
        print_lines(
            console(), f"Open {session.url}", f"Each choice is saved in {session.folder}. Stop with Ctrl-C."
        )
        session.wait()
    session.print(console())


@cache.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_cache(as_json)


@cache.command("list")
def list_cache(as_json: Json = False) -> None:
    """List the cached environments, the least recently used first."""
    finish(fairpass.cache.list(), as_json)


@command(cache, arguments.PruneArgs)
def prune(as_json: bool, **options: Any) -> None:
    """Remove the cached environments that are not in use. They are rebuilt when needed."""
    finish(fairpass.cache.prune(**options), as_json)
