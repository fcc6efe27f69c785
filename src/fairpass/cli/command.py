"""Builds a typer command from a dataclass of options, and prints what the command returns."""

import dataclasses
import inspect
import json
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from fairpass.core.errors import HOW_TO_RESUME, InputError
from fairpass.core.option_types import OptionError, OptionField, Options, StageProgress, fields_of

if TYPE_CHECKING:
    from fairpass.api.printable import Printable

_BY_A_SIGNAL = 128

Json = Annotated[bool, typer.Option("--json", help="Print JSON, for a script.")]


def command(app: typer.Typer, group: type[Options]) -> Callable[[Callable[..., None]], None]:
    """Add a command to `app`. The function gets the options as keywords, and `as_json` if it takes that."""

    def register(function: Callable[..., None]) -> None:
        class LazyCommand(TyperCommand):
            """Builds its options only when it is chosen, since building every command is slow."""

            def make_context(self, *values: Any, **keywords: Any) -> Any:
                return _build(function, group).make_context(*values, **keywords)

            def get_params(self, ctx: Any) -> Any:
                return _build(function, group).get_params(ctx)

        help = inspect.getdoc(function) or ""
        # Without `short_help`, the list of commands would cut the first line short.
        app.command(function.__name__, cls=LazyCommand, help=help, short_help=help.partition("\n")[0])(
            lambda: None
        )

    return register


def _build(function: Callable[..., None], group: type[Options]) -> Any:
    fields = [field for field in fields_of(group) if field.type.on_command_line]

    def parse_and_call(context: typer.Context, **given: Any) -> None:
        if context.args:
            given["only"] = _with_further_ids(given, context.args)
        try:
            function(**given | {field.name: _parsed(field, given[field.name]) for field in fields})
        except OptionError as error:
            raise InputError(error.with_flag) from None

    taken = {field.flags[0] for field in fields}
    parameters = [_keyword("context", typer.Context), *(_parameter(field, taken) for field in fields)]
    if "as_json" in inspect.signature(function).parameters:
        parameters.append(_keyword("as_json", Json, False))
    vars(parse_and_call)["__signature__"] = inspect.Signature(parameters)
    parse_and_call.__annotations__ = {one.name: one.annotation for one in parameters}
    alone = typer.Typer(add_completion=False, rich_markup_mode=None)
    # An option takes one value, so the further ids after --only arrive as extra arguments.
    settings = {"allow_extra_args": "--only" in taken}
    alone.command(function.__name__, help=inspect.getdoc(function), context_settings=settings)(parse_and_call)
    return typer.main.get_command(alone)


def _keyword(name: str, annotation: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _parameter(field: OptionField, taken: set[str]) -> inspect.Parameter:
    """Return an option's parameter.

    An omitted option arrives as None, which `Options` sets to the default.
    """
    kind, help = field.type.on_command_line, field.help
    if field.option.parse and kind is float:
        kind = str
    if kind == list[str] and not field.is_keyword:
        kind = list[Path]
    if field.default is True:
        help = f"Do not {help[0].lower()}{help[1:]}"
    if kind is int and field.default not in (None, dataclasses.MISSING):
        help += f" By default, {field.default}."
    metavar = field.option.metavar or None
    if field.is_keyword or field.option.flags:
        first, *aliases = field.flags
        info = typer.Option(first, *(one for one in aliases if one not in taken), metavar=metavar, help=help)
    else:
        info = typer.Argument(metavar=metavar, help=help)
    if field.default is dataclasses.MISSING:
        return _keyword(field.name, Annotated[kind, info])
    return _keyword(field.name, Annotated[kind | None, info], None)


def _parsed(field: OptionField, given: Any) -> Any:
    if given is None or given == []:
        return None
    if field.default is True:
        return not given
    parse = field.option.parse or field.type.parse
    try:
        return parse(given) if parse else given
    except ValueError as error:
        raise InputError(f"{field.flags[0]} {error}") from None


def _with_further_ids(given: Mapping[str, Any], extra: list[str]) -> list[str]:
    if not given["only"]:
        raise InputError(f"unexpected argument {extra[0]!r}; for several files, give their folder")
    if os.path.exists(extra[-1]) and not os.path.exists(given["tasks"]):
        raise InputError("put --only and its ids after the other arguments")
    return [*given["only"], *extra]


@contextmanager
def resumable() -> Iterator[StageProgress]:
    """Show a progress bar for work that is saved as it goes. Ctrl-C or SIGTERM stops it in good order."""
    from fairpass.cli.watchdog import watching
    from fairpass.report.terminal import progress_bar

    cause = signal.SIGINT

    def terminate(*_: object) -> None:
        nonlocal cause
        if cause != signal.SIGTERM:  # `timeout` sends it twice, and the second must not stop the saving.
            cause = signal.SIGTERM
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGTERM, terminate)
    try:
        with (
            watching(f"fairpass: killed, since it did not stop in time. {HOW_TO_RESUME}"),
            progress_bar() as progress,
        ):
            yield progress
    except KeyboardInterrupt:
        print(f"fairpass: stopped. {HOW_TO_RESUME}", file=sys.stderr)
        raise typer.Exit(_BY_A_SIGNAL + cause) from None
    finally:
        signal.signal(signal.SIGTERM, before)


def call_resumable(function: Callable[..., "Printable"], options: Mapping[str, Any]) -> "Printable":
    with resumable() as progress:
        return function(**options, progress=progress)


def finish(result: "Printable", as_json: bool) -> None:
    """Print a result, and exit with status 1 unless it is ok."""
    from fairpass.core.content import long_integers
    from fairpass.report.terminal import console

    if as_json:
        with long_integers():
            print(json.dumps(result.to_json(), indent=2))
    else:
        result.print(console())
    raise typer.Exit(0 if result.ok else 1)
