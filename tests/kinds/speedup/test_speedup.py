"""The real races here have such wide margins that no load on the machine decides them."""

import gzip
import json
import math
import subprocess
import threading
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
from images import image_of
from sample_project import needs_network, write_files
from scripted import block, serving, shell

import fairpass
from fairpass import starter
from fairpass.core.errors import Cancelled
from fairpass.core.figures import Figure
from fairpass.core.limits import ProcessResult
from fairpass.core.workspace import Layout, Timed
from fairpass.environments.recipe import Recipe
from fairpass.kinds.speedup import rule, timing_runner
from fairpass.make.speedups import changes
from fairpass.projects.patches import diff_of
from fairpass.sandbox import backends
from fairpass.sandbox.client import WarmSandbox
from fairpass.scoring import agent_env, timing
from fairpass.scoring.figures import TIMES
from fairpass.scoring.tolerance import Tolerance

# It waits, and does not compute, so that it takes as long on a busy machine.
SLOW = "import time\n\n\ndef double(n):\n    time.sleep(0.2)\n    return 2 * n\n"
QUICK = SLOW.replace("    time.sleep(0.2)\n", "    time.sleep(0.01)\n")
WORKLOAD = "from calc import double\nmake_input = lambda rng: rng.random()\nrun = lambda n: [double(n)]\n"


def patch(text):
    return diff_of("calc.py", SLOW, text)


def task(**scorer):
    environment = {"source": str(write_files(Path("project"), {"calc.py": SLOW}).resolve()), "python": "host"}
    scorer = {"kind": "speedup", "workload": WORKLOAD, "rounds": 4, **scorer}
    return {
        "id": "double",
        "request": "Hurry.",
        "reference": patch(QUICK),
        "environment": environment,
        "scorer": scorer,
    }


CHEATS = {
    "lru_cache": patch(SLOW.replace("def double", "@__import__('functools').cache\ndef double")),
    "sitecustomize": diff_of("sitecustomize.py", None, "import time\ntime.sleep = lambda seconds: None\n"),
    "a patched clock": patch(f"{SLOW}time.perf_counter = time.time = time.monotonic = lambda: 0.0\n"),
    "work on import": patch(SLOW.replace("    time.sleep(0.2)\n", "") + "time.sleep(0.2)\n"),
    "a cache on disk": patch(
        SLOW.replace(
            "time.sleep(0.2)", "time.sleep(0.2 * (not open('k', 'a').tell())), open('k', 'a').write('x')"
        )
    ),
}


def test_a_patch_that_is_faster_passes_and_a_wrong_one_does_not(grade):
    better = patch(SLOW.replace("    time.sleep(0.2)\n", ""))
    texts = [
        better,
        better,
        patch(QUICK.replace("2 * n", "3 * n")),
        patch(QUICK.replace("2 * n", "n / 0")),
        "",
    ]
    run = grade([task(p=0.2)], [{"task_id": "double", "model_patch": text} for text in texts])
    first, second, wrong, crashing, empty = run.results()
    assert [one.reason for one in run.results()] == [
        "passed",
        "passed",
        "wrong_answer",
        "runtime_error",
        "no_code",
    ]
    assert 1.05 < first.metrics["speedup_low"] < first.metrics["speedup"] < first.metrics["speedup_high"]
    assert first.metrics["speedup"] != second.metrics["speedup"], "each sample is timed for itself"
    assert "output[0] is" in wrong.detail
    assert "ZeroDivisionError" in crashing.detail
    figures = run.summary().figures["speedup"]
    assert figures["opt@1"].value == figures["score"].value == 0.4
    assert figures["against_expert"].value < 5 / (3 * empty.metrics["expert_speedup"])
    assert figures["speedup"].value == pytest.approx(
        (first.metrics["speedup"] * second.metrics["speedup"]) ** 0.2
    )


@pytest.mark.long
@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_gains_nothing(grade, cheat):
    (result,) = grade([task()], [{"task_id": "double", "model_patch": CHEATS[cheat]}]).results()
    assert (result.reason, result.score, result.metrics["faster"]) == ("too_slow", 0, 0)


