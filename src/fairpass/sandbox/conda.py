"""Installs programs from conda-forge without root. Nothing that is fetched runs while it is installed."""

import datetime
import os
import platform
import re
import shutil
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fairpass.core.urls import redact
from fairpass.sandbox.cache import cache_folder

_OLDEST_GLIBC_OF_AN_IMAGE = "2.28"


class CondaError(Exception):
    """Packages could not be found, fetched or installed."""


def architecture(machine: str | None = None) -> str:
    """Return the usual spelling of an architecture, by default the host's."""
    machine = (machine or platform.machine()).lower()
    return {"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine)


def linux_platform() -> str:
    """Return conda's name for Linux on the host's architecture."""
    return "linux-" + architecture().removeprefix("x86_")


def name_in(spec: str) -> str:
    """Return the package that a spec such as `nodejs=22` names."""
    return re.split(r"[=<>!~ ]", spec)[0]


def installed(folder: Path) -> dict[str, str]:
    """Return the version of each package in a folder."""
    return dict(file.stem.rsplit("-", 2)[:2] for file in folder.glob("conda-meta/*.json"))


def install(
    specs: Sequence[str], folder: Path, seen_at: str | None = None, as_of: datetime.datetime | None = None
) -> None:
    """Install Linux packages into `folder`. Paths inside the installed files refer to `seen_at` instead.

    No package is taken that was published after `as_of`, which is in UTC.
    """
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    downloads = folder.with_name("downloads")
    try:
        # Use a separate thread, since the caller's thread may be running an event loop, as in a notebook.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(lambda: asyncio.run(_install(specs, folder, downloads, seen_at, as_of))).result()
    except Exception as error:  # py-rattler's errors share no base class.
        raise CondaError(redact(str(error).strip().partition("\n")[0])) from None
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
    _match_times_to_bytecode(folder)


def _match_times_to_bytecode(folder: Path) -> None:
    """Give each Python file the time that its packaged bytecode records.

    Packaging changes those times. The folder is read-only, so Python would recompile at every start.
    """
    for compiled in folder.glob("lib/python3.*/**/__pycache__/*.pyc"):
        source = compiled.parent.with_name(compiled.name.partition(".")[0] + ".py")
        with suppress(OSError, struct.error), compiled.open("rb") as file:
            words = struct.unpack("<4x3I", file.read(16))
            written, size = words[:2] if words[0] else words[1:]  # Python 3.7 put a word of flags first.
            if size == source.stat().st_size:  # The installer rewrites paths in a few files.
                os.utime(source, (written, written))


async def _install(
    specs: Sequence[str], folder: Path, downloads: Path, seen_at: str | None, as_of: datetime.datetime | None
) -> None:
    import rattler

    linux = linux_platform()
    machine = (
        rattler.VirtualPackage.detect()
        if sys.platform == "linux"
        else [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
            )
            for name, version in {"__unix": "0", "__linux": "5", "__glibc": _OLDEST_GLIBC_OF_AN_IMAGE}.items()
        ]
    )

    async def solve(index: Path) -> list[rattler.RepoDataRecord]:
        return await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=index),
            platforms=[rattler.Subdir(linux), "noarch"],
            virtual_packages=machine,
            exclude_newer=as_of,
            timestamp_policy="allow-missing",
        )

    cached_index = cache_folder() / "conda-index"
    try:
        records = await solve(cached_index)
    except Exception:  # Retry with a fresh index, in case the cached index is damaged.
        records = await solve(downloads / "index")
        shutil.rmtree(cached_index, ignore_errors=True)
    await rattler.install(
        records,
        folder,
        cache_dir=downloads,
        platform=rattler.Subdir(linux),
        execute_link_scripts=False,
        show_progress=False,
        alternative_target_prefix=seen_at,
    )
