"""Chooses a back end, and explains one that will not start."""

import compileall
import platform
import sys
from collections.abc import Iterable
from pathlib import Path

from fairpass.core.errors import InputError, SetupError
from fairpass.sandbox.cache import cache_folder
from fairpass.sandbox.launch import Backend
from fairpass.sandbox.view import GUEST_FOLDER

_SETTINGS_THAT_FORBID_NAMESPACES = {
    "kernel.apparmor_restrict_unprivileged_userns": ("1", "0"),
    "kernel.unprivileged_userns_clone": ("0", "1"),
    "user.max_user_namespaces": ("0", "15000"),
}


def choose(name: str, hidden: Iterable[Path] = ()) -> Backend:
    """`hidden` paths stay out of sight even if they lie within a system folder."""
    if name not in ("bubblewrap", "none"):
        raise InputError(f"there is no sandbox called {name!r}; choose bubblewrap or none")
    if sys.platform != "linux":
        raise SetupError(
            "fairpass runs code only on Linux. Use a Linux virtual machine, or WSL 2 on Windows."
        )

    from fairpass.sandbox.bubblewrap import Bubblewrap
    from fairpass.sandbox.install import find_bubblewrap
    from fairpass.sandbox.unconfined import Unconfined

    _compile_guest()
    return Unconfined() if name == "none" else Bubblewrap(find_bubblewrap(), [*hidden, cache_folder()])


def _compile_guest() -> None:
    """A sandbox cannot write bytecode, so with none there every warm interpreter would compile it anew."""
    compileall.compile_dir(GUEST_FOLDER, quiet=2)


def runtime() -> dict[str, str]:
    """What graded code runs on."""
    from importlib.metadata import version

    return {"python": platform.python_version(), "numpy": version("numpy"), "machine": platform.machine()}


def remedy(complaint: str, settings: Path = Path("/proc/sys")) -> str:
    for setting, (forbidding, allowing) in _SETTINGS_THAT_FORBID_NAMESPACES.items():
        file = settings / setting.replace(".", "/")
        if file.exists() and file.read_text().strip() == forbidding:
            return (
                f"This machine forbids user namespaces ({setting} is {forbidding}). "
                f"An administrator can allow them: sudo sysctl -w {setting}={allowing}"
            )
    if "shared libraries" in complaint or "No module named" in complaint or "Permission denied" in complaint:
        return (
            "The sandbox sees only /usr/bin, /usr/lib, Python's own folder and numpy, and under root it runs "
            "as `nobody`. Use a Python that needs no other folder, in files that everyone may read."
        )
    return (
        "Inside Docker, allow namespaces with `--security-opt seccomp=unconfined --security-opt "
        "apparmor=unconfined --security-opt systempaths=unconfined`. "
        "For code that you trust, `--sandbox none` runs with no isolation."
    )