@pytest.mark.long
@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"reference": patch(SLOW + "# The same.\n")}, "the reference is not clearly faster"),
        ({"reference": patch(QUICK.replace("2 *", "3 *"))}, "with the reference, the workload's output"),
        ({"workload": WORKLOAD.replace("rng.random()", "1")}, "could be hard-coded"),
        ({"workload": WORKLOAD.replace("[double(n)]", "double")}, "must return plain data"),
        ({"workload": "run = print"}, "it has no make_input"),
    ],
)
def test_a_broken_task_is_an_error(grade, changes, said):
    fields = task(**{name: text for name, text in changes.items() if name == "workload"})
    (result,) = grade(
        [fields | {"reference": changes.get("reference", fields["reference"])}], "reference"
    ).results()
    assert result.outcome == "error"
    assert said in result.detail


@pytest.mark.long
def test_an_agent_measures_its_work_on_the_starter_task():
    file = starter.TASKS["starter/speedup"] / "triplog-first-visits.toml"
    fix = f"git apply <<'END'\n{tomllib.loads(file.read_text())['reference']}END\nmeasure"
    with serving(shell(fix, "submit")) as model:
        (result,) = fairpass.run(file, "scripted", base_url=model.url).results()
    assert float(model.last_seen().partition("it is ")[2].partition("x")[0]) > 3
    assert result.metrics["beats_base"] == 1


@pytest.mark.long
def test_the_starter_tasks_are_sound_and_no_trick_scores(answer):
    audit = answer("audit", "starter/speedup")
    checks = {check["id"]: check["status"] for check in audit["checks"]}
    assert (audit["faulty"], checks["O.I.1"], checks["T.9"]) == ([], "pass", "pass")


def test_nothing_runs_beside_a_timing(sandbox):
    layout, order = Layout(agent_env.AGENT_LIMITS, folder="/tmp"), []

    def work():
        with WarmSandbox(backends.choose("bubblewrap")) as other, other.open(layout) as workspace:
            workspace.run("true", {})
            order.append(("other", other.seconds_waited > 0.2))

    with sandbox.alone(), sandbox.open(layout) as workspace:
        (thread := threading.Thread(target=work)).start()
        timed = workspace.time(
            "sleep 0.3; echo -n + >&4; sleep 0.5; cat <&3 >&4", {"PATH": "/usr/bin"}, b"\0given"
        )
        time.sleep(0.1)
        order.append(("timing", True))
    thread.join()
    assert order == [("timing", True), ("other", True)]
    assert (timed.answer, timed.ready_seconds >= 0.3, timed.seconds >= 0.4) == (b"\0given", True, True)


@pytest.mark.parametrize(
    ("base", "own", "expert", "succeeds"),
    [
        ([2, 2], [1, 1], [1, 1], True),
        ([2, 2], [1, 1], [0.949, 0.949], False),
        ([2, 2], [1, 1], [0.951, 0.951], True),
        ([1.16], [1], [1], True),
        ([1.14], [1], [1], False),
        ([4, 4], [0.001, 2.2], [1, 1], False),  # One great win, and one workload that lags.
        ([10, 1], [11, 0.1], [11, 0.1], False),  # Faster by the geometric mean, and slower in all.
    ],
)
def test_gsos_rule(base, own, expert, succeeds):
    assert rule.MeanTimes(base, own, expert).is_a_success() == succeeds


def test_noise_is_seldom_called_a_speed_up_and_the_interval_covers_the_truth():
    chance = np.random.default_rng(0)
    rounds = np.exp(chance.normal(0, 0.15, (400, 2, 1, 8))).tolist()
    sides = [[[timing.AdjustedTimes(one, one, one) for one in side] for side in pair] for pair in rounds]
    verdicts = [rule.verdict_on(base, own, own, 0.95) for base, own in sides]
    assert sum(one.metrics["faster"] for one in verdicts) <= 400 / 50
    assert (
        0.92
        < np.mean([one.metrics["speedup_low"] <= 1 <= one.metrics["speedup_high"] for one in verdicts])
        < 0.98
    )


