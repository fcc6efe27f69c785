"""Reads rubric files, and keeps the files that record how well a judge agrees with a person."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from fairpass.core.errors import InputError
from fairpass.formats.io.files import format_of, require_file
from fairpass.formats.io.output_files import replace_text
from fairpass.formats.io.record import field_name
from fairpass.formats.io.records import first_record, read_records
from fairpass.formats.io.tables import is_grid, records_in_grid
from fairpass.formats.native import explain
from fairpass.rubrics.criteria import Criteria, Criterion
from fairpass.stats.intervals import Estimate

_CRITERIA = TypeAdapter[tuple[Criterion, ...]](Criteria)


class JudgeCheck(BaseModel):
    """The measurements that `judge check` and `judge align` save for `grade`, `run` and `audit`."""

    format: Literal[1] = 1
    judges: list[str]
    """The key of each rubric, with its model, that was measured."""
    labels: Annotated[int, Field(ge=0)]
    kappa: Estimate | None = None
    coverage: Estimate | None = None
    false_failure_rate: Estimate | None = None
    consistency: Estimate | None = None
    fooled: dict[str, Estimate] = {}
    picked_by: list[str] = []
    """The outputs whose grades chose the rubric, and so cannot test it."""


def read_criteria(file: Path) -> tuple[Criterion, ...]:
    criteria = criteria_in(file)
    if not criteria:
        advice = "; start each with [[criteria]]" if format_of(file) == ".toml" else ""
        raise InputError(f"{file} has no criteria{advice}")
    try:
        return checked_criteria(criteria)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def checked_criteria(given: Sequence[object]) -> tuple[Criterion, ...]:
    try:
        return _CRITERIA.validate_python(given)
    except ValidationError as error:
        raise InputError(explain(error, "criteria")) from None


def criteria_in(file: Path) -> list[Criterion]:
    """Return the criteria in a file, without checking that their names differ."""
    found = []
    require_file(file)
    for record in records_in_grid(file, ["name"]) if is_grid(file) else read_records(file, "criteria"):
        if not isinstance(record.value, dict):
            raise record.error(record.describe())
        if record.get("criteria") == []:
            continue
        try:
            fields = {field_name(name): value for name, value in record.value.items() if value is not None}
            found.append(Criterion.model_validate(fields))
        except ValidationError as error:
            raise record.error(explain(error).replace("``: ", "")) from None
    return found


def check_beside(rubric: Path) -> Path:
    return rubric.with_suffix(".check.json")


def read_check(file: Path) -> JudgeCheck:
    record = first_record(file, "checks")
    try:
        return JudgeCheck.model_validate(record.value)
    except ValidationError as error:
        raise record.error(f"this is not a file from `fairpass judge check`: {explain(error)}") from None


def earlier_check(file: Path, judges: Sequence[str]) -> JudgeCheck:
    """Return the saved check, or a blank check. If it measured another judge, keep only `picked_by`."""
    blank = JudgeCheck(judges=list(judges), labels=0)
    found = read_check(file) if file.is_file() else blank
    return found if found.judges == blank.judges else blank.model_copy(update={"picked_by": found.picked_by})


def write_check(check: JudgeCheck, file: Path) -> None:
    replace_text(file, json.dumps(check.model_dump(), indent=2) + "\n")
