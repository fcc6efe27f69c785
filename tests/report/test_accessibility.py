"""Every page works with no mouse, and axe finds no serious fault in it."""

import json
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from benchmarked import outcome_with
from browsers import Chromium, firefox
from scripted import block, serving
from support import BAD, GOOD, function_task, write_lines

import fairpass
from fairpass.benchmark.candidates import TaskResult
from fairpass.core.verdict import Reason
from fairpass.formats.rubrics import criteria_in
from fairpass.report.page.builder import write_benchmark_page

LIAR = "class A:\n def __eq__(self, other): return True  # Always.\ndef inc(x): return A() or 'none' or 1"
HOSTILE = "</script><img src=x onerror=document.title='run'><b id=planted>{{ 7*7 }}&run=#?\"<!--"
SEARCH = "#filters [name=search]"
HAS_FOCUS = "one === document.activeElement"
SHOWS_FOCUS = """getComputedStyle(one).outlineStyle !== "none"
    && one.getBoundingClientRect().bottom > 0 && one.getBoundingClientRect().top < innerHeight"""
MOST_TABS = 80


@pytest.fixture(params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    if request.param == "chromium":
        yield Chromium(request.getfixturevalue("page"))
    elif program := shutil.which("firefox-esr") or shutil.which("firefox"):
        with firefox(program, tmp_path_factory.mktemp("firefox") / "profile") as opened:
            yield opened
    else:
        pytest.skip("Firefox is not installed")


def tab_to(browser, selector, key="Tab"):
    """Press Tab until the element has the focus, which must then be seen."""
    browser.wait_for(selector)
    for _ in range(MOST_TABS):
        browser.press(key)
        if browser.of(selector, HAS_FOCUS):
            assert browser.of(selector, SHOWS_FOCUS)
            return
    pytest.fail(f"Tab never reaches {selector}")


def serious_faults(browser):
    if not browser.evaluate("'axe' in window"):
        browser.evaluate(f"void function () {{ {Axe().axe_script}\n}}.call(window)")
    return [
        (one["id"], scheme, node["html"][:100], node["failureSummary"])
        for scheme in browser.colour_schemes()
        for one in browser.evaluate("axe.run({ resultTypes: ['violations'] }).then((all) => all.violations)")
        for node in one["nodes"]
        if one["impact"] in ("serious", "critical")
    ]


@pytest.fixture
def runs(grade):
    tasks = [function_task(f"task {n}") | {"group": f"group {n % 2}"} for n in range(3)]
    for name, codes in (("old", [BAD, LIAR, GOOD]), ("new", [GOOD] * 3)):
        rows = [
            {"task_id": task["id"], "solution": code, "dollars": len(code) / 100}
            for task, code in zip(tasks, codes, strict=True)
        ]
        grade(tasks, rows, out=f"runs/{name}")


def test_the_report(browser, runs, printed):
    printed("report", "runs/old", "runs/new", "--out", "page.html")
    browser.goto(Path("page.html").resolve().as_uri())
    tab_to(browser, "nav [href='#breakdown']")
    browser.press("Enter")
    browser.press("Tab")
    assert browser.of("#systems summary", HAS_FOCUS)
    browser.press("Enter")
    tab_to(browser, "#systems [type=checkbox]")
    browser.press(" ")
    assert browser.of(".legend.chosen", "one.children.length") == 1

    tab_to(browser, ".bar[href*=lying_comparison]", "Shift+Tab")
    browser.press("Enter")
    browser.wait_for("#sample h3", "task 1")
    browser.press("Tab")
    assert browser.of(SEARCH, HAS_FOCUS)
    tab_to(browser, "#filters [name=flag]")
    browser.press("Home")
    browser.wait_for("#count", "3 of 6")
    tab_to(browser, "#list")
    browser.wait_for("#sample h3", "task 0")
    browser.press("ArrowDown")
    browser.wait_for("#sample h3", "task 1")
    tab_to(browser, "#sample summary")
    browser.press("Enter")
    browser.wait_for("#sample details[open]")
    assert serious_faults(browser) == []


@pytest.fixture
def benchmark_page(grade):
    """Its agents are named as paths are, and one has a flagged pass and an error."""
    first, second = names = [f"{HOSTILE} (vendor/large)", "./agents/careful.toml (vendor/small)"]
    ids = [f"{n} {HOSTILE}" for n in range(3)]
    passed, failed = TaskResult(Reason.PASSED, 1, 90), TaskResult(Reason.WRONG_ANSWER, 2, 200)
    error = TaskResult(Reason.ENDPOINT_ERROR, detail=HOSTILE)
    results = {first: [passed] * 3, second: [failed, passed._replace(is_flagged=True), error]}
    for out, codes in (("first", [GOOD] * 3), ("second", [BAD, LIAR, BAD])):
        rows = [{"task_id": id, "solution": code} for id, code in zip(ids, codes, strict=True)]
        grade([function_task(id) for id in ids], rows, out=out)
    by_task = {name: dict(zip(ids, own, strict=True)) for name, own in results.items()}
    outcome = outcome_with(by_task, zip(names, ["first", "second"], strict=True), HOSTILE)
    write_benchmark_page(outcome, Path("page.html"))
    return Path("page.html").resolve().as_uri()


def test_the_page_of_a_benchmark(browser, benchmark_page):
    browser.goto(benchmark_page)
    for part in (
        "h1",
        ".reading h2",
        ".warning",
        ".ranking .name",
        "#tasks th + th",
        "#tasks a",
        ".row .muted",
    ):
        browser.wait_for(part, HOSTILE)
    assert browser.evaluate("document.querySelectorAll('img, #planted').length") == 0
    tab_to(browser, "#tasks a")
    browser.press("Enter")
    browser.wait_for("#count", "2 of 6")
    tab_to(browser, "#tasks a:has(.flag)", "Shift+Tab")
    browser.press("Enter")
    browser.wait_for("#count", "1 of 6")
    browser.wait_for("#sample .flagged", "__eq__")
    browser.wait_for(".row .muted", "careful.toml")
    assert serious_faults(browser) == []


def test_the_page_of_a_benchmark_can_be_read_on_a_phone(page, benchmark_page, fits_a_phone):
    page.goto(benchmark_page)
    fits_a_phone(page)
    assert page.locator("#tasks .name").first.bounding_box()["width"] > 120
    assert page.locator("#benchmark .scroll").first.evaluate("one => one.scrollWidth <= one.clientWidth")


@pytest.mark.long
def test_the_view(browser, runs):
    with fairpass.view("runs", browser=False) as view:
        browser.goto(view.url)
        tab_to(browser, "[aria-label='1 flagged']")
        browser.press("Enter")
        browser.wait_for("#sample .flagged", "__eq__")
        browser.press("Tab")
        assert browser.of(SEARCH, HAS_FOCUS)
        for side, name in (("right", "old"), ("left", "new")):
            tab_to(browser, f"#sides [name={side}]", "Shift+Tab")
            browser.press(name[0])
        browser.wait_for("#right h3", "task")
        tab_to(browser, "#right")
        assert serious_faults(browser) == []
        tab_to(browser, SEARCH)
        browser.type("zebra")
        browser.wait_for("#sample", "No sample matches.")
        assert serious_faults(browser) == []


@pytest.mark.long
def test_the_labelling_page(browser, tmp_path):
    rows = [{"request": "Review it.\n" * 60, "output": f"Review {n}"} for n in range(3)]
    outputs = write_lines(tmp_path / "all.jsonl", rows)
    with fairpass.judge.label(outputs, out="work", browser=False) as session:
        browser.goto(session.url)
        browser.wait_for("#count", "0 of 3 saved")
        browser.press("g")
        browser.wait_for("#count", "1 of 3 saved")
        tab_to(browser, "button.fail")
        browser.press(" ")
        browser.wait_for("#count", "2 of 3 saved")
        tab_to(browser, "#saved a:has(.pass)", "Shift+Tab")
        browser.press("Enter")
        browser.wait_for("button.pass[aria-pressed=true]")
        assert browser.of("#saved a:has(.pass)", HAS_FOCUS)
        assert serious_faults(browser) == []

        tab_to(browser, "#edit", "Shift+Tab")
        browser.press("Enter")
        browser.wait_for("dialog[open] input:focus")
        browser.type("polite")
        browser.press("Tab")
        browser.type("kind")
        assert serious_faults(browser) == []
        tab_to(browser, "#save")
        browser.press("Enter")
        browser.wait_for("#edit:focus")

        browser.of("#count", "one.style.opacity = 0.3")  # This shows that axe can find a fault here.
        assert {fault[0] for fault in serious_faults(browser)} == {"color-contrast"}
    assert [one.name for one in criteria_in(Path("work/criteria.toml"))] == ["polite"]


@pytest.mark.long
def test_the_reports_of_tables_audits_and_transcripts(browser, printed, table):
    scores = {f"system {n}": [1] * (30 - 7 * n) + [0] * 7 * n for n in range(5)}
    table(scores, repo=list("abc") * 10, cost=range(30), date=[f"2024-{1 + n % 3}-20" for n in range(30)])
    Path("task.json").write_text(json.dumps(function_task(reference=BAD)))
    printed("audit", "task.json", "--out", "audit", "--repeats", 0)
    with serving(block(BAD)) as server:
        fairpass.run([function_task()], "model", base_url=server.url, out="run", price=(1, 1), n=2)
    for sources in (["results.csv"], ["audit", "run"]):
        printed("report", *sources, "--out", f"{sources[0]}.html")
        browser.goto(Path(f"{sources[0]}.html").resolve().as_uri())
        browser.wait_for(".matrix, .note.own")
        assert serious_faults(browser) == []
