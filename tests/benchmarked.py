"""The outcome of a benchmark whose results are written down in advance."""

from pathlib import Path
from types import SimpleNamespace

from support import function_task

from fairpass.benchmark.outcome import outcome_of
from fairpass.benchmark.rounds import Ending
from fairpass.benchmark.standings import standings_of
from fairpass.core.task import Task


def outcome_with(results, runs=(), repository="repo", adjusted=False):
    """`results` has each agent's `TaskResult` for each task. A task's id is also its title."""
    folders = dict(runs)
    solver = SimpleNamespace(agent="shell", model=SimpleNamespace(model="model"))
    candidates = [
        SimpleNamespace(name=name, results=own, run=folders.get(name, ""), solver=solver, version="1.0")
        for name, own in results.items()
    ]
    ids = list(dict.fromkeys(task for own in results.values() for task in own))
    tasks = [Task.model_construct(**function_task(id) | {"request": id, "tags": {}}) for id in ids]
    spent = sum(one.dollars for own in results.values() for one in own.values())
    folder = SimpleNamespace(path=Path("out"), spent=lambda: spent)
    supply = SimpleNamespace(tasks=tasks, warnings={}, flaws={"leak": 1})
    standings = standings_of(results, ids, adjusted)
    return outcome_of(repository, folder, candidates, supply, standings, Ending.BUDGET, 100, adjusted)
