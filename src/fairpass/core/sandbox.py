"""What a scorer may ask of a sandbox. Every request gets fresh, confined processes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypedDict


class Isolation(TypedDict):
    """What a back end enforces on this machine, for the run's record."""

    sandbox: str
    namespaces: list[str]
    seccomp: bool
    user_id: int


class Code(NamedTuple):
    source: str
    prelude: str = ""
    seed: int = 0
    preload: tuple[str, ...] = ()
    """Modules that are slow to import, to have ready."""


class Limits(NamedTuple):
    """CPU seconds, and bytes."""

    cpu: float
    memory: int
    processes: int
    output: int
    disk: int


class Ending(NamedTuple):
    status: int
    """The exit code, or minus the signal."""
    limit: str | None
    """The reason, if the sandbox stopped it."""
    cpu_seconds: float
    asleep_seconds: float
    crowded: bool
    stdout: str
    stderr: str = ""


class Exam(NamedTuple):
    """A task's tests, which run in a process apart from the submission's."""

    entry_point: str
    names: Sequence[str]
    helpers: str
    tests: str
    suites: Sequence[Mapping[str, Any]]
    answers: Mapping[str, Any] | None
    reference: str
    prelude: str
    checker: str
    tolerance: tuple[float, float]
    fail_fast: bool
    stateless: bool
    """The tests can keep nothing, so one process may run them on sample after sample."""


class Sitting(NamedTuple):
    """The terms on which one submission takes an exam."""

    limits: Limits
    judge_limits: Limits
    script_seconds: float
    case_seconds: float
    scaled: bool
    learn: bool
    proven: bool
    """The reference has passed these tests."""
    attributes_allowed: bool


class Examined(NamedTuple):
    ending: Ending
    report: Any
    judge_limit: str | None
    judge_was_ready: bool


class Sandbox(Protocol):
    """Both methods raise SandboxError if the sandbox itself fails."""

    def run(self, code: Code, stdin: str, limits: Limits) -> Ending: ...

    def examine(self, code: Code, exam: Exam, sitting: Sitting) -> Examined: ...
