"""Runs a submission in a fresh container, and then the tests in the same container or a separate one."""

import dataclasses
import posixpath
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING

from fairpass.core.errors import BrokenTask
from fairpass.core.limits import ProcessResult
from fairpass.core.task import Context, Task
from fairpass.core.verdict import TIMEOUTS, Reason, Verdict
from fairpass.kinds.harbor import images
from fairpass.kinds.harbor.container import (
    ARTIFACTS,
    REWARDS,
    Container,
    ContainerBroken,
    admitted,
    open_container,
    open_folders,
)
from fairpass.kinds.harbor.inside.files import Entry
from fairpass.kinds.harbor.rewards import Rewards, read_rewards
from fairpass.kinds.harbor.settings import Phase
from fairpass.scoring import blame

if TYPE_CHECKING:
    from fairpass.kinds.harbor.scorer import HarborScorer

NEEDS_SERVERS = "needs_servers"
"""The fact, in a calibration, that the tests need the processes that a submission leaves running."""

_SUBMISSION_SECONDS = 3600
_SHOWN_OUTPUT = 2000
_SHARED = "a pass is less trustworthy, since the tests run in a container that the submission can change"
_NO_ALLOWLIST = "it allows some hosts, and was given no network at all"
_ONE_NETWORK = "it closes the network for one phase, so both were given none"


class HarborTrial:
    """Runs submissions to one task."""

    def __init__(self, scorer: "HarborScorer", task: Task, context: Context) -> None:
        """Build the task's images if they are missing."""
        if scorer.unsupported:
            raise BrokenTask(f"fairpass cannot run a Harbor task {scorer.unsupported}", Reason.UNSUPPORTED)
        if scorer.agent.image is None:
            raise BrokenTask("the task has no image")
        self._scorer, self._task, self._context = scorer, task, context
        self.keeps_processes = bool(context.calibration.get(NEEDS_SERVERS))
        self._image = images.local_image(scorer.agent.image, task.id, context.sandbox)
        own = scorer.verifier.image
        self._for_tests = (
            images.local_image(own, f"{task.id}'s tests", context.sandbox) if own else self._image
        )
        self._output, self._cpu_seconds, self._is_crowded = "", 0.0, False

    @property
    def facts(self) -> dict[str, str]:
        """The images and the isolation that were used."""
        scorer = self._scorer
        networks = {
            f"{name}_network": "public" if self.has_network(phase) else "none"
            for name, phase in (("agent", scorer.agent), ("verifier", scorer.verifier))
        }
        tests = "separate" if scorer.separate else "shared"
        return {"image": self._image.id, "verifier": tests, "verifier_image": self._for_tests.id, **networks}

    def for_the_agent(self) -> AbstractContextManager[Container]:
        return self._open_container(self._image, self._scorer.agent)

    def verdict_on(self, work: str | Container) -> tuple[Verdict, bool]:
        """Return the verdict on a script or an agent's own container, and whether there was a reward."""
        self._output, self._cpu_seconds, self._is_crowded = "", 0.0, False
        try:
            reward, rewards = self._rewards_for(work)
        except ContainerBroken as error:
            is_provisional = self._is_crowded and error.reason in TIMEOUTS
            verdict = Verdict(error.reason, str(error), provisional=is_provisional)
            return self._with_details(verdict, {}), False
        said = (Reason.PASSED, "") if reward >= 1 else (Reason.WRONG_ANSWER, f"the reward is {reward:g}")
        return self._with_details(Verdict(*said, score=min(max(reward, 0), 1)), rewards), True

    def _rewards_for(self, work: str | Container) -> Rewards:
        scorer, limits = self._scorer, self._task.environment
        # `scale_timeout` is false only if the user gave --timeout, which overrides the task's own limit.
        seconds = (self._task.stop.seconds or _SUBMISSION_SECONDS) if limits.scale_timeout else limits.timeout
        with ExitStack() as containers:
            container = containers.enter_context(self.for_the_agent()) if isinstance(work, str) else work
            if isinstance(work, str) and work:  # As in Harbor, the work is graded however the script ends.
                self._note("The submission", container.submit(work, seconds))
            for hook in scorer.collect:
                phase = container.phase.model_copy(update={"user": hook.user})
                container._replace(phase=phase).run(hook.command, hook.seconds)
            if not scorer.separate:
                return self._test(container._replace(phase=scorer.verifier), ())
            roots: dict[str, list[str]] = {ARTIFACTS: []}
            for one in scorer.artifacts:
                roots[posixpath.normpath(posixpath.join(container.folder, one.path))] = list(one.exclude)
            artifacts = admitted(container.artifacts(roots), roots)
            containers.close()
            return self._test(
                containers.enter_context(self._open_container(self._for_tests, scorer.verifier)), artifacts
            )

    def _test(self, container: Container, artifacts: Iterable[Entry]) -> Rewards:
        tests, limits = [file.under("/tests") for file in self._scorer.tests], self._task.environment
        room = [{"path": "/tests", "gone": True}, *open_folders("/tests")] if tests else []
        container.put([*artifacts, *room, *tests, {"path": REWARDS, "gone": True}, *open_folders(REWARDS)])
        if not tests:
            container.workspace.run("chmod +x /tests/test.sh", {})
        process = container.run("/tests/test.sh", limits.timeout)
        self._note("The tests", process)
        if process.limit:
            reason, detail = blame.explain_exit(process, limits)
            raise ContainerBroken(
                reason, f"the tests took over {limits.timeout:g} s" if reason in TIMEOUTS else detail
            )
        return read_rewards(container.workspace)

    def _note(self, what: str, process: ProcessResult) -> None:
        self._cpu_seconds += process.cpu_seconds
        self._is_crowded = process.crowded
        how = process.limit.replace("_", " ") if process.limit else f"status {process.status}"
        self._output += f"{what} ended with {how}.\n{process.stdout[-_SHOWN_OUTPUT:]}".rstrip() + "\n"

    def _with_details(self, verdict: Verdict, rewards: dict[str, float]) -> Verdict:
        scorer = self._scorer
        modes = {scorer.agent.network, scorer.verifier.network}
        notes = [_SHARED] * (not scorer.separate) + [_NO_ALLOWLIST] * ("allowlist" in modes)
        notes += [_ONE_NETWORK] * (not scorer.separate and "public" in modes and len(modes) > 1)
        metrics = {name if name == "reward" else f"reward_{name}": one for name, one in rewards.items()}
        return dataclasses.replace(
            verdict,
            metrics=metrics | {"cpu_seconds": round(self._cpu_seconds, 4)},
            output=self._output,
            notes=tuple(notes),
            environment=self.facts | ({"processes": "kept for the tests"} if self.keeps_processes else {}),
        )

    def _open_container(self, image: images.LocalImage, phase: Phase) -> AbstractContextManager[Container]:
        limits, has_network = self._task.environment, self.has_network(phase)
        return open_container(image, phase, has_network, limits, self._context, self.keeps_processes)

    def has_network(self, phase: Phase) -> bool:
        phases = [phase] if self._scorer.separate else [self._scorer.agent, self._scorer.verifier]
        return all(one.network == "public" for one in phases)
