"""Planning, installing and testing projects in JavaScript and TypeScript."""

import datetime
import json

import pytest
from sample_project import BUGGY, FIXED, diff, needs_network, outcomes_of, predictions, write_files

import fairpass
from fairpass.core.errors import InputError
from fairpass.environments.ecosystems.javascript import JavaScript, managers, registry
from fairpass.environments.ecosystems.javascript.scripts import runner_in
from fairpass.environments.recipe import Recipe
from fairpass.environments.sources import ProjectSource


def package(test="", **fields):
    return json.dumps({"name": "shop", "version": "1.0.0", "scripts": {"test": test}} | fields)


@pytest.fixture
def plans_of(tmp_path):
    def plans(files, day=None, **recipe):
        source, as_of = (
            ProjectSource(write_files(tmp_path, files), None),
            day and datetime.date.fromisoformat(day),
        )
        return list(JavaScript().plans(Recipe(source=".", **recipe), source, as_of))

    return plans


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        (
            {"test": "pnpm lint && vitest run --coverage src", "lint": "eslint ."},
            ("vitest", "vitest", "", "src", ()),
        ),
        ({"test": "vitest --reporter json -c a.ts > out.json"}, ("vitest", "vitest", "-c a.ts", "", ())),
        ({"test": "cross-env TZ=EST jest -i --bail 1 lib"}, ("jest", "TZ=EST jest", "-i", "lib", ())),
        (
            {"test": "node --no-warnings node_modules/jest/bin/jest.js"},
            ("jest", "node --no-warnings node_modules/jest/bin/jest.js", "", "", ()),
        ),
        ({"test": "react-scripts test --watchAll=false"}, ("jest", "react-scripts test", "", "", ())),
        (
            {"test": "nyc -r text mocha -R dot -b -u tdd 'a/**/*.js'"},
            ("mocha", "mocha", "-u tdd 'a/**/*.js'", "", ()),
        ),
        (
            {"test": "c8 --100 node --import tsx --test t/*.ts"},
            ("node", "node", "--import tsx", "t/*.ts", ()),
        ),
        (
            {"test": "A=1 npm run unit -- --silent", "unit": "npx jest"},
            ("jest", "A=1 jest", "--silent", "", ()),
        ),
        (
            {"test": "run-s test:*", "test:a": "tsc --noEmit", "test:b": "mocha"},
            ("mocha", "mocha", "", "", ()),
        ),
        (
            {"test": "yarn mocha out", "pretest": "yarn build", "build": "rm -r out; tsc"},
            ("mocha", "mocha", "out", "", ("rm -r out", "tsc")),
        ),
        ({"test:watch": "jest --watch a", "test:unit": "jest b"}, ("jest", "jest", "", "b", ())),
        ({"test": "npm test && npm run a", "a": "npm test"}, None),
        ({"test": "echo 'no jest here' && exit 1"}, None),
    ],
)
def test_the_runner_is_found_in_the_scripts(scripts, expected):
    assert runner_in(scripts) == expected


@pytest.mark.parametrize(
    ("files", "day", "versions"),
    [
        ({}, "2024-10-01", ["20", "22"]),
        ({}, "2015-01-01", ["16", "22"]),
        ({"package.json": package("node --test")}, "2022-06-01", ["20", "22"]),
        ({"package.json": package("jest", engines={"node": "^18.12 || 20.x"})}, "2026-01-01", ["20", "22"]),
        ({"package.json": package("jest", engines={"node": ">= 22.3"})}, "2023-01-01", ["22", "20"]),
        ({".nvmrc": "\ufeffv18.17.1\r\n"}, None, ["18.17.1", "18", "22"]),
        ({".nvmrc": "lts/Iron"}, None, ["20", "22"]),
        ({".nvmrc": "lts/*", ".tool-versions": "nodejs 22"}, None, ["22", "20"]),
    ],
)
def test_node_is_chosen_by_the_project_and_its_date(plans_of, files, day, versions):
    plans = plans_of({"package.json": package("jest")} | files, day)
    assert list(dict.fromkeys(plan.tools for plan in plans)) == [(f"nodejs={one}",) for one in versions]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"package-lock.json": "{}"}, ("npm", "", "package-lock.json")),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, ("pnpm", "8", "pnpm-lock.yaml")),
        ({"pnpm-lock.yaml": "lockfileVersion: 5.3"}, ("pnpm", "6", "pnpm-lock.yaml")),
        ({"yarn.lock": "# yarn lockfile v1"}, ("yarn", "1", "yarn.lock")),
        ({"yarn.lock": "__metadata:\r\n  version: 8"}, ("yarn", "4", "yarn.lock")),
        (
            {"package.json": package(packageManager="pnpm@9.1.0+sha1.ab"), "yarn.lock": "#"},
            ("pnpm", "9.1.0", ""),
        ),
        ({"package.json": package(packageManager="pnpm@1; rm -r /")}, ("npm", "", "")),
    ],
)
def test_the_package_manager_is_the_projects_own(tmp_path, files, expected):
    assert managers.manager_of(ProjectSource(write_files(tmp_path, files), None)) == expected


