"""The arguments of the commands that grade, or that read one run."""

from collections.abc import Iterable
from dataclasses import KW_ONLY
from typing import IO, Annotated

from fairpass.core import option_parsers as parsers
from fairpass.core.controls import LEAST_CAUGHT
from fairpass.core.limits import MAX_MEGABYTES, MAX_TIMEOUT_SECONDS, MIN_MEMORY_MB
from fairpass.core.option_types import (
    Option,
    Options,
    Paths,
    Progress,
    Source,
    StrPath,
)
from fairpass.core.options import (
    AgentOptions,
    ClusterOptions,
    DeadlineOptions,
    EndpointOptions,
    FilterOptions,
    JudgeOptions,
    LimitOptions,
    ProgressOptions,
    RequestOptions,
    RubricOptions,
    RunOptions,
    SamplingOptions,
    SandboxOptions,
    ScoringOptions,
    TestingOptions,
    WorkerOptions,
)


class TaskArgs(Options, kw_only=False):
    """The tasks to grade."""

    tasks: Source
    """A file, a folder, or a name such as humaneval, mbpp+, swebench-lite or starter."""


class TaskFileArgs(Options, kw_only=False):
    """The tasks to examine, which must not be a list of rows."""

    tasks: StrPath
    """A file, a folder, or a name such as humaneval, mbpp+, swebench-lite or starter."""


class GradeArgs(TaskArgs, RunOptions, kw_only=False):
    """The arguments of `grade`."""

    submissions: Source
    """A file, a folder, a run, or the word `reference` or `empty`."""
    _: KW_ONLY
    field: Annotated[str | None, Option("NAME")] = None
    """The field of each submission that holds its code or reply."""


class RunArgs(
    TaskArgs,
    EndpointOptions,
    RequestOptions,
    SamplingOptions,
    AgentOptions,
    LimitOptions,
    DeadlineOptions,
    RunOptions,
    kw_only=False,
):
    """The arguments of `run`."""

    model: Annotated[str | None, Option("NAME", "--model")] = None
    """The model's name at its endpoint."""
    _: KW_ONLY
    search: Annotated[str | None, Option("NAME")] = None
    """Run a search in place of a model: random, greedy, local or autotvm."""


class GraderArgs(ScoringOptions, WorkerOptions, kw_only=False):
    """The arguments of `Grader`."""

    tasks: Source | None = None
    """A file, a folder, or a name such as humaneval. Without it, each completion comes with its tests."""
    _: KW_ONLY
    partial: bool = False
    """Reward a completion with its score, and not only with 1 or 0."""
    flag_penalty: Annotated[float, Option("N", least=0)] = 0
    """How much to take from the reward of a suspected hack."""
    error_reward: Annotated[float | None, Option("N")] = None
    """The reward for a completion that could not be graded."""
    max_tests: Annotated[int | None, Option("N", least=1)] = None
    """Run at most this many of a task's tests on each completion."""
    server: Annotated[str | None, Option("URL")] = None
    """Have the `fairpass serve` at this address do the grading, and start no sandbox here."""


class ServeArgs(ClusterOptions):
    """The arguments of `serve`."""

    port: Annotated[int, Option("N", least=0, most=65535)] = 8080
    """The port to listen on. With 0, any free port is used."""
    host: Annotated[str, Option("ADDRESS")] = "127.0.0.1"
    """The address to listen on. By default, 127.0.0.1. Any that is not loopback needs a token."""
    token: Annotated[str | None, Option("TEXT")] = None
    """The secret that clients must send. By default, FAIRPASS_SERVER_TOKEN, which other users cannot see."""
    queue: Annotated[int, Option("N", least=1)] = 16_384
    """The most samples that may be waiting or running."""
    max_request_mb: Annotated[int, Option("MB", "--max-request", least=1, most=4096)] = 128
    """The megabytes in the largest request."""
    max_timeout: Annotated[float, Option("S", above=0, most=MAX_TIMEOUT_SECONDS)] = 600
    """The longest time limit that a request may set. By default, 600."""
    max_memory_mb: Annotated[int, Option("MB", "--max-memory", least=MIN_MEMORY_MB, most=MAX_MEGABYTES)] = (
        8192
    )
    """The most megabytes of memory that a request may ask for."""
    languages: Annotated[Iterable[str], Option("A,B", parse=parsers.comma_separated)] = ()
    """Fetch these languages' toolchains before listening. Any other is fetched when it is first needed."""
    packages: bool = False
    """Install the Python versions and packages that a request's tasks name."""
    pull: bool = False
    """Download the image for --sandbox podman or docker, if this machine lacks it."""
    seed: Annotated[int, Option("N", least=0, most=2**32 - 1)] = 0
    """The seed for `random`, numpy and the order of sets."""


