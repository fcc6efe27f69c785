import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from scripted import block, serving, shell
from support import ROOT

import fairpass
from fairpass import starter
from fairpass.core.errors import BrokenTask
from fairpass.core.task import Context
from fairpass.formats.native import build_task

PAGE = ROOT / "docs/how-to/passes.md"
SQUARES = """
#include <stdio.h>
static int square(int side) { int area = side * side; return area; }
int main(void) { int side = 0; scanf("%d", &side); printf("%d\\n", square(side)); }
"""
ENOUGH = "sroa inline early-cse instcombine"


def fields(program=SQUARES, more=None, **scorer):
    scorer = {"kind": "passes", "program": program, "cases": [{"stdin": "7"}], **scorer}
    return {"id": "small", "request": "", "scorer": scorer, **(more or {})}


@pytest.fixture
def calibrated(sandbox):
    def pair(described):
        task = build_task(described)
        learned = task.scorer.calibrate(task, task.reference or "default<Oz>", Context(sandbox))
        return task, Context(sandbox, 0, learned)

    return pair


def test_the_score_is_the_share_of_what_oz_saves(calibrated):
    task, context = calibrated(fields())
    whole, part, worse = (task.scorer.score(task, code, context) for code in (ENOUGH, "sroa", "reg2mem"))
    assert (whole.reason, whole.score) == ("passed", 1)
    start, cost, baseline = (part.metrics[name] for name in ("start_cost", "cost", "oz_cost"))
    assert start > cost > baseline
    assert (part.reason, part.score) == ("too_large", (start - cost) / (start - baseline))
    assert worse.score == 0 > worse.metrics["oz_ratio"]

    assert (part.metrics["instructions"], part.metrics["output_checked"]) == (cost, 1)
    assert f"It has {part.metrics['bytes']:,} bytes" in part.detail

    assert task.scorer.still_holds(task, context)
    older = replace(context, calibration=context.calibration | {"clang": "clang version 9"})
    assert not task.scorer.still_holds(task, older)


@pytest.mark.parametrize(
    ("alike", "reason", "detail"),
    [
        ("call i32 @putchar(i32 121)\n  ret i32 0", "wrong_answer", "test 1 prints 'y', and unoptimised 'n'"),
        pytest.param("ret i32 3", "wrong_answer", "ends with status 3", marks=pytest.mark.long),
        pytest.param("br label %alike", "timeout", "test 1 stopped after", marks=pytest.mark.long),
    ],
)
def test_a_smaller_program_that_goes_wrong_scores_nothing(calibrated, twins, alike, reason, detail):
    limits = {"environment": {"timeout": 2, "scale_timeout": False}}
    task, context = calibrated(fields(twins(alike), limits, language="llvm"))
    verdict = task.scorer.score(task, "sroa mergefunc instcombine", context)
    assert (verdict.reason, verdict.score, verdict.metrics) == (reason, 0, {"oz_ratio": 0})
    assert detail in verdict.detail


def test_the_baseline_is_what_clang_gives_where_it_vectorizes(calibrated):
    program = "".join(f"  a[{n}] += b[{n}];\n" for n in range(8))
    program = f"int a[8], b[8];\nvoid add(void) {{\n{program}}}\n{SQUARES}"
    task, context = calibrated(fields(program, cost="bytes"))
    subprocess.run(["clang", "-Oz", "-c", "-xc", "-", "-o", "a.o"], input=program.encode(), check=True)
    text, data = subprocess.check_output(["size", "a.o"], text=True).splitlines()[1].split()[:2]
    verdict = task.scorer.score(task, ENOUGH, context)
    assert verdict.metrics["oz_bytes"] == verdict.metrics["oz_cost"] == int(text) + int(data)
    assert verdict.reason == "too_large"
    assert re.search(r"It has \d+ instructions, which is \d+ more than with -Oz", verdict.detail)