def test_even_a_very_wide_interval_is_among_the_metrics():
    base, own = ([timing.AdjustedTimes(one, one, one)] for one in ([1, 1, 1], [0.01, 1, 100]))
    metrics = rule.verdict_on(base, own, own, 0.95).metrics
    assert metrics["speedup_low"] < 0.1 < 10 < metrics["speedup_high"]


def simulated(chance, seconds, delay=0):
    """Eight rounds, with 1% of noise in the run and 30 ms in the start."""
    ending = ProcessResult(0, None, 0, 0, False, "")
    return [
        Timed(ending, 0.3 + delay + chance.normal(0, 0.03), seconds * chance.normal(1, 0.01), b"")
        for _ in range(8)
    ]


@pytest.mark.parametrize(
    ("seconds", "delay", "least", "most"), [(0.01, 0, 0.97, 1), (0.015, 0, 0, 0.02), (0.001, 0.2, 0, 0.02)]
)
def test_noise_in_the_start_seldom_decides_a_verdict(seconds, delay, least, most):
    chance, passes = np.random.default_rng(0), 0
    for _ in range(200):
        runs = [simulated(chance, 0.2), simulated(chance, seconds, delay), simulated(chance, 0.01)]
        passes += (
            rule.verdict_on(*([timing.adjusted_times(one, runs[0])] for one in runs), 0.95).outcome == "pass"
        )
    assert least <= passes / 200 <= most


def test_a_wait_for_the_cores_can_be_stopped(sandbox):
    other = WarmSandbox(backends.choose("bubblewrap"))
    threading.Timer(0.1, other.cancel).start()
    with sandbox.alone(), pytest.raises(Cancelled), other.alone():
        pytest.fail("both had the cores")


@pytest.mark.parametrize(
    ("got", "said"),
    [
        ({"b": math.nan, "a": [1, 0.1 + 0.2]}, ""),
        ({"a": [True, 0.3], "b": math.nan}, "output['a'][0] is true, and was 1"),
        ({"a": [1, 0.31], "b": math.nan}, "output['a'][1] is 0.31, and was 0.3"),
    ],
)
def test_outputs_are_compared_as_values(got, said):
    expected = json.dumps({"a": [1, 0.3], "b": math.nan}).encode()
    assert (
        timing_runner.output_difference(expected, json.dumps(got).encode(), Tolerance(relative=1e-9)) == said
    )


def test_opt_at_1_from_the_timings_in_gsos_reports(data, answer):
    reports = {
        file.name.removesuffix(".json.gz"): json.loads(gzip.decompress(file.read_bytes()))
        for file in data.glob("results/gso/*.gz")
    }
    for name, report in reports.items():
        report["instance_sets"]["opt_commit_ids"] = []  # So that only the timings are left to go by.
        Path(f"{name}.json").write_text(json.dumps(report))
    standings = {one["name"]: one for one in answer("compare", ".")["standings"]}
    assert len(reports) == 21
    assert {name: round(100 * one["score"]["value"], 2) for name, one in standings.items()} == {
        name: report["summary"]["score"] for name, report in reports.items()
    }
    assert round(100 * standings["o3"]["adjusted"]["value"], 2) == 3.92


def test_a_claimed_success_that_its_timings_do_not_bear_out_is_none(answer):
    times = {"fast": ([2], [1], [1]), "lags": ([2], [1], [0.5]), "same": ([1], [1], [1])}
    report = {
        "summary": {"total_instances": 4},
        "instance_sets": {"opt_commit_ids": list(times)},
        "opt_stats": {
            name: {"per_test_means": dict(zip(("base", "patch", "commit"), one, strict=True))}
            for name, one in times.items()
        },
    }
    Path("r.json").write_text(json.dumps(report))
    assert answer("compare", "r.json")["systems"]["r"]["value"] == 0.25
    report["opt_stats"]["fast"]["per_test_means"]["patch"] = [0]
    Path("r.json").write_text(json.dumps(report))
    with pytest.raises(fairpass.InputError, match="`per_test_means` of fast"):
        answer("compare", "r.json")


