import csv
import json
import signal
import subprocess
import tomllib
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect
from support import BAD, FAIRPASS, GOOD, function_task, write_lines

import fairpass

HOSTILE = "<img src=x onerror=alert(1)>"
REVIEWS = [
    f"{thanks} {n} {HOSTILE}{code}"
    for n in range(3)
    for thanks in ("Thanks", "Hey")
    for code in (" `fix()`", "")
]
CHECKS = """
```python
def check(answer, request): return "Thanks 0" in answer
```
```python
def check(answer, request): return answer.startswith("Thanks")
```
```python
def check(answer:
```"""


def model(instructions, texts):
    if "Propose" in instructions:
        return json.dumps([{"name": "polite", "description": "It says thanks."}])
    if "You write checks" in instructions:
        return CHECKS if "thanks" in instructions else "```prompt\nIt has backticks.\n```"
    return f"Verdict: {'`' in texts['answer'] if 'backticks' in instructions else True}"


@contextmanager
def labelling(*words):
    command = [*FAIRPASS, "judge", "label", *words, "--out", "work", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().split()[1]
        finally:
            server.kill()


def press(page, key):
    with page.expect_response(lambda response: response.request.method == "POST"):
        page.keyboard.press(key)
    page.wait_for_function("() => !isWaiting")


def grade_on(page, count, is_good):
    for _ in range(count):
        press(page, "g" if is_good(page.inner_text("#answers pre")) else "b")


def test_the_whole_loop_loses_no_grade_to_a_killed_server(page, answer, judged_by, grade, tmp_path):
    server, judge = judged_by(model)
    write_lines(tmp_path / "reviews.jsonl", [{"request": "Review it.", "output": one} for one in REVIEWS])
    align = (
        "judge",
        "align",
        "reviews.jsonl",
        "--out",
        "work",
        "--judge",
        "critic",
        "--base-url",
        server.url,
    )
    assert [answer(*align)["next"] for _ in range(2)] == ["edit", "grade"]

    with labelling("reviews.jsonl") as (process, url):
        page.goto(url)
        expect(page.locator("#answers pre")).to_contain_text(HOSTILE)
        grade_on(page, 8, lambda text: "Thanks" in text)
        process.kill()
        process.wait()
        page.keyboard.press("g")
        expect(page.locator("#notice")).to_contain_text("Not saved")

    with labelling("reviews.jsonl") as (process, url):
        page.goto(url)
        expect(page.locator("#count")).to_have_text("8 of 12 saved")
        grade_on(page, 4, lambda text: "Thanks" in text)
        press(page, "e")
        page.keyboard.type("shows code")
        page.keyboard.press("Tab")
        page.keyboard.type("It shows the mended code.")
        press(page, "Control+Enter")
        expect(page.locator("#drift")).to_have_text("6 to revisit.")
        grade_on(page, 6, lambda text: "`" in text)
        expect(page.locator("#drift")).to_have_text("3 of 6 flipped when graded again.")
        process.send_signal(signal.SIGINT)
        assert "12 of 12 saved" in process.stdout.read()

    found = answer(*align)
    assert [(one["name"], one["by"]) for one in found["picked"]] == [
        ("polite", "python"),
        ("shows code", "prompt"),
    ]
    assert (found["held_out"]["alignment"]["value"], found["drift"]) == (
        1,
        {"version": 2, "to_revisit": [], "regraded": 6, "flipped": 3},
    )
    task = {"id": "t", "request": "Review another.", "scorer": {"kind": "judged"}}
    replies = [{"task_id": "t", "reply": one} for one in ("Thanks `x`", "Thanks", "`x`")]
    run = grade([task], replies, rubric=found["rubric"], **judge)
    assert [one.outcome for one in run.results()] == ["pass", "fail", "fail"]
    assert run.summary().judged["agreement"]["labels"] == 12


def test_grades_can_come_from_a_spreadsheet(answer, tmp_path):
    write_lines(tmp_path / "reviews.jsonl", [{"output": f"={one}"} for one in REVIEWS])
    Path("work").mkdir()
    Path("work/criteria.toml").write_text(
        '[[criteria]]\nname = "code"\npython = "check = lambda text: \'`\' in text"'
    )
    align = ("judge", "align", "reviews.jsonl", "--out", "work")
    assert answer(*align)["next"] == "grade"
    with open("work/to-grade.csv", newline="") as file:
        rows = [row | {"grade": "Good" if "`" in row["output"] else "BAD"} for row in csv.DictReader(file)]
    assert all(row["output"].startswith("'=") for row in rows)
    with open("work/to-grade.csv", "w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    assert answer(*align)["grades"] == 0
    found = answer(*align, "--labels", "work/to-grade.csv")
    assert (found["grades"], found["held_out"]["kappa"]["value"]) == (12, 1)

    Path("work/criteria.toml").write_text(
        Path("work/criteria.toml").read_text() + '\ndescription = "Changed."'
    )
    assert len(answer(*align, "--labels", "work/to-grade.csv")["drift"]["to_revisit"]) == 12
    filled = Path("work/to-grade.csv").read_text().replace(",,,", ",good,,")
    Path("work/to-grade.csv").write_text(filled)
    assert "have not been read" in answer(*align)["warnings"][0]
    assert Path("work/to-grade.csv").read_text() == filled
    assert answer(*align, "--labels", "work/to-grade.csv")["drift"]["flipped"] == 6


def test_votes_are_blind_and_feed_the_arena(page, answer, tmp_path):
    rows = [
        {"task_id": n, "model": name, "output": text}
        for n in range(8)
        for name, text in (("alpha", "Right"), ("omega", "Wrong"))
    ]
    with labelling(write_lines(tmp_path / "both.jsonl", rows), "--vote") as (_, url):
        seen, keys = [], []
        page.on("response", lambda response: seen.append(response))
        page.goto(url)
        for _ in range(8):
            keys.append("a" if page.inner_text("#answers pre") == "Right" else "b")
            press(page, keys[-1])
        assert not any("alpha" in response.text() for response in seen)
    assert set(keys) == {"a", "b"}
    standings = answer("arena", "work/votes.csv", "--control", "none")["standings"]
    assert [(one["name"], one["votes"], one["win_rate"]["value"]) for one in standings] == [
        ("alpha", 8, 1),
        ("omega", 8, 0),
    ]


def test_the_server_answers_only_its_own_page(tmp_path):
    with labelling(write_lines(tmp_path / "one.jsonl", [{"output": "Hi"}])) as (_, url):
        address = urlsplit(url)

        def status(path=f"{address.path}state", body="{}", **headers):
            connection = HTTPConnection(address.netloc)
            named = {
                name.replace("_", "-"): value
                for name, value in ({"Content_Type": "application/json"} | headers).items()
            }
            connection.request("POST", path, body, named)
            return connection.getresponse().status

        assert (address.hostname, status(), status(body="[")) == ("127.0.0.1", 200, 400)
        strangers = [
            status("/guess/state"),
            status(Host="other.example"),
            status(Origin="http://other.example"),
            status(Sec_Fetch_Site="cross-site"),
            status(Content_Type="text/plain"),
        ]
        assert strangers == [403] * 5


def test_a_double_click_grades_once_and_a_grade_can_be_changed_later(page, tmp_path, fits_a_phone):
    outputs = [{"output": f"if x:\n{indent}y\n" + "z\n" * 200} for indent in ("", "  ", "    ")]
    with labelling(write_lines(tmp_path / "code.jsonl", outputs)) as (process, url):
        page.goto(url)
        count, good = page.locator("#count"), page.get_by_role("button", name="Good")
        first = page.inner_text("#answers pre")
        good.hover()
        for clicks in (1, 2):  # The second comes once the next output is shown.
            page.mouse.down(click_count=clicks)
            page.mouse.up(click_count=clicks)
            expect(count).to_have_text("1 of 3 saved")
        page.wait_for_function("() => !isWaiting")
        press(page, "g")
        expect(count).to_have_text("2 of 3 saved")

        page.reload()
        expect(page.locator("#saved .badge")).to_have_text(["Good", "Good"])
        press(page, "ArrowLeft")
        press(page, "ArrowLeft")
        assert (page.inner_text("#answers pre"), good.get_attribute("aria-pressed")) == (first, "true")
        press(page, "b")
        expect(page.locator("#saved .badge")).to_have_text(["Good", "Bad"])
        page.locator("#saved a").last.click()
        expect(page.get_by_role("button", name="Bad")).to_have_attribute("aria-pressed", "true")

        fits_a_phone(page)
        process.kill()
        process.wait()
        page.mouse.wheel(0, 2000)
        page.keyboard.press("g")
        expect(page.get_by_text("Not saved")).to_be_in_viewport(ratio=1)


def test_the_dialog_keeps_the_lines_of_criteria_and_the_edits_to_their_file(page, tmp_path):
    Path("work").mkdir()
    (file := Path("work/criteria.toml")).write_text(
        '[[criteria]]\nname = "long"\ndescription = """\nOne line.\n  Another."""\n'
    )
    with labelling(write_lines(tmp_path / "one.jsonl", [{"output": "Hi"}])) as (_, url):
        page.goto(url)
        expect(page.locator("#criteria")).to_contain_text("Another")
        press(page, "e")
        file.write_text(
            f'{file.read_text()}\n# To be discussed.\n[[criteria]]\nname = "added"\nprompt = "Is it?"\n'
        )
        page.locator("#rows textarea").first.press("Control+End")
        page.keyboard.type("\nA third.")
        press(page, "Control+Enter")
    assert tomllib.loads(file.read_text())["criteria"] == [
        {"name": "long", "description": "One line.\n  Another.\nA third."},
        {"name": "added", "prompt": "Is it?"},
    ]
    assert "# To be discussed." in file.read_text()


def test_votes_name_a_run_alike_by_any_path(page, grade, tmp_path):
    for name, code in (("a/run", GOOD), ("b/run", BAD)):
        rows = [{"task_id": task, "solution": code} for task in "xy"]
        grade([function_task("x"), function_task("y")], rows, out=name)
    Path("link").symlink_to("b")
    for done, sources in enumerate((["a/run", "b/run"], ["link/run", tmp_path / "a/../a/run"])):
        with fairpass.judge.label(sources, vote=True, out="work", browser=False) as session:
            page.goto(session.url)
            expect(page.locator("#count")).to_have_text(f"{done} of 2 saved")
            press(page, "t")
            page.locator("#saved a").first.click()  # The chosen button's light text needs a colour behind it.
            expect(page.locator("[aria-pressed=true]")).not_to_have_css(
                "background-color", "rgba(0, 0, 0, 0)"
            )
    with open("work/votes.csv", newline="") as file:
        assert [{row["model_a"], row["model_b"]} for row in csv.DictReader(file)] == [{"a/run", "b/run"}] * 2
