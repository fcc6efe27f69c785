"""The embedded example tasks, and submissions to them. All were written for this project."""

from pathlib import Path

_FOLDER = Path(__file__).parent

TASKS = {
    "starter": _FOLDER / "tasks",
    "starter/function": _FOLDER / "tasks/function",
    "starter/stdio": _FOLDER / "tasks/stdio",
    "starter/repo": _FOLDER / "tasks/repo",
    "starter/judged": _FOLDER / "tasks/judged",
    "starter/question": _FOLDER / "tasks/question",
    "starter/cachetools": _FOLDER / "cachetools.toml",
}
EXAMPLES = _FOLDER / "examples"
