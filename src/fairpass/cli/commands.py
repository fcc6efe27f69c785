"""The commands that stand directly under `fairpass`, in the order of its help."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

import typer

import fairpass
from fairpass.cli.command import Json, call_resumable, command, finish, resumable
from fairpass.core import arguments, results_arguments
from fairpass.core.benchmark_arguments import BenchmarkArgs
from fairpass.core.text import printable

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


@command(app, arguments.DemoArgs)
def demo(as_json: bool, **options: Any) -> None:
    """Grade the built-in examples, and write their report. This needs no data, key or model."""
    with resumable() as progress:
        result = fairpass.demo(**options, progress=partial(progress, "Grading"))
    finish(result, as_json)


@command(app, arguments.DoctorArgs)
def doctor(as_json: bool, **options: Any) -> None:
    """Check this machine's sandbox and tools, and say how to fix what is missing."""
    finish(fairpass.doctor(**options), as_json)


@app.command()
def sets(as_json: Json = False) -> None:
    """List the data sets that can be given by name, with their sizes, languages and licences."""
    finish(fairpass.sets(), as_json)


@command(app, arguments.GradeArgs)
def grade(as_json: bool, **options: Any) -> None:
    """Grade submissions, and print pass@k with its interval.

    Repeat the command to resume. It then grades only what is new or has changed.
    """
    _make_run(fairpass.grade, options, as_json)


@command(app, arguments.RunArgs)
def run(as_json: bool, **options: Any) -> None:
    """Run a model or an agent on tasks, and grade it.

    The key is read from OPENAI_API_KEY, or from the usual variable for anthropic/NAME or gemini/NAME.
    Repeat the command to resume. No reply is paid for twice.
    """
    _make_run(fairpass.run, options, as_json)


def _make_run(function: Callable[..., "fairpass.Run"], options: dict[str, Any], as_json: bool) -> None:
    from fairpass.api.runs import RunOverview

    with resumable() as progress:
        made = function(**options, progress=partial(progress, "Grading"))
    finish(RunOverview(made, made.summary()), as_json)


@command(app, BenchmarkArgs)
def benchmark(as_json: bool, **options: Any) -> None:
    """Find out which agent solves more of your repository's tasks, and at what cost.

    It makes and audits the tasks, runs every agent on the same ones, and stops once the answer is clear.
    Repeat the command to resume, or to add tasks from new commits.
    """
    finish(call_resumable(fairpass.benchmark, options), as_json)


@command(app, arguments.ServeArgs)
def serve(**options: Any) -> None:
    """Give rewards and run code over HTTP, for verl, open-instruct or your own trainer.

    The page /docs describes every route. On SIGTERM or Ctrl-C, it finishes the requests under way.
    """
    fairpass.serve(**options)


@command(app, arguments.ShowArgs)
def show(as_json: bool, **options: Any) -> None:
    """Show a run's summary, or why a sample got its verdict."""
    finish(fairpass.show(**options), as_json)


@command(app, arguments.ExportArgs)
def export(**options: Any) -> None:
    """Write a run's samples, transcripts or tasks in another format."""
    with nullcontext() if options["out"] else _quiet_on_a_closed_pipe():
        fairpass.export(**options)
    if options["out"]:  # This goes to standard error, since `--out` may be /dev/stdout.
        print(printable(f"The export is in {options['out']}"), file=sys.stderr)


@contextmanager
def _quiet_on_a_closed_pipe() -> Iterator[None]:
    """Let `| head` end the command. At any other time, SIGPIPE means only that a sandbox has ended."""
    before = signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        yield
        sys.stdout.flush()
    finally:
        signal.signal(signal.SIGPIPE, before)


@command(app, results_arguments.ReportArgs)
def report(**options: Any) -> None:
    """Write one HTML page, which works offline, about runs, comparisons and audits."""
    print(printable(f"The report is in {fairpass.report(**options)}"))


@command(app, results_arguments.ViewArgs)
def view(**options: Any) -> None:
    """Browse, search and compare all the runs in a folder on a local page, also while they run."""
    with fairpass.view(**options) as page, suppress(KeyboardInterrupt):
        print(f"Open {page.url}\nStop with Ctrl-C.", flush=True)
        page.wait()


@command(app, results_arguments.CompareArgs)
def compare(as_json: bool, **options: Any) -> None:
    """Say which systems really differ, with paired tests, ranks and a gate for CI."""
    finish(fairpass.compare(**options), as_json)


@command(app, results_arguments.ContaminationArgs)
def contamination(as_json: bool, **options: Any) -> None:
    """Look for leaked tasks, by a fall in score after a model's cutoff, or in its training data."""
    from fairpass.report.terminal import progress_bar

    with progress_bar() as progress:
        result = fairpass.contamination(**options, progress=progress)
    finish(result, as_json)


@command(app, results_arguments.SubsetArgs)
def subset(as_json: bool, **options: Any) -> None:
    """Choose a few tasks from which a new system's full score can be estimated."""
    finish(fairpass.subset(**options), as_json)


@command(app, results_arguments.EstimateArgs)
def estimate(as_json: bool, **options: Any) -> None:
    """Estimate a system's score on a whole benchmark from its results on a subset."""
    finish(fairpass.estimate(**options), as_json)


@command(app, results_arguments.ArenaArgs)
def arena(as_json: bool, **options: Any) -> None:
    """Rate systems from votes between two answers."""
    finish(fairpass.arena(**options), as_json)


@command(app, arguments.AuditArgs)
def audit(as_json: bool, **options: Any) -> None:
    """Check a benchmark before you trust it, and name each faulty task.

    This goes through the 43 items of the Agentic Benchmark Checklist. Repeat the command to resume.
    """
    with resumable() as progress:
        result = fairpass.audit(**options, progress=progress)
    try:
        finish(result, as_json)
    finally:
        if result.unmet:
            typer.echo(f"fairpass: these items did not pass: {', '.join(result.unmet)}", err=True)
