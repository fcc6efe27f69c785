"""Makes a run, or brings an existing one up to date."""

import dataclasses
import datetime
import os
import re
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairpass.core.content import content_key, long_integers
from fairpass.engine.intake import Intake, name_of
from fairpass.engine.pool import Pool, Progress, usable_cores
from fairpass.engine.settings import Settings, versions_of
from fairpass.formats.tasks import Source
from fairpass.kinds.common.source import silence_syntax_warnings
from fairpass.sandbox import backends
from fairpass.store import database
from fairpass.store.store import Store

_RUNS = Path("fairpass-runs")


def default_folder(tasks: Source, submissions: Source, settings: Settings) -> Path:
    """The same for the same command, so that it resumes, and another for any other."""
    if not (isinstance(tasks, str | os.PathLike) and isinstance(submissions, str | os.PathLike)):
        return _RUNS / uuid.uuid4().hex[:12]
    paths = [os.path.abspath(source) for source in (tasks, submissions)]
    stems = [re.sub(r"(\.(jsonl?|gz|parquet|toml))+$", "", os.path.basename(path).lower()) for path in paths]
    words = [re.sub(r"[^\w.+]+", "-", stem)[:40] for stem in stems]
    return _RUNS / "-".join([*words, content_key(*paths, repr(settings))[:6]])


def grade_into(
    folder: Path,
    tasks: Source,
    submissions: Source,
    settings: Settings,
    workers: int | None,
    summary_defaults: Mapping[str, Any],
    progress: Progress | None,
) -> None:
    silence_syntax_warnings()
    private = [
        Path(source) for source in (tasks, submissions, folder) if isinstance(source, str | os.PathLike)
    ]
    backend = backends.choose(settings.sandbox, hidden=private)
    settings, versions = dataclasses.replace(settings, sandbox=backend.name), versions_of(backend)
    with long_integers(), database.for_writing(folder) as connection:
        store = Store(connection)
        with store.refilling():
            intake = Intake(store, settings, versions, private)
            intake.add_tasks(tasks)
            intake.add_samples(submissions)
            store.add_facts(
                {
                    "date": datetime.datetime.now().astimezone().isoformat(timespec="seconds"),
                    "sources": {"tasks": _whereabouts(tasks), "submissions": _whereabouts(submissions)},
                    "settings": dataclasses.asdict(settings),
                    "versions": versions,
                    "isolation": backend.isolation(),
                    "warnings": intake.warnings,
                    "summary": summary_defaults,
                }
            )
        Pool(store, settings, backend, progress).grade_all(workers or usable_cores())


def _whereabouts(source: Source) -> str:
    name = name_of(source)
    return os.path.abspath(name) if os.path.exists(name) else name
