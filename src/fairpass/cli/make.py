import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from fairpass.cli import options, shared
from fairpass.core.errors import InputError

if TYPE_CHECKING:
    from fairpass.make.workshop import Commission, Made, Progress

make = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Make fresh tasks, or stronger ones.")

_MOST = 1_000_000
_SHAPING = (
    *("count", "strategy", "tests", "since", "until", "only", "base_only", "run", "mix", "model"),
    *("commit", "python", "package", "install", "variable", "test_command", "timeout"),
)

Out = Annotated[Path, Option(metavar="FILE", help="The tasks' file, whose name ends in .jsonl.")]
Format = Annotated[
    str | None,
    Option("--format", metavar="NAME", help="fairpass or swebench. By default, as the file has it."),
]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same tasks.")]
Workers = Annotated[int | None, Option(metavar="N", help="Sandboxes at once. By default, the usable cores.")]
Commit = Annotated[str | None, Option(metavar="NAME", help="A commit, branch or tag. By default, HEAD.")]
Python = Annotated[str | None, Option(metavar="3.X", help="By default, one that suits the project's date.")]
Packages = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="One that the tests need, in place of those the project lists."),
]
Install = Annotated[str | None, Option(metavar="SCRIPT", help="By default, pip install --no-deps -e .")]
Variables = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="An environment variable.")]
TestCommand = Annotated[str | None, Option(metavar="SCRIPT", help="By default, pytest.")]
Timeout = Annotated[
    float | None, Option(metavar="S", help="CPU seconds for a task's tests. By default, 120.")
]


@make.command()
def bugs(
    context: typer.Context,
    source: Annotated[str, Argument(help="A folder, a git URL, or pypi:NAME==VERSION.")],
    out: Out,
    count: Annotated[int, Option(metavar="N", min=1, max=_MOST, help="How many tasks.")] = 100,
    strategy: Annotated[list[str] | None, Option(metavar="NAME", help="Only these strategies.")] = None,
    tests: Annotated[
        list[str] | None, Option(metavar="PATH", help="Only these tests' files or folders.")
    ] = None,
    commit: Commit = None,
    python: Python = None,
    package: Packages = None,
    install: Install = None,
    variable: Variables = None,
    test_command: TestCommand = None,
    timeout: Timeout = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Writes more bugs, and the issues.")] = None,
    base_url: options.BaseUrl = None,
    budget: options.Budget = None,
    price: options.Price = None,
    format: Format = None,
    seed: Seed = 0,
    workers: Workers = None,
    sandbox: options.Sandbox = None,
    as_json: options.Json = False,
) -> None:
    """Put bugs into a Python project, and make a task of each that its tests catch.

    The project is never changed. The same command again resumes.
    """
    from fairpass.make.bugs.making import make_bugs

    strategies = [name for names in strategy or () for name in names.split(",") if name.strip()]
    with shared.working() as progress:
        made = make_bugs(
            _commission(context, progress), source, _recipe(context), tests or (), count, strategies
        )
    _print(made, out, as_json)


@make.command()
def history(
    context: typer.Context,
    repo: Annotated[str, Argument(help="A local git repository.")],
    out: Out,
    count: Annotated[int | None, Option(metavar="N", min=1, help="Only the newest so many fixes.")] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="Only commits from this day on.")] = None,
    until: Annotated[
        str | None, Option(metavar="DATE", help="Only commits up to this day, inclusive.")
    ] = None,
    commit: Commit = None,
    python: Python = None,
    package: Packages = None,
    install: Install = None,
    variable: Variables = None,
    test_command: TestCommand = None,
    timeout: Timeout = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Writes the issues.")] = None,
    base_url: options.BaseUrl = None,
    budget: options.Budget = None,
    price: options.Price = None,
    format: Format = None,
    seed: Seed = 0,
    workers: Workers = None,
    sandbox: options.Sandbox = None,
    as_json: options.Json = False,
) -> None:
    """Make a task of each commit whose own tests fail without its code.

    The same command again adds only what is new.
    """
    from fairpass.api.options import checked_day
    from fairpass.make.history.making import Window, make_history

    window = Window(checked_day(since), checked_day(until), count)
    if window.since and window.until and window.since > window.until:
        raise InputError(f"--since {window.since} is after --until {window.until}")
    with shared.working() as progress:
        made = make_history(_commission(context, progress), repo, _recipe(context), window)
    _print(made, out, as_json)