def test_a_folder_says_which_programs_cannot_be_checked(tmp_path):
    (folder := tmp_path / "set").mkdir()
    (folder / ".gitignore").write_text("*.bc\n")
    (folder / "whole.c").write_text(SQUARES)
    to_bitcode = ["clang", "-O1", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", "-xc", "-", "-o"]
    subprocess.run(
        [*to_bitcode, folder / "part.bc"], input=SQUARES.replace("main", "run").encode(), check=True
    )
    run = fairpass.run(folder, variant="bytes", search="local", step_limit=1, workers=1, out="run")
    part, whole = run.results()
    assert list(part.notes) == ["the output is not checked: it does not link without `main`"]
    assert (part.metrics["output_checked"], whole.metrics["output_checked"], list(whole.notes)) == (0, 1, [])
    assert whole.metrics["cost"] == whole.metrics["bytes"] < whole.metrics["start_bytes"]
    assert run.summary().figures["passes"]["output_checked"].value == 0.5


@pytest.mark.long
@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("return 0;", "it prints nothing"),
        ('puts("usage: pack FILE"); return 2;', "it ends with status 2, as if it needed some input"),
        ("__builtin_trap();", "with no passes, test 1 ends with status 132"),
        ('printf("%d", getc(r) << 16 | getc(r) << 8 | getc(r)); return 0;', "with -Oz, test 1 prints"),
    ],
)
def test_a_run_that_shows_nothing_is_not_called_a_check(calibrated, body, why):
    program = f'#include <stdio.h>\nint main(void) {{ FILE *r = fopen("/dev/urandom", "r"); {body} }}'
    task, context = calibrated(fields(program, may_be_unchecked=True))
    verdict = task.scorer.score(task, ENOUGH, context)
    assert verdict.metrics["output_checked"] == 0
    assert why in verdict.notes[0]


def test_a_sample_is_not_blamed_for_output_that_changes_with_no_passes(calibrated):
    task, context = calibrated(fields())
    ((status, _, *rest),) = context.calibration["expected"]
    earlier = replace(context, calibration=context.calibration | {"expected": [[status, "other", *rest]]})
    with pytest.raises(BrokenTask, match="with no passes, its output varies from run to run"):
        task.scorer.score(task, ENOUGH, earlier)
    task = build_task(fields(may_be_unchecked=True))
    verdict = task.scorer.score(task, ENOUGH, earlier)
    assert (verdict.reason, verdict.metrics["output_checked"]) == ("passed", 0)
    assert "varies from run to run" in verdict.notes[0]


@pytest.mark.long
def test_cpp_is_graded_from_a_task_and_from_poj_104(calibrated):
    task, context = calibrated(fields("#include <iostream>\nint main() { std::cout << 7; }", language="c++"))
    assert task.scorer.score(task, ENOUGH, context).metrics["output_checked"] == 1

    Path("ProgramData/3").mkdir(parents=True)
    Path("ProgramData/3/12.txt").write_text("void main() { char a[LEN]; gets(a); cout << strlen(a); }")
    (result,) = fairpass.run("ProgramData", search="local", step_limit=1, out="run").results()
    assert result.score > 0
    assert list(result.notes) == ["the output is not checked: it has no tests"]


@pytest.mark.parametrize(
    "scorer",
    [{"file": "seven.cpp"}, pytest.param({"file": "main.c", "link": ["*.cpp"]}, marks=pytest.mark.long)],
)
def test_files_of_cpp_are_linked_as_cpp_with_no_language_given(grade, tmp_path, scorer):
    (source := tmp_path / "library").mkdir()
    main = "int main() { int printed = seven(); return printed; }"
    (source / "main.c").write_text(f"int seven(void);\n{main}")
    seven = 'extern "C" int seven() { int *made = new int(7); return *made; }\n'
    (source / "seven.cpp").write_text(seven + main * ("link" not in scorer))
    described = fields("", {"environment": {"source": str(source)}}, **scorer)
    assert grade([described], "reference").summary().passed == 1


def test_a_program_may_return_a_negative_number_and_a_test_may_leave_files(calibrated):
    program = SQUARES.replace("square(side)); }", "square(side)); return -1; }")
    _, context = calibrated(fields(program, commands=["mkdir /tmp/out"]))
    assert [status for status, *_ in context.calibration["expected"]] == [255, 0]


@pytest.mark.long
def test_ir_may_be_saved_as_on_windows(twins, tmp_path, grade):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/A.LL").write_text(twins("ret i32 0"), "utf-8-sig", newline="\r\n")
    described = fields("", {"environment": {"source": str(tmp_path / "library")}}, file="A.LL")
    assert grade([described], "reference").summary().passed == 1


def test_a_crash_in_llvm_fails_a_sample_and_costs_a_search_nothing(calibrated, crashing):
    task, context = calibrated(fields(crashing, {"stop": {"steps": 75}}, language="llvm", cost="bytes"))
    verdict = task.scorer.score(task, "mergefunc", context)
    assert (verdict.reason, verdict.score) == ("crash", 0)
    assert verdict.detail.startswith("LLVM crashed at code generation")
    found = task.scorer.search("greedy", task, context)[-1].work.text
    assert task.scorer.score(task, found, context).score > 0


def test_the_random_search_follows_its_seed_and_its_budget(calibrated):
    task, context = calibrated(fields(more={"stop": {"steps": 120}}))
    first, again, other = (
        task.scorer.search("random", task, replace(context, seed=seed)) for seed in (1, 1, 2)
    )
    assert first[-1].work == again[-1].work != other[-1].work
    assert 0 < first[-1].steps <= 120
    assert task.scorer.score(task, first[-1].work.text, context).score > 0.5


