"""Whole benchmarks of a small repository, with scripted models of known strength."""

import json
import re
import subprocess
import threading
from pathlib import Path

import pytest
from sample_project import commit, needs_network, write_files
from scripted import Says, block
from support import FAIRPASS, web_server

import fairpass
from fairpass.benchmark.candidates import Candidate
from fairpass.core.errors import SetupError
from fairpass.models.providers import PROVIDERS

pytestmark = pytest.mark.usefixtures("two_reference_runs")

CODE = "def scale{n}(x):\n    return x {sign} {n}\n"
TEST = """import unittest

from part{n} import scale{n}


class Scale(unittest.TestCase):
    def test_scale(self):
        self.assertEqual([scale{n}(x) for x in (0, 7, -3)], [0, {seven}, {minus}])
"""
OPTIONS = {"python": "host", "test_command": "python -m unittest", "workers": 1, "out": "out"}
AGENTS = ["shell=strong", "shell=weak"]
PRICES = {"strong": "20,0", "weak": "10,0"}
USAGE = {"prompt_tokens": 1000, "completion_tokens": 10}


def fix(folder, n):
    test = TEST.format(n=n, seven=7 * n, minus=-3 * n)
    files = {f"part{n}.py": CODE.format(n=n, sign="*"), f"tests/test_part{n}.py": test}
    commit(folder, files, f"The result of scale{n} is wrong")


def repository(fixes):
    parts = {f"part{n}.py": CODE.format(n=n, sign="+") for n in range(2, 16)}
    commit("repo", parts | {"tests/__init__.py": ""})
    for n in range(2, 2 + fixes):
        fix("repo", n)
    return "repo"


def model(request):
    """The strong model mends every task, and the weak one only one."""
    n = int(re.search(r"scale(\d+)", json.dumps(request["messages"]))[1])
    mend = f"printf {CODE.format(n=n, sign='*')!r} >part{n}.py; " * (request["model"] == "strong" or n == 12)
    return Says(block(f"{mend}submit", "bash"), usage=USAGE)


def benchmark(server, **options):
    chosen = {"agent": AGENTS, "model_price": PRICES, "base_url": server.url, "budget": 1}
    return fairpass.benchmark("repo", **OPTIONS | chosen | options)


@pytest.mark.long
def test_it_names_the_stronger_agent_resumes_and_adds_a_later_commit(serve, page):
    repository(fixes=12)
    server = serve(model)
    short = benchmark(server, budget=0.1)
    assert (short.ending, short.winner, short.compared, short.spent) == (
        "budget",
        None,
        3,
        pytest.approx(0.09),
    )
    assert short.more_tasks > 0

    for _ in range(2):
        made = benchmark(server)
        assert (made.ending, made.winner, made.made["bugs"]) == ("settled", "shell (strong)", 0)
        assert len(server.requests) == 2 * made.compared < 24
    strong, weak = made.ranking
    assert (strong.solved, weak.solved) == (made.compared, 1)
    assert (strong.dollars_per_solved, weak.dollars_per_solved) == pytest.approx((0.02, 0.01 * made.compared))

    fix("repo", 14)
    later = benchmark(server)
    assert (later.compared, len(server.requests)) == (made.compared + 1, 2 * made.compared + 2)
    assert "scale14" in later.tasks[-1].title
    assert not list(Path("out").glob("runs/*/earlier-*"))

    page.goto(later.page.absolute().as_uri())
    assert page.inner_text(".reading h2") == "shell (strong) solves more."
    page.click("a[data-task]")
    assert later.tasks[0].task_id in page.inner_text("#sample")


