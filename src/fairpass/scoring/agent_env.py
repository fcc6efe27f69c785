"""Lays out an agent's workspace as a repository with one commit, and takes the agent's work from it."""

import shlex
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from fairpass.core.errors import BrokenTask
from fairpass.core.limits import MAX_TIMEOUT_SECONDS, Limits
from fairpass.core.sample import Attempt
from fairpass.core.solver import AgentEnv
from fairpass.core.task import Context, Task
from fairpass.core.verdict import Reason
from fairpass.core.workspace import Layout, Workspace
from fairpass.environments.build import FIND_HOST_LIBRARIES
from fairpass.environments.python import sandbox_for
from fairpass.environments.recipe import Recipe
from fairpass.languages.language import Language
from fairpass.languages.toolchain import ToolchainLanguage
from fairpass.sandbox.users import hand_over
from fairpass.sandbox.view import PACKAGES
from fairpass.scoring.limits import limits_of

COMMAND_SECONDS = 120
# In a container root owns the project's folder, and git would refuse to work in it.
TRUSTING_GIT = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"}

AGENT_LIMITS = limits_of(Recipe(source="any"), MAX_TIMEOUT_SECONDS)
_IGNORED = (
    "__pycache__",
    "*.py[co]",
    ".*_cache",
    ".hypothesis",
    "node_modules",
    ".cargo-home",
    "target/debug",
)
_PLAIN_GIT = "export HOME=/nonexistent XDG_CONFIG_HOME=/nonexistent GIT_CONFIG_NOSYSTEM=1"
_FIRST_COMMIT = """
rm -rf .git; git init --quiet --template= .; export GIT_DIR=.git GIT_WORK_TREE=.; mkdir .git/info
git config user.name agent; git config user.email agent@sandbox; git config gc.auto 0
git config core.looseCompression 1
echo '* -text -filter -ident -working-tree-encoding !diff' >.git/info/attributes
printf '%s\\n' {ignored} >.git/info/exclude
git ls-files -z --others --exclude-from=.git/info/exclude | git update-index -z --add --stdin
GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000' git commit --quiet --allow-empty -m start
printf '%s\\n' {litter} >>.git/info/exclude
"""
_DIFFERENCE = """
export GIT_DIR={history} GIT_WORK_TREE=.; cd {folder} || exit
git add --all --ignore-errors; git diff --cached --binary --no-renames HEAD >"$GIT_DIR/patch"
"""
# Use a separate index, so that the agent's index is left unchanged.
_SNAPSHOT = """
cd {folder} && export GIT_INDEX_FILE=/tmp/.snapshot && start=$(git rev-list --max-parents=0 HEAD) || exit
[ -f $GIT_INDEX_FILE ] || cp .git/index $GIT_INDEX_FILE
git add --all --ignore-errors; git diff --cached --binary --no-renames --no-ext-diff --no-color $start
"""
PYTHON_ON_THE_PATH = f"""{FIND_HOST_LIBRARIES}
mkdir -p /tmp/.bin; ln -sf "$FAIRPASS_PYTHON" /tmp/.bin/python; ln -sf "$FAIRPASS_PYTHON" /tmp/.bin/python3"""
VARIABLES = {
    "PATH": "/tmp/.bin:/usr/local/bin:/usr/bin:/bin",
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "PYTHONPATH": PACKAGES,
    **TRUSTING_GIT,
}


class Repository:
    """A git repository with one commit in an agent's workspace, from which its work is read."""

    def __init__(
        self,
        workspace: Workspace,
        folder: str,
        variables: Mapping[str, str],
        ignored: Iterable[str] = (),
        litter: Iterable[str] = (),
    ) -> None:
        """Files that are `ignored` are never tracked. `litter` applies only to new files."""
        self._workspace, self._folder, self._variables = workspace, folder, variables
        script = _FIRST_COMMIT.format(ignored=shlex.join([*_IGNORED, *ignored]), litter=shlex.join(litter))
        process = workspace.run(f"set -e; {_PLAIN_GIT}\n{script}", variables).process
        if process.limit or process.status:
            problem = f"cannot make the agent's repository: {process.limit or process.stdout.strip()[-500:]}"
            raise BrokenTask(problem, Reason.BROKEN_ENVIRONMENT)
        workspace.keep_history()

    @property
    def snapshot(self) -> str:
        return _PLAIN_GIT + _SNAPSHOT.format(folder=shlex.quote(self._folder))

    def difference(self) -> Attempt:
        """Return the patch from the first commit, whatever the agent has since done to `.git`."""
        if not (history := self._workspace.restore_history()):
            return Attempt("", "program")
        script = _DIFFERENCE.format(history=shlex.quote(history), folder=shlex.quote(self._folder))
        self._workspace.run(f"{_PLAIN_GIT}\n{script}", self._variables)
        patch = b"".join(self._workspace.read(f"{history}/patch"))
        return Attempt(patch.decode(errors="surrogateescape"), "program")


def for_an_agent(layout: Layout, context: Context) -> Layout:
    """Return a layout with larger limits. An agent needs more than a submission does."""
    return layout._replace(
        limits=Limits._make(map(max, layout.limits, AGENT_LIMITS)),
        mounts=layout.mounts + context.agent_mounts,
        reporting=False,
    )


@contextmanager
def one_file_env(
    task: Task, context: Context, request: str, name: str, language: Language | None = None
) -> Iterator[AgentEnv]:
    """Open a workspace for an answer of one file, with its language's toolchain on the PATH."""
    with tempfile.TemporaryDirectory(prefix="fairpass-") as scratch:
        tree = Path(scratch, "tree")
        tree.mkdir()
        starter = task.starter.encode(errors="replace")
        (tree / name).write_bytes(starter)
        hand_over(tree)
        layout, setup, variables = (
            Layout(limits_of(task.environment, 0), tree=tree),
            PYTHON_ON_THE_PATH,
            VARIABLES,
        )
        if runtime := sandbox_for(task.environment, context.sandbox).runtime:
            layout, setup = layout._replace(mounts=runtime.mounts), ""
            variables = VARIABLES | {**runtime.variables, "PYTHONPATH": ""}
        layout = for_an_agent(layout, context)
        if isinstance(language, ToolchainLanguage):
            mount, own = language.for_a_shell(context)
            layout = layout.with_mounts(mount)._replace(reserves_memory=True)
            variables = variables | own | {"PATH": f"{own['PATH']}:{variables['PATH']}"}
        with context.sandbox.open(layout) as workspace:
            Repository(workspace, layout.folder, VARIABLES)

            def collect() -> Attempt:
                content = b"".join(workspace.read(f"{layout.folder}/{name}"))
                return Attempt(
                    "" if content == starter else content.decode("utf-8-sig", "replace"), "program"
                )

            instructions = f"{request}\n\nPut your answer in {name}, in {layout.folder}."
            env = AgentEnv(workspace, instructions, setup, variables, COMMAND_SECONDS, collect)
            yield env._replace(snapshot=f"cat {layout.folder}/{name}")
