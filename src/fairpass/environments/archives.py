"""Unpacks a release's tar or zip file, which may name any path at all."""

import datetime
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

MAX_UNPACKED_BYTES = 4 << 30

ERRORS = (ValueError, KeyError, OverflowError, EOFError, tarfile.TarError, zipfile.BadZipFile)


def unpack(archive: Path, folder: Path) -> datetime.date:
    """Returns the date of its newest file."""
    folder.mkdir()
    if not tarfile.is_tarfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            _check_size([member.file_size for member in zipped.infolist()])
            zipped.extractall(folder)
            return datetime.date(*max(member.date_time for member in zipped.infolist())[:3])
    with tarfile.open(archive) as tar:
        _check_size([member.size for member in tar])
        # Not `extractall`, which has no safe mode before Python 3.11.4, and so none on Debian 12.
        for member in tar:
            _extract(tar, member, folder.resolve())
        return datetime.datetime.fromtimestamp(max(member.mtime for member in tar), datetime.UTC).date()


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    path = Path(os.path.realpath(folder / member.name))
    if not path.is_relative_to(folder):
        raise ValueError(f"it has a file outside its own folder: {member.name}")
    (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
    if member.issym():
        path.symlink_to(member.linkname)
    elif (member.isfile() or member.islnk()) and (content := tar.extractfile(member)):
        with content, path.open("wb") as file:
            shutil.copyfileobj(content, file)
        path.chmod(0o755 if member.mode & 0o100 else 0o644)
        os.utime(path, (member.mtime, member.mtime))


def _check_size(sizes: list[int]) -> None:
    if not sizes or sum(sizes) > MAX_UNPACKED_BYTES:
        raise ValueError(f"it is empty, or unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB")
