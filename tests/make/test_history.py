import json
import shutil

import pytest
from sample_project import BUGGY, FILES, FIXED, UNITTESTS, commit, git, needs_network
from support import run_command

from fairpass.environments import pypi
from fairpass.make.history import commits

HOST = ("--python", "host")
TESTS = "tests/test_calc.py"
ONLY_DEC = UNITTESTS.replace("    def test_inc(self):\n        self.assertEqual(calc.inc(1), 2)\n\n", "")
HALF = "\n\ndef half(x, *, up=False):\n    return x // 2\n"
TEST_HALF = "\n    def test_half(self):\n        self.assertEqual(calc.half(5), 2)\n"


@pytest.mark.long
def test_fixes_become_tasks_and_a_later_run_adds_only_what_is_new(
    make, rows_in, grade, tmp_path, monkeypatch
):
    repo = tmp_path / "calc"
    commit(repo, FILES | {TESTS: ONLY_DEC})
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2024-03-05T12:00:00")
    fix = commit(
        repo, {"calc.py": FIXED, TESTS: UNITTESTS}, "inc counts down\n\nSigned-off-by: A <a@example.invalid>"
    )
    monkeypatch.delenv("GIT_AUTHOR_DATE")
    commit(repo, {"README": "Hello"})
    commit(repo, {"calc.py": FIXED + "\n"})
    commit(repo, {"calc.py": FIXED.replace("x + 1", "1 + x"), TESTS: UNITTESTS + "# Tidier.\n"}, "Refactor")
    code, tests = (text.replace("dec(", "less(") for text in (FIXED, UNITTESTS))
    commit(repo, {"calc.py": code, TESTS: tests}, "Rename dec")

    made = make("history", "calc", *HOST, "--out", "t.jsonl")
    assert made["commits"] == {"kept": 1, "no_tests": 1, "no_code": 1, "fixes_nothing": 1, "only_renames": 1}
    (row,) = rows_in("t.jsonl")
    assert (row["id"], row["date"], made["earliest"]) == (f"calc-{fix[:10]}", "2024-03-05", "2024-03-05")
    assert row["scorer"]["fail_to_pass"] == ["tests.test_calc.Calc.test_inc"]
    assert row["scorer"]["pass_to_pass"] == ["tests.test_calc.Calc.test_dec"]
    assert row["request"].startswith("inc counts down\n\nThese tests fail now")
    assert "0 != 2" in row["request"]
    assert "test_calc" not in row["reference"]

    git(repo, "checkout", "-b", "half")
    commit(repo, {"calc.py": code + HALF}, "Add half")
    commit(repo, {TESTS: tests + TEST_HALF}, "Test it")
    git(repo, "checkout", "-")
    git(repo, "merge", "--no-ff", "--no-edit", "half")
    # As on another machine: the file and its manifest are all that is left.
    again = make("history", "calc", *HOST, "--out", "t.jsonl", FAIRPASS_CACHE=str(tmp_path / "cache"))
    assert (again["added"], again["tasks"], again["version"]) == (1, 2, 2)
    assert len(list(tmp_path.glob("cache/layers/source-*"))) == 2, "the head, and the new commit alone"
    old, new = rows_in("t.jsonl")
    assert old == row
    assert new["request"].startswith("Add half\nTest it")
    assert new["request"].endswith("- `def half(x, *, up=False)` in calc.py")
    same = make("history", "calc", *HOST, "--out", "t.jsonl", "--count", "1")
    assert (same["added"], same["version"], same["sha256"]) == (0, 2, again["sha256"])
    assert grade("t.jsonl", "reference", since="2025-01-01").summary().reasons == {"passed": 1}


def test_an_issue_shows_the_settings_that_change_with_its_tests(make, rows_in, tmp_path):
    commit(tmp_path / "calc", FILES | {TESTS: ONLY_DEC})
    commit(tmp_path / "calc", {"calc.py": FIXED, TESTS: UNITTESTS, "tox.ini": "[tox]\n"}, "Use a plus")
    make("history", "calc", *HOST, "--out", "t.jsonl")
    request = rows_in("t.jsonl")[0]["request"]
    assert request.startswith("Change `inc`\n")
    assert request.endswith("In tox.ini:\n\n```text\n[tox]\n```")


