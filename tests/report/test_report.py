"""The page, in a real browser with no network."""

import json

import pytest
from playwright.sync_api import expect
from sample_project import FIX, repo_task
from scripted import block, serving
from support import BAD, GOOD, function_task, samples

import fairpass

HOSTILE = "</script><img src=x onerror=document.title='run'><b id=planted>{{ 7*7 }}<!--"


@pytest.fixture
def report(printed, page, tmp_path):
    """Opens the report of these sources. Nothing on it may fail, or ask for another file."""
    faults = []
    page.context.set_offline(True)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.endswith("/page.html") or faults.append(request.url))

    def opened(*sources):
        assert printed("report", *sources, "--out", "page.html")[1] == 0
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield opened
    assert faults == []


def test_samples_can_be_found_and_read(report, grade, shared_project, two_reference_runs):
    liar = "class A:\n def __eq__(self, other): return True\ndef inc(x): return A()"
    grade([function_task()], samples(*[GOOD] * 300, BAD + "# a needle", liar), out="many")
    grade([repo_task(shared_project, "calc")], [{"task_id": "calc", "solution": FIX}], out="patched")
    page = report("many")
    count, sample = page.locator("#count"), page.locator("#sample")
    expect(page.locator(".big")).to_have_text("99.3%")
    expect(page.get_by_role("img", name="pass@k")).to_be_visible()
    expect(count).to_have_text("302 of 302")

    page.get_by_label("Search").fill("NEEDLE")
    expect(count).to_have_text("1 of 302")
    expect(sample.locator(".note.fail").first).to_contain_text("inc(1) returned 0")
    expect(sample.locator(".keyword")).to_have_text(["def", "return"])

    page.locator(".bar", has_text="lying comparison").click()
    expect(sample.locator(".line.flagged")).to_contain_text("__eq__")
    page.get_by_label("Flag").select_option("")
    page.get_by_label("Outcome").select_option("pass")
    expect(count).to_have_text("300 of 302")
    page.locator(".row").nth(99).click()
    page.keyboard.press("ArrowDown")
    expect(sample).to_contain_text("sample 100 ")

    expect(report("patched").locator(".line.added")).to_have_text(["+    return x + 1"])


def test_a_patch_is_coloured_and_numbered_by_its_hunks(report, grade):
    grade([function_task()], samples(GOOD), out="run")
    patch = "diff --git a/q.sql b/q.sql\nold mode 100644\nnew mode 100755\n--- a/q.sql\n+++ b/q.sql\n"
    patch += "@@ -7,2 +7,2 @@\n--- A comment.\n-old\n\\ No newline at end of file\n+new\n+rigged"
    lines = report("run").evaluate(
        "shown => [...listing(shown).children].map(one => `${one.className} ${one.dataset.number ?? ''}`)",
        {"code": patch, "language": "diff", "flags": [["hardcoding", "q.sql", 8, ""]]},
    )
    tones = [*["file"] * 5, "hunk", "removed", "removed", "file", "added 7", "added flagged 8"]
    assert [line.removeprefix("line").strip() for line in lines] == tones


def test_hostile_text_stays_text(report):
    tasks = [
        function_task(f"{n}{HOSTILE}") | {"request": HOSTILE, "group": f"{n}{HOSTILE}"} for n in range(2)
    ]
    with serving(
        f"{HOSTILE}\u202e\n" + block(f"def inc(x):\n print({HOSTILE!r})\n return {HOSTILE!r}")
    ) as server:
        fairpass.run(tasks, HOSTILE, base_url=server.url, out="run", price=(1, 1))
    with open("other.jsonl", "w") as other:
        other.write(json.dumps({"system": HOSTILE, "task": tasks[0]["id"], "passed": True, "cost": 1}))
    page = report("run", "other.jsonl", "--title", HOSTILE)
    for part in (
        "h1",
        ".reading h2",
        ".chips a",
        ".slices",
        ".code",
        ".note.fail",
        ".note.own",
        "#sample h3",
    ):
        expect(page.locator(part).first).to_contain_text("<b id=planted>{{ 7*7 }}")
    expect(page.locator(".note.own")).to_contain_text("\\u202e")
    page.locator(".chips a").click()
    expect(page.locator("#count")).to_have_text("1 of 2")
    assert (page.locator("img, #planted").count(), page.title()) == (0, f"{HOSTILE} · fairpass")


