"""Runs a task's reference, and remembers what a slow one showed for later runs on this machine."""

import json
import os
import platform
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fairpass.core.content import content_key
from fairpass.core.errors import BrokenTask
from fairpass.core.task import Calibration, Context, Task
from fairpass.sandbox.cache import cache_folder
from fairpass.solvers import controls

_WORTH_KEEPING_SECONDS = 0.02


def calibrate(task: Task, task_key: str, context: Context) -> Calibration:
    file = cache_folder() / "calibrations" / f"{content_key(task_key, platform.node())}.json"
    if (kept := _read(file)) and task.scorer.still_holds(task, replace(context, calibration=kept)):
        return kept
    calibration = _run_reference(task, context)
    if calibration.get("seconds", 0) >= _WORTH_KEEPING_SECONDS:
        with suppress(OSError):  # A cache that cannot be written costs only time.
            file.parent.mkdir(parents=True, exist_ok=True)
            unfinished = file.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
            unfinished.write_text(json.dumps(calibration))
            unfinished.replace(file)
    return calibration


def _read(file: Path) -> Calibration:
    with suppress(OSError, ValueError):
        return dict(json.loads(file.read_bytes()))
    return {}


def _run_reference(task: Task, context: Context) -> Calibration:
    attempt = controls.reference(task)
    if attempt is None:
        return task.scorer.calibrate_without_reference(task, context)
    reference = task.scorer.extract(task, attempt, repair=True)
    if reference.failure:
        raise BrokenTask(f"the reference cannot be run: {reference.failure.detail}")
    return task.scorer.calibrate(task, reference.code, context)
