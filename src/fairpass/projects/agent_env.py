"""Opens a built project for an agent, with nothing in it that gives the fix away."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from fairpass.core.solver import AgentEnv
from fairpass.core.text import some_of
from fairpass.projects import commands, releases, stand_ins
from fairpass.projects.calibration import StandIn
from fairpass.projects.protection import is_test_file
from fairpass.projects.runner import ProjectRunner
from fairpass.projects.start import apply_setup, as_it_starts
from fairpass.sandbox.layers import Layers
from fairpass.scoring import agent_env
from fairpass.text import diffs

_HOW_IT_IS_CHECKED = (
    "Hidden tests will check your work, and any changes that you make to tests or to their settings will be "
    "ignored."
)
_WITHHELD = (
    " Published releases of this project are withheld from you ({}), so a tool that needs one may not start "
    "here. Try your code without that tool."
)


@contextmanager
def open_agent_env(
    runner: ProjectRunner, request: str, checking: str = _HOW_IT_IS_CHECKED, stand_in: StandIn | None = None
) -> Iterator[AgentEnv]:
    built, withheld = runner.built, [*_revealing_tests(runner), *runner.withheld]
    with Layers() as layers:
        if runner.suite.setup_patch and built.layout.tree:
            built = as_it_starts(runner, withheld, layers)
        copies = releases.that_may_hold_the_fix(built, bool(runner.suite.setup_patch))
        if stand_in == StandIn.NONE_WORKS:
            checking += _WITHHELD.format(some_of([one.path for one in copies]))
        layout = stand_ins.put_in(built.layout, copies, stand_in or StandIn.OWN_CODE, layers)
        layout = agent_env.for_an_agent(layout, runner.context)
        with runner.context.sandbox.open(layout) as workspace:
            if runner.suite.setup_patch and not layout.tree:
                apply_setup(runner, workspace, withheld)
            # Have git ignore the withheld files. They exist when the patch is graded, so a patch that created
            # them would not apply.
            ignored = ["/" + re.sub(r"[][*?\\]", r"\\\g<0>", path) for path in (*withheld, *built.outputs)]
            variables = {
                "PYTHONHASHSEED": str(runner.context.seed),
                **agent_env.TRUSTING_GIT,
                **built.variables,
            }
            repository = agent_env.Repository(
                workspace, layout.folder, variables, ignored, runner.context.agent_litter
            )
            instructions = (
                f"{request.strip()}\n\nDo this by changing the project in {layout.folder}. {checking}"
            )
            seconds = max(agent_env.COMMAND_SECONDS, runner.recipe.timeout)
            env = AgentEnv(
                workspace, instructions, built.setup_with_services, variables, seconds, repository.difference
            )
            yield env._replace(snapshot=repository.snapshot)


def _revealing_tests(runner: ProjectRunner) -> list[str]:
    """Return the test files that would reveal an inserted bug. They serve as the task's hidden tests."""
    files = (
        commands.graded_files(runner.recipe, runner.suite.fail_to_pass) if runner.suite.setup_patch else ()
    )
    # A file from which the setup patch takes some tests, for the test patch to put back, can stay.
    edited = [
        {file.path for file in diffs.parse(one)}
        for one in (runner.suite.setup_patch, runner.suite.test_patch)
    ]
    return sorted(filter(is_test_file, set(files) - set.intersection(*edited)))
