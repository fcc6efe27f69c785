import os
import re
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from sample_project import FILES, FIXED, commit, git, needs_network, write_files
from scripted import block, serving, shell
from support import FAIRPASS

import fairpass
from fairpass.environments import folders
from fairpass.make import context, left_out, projects
from fairpass.make.bugs import maker
from fairpass.make.bugs.bug import Bug, Edit
from fairpass.make.bugs.places import places_in
from fairpass.make.task_sets import TaskSetFile

CALC = FILES | {"calc.py": FIXED}
HOST = ("--python", "host")
SHOP = {
    "shop.py": """import functools
import os


def rate():
    return 2


RATE = rate()


@functools.lru_cache(maxsize=None)
def fee():
    return 5


def total(prices):
    found = 0
    while prices:
        found += prices[0]
        prices = prices[1:]
    if found > 1000:
        return 1000
    return found


def tidy():
    return "nothing"


class Base:
    def name(self):
        return "base"


class Till(Base):
    def name(self):
        return super().name() + "!"
""".replace("\n", "\r\n"),
    "data.txt": "kept",
    "test_shop.py": """import os, random, subprocess, sys

import pytest

import shop

PRICES = [1, 2]
ran = []


def test_fee():
    ran.append(1)
    assert shop.fee() == 5

def test_rate():
    assert shop.RATE == 2

@pytest.mark.parametrize("times", [1, 2])
def test_total(times):
    assert shop.total(PRICES * times) == 3 * times

def test_total_by_chance():
    assert shop.total([number := random.randint(1, 9)]) == number

def test_total_in_a_program():
    subprocess.run([sys.executable, "-c", "import shop; assert shop.total([1]) == 1"], check=True)

def test_needs_an_earlier_test():
    assert ran

def test_is_broken():
    assert shop.fee() == 0

def test_tidy():
    shop.tidy()
    assert open("data.txt").read() == "kept"

def test_name():
    assert shop.Till().name() == "base!"
""",
    "test_till.py": "import shop\ndef test_a(): assert shop.fee()\ndef test_b(): assert shop.fee() == 5\n",
}
TOTALS = {"test_total[1]", "test_total[2]"}


@needs_network
@pytest.mark.long
def test_each_bug_is_labelled_as_a_whole_fresh_run_would_label_it(tmp_path):
    commit(tmp_path / "shop", SHOP)
    with ExitStack() as stack:
        shop = stack.enter_context(
            context.open_context(context.MakeConfig(TaskSetFile(Path("t.jsonl"))), str(tmp_path))
        )
        recipe = projects.recipe_for("shop", {"python": "3.9"}, [], [])
        project = stack.enter_context(projects.open_project(recipe, (), shop))
        tester = maker.tester_for(project, shop, stack)
        places = {place.definition.name: place for place in places_in(project, tester.paths)}

        def tried(name, old, new):
            finding = tester.try_bug(
                Bug("", (Edit(places[name], places[name].definition.text.replace(old, new)),))
            )
            failing = {failure.test.partition("::")[2] for failure in finding.failures}
            return finding.outcome, failing, {test.partition("::")[2] for test in finding.passing}

        stable = {test.partition("::")[2] for test in tester.stable}
        assert {"test_needs_an_earlier_test", "test_is_broken"}.isdisjoint(stable)
        assert len(stable) == 10
        assert "1 test that failed with no bug" in next(left_out.warnings_about(shop.left_out))

        def kept(*failing, unlisted=()):
            return "kept", set(failing), stable - {*failing, *unlisted}

        assert tried("rate", "2", "3") == kept("test_rate")
        assert tried("fee", "5", "6") == kept("test_fee", "test_b")
        assert tried("Till.name", "super().name()", "''") == kept("test_name")
        assert tried("Till", "(Base)", "") == kept("test_name")
        # Neither is a test that can be counted on to fail.
        assert tried("total", "+=", "-=") == kept(
            *TOTALS, unlisted=["test_total_by_chance", "test_total_in_a_program"]
        )
        assert tried("total", "return 1000", "return 1")[0] == "unreached"
        assert tried("total", "> 1000", "> 999")[0] == "survived"
        assert tried("total", "[1:]", "[0:]")[0] == "stopped"
        assert tried("total", "found = 0", "os._exit(0)")[0] == "stopped"
        assert tried("rate", "2", "1 / 0")[0] == "breaks_all"
        # This one spoils the workspace, which must not be charged to the next.
        assert tried("tidy", '"nothing"', "os.remove('data.txt')") == kept("test_tidy")
        assert tried("fee", "5", "4") == kept("test_fee", "test_b")


