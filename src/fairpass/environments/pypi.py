"""Downloads and unpacks a source release, without running any of it."""

import datetime
import hashlib
import os
import re
import shutil
from html.parser import HTMLParser
from http.client import HTTPException
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin
from urllib.request import urlopen

from packaging.utils import canonicalize_name, canonicalize_version

from fairpass.core.errors import BrokenTask
from fairpass.core.verdict import Reason
from fairpass.environments import archives

PREFIX = "pypi:"

_RELEASE = re.compile(rf"{PREFIX} *([\w.-]+) *== *([\w.!+-]+)")
_ARCHIVE = re.compile(r"(.+?)-(\d.*)\.(?:tar\.gz|tar\.bz2|tgz|zip)")
_SECONDS = 120


def index_url() -> str:
    names = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")
    return next(filter(None, map(os.environ.get, names)), "https://pypi.org/simple")


def unpack(source: str, tree: Path) -> datetime.date | None:
    """Returns the day on which the release was made."""
    release = _RELEASE.fullmatch(source)
    if not release:
        raise BrokenTask(f"write the source as pypi:name==version, not {source}", Reason.BROKEN_ENVIRONMENT)
    archive, unpacked = tree.with_name("archive"), tree.with_name("unpacked")
    try:
        _download(_find(*release.groups()), archive)
        newest = archives.unpack(archive, unpacked)
    except (OSError, HTTPException, *archives.ERRORS) as error:
        cause = getattr(error, "reason", error)
        raise BrokenTask(f"cannot fetch {source}: {cause}", Reason.BROKEN_ENVIRONMENT) from None
    archive.unlink()
    only, *others = unpacked.iterdir()
    (unpacked if others or only.is_symlink() or not only.is_dir() else only).rename(tree)
    shutil.rmtree(unpacked, ignore_errors=True)
    # Some tools give every file one fixed date, so that the archive is the same each time.
    return newest if newest.year > 2000 and newest != datetime.date(2020, 2, 2) else None


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found += [value for name, value in attrs if (tag, name) == ("a", "href") and value]


def _find(name: str, version: str) -> str:
    links = _Links()
    with urlopen(f"{index_url().rstrip('/')}/{canonicalize_name(name)}/", timeout=_SECONDS) as page:
        links.feed(page.read().decode(errors="replace"))
    for link in links.found:
        file = _ARCHIVE.fullmatch(unquote(urldefrag(link).url.partition("?")[0].rpartition("/")[2]))
        if file and canonicalize_version(file[2]) == canonicalize_version(version):
            return str(urljoin(page.url, link))
    raise ValueError("the index has no source release of that version")


def _download(link: str, archive: Path) -> None:
    url, fragment = urldefrag(link)
    with urlopen(url, timeout=_SECONDS) as response, archive.open("w+b") as file:
        shutil.copyfileobj(response, file)
        file.seek(0)
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if fragment.startswith("sha256=") and fragment != f"sha256={found}":
        raise ValueError("its checksum is not the one that the index gives")
