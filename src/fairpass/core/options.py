"""The groups of options that several commands share, each option with its name, type, default and help.

The files `core/*arguments.py` combine these groups into each command's arguments, from which the command
line, the Python API and `Grader` are all built. To add an option, add a field to a group, and read it where
it has its effect. The field's docstring is its help, and `core/option_types.py` lists the types that it may
have.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

from fairpass.core import option_parsers as parsers
from fairpass.core.limits import MAX_MEGABYTES, MAX_TIMEOUT_SECONDS, MIN_MEMORY_MB
from fairpass.core.option_types import (
    Day,
    Option,
    Options,
    Paths,
    Progress,
    StageProgress,
    StrPath,
)


class SandboxOptions(Options):
    """Which sandbox runs the code."""

    sandbox: Annotated[str | None, Option("NAME")] = None
    """The sandbox: bubblewrap (the default), podman, docker, or none for trusted code."""


class WorkerOptions(SandboxOptions):
    """How many sandboxes run at once."""

    workers: Annotated[int | None, Option("N", least=1, most=1024)] = None
    """How many sandboxes run at once. By default, one for each core."""


class ClusterOptions(WorkerOptions):
    """Where the sandboxes run."""

    executor: Annotated[str | None, Option("NAME")] = None
    """Where the sandboxes run: local (the default) or ray."""
    ray_address: Annotated[str | None, Option("HOST:PORT")] = None
    """The address of Ray's head node. By default, RAY_ADDRESS, or else a new local cluster."""


class DateOptions(Options):
    """A range of dates, for tasks or commits."""

    since: Annotated[Day | None, Option("DATE")] = None
    """Leave out tasks or commits dated before this day."""
    until: Annotated[Day | None, Option("DATE")] = None
    """Leave out tasks or commits dated after this day."""


class IdOptions(Options):
    """A choice of tasks by their ids."""

    only: Annotated[Iterable[str] | None, Option("ID,ID", parse=parsers.comma_separated)] = None
    """Use only the tasks with these ids, or those in a file that `subset` wrote."""


class FilterOptions(IdOptions, DateOptions):
    """A choice of tasks by their ids and dates."""


class ReadingOptions(Options):
    """How the rows of tasks are read."""

    columns: Annotated[Mapping[str, str] | None, Option("ROLE=NAME", parse=parsers.columns)] = None
    """Read a table of any format by these columns, as in request=question,tests=checks."""
    variant: Annotated[str | None, Option("NAME")] = None
    """Which benchmark is meant, where a file holds two, such as CRUXEval's input or output."""


class TestingOptions(SandboxOptions, ReadingOptions):
    """How a task's tests are run."""

    timeout: Annotated[float | None, Option("S", above=0, most=MAX_TIMEOUT_SECONDS)] = None
    """The CPU seconds that the tests may take, in place of each task's limit."""
    memory_mb: Annotated[int | None, Option("MB", "--memory", least=MIN_MEMORY_MB, most=MAX_MEGABYTES)] = None
    """The megabytes of memory that the tests may use, in place of each task's limit."""
    base_only: bool = False
    """Skip the inputs that EvalPlus added."""
    skip_missing: bool = False
    """Skip pass-to-pass tests that the project's source lacks."""
    full_suite: bool = False
    """Fail a patch that breaks any of the project's tests, listed or not."""
    images: bool = True
    """Use the container images that tasks name. A task that uses no image is built from source."""
    pull: bool = False
    """Download the container images that this machine lacks."""
    seed: Annotated[int, Option("N", least=0, most=2**32 - 1)] = 0
    """The seed for `random`, numpy and the order of sets."""


class ScoringOptions(TestingOptions):
    """How a submission is scored."""

    all_tests: bool = False
    """Keep testing after an EvalPlus input or a browser test fails."""
    repair: bool = True
    """Extract or repair each submission's code before running it."""


class SummaryOptions(Options):
    """What a run's summary reports."""

    k: Annotated[Iterable[int] | None, Option("1,10", least=1)] = None
    """The values of k for pass@k. By default, 1, 10 and 100."""
    similarity: bool = False
    """Also report BLEU and CodeBLEU against the reference."""


class DeadlineOptions(SummaryOptions):
    """What the summary reports of a run whose replies were timed."""

    deadline: Annotated[float | None, Option("TIME", above=0, parse=parsers.seconds)] = None
    """Also report pass@1 within this time, such as 1s or 300ms. A slower reply counts as a failure."""


class JudgeOptions(Options):
    """The judge model and its cost."""

    judge: Annotated[str | None, Option("MODEL")] = None
    """The model that judges a rubric's criteria, and reads code for hacks."""
    judge_base_url: Annotated[str | None, Option("URL", "--judge-base-url --base-url")] = None
    """The judge's endpoint. By default, the graded model's, or else OPENAI_BASE_URL or OpenAI's."""
    judge_budget: Annotated[float | None, Option("DOLLARS", above=0)] = None
    """The most dollars to spend on the judge."""
    judge_price: Annotated[Sequence[float] | None, Option("IN,OUT")] = None
    """The judge's price, in dollars per million tokens. By default, its list price."""


class VoteOptions(Options):
    """How often the judge is asked."""

    votes: Annotated[int, Option("N", least=1, most=99)] = 5
    """How many times the judge votes on each sample."""


class RubricOptions(Options):
    """The criteria by which the judge grades."""

    rubric: Annotated[StrPath | None, Option("FILE")] = None
    """Grade by the criteria in this file, in place of the tasks' own."""
    judge_check: Annotated[Paths, Option("FILE")] = ()
    """A result of `judge check`, to report with the scores. By default, the one beside the rubric."""