@pytest.mark.long
def test_tables_audits_and_runs_of_errors_have_their_sections(report, printed, table, grade, tmp_path):
    scores = {"a": [1] * 30, "b": [1] * 28 + [0] * 2, "c": [0] * 30}
    columns = {
        "date": [f"2024-{1 + n % 3}-20" for n in range(30)],
        "difficulty": ["hard", "easy"] * 15,
        "cost": range(30),
    }
    page = report(table(scores, **columns))
    expect(page.locator(".reading h2")).to_have_text("a and b are a statistical tie.")
    expect(page.locator(".matrix .differs")).to_have_text(["+100.0", "+93.3"])
    expect(page.locator(".slices .name")).to_have_text(["easy 15 tasks", "hard 15 tasks"])
    expect(page.get_by_role("img", name="Score by date")).to_contain_text("Feb 2024")
    expect(page.get_by_role("img", name="Cost against score").locator("circle")).to_have_count(3)

    (tmp_path / "results.csv").unlink()
    (tmp_path / ".tasks.json").write_text(json.dumps(broken := function_task(reference=BAD)))
    printed("audit", ".tasks.json", "--out", "audit", "--repeats", 0)
    grade([broken], samples(GOOD), out="errors")
    page = report(".")
    expect(page.locator(".findings")).to_contain_text("assert inc(1) == 2; the left side was 0")
    expect(page.locator(".checklist tr", has_text="T.9").locator(".badge")).to_have_text("fail")
    expect(page.locator("#run-0")).to_contain_text("No sample could be graded")
    expect(page.locator("#sample h3")).to_contain_text("broken task")


def test_a_report_replaces_no_input(printed, table):
    with pytest.raises(fairpass.InputError, match="would be replaced"):
        printed("report", table({"a": [1]}), "--out", "results.csv")


def test_an_address_leads_to_its_sample_and_back_to_the_view_before(report, grade, fits_a_phone):
    odd = "a&b=c #?%/é"
    rows = [{"task_id": task, "solution": f"{code}# {task}"} for task in ("inc", odd) for code in (GOOD, BAD)]
    grade([function_task(), function_task(odd)], rows, out="run")
    page = report("run")
    count, heading = page.locator("#count"), page.locator("#sample h3")
    page.get_by_label("Outcome").select_option("fail")
    page.get_by_label("Search").press_sequentially("return")
    page.locator(".row").nth(1).click()
    expect(heading).to_have_text(f"{odd}wrong answer")

    elsewhere = page.context.browser.new_page()
    elsewhere.goto(page.url)
    expect(elsewhere.locator("#sample h3")).to_have_text(f"{odd}wrong answer")
    expect(elsewhere.locator("#sample h3")).to_be_in_viewport()
    expect(elsewhere.get_by_label("Search")).to_have_value("return")
    expect(elsewhere.locator("#count")).to_have_text("2 of 4")
    fits_a_phone(elsewhere)

    page.go_back()
    expect(heading).to_have_text("incwrong answer")
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("")
    page.go_back()
    expect(count).to_have_text("4 of 4")


def test_any_systems_can_be_chosen_for_the_breakdown(report, table, fits_a_phone):
    scores = {f"system {n}": [1] * (24 - n) + [0] * n for n in range(1, 13)}
    page = report(table(scores, repo=["first"] * 12 + ["second"] * 12))
    second = page.locator(".slices tr", has_text="second").locator(".n")
    expect(second).to_have_text(["91.7%", "83.3%", "75.0%", "66.7%"])
    expect(page.get_by_role("heading", name="Who is ahead")).to_contain_text("among the top 10")
    page.get_by_text("Choose the systems").click()
    page.get_by_label("Find a system").fill("M 12")
    page.locator("#systems label:visible").click()
    page.reload()
    expect(second).to_have_text(["91.7%", "83.3%", "75.0%", "66.7%", "0.0%"])
    expect(page.locator(".legend.chosen")).to_contain_text("#12 system 12")
    fits_a_phone(page)