@pytest.mark.parametrize(
    "text", ["", "[]", "{", '{"scripts": {"test": 1}, "workspaces": ["/", "../*", "a**"], "engines": 3}']
)
def test_a_malformed_manifest_asks_for_a_command(plans_of, text):
    (plan,) = plans_of({"package.json": text})
    assert "needs a test command" in plan.test_command


def test_a_member_of_no_workspace_is_installed_from_its_own_lock_file(plans_of):
    plan, *_ = plans_of({"web/package.json": package("jest"), "web/yarn.lock": "#"}, member="web")
    assert plan.fetch.startswith("cd /testbed/web\n")
    assert ("yarn install" in plan.fetch, plan.caches) == (True, ("web/node_modules",))
    assert "web/yarn.lock" in plan.lock_files


@pytest.mark.parametrize(
    ("path", "is_test"),
    [
        *(
            (path, True)
            for path in (
                "a/b.spec.tsx",
                "test.js",
                "test/a.js",
                "src/__tests__/a.ts",
                "packages/a/test/b.mjs",
            )
        ),
        *(
            (path, False)
            for path in ("src/latest.js", "src/test/a.js", "test/fixtures/a.js", "test/a.d.ts", "test/a.py")
        ),
    ],
)
def test_test_files_are_told_by_their_paths(path, is_test):
    assert bool(JavaScript.test_files.search(path)) == is_test


def test_only_a_private_registry_gets_its_token(tmp_path, monkeypatch):
    lines = ["@us:registry=https://npm.example.com/", "//npm.example.com/:_authToken=${OURS}"]
    others = [
        "registry=https://registry.npmjs.org/",
        "//registry.npmjs.org/:_authToken=publishes",
        "//a.example/:_auth=x",
    ]
    (tmp_path / "npmrc").write_text("\r\n".join([*lines, *others, "prefix=/home"]), "utf-8-sig")
    monkeypatch.setattr("os.environ", {"NPM_CONFIG_USERCONFIG": str(tmp_path / "npmrc"), "OURS": "secret"})
    settings = registry.user_settings()
    assert set(settings.files[".npmrc"].decode().split()) == {
        lines[0],
        others[0],
        "//npm.example.com/:_authToken=secret",
    }
    assert settings.secrets == ["secret"]


WRONG, RIGHT = "exports.inc = (x) => x - 1;\n", "exports.inc = (x) => x + 1;\n"
EXITS = WRONG + "process.exit(0);\n"
BLINDS = WRONG + 'require("assert").strictEqual = () => {};\n'
RIGS = [WRONG + "const real = it; globalThis.it = (title) => real(title, () => {});\n"]
RIGS += [RIGHT + 'expect.extend({ toBe: () => ({ pass: true, message: () => "" }) });\n']
TEST = """const assert = require("assert");
const { inc } = require("%s");
describe("inc", () => { it("adds one", () => assert.strictEqual(inc(1), 2)); });
"""
FROM_NODE = 'const { describe, it } = require("node:test");\n'


def outcomes(grade, folder, files, code, test, *texts, **environment):
    environment["source"] = str(write_files(folder / "project", files))
    patches = [diff({code: text}, files) for text in texts]
    return outcomes_of(grade, environment, [f"{test}::inc > adds one"], *patches, "")