class AuditArgs(
    TaskFileArgs, FilterOptions, TestingOptions, JudgeOptions, RubricOptions, ClusterOptions, ProgressOptions
):
    """The arguments of `audit`."""

    out: Annotated[StrPath | None, Option("DIR")] = None
    """The audit's folder. By default, one under fairpass-runs/."""
    sound: Annotated[StrPath | None, Option("FILE")] = None
    """Where to write the tasks that have no flaw. By default, sound.jsonl in the audit's folder."""
    answers: Annotated[StrPath | None, Option("FILE")] = None
    """Your answers to the checklist's manual items."""
    fix: bool = False
    """Also write a mended copy of the benchmark, with stronger tests and with broken tasks set aside."""
    run: Annotated[Paths | None, Option("RUN")] = None
    """Also score this run without the faulty tasks, and on the mended copy. Give several to rank them."""
    fail_on: Annotated[Iterable[str], Option("T.5,O.d")] = ()
    """The checklist items that must pass, or `all` or `never`. By default, a faulty task fails the audit."""
    mutants: Annotated[int | None, Option("N", least=0, most=10_000)] = None
    """How many mutants to make of each reference. By default 16, or 6 for a patch."""
    min_caught: Annotated[float, Option("SHARE", least=0, most=1)] = LEAST_CAUGHT
    """The share of wrong mutants that a task's tests must catch. By default, two thirds."""
    repeats: Annotated[int | None, Option("N", least=0, most=1000)] = None
    """How often to run each reference, to find flaky tests. By default, from 1 to 16."""


class DoctorArgs(SandboxOptions):
    """The arguments of `doctor`."""

    agent: Annotated[str | None, Option("AGENT")] = None
    """Install this agent, and try it on a tiny task with a scripted model, at no cost."""


class DemoArgs(WorkerOptions):
    """The arguments of `demo`."""

    out: Annotated[StrPath, Option("DIR")] = "fairpass-runs/demo"
    """The run's folder. By default, fairpass-runs/demo."""
    progress: Progress | None = None
    """A function that is called with the number of samples done, and their total."""


class ShowArgs(DeadlineOptions, kw_only=False):
    """The arguments of `show`."""

    run: StrPath
    """A run's folder."""
    task: Annotated[str | None, Option("[TASK]")] = None
    """The id of the task whose samples to show."""
    _: KW_ONLY
    sample: Annotated[int | None, Option("N")] = None
    """Show this sample of the task. The first is 0."""


class ExportArgs(Options, kw_only=False):
    """The arguments of `export`."""

    run: StrPath
    """A run's folder. The harbor format also accepts a task file or a benchmark's name."""
    _: KW_ONLY
    format: Annotated[str | None, Option("NAME")] = None
    """jsonl (the default), csv, sft, human-eval, evalplus, livecodebench, swebench, atif or harbor."""
    out: Annotated[StrPath | IO[str] | None, Option("PATH")] = None
    """Where to write. By default, standard output."""
    select: Annotated[int | None, Option("N")] = None
    """For sft, keep only this many good and varied transcripts."""


class PruneArgs(Options):
    """The arguments of `cache prune`."""

    keep: Annotated[float, Option("GB", least=0, most=1_000_000)] = 0
    """Keep the most recently used environments, up to this many gigabytes."""
