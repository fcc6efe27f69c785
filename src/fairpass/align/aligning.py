"""`fairpass judge align`. Each call goes as far as the criteria and the grades so far allow."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairpass.align import candidates as trying
from fairpass.align.agreement import Agreement, agreement_of
from fairpass.align.checking import Labelled, record_of, scores_in
from fairpass.align.hearings import Hearings
from fairpass.align.labels import has_grades_beyond
from fairpass.align.ledger import Ledger, write_table
from fairpass.align.outputs import Output, columns_called
from fairpass.align.probes import Probes
from fairpass.core.errors import InputError
from fairpass.core.text import counted, some_of
from fairpass.formats.rubrics import check_beside, write_check, write_criteria
from fairpass.kinds.judged.criteria import key_of
from fairpass.stats import picking
from fairpass.stats.agreement import share_of
from fairpass.stats.arrays import Floats

RUBRIC, TO_GRADE = "rubric.toml", "to-grade.csv"
WANTED_GRADES, FEWEST_GRADES = 16, 6
_HEADING = "Picked by `fairpass judge align`, which writes this file anew. Grade with --rubric."
_LONGEST_CELL = 30_000


@dataclass(frozen=True)
class Aligned:
    next: str
    """`edit` the criteria, `grade` some outputs, or `use` what was picked."""
    folder: str | None = None
    criteria: Sequence[Mapping[str, str]] = ()
    grades: int = 0
    picked_from: int = 0
    picked: Sequence[Mapping[str, Any]] = ()
    held_out: Agreement | None = None
    drift: Mapping[str, Any] = field(default_factory=dict)
    rubric: str | None = None
    warnings: Sequence[str] = ()


def align_stored(labelled: Labelled, patterns: Sequence[str], most: int | None, seed: int) -> Aligned:
    """Each column is one candidate's verdicts."""
    warnings, names = list(labelled.warnings), columns_called(patterns, labelled.outputs)
    verdicts = scores_in(labelled.outputs, names, warnings)
    if not np.isin(verdicts[~np.isnan(verdicts)], (0, 1)).all():
        raise InputError("each of --scores must hold passes and failures, such as 1 and 0")
    if not _are_enough(good := _verdicts_in(labelled)):
        raise InputError(f"picking needs {FEWEST_GRADES} labels or more, both good and bad")
    return _picked(labelled.outputs, verdicts, good, names, most, seed, warnings)[1]


def align(
    outputs: Sequence[Output], given: Labelled | None, hearings: Hearings, count: int, most: int | None
) -> Aligned:
    ledger, seed = Ledger(hearings.folder), hearings.order.settings.seed
    outputs = list({one.key: one for one in outputs}.values())
    if is_new := not ledger.criteria():
        with trying.drafter(hearings, outputs) as model:
            ledger.set_criteria(model.criteria())
    if given:
        _take_in(given, ledger)
    criteria, drift = ledger.criteria(), ledger.drift()
    good = np.array([drift.standing.get(one.key, np.nan) for one in outputs], float)
    so_far = Aligned(
        "edit",
        str(ledger.folder),
        [{"name": one.name, "description": one.description} for one in criteria],
        int((~np.isnan(good)).sum()),
        drift={
            "version": drift.version,
            "to_revisit": list(drift.to_revisit),
            "regraded": drift.regraded,
            "flipped": drift.flipped,
        },
        warnings=list(given.warnings) if given else [],
    )
    if is_new and not so_far.grades:
        return so_far
    candidates = trying.candidates_for(criteria, count, hearings, outputs)
    verdicts, warnings = trying.verdicts_of(candidates, outputs, hearings), list(so_far.warnings)
    if troubled := [
        one.name for one, column in zip(candidates, verdicts.T, strict=True) if np.isnan(column).any()
    ]:
        warnings.append(
            f"A candidate for {some_of(list(dict.fromkeys(troubled)))} gave errors, which count against it. "
            f"See: fairpass show {ledger.folder / 'candidates'}"
        )
    telling = [outputs[one] for one in picking.most_telling(verdicts == 0, np.random.default_rng(seed))]
    ledger.set_queue([one.key for one in telling])
    _ask_for_grades(telling, drift.standing, ledger)
    if not _are_enough(good):
        return dataclasses.replace(so_far, next="grade", warnings=warnings)
    names = [one.name for one in candidates]
    chosen, found = _picked(outputs, verdicts, good, names, most, seed, warnings)
    picked = [
        {**row, "by": "python" if candidates[one].python else "prompt"}
        for one, row in zip(chosen, found.picked, strict=True)
    ]
    rubric = ledger.folder / RUBRIC
    if chosen and found.held_out:
        write_criteria(members := [candidates[one] for one in chosen], rubric, _HEADING)
        write_check(
            record_of(found.held_out, Probes(), [key_of(members, hearings.order.settings.judge)]),
            check_beside(rubric),
        )
    return dataclasses.replace(
        found,
        next="use" if chosen else "edit",
        folder=so_far.folder,
        criteria=so_far.criteria,
        picked=picked,
        drift=so_far.drift,
        rubric=str(rubric) if chosen else None,
    )


def _picked(
    outputs: Sequence[Output],
    verdicts: Floats,
    grades: Floats,
    names: Sequence[str],
    most: int | None,
    seed: int,
    warnings: list[str],
) -> tuple[list[int], Aligned]:
    """With `most`, only so many grades are used and the rest held out. Or else each is held out in turn."""
    order = picking.most_telling(verdicts == 0, np.random.default_rng(seed))
    graded = np.array([one for one in order if not np.isnan(grades[one])])
    good, criteria = grades == 1, np.unique(names, return_inverse=True)[1]
    # An error counts as the wrong verdict.
    fails, used = np.where(np.isnan(verdicts), good[:, None], verdicts == 0), graded[:most]
    chosen = picking.pick(fails[used], good[used], criteria)
    if len(held_out := graded[len(used) :]):
        failed = fails[held_out][:, chosen].any(1)
    else:
        held_out, failed = used, picking.cross_validated(fails[used], good[used], criteria)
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
    return chosen, Aligned(
        "use", grades=len(graded), picked_from=len(used), picked=picked, held_out=found, warnings=warnings
    )


def _verdicts_in(labelled: Labelled) -> Floats:
    if labelled.good is None:
        raise InputError("the labels are on a scale; say from which number they are good, as in --good 3")
    return labelled.good


def _are_enough(good: Floats) -> bool:
    return bool((~np.isnan(good)).sum() >= FEWEST_GRADES and (good == 0).any() and (good == 1).any())


def _take_in(given: Labelled, ledger: Ledger) -> None:
    """They are grades under the criteria as they are now."""
    pairs = zip(given.outputs, _verdicts_in(given).tolist(), strict=True)
    grades, standing = (
        {one.key: bool(good) for one, good in pairs if not np.isnan(good)},
        ledger.drift().standing,
    )
    ledger.add_grades({key: good for key, good in grades.items() if standing.get(key) != good})


def _ask_for_grades(telling: Sequence[Output], standing: Mapping[str, bool], ledger: Ledger) -> None:
    file, stale = ledger.folder / TO_GRADE, ledger.drift().to_revisit
    waiting = sorted(
        (one for one in telling if one.key not in standing), key=lambda one: one.key not in stale
    )
    if waiting and not has_grades_beyond(file, {*standing, *stale}):
        rows = [
            {
                "output_id": one.key,
                "grade": "",
                "request": one.task.request[:_LONGEST_CELL],
                "output": one.text[:_LONGEST_CELL],
            }
            for one in waiting[: max(WANTED_GRADES, len(stale))]
        ]
        write_table(file, rows)
