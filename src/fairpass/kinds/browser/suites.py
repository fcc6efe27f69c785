"""Says how to run a task's browser tests, whether they are one script or some of a project's files."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from fairpass.core.workspace import Change, Layout, new_file
from fairpass.scoring import agent_env

_SCRIPT_FOLDER = "script"


class BrowserSuite(NamedTuple):
    """What the browser's sandbox needs to run some tests."""

    layout: Layout
    files: Mapping[str, Change]
    """The files to write in the layout's folder."""
    folder: str
    program: str
    """The shell's command for the runner. It is empty for fairpass's own pytest."""
    arguments: Sequence[str]
    job: Mapping[str, Any]
    """The settings of fairpass's plug-in for the runner."""
    variables: Mapping[str, str] = {}

    def with_job(self, **settings: object) -> Self:
        return self._replace(job={**self.job, **settings})


def for_a_script(name: str, source: str, patience: float) -> BrowserSuite:
    """Return a suite of one file in an empty sandbox, to which a runner must be added."""
    layout = Layout(agent_env.AGENT_LIMITS, folder="/tmp")
    files = {f"{_SCRIPT_FOLDER}/{name}": new_file(source)}
    job = {"is_a_script": True, "patience": patience}
    return BrowserSuite(layout, files, f"/tmp/{_SCRIPT_FOLDER}", "", (), job)


def is_for_playwright_test(source: str) -> bool:
    """Tell whether a script is JavaScript or TypeScript, and not Python with a mistake in it."""
    try:
        ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return "playwright/test" in source
    return False
