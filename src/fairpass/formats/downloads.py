"""Well-known benchmarks, each fetched once from its publisher and checked on every use."""

import hashlib
import logging
import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from fairpass.core.errors import InputError
from fairpass.formats.records import read_records
from fairpass.sandbox.cache import cache_folder

log = logging.getLogger("fairpass")


class Published(NamedTuple):
    name: str
    url: str
    sha256: str | None = None
    """Without one, the first download's is recorded, and later ones must match it."""


_GITHUB = "https://raw.githubusercontent.com"
_MBPP = f"{_GITHUB}/google-research/google-research/master/mbpp"
_DATASETS = "https://huggingface.co/datasets"
_LIVECODEBENCH = f"{_DATASETS}/livecodebench/code_generation_lite/resolve/main"
# A release is its own part and all the earlier ones.
_LIVECODEBENCH_PARTS = [
    Published(f"livecodebench-{part}.jsonl", f"{_LIVECODEBENCH}/test{part if part > 1 else ''}.jsonl")
    for part in range(1, 7)
]

BENCHMARKS: dict[str, list[Published]] = {
    "humaneval": [
        Published(
            "HumanEval.jsonl.gz",
            f"{_GITHUB}/openai/human-eval/6d43fb980f9fee3c892a914eda09951f772ad10d/data/HumanEval.jsonl.gz",
            "b796127e635a67f93fb35c04f4cb03cf06f38c8072ee7cee8833d7bee06979ef",
        )
    ],
    "humaneval+": [
        Published(
            "HumanEvalPlus.jsonl.gz",
            f"{_GITHUB}/evalplus/humanevalplus_release/200defce9e3429d28ca215b6dd061c0f7f31c18b"
            "/HumanEvalPlus.jsonl.gz",
            "272720b90ac375502c8ed23cd791c2a93dfb22a911641a494da74a426c09f101",
        )
    ],
    "mbpp": [Published("mbpp.jsonl", f"{_MBPP}/mbpp.jsonl")],
    "mbpp-sanitized": [Published("sanitized-mbpp.json", f"{_MBPP}/sanitized-mbpp.json")],
    "mbpp+": [
        Published(
            "MbppPlus.jsonl.gz",
            f"{_GITHUB}/evalplus/mbppplus_release/dadf43da556a00f7bacd71cb154f2932757d9144/MbppPlus.jsonl.gz",
            "af43697e8791c4c149bdfd6b489d8b5412507551ac20e28a439f650b8225db63",
        )
    ],
    **{f"livecodebench-v{release}": _LIVECODEBENCH_PARTS[:release] for release in range(1, 7)},
    **{
        f"swebench-{name.lower()}": [
            Published(
                f"swebench-{name.lower()}.parquet",
                f"{_DATASETS}/SWE-bench/SWE-bench_{name}/resolve/main/data/test-00000-of-00001.parquet",
            )
        ]
        for name in ("Lite", "Verified")
    },
}


def fetch(file: Published) -> Path:
    path = cache_folder() / "benchmarks" / file.name
    recorded = path.with_name(f"{file.name}.sha256")
    expected = file.sha256 or (recorded.read_text().strip() if recorded.exists() else None)
    if path.exists() and _sha256(path) == expected:
        return path
    mirror = os.environ.get("FAIRPASS_MIRROR")
    url = f"{mirror.rstrip('/')}/{file.name}" if mirror else file.url
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        download = Path(scratch, file.name)
        _download(url, download)
        found = _sha256(download)
        if expected not in (None, found):
            advice = "" if file.sha256 else f" If its publisher has changed it, delete {recorded}."
            raise InputError(f"{url} has the SHA-256 {found}, but {expected} was expected.{advice}")
        _check_readable(download, url)
        recorded.write_text(found + "\n")
        download.replace(path)
    return path


def _download(url: str, path: Path) -> None:
    from http.client import HTTPException
    from urllib.request import urlopen

    log.warning("downloading %s", url)
    try:
        with urlopen(url, timeout=60) as response, path.open("wb") as file:
            shutil.copyfileobj(response, file)
            if file.tell() != int(response.headers.get("Content-Length", file.tell())):
                raise HTTPException("it was cut short")
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise InputError(f"cannot download {url}: {cause}. Fetch it yourself, and give its path.") from None


def _check_readable(path: Path, url: str) -> None:
    """Or the checksum of a proxy's login page would be recorded as the benchmark's."""
    try:
        next(read_records(path, "tasks"))
    except (InputError, StopIteration):
        raise InputError(f"what came from {url} is not a file of tasks") from None


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
