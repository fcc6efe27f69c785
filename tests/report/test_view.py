"""`fairpass view`, in a real browser."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect
from sample_project import write_files
from support import BAD, GOOD, function_task

import fairpass
from fairpass.analysis import run_index
from fairpass.benchmark.folder import BenchmarkFolder
from fairpass.core.sample import Attempt, Extraction, Sample
from fairpass.core.verdict import Reason, Verdict
from fairpass.report.view import overview, samples, watcher
from fairpass.stats import sequential
from fairpass.store import database
from fairpass.store.store import Store

HOSTILE = "<img src=x onerror=alert(1)>"
LIAR = "class A:\n def __eq__(self, other): return True\ndef inc(x): return A()"


def ask(view, action, **body):
    request = Request(view.url + action, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urlopen(request) as reply:
        return json.load(reply)


def test_runs_can_be_browsed_and_set_side_by_side(page, grade, fits_a_phone):
    tasks = [function_task(f"{n}{HOSTILE}") | {"group": f"g{n % 2}{HOSTILE}"} for n in range(3)]
    for name, codes, dollars in (("old", [GOOD, BAD, LIAR], 0.5), (f"deep/new{HOSTILE}", [GOOD] * 3, 2)):
        rows = [
            {"task_id": task["id"], "solution": code, "dollars": dollars}
            for task, code in zip(tasks, codes, strict=True)
        ]
        grade(tasks, rows, out=f"runs/{name}")
    Path("runs/damaged").mkdir()
    Path("runs/damaged/run.sqlite").write_text("This is no database. " * 20)
    with fairpass.view("runs", browser=False) as view:
        page.goto(view.url)
        count = page.locator("#count")
        expect(page.locator(".ranking b")).to_have_text(["100.0%", "33.3%"])
        expect(page.locator("#runs .warning")).to_contain_text("not a database")
        expect(page.get_by_role("img", name="Cost against score").locator("circle")).to_have_count(2)
        page.get_by_label("1 flagged").click()
        expect(page.locator("#sample .flagged")).to_contain_text("__eq__")
        page.go_back()
        expect(count).to_have_text("6 of 6")
        expect(page.locator(".row .muted").first).to_have_text(f"new{HOSTILE} · sample 0")
        page.get_by_label("Group").select_option(f"g0{HOSTILE}")
        expect(count).to_have_text("4 of 6")
        page.get_by_label("Least cost").fill("1.5")
        expect(count).to_have_text("2 of 6")

        page.get_by_label("on the left").select_option("old")
        page.get_by_label("on the right").select_option(f"deep/new{HOSTILE}")
        page.reload()
        expect(page.locator("#conclusion")).to_contain_text("They differ on 2 tasks")
        expect(page.locator("#left .code")).to_contain_text("x - 1")
        expect(page.locator("#right .code")).to_contain_text("x + 1")
        assert page.locator("img").count() == 0
        fits_a_phone(page)
    expect(page.locator("#notice")).to_contain_text("The server has stopped")


@pytest.fixture
def writing():
    """A run of 250 waiting samples, which is still open for writing."""
    with database.for_writing(Path("runs/live")) as connection:
        store = Store(connection)
        with store.refilling():
            task = store.add_task("inc", json.dumps(function_task()), "")
            for number in range(250):
                store.add_sample(task, Sample("inc", Attempt(f'{number}% é_"{"needle" * (number % 2)}')))
        yield store


def test_the_page_follows_a_run_that_is_being_graded(page, writing):
    with fairpass.view("runs", browser=False) as view:
        page.goto(view.url)
        expect(page.locator(".ranking")).to_contain_text("0 of 250")
        writing.save(1, Extraction(BAD), Verdict(Reason.WRONG_ANSWER, "It subtracts."))
        expect(page.locator(".ranking")).to_contain_text("1 of 250", timeout=30_000)
        expect(page.locator("#sample")).to_contain_text("It subtracts.")


@pytest.mark.parametrize(
    ("search", "numbers"),
    [
        ("", range(250)),
        ('é_"NEEDLE', range(1, 250, 2)),
        ("24%", [24, 124, 224]),
        ("cut_off", []),
        ("inc", range(250)),
    ],
)
def test_the_pages_of_a_search_have_each_match_once(writing, monkeypatch, search, numbers):
    monkeypatch.setattr(samples, "_SEARCHED_AT_ONCE", 70)
    with fairpass.view("runs/live", browser=False) as view:
        found, answer = [], {"next": ["", 0]}
        while answer["next"]:
            answer = ask(view, "find", filters={"run": "", "search": search}, next=answer["next"])
            found += [row["number"] for row in answer["rows"]]
    assert found == list(numbers)


def test_an_index_is_read_in_parts(writing, monkeypatch):
    monkeypatch.setattr(run_index, "_FIRST_PART", 60)
    indexes = list(run_index.read_index(run_index.RunIndex(Path("runs/live"))))
    assert [(len(one.rows), one.total) for one in indexes] == [(59, 250), (179, 250), (250, 250)]
    assert indexes[-1].rows["number"].tolist() == list(range(250))


def test_a_run_with_a_damaged_task_is_named(writing):
    with closing(sqlite3.connect("runs/live/run.sqlite")) as db, db:
        db.execute("UPDATE tasks SET body = x'00'")
    with fairpass.view("runs", browser=False) as view:
        assert "cannot read runs/live" in ask(view, "runs", version=None)["table"]


def test_the_costs_in_a_table_are_read(grade):
    Path("rows.csv").write_text(
        f'task_id,solution,dollars\ninc,"{GOOD}",0.5\ninc,"{GOOD}",1.5\ninc,"{GOOD}",\n'
    )
    grade([function_task()], "rows.csv", out="runs/model")
    with fairpass.view("runs", browser=False) as view:
        assert ask(view, "find", filters={"run": "", "search": "", "cost": "1"})["count"] == 1


def test_a_benchmarks_runs_are_found_in_its_default_folder_and_an_audit_is_no_run():
    files = ("benchmark.json", "b/runs/agent/run.sqlite", "audit/audit.json", "audit/run.sqlite")
    write_files("fairpass-runs", dict.fromkeys(files, ""))
    BenchmarkFolder(Path("fairpass-runs/b")).save()
    assert list(watcher._runs_in(Path())) == [Path("fairpass-runs/b/runs/agent")]


def indexed(folder, passes):
    with database.for_writing(Path(folder)) as connection:
        store = Store(connection)
        with store.refilling():
            for name in map(str, range(len(passes))):
                task = store.add_task(name, json.dumps(function_task(name)), name)
                store.add_sample(task, Sample(name, Attempt(GOOD)))
        for position, passed in enumerate(passes, 1):
            store.save(position, Extraction(GOOD), Verdict(Reason.PASSED if passed else Reason.WRONG_ANSWER))
    return list(run_index.read_index(run_index.RunIndex(Path(folder))))[-1]


@pytest.mark.parametrize(
    ("wins", "headline"), [(7, "b and a are a statistical tie."), (8, "b is ahead of a.")]
)
def test_a_benchmarks_runs_are_compared_by_its_own_test(wins, headline):
    passes = {"b/runs/a": [0] * wins + [1] * 3, "b/runs/b": [1] * (wins + 3)}
    two = {name: indexed(name, own) for name, own in passes.items()}
    assert overview.differences(two)["headline"] == "b is ahead of a."
    BenchmarkFolder(Path("b")).save()
    assert overview.differences(two)["headline"] == headline
    assert overview.scored_runs(two)[1].score == sequential.rate(3, wins + 3)
