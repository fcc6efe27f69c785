import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support import BAD, FAIRPASS, GOOD, function_task, run_command, samples, write_lines


@pytest.fixture
def files(tmp_path):
    write_lines(tmp_path / "t.jsonl", [function_task(name, reference=GOOD) for name in ("inc", "b", "c")])
    write_lines(tmp_path / "s.jsonl", samples(GOOD, BAD))
    return "t.jsonl", "s.jsonl"


def test_the_demo():
    done = run_command("demo")
    assert done.returncode == 0
    assert "0 of 15 pass" in done.stdout
    assert done.stdout.endswith(f"{Path('fairpass-runs/demo/report.html').resolve(strict=True).as_uri()}\n")
    assert "95% interval" in done.stdout


def test_grade_and_show_give_the_same_json(files):
    graded = json.loads(run_command("grade", *files, "--k", "1,2", "--json").stdout)
    assert graded == json.loads(run_command("show", graded["run"], "--json").stdout)
    assert [graded[key] for key in ("tasks", "samples", "passed", "failed", "errors")] == [3, 2, 1, 1, 0]
    assert {k: (set(score), score["value"]) for k, score in graded["pass@k"].items()} == {
        "1": ({"value", "low", "high"}, 0.5),
        "2": ({"value", "low", "high"}, 1),
    }
    assert graded["bounds"] == pytest.approx({"worst": 1 / 6, "best": 5 / 6})


def test_show_says_why_and_export_lists_all(files):
    run_command("grade", *files, "--out", "out")
    shown = run_command("show", "out", "inc").stdout
    assert all(text in shown for text in ("assert inc(1) == 2", "inc(1) returned 0", "return x - 1"))
    (row,) = json.loads(run_command("show", "out", "inc", "--sample", 0, "--json").stdout)["samples"]
    assert row["code"] == GOOD
    rows = map(json.loads, run_command("export", "out").stdout.splitlines())
    assert [(row["sample"], row["reason"]) for row in rows] == [(0, "passed"), (1, "wrong_answer")]
    done = run_command("export", "out", "--out", "all.csv")
    assert (done.stdout, done.stderr) == ("", "The export is in all.csv\n")


@pytest.mark.parametrize("only", [["b", "c"], ["b,c"], ["b", "--only", "c"]])
def test_only_takes_several_ids(files, only):
    assert (
        json.loads(run_command("grade", files[0], "reference", "--only", *only, "--json").stdout)["tasks"]
        == 2
    )


def test_errors_give_status_1(tmp_path):
    done = run_command(
        "grade", write_lines(tmp_path / "t.jsonl", [function_task(reference=BAD)]), "reference"
    )
    assert done.returncode == 1
    assert "1 broken task" in done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("grade absent.jsonl s.jsonl", "humaneval+"),
        ("grade t.jsonl absent.jsonl", "is not a file"),
        ("grade s.jsonl t.jsonl", "s.jsonl, line 1"),
        ("grade t.jsonl s.jsonl s.jsonl", "unexpected argument"),
        ("grade t.jsonl s.jsonl --k one", "whole numbers"),
        ("grade t.jsonl s.jsonl --out t.jsonl", "not a folder"),
        ("grade t.jsonl s.jsonl --memory 1", "memory"),
        ("show .", "is not a run"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(files, words, message):
    done = run_command(*words.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_a_models_text_cannot_drive_the_terminal(tmp_path):
    nasty = "[bold]\x1b]0;title\x07"
    code = f"print({nasty!r})  # {nasty}\ndef inc(x): raise ValueError({nasty!r} + '\\ud800')"
    tasks = write_lines(tmp_path / "t", [function_task(nasty), function_task(nasty + "2")])
    graded = run_command(
        "grade", tasks, write_lines(tmp_path / "s", samples(code, task_id=nasty)), "--out", "o"
    )
    for done in (graded, run_command("show", "o"), run_command("show", "o", nasty)):
        assert "\x1b" not in done.stdout
        assert "[bold]\\x1b]0;title" in done.stdout


def test_a_terminal_gets_a_progress_bar_apart_from_the_json(files):
    ours, theirs = pty.openpty()
    variables = os.environ | {"TERM": "xterm"}
    command, drawn = [*FAIRPASS, "grade", *files, "--json"], b""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=variables) as process:
        os.close(theirs)
        with suppress(OSError):  # A terminal gives a few kilobytes at a time, and an error at its end.
            while more := os.read(ours, 1 << 16):
                drawn += more
        printed = process.stdout.read()
    os.close(ours)
    assert b"Grading" in drawn
    assert json.loads(printed)["samples"] == 2


def test_grading_does_not_import_the_writer_of_toml():
    code = "import sys, fairpass; assert fairpass.grade and 'tomlkit' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *FAIRPASS[1:], "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"pydantic", "numpy", "pyarrow", "rattler", "sqlite3"}
