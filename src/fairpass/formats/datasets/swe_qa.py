"""Reads SWE-QA, whose rows hold only a question and its gold answer. The file's name gives the project."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairpass.core.content import content_key
from fairpass.environments import access, git, sources
from fairpass.formats.io.record import Record
from fairpass.formats.io.text_files import read_whole

_COMMITS = "repo_commit.txt"
_CLONES = "datas/repos"
_MOST_CHARACTERS = 1_000_000
_OF_OTHER_SETS = re.compile(r"test|check|input|option|choice")


def recognises(record: Record) -> bool:
    is_a_pair = "question" in record and record.has_place_for("answer")
    return is_a_pair and not any(map(_OF_OTHER_SETS.search, record.names))


def read_task(record: Record) -> dict[str, Any]:
    question, answer = (_text_in(record, name) for name in ("question", "answer"))
    stem = record.file_name.partition(".")[0]
    project, environment = _project_of(stem, record.folder) if record.is_from_a_file else ("", {})
    # The id is the same whether the file is read alone or with its folder.
    own_id = f"{project or stem or 'question'}-{content_key(''.join(question.split()))[:8]}"
    return {
        "id": record.id("id") if "id" in record else own_id,
        "request": question,
        "reference": answer,
        "group": project or stem or None,
        "environment": environment | record.nested("environment", dict, {}),
        "scorer": {"kind": "swe-qa"},
    }


def _text_in(record: Record, name: str) -> str:
    if not (text := record.text(name).replace("\r\n", "\n").strip()):
        raise ValueError(f"`{name}` is empty")
    return text


def _project_of(stem: str, folder: Path) -> tuple[str, dict[str, str]]:
    """Return the project that a file is named after, and its source, from a list beside or above it."""
    here = Path(os.path.abspath(folder))
    for top in (one for one in (here, here.parent) if (one / _COMMITS).is_file()):
        listed = _commits_in(top / _COMMITS)
        # A copy on Hugging Face is named like scikit_learn-00000-of-00001.parquet.
        if names := [name for name in listed if f"-{_plain(name)}-" in f"-{_plain(stem)}-"]:
            name = max(names, key=len)
            address, commit = listed[name]
            return name, {
                "source": _clone_of(top / _CLONES / name, commit, folder) or address,
                "commit": commit,
            }
    return "", {}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower())


def _commits_in(file: Path) -> dict[str, tuple[str, str]]:
    listed = {}
    for number, line in enumerate(read_whole(file, _MOST_CHARACTERS).splitlines(), 1):
        if not (words := re.split(r"[\s,;]+", line.strip(" \t,;")))[0] or words[0].startswith("#"):
            continue
        if len(words) != 2:
            raise ValueError(f"{file}, line {number}: write a repository's URL, and then its commit")
        listed[sources.name_of(words[0])] = (words[0], words[1])
    return listed


def _clone_of(clone: Path, commit: str, task_folder: Path) -> str:
    """Return the clone that the benchmark's own script makes, if it is there and a task may read it."""
    with suppress(ValueError):
        access.require_allowed(str(clone), task_folder)
        if git.is_repository(clone) and not commit.startswith("-") and git.full_name(clone, commit):
            return str(clone)
    return ""
