"""Explains why a project's tests do not run, and suggests what to try."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from fairpass.core.errors import BrokenTask, InputError
from fairpass.environments import inference, pypi
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import Recipe
from fairpass.environments.services.service import SERVERS
from fairpass.environments.sources import ProjectSource
from fairpass.languages import syntax
from fairpass.projects.diagnosis import gist, last_line
from fairpass.projects.protection import is_test_file
from fairpass.projects.runner import TestRun
from fairpass.scoring.references import NO_NETWORK

_SHOWN_LINES = 15
_REMEDIES = {
    r"No module named '?(\w+)": "Name the package that provides {} with --package, or give --install SCRIPT.",
    r"unrecognized arguments|fixture '.*' not found|Unknown config option|not found in `markers`": (
        "A pytest plugin may be missing: name it with --package."
    ),
    r"ImproperlyConfigured|KeyError: '[A-Z_]+'": "Set what the tests need with --variable NAME=VALUE.",
    rf"{NO_NETWORK.pattern}|Connection refused": (
        "Tests have no network here. Choose those that need none with --tests PATH."
    ),
    r"SyntaxError": "Try another version with --python.",
}
_LACKS_A_SERVER = re.compile(r"connect|refused|need|requir|running|available|not set", re.IGNORECASE)
_FOR_READERS = re.compile(r"(?:docs?|documentation|examples?|samples?|demos?|bench\w*)/")
_OTHERWISE = "Try --python, --package, --install, --tests or --test-command."
_IN_OTHER_LANGUAGES = "Try --install SCRIPT or --test-command SCRIPT."
FOR_NO_ECOSYSTEM = "Give --test-command SCRIPT, and --install SCRIPT if the tests need a build."


def test_files_in(tree: Path) -> tuple[str, ...]:
    """Return the files that are named like tests. Those among the docs count only if there are no others."""
    files = sorted(str(path.relative_to(tree)) for path in tree.rglob("*.py") if is_test_file(path.name))
    return tuple([file for file in files if not _FOR_READERS.match(file)] or files)


def require_tests(source: ProjectSource, recipe: Recipe, targets: tuple[str, ...]) -> None:
    """Refuse a project that has no code or no Python tests, before minutes go into building it."""
    paths = source.paths()
    has_python = any(path.endswith(".py") for path in paths)
    if not (has_python or any(map(syntax.language_of, paths))):
        raise InputError(f"{recipe.source} has no source file in a language that fairpass reads")
    if has_python and inference.ecosystems_of(recipe, source) == [None]:
        _require_python_tests(source.tree, recipe, targets)


def _require_python_tests(tree: Path, recipe: Recipe, targets: tuple[str, ...]) -> None:
    for target in targets if "pytest" in (recipe.test_command or "pytest") else ():
        if not (tree / target.partition("::")[0]).exists() or os.path.isabs(target):
            raise InputError(f"the project has no {target}; --tests takes a path from its top folder")
    patterns = ("*[Tt]est*/**/*.py", "*[Tt]est*.py")
    if targets or test_files_in(tree) or any(any(tree.rglob(pattern)) for pattern in patterns):
        return
    if recipe.source.startswith(pypi.PREFIX):
        raise InputError(f"{recipe.source} has no tests: many releases leave them out. Use a clone of it.")
    raise InputError(f"{recipe.source} has no file named like tests. Name them with --tests PATH.")


def for_a_build(error: BrokenTask, plan: BuildPlan) -> str:
    headline, _, log = str(error).partition("\n")
    in_python = (
        "Try another version with --python, name what is missing with --package, or give --install SCRIPT."
    )
    remedy = _IN_OTHER_LANGUAGES if plan.ecosystem else in_python
    return _message(f"the project cannot be built on {plan}: {headline}", log, remedy)


def most_telling(complaints: Sequence[str]) -> str:
    """Return the first complaint about the project. That a toolchain is not to be had says less."""
    return min(complaints, key=lambda complaint: "from conda-forge" in complaint.partition("\n")[0])


def for_a_run(run: TestRun, plan: BuildPlan) -> str:
    """Explain a test run in which no test passed."""
    if run.process.limit:
        remedy = "Choose fewer with --tests PATH, or raise --timeout."
        return _message(f"the tests were stopped ({run.process.limit})", run.process.stdout, remedy)
    causes = [*unloaded_files(run).values(), *(gist(test.message) for test in run.results.tests.values())]
    cause = next(filter(None, causes), last_line(run.process.stdout))
    found = ((re.search(sign, cause), remedy) for sign, remedy in _REMEDIES.items())
    otherwise = _IN_OTHER_LANGUAGES if plan.ecosystem else _OTHERWISE
    remedy = next((remedy.format(*match.groups()) for match, remedy in found if match), otherwise)
    return _message(f"no test passes on {plan}: {cause}", run.process.stdout, for_a_service(cause) or remedy)


def for_a_service(message: str) -> str:
    """Return how to get the server that a test's message says it lacks, or an empty string."""
    for kind, server in SERVERS.items():
        if _LACKS_A_SERVER.search(message) and re.search(
            rf"{server.other_names}|\b{server.port}\b", message.lower()
        ):
            return f"For tests that need {server.title}, add --service {kind}, and any --variable they read."
    return ""


def unloaded_files(run: TestRun) -> dict[str, str]:
    return {
        trouble.partition(": ")[0]: last_line(trouble).removeprefix("E   ")
        for trouble in run.results.troubles
    }


def _message(headline: str, log: str, remedy: str) -> str:
    """Join a headline, the end of the log and a remedy, so the result does not look like a fairpass crash."""
    lines = [line for line in log.splitlines() if line.strip() and "Traceback" not in line][-_SHOWN_LINES:]
    return "\n".join([headline, *(f"  | {line[:200]}" for line in lines), remedy])