class RunOptions(
    SummaryOptions, FilterOptions, ScoringOptions, JudgeOptions, VoteOptions, RubricOptions, ClusterOptions
):
    """Everything that `grade` and `run` share."""

    out: Annotated[StrPath | None, Option("DIR")] = None
    """The run's folder. By default, one under fairpass-runs/."""
    progress: Progress | None = None
    """A function that is called with the number of samples done, and their total."""


class EndpointOptions(Options):
    """Where a model is served."""

    base_url: Annotated[str | None, Option("URL")] = None
    """The model's endpoint. By default, OPENAI_BASE_URL, or the provider that its name starts with."""


class CostOptions(Options):
    """What a model costs, and how much may be spent on it."""

    budget: Annotated[float | None, Option("DOLLARS", above=0)] = None
    """The most dollars to spend on the model, over all of its calls."""
    price: Annotated[Sequence[float] | None, Option("IN,OUT")] = None
    """The model's price, in dollars per million tokens. By default, its list price."""


class RequestOptions(CostOptions):
    """How many attempts are made, how fast and at what price. Changing these keeps the stored attempts."""

    n: Annotated[int, Option("N", "-n", least=1, most=10_000)] = 1
    """How many samples to make for each task."""
    concurrency: Annotated[int, Option("N", least=1, most=1000)] = 8
    """How many attempts run at once."""
    retries: Annotated[int, Option("N", least=0, most=100)] = 7
    """How many times to retry a request while the endpoint is busy."""
    stream: bool = True
    """Stream the replies."""


class SamplingOptions(Options):
    """How a model writes each reply. The fields are those of `Model`."""

    dialect: Annotated[str | None, Option("NAME")] = None
    """The endpoint's protocol: chat-completions, messages, responses, generate-content or a plug-in's."""
    temperature: Annotated[float | None, Option("T", least=0)] = None
    """The sampling temperature. By default, the endpoint's."""
    top_p: Annotated[float | None, Option("P", above=0, most=1)] = None
    """The probability mass for nucleus sampling. By default, the endpoint's."""
    max_tokens: Annotated[int | None, Option("N", least=1)] = None
    """The most tokens in one reply."""
    stop: Annotated[Iterable[str], Option("TEXT", parse=parsers.each_escaped)] = ()
    """End a reply at this text. \\n stands for a new line."""
    extra: Annotated[Mapping[str, Any] | None, Option("JSON")] = None
    """More fields to send with every request."""
    base: bool = False
    """Treat the model as a base model, and ask it for completions instead of chat."""
    fim_template: Annotated[str | None, Option("TEXT", parse=parsers.escaped)] = None
    """A base model's prompt for fill-in tasks, with {prefix} and {suffix} in it."""


class AgentOptions(Options):
    """What surrounds the model in an attempt. The fields are those of `SolverConfig`."""

    scenario: Annotated[str | None, Option("NAME")] = None
    """Pose the tasks in another way: repair, execution, test-output or fill."""
    language: Annotated[str | None, Option("NAME")] = None
    """Ask for the answers to program tasks in this language, such as cpp, java, go or rust."""
    solver: Annotated[str | None, Option("NAME")] = None
    """Attempt the tasks with the solver that a plug-in offers under this name."""
    agent: Annotated[str | None, Option("AGENT")] = None
    """An agent's NAME[@VERSION], such as claude-code or codex, its TOML file, its command, or `shell`."""
    install: Annotated[Iterable[str], Option("PACKAGE")] = ()
    """Install this package for the agent, from PyPI or, as npm:NAME, from npm."""
    mount: Annotated[Paths, Option("PATH")] = ()
    """Let the agent read this file or folder."""


class LimitOptions(Options):
    """When one attempt must stop."""

    step_limit: Annotated[int | None, Option("N", least=1)] = None
    """The most model calls in one attempt."""
    token_limit: Annotated[int | None, Option("N", least=1)] = None
    """The most tokens, in and out, in one attempt."""
    cost_limit: Annotated[float | None, Option("DOLLARS", above=0)] = None
    """The most dollars to spend on one attempt."""
    time_limit: Annotated[float | None, Option("TIME", above=0, parse=parsers.seconds)] = None
    """The longest time for one attempt, such as 90s or 10m."""


class ProgressOptions(Options):
    """How a command with several stages reports its progress."""

    progress: StageProgress | None = None
    """A function that is called with the stage's name, the number of items done, and their total."""


class PageOptions(Options):
    """How a local page is served."""

    port: Annotated[int, Option("N", least=0, most=65535)] = 0
    """The page's port. With 0, any free port is used."""
    browser: bool = True
    """Open the page in a browser."""


class ColumnOptions(Options):
    """How a table is read."""

    columns: Annotated[Mapping[str, str] | None, Option("ROLE=NAME", parse=parsers.columns)] = None
    """Say which column has which role, as in task=problem,score=ok."""


class SystemOptions(ColumnOptions):
    """Which systems' results are read."""

    systems: Annotated[Iterable[str], Option("A,B", parse=parsers.comma_separated)] = ()
    """Use only these systems. A part of a name is enough."""


class ScoreOptions(SystemOptions):
    """Which score of each system is read."""

    adjusted: bool = False
    """Count a pass that is flagged as a hack as a failure."""


class TaskClusterOptions(Options):
    """Which tasks are too alike to count as independent."""

    cluster: Annotated[str | None, Option("COLUMN")] = None
    """The column that groups similar tasks, or `none`. By default, the repository."""
