"""Runs a task's reference, and remembers what a slow one showed for later runs on this machine."""

import json
import os
import platform
import threading
from contextlib import suppress

from fairpass.core.content import content_key
from fairpass.core.errors import BrokenTask
from fairpass.core.task import Calibration, Context, Task
from fairpass.sandbox.cache import cache_folder
from fairpass.solvers import controls

_WORTH_KEEPING_SECONDS = 0.02


def calibrate(task: Task, task_key: str, context: Context) -> Calibration:
    attempt = controls.reference(task)
    if attempt is None:
        return {}
    file = cache_folder() / "calibrations" / f"{content_key(task_key, platform.node())}.json"
    with suppress(OSError, ValueError):
        return dict(json.loads(file.read_bytes()))

    reference = task.scorer.extract(task, attempt, repair=True)
    if reference.failure:
        raise BrokenTask(f"the reference cannot be run: {reference.failure.detail}")
    calibration = task.scorer.calibrate(task, reference.code, context)
    if calibration["seconds"] >= _WORTH_KEEPING_SECONDS:
        with suppress(OSError):  # A cache that cannot be written costs only time.
            file.parent.mkdir(parents=True, exist_ok=True)
            unfinished = file.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
            unfinished.write_text(json.dumps(calibration))
            unfinished.replace(file)
    return calibration
