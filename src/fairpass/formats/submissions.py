"""Reads what a model wrote, from human-eval's, EvalPlus's or LiveCodeBench's files, or as chat replies."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from fairpass.core.errors import InputError
from fairpass.core.sample import Attempt, Form, Sample
from fairpass.formats import evalplus
from fairpass.formats.record import Record, field_name
from fairpass.formats.records import files_in, given_records, read_records
from fairpass.formats.tasks import Source

_ID_FIELDS = ("task_id", "question_id", "id")
# In order of preference: code that someone has already extracted comes before a raw reply.
_TEXT_FIELDS: dict[str, Form] = {
    "solution": "program",
    "completion": "completion",
    "code_list": "program",
    "code": "program",
    **dict.fromkeys(
        ("reply", "response", "output_list", "all_code", "generation", "output", "content"), "completion"
    ),
}
_CUT_OFF = ("length", "max_tokens", "max_output_tokens")


def read_samples(source: Source, field: str | None, task_ids: Sequence[str]) -> Iterator[Sample]:
    """`task_ids` serve LiveCodeBench's bare lists, which name no task and follow the sorted ids."""
    in_order = iter(sorted(task_ids))
    bare_lists = 0
    for record in _records(source):
        if isinstance(record.value, list):
            bare_lists += 1
            record = Record({"task_id": next(in_order, "?"), "code_list": record.value}, record.where)
        yield from _samples(record, field)
    if bare_lists not in (0, len(task_ids)):
        raise InputError(
            f"the submissions are {bare_lists} lists that name no task, but there are {len(task_ids)} tasks; "
            'write each as {"question_id": ..., "code_list": [...]}'
        )


def _records(source: Source) -> Iterator[Record]:
    if not isinstance(source, str | os.PathLike):
        yield from given_records(source, "submissions")
    elif not os.fspath(source) or not os.path.exists(source):
        raise InputError(f"{os.fspath(source)!r} is not a file, a folder, `reference` or `empty`")
    elif Path(source).is_dir() and _holds_programs(Path(source)):
        yield from evalplus.samples_in_folder(Path(source))
    else:
        for record in read_records(Path(source), "samples"):
            is_results = "eval" in record and not any(name in record for name in _ID_FIELDS)
            yield from evalplus.samples_in_results(record) if is_results else [record]


def _holds_programs(folder: Path) -> bool:
    """EvalPlus leaves its results among the programs, and people leave a script among their data."""
    data = [file for file in files_in(folder) if not file.name.endswith("eval_results.json")]
    return len(files_in(folder, (".py",))) > len(data)


def _samples(record: Record, field: str | None) -> Iterator[Sample]:
    id_field = next((name for name in _ID_FIELDS if name in record), None)
    if id_field is None:
        raise record.error(f"this submission has no `task_id`: {record.describe()}")
    task_id, text_field = record.id(id_field), _text_field(record, field)
    texts, extra = record.get(text_field), record.without(id_field, text_field)
    form = _TEXT_FIELDS.get(text_field, "completion")
    if not isinstance(texts, list):
        texts, shares = [texts], [extra]
    else:
        shares = list(_share_out(extra, len(texts)))
    for text, share in zip(texts, shares, strict=True):
        cut_off = _was_cut_off(Record(share, record.where))
        yield Sample(task_id, Attempt(_text(text, text_field, record), form, cut_off), share)


def _text_field(record: Record, chosen: str | None) -> str:
    present = [name for name in ([field_name(chosen)] if chosen else _TEXT_FIELDS) if name in record.names]
    if not present:
        wanted = f"`{chosen}`" if chosen else "`completion`, `solution` or `reply`"
        raise record.error(f"this submission has no {wanted}: {record.describe()}. Name one with --field.")
    # A reply that the server left null is an empty answer, not a broken file.
    return next((name for name in present if name in record), present[0])


def _text(value: Any, name: str, record: Record) -> str:
    if isinstance(value, Mapping) and "content" in value:  # A chat message.
        value = value["content"]
    if value is not None and not isinstance(value, str):
        raise record.error(f"`{name}` must be text, or a list of texts")
    return value or ""


def _share_out(extra: Mapping[str, Any], samples: int) -> Iterable[dict[str, Any]]:
    """Where a row holds several samples, each takes its own item from any list that is as long."""
    for place in range(samples):
        yield {
            name: value[place : place + 1] if isinstance(value, list) and len(value) == samples else value
            for name, value in extra.items()
        }


def _was_cut_off(extra: Record) -> bool:
    said = extra.get("finish_reason") or extra.get("stop_reason")
    return str(said[0] if said and isinstance(said, list) else said).lower() in _CUT_OFF
