"""Picks the checks that agree best with a person's grades, for `fairpass judge align`."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairpass.core.errors import InputError
from fairpass.core.text import counted, some_of
from fairpass.formats.rubric_writer import write_criteria
from fairpass.formats.rubrics import check_beside, earlier_check, write_check
from fairpass.judges.agreement import Agreement, agreement_of
from fairpass.judges.candidates import candidates_for, drafter, verdicts_of
from fairpass.judges.check import LabelledOutputs, revised, scores_in
from fairpass.judges.judge_runner import JudgeRunner
from fairpass.judges.label_store import LabelStore, write_table
from fairpass.judges.labels import has_unread_grades
from fairpass.judges.outputs import JudgedOutput, columns_called
from fairpass.rubrics.criteria import key_of
from fairpass.stats import selection
from fairpass.stats.agreement import share_of
from fairpass.stats.arrays import Floats

RUBRIC, TO_GRADE = "rubric.toml", "to-grade.csv"
WANTED_GRADES, FEWEST_GRADES = 16, 6
_HEADING = "Picked by `fairpass judge align`, which writes this file anew. Grade with --rubric."
_LONGEST_CELL = 30_000


@dataclass(frozen=True)
class AlignmentReport:
    """How far an alignment has come, and what it has picked."""

    next: str
    """The user's next step: to `edit` the criteria, to `grade` some outputs, or to `use` what was picked."""
    folder: str | None = None
    criteria: Sequence[Mapping[str, str]] = ()
    grades: int = 0
    picked_from: int = 0
    picked: Sequence[Mapping[str, Any]] = ()
    held_out: Agreement | None = None
    drift: Mapping[str, Any] = field(default_factory=dict)
    rubric: str | None = None
    warnings: Sequence[str] = ()


def align_stored(
    labelled: LabelledOutputs, patterns: Sequence[str], most: int | None, seed: int
) -> AlignmentReport:
    """Pick among verdicts that the outputs already have, with one column for each candidate."""
    warnings, names = list(labelled.warnings), columns_called(patterns, labelled.outputs)
    verdicts = scores_in(labelled.outputs, names, warnings)
    if not np.isin(verdicts[~np.isnan(verdicts)], (0, 1)).all():
        raise InputError("each of --scores must hold passes and failures, such as 1 and 0")
    if not _are_enough(good := _verdicts_in(labelled)):
        raise InputError(f"picking needs {FEWEST_GRADES} labels or more, both good and bad")
    order = selection.most_telling(verdicts == 0, np.random.default_rng(seed))
    return _pick(labelled.outputs, verdicts, good, names, most, order, warnings)[1]


def align(
    outputs: Sequence[JudgedOutput],
    given: tuple[str, LabelledOutputs] | None,
    runner: JudgeRunner,
    count: int,
    most: int | None,
) -> AlignmentReport:
    """Run each stage whose criteria and grades are ready. `given` is a source's name and its grades."""
    store, outputs = LabelStore(runner.folder, outputs), list({one.key: one for one in outputs}.values())
    if is_new := not store.criteria():
        with drafter(runner, outputs) as model:
            store.set_criteria(model.criteria())
    warnings = _import_grades(*given, store) if given else []
    drift = store.drift()
    good = np.array([drift.standing.get(one.key, np.nan) for one in outputs], float)
    if is_new and np.isnan(good).all():
        found = AlignmentReport("edit", warnings=warnings)
    else:
        found = _try_candidates(outputs, good, store, runner, count, most, warnings)
    return dataclasses.replace(
        found,
        folder=str(store.folder),
        criteria=[{"name": one.name, "description": one.description} for one in store.criteria()],
        grades=int((~np.isnan(good)).sum()),
        drift=drift.summary,
    )


def _try_candidates(
    outputs: Sequence[JudgedOutput],
    good: Floats,
    store: LabelStore,
    runner: JudgeRunner,
    count: int,
    most: int | None,
    warnings: list[str],
) -> AlignmentReport:
    candidates = candidates_for(store.criteria(), count, runner, outputs)
    verdicts, names = verdicts_of(candidates, outputs, runner), [one.name for one in candidates]
    if failing := dict.fromkeys(names[one] for one in np.flatnonzero(np.isnan(verdicts).any(0))):
        warnings.append(
            f"A candidate for {some_of(list(failing))} gave errors, which count against it. "
            f"See: fairpass show {store.folder / 'candidates'}"
        )
    order = selection.most_telling(verdicts == 0, np.random.default_rng(runner.config.settings.seed))
    store.set_queue([outputs[one].key for one in order])
    warnings += _ask_for_grades([outputs[one] for one in order], store)
    if not _are_enough(good):
        return AlignmentReport("grade", warnings=warnings)
    chosen, found = _pick(outputs, verdicts, good, names, most, order, warnings)
    if not (chosen and found.held_out):
        return dataclasses.replace(found, next="edit")
    members, rubric = [candidates[one] for one in chosen], store.folder / RUBRIC
    write_criteria(members, rubric, _HEADING)
    record = earlier_check(check_beside(rubric), [key_of(members, runner.config.settings.judge)])
    record.picked_by = [outputs[one].key for one in order if not np.isnan(good[one])][:most]
    write_check(revised(record, found.held_out), check_beside(rubric))
    picked = [
        {**row, "by": "python" if one.python else "prompt"}
        for one, row in zip(members, found.picked, strict=True)
    ]
    return dataclasses.replace(found, picked=picked, rubric=str(rubric))


