"""The options that `grade` and `run` share, as a caller gives them and as the engine takes them."""

import datetime
import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import SupportsIndex, TypedDict

from fairpass.core.errors import InputError
from fairpass.core.solving import Price
from fairpass.engine.pool import Progress, usable_cores
from fairpass.engine.run import Order
from fairpass.engine.settings import Settings
from fairpass.formats.dates import parse_date

MAX_WORKERS = 1024


class Options(TypedDict, total=False):
    out: str | os.PathLike[str] | None
    workers: int | None
    k: Iterable[int] | None
    similarity: bool
    only: Iterable[str] | None
    since: datetime.date | str | None
    until: datetime.date | str | None
    timeout: float | None
    memory_mb: int | None
    base_only: bool
    all_tests: bool
    skip_missing: bool
    repair: bool
    seed: int
    images: bool
    sandbox: str | None
    progress: Progress | None


def order_from(options: Options, field: str | None = None, deadline: float | None = None) -> Order:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"there is no option called {min(unknown)!r}")
    settings = Settings(
        only=_ids(options.get("only")),
        since=checked_day(options.get("since")),
        until=checked_day(options.get("until")),
        field=field,
        timeout=options.get("timeout"),
        memory_mb=options.get("memory_mb"),
        base_only=options.get("base_only", False),
        all_tests=options.get("all_tests", False),
        skip_missing=options.get("skip_missing", False),
        repair=options.get("repair", True),
        seed=options.get("seed", 0),
        images=options.get("images", True),
        sandbox=options.get("sandbox"),
    )
    out, workers = options.get("out"), checked_workers(options.get("workers"))
    if out == "":
        raise InputError("--out is empty")
    summary_defaults = {
        "k": sizes(options.get("k")),
        "similarity": options.get("similarity", False),
        "deadline": checked_deadline(deadline),
    }
    folder = None if out is None else Path(out)
    return Order(folder, settings, workers, summary_defaults, options.get("progress"))


def sizes(k: Iterable[int] | None) -> list[int]:
    given = list(k) if isinstance(k, Iterable) else [] if k is None else [k]
    if not all(isinstance(size, SupportsIndex) and size >= 1 for size in given):
        raise InputError("each k must be a whole number, 1 or more")
    return sorted(set(map(int, given)))


def checked_deadline(seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise InputError("the deadline must be more than 0 seconds")
    return seconds


def checked_price(rates: Sequence[float] | None) -> Price | None:
    if rates is None:
        return None
    if len(rates) not in (2, 3) or not all(0 <= rate < math.inf for rate in rates):
        raise InputError("--price is the dollars for a million tokens: INPUT,OUTPUT or INPUT,OUTPUT,CACHED")
    return Price(rates[0], rates[1], rates[2] if len(rates) == 3 else rates[0])


def checked_workers(workers: int | None) -> int:
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"the number of workers must be from 1 to {MAX_WORKERS}")
    return workers or usable_cores()


def _ids(only: Iterable[str] | None) -> tuple[str, ...]:
    ids = (only,) if isinstance(only, str) else tuple(map(str, () if only is None else only))
    if only is not None and not ids:
        raise InputError("--only names no task")
    return ids


def checked_day(written: datetime.date | str | None) -> datetime.date | None:
    try:
        return None if written is None else parse_date(written)
    except ValueError as error:
        raise InputError(str(error)) from None