@needs_network
@pytest.mark.long
def test_a_repository_becomes_tasks_that_outlive_its_changes(make, rows_in, grade, tmp_path):
    commit(tmp_path / "shop", SHOP)
    before = folders.digest(tmp_path / "shop", list(SHOP))
    words = (
        "bugs",
        "shop",
        "--python",
        "3.9",
        "--count",
        "7",
        "--strategy",
        "op_swap,remove_assign,op_change_const,combine_file",
    )
    made = make(*words, "--out", "sets/a.jsonl", "--workers", "2")
    assert (made["tasks"], made["version"], made["strategies"]["combine_file"]["kept"]) == (7, 1, 1)
    assert sum(one["kept"] for one in made["strategies"].values()) == 7
    assert folders.digest(tmp_path / "shop", list(SHOP)) == before
    assert git(tmp_path / "shop", "status", "--porcelain", "--ignored") == ""
    assert make(*words, "--out", "sets/b.jsonl", "--workers", "1")["sha256"] == made["sha256"]

    rows = rows_in("sets/a.jsonl")
    assert rows[0]["environment"]["source"] == "../shop"
    for row in rows:
        assert "def test_" in row["request"]
        assert "shop.py" not in row["request"]
    commit(tmp_path / "shop", {"shop.py": "gone"})
    assert grade("sets/a.jsonl", "reference", only=[rows[-1]["id"]]).summary().reasons == {"passed": 1}


def test_another_runner_gives_swebench_rows_that_an_agent_can_solve_but_not_look_up(make, rows_in, tmp_path):
    files = CALC | {"build/lib/calc.py": FIXED, "dist/calc-1.tar.gz": FIXED, "other.py": "x = 1\n"}
    write_files(tmp_path / "calc", files)
    options = ("--count", "1", "--strategy", "op_change_const", "--format", "SWE-bench", "--seed", "3")
    made = make("bugs", "calc", *HOST, *options, "--out", "calc/tasks.jsonl")
    assert "not a git repository" in made["warnings"][0]
    (row,) = rows_in("calc/tasks.jsonl")
    assert row["FAIL_TO_PASS"].startswith('["tests.test_calc.Calc.test_')
    write_files(
        tmp_path,
        {
            "elsewhere/one.jsonl": (tmp_path / "calc/tasks.jsonl")
            .read_text()
            .replace('"source": "."', '"source": "../calc"')
        },
    )

    look = "find . -name .git -prune -o -type f -print | sort | xargs"
    look += "; stat -c %Y tests *.py | uniq; stat -c %h *.py"
    with serving(shell(look, "sed -i 's/ [02]$/ 1/' calc.py\nsubmit")) as server:
        run = fairpass.run("elsewhere/one.jsonl", "scripted", base_url=server.url, out="run")
    assert run.summary().passed == 1
    assert (
        server.last_seen() == "Exit status 0.\n./calc.py ./other.py ./tests/__init__.py\n1000000000\n1\n1\n"
    )