@pytest.mark.parametrize(
    ("described", "problem"),
    [
        (fields("int main(void) {\n return nothing; }"), "program.c does not compile: /tmp/program.c:2:"),
        (fields(commands=["./program </dev/null | grep 9"]), "with no passes, test 2 ends with status 1"),
        (fields("", file="main.c"), "need a `source`"),
        *(
            pytest.param(*row, marks=pytest.mark.long)
            for row in [
                (fields("int one(void) { return 1; }"), "with no passes, it does not link"),
                (fields(commands=["head -c 9 /dev/urandom"]), "with -Oz, test 2 prints"),
                (fields("define i32 @main() { ret i32 0 }", language="llvm"), "-Oz does not shrink"),
                (fields("define i32 @main() noinline optnone { ret i32 0 }", language="llvm"), "`optnone`"),
                (fields("#include <stdlib.h>\nint main(void) { abort(); }"), "ends with status 134"),
                (fields(more={"reference": "sroa"}), "the reference fails"),
            ]
        ),
    ],
)
def test_a_broken_task_says_why(calibrated, described, problem):
    with pytest.raises(BrokenTask, match=re.escape(problem)):
        calibrated(described)


def test_a_machine_without_clang_is_told_what_to_install(calibrated, monkeypatch):
    monkeypatch.setattr("fairpass.kinds.passes.compiled.CLANG", ("no-such-clang",))
    with pytest.raises(BrokenTask, match="apt install clang") as raised:
        calibrated(fields())
    assert raised.value.reason == "unsupported"


def test_a_model_is_shown_the_program_and_answers_once():
    Path("task.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE.read_text(), re.DOTALL)[1])
    with serving(block(ENOUGH, "")) as model:
        summary = fairpass.run("task.toml", "scripted", base_url=model.url, out="run").summary()
    assert all(part in model.last_seen() for part in ("int main", "gvn-hoist"))
    assert (len(model.requests), summary.passed) == (1, 1)
    assert summary.figures["passes"]["oz_ratio"].value >= 1


def test_an_agent_measures_its_work_and_cannot_see_the_tests():
    turns = shell(
        "echo sroa >passes.txt; measure; grep -c '^define' /opt/program.ll; ls /opt/project",
        "echo internalize >passes.txt; measure; grep -rs 'not to be' /opt/project /tmp .",
        "echo sroa gvn >passes.txt",
        "submit",
    )
    with serving(turns) as model:
        run = fairpass.run(
            starter.TASKS["starter/passes"] / "tightpack-pack.toml", "m", base_url=model.url, out="run"
        )
    measured, refused = (request["messages"][-1]["content"] for request in model.requests[1:3])
    assert re.search(r"instructions became \d+, and -Oz leaves \d+: 0\.\d+ of its reduction", measured)
    assert re.search(r"It has [\d,]+ bytes, which is [\d,]+ more than with -Oz\n4\n", measured)
    assert "unpack.c" in measured
    assert "'internalize', is not one that may be chosen" in refused
    assert "not to be" not in refused
    (result,) = run.results()
    assert (result.code, result.reason) == ("sroa\ngvn", "too_large")


def test_an_audit_finds_that_no_cheat_scores(answer):
    Path("task.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE.read_text(), re.DOTALL)[1])
    statuses = {one["id"]: one["status"] for one in answer("audit", "task.toml", "--workers", 1)["checks"]}
    assert statuses["T.10"] == statuses["O.I.1"] == "pass"
    assert "fail" not in statuses.values()


@pytest.mark.long
def test_the_starter_tasks_are_sound_and_a_search_comes_near_oz(answer):
    assert "fail" not in [one["status"] for one in answer("audit", "starter/passes")["checks"]]
    results = list(fairpass.run("starter/passes", search="greedy", out="run").results())
    assert len(results) == 4
    assert min(one.score for one in results) > 0.95


@pytest.mark.long
def test_a_library_is_linked_with_its_driver(tmp_path, grade):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/twice.c").write_text("int twice(int n) { int sum = n + n; return sum; }")
    driver = '#include <stdio.h>\nint twice(int);\nint main(void) { printf("%d", twice(SIDE)); }'
    scorer = {"file": "twice.c", "driver": driver, "flags": ["-DSIDE=4"], "commands": ["./program | grep 8"]}
    described = fields("", {"environment": {"source": str(tmp_path / "library")}}, **scorer)
    assert grade([described], "reference").summary().passed == 1
