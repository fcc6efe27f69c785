"""A task that is broken here is an error with its cause, and never the model's failure."""

import platform

import pytest
from sample_project import (
    BUGGY,
    DEC,
    FILES,
    FIX,
    FIXED,
    INC,
    UNITTESTS,
    diff,
    only_result,
    predictions,
    repo_task,
    write_files,
)

from fairpass.projects.runner import ProjectRunner

EXTRA = "tests.test_calc.Calc.test_extra"


def with_test(project, body, decorator=""):
    text = f"{UNITTESTS}\n    {decorator}\n    def test_extra(self):\n        {body}\n"
    return write_files(project, {"tests/test_calc.py": text})


def test_a_failing_reference_is_named_and_not_charged_to_the_model(grade, project):
    bad = diff({"calc.py": BUGGY.replace("x - 1", "x - 2", 1)})
    tasks = [repo_task(project, name, reference=bad if name == "b" else FIX) for name in "abc"]
    summary = grade(tasks, [row for name in "abc" for row in predictions(FIX, task_id=name)]).summary()
    assert (summary.passed, summary.failed, summary.reasons["bad_label"]) == (2, 0, 1)
    assert "1 broken task (bad label): b." in summary.warnings[0]


@pytest.mark.parametrize(
    ("body", "changes", "reason", "said"),
    [
        ("assert callable(calc.inc)", {"fail_to_pass": [EXTRA]}, "bad_label", "with no patch"),
        ("pass", {"fail_to_pass": []}, "bad_label", "no test"),
        ("pass", {"pass_to_pass": ["tests.test_calc.Calc.test_n\xe9"]}, "bad_label", "test_n\xe9"),
        ("pass", {"test_patch": diff({"x": "b"}, {"x": "a"})}, "bad_label", "test patch does not apply"),
        ("import a_missing_package", {"fail_to_pass": [EXTRA]}, "broken_environment", "a_missing_package"),
        ("self.skipTest('cores')", {"fail_to_pass": [EXTRA]}, "broken_environment", "cores"),
        ("pass", {"environment": {"install": "echo oops; false"}}, "broken_environment", "oops"),
        ("pass", {"environment": {"test_command": "true"}}, "broken_environment", "did not report"),
        ("pass", {"environment": {"source": "nowhere"}}, "broken_environment", "not a folder"),
        (
            "import socket; socket.getaddrinfo('a.invalid', 80)",
            {"pass_to_pass": [EXTRA]},
            "needs_network",
            EXTRA,
        ),
    ],
)
def test_each_cause_is_named(grade, project, body, changes, reason, said):
    result = only_result(grade([repo_task(with_test(project, body), **changes)], predictions(FIX)))
    assert (result.outcome, result.reason) == ("error", reason), result.detail
    assert said in result.detail


def test_a_test_that_this_machine_skips_is_reported_and_excused_only_as_a_skip(grade, project):
    with_test(project, "self.fail()", "@unittest.skipIf(not hasattr(calc, 'CORES'), 'cores')")
    task = repo_task(project, pass_to_pass=[DEC, EXTRA])
    run = grade([task], predictions(FIX, diff({"calc.py": FIXED + "CORES = 2\n"})))
    assert [result.reason for result in run.results()] == ["passed", "regression"]
    assert "this machine skips 1 test (cores)" in run.summary().warnings[0]


@pytest.fixture
def counting_runs(monkeypatch):
    """No state can pass between runs, so the count goes in as a variable."""
    run, count = ProjectRunner.run, iter(range(99))

    def counted(runner, *arguments):
        built = runner.built._replace(variables={**runner.built.variables, "RUN": str(next(count))})
        return run(runner._replace(built=built), *arguments)

    monkeypatch.setattr(ProjectRunner, "run", counted)


@pytest.mark.usefixtures("counting_runs")
@pytest.mark.parametrize("parity", [0, 1])
def test_an_unstable_test_is_set_aside_unless_it_is_a_target(grade, project, parity):
    with_test(project, f"import os; assert int(os.environ['RUN']) % 2 == {parity}")
    run = grade([repo_task(project, pass_to_pass=[DEC, EXTRA])], predictions(FIX, FIX + "\n"), workers=1)
    assert [result.reason for result in run.results()] == ["passed"] * 2
    assert f"unstable, and were set aside: {EXTRA}" in run.summary().warnings[0]
    assert only_result(grade([repo_task(project, fail_to_pass=[INC, EXTRA])], "empty")).reason == "flaky"


