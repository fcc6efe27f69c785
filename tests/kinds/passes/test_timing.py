"""The builds here differ in speed a thousandfold, so that no amount of load changes a verdict."""

from pathlib import Path

import pytest

import fairpass
from fairpass.core.task import Context
from fairpass.formats.native import build_task
from fairpass.kinds.passes import verdicts
from fairpass.kinds.passes.pass_runner import PassRunner
from fairpass.kinds.passes.speed import Speed
from fairpass.scoring import timing

# -O3 turns the loop into a formula. A run that met another's globals, or found no input, would abort.
SUM = """
#include <stdio.h>
#include <stdlib.h>
int runs;
int main(int count, char **words) {
    unsigned end, sum = 0;
    if (runs++ || count != 2 || scanf("%u", &end) != 1) abort();
    for (unsigned n = 0; n < end; n++) sum += n * n;
    printf("%u\\n", sum);
    exit(3);
}
"""
CASES = [{"args": ["sum"], "stdin": "10000000"}]


@pytest.fixture
def calibrated(sandbox, monkeypatch):
    monkeypatch.setattr(verdicts, "_TIMING_SECONDS", 0)

    def pair(program, **more):
        scorer = {"kind": "passes", "cost": "seconds", "program": program, "cases": CASES, **more}
        task = build_task({"id": "sum", "request": "", "scorer": scorer})
        return task, Context(sandbox, 0, task.scorer.calibrate(task, None, Context(sandbox)))

    return pair


def test_a_sequence_is_timed_against_the_o3_that_calibration_built(calibrated, monkeypatch):
    task, context = calibrated(SUM)
    built, optimise = [], PassRunner.optimise
    monkeypatch.setattr(PassRunner, "optimise", lambda *given: built.append(given[1]) or optimise(*given))
    same, slow = (task.scorer.score(task, code, context) for code in ("default<O3>", "sroa"))
    assert built == [["default<O3>"], ["sroa"]]
    assert same.reason == "passed"
    assert [same.metrics[f"o3_speedup{end}"] for end in ("_low", "", "_high")] == [1, 1, 1]
    assert slow.reason == "too_slow"
    assert slow.metrics["o3_speedup_low"] < slow.metrics["o3_speedup"] < 0.2
    assert "bytes" in slow.detail
    assert "as well as -O3" in task.scorer.prompt(task).chat


def test_an_interval_that_is_called_too_wide_is_not_recorded():
    speed = Speed(1, 2, timing.speedup([1, 4], [1, 1]))
    assert "too few rounds for an interval" in str(speed)
    assert speed.metrics == {"o3_speedup": pytest.approx(2), "cost": 1, "o3_cost": 2}


@pytest.mark.long
def test_a_timed_search_finds_the_formula_and_refuses_a_wrong_build(calibrated, twins):
    task, context = calibrated(SUM)
    task = task.model_copy(update={"stop": task.stop.model_copy(update={"steps": 3})})
    (best,) = task.scorer.search("local", task, context)
    assert task.scorer.score(task, best.work.text, context).metrics["o3_speedup"] > 0.2

    task, context = calibrated(twins("ret i32 0"), language="llvm")
    assert task.scorer.score(task, "sroa mergefunc instcombine", context).metrics == {"o3_speedup": 0}
    found = task.scorer.search("greedy", task, context)[-1].work.text or "dce"
    assert task.scorer.score(task, found, context).reason in ("passed", "too_slow")


def test_an_episodes_rewards_add_up_to_its_gain_in_speed():
    pytest.importorskip("gymnasium")
    Path("sum.c").write_text(SUM)
    with fairpass.PassesEnv("sum.c", cost="seconds", cases=CASES) as env:
        _, start = env.reset()
        assert env.step("globaldce")[1] == 0
        _, reward, terminated, _, info = env.step("sroa")
    assert not terminated
    assert reward == info["o3_speedup"] - start["o3_speedup"] != 0
    assert info["o3_speedup_low"] < info["o3_speedup"] < 0.2
    assert info["bytes"] < info["start_bytes"]


@pytest.mark.long
def test_a_program_that_cannot_be_timed_says_why():
    pytest.importorskip("gymnasium")
    Path("sum.c").write_text(SUM)
    with (
        fairpass.PassesEnv("sum.c", cost="seconds") as env,
        pytest.raises(fairpass.InputError, match=r"sum\.c: .*case 1 neither left `main` nor called `exit`"),
    ):
        env.reset()
