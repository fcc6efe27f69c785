"""How long a report of 20,000 samples takes to open in Chromium, beside one of 164.

    python benchmarks/report_page.py

The samples are CodeGen's 3,280, over and over.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from harness import data_file, read_rows
from playwright.sync_api import Browser, sync_playwright

import fairpass


def seconds_to_open_and_search(browser: Browser, file: Path) -> tuple[float, float]:
    with browser.new_page() as page:
        started = time.perf_counter()
        page.goto(file.as_uri())
        page.wait_for_selector("#sample h3")
        opened = time.perf_counter()
        page.fill("[name=search]", "no sample says this")
        page.get_by_text("No sample matches").wait_for()
        return opened - started, time.perf_counter() - opened


def main() -> None:
    rows = read_rows(data_file("samples/humaneval-codegen16b-n20.jsonl.gz"))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser, page = (
            playwright.chromium.launch(executable_path=shutil.which("chromium")),
            Path(folder, "r.html"),
        )
        for size in (164, 20_000):
            run = fairpass.grade(
                data_file("tasks/HumanEval.jsonl.gz"), islice(cycle(rows), size), out=Path(folder, "run")
            )
            started = time.perf_counter()
            subprocess.check_output([sys.executable, "-m", "fairpass", "report", run.path, "--out", page])
            written = time.perf_counter() - started
            opens, searches = zip(*(seconds_to_open_and_search(browser, page) for _ in range(5)), strict=True)
            print(
                f"{size:,} samples: {page.stat().st_size / 1e6:.1f} MB, written in {written:.1f} s; "
                f"opens in {median(opens):.2f} s; the first search takes {median(searches):.2f} s"
            )


if __name__ == "__main__":
    main()