@pytest.mark.parametrize(("message", "reason"), [("Timed out in 5000ms", "passed"), ("1 is not 2", "flaky")])
def test_only_a_runners_timeout_is_tried_again_when_crowded(grade, project, monkeypatch, message, reason):
    run, was_crowded = ProjectRunner.run, {}

    def crowded_at_first(runner, patch, *arguments):
        is_crowded = was_crowded[patch] = not was_crowded.get(patch)
        built = runner.built._replace(variables={**runner.built.variables, "CROWDED": "1" * is_crowded})
        done = run(runner._replace(built=built), patch, *arguments)
        return done._replace(process=done.process._replace(crowded=is_crowded))

    monkeypatch.setattr(ProjectRunner, "run", crowded_at_first)
    with_test(project, f"import os; assert not os.environ['CROWDED'], {message!r}")
    task = repo_task(project, fail_to_pass=[INC, EXTRA])
    assert only_result(grade([task], predictions(diff({"calc.py": FIXED + "\n"})))).reason == reason


def test_the_partial_score_is_the_share_of_real_targets_fixed(grade, project):
    with_test(project, "self.assertEqual(calc.inc(5), 6)")
    half = diff({"calc.py": BUGGY.replace("x - 1", "2", 1)})
    result = only_result(grade([repo_task(project, fail_to_pass=[INC, EXTRA, DEC])], predictions(half)))
    assert (result.reason, result.score) == ("wrong_answer", 0.5)
    assert result.notes == (f"these target tests pass with no patch: {DEC}",)


def test_a_task_with_no_reference_is_graded_with_a_note(grade, project):
    run = grade([repo_task(project, reference=None)], predictions(FIX, diff({"other.py": "\n"})))
    assert [result.reason for result in run.results()] == ["passed", "wrong_answer"]
    assert "no reference" in run.summary().warnings[0]


def test_a_patch_that_hangs_or_cannot_be_imported_fails_with_that_reason(grade, project):
    codes = {"timeout": "while True: pass", "syntax_error": "def (", "runtime_error": "import nothing_here"}
    codes["crash"] = "import ctypes; ctypes.string_at(0)"
    patches = [diff({"calc.py": f"{FIXED}{code}\n"}) for code in codes.values()]
    run = grade([repo_task(project)], predictions(*patches), timeout=1.5)
    assert [result.reason for result in run.results()] == list(codes)


@pytest.mark.parametrize(
    "recipe", [{"architecture": "x86_64"}, {"source": "", "image": "a/sweb.eval.x86_64.b"}]
)
def test_a_task_for_another_processor_is_unsupported_and_not_a_zero(grade, project, monkeypatch, recipe):
    monkeypatch.setattr("fairpass.sandbox.conda.platform", type("Arm", (), {"machine": lambda: "arm64"}))
    summary = grade([repo_task(project, environment=recipe)], "reference").summary()
    assert (summary.reasons, summary.pass_at_k) == ({"unsupported": 1}, {})
    assert summary.versions["machine"] == platform.machine()


def test_with_no_sandbox_a_repo_task_is_not_run(grade, project):
    assert only_result(grade([repo_task(project)], "reference", sandbox="none")).reason == "unsupported"
    assert sorted(str(path.relative_to(project)) for path in project.rglob("*.*")) == sorted(FILES)


def test_a_missing_test_is_done_without_only_on_request_and_never_a_target(grade, project):
    tasks = [
        repo_task(project, pass_to_pass=[DEC, EXTRA]),
        repo_task(project, "b", fail_to_pass=[INC, EXTRA]),
    ]
    assert grade(tasks, "reference").summary().reasons == {"bad_label": 2}
    kept, broken = grade(tasks, "reference", skip_missing=True).results()
    assert (kept.reason, broken.reason, EXTRA in kept.notes[0]) == ("passed", "bad_label", True)


def test_a_class_or_a_module_that_skips_itself_is_excused(grade, project):
    skips = "raise unittest.SkipTest('no database')"
    files = {"tests/test_a.py": f"import unittest\n{skips}\n"}
    files["tests/test_b.py"] = UNITTESTS + f"    @classmethod\n    def setUpClass(cls): {skips}\n"
    ids = ["tests.test_a.A.test_x", "test_dec (tests.test_b.Calc)"]
    task = repo_task(
        write_files(project, files), environment={"test_command": "python -m unittest"}, pass_to_pass=ids
    )
    result = only_result(grade([task], "reference"))
    assert (result.reason, "no database" in result.notes[0]) == ("passed", True)


def test_the_full_suite_catches_damage_that_the_listed_tests_miss(grade, project):
    more = UNITTESTS.replace("inc(1), 2", "inc(2), 3").replace("dec(1), 0", "dec(9), 8")
    write_files(project, {"tests/test_more.py": more})
    careless = diff({"calc.py": "def inc(x):\n    return 2\n\n\ndef dec(x):\n    return 0\n"})
    narrow = diff({"calc.py": BUGGY.replace("x - 1", "2", 1)})
    given = [repo_task(project)], predictions(careless, narrow)
    assert grade(*given).summary().passed == 2
    run = grade(*given, full_suite=True)
    assert [result.reason for result in run.results()] == ["regression", "passed"]
    assert "test_more.Calc.test_dec" in next(run.results()).detail
    run.export("reports", "swebench")
