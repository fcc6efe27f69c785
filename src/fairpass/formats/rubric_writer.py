"""Writes rubric files, and edits them so that their comments and layout are kept."""

import re
import uuid
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path

import tomlkit
from tomlkit.container import Container
from tomlkit.items import AoT, Table, Trivia, Whitespace

from fairpass.core.errors import InputError
from fairpass.formats.io.output_files import replace_text
from fairpass.formats.io.record import field_name
from fairpass.formats.io.text_files import read_text
from fairpass.formats.rubrics import criteria_in
from fairpass.rubrics.criteria import Criterion

_REMOVED = uuid.uuid4().hex


def write_criteria(criteria: Sequence[Criterion], file: Path, heading: str) -> None:
    tables = (tomlkit.dumps(_filled(tomlkit.table(), one)) for one in criteria)
    replace_text(file, f"# {heading}\n" + "".join(f"\n[[criteria]]\n{table}" for table in tables))


def update_criteria(criteria: Mapping[int, Criterion], file: Path) -> None:
    """Change a TOML file's criteria to these, by their places in it, and keep its comments and layout."""
    # tomlkit would put a new table on the last line, if that has no end.
    before, document = criteria_in(file), tomlkit.parse(read_text(file, limit=-1).removesuffix("\n") + "\n")
    tables = next((one for name, one in document.items() if field_name(name) == "criteria"), None)
    if not isinstance(tables, AoT) or len(tables) != len(before):
        raise InputError(f"{file} can be edited here only if each criterion starts with [[criteria]]")
    for place in reversed(range(len(before))):
        if place in criteria:
            _filled(tables[place], criteria[place], before[place])
        else:
            tables[place] = _only_what_follows(tables[place])
    for place, one in criteria.items():
        if place >= len(before):
            tables.append(_filled(tomlkit.table(), one))
    replace_text(file, re.sub(rf"(?m)^.*{_REMOVED}.*\n", "", tomlkit.dumps(document)))


def _only_what_follows(table: Table) -> Table:
    """Return a table whose header is marked for removal, with the comments after this one's last field.

    tomlkit counts those as part of the table, though they are usually about the next criterion.
    """
    rest = Table(Container(True), Trivia(), is_aot_element=True)
    rest.comment(_REMOVED)
    ending = takewhile(lambda entry: entry[0] is None, reversed(table.value.body))
    text = "".join(reversed([item.as_string() for _, item in ending]))
    rest.raw_append(None, Whitespace(text.lstrip("\r\n"), fixed=True))
    return rest


def _filled(table: Table, criterion: Criterion, before: Criterion | None = None) -> Table:
    """Write into a table the fields of a criterion that differ from those of `before`."""
    spellings = {field_name(name): name for name in table}
    for name, value in criterion:
        if not value:
            table.pop(spellings.get(name, name), None)
        elif value != getattr(before, name, None):
            is_long = isinstance(value, str) and "\n" in value and "\r" not in value
            table[spellings.get(name, name)] = tomlkit.string(value, multiline=True) if is_long else value
    return table
