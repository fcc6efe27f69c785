"""`fairpass.Grader`, which turns completions into rewards for a trainer."""

import asyncio
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any, Self

from fairpass.core.arguments import GraderArgs
from fairpass.core.errors import FairpassError, InputError, SetupError
from fairpass.core.options import ScoringOptions
from fairpass.core.signatures import method_takes
from fairpass.core.text import counted, printable
from fairpass.core.verdict import Reason
from fairpass.engine.settings import GradingOptions, versions_of
from fairpass.engine.workers.local import usable_cores
from fairpass.engine.workers.pool import FORK_LOCK, new_workers
from fairpass.engine.workers.remote import prepare_process
from fairpass.environments import logins
from fairpass.integrations.packing import BadRow, TaskPacker
from fairpass.integrations.rewards import Completion, Job, Reward, RewardRule, attempts_of, job_for
from fairpass.integrations.rows import Row, RowCache, language_of, trl_rows, verl_row
from fairpass.integrations.sandboxes import Sandboxes
from fairpass.integrations.server.client import ServerClient
from fairpass.integrations.task_index import TaskIndex
from fairpass.sandbox import backends
from fairpass.sandbox.launch import Backend

_LONGEST_CAUSE = 300
_MOST_WARNINGS = 100_000
_SET_ON_THE_SERVER = ("sandbox", "workers", "seed", "pull")

log = logging.getLogger("fairpass")


