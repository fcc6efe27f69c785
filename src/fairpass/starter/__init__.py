"""The embedded example tasks, and submissions to them. All were written for this project."""

from pathlib import Path

_FOLDER = Path(__file__).parent

TASKS = {
    "starter": _FOLDER / "tasks",
    "starter/function": _FOLDER / "tasks/function",
    "starter/stdio": _FOLDER / "tasks/stdio",
    "starter/repo": _FOLDER / "tasks/repo",
}
EXAMPLES = _FOLDER / "examples"