def _pick(
    outputs: Sequence[JudgedOutput],
    verdicts: Floats,
    grades: Floats,
    names: Sequence[str],
    most: int | None,
    order: Sequence[int],
    warnings: list[str],
) -> tuple[list[int], AlignmentReport]:
    """Pick candidates using at most `most` grades.

    Test the picks on the remaining grades or, if none remain, by cross-validation.
    """
    graded = np.array([one for one in order if not np.isnan(grades[one])])
    good, criteria = grades == 1, np.unique(names, return_inverse=True)[1]
    # A candidate's error on an output counts as disagreeing with that output's grade.
    fails, used = np.where(np.isnan(verdicts), good[:, None], verdicts == 0), graded[:most]
    chosen = selection.pick(fails[used], good[used], criteria)
    if len(held_out := graded[len(used) :]):
        failed = fails[held_out][:, chosen].any(1)
    else:
        held_out, failed = used, selection.cross_validated(fails[used], good[used], criteria)
    labels, passed = grades[held_out], (~failed).astype(float)
    found = agreement_of([outputs[one] for one in held_out], labels, passed, labels, passed)
    picked = [
        {
            "name": names[one],
            "coverage": share_of(fails[used, one][~good[used]]),
            "false_failure_rate": share_of(fails[used, one][good[used]]),
        }
        for one in chosen
    ]
    if dropped := [name for name in dict.fromkeys(names) if name not in {names[one] for one in chosen}]:
        warnings.append(f"Left out, for failing good outputs: {some_of(dropped, 8)}.")
    if len(used) < WANTED_GRADES:
        warnings.append(f"This rests on {counted(len(used), 'grade')}. {WANTED_GRADES} or more pick better.")
    return chosen, AlignmentReport(
        "use", grades=len(graded), picked_from=len(used), picked=picked, held_out=found, warnings=warnings
    )


def _verdicts_in(labelled: LabelledOutputs) -> Floats:
    if labelled.good is None:
        raise InputError("the labels are on a scale; say from which number they are good, as in --good 3")
    return labelled.good


def _are_enough(good: Floats) -> bool:
    return bool((~np.isnan(good)).sum() >= FEWEST_GRADES and (good == 0).any() and (good == 1).any())


def _import_grades(source: str, given: LabelledOutputs, store: LabelStore) -> list[str]:
    """Store the labels as grades under the current criteria, and return any warnings."""
    if os.path.realpath(source) == os.path.realpath(store.folder):
        return []
    pairs = zip(given.outputs, _verdicts_in(given).tolist(), strict=True)
    grades = {one.key: bool(good) for one, good in pairs if not np.isnan(good)}
    store.import_grades(os.path.realpath(source) if os.path.exists(source) else source, grades)
    standing = store.drift().standing
    corrected = sum(standing.get(key, good) != good for key, good in grades.items())
    return [
        *given.warnings,
        *([f"Later grades stand in place of {corrected:,} in {source}."] if corrected else []),
    ]


def _ask_for_grades(outputs: Sequence[JudgedOutput], store: LabelStore) -> list[str]:
    file, drift = store.folder / TO_GRADE, store.drift()
    if has_unread_grades(file, store):
        return [f"{file} has grades that have not been read. Give it as --labels."]
    waiting = sorted(
        (one for one in outputs if one.key not in drift.standing),
        key=lambda one: one.key not in drift.to_revisit,
    )
    rows = [
        {
            "output_id": one.key,
            "grade": "",
            "request": one.task.request[:_LONGEST_CELL],
            "output": one.text[:_LONGEST_CELL],
        }
        for one in waiting[: max(WANTED_GRADES, len(drift.to_revisit))]
    ]
    if rows:
        write_table(file, rows)
        store.import_grades(os.path.realpath(file), {})
    return []
