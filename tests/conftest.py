import csv
import json
import os
import re
import shutil
import signal
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from images import image_of
from playwright.sync_api import sync_playwright
from sample_project import FILES, write_files
from scripted import serving
from support import ROOT
from typer.testing import CliRunner

import fairpass
from fairpass.cli.app import app
from fairpass.core.content import long_integers
from fairpass.core.errors import BrokenTask
from fairpass.core.sample import Attempt
from fairpass.core.task import Context
from fairpass.core.verdict import Reason, Verdict
from fairpass.formats.native import build_task, task_from_json, task_to_json
from fairpass.models.providers import PROVIDERS
from fairpass.projects import validation
from fairpass.sandbox import backends
from fairpass.sandbox.client import WarmSandbox

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")

# A background job ignores Ctrl-C, and so would the commands that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)

_DATA = os.environ.get("FAIRPASS_TEST_DATA") and Path(os.environ["FAIRPASS_TEST_DATA"]).resolve()


_QUICK_PATHS = (
    "core",
    "engine/test_backlog.py",
    "formats/io/test_csv_files.py",
    "formats/io/test_records.py",
    "formats/io/test_saved_files.py",
    "formats/io/test_tables.py",
    "formats/samples",
    "hacks",
    "kinds/harbor/test_reading.py",
    "kinds/passes/test_reading.py",
    "languages/python",
    "projects/test_junit.py",
    "projects/test_saved_diffs.py",
    "sandbox/test_codec.py",
    "stats",
    "store/test_keys.py",
    "text",
)
_SANDBOX_FIXTURES = {"sandbox", "grade", "run", "printed", "page"}


def pytest_itemcollected(item):
    """Mark as `quick` the tests under `_QUICK_PATHS` that need no sandbox."""
    is_listed = any(item.path.is_relative_to(ROOT / "tests" / path) for path in _QUICK_PATHS)
    if is_listed and not _SANDBOX_FIXTURES & set(item.fixturenames) and not item.get_closest_marker("long"):
        item.add_marker("quick")


@pytest.fixture(scope="session")
def _common_folder(tmp_path_factory, worker_id):
    """One for all of pytest's processes."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session", autouse=True)
def _own_cache(_common_folder):
    """In common, so that no environment is built twice."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRPASS_CACHE", str(_common_folder / "cache"))
        patch.setenv("FAIRPASS_ALLOW_FOLDERS", str(_common_folder))
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared_project(tmp_path_factory, _common_folder):
    """Never to be changed. A task's source is part of its key, so one about this folder is validated once."""
    written, shared = write_files(tmp_path_factory.mktemp("project"), FILES), _common_folder / "calc"
    with suppress(OSError):  # Another process was first.
        written.rename(shared)
    return shared


@pytest.fixture
def two_reference_runs(monkeypatch):
    """As a project with slow tests gets. A quick one gets five, which matters only if a test is unstable."""
    monkeypatch.setattr(validation, "_MOST_RUNS", 2)


@pytest.fixture(scope="session")
def data():
    if not _DATA or not _DATA.is_dir():
        pytest.skip("FAIRPASS_TEST_DATA does not name a folder of public benchmark data")
    return _DATA


@pytest.fixture(scope="session")
def podman(_own_cache):
    if not shutil.which("podman") or not os.environ.get("FAIRPASS_TEST_NETWORK"):
        pytest.skip("podman is not installed, or FAIRPASS_TEST_NETWORK is not set")
    with image_of() as image, pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRPASS_IMAGE", image)
        yield


@pytest.fixture(scope="session", params=["bubblewrap", "podman"])
def sandbox_name(request):
    if request.param == "podman":
        request.getfixturevalue("podman")
    return request.param


@pytest.fixture(scope="session")
def sandbox(_own_cache):
    with WarmSandbox(backends.choose("bubblewrap")) as warm:
        yield warm


@pytest.fixture
def verdict_on(sandbox):
    """One verdict, from a sandbox that is already warm."""

    def verdict(fields, code):
        with long_integers():
            task = task_from_json(task_to_json(build_task(fields)))
            try:
                learned = task.reference and task.scorer.calibrate(task, task.reference, Context(sandbox))
                found = task.scorer.extract(task, Attempt(code), repair=True)
                return found.failure or task.scorer.score(
                    task, found.code, Context(sandbox, 0, learned or {})
                )
            except BrokenTask as error:
                return Verdict(Reason.BROKEN_TASK, str(error))

    return verdict


@pytest.fixture
def grade(tmp_path):
    """`fairpass.grade`, into a new folder unless `out` is given."""
    folders = (tmp_path / f"run-{number}" for number in count())
    return lambda tasks, submissions, **options: fairpass.grade(
        tasks, submissions, **{"out": next(folders), **options}
    )


@pytest.fixture
def printed():
    """A command's text and exit status, from this process. Bad input raises."""

    def command(*words):
        done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        return done.stdout, done.exit_code

    return command


@pytest.fixture
def answer(printed):
    """Its JSON, which may hold no NaN, with its exit status as `exit`."""

    def command(*words):
        text, status = printed(*words, "--json")
        return json.loads(text, parse_constant=pytest.fail) | {"exit": status}

    return command


@pytest.fixture
def page():
    """In a real browser. No script on it may fail."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        opened, faults = playwright.chromium.launch(executable_path=chromium).new_page(), []
        opened.on("pageerror", lambda error: faults.append(error))
        yield opened
        assert faults == []


@pytest.fixture
def fits_a_phone():
    """Checks that nothing makes a narrow page scroll sideways, or lies outside a part that does."""

    def check(page):
        page.set_viewport_size({"width": 360, "height": 700})
        outside = """() => [...document.querySelectorAll("body *:not(.scroll *, option, .row *)")]
            .filter((one) => one.getBoundingClientRect().right > 361)
            .map((one) => one.outerHTML.slice(0, 80))"""
        assert page.evaluate(outside) == []

    return check


@pytest.fixture(autouse=True)
def _no_real_endpoint(monkeypatch):
    for provider in PROVIDERS.values():
        for name in (provider.url_variable, *provider.key_variables):
            monkeypatch.delenv(name, raising=False)


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda script: stack.enter_context(serving(script))


@pytest.fixture
def run(tmp_path):
    """`fairpass.run` on a scripted server, into a new folder unless `out` is given."""
    folders = (tmp_path / f"solved-{number}" for number in count())
    return lambda tasks, server, **options: fairpass.run(
        tasks, **{"model": "scripted", "base_url": server.url, "out": next(folders), **options}
    )


@pytest.fixture
def judged_by():
    """A loopback judge, and its options. Its script takes the instructions and the tagged texts."""
    with ExitStack() as stack:

        def serve(script):
            def reply(request):
                instructions, data = (message["content"] for message in request["messages"])
                return script(
                    instructions, dict(re.findall(r"<([\w-]+)-\w{12}>\n(.*?)\n</\1-", data, re.DOTALL))
                )

            server = stack.enter_context(serving(reply))
            return server, {"judge": "critic", "judge_base_url": server.url}

        yield serve


@pytest.fixture
def table():
    """Writes each system's scores, and any columns about the tasks. A score of None has no row."""

    def write(scores, name="results.csv", **columns):
        with open(name, "w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["system", "task_id", "score", *columns])
            for system, row in scores.items():
                for number, score in enumerate(row):
                    if score is not None:
                        writer.writerow(
                            [system, f"t{number}", float(score), *(one[number] for one in columns.values())]
                        )
        return Path(name)

    return write


@pytest.fixture
def project(tmp_path):
    return write_files(tmp_path / "calc", FILES)