@make.command("tests", context_settings={"allow_extra_args": True})
def stronger_tests(
    context: typer.Context,
    tasks: options.Tasks,
    out: Out,
    count: Annotated[
        int, Option(metavar="N", min=1, max=1000, help="The most inputs to add to a task.")
    ] = 70,
    only: options.Only = None,
    base_only: Annotated[
        bool, Option("--base-only", help="Do without the inputs that EvalPlus added.")
    ] = False,
    model: Annotated[str | None, Option(metavar="NAME", help="Writes generators of inputs.")] = None,
    base_url: options.BaseUrl = None,
    budget: options.Budget = None,
    price: options.Price = None,
    seed: Seed = 0,
    workers: Workers = None,
    sandbox: options.Sandbox = None,
    as_json: options.Json = False,
) -> None:
    """Add tests to function and stdio tasks: the new inputs that catch the most mutants of the reference.

    The same command again resumes.
    """
    from fairpass.make.inputs.making import make_tests

    ids = options.parse_ids(context) or ()
    with shared.working() as progress:
        made = make_tests(_commission(context, progress), tasks, ids, count, base_only)
    _print(made, out, as_json)


@make.command()
def sample(
    context: typer.Context,
    tasks: options.Tasks,
    out: Out,
    run: Annotated[
        list[Path] | None, Option("--run", metavar="RUN", help="Rate the tasks by its results.")
    ] = None,
    count: Annotated[
        int | None, Option(metavar="N", min=1, help="By default, as many as there can be.")
    ] = None,
    mix: Annotated[str | None, Option(metavar="SHARES", help="Such as easy=1,medium=2,hard=1.")] = None,
    format: Format = None,
    seed: Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Rate tasks by how often they were solved, and draw a wanted mix of difficulty."""
    from fairpass.make.sampling import make_sample
    from fairpass.make.task_sets import Output

    _print(
        make_sample(tasks, Output(out, format, _choices(context)), run or (), count, mix, seed), out, as_json
    )


def _commission(context: typer.Context, progress: "Progress") -> "Commission":
    from fairpass.api.options import checked_price, checked_workers
    from fairpass.make.task_sets import Output
    from fairpass.make.workshop import Commission
    from fairpass.make.writer import Hire
    from fairpass.models.endpoint import base_url_of
    from fairpass.models.model import Model

    given, hire = context.params, None
    if given["budget"] is not None and not 0 < given["budget"] < math.inf:
        raise InputError("--budget must be more than 0")
    if given["model"]:
        model = Model(model=given["model"], base_url=base_url_of(given["base_url"]))
        hire = Hire(model, given["budget"], checked_price(options.parse_price(given["price"])))
    elif any(given[name] is not None for name in ("model", "base_url", "budget", "price")):
        raise InputError("--base-url, --budget and --price need the name of a --model")
    output = Output(Path(given["out"]), given.get("format"), _choices(context))
    return Commission(
        output, given["seed"], checked_workers(given["workers"]), given["sandbox"], hire, progress
    )


def _choices(context: typer.Context) -> dict[str, Any]:
    """For the manifest."""
    given = context.params | ({"only": options.parse_ids(context)} if "only" in context.params else {})
    return {name: given[name] for name in _SHAPING if given.get(name)}


def _recipe(context: typer.Context) -> dict[str, Any]:
    given = context.params
    if given["sandbox"] == "none":
        raise InputError("a project's tests need a sandbox; leave out --sandbox none")
    if not all("=" in setting for setting in given["variable"] or ()):
        raise InputError("--variable takes NAME=VALUE")
    return {
        **{name: given[name] for name in ("commit", "python", "install", "test_command", "timeout")},
        "packages": given["package"] or None,
        "variables": dict(setting.split("=", 1) for setting in given["variable"] or ()),
    }


def _print(made: "Made", out: Path, as_json: bool) -> None:
    if as_json:
        manifest = made.manifest.model_dump(exclude={"examined"})
        whole = {"out": str(out), **manifest, **made.details, "usage": made.usage, "warnings": made.warnings}
        print(json.dumps(whole, indent=2, default=str))
    else:
        from fairpass.report.made import print_made
        from fairpass.report.terminal import console

        print_made(console(), made, out)
    raise typer.Exit(1 if made.falls_short else 0)