def test_a_model_writes_bugs_and_issues_and_is_asked_nothing_twice(make, rows_in, tmp_path):
    commit(tmp_path / "calc", FILES | {"tests/test_calc.py": ""})
    commit(tmp_path / "calc", CALC, "Mend inc")
    commit(tmp_path / "calc", {"calc.py": FIXED.replace("x + 1", "1 + x")})

    def script(request):
        prompt = request["messages"][0]["content"]
        if prompt.startswith("Write a bug report"):
            assert "return" not in prompt
            return "It should be `return 1 + x`." if "0 != 2" in prompt else "It counts wrongly."
        if "Undo what" in prompt:
            return block("def inc(x):\n    return -1 + x")
        if "is missing from" in prompt:
            assert prompt.count("return") == 1
            return block("def dec(x):\n    return 1 - 2 * x")
        return block("def inc(x):\n    return 2 + x  # The bug.")

    with serving(script) as server:
        words = ("bugs", "calc", *HOST, "--strategy", "lm_modify,lm_rewrite,pr_mirror", "--out", "t.jsonl")
        words += ("--model", "m", "--base-url", server.url, "--price", "1,2")
        made, again = make(*words), make(*words)
    assert {name: (one["tried"], one["kept"]) for name, one in made["strategies"].items()} == {
        "lm_modify": (2, 1),
        "lm_rewrite": (2, 1),
        "pr_mirror": (1, 1),
    }
    assert (made["usage"]["calls"], again["usage"]["calls"], len(server.requests)) == (8, 0, 8)
    assert made["usage"]["dollars"] == pytest.approx(8 * 140e-6)
    assert (again["version"], again["sha256"]) == (1, made["sha256"])
    rows = {row["tags"]["strategy"]: row for row in rows_in("t.jsonl")}
    assert "+    return 2 + x\n" in rows["lm_modify"]["scorer"]["setup_patch"]
    assert rows["lm_modify"]["request"] == "It counts wrongly."
    assert rows["pr_mirror"]["tags"]["request_from"] == "template"


@pytest.mark.parametrize("copy", ["docs/old/calc.py", "calc.py.orig"])
def test_code_with_a_clean_copy_in_sight_gets_no_bug(make, tmp_path, copy):
    write_files(tmp_path / "calc", CALC | {copy: FIXED})
    said = make("bugs", "calc", *HOST, "--strategy", "op_change_const", "--out", "t.jsonl", status=2)
    assert "no bug was kept: there were 2 candidates (2 has a copy)" in said


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_at_once_and_leaves_no_file(tmp_path, sent):
    slow = CALC["tests/test_calc.py"] + "\nimport time\ntime.sleep(100)\n"
    write_files(tmp_path / "calc", CALC | {"tests/test_calc.py": slow})
    command = [*FAIRPASS, "make", "bugs", "calc", *HOST, "--out", "t.jsonl"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "building project" in line)
        process.send_signal(sent)
        assert "repeat the command to resume" in process.communicate(timeout=30)[1]
    assert process.returncode == 128 + sent
    assert os.listdir() == ["calc"]


@pytest.mark.parametrize(
    ("files", "options", "said"),
    [
        (CALC | {"calc.py": "import yaml\n"}, (), "No module named 'yaml'(?s:.*)yaml with --package"),
        (CALC, ("--tests", "calc/tests", "--test-command", "pytest"), "the project has no calc/tests"),
        (CALC, ("--install", "exit 3"), "cannot be built(?s:.*)--install"),
        ({"calc.py": FIXED}, (), "no file named like tests"),
        (CALC, ("--strategy", "lm_modify"), "needs --model"),
        (CALC, ("--commit", "main"), "has no commit main"),
        (CALC, ("--out", "calc/calc.py"), "ends in .jsonl"),
        (CALC | {"mine.jsonl": "{}"}, ("--out", "calc/mine.jsonl"), "was not made by"),
    ],
    ids=["package", "path", "build", "no-tests", "model", "commit", "suffix", "precious"],
)
def test_what_cannot_work_gets_its_cause_and_what_to_try(make, tmp_path, files, options, said):
    write_files(tmp_path / "calc", files)
    assert re.search(said, make("bugs", "calc", *HOST, "--out", "t.jsonl", *options, status=2))
    assert not Path("t.jsonl").exists()


@needs_network
@pytest.mark.long
def test_a_release_needs_no_configuration_and_the_seed_decides_its_tasks(make, grade, tmp_path):
    words = ("bugs", "pypi:toolz==1.0.0", "--count", "10", "--out")
    made = make(*words, "a.jsonl")
    assert make(*words, "b.jsonl", FAIRPASS_CACHE=str(tmp_path / "cache"))["sha256"] == made["sha256"]
    assert make(*words, "c.jsonl", "--seed", "1")["sha256"] != made["sha256"]
    assert grade("a.jsonl", "reference").summary().passed == grade("a.jsonl", "empty").summary().failed == 10
