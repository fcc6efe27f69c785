"""What `make` says of a project whose tests it cannot run."""

from pathlib import Path

import pytest
from sample_project import commit
from support import run_command

from fairpass.make import advice

MESON = {
    "meson.build": "project('calc', 'c')\n",
    "calc.c": "int a;\n",
    "tests/check.c": "int b;\n",
    "gen.py": "",
}


@pytest.mark.parametrize("command", ["bugs", "history"])
def test_a_project_that_no_ecosystem_fits_is_not_taken_for_python(tmp_path, command):
    commit(tmp_path / "calc", MESON)
    commit(tmp_path / "calc", {"calc.c": "int a = 1;\n", "tests/check.c": "int b = 1;\n"})
    done = run_command("make", command, "calc", "--out", "t.jsonl")
    said = " ".join((done.stdout + done.stderr).split())
    assert done.returncode
    assert "no build file that fairpass knows" in said
    assert "--test-command" in said
    assert "python" not in said.lower()
    if command == "bugs":
        assert '# ecosystem = ""' in Path("t.recipe.toml").read_text()


def test_a_missing_toolchain_does_not_hide_why_the_next_one_failed():
    missing = "the project cannot be built on gradle=8.14: cannot get gradle=8.14 from conda-forge"
    failed = "the project cannot be built on gradle=8: fetching the dependencies failed"
    assert advice.most_telling([missing, failed, "another"]) == failed
    assert advice.most_telling([missing]) == missing
