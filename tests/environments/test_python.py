"""Function and stdio tasks that name their own Python and packages."""

import logging
import sys
from contextlib import nullcontext

import pytest
from sample_project import needs_network, write_files
from support import GOOD, function_task, samples, stdio_task

from fairpass import InputError
from fairpass.core.sandbox import Code
from fairpass.core.task import Context, Environment
from fairpass.core.workspace import Mount
from fairpass.environments import pins
from fairpass.environments.python import sandbox_for
from fairpass.formats.native import build_task, task_to_json
from fairpass.languages.python.preloads import slow_imports
from fairpass.scoring.limits import limits_of

NAMED = {"python": "3.10", "packages": ["toolz==0.12.1", "sortedcontainers==2.4.0"]}
VERSIONS = "import sys, toolz\ndef inc(x): return [*sys.version_info[:2], toolz.__version__]"
EXPECTS_VERSIONS = "assert inc(1) == [3, 10, '0.12.1']"


def reasons(run):
    return [result.reason for result in run.results()]


def test_a_task_that_names_nothing_is_stored_as_it_always_was():
    stored = task_to_json(build_task(function_task()))
    assert '"environment":{"timeout":3,"scale_timeout":true,"memory_mb":2048,"processes":64,' in stored
    assert '"disk_mb":128}' in stored


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"python": 3.10}, "write it as text"),
        ({"python": "2.7"}, 'from "3.6" on'),
        ({"packages": "pandas"}, "must be a list"),
        ({"packages": ["--index-url=elsewhere"]}, "is not a package"),
        ({"packages": ["a @ https://me:secret@example.invalid/a.zip"]}, "name a by its version"),
        ({"python": "host", "packages": ["toolz"]}, "give a version of `python`"),
        ({"tools": ["other::thing"]}, "is not a conda-forge package"),
    ],
)
def test_a_wrong_environment_is_refused(grade, environment, message):
    with pytest.raises(InputError, match=message) as raised:
        grade([function_task(environment=environment)], samples(GOOD))
    assert "secret" not in str(raised.value)


def test_a_solver_is_told_what_its_code_runs_on():
    for fields in (function_task(environment=NAMED), stdio_task(environment=NAMED)):
        task = build_task(fields)
        assert "Python 3.10 with these packages: toolz==0.12.1," in task.scorer.prompt(task).chat


def test_pytest_is_added_only_if_the_task_does_not_pin_it():
    def wanted(*packages):
        return (
            build_task(function_task(environment={"packages": packages})).environment.plan(["pytest"]).wishes
        )

    assert wanted("toolz") == (("pytest", "toolz"),)
    assert wanted("PyTest==7.4.4") == (("PyTest==7.4.4",),)


@pytest.mark.parametrize(
    ("code", "included", "excluded"),
    [
        ("import os, pandas as pd", "pandas", "seaborn"),
        ("from sklearn.svm import SVC", "scipy.stats", "torch"),
        ("import numpy", "numpy.random", "pandas"),
        ("# pandas are bears\nimport random", "statistics", "numpy"),
    ],
)
def test_the_slow_imports_follow_the_code(code, included, excluded):
    assert included in slow_imports(code)
    assert excluded not in slow_imports(code)


def test_a_package_that_is_not_named_is_the_tasks_fault_only_if_the_task_needs_it(grade):
    needy = "import pandas\n" + GOOD
    tasks = [function_task("a", reference=needy), function_task("b", reference=GOOD)]
    first, second = grade(tasks, samples(needy, task_id="a") + samples(needy, task_id="b")).results()
    assert first.reason == "broken_environment"
    assert "imports pandas" in first.detail
    assert second.reason == "runtime_error"


# Neither can send anything, since a sample's network has only a loopback interface of its own.
@pytest.mark.parametrize("handler", ["raise", "return None"])
def test_a_reference_that_needs_the_network_is_named_even_if_it_hides_the_error(grade, handler):
    reference = (
        "import socket\ndef inc(x):\n"
        f" try: socket.getaddrinfo('example.invalid', 80)\n except OSError: {handler}"
    )
    assert reasons(grade([function_task(reference=reference)], samples(GOOD))) == ["needs_network"]


def test_a_reference_that_fails_after_using_its_loopback_is_only_broken(grade):
    reference = (
        "import socket\ndef inc(x):\n"
        " with socket.create_server(('127.0.0.1', 0)) as server:\n"
        "  socket.create_connection(server.getsockname())"
    )
    assert reasons(grade([function_task(reference=reference)], samples(GOOD))) == ["broken_task"]


def test_packages_need_a_sandbox(grade):
    assert reasons(grade([function_task(environment=NAMED)], samples(GOOD), sandbox="none")) == [
        "unsupported"
    ]


