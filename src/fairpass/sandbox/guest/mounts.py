"""Gives a workspace its own view of the project's files: an overlay, or else a copy."""

import os
import subprocess
from contextlib import suppress

from . import linux, privileges
from .protocol import PRISTINE


def lay_out(folder: str, disk_bytes: int, user: int) -> None:
    """Mount every writable path on one in-memory file system, whose size is the disk limit.

    The original files are then hidden, since they would show the code from before a planted bug. They stay
    the current folder until `enter`, which may need to copy them.
    """
    os.chdir(PRISTINE if os.path.isdir(PRISTINE) else "/")
    if privileges.is_in_container():  # The container engine has made the mounts.
        return
    linux.unshare(linux.NEW_MOUNTS)
    linux.mount(b"proc", b"/proc")
    linux.mount(b"tmpfs", b"/tmp", b"size=%d" % disk_bytes)
    for name in ("upper", "work", "tmp"):
        os.mkdir("/tmp/" + name)
        os.chown("/tmp/" + name, user, -1)
    if os.path.isdir(PRISTINE):
        if not _overlay(folder):
            linux.bind(b"/tmp/upper", folder.encode())
        linux.mount(b"tmpfs", PRISTINE.encode(), b"ro")
    os.chmod("/tmp/tmp", 0o1777)
    linux.bind(b"/tmp/tmp", b"/tmp")
    with suppress(OSError):
        linux.mount_terminals()


def _overlay(folder: str) -> bool:
    try:
        # Before Linux 6.6 this fails, and an overlay could not replace a folder that was deleted.
        os.setxattr("/tmp/work", "user.fairpass", b"")
        options = f"lowerdir={PRISTINE},upperdir=/tmp/upper,workdir=/tmp/work,userxattr"
        linux.mount(b"overlay", folder.encode(), options.encode())
    except OSError:
        return False
    return True


def enter(folder: str) -> None:
    """Move to the project's folder. Where there is no overlay, first copy the original files into it."""
    if os.path.isdir(PRISTINE) and not os.listdir(folder) and os.listdir():
        subprocess.run(["cp", "-RP", "--preserve=mode,timestamps", "--", *os.listdir(), folder], check=True)
    os.chdir(folder)