class Grader:
    """Grades completions in warm sandboxes for as long as it lives, and stores nothing.

    A completion's task is given by its id in `tasks`, or by a row that holds its tests. Threads may share a
    grader. A copy that is pickled or forked starts sandboxes of its own. A reward is 1 for a pass and 0 for a
    failure. With `partial`, the reward is the score. A suspected hack loses `flag_penalty`. The other options
    are those of `fairpass.grade`.
    """

    @method_takes(GraderArgs)
    def __init__(self, args: GraderArgs) -> None:
        """Read the tasks. The sandboxes start when they are first needed."""
        prepare_process()
        self._rule = RewardRule(args.partial, args.flag_penalty, args.error_reward)
        self._workers, options = args.workers, args.shared_with(ScoringOptions)
        # Otherwise the tests after the first failure would count for nothing.
        options["all_tests"] |= args.partial
        settings, versions = GradingOptions(**options), {}
        self._hidden = [Path(args.tasks).absolute()] if isinstance(args.tasks, str | os.PathLike) else []
        self._server = None if args.server is None else ServerClient(args.server, settings)
        if not self._server:
            backend = self._backend(settings)
            settings, versions = replace(settings, sandbox=backend.name), versions_of(backend)
        elif misplaced := [name for name in _SET_ON_THE_SERVER if name in args.changed()]:
            raise InputError(f"with a `server`, give --{misplaced[0]} to `fairpass serve` instead")
        self._packer, self._rows = TaskPacker(settings, versions, args.max_tests), RowCache()
        self._tasks = None if args.tasks is None else TaskIndex(args.tasks, self._packer, self._hidden)
        self._logins, self._has_read_a_row = logins.known(), False
        self._running: Sandboxes | None = None
        self._reported: set[tuple[str, Reason, str]] = set()

    def prompts(self) -> list[dict[str, Any]]:
        """Return a row for each task, with its `task_id` and its `prompt` as chat messages."""
        return [{"task_id": task.id, "prompt": task.full_prompt().messages} for task in self._task_list()]

    def grade(self, task_id: str | int | Row, completion: Completion, language: str = "") -> Reward:
        """Grade one completion, against a task's id or a row. A program may be in any `language`."""
        return self.grade_batch([task_id], [completion], language)[0]

    def grade_batch(
        self, task_ids: Iterable[str | int | Row], completions: Iterable[Completion], language: str = ""
    ) -> list[Reward]:
        """Grade completions on all the workers, and return their rewards in the same order."""
        return self._grade(self._jobs(task_ids, completions, [language]))

    async def grade_batch_async(
        self, task_ids: Iterable[str | int | Row], completions: Iterable[Completion], language: str = ""
    ) -> list[Reward]:
        """Do what `grade_batch` does, without blocking the event loop."""
        if self._tasks:
            jobs = self._jobs(task_ids, completions, [language])
        else:  # Reading a large row takes a while.
            jobs = await asyncio.to_thread(self._jobs, task_ids, completions, [language])
        return self._with_warnings(await (self._server or self._started()).grade_async(jobs, self._rule))

    def trl_reward(self, completions: Sequence[Completion], **columns: Any) -> list[float | None]:
        """Serve as one of TRL's `reward_funcs`. With `tasks`, the dataset needs a `task_id` column."""
        if self._tasks and "task_id" not in columns:
            raise InputError(
                "the dataset needs a `task_id` column; `Grader.prompts()` gives rows that have one"
            )
        rows = trl_rows(len(completions), columns)
        jobs = self._jobs(columns["task_id"] if self._tasks else rows, completions, [*map(language_of, rows)])
        return [one.value for one in self._grade(jobs)]

    def verl_score(
        self,
        data_source: object,
        solution_str: str,
        ground_truth: Any,
        extra_info: Mapping[str, Any] | None = None,
        **others: Any,
    ) -> dict[str, float]:
        """Serve as verl's `custom_reward_function`. With `tasks`, `ground_truth` is an id, and else tests."""
        return self.verl_score_batch([data_source], [solution_str], [ground_truth], [extra_info])[0]

    def verl_score_batch(
        self,
        data_sources: Iterable[object] | None,
        solution_strs: Iterable[str],
        ground_truths: Iterable[Any],
        extra_infos: Iterable[Mapping[str, Any] | None] | None = None,
        **others: Any,
    ) -> list[dict[str, float]]:
        """Do what `verl_score` does, for verl's `batch` reward manager."""
        truths = list(ground_truths)
        columns = [
            [None] * len(truths) if one is None else list(one) for one in (data_sources, truths, extra_infos)
        ]
        if len(set(map(len, columns))) > 1:
            raise InputError("`data_sources`, `ground_truths` and `extra_infos` must be equally long")
        rows = list(map(verl_row, *columns))
        jobs = self._jobs(truths if self._tasks else rows, solution_strs, [*map(language_of, rows)])
        return [
            {  # verl makes an array of each key, so every sample must have every key.
                "score": _value_of(reward),
                "acc": float(reward.outcome == "pass"),
                "flagged": float(bool(reward.flags)),
                "error": float(reward.outcome == "error"),
            }
            for reward in self._grade(jobs)
        ]

    def inspect_scorer(self) -> Any:
        """Return a scorer for an Inspect task whose samples have the tasks' ids."""
        try:
            from inspect_ai.scorer import Score, accuracy, scorer, stderr
        except ImportError:
            raise SetupError("this needs Inspect: pip install inspect-ai") from None

        async def score(state: Any, target: Any) -> Any:
            stop_reason = state.output.stop_reason if state.output.choices else None
            reply = {"content": state.output.completion, "stop_reason": stop_reason}
            (reward,) = await self.grade_batch_async(
                [state.metadata.get("task_id", state.sample_id)], [reply]
            )
            about = {"outcome": reward.outcome, "reason": reward.reason.value, "flags": list(reward.flags)}
            return Score(
                value=_value_of(reward), answer=reward.code, explanation=reward.detail, metadata=about
            )

        def fairpass() -> Any:
            return score

        return scorer(metrics=[accuracy(), stderr()], name="fairpass")(fairpass)()

    def close(self) -> None:
        """End the sandboxes, and any call that is under way. A later call starts new ones."""
        running, self._running = self._running, None
        if running:
            running.pool.close()
        if self._server:
            self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_running": None, "_reported": set()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        prepare_process()
        logins.remember(self._logins)

    def _backend(self, settings: GradingOptions) -> Backend:
        return backends.choose(settings.sandbox, self._hidden, settings.pull)

    def _started(self) -> Sandboxes:
        if (running := self._running) and not running.pool.is_closed:
            return running  # Take no lock, since a waiting fork would block an event loop.
        with FORK_LOCK:
            if not (running := self._running) or running.pool.is_closed:
                settings, count = self._packer.settings, self._workers or usable_cores()
                running = Sandboxes(new_workers(count, self._backend(settings), settings.seed))
                running.pool.tie_to(self)
                self._running = running
            return running

    def _task_list(self) -> TaskIndex:
        if not self._tasks:
            raise InputError("this Grader has no `tasks`, so it needs a row with tests in place of an id")
        return self._tasks

    def _jobs(self, tasks: Iterable[Any], completions: Iterable[object], languages: list[str]) -> list[Job]:
        """Pair tasks with completions. `languages` has an entry for each, or one for all."""
        if not (_is_a_list(tasks) and _is_a_list(completions)):
            raise InputError(
                "a batch is a list of ids and a list of completions; for one of each, use `grade`"
            )
        given, attempts = list(tasks), attempts_of(completions)
        if len(given) != len(attempts):
            raise InputError(
                f"the batch has {counted(len(given), 'id')} but {counted(len(attempts), 'completion')}"
            )
        places = [place for place, one in enumerate(given) if isinstance(one, Mapping)]
        rows = [given[place] for place in places]
        read = dict(zip(places, self._rows.tasks_in(rows, self._packer), strict=True))
        unknown = [one for one in read.values() if isinstance(one, BadRow) and not one.is_in_a_known_format]
        self._has_read_a_row |= len(unknown) < len(read)
        # Otherwise a misnamed column would train a model on nothing.
        if unknown and not self._has_read_a_row:
            raise InputError(unknown[0].problem)
        return [
            job_for(read[place], attempt, language or language_of(one))
            if place in read
            else job_for(self._task_list().find(one), attempt, language)
            for place, (one, attempt, language) in enumerate(zip(given, attempts, cycle(languages)))
        ]

    def _grade(self, jobs: Sequence[Job]) -> list[Reward]:
        return self._with_warnings((self._server or self._started()).grade(jobs, self._rule))

    def _with_warnings(self, rewards: list[Reward]) -> list[Reward]:
        for error in (one for one in rewards if one.outcome == "error"):
            # Rows need not have ids, so their errors are told apart by the cause too.
            about = (error.task_id, error.reason, "" if self._tasks else error.detail[:_LONGEST_CAUSE])
            if about not in self._reported and len(self._reported) < _MOST_WARNINGS:
                self._reported.add(about)
                log.warning("%s", _describe_error(error))
        return rewards


def _is_a_list(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)


def _describe_error(error: Reward) -> str:
    cause = error.detail.strip().partition("\n")[0][:_LONGEST_CAUSE]
    return printable(f"{error.task_id} could not be graded ({error.reason}): {cause}")


def _value_of(reward: Reward) -> float:
    if reward.value is None:
        raise FairpassError(
            f"{_describe_error(reward)}\nLeave the task out, or give the Grader an error_reward."
        )
    return reward.value
