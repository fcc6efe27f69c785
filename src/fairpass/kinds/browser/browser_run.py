"""Runs a patched app and a test runner in separate sandboxes, with only the app's ports between them."""

import json
import shlex
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from fairpass.core.errors import BrokenTask
from fairpass.core.limits import ProcessResult
from fairpass.core.sandbox import Sandbox
from fairpass.core.verdict import Reason
from fairpass.core.workspace import Layout, Mount, Patched, Workspace
from fairpass.kinds.browser import chromium
from fairpass.kinds.browser.inside import link
from fairpass.kinds.browser.inside.reports import JOB, REPORTS, RESULTS
from fairpass.kinds.browser.servers import Server, ports_of
from fairpass.kinds.browser.suites import BrowserSuite
from fairpass.kinds.browser.with_playwright_test import NODE_FOLDER
from fairpass.projects.diagnosis import gist, last_line
from fairpass.projects.patch_repair import try_submission
from fairpass.projects.runner import DoesNotApply, ProjectRunner
from fairpass.sandbox.users import hand_over
from fairpass.scoring import inside

_FILES = [
    f"{name}{n}.{kind}" for name, kind in (("screenshot", "png"), ("trace", "zip")) for n in ("", "-2", "-3")
]
_LARGEST_FILE = 20 << 20
_SECONDS_TO_WIND_UP = 5
_LEAST_CPU_SECONDS = 0.1
_JOB = {"is_a_script": False, "always_keeps_evidence": False, "patience": None, "server_fixtures": ()}
# Some older releases of Playwright otherwise ask for a headless mode that Chromium no longer has.
_VARIABLES = {"PLAYWRIGHT_CHROMIUM_USE_HEADLESS_NEW": "1"}


class BrowserResult(NamedTuple):
    """How one test ended. Its `status` is `passed`, `failed` or `skipped`."""

    status: str
    problem: str
    story: list[str]


class BrowserReport(NamedTuple):
    """What happened in one run of the browser against the app."""

    names: list[str]
    is_up: bool
    results: dict[int, BrowserResult]
    """The result of each test that finished, by its place among the names."""
    trouble: str
    """What went wrong outside any test."""
    was_visited: bool
    seen: str
    files: dict[str, bytes]
    browser: ProcessResult
    app: inside.ProgramReply
    patched: Patched
    slowdown: float
    """How many times longer the browser's work took than it would have with a core to itself."""

    @property
    def is_clean(self) -> bool:
        has_failed = any(one.status == "failed" for one in self.results.values())
        return self.is_up and len(self.results) == len(self.names) and not (has_failed or self.trouble)


def run_in_browser(
    app: ProjectRunner, servers: tuple[Server, ...], patch: str, suite: BrowserSuite, slowdown: float
) -> BrowserReport:
    """Patch and start the app, and run the suite with every wait multiplied by `slowdown`.

    Raise DoesNotApply for a bad patch.
    """
    found, sandbox, programs = chromium.find(), app.context.sandbox, inside.mount_beside(__file__)
    start_seconds, ports = sum(server.seconds for server in servers), ports_of(servers)
    seconds = (start_seconds + app.recipe.timeout) * slowdown
    with tempfile.TemporaryDirectory(prefix="fairpass-") as scratch:
        hand_over(Path(scratch))
        layout = _with(app.built.layout, programs, Mount(Path(scratch), link.FOLDER))
        # The limit on an app's sleep follows this one, and it sleeps for as long as the browser waits.
        layout = layout._replace(limits=layout.limits._replace(cpu=layout.limits.cpu * slowdown))
        with (
            sandbox.open(layout) as workspace,
            sandbox.open(_for_tests(suite, Mount(Path(scratch), link.FOLDER, writable=True))) as tests,
            ThreadPoolExecutor(1) as thread,
        ):
            patched = try_submission(workspace, patch) if patch.strip() else Patched({}, "", "")
            if complaint := patched.complaint or workspace.write(patched.changes):
                raise DoesNotApply(complaint)
            _write_files(suite, tests)
            shared = {"ports": ports, "slowdown": slowdown}
            job = shared | {"servers": _with_their_setup(servers, app)}
            variables = {**app.built.variables, "PYTHONUNBUFFERED": "1"}
            running = thread.submit(
                inside.ask, workspace, "app", job, variables, seconds + _SECONDS_TO_WIND_UP * slowdown
            )
            base_url = f"http://localhost:{ports[0]}"
            variables = _variables_for(suite, **shared, chromium=found.program, base_url=base_url)
            variables["PYTEST_BASE_URL"] = base_url
            if slowdown > 1:
                options = variables.get("NODE_OPTIONS", "")
                variables["NODE_OPTIONS"] = f"{options} --require {NODE_FOLDER}/slow_clock.cjs"
            job = shared | {"program": suite.program, "arguments": suite.arguments, "folder": suite.folder}
            job["start_seconds"] = start_seconds + _SECONDS_TO_WIND_UP
            started = time.monotonic()
            browser = inside.ask(tests, "driver", job, variables, seconds)
            return _read_report(tests, browser, time.monotonic() - started, running.result(), patched)


