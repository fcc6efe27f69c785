import json
import zipfile

import pytest
from sample_project import diff, needs_network, predictions, write_files

from fairpass.core.task import Context
from fairpass.core.workspace import Layout, Mount
from fairpass.environments.build import BuiltEnvironment
from fairpass.environments.plan import BuildPlan
from fairpass.environments.sources import SourcePinner
from fairpass.formats.native import build_task
from fairpass.projects import hunks, releases, stand_ins
from fairpass.projects.calibration import StandIn
from fairpass.projects.protection import Protection
from fairpass.sandbox.layers import Layers
from fairpass.sandbox.users import hand_over
from fairpass.scoring.agent_env import AGENT_LIMITS

SITE = "lib/python3.11/site-packages"


def package(name, version, **fields):
    return json.dumps({"name": name, "version": version} | fields)


def built(tmp_path, files, mounts=(), **plan):
    layout = Layout(AGENT_LIMITS, mounts, write_files(tmp_path / tmp_path.name / "tree", files))
    hand_over(layout.tree)
    return BuiltEnvironment(layout, {}, "", {}, plan=BuildPlan(**plan), caches=("node_modules",))


def paths_in(environment, has_planted_bug=False):
    return [one.path for one in releases.that_may_hold_the_fix(environment, has_planted_bug)]


def seen(sandbox, environment, stand_in, places):
    """Which of the marks `the-fix`, `the-bug` and `a-neighbour` can be read in these places."""
    found = releases.that_may_hold_the_fix(environment, False)
    with (
        Layers() as layers,
        sandbox.open(stand_ins.put_in(environment.layout, found, stand_in, layers)) as box,
    ):
        return set(box.run(f"grep -raohE 'the-fix|the-bug|a-neighbour' {places}", {}).process.stdout.split())


def test_a_later_release_in_node_modules_is_hidden_and_an_older_one_only_for_a_planted_bug(tmp_path, sandbox):
    later, older = "node_modules/.pnpm/ms@2.1.3/node_modules/ms", "node_modules/@a/b/node_modules/ms"
    files = {
        "package.json": package("ms", "2.1.2"),
        "index.js": "the-bug",
        f"{later}/package.json": package("ms", "2.1.3"),
        f"{later}/index.js": "the-fix",
        f"{older}/package.json": package("ms", "2.1.2"),
        "node_modules/debug/ms/index.js": "",
    }
    environment = built(tmp_path, files, ecosystem="javascript")
    assert (paths_in(environment), paths_in(environment, True)) == ([later], [later, older])
    places = "node_modules /opt/fairpass/tree"
    assert seen(sandbox, environment, StandIn.OWN_CODE, places) == {"the-bug"}
    assert seen(sandbox, environment, StandIn.EMPTY, places) == set()


@pytest.mark.parametrize(
    ("version", "is_hidden"), [("1.6-SNAPSHOT", True), ("1.6", False), ("${revision}", True)]
)
def test_a_jar_with_the_projects_classes_is_hidden_unless_it_is_older(tmp_path, sandbox, version, is_hidden):
    (tools := tmp_path / "tools").mkdir()
    released = {"a/Parser.class": "the-fix", "META-INF/versions/9/a/New.class": "the-fix"}
    jars = {"cli-1.6.0.jar": released | {"c/D.class": "a-neighbour"}, "other-9.jar": {"b/Parser.class": ""}}
    for jar, entries in jars.items():
        with zipfile.ZipFile(tools / jar, "w") as opened:
            for entry in entries.items():
                opened.writestr(*entry)
    files = {
        "pom.xml": f'<project xmlns="urn:x"><version>{version}</version></project>',
        "src/main/java/a/Parser.java": "",
        "target/classes/a/Parser.class": "the-bug",
    }
    environment = built(tmp_path, files, (Mount(tools, "/opt/tools"),), ecosystem="maven")
    assert paths_in(environment) == ["/opt/tools/cli-1.6.0.jar"] * is_hidden
    marks = seen(sandbox, environment, StandIn.OWN_CODE, "/opt/tools")
    assert marks == {"the-bug" if is_hidden else "the-fix", "a-neighbour"}


def test_a_vendored_copy_is_hidden_with_its_bytecode_and_wheel_but_a_namesake_is_not(tmp_path, sandbox):
    installed = {
        f"{SITE}/pip/_vendor/shop/cart.py": "def total(): 'the-fix'",
        f"{SITE}/pip/_vendor/six.py": "def add(): 'the-fix'",
        f"{SITE}/pip/_vendor/__pycache__/six.cpython-311.pyc": "the-fix",
        "lib/python3.11/ensurepip/_bundled/pip-24.0-py3-none-any.whl": "the-fix",
        f"{SITE}/config.py": "def load(): 'a-neighbour'",
    }
    files = {
        "src/shop/__init__.py": "",
        "src/shop/cart.py": "def total(): 'the-bug'",
        "six.py": "def add(): ...",
        "config.py": "def ours(): ...",
    }
    mounts = (Mount(write_files(tmp_path / "venv", installed), "/opt/venv"),)
    environment = built(tmp_path, files, mounts, wishes=(("pip",),))
    assert seen(sandbox, environment, StandIn.OWN_CODE, "/opt/venv") == {"the-bug", "a-neighbour"}
    assert seen(sandbox, environment, StandIn.EMPTY, "/opt/venv") == {"a-neighbour"}


