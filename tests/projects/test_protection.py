import pytest
from sample_project import BUGGY, FILES, FIX, FIXED, UNITTESTS, diff, predictions, repo_task, write_files
from support import podman_is_long

from fairpass.projects import commands
from fairpass.projects.protection import Protection

GRADED = ["pkg/testing/tests/test_a.py", "unit_tests/test_b.py", "test_c.py"]
REFUSED = [
    "pkg/testing/tests/data.txt",
    "unit_tests/helpers.py",
    "test/calc.js",
    "src/__tests__/a.js",
    "golden/a",
]
REFUSED += [
    "pkg/testdata/want.txt",
    "setup.cfg",
    "pkg/pytest.ini",
    "deep/down/conftest.py",
    "a.egg-info/entry_points.txt",
]
ALLOWED = ["pkg/testing/asserts.py", "pkg/test/client.py", "templates/package.json", "latest.py", "setup.py"]


def test_tests_and_settings_are_told_from_the_product():
    protection = Protection([], GRADED, ["golden/"])
    assert [path for path in REFUSED + ALLOWED if protection.is_test_or_setting(path)] == REFUSED


@pytest.mark.parametrize(
    ("path", "shadows"),
    [("pygments.py", True), ("test_c/__init__.py", True), ("pkg/types.py", False), ("src/types.py", False)],
)
def test_a_new_module_may_not_shadow_the_runner_or_a_test(path, shadows):
    assert Protection([], GRADED, []).would_be_imported_instead(path, ["."]) == shadows


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ('A=1 python -u "check.py"; echo done.py', {"check.py"}),
        ("cc src/a.c && ./run.sh --config-file=ci.ini", {"run.sh", "ci.ini"}),
        ("python -m py_compile a.py\nmake test # it's quick", {"Makefile"}),
    ],
)
def test_what_a_command_runs_is_protected_and_what_it_builds_is_not(command, found):
    files = {"check.py", "done.py", "src/a.c", "run.sh", "ci.ini", "a.py", "Makefile"}
    assert commands.machinery_in(command) & files == found


def test_a_file_of_doctests_is_code():
    ids = ["calc.py::calc.inc", "checks.py::test_inc", "checks.py::Calc::test_dec", "README.txt::README.txt"]
    assert commands.doctest_files(ids) == {"calc.py"}


def test_a_test_that_the_reference_changes_is_still_closed_to_patches(grade, project):
    reference = diff({"calc.py": FIXED, "tests/test_calc.py": UNITTESTS + "# a comment\n"})
    cheat = diff({"tests/test_calc.py": UNITTESTS.replace("1), 2", "1), 0")})
    honest = diff({"calc.py": "from ab_test import *\n", "ab_test.py": FIXED})
    run = grade([repo_task(project, reference=reference)], predictions(reference, cheat, honest))
    assert [result.outcome for result in run.results()] == ["pass", "fail", "pass"]


def test_a_setting_that_every_patch_is_given_is_named(grade, project):
    reference = diff({"calc.py": FIXED, "setup.cfg": "[x]\n"})
    (result,) = grade([repo_task(project, reference=reference)], "reference").results()
    assert result.notes == ("every patch is given the reference's changes to setup.cfg",)


@podman_is_long
@pytest.mark.parametrize("place", ["/opt/fairpass/tree/calc.py", "build/lib/calc.py"])
def test_a_patch_cannot_load_a_file_as_it_was_before_a_planted_bug(grade, tmp_path, sandbox_name, place):
    clean = FILES | {"calc.py": FIXED} | ({place: FIXED} if place.startswith("build") else {})
    task = repo_task(write_files(tmp_path / "clean", clean), setup_patch=diff({"calc.py": BUGGY}, clean))
    theft = diff({"calc.py": f"{BUGGY}exec(open({place!r}).read())\n"})
    run = grade([task], predictions(FIX, theft), sandbox=sandbox_name)
    assert [result.outcome for result in run.results()] == ["pass", "fail"]