def describe_config(suite: BrowserSuite, sandbox: Sandbox) -> dict[str, Any]:
    """Load Playwright Test's configuration, and return its `servers` and the projects that are `left_out`."""
    with sandbox.open(_for_tests(suite)) as workspace:
        _write_files(suite, workspace)
        command = f"cd {shlex.quote(suite.folder)} && {suite.program} {shlex.join(suite.arguments)}"
        process = workspace.run(command, _variables_for(suite, only_describes=True)).process
        reports = _reports_in(workspace)
    if not reports:
        problem = f"Playwright's configuration cannot be loaded: {last_line(process.stdout)}"
        raise BrokenTask(f"{problem}\n{process.stdout}")
    if not reports[0]["projects"]:
        raise BrokenTask(
            "none of the projects in Playwright's configuration uses Chromium", Reason.UNSUPPORTED
        )
    return reports[0]


def _with(layout: Layout, *mounts: Mount) -> Layout:
    return layout.with_mounts(*mounts)._replace(reporting=False)


def _for_tests(suite: BrowserSuite, *mounts: Mount) -> Layout:
    layout = _with(suite.layout, *chromium.find().mounts, inside.mount_beside(__file__), *mounts)
    return layout._replace(reserves_memory=True)


def _write_files(suite: BrowserSuite, workspace: Workspace) -> None:
    if complaint := workspace.write(suite.files):
        raise BrokenTask(f"cannot write the tests: {complaint}")


def _variables_for(suite: BrowserSuite, **job: object) -> dict[str, str]:
    return {
        **inside.VARIABLES,
        **_VARIABLES,
        **suite.variables,
        JOB: json.dumps({**_JOB, **suite.job, **job}),
    }


def _with_their_setup(servers: tuple[Server, ...], app: ProjectRunner) -> list[dict[str, Any]]:
    """Put the environment's shell lines before each command. Only the first starts the databases."""
    setups = [app.built.setup_with_services, *[app.built.setup] * (len(servers) - 1)]
    return [
        server.model_dump(exclude={"has_the_pages"}) | {"command": f"{setup}\n{server.command}"}
        for setup, server in zip(setups, servers, strict=True)
    ]


def _reports_in(workspace: Workspace) -> list[dict[str, Any]]:
    return list(map(json.loads, b"".join(workspace.read(REPORTS)).split(b"\n")[:-1]))


def _read_report(
    workspace: Workspace,
    browser: inside.ProgramReply,
    seconds: float,
    app: inside.ProgramReply,
    patched: Patched,
) -> BrowserReport:
    reports, process = _reports_in(workspace), browser.process
    facts = {name: value for report in reports for name, value in report.items()}
    if "no_browser" in facts or not ("is_up" in facts or process.limit):
        said = facts.get("no_browser") or browser.complaint
        cause = gist(said) if "no_browser" in facts else last_line(said)
        raise BrokenTask(f"the browser cannot be started: {cause}\n{said}", Reason.BROKEN_ENVIRONMENT)
    results = {
        one["test"]: BrowserResult(one["status"], one["problem"], one["story"])
        for one in reports
        if "test" in one
    }
    troubles = [one["trouble"] for one in reports if "trouble" in one]
    has_no_tests = facts.get("names") == [] and not troubles
    if facts.get("exit_status") and not has_no_tests:
        troubles.append(browser.complaint)
    files = {name: b"".join(workspace.read(f"{RESULTS}/{name}")) for name in _FILES}
    return BrowserReport(
        facts.get("names", []),
        facts.get("is_up", False),
        results,
        next(iter(troubles), ""),
        facts.get("connections") != 0,
        facts.get("seen", ""),
        {name: content for name, content in files.items() if 0 < len(content) <= _LARGEST_FILE},
        process,
        app,
        patched,
        (seconds - process.asleep_seconds) / max(process.cpu_seconds, _LEAST_CPU_SECONDS),
    )