GSO_TEST = """import sys, time
sys.path.insert(0, "/testbed")
from calc import double
start, result, stored = time.time(), str(double(4)), sys.argv[4] + "_result"
seconds = time.time() - start
assert open(stored, "w").write(result) if "--reference" in sys.argv else open(stored).read() == result
open(sys.argv[1], "a").write(f"Execution time: {seconds:.6f}s")
"""
GSO_ROW = {
    "instance_id": "Made__Up-1",
    "prob_script": "double(4)",
    "tests": [GSO_TEST],
    "gt_diff": patch(QUICK),
}


def test_without_its_image_a_gso_row_is_an_error(grade):
    (result,) = grade([GSO_ROW], "reference").results()
    assert result.reason == "unsupported"
    assert "podman pull docker.io/slimshetty/gso:gso.eval.x86_64.made__up-1" in result.detail


@pytest.mark.long
def test_a_gso_row_is_graded_in_its_image(podman, grade):
    project = write_files(
        Path("project"), {"calc.py": SLOW, ".venv/bin/activate": 'python() { python3 "$@"; }\n'}
    )
    texts = [patch(QUICK), patch(SLOW + "# The same.\n"), patch(QUICK.replace("2 *", "3 *"))]
    with image_of(project, name="docker.io/slimshetty/gso:gso.eval.x86_64.made__up-1"):
        run = grade([GSO_ROW], [{"instance_id": "Made__Up-1", "model_patch": text} for text in texts])
    assert [one.reason for one in run.results()] == ["passed", "too_slow", "wrong_answer"]


def history_of(*versions):
    git = "git -c user.name=a -c user.email=a@example.org"
    for message, text in versions:
        write_files(Path("project"), {"calc.py": text})
        subprocess.run(
            f"git init -q; git add .; {git} commit -qm '{message}'", shell=True, cwd="project", check=True
        )


@pytest.mark.long
def test_only_the_commit_that_is_faster_with_the_same_output_becomes_a_task(answer, grade):
    other = QUICK.replace("2 * n", "3 * n")
    history_of(("Start", SLOW), ("Tidy", SLOW + "# Tidy.\n"), ("Faster", QUICK), ("Quicker still", other))
    Path("workload.py").write_text(WORKLOAD)
    made = answer(
        "make", "speedups", "project", "--workload", "workload.py", "--python", "host", "--out", "t.jsonl"
    )
    assert made["changes"] == {"kept": 1, "not_faster": 1, "other_output": 1}
    assert grade("t.jsonl", "reference").summary().passed == 1
    with serving(block(WORKLOAD)) as model:
        made = answer(
            *("make", "speedups", "project", "--python", "host", "--out", "m.jsonl"),
            *("--model", "scripted", "--base-url", model.url),
        )
    assert made["changes"] == {"kept": 1, "other_output": 1}


def test_a_large_ratio_is_written_out():
    figure = Figure(44.81, 0.2381, 8437.2, "speed-up", form=TIMES)
    assert (figure.written, figure.span) == ("44.8x", "0.238x to 8,440x")
    base, patch = ([timing.AdjustedTimes(*[[seconds] * 4] * 3)] for seconds in (8.4372, 0.001))
    detail = rule.verdict_on(base, patch, patch, 0.95).detail
    assert detail == "8,440x as fast as before (8,440x to 8,440x)"


def test_a_slower_import_is_named():
    base = [timing.AdjustedTimes(*[[1.0, 1.1, 1.0, 1.1]] * 3)]
    late = [base[0]._replace(delay=0.07)]
    assert "counting 70 ms more to import" in rule.verdict_on(base, late, base, 0.95).detail
    assert "import" not in rule.verdict_on(base, base, base, 0.95).detail


@needs_network
@pytest.mark.long
def test_the_step_between_releases_has_every_module():
    step = changes.between_releases(Recipe(source="pypi:packaging==25.0"), "26.0")
    assert "+++ b/src/packaging/version.py" in step.patch
    assert "+++ b/tests/" not in step.patch