@pytest.mark.long
def test_planted_bugs_follow_a_short_history_and_a_killed_command_pays_once(serve):
    repository(fixes=2)
    hanging = threading.Event()

    def answer(request):
        if len(server.requests) == 4:
            hanging.set()
            return Says(wait=1000)
        return model(request)

    server = serve(answer)
    ready = benchmark(server, count=3, dry_run=True)
    assert (ready.made, ready.ok, server.requests) == ({"history": 2, "bugs": 1}, True, [])
    flags = [word for name, value in OPTIONS.items() for word in (f"--{name.replace('_', '-')}", str(value))]
    flags += ["--base-url", server.url, "--budget", "1", "--count", "3"]
    flags += [
        word
        for name in PRICES
        for word in ("--agent", f"shell={name}", "--model-price", f"{name}={PRICES[name]}")
    ]
    with subprocess.Popen(
        [*FAIRPASS, "benchmark", "repo", *flags], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert hanging.wait(600)
        finally:
            process.kill()
        assert "this will spend at most $1.00" in process.stderr.read()
    made = benchmark(server, count=3)
    assert (made.ending, made.compared, made.winner, len(server.requests)) == ("count", 3, None, 7)
    assert made.spent == pytest.approx(0.09)
    assert "could be chance" in str(made)


@pytest.mark.long
def test_an_interrupted_benchmark_leaves_a_page_of_the_results_so_far(serve, monkeypatch):
    repository(fixes=2)
    attempt = Candidate.attempt

    def interrupted_on_the_second_task(candidate, *rest):
        if candidate.results:
            raise KeyboardInterrupt
        attempt(candidate, *rest)

    monkeypatch.setattr(Candidate, "attempt", interrupted_on_the_second_task)
    with pytest.raises(KeyboardInterrupt):
        benchmark(serve(model), count=2)
    page = Path("out/report.html").read_text()
    assert "compared on 1." in page
    assert "It was interrupted." in page


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"agent": ["shell=strong"]}, "two or more"),
        ({"agent": ["shell", "shell=m"], "model": "m"}, "different agents"),
        ({"agent": ["shell", "codex"]}, "has no model"),
        ({"agent": ["shell=strong", "claud-code=weak"]}, "no agent called 'claud-code'; .* claude-code"),
        ({"budget": None}, "--budget"),
        ({"price": (1, 2)}, "--model-price"),
        ({"model_price": {"other": "1,2"}}, "the agents' models are strong, weak"),
        ({"model_price": {"weak": "cheap"}}, "MODEL=IN,OUT"),
        ({"commit": "nowhere"}, "the commit nowhere"),
        ({"out": "repo/part2.py"}, "not a benchmark's folder"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(serve, options, said):
    repository(fixes=0)
    with pytest.raises(fairpass.InputError, match=said):
        benchmark(serve(model), **options)
    assert not Path("out").exists()


def test_another_tools_file_with_the_records_name_is_left_alone(serve):
    repository(fixes=0)
    write_files("out", {"benchmark.json": '{"benchmarks": []}'})
    with pytest.raises(fairpass.InputError, match="is not a benchmark's own"):
        benchmark(serve(model))
    assert Path("out/benchmark.json").read_text() == '{"benchmarks": []}'


def test_a_bad_key_is_refused_before_any_task_is_made(serve, monkeypatch):
    repository(fixes=0)
    monkeypatch.setenv("OPENAI_API_KEY", "two\nlines")
    with pytest.raises(fairpass.InputError, match="OPENAI_API_KEY"):
        benchmark(serve(model))
    assert not Path("out").exists()


def test_a_providers_model_needs_a_price_and_the_advice_for_giving_one_works(serve, monkeypatch):
    repository(fixes=0)
    monkeypatch.setitem(PROVIDERS, "openai", PROVIDERS["openai"]._replace(base_url=serve(model).url))
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    options = OPTIONS | {"agent": ["shell=openai/strong", "true=openai/weak"], "budget": 1}
    with pytest.raises(fairpass.InputError, match="--model-price openai/strong=IN,OUT"):
        fairpass.benchmark("repo", **options)
    with pytest.raises(fairpass.InputError, match="--model-price openai/weak=IN,OUT"):
        fairpass.benchmark("repo", **options, model_price={"openai/strong": "0,0"})
    assert not Path("out").exists()


@pytest.mark.long
@needs_network
def test_an_agent_that_cannot_be_installed_is_refused_before_any_task_is_made(serve, tmp_path, monkeypatch):
    repository(fixes=1)
    Path("mine.toml").write_text('package = "npm:absent"\ncommand = "absent"')
    with web_server(tmp_path) as (address, _):
        monkeypatch.setenv("npm_config_registry", address)
        with pytest.raises(SetupError, match="cannot find absent"):
            benchmark(serve(model), agent=["shell=strong", "mine.toml=weak"])
    assert not Path("out/history.jsonl").exists()