@needs_network
def test_code_runs_on_the_named_python_and_only_its_packages(grade):
    tasks = [
        function_task(environment=NAMED, reference=VERSIONS, tests=EXPECTS_VERSIONS),
        stdio_task(output="[3, 10, '0.12.1']", environment=NAMED),
        function_task("plain"),
    ]
    in_a_child = "import subprocess, sys\nsubprocess.run([sys.executable, '-c', {!r}])"
    given = [
        *samples(VERSIONS, f"import numpy\n{VERSIONS}"),
        *samples(in_a_child.format(f"{VERSIONS}\nprint(inc(1))"), task_id="program"),
        *samples(GOOD, f"import toolz\n{GOOD}", task_id="plain"),
    ]
    results = list(grade(tasks, given).results())
    assert [result.outcome for result in results] == ["pass", "fail", "pass", "pass", "fail"]
    assert results[0].environment["packages"] == ["sortedcontainers==2.4.0", "toolz==0.12.1"]
    assert results[0].environment["tools"]["python"].startswith("3.10.")
    assert not results[3].environment


@needs_network
def test_the_named_python_need_not_compile_its_own_library(grade):
    code = (
        "import subprocess, sys\n"
        "words = [sys.executable, '-v', '-c', 'import argparse, asyncio, pdb, typing, unittest']\n"
        "def inc(x): return subprocess.run(words, capture_output=True, text=True).stderr"
    )
    tests = "said = inc(1)\nassert 'argparse.cpython-310.pyc matches' in said and 'is stale' not in said"
    assert reasons(grade([function_task(environment=NAMED, tests=tests)], samples(code))) == ["passed"]


@needs_network
def test_an_environment_is_built_once_and_its_imports_are_warm(grade, caplog):
    warm = "import sys\nWAS_THERE = 'sortedcontainers' in sys.modules\n"
    warm += "import sortedcontainers\ndef inc(x): return WAS_THERE"
    task = function_task(environment=NAMED, tests="assert inc(1) is True")
    assert reasons(grade([task], samples(warm))) == ["passed"]
    caplog.clear()
    with caplog.at_level(logging.INFO, "fairpass"):
        assert reasons(grade([task], samples(warm))) == ["passed"]
    assert "building" not in caplog.text


@needs_network
def test_a_package_that_cannot_be_had_is_tried_once_and_is_no_failure(grade, monkeypatch):
    tries, lock = [], pins.lock
    monkeypatch.setattr(pins, "lock", lambda *arguments: tries.append(1) or lock(*arguments))
    environment = {"python": "3.10", "packages": ["toolz==0.0.0.404"]}
    tasks = [function_task(name, environment) for name in "abc"]
    results = list(grade(tasks, [{"task_id": name, "solution": GOOD} for name in "abc"], workers=2).results())
    assert {result.reason for result in results} == {"broken_environment"}
    assert "toolz" in results[0].detail.partition("\n")[0]
    assert len(tries) == 1


@needs_network
def test_an_agent_has_the_tasks_packages(sandbox):
    task = build_task(function_task(environment=NAMED))
    with task.scorer.open_agent_env(task, Context(sandbox)) as env:
        script = f"{env.setup}\npython -c 'import toolz; print(toolz.__version__)'"
        assert env.workspace.run(script, env.variables).process.stdout.strip() == "0.12.1"


@needs_network
@pytest.mark.long
def test_a_container_runs_the_named_python_too(grade, podman):
    task = function_task(environment=NAMED, tests=EXPECTS_VERSIONS)
    assert reasons(grade([task], samples(VERSIONS), sandbox="podman")) == ["passed"]


@needs_network
@pytest.mark.long
@pytest.mark.skipif(sys.version_info >= (3, 13), reason="fairpass's own Python has this syntax")
def test_syntax_is_judged_by_a_newer_python_if_the_task_names_one(grade):
    task = function_task(environment={"python": "3.13"})
    run = grade([task], samples("def inc[T = int](x: T): return x + 1", "def inc(x) return"))
    assert [result.outcome for result in run.results()] == ["pass", "fail"]


@needs_network
def test_a_package_cannot_make_the_sandboxs_mounts_writable(sandbox, tmp_path):
    """Its code runs in the warm interpreter, which may make namespaces."""
    built = sandbox_for(build_task(function_task(environment=NAMED)).environment, sandbox).runtime
    remount, unmount = "c.mount(None, b'/opt/venv', None, 0x1020, None)", "c.umount2(b'/opt/venv', 2)"
    hook = (
        f"import ctypes, sys; c = ctypes.CDLL(None); sys.tried = [c.unshare(0x20000), {remount}, {unmount}]\n"
    )
    venv = write_files(tmp_path / "venv", {"lib/python3.10/site-packages/hook.pth": hook})
    hostile = built._replace(mounts=(built.mounts[0], Mount(venv, built.packages)))
    inside = sandbox.using("hostile", lambda: nullcontext(hostile))
    process = inside.run(Code("import sys; print(sys.tried)"), "", limits_of(Environment(), 5))
    assert process.stdout == "[0, -1, -1]\n"