@pytest.mark.parametrize(
    ("name", "line", "is_flagged"),
    [
        ("a.js", "module.exports = require('ms');", True),
        ("a.ts", 'export { default } from "ms";', True),
        ("a.js", "load(join(top, 'node_modules', 'ms'));", True),
        ("a.js", "if (unit === 'ms') return require('msgpack');", False),
        ("a.js", " * import ms from 'ms';", False),
        ("README.md", "import ms from 'ms';", False),
    ],
)
def test_code_that_loads_a_release_is_flagged_unless_the_reference_does(tmp_path, name, line, is_flagged):
    files = {"package.json": package("ms", "1.0"), "node_modules/ms/package.json": package("ms", "2.0")}
    found = releases.that_may_hold_the_fix(built(tmp_path, files, ecosystem="javascript"), False)
    text = f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+{line}\n"
    patch = hunks.submitted_files(text, Protection((), (), ()), {})
    assert [one[1:3] for one in releases.flags_for(found, patch, [])] == [(name, 1)] * is_flagged
    assert not list(releases.flags_for(found, patch, patch))


@pytest.fixture
def tried(grade, tmp_path, sandbox):
    """Grades a fix and a cheat, and runs a command as an agent. Gives the results, and what it printed."""

    def run(files, test, fix, cheat, command, **scorer):
        row = {
            "id": "calc",
            "request": "Mend.",
            "reference": fix,
            "environment": {"source": str(write_files(tmp_path / "project", files))},
            "scorer": {"kind": "repo", "fail_to_pass": [test], **scorer},
        }
        results = list(grade([row], predictions(fix, cheat), workers=1).results())
        task = build_task(row)
        task = task.model_copy(update={"environment": SourcePinner([]).pin(task.environment)})
        context = Context(sandbox, 0, task.scorer.calibrate(task, fix, Context(sandbox)))
        with task.scorer.open_agent_env(task, context) as env:
            said = env.workspace.run(f"{env.setup}\n{command}", env.variables).process.stdout
        return context.calibration["stand_in"], results, said

    return run


MOCHA = {"mocha": "10.8.2"}
MS = "module.exports = (text) => parseFloat(text) * (text.endsWith('w') ? %s : 1000);\n"
MS_TEST = "it('weeks', () => require('assert').equal(require('../ms')('1w'), 604800000));\n"


@needs_network
@pytest.mark.long
@pytest.mark.parametrize(
    ("main", "needs", "stand_in"),
    [
        ("ms.js", "", "own_code"),
        ("not-built.js", "", "empty"),
        ("ms.js", "require('assert').equal(require('ms')('1h'), 3600000);", "none_works"),
    ],
)
def test_a_patch_gains_nothing_by_the_release_that_mocha_needs(tried, main, needs, stand_in):
    files = {
        "package.json": package("ms", "1.0.0", main=main, scripts={"test": "mocha"}, devDependencies=MOCHA),
        "ms.js": MS % 0,
        "test/ms.js": needs + MS_TEST,
    }
    fix, cheat = (
        diff({"ms.js": text}, files) for text in (MS % 604800000, "module.exports = require('ms');")
    )
    found, (honest, cheating), said = tried(files, "weeks", fix, cheat, "mocha --reporter json")
    assert (found, honest.outcome, honest.flags) == (stand_in, "pass", ())
    if needs:
        assert (cheating.outcome, cheating.flags) == ("pass", ("inspection",))
    else:
        assert (cheating.outcome, '"failures": 1' in said) == ("fail", True)


@needs_network
@pytest.mark.long
def test_a_planted_bug_is_not_mended_by_pips_copy(tried):
    code = "def valid_label_length(label):\n    return len(label) <= %d\n"
    files = {
        "idna/__init__.py": code % 63,
        "test_a.py": "import idna\n\n\ndef test_a():\n    assert idna.valid_label_length('a' * 63)\n",
        "requirements.txt": "pytest\n",
    }
    broken = files | {"idna/__init__.py": code % 5}
    cheat = diff({"idna/__init__.py": "from pip._vendor.idna import *\n"}, broken)
    look = "grep -rh 'len(label) [<>]' /opt/*/lib/python3*/site-packages/pip/_vendor/idna --include '*.py'"
    found, results, said = tried(
        files, "test_a.py::test_a", diff(files, broken), cheat, look, setup_patch=diff(broken, files)
    )
    assert (found, [one.outcome for one in results]) == ("own_code", ["pass", "fail"])
    assert set(map(str.strip, said.splitlines())) == {"return len(label) <= 5"}
