import os
from typing import Annotated

import typer
from typer import Argument, Option

import fairpass
from fairpass.cli import shared
from fairpass.core.errors import InputError


def grade(
    context: typer.Context,
    tasks: Annotated[
        str, Argument(help="A file, a folder, or a name such as humaneval, mbpp+, swebench-lite or starter.")
    ],
    submissions: Annotated[str, Argument(help="A file, a folder, or the word `reference` or `empty`.")],
    out: shared.Out = None,
    workers: shared.Workers = None,
    k: shared.K = None,
    only: Annotated[list[str] | None, Option(metavar="ID...", help="Grade only these tasks.")] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="Only tasks from this day on.")] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="Only tasks up to this day, inclusive.")] = None,
    field: Annotated[
        str | None, Option(metavar="NAME", help="The field that holds the code or reply.")
    ] = None,
    timeout: Annotated[
        float | None, Option(metavar="S", help="CPU seconds, in place of the tasks' own.")
    ] = None,
    memory: Annotated[int | None, Option(metavar="MB", help="Memory, in place of the tasks' own.")] = None,
    base_only: Annotated[bool, Option("--base-only", help="Skip the inputs that EvalPlus added.")] = False,
    all_tests: Annotated[
        bool, Option("--all-tests", help="Go on past an EvalPlus input that fails.")
    ] = False,
    skip_missing: Annotated[
        bool, Option("--skip-missing", help="Do without pass-to-pass tests that a source lacks.")
    ] = False,
    no_repair: Annotated[bool, Option("--no-repair", help="Run each submission exactly as given.")] = False,
    no_images: Annotated[
        bool, Option("--no-images", help="Build from source, though a task names an image.")
    ] = False,
    similarity: shared.Similarity = False,
    seed: Annotated[int, Option(metavar="N", help="Seeds `random`, numpy and the order of sets.")] = 0,
    sandbox: shared.Sandbox = None,
    as_json: shared.Json = False,
) -> None:
    """Grade submissions, and print pass@k with its interval.

    The same command again resumes, and grades only what is new or has changed.
    """
    # An option takes one value, so the further ids after --only arrive as extra arguments.
    if context.args and not only:
        raise InputError(
            f"unexpected argument {context.args[0]!r}; to grade several files, give their folder"
        )
    ids = [task_id for word in [*(only or ()), *context.args] for task_id in word.split(",") if task_id]
    if context.args and os.path.exists(context.args[-1]) and not os.path.exists(tasks):
        raise InputError("put --only and its ids after TASKS and SUBMISSIONS")
    with shared.grading() as progress:
        run = fairpass.grade(
            tasks,
            submissions,
            out=out,
            workers=workers,
            k=shared.parse_k(k),
            similarity=similarity,
            only=ids if only else None,
            since=since,
            until=until,
            field=field,
            timeout=timeout,
            memory_mb=memory,
            base_only=base_only,
            all_tests=all_tests,
            skip_missing=skip_missing,
            repair=not no_repair,
            seed=seed,
            images=not no_images,
            sandbox=sandbox,
            progress=progress,
        )
    shared.print_run(run.summary(), as_json)