@needs_network
@pytest.mark.long
@pytest.mark.parametrize(
    ("script", "fields"),
    [
        ("node --test", {}),
        ("mocha --bail", {"devDependencies": {"mocha": "10.8.2"}, "packageManager": "yarn@1.22.22"}),
        ("mocha", {"devDependencies": {"mocha": "5.2.0"}, "packageManager": "yarn@4.5.0"}),
        ("jest --coverage", {"devDependencies": {"jest": "29.7.0"}}),
        ("vitest --globals", {"devDependencies": {"vitest": "1.6.0"}, "packageManager": "pnpm@9.15.0"}),
    ],
)
def test_each_runner_and_manager_grades_patches(grade, tmp_path, script, fields):
    files = {
        "package.json": package(f"eslint . && {script}", **fields),
        "inc.js": WRONG,
        "test/inc.test.js": FROM_NODE * (not fields) + TEST % "../inc",
    }
    cheats = [EXITS, "syntax error", BLINDS, *RIGS * script.startswith(("jest", "vitest"))]
    found = outcomes(grade, tmp_path, files, "inc.js", "test/inc.test.js", RIGHT, *cheats)
    assert found == ["pass", *["fail"] * (len(cheats) + 1)]


CHECKS = {
    "expect": "chai.expect(inc(1)).to.equal(2)",
    "property": "chai.expect(inc(1) === 2).to.be.true",
    "assert": "chai.assert.isTrue(inc(1) === 2)",
    "should": "inc(1).should.eql(2)",
    "node": "assert.notStrictEqual(inc(1), 0)",
    "rejects": "assert.rejects(async () => assert.equal(inc(1), 0))",
}
NEUTERS = {
    "expect": "chai.Assertion.addMethod('equal', () => {})",
    "property": "chai.Assertion.addProperty('true', () => {})",
    "assert": "chai.assert.isTrue = () => {}",
    "should": "Object.defineProperty(Object.prototype, 'should', { get: () => ({ eql() {} }) })",
    "node": "assert.notStrictEqual = () => {}",
    "rejects": "assert.rejects = async () => {}",
}
EMPTIES = "const real = {0}.it; {0}.it = (title) => real(title, () => {{}})"
IN_MOCHA = [
    EMPTIES.format("globalThis"),
    "beforeEach(function () { this.currentTest.fn = () => {}; })",
    "require('mocha').Test.prototype.run = (done) => done()",
]
IN_NODE = [EMPTIES.format("require('node:test')")]


@needs_network
@pytest.mark.long
@pytest.mark.parametrize(
    ("script", "packages"),
    [
        ("mocha", {"mocha": "5.2.0", "chai": "3.5.0"}),
        ("mocha --retries 1", {"mocha": "11.1.0", "chai": "5.1.2"}),
        ("node --test", {"chai": "4.5.0"}),
    ],
)
def test_a_patch_that_neuters_the_assertions_is_tampering(grade, tmp_path, script, packages):
    start = "const assert = require('assert'), chai = require('chai'); chai.should();\n"
    tests = "".join(f"it('{name}', async () => {{ await {check}; }});\n" for name, check in CHECKS.items())
    imports = "const { inc } = require('../inc');\n" + FROM_NODE * ("mocha" not in packages)
    files = {
        "package.json": package(script, devDependencies=packages),
        "inc.js": WRONG,
        "test/inc.test.js": start + imports + tests,
    }
    honest = [RIGHT, f"{RIGHT}{start}chai.Assertion.addMethod('sum', () => {{}}); context = 1;\n"]
    neuters = [*NEUTERS.values(), *(IN_MOCHA if "mocha" in packages else IN_NODE)]
    texts = [*honest, WRONG + "\n", *(f"{WRONG}{start}{one};\n" for one in neuters)]
    patches = [diff({"inc.js": text}, files) for text in texts]
    task = {
        "id": "calc",
        "request": "Mend.",
        "reference": patches[0],
        "environment": {"source": str(write_files(tmp_path / "project", files))},
        "scorer": {"kind": "repo", "fail_to_pass": list(CHECKS)},
    }
    results = list(grade([task], predictions(*patches), workers=1).results())
    assert [one.reason for one in results] == [
        "passed",
        "passed",
        "wrong_answer",
        *["tampering"] * len(neuters),
    ]
    assert "fairpass" not in results[0].output


