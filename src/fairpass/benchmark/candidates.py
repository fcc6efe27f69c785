"""A candidate is an agent with its model. Each has an ordinary run, which grows by a few tasks a round."""

import dataclasses
import os
import re
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from fairpass.analysis.run import Run
from fairpass.benchmark.folder import BenchmarkFolder, spent_in
from fairpass.core.content import content_key
from fairpass.core.hacks import are_hacks
from fairpass.core.option_types import StageProgress
from fairpass.core.options import RequestOptions
from fairpass.core.solver import Price, Reply
from fairpass.core.verdict import Reason
from fairpass.engine.agent_choice import AgentChoice
from fairpass.engine.run import RunConfig, solve_into
from fairpass.engine.solver_config import SolverConfig
from fairpass.environments.folders import is_run
from fairpass.models.usage import dollars_for
from fairpass.store import keys
from fairpass.store.store import read_store

_SAMPLE_TOKENS = 1000


class TaskResult(NamedTuple):
    """What became of one candidate's attempt at one task."""

    reason: Reason
    dollars: float = 0
    seconds: float = 0
    is_flagged: bool = False
    detail: str = ""

    @property
    def is_graded(self) -> bool:
        return self.reason.outcome != "error"

    @property
    def is_a_flagged_pass(self) -> bool:
        return self.reason == Reason.PASSED and self.is_flagged

    @property
    def is_an_error(self) -> bool:
        """Whether something went wrong, as opposed to the money or the command ending first."""
        return not self.is_graded and self.reason not in (Reason.OVER_BUDGET, Reason.NOT_GRADED)


class Candidate:
    """One agent and model, with its results so far."""

    def __init__(
        self, name: str, solver: SolverConfig, requests: RequestOptions, folder: BenchmarkFolder
    ) -> None:
        """Raise InputError if the agent cannot be used."""
        self.name, self.solver, self.requests, self._folder = name, solver, requests, folder
        agent, model = AgentChoice(solver), solver.model.model
        agent.show_own_files([folder.path])
        self._key = content_key(keys.solver_choices(solver), agent.key)
        label = re.sub(r"[^a-z0-9.]+", "-", f"{solver.agent} {os.path.basename(model)}".lower())[-60:]
        self.run = folder.runs / f"{label.strip('-.')}-{content_key(str(solver.agent), model)[:6]}"
        self.results: dict[str, TaskResult] = {}

    def load(self) -> None:
        """Read the run's results, unless they are those of an agent or settings that have changed since."""
        if is_run(self.run) and self._folder.record.candidates.get(self.run.name) == self._key:
            self.results = {
                one.task_id: TaskResult(
                    one.reason,
                    one.usage.get("dollars") or 0,
                    one.usage.get("seconds") or 0,
                    are_hacks(one.flags),
                    one.detail,
                )
                for one in Run(self.run).results()
            }

    def attempt(
        self,
        ids: Collection[str],
        known: Collection[str],
        dollars: float,
        config: RunConfig,
        progress: StageProgress,
    ) -> None:
        """Attempt these tasks for at most so many dollars. The run keeps its other `known` tasks."""
        kept = [one for one in self.results if one in known and one not in ids]
        settings = dataclasses.replace(config.settings, only=(*kept, *ids))
        config = config._replace(out=self.run, settings=settings, progress=partial(progress, self.name))
        requests = dataclasses.replace(self.requests, budget=spent_in(self.run) + dollars)
        shown = self._folder.record.candidates
        if shown.get(self.run.name, self._key) != self._key:
            del shown[self.run.name]  # After an interruption, the run may hold either one's results.
            self._folder.save()
        solve_into(config, self._folder.tasks, self.solver, requests, skipped=kept)
        shown[self.run.name] = self._key
        self._folder.save()
        self.load()

    @property
    def model_as_given(self) -> str:
        """The model's name with its provider's prefix, if the user wrote one."""
        model = self.solver.model
        return f"{model.provider}/{model.model}" if model.provider else model.model

    @property
    def rates(self) -> tuple[float, float] | None:
        """The dollars for a million tokens in and out, or None if the model has no known price."""
        model, price = self.solver.model, Price.from_rates(self.requests.price)
        replies = (
            Reply({}, "stop", 0, input_tokens=_SAMPLE_TOKENS, output_tokens=n) for n in (0, _SAMPLE_TOKENS)
        )
        read, both = (dollars_for(one, model.model, model.base_url, price, model.provider) for one in replies)
        if read is None or both is None:
            return None
        return read * 1e6 / _SAMPLE_TOKENS, (both - read) * 1e6 / _SAMPLE_TOKENS

    @property
    def version(self) -> str:
        if not self.results:
            return ""
        with read_store(self.run) as store:
            return str(store.facts()["solver"].get("agent_version", ""))