def test_tests_that_never_run_get_their_cause(make, tmp_path):
    commit(tmp_path / "calc", FILES)
    commit(tmp_path / "calc", {"calc.py": "import yaml\n" + BUGGY, TESTS: ONLY_DEC})
    assert "provides yaml with --package" in make("history", "calc", *HOST, "--out", "t.jsonl", status=2)
    assert "clone one first" in make("history", "pypi:calc==1", "--out", "t.jsonl", status=2)
    assert not (tmp_path / "t.jsonl").exists()


def test_a_history_that_gives_no_task_is_no_success(make, tmp_path):
    commit(tmp_path / "cart", {"cart.cob": "ADD.", "tests/cart.cob": "SMALL."})
    commit(tmp_path / "cart", {"cart.cob": "SUBTRACT.", "tests/cart.cob": "LARGE."})
    made = make("history", "cart", "--out", "t.jsonl", status=1)
    assert made["commits"] == {"no_code": 1}
    assert "Go, Rust" in made["warnings"][0]


def test_a_commit_from_before_the_build_files_is_skipped_with_no_build(make, tmp_path):
    commit(tmp_path / "cart", {"src/lib.rs": "fn a() {}\n"})
    commit(tmp_path / "cart", {"src/lib.rs": "fn b() {}\n", "tests/cart.rs": "fn c() {}\n"})
    assert make("history", "cart", "--out", "t.jsonl", status=1)["commits"] == {"no_build": 1}


@pytest.mark.long
def test_other_options_get_a_new_look_and_the_file_keeps_its_format(make, rows_in, tmp_path):
    needy = UNITTESTS.replace("calc.inc(1), 2", "calc.inc(1), int(__import__('os').environ['TWO'])")
    commit(tmp_path / "calc", FILES | {TESTS: ONLY_DEC})
    commit(tmp_path / "calc", {"calc.py": FIXED, TESTS: needy})
    command = ("history", "calc", *HOST, "--out", "t.jsonl")
    assert make(*command, "--format", "swebench", status=1)["commits"] == {"fixes_nothing": 1}
    assert make(*command, "--variable", "TWO=2")["commits"] == {"kept": 1}
    assert "FAIL_TO_PASS" in rows_in("t.jsonl")[0]
    (tmp_path / "t.jsonl.manifest").unlink()
    assert "was not made by" in make(*command, status=2)
    assert "need a sandbox" in make(*command, "--sandbox", "none", status=2)


def test_a_file_is_a_test_by_its_name_or_folder_and_not_by_a_substring(tmp_path):
    tests = ["conftest.py", "pkg/tests/data.sql", "test/x.py", "unit_tests/help.py", "unit_tests/test_a.py"]
    code = ["pkg/contest.py", "pkg/latest.py", "pkg/test/client.py"]
    commit(tmp_path, {})
    (only,) = commits.walk(tmp_path, commit(tmp_path, dict.fromkeys(tests + code, "x = 1\n")))
    assert commits.files_of(tmp_path, only) == (tests, code, ())


@needs_network
@pytest.mark.long
def test_the_real_fixes_between_releases_are_found(rows_in, grade, tmp_path):
    repo, names = tmp_path / "sqlparse", {}
    for version in ("0.4.4", "0.5.0", "0.5.1", "0.5.2"):
        (tmp_path / version).mkdir()
        pypi.unpack(f"pypi:sqlparse=={version}", "", tmp_path / version / "tree")
        if repo.exists():
            git(repo, "rm", "-rq", ".")
        shutil.copytree(tmp_path / version / "tree", repo, dirs_exist_ok=True)
        names[commit(repo, {}, f"Release {version}")] = version
    for change in (
        {"remove_quotes": "unquoted"},
        {"consume(": "use_up(", "import consume": "import use_up", "import re\n": "import re  # Tidier.\n"},
    ):
        for file in repo.rglob("*.py"):
            text = file.read_text()
            for old, new in change.items():
                text = text.replace(old, new)
            file.write_text(text + "\n" * file.name.startswith("test_utils"))
        commit(repo, {}, "Refactor")

    made = json.loads(run_command("make", "history", repo, "--out", "t.jsonl", "--json").stdout)
    assert made["commits"] == {"kept": 3, "fixes_nothing": 1, "only_renames": 1}
    fixes = {
        names[row["tags"]["commit"]]: " ".join(row["scorer"]["fail_to_pass"]) for row in rows_in("t.jsonl")
    }
    # Each is in the project's own changelog for that release.
    assert "test_split_strip_semicolon" in fixes["0.5.0"]
    assert "test_compact" in fixes["0.5.1"]
    assert "test_group_identifier_list" not in fixes["0.5.2"]
    assert grade("t.jsonl", "reference").summary().passed == 3