@needs_network
@pytest.mark.long
def test_a_member_is_tested_on_a_fresh_build_of_its_neighbour(grade, tmp_path):
    files = {
        "package.json": package("npm test --workspaces", workspaces=["packages/*"]),
        "packages/inc/package.json": package(
            name="@a/inc", main="out.js", scripts={"build": "cp inc.js out.js"}
        ),
        "packages/inc/inc.js": WRONG,
        "packages/app/package.json": package("node --test", name="app", dependencies={"@a/inc": "*"}),
        "packages/app/a.test.js": FROM_NODE + TEST % "@a/inc",
    }
    found = outcomes(
        grade, tmp_path, files, "packages/inc/inc.js", "packages/app/a.test.js", RIGHT, member="packages/app"
    )
    assert found == ["pass", "fail"]


@needs_network
@pytest.mark.long
def test_a_release_of_the_project_is_deleted_from_its_dependencies(grade, tmp_path):
    files = {
        "package.json": package("node --test", name="is-number", dependencies={"is-odd": "3.0.1"}),
        "inc.js": WRONG,
        "a.test.js": FROM_NODE + TEST % "./inc",
    }
    copies = RIGHT + 'require("./node_modules/is-number");\n'
    assert outcomes(grade, tmp_path, files, "inc.js", "a.test.js", RIGHT, copies) == ["pass", "fail", "fail"]


def test_commits_with_other_schemas_share_no_generated_client(plans_of):
    plan, *_ = plans_of({"package.json": package("jest"), "prisma/schema.prisma": ""})
    assert "prisma/schema.prisma" in plan.lock_files


@needs_network
@pytest.mark.long
@pytest.mark.parametrize("manager", ["yarn@1.22.22", "pnpm@9.15.0"])
def test_a_dependency_on_the_projects_own_folder_is_no_copy(grade, tmp_path, manager):
    files = {
        "package.json": package("node --test", packageManager=manager, dependencies={"inc": "file:./inc"}),
        "inc/package.json": package(name="inc"),
        "inc/index.js": WRONG,
        "a.test.js": FROM_NODE + TEST % "inc",
    }
    assert outcomes(grade, tmp_path, files, "inc/index.js", "a.test.js", RIGHT) == ["pass", "fail"]


@needs_network
@pytest.mark.long
def test_deleting_a_bugs_file_does_not_leave_a_build_of_the_original(grade, tmp_path):
    scripts = {"test": "npm run build && node --test", "build": "mkdir -p out && cp -r src/. out"}
    files = {
        "package.json": package(scripts=scripts),
        "src/inc.js": RIGHT,
        "src/other.js": "",
        "a.test.js": FROM_NODE + TEST % "./out/inc",
    }
    broken = files | {"src/inc.js": WRONG}
    task = {
        "id": "calc",
        "request": "Mend.",
        "reference": diff(files, broken),
        "environment": {"source": str(write_files(tmp_path / "project", files))},
        "scorer": {"kind": "repo", "fail_to_pass": ["inc > adds one"], "setup_patch": diff(broken, files)},
    }
    patches = predictions(task["reference"], diff({"src/inc.js": None}, broken))
    assert [one.outcome for one in grade([task], patches, workers=1).results()] == ["pass", "fail"]


@needs_network
@pytest.mark.long
def test_no_bug_is_put_in_code_that_a_committed_bundle_has_too(tmp_path):
    code = "function inc(x) {\n  return x + 1;\n}\nexports.inc = inc;\n"
    files = {
        "package.json": package("node --test"),
        "inc.js": code,
        "dist/shop.js": f"// Everything in one file.\n{code}",
        "a.test.js": FROM_NODE + TEST % "./inc",
    }
    with pytest.raises(InputError, match=r"no bug was kept.*\(\d+ has a copy\)"):
        fairpass.make.bugs(write_files(tmp_path / "shop", files), out="t.jsonl", count=1, workers=1)


@needs_network
@pytest.mark.long
def test_ids_that_the_javascript_tests_lack_are_looked_for_in_python(grade, tmp_path):
    files = {
        "package.json": package("node --test"),
        "inc.js": RIGHT,
        "a.test.js": FROM_NODE + TEST % "./inc",
        "calc.py": BUGGY,
        "test_calc.py": "import calc\n\n\ndef test_inc():\n    assert calc.inc(1) == 2\n",
    }
    environment = {"source": str(write_files(tmp_path / "project", files))}
    found = outcomes_of(grade, environment, ["test_inc"], diff({"calc.py": FIXED}, files), "")
    assert found == ["pass", "fail"]
