"""Reasons not to take a score at its face value."""

from collections.abc import Iterator, Mapping, Sequence

from fairpass.analysis.tallies import Tallies
from fairpass.core.sandbox import Isolation
from fairpass.core.text import counted, some_of
from fairpass.core.verdict import TASK_FAULTS, TIMEOUTS, Reason
from fairpass.stats.intervals import Estimate

_NEARLY_ALL = 0.8
_ENOUGH_SAMPLES = 5
_HIGH_SIMILARITY, _SIMILARITY_GAP = 0.5, 0.2

_CHAT_SETTINGS = "Check the prompt format and the stop strings, and that --field names the model's text."
_LIKELY_CAUSES = {
    Reason.NO_CODE: _CHAT_SETTINGS,
    Reason.SYNTAX_ERROR: _CHAT_SETTINGS,
    Reason.TRUNCATED: "Let the model write more tokens.",
    Reason.MISSING_FUNCTION: "Check that the prompt names the function, and that these are the right tasks.",
    Reason.RUNTIME_ERROR: "The code may need a package: only the standard library and numpy are there.",
    Reason.PATCH_FAILED: "Check that the patches were made against these very sources.",
    Reason.MEMORY_LIMIT: "Try a larger --memory.",
    **dict.fromkeys(TIMEOUTS, "Try a longer --timeout."),
}


def about_isolation(isolation: Isolation) -> Iterator[str]:
    if isolation["sandbox"] == "none":
        yield "Graded with no sandbox: the code could have read the tests, or changed this machine."
    elif not isolation["seccomp"]:
        yield "Graded with no system call filter: there is none for this processor."


def about_gaps(tallies: Tallies) -> Iterator[str]:
    if missing := [task_id for task_id, task in tallies.tasks.items() if not task.samples]:
        yield f"No sample for {counted(len(missing), 'task')}: {some_of(missing)}."
    for reason, tasks in tallies.errors.items():
        samples = counted(tallies.reasons[reason], "sample")
        first, detail = next(iter(tasks.items()))
        example = f"In {first}, {detail.splitlines()[0] if detail else reason}"
        if reason == Reason.NOT_GRADED:
            yield f"This run is unfinished, with {samples} to go. Repeat its command to resume."
        elif reason in TASK_FAULTS:
            cause = "" if reason == Reason.BROKEN_TASK else f" ({reason.replace('_', ' ')})"
            yield f"{counted(len(tasks), 'broken task')}{cause}: {some_of(list(tasks))}. {example}"
        else:
            yield f"The sandbox failed on {samples}; repeat the command to try again. {example}"
    if tallies.notes:
        first, note = next(iter(tallies.notes.items()))
        tasks_noted = counted(len(tallies.notes), "task")
        yield f"{tasks_noted} checked less than listed: {some_of(list(tallies.notes))}. In {first}, {note}"


def about_k(impossible: Sequence[int], tallies: Tallies) -> Iterator[str]:
    for k in impossible:
        short = [task_id for task_id, task in tallies.tasks.items() if 0 < task.graded < k]
        yield f"pass@{k} is undefined: fewer than {k} graded samples for {some_of(short)}."


def about_failures(tallies: Tallies) -> Iterator[str]:
    graded = sum(task.graded for task in tallies.tasks.values())
    for reason, advice in _LIKELY_CAUSES.items():
        count = tallies.reasons[reason]
        if graded >= _ENOUGH_SAMPLES and count >= _NEARLY_ALL * graded:
            yield f"{count:,} of {graded:,} samples fail the same way ({reason}). {advice}"
    if cut_off := sum(task.cut_off for task in tallies.tasks.values()):
        yield f"{cut_off:,} of {graded:,} samples were cut off at a token limit."


def about_similarity(similarity: Mapping[str, Estimate], pass_at_1: Estimate | None) -> Iterator[str]:
    if not similarity or pass_at_1 is None:
        yield "No graded task has a reference, so there is no similarity to report."
        return
    codebleu = similarity["codebleu"].value
    if codebleu >= max(_HIGH_SIMILARITY, pass_at_1.value + _SIMILARITY_GAP):
        yield (
            f"CodeBLEU is {codebleu:.2f}, but pass@1 is {pass_at_1.value:.1%}: "
            "this code looks like the references and does not work like them."
        )
