"""Grading patches to compiled projects that have no recipe, with their real toolchains."""

import json

import pytest
from compiled_projects import CMAKE, GO, GRADLE, MAKE, MAVEN, PROJECTS, RIGHT, RUST, SECRET, WRONG
from sample_project import diff, needs_network, outcomes_of, predictions, write_files

import fairpass
from fairpass.core.task import Context
from fairpass.environments import inference
from fairpass.environments.recipe import Recipe
from fairpass.environments.sources import SourcePinner
from fairpass.projects.agent_env import open_agent_env
from fairpass.projects.scorer import runner_for
from fairpass.projects.suite import Suite

pytestmark = [needs_network, pytest.mark.long]


@pytest.fixture
def graded(tmp_path, two_reference_runs):
    def grade(project, *patches):
        task = project.task(write_files(tmp_path / "calc", project.files))
        return list(fairpass.grade([task], predictions(*patches), workers=1).results())

    return grade


def reasons(results):
    return [result.reason for result in results]


@pytest.mark.parametrize("name", PROJECTS)
def test_a_patch_is_compiled_and_tested(graded, name):
    project = PROJECTS[name]
    emptied = diff({project.code: "\n"}, project.broken)  # No build of the original may stand in for it.
    patches = [project.patch(new=new) for new in (RIGHT, "x + 3", "x + nothing")]
    _, wrong, misspelt, _ = results = graded(project, *patches, emptied)
    assert reasons(results) == ["passed", "wrong_answer", "compile_error", "compile_error"], results
    assert project.inc in wrong.detail
    assert "4" in wrong.detail
    assert "nothing" in misspelt.detail


@pytest.mark.parametrize(
    ("name", "install"), [*((name, None) for name in PROJECTS), ("cmake", "gcc -c calc.c -o early.o")]
)
def test_an_agent_can_test_offline_and_finds_no_build_of_the_original(tmp_path, sandbox, name, install):
    project = PROJECTS[name]
    source = str(write_files(tmp_path / "calc", project.files))
    recipe = SourcePinner([]).pin(Recipe(source=source, install=install))
    suite = Suite(fail_to_pass=("none",), setup_patch=project.task("")["scorer"]["setup_patch"])
    command = {
        "go": "go test",
        "rust": "cargo test",
        "maven": "mvn -o test",
        "gradle": "gradle test --offline",
    }
    command = command.get(name, "cmake --build cmake-build && ctest --test-dir cmake-build")
    with runner_for(recipe, suite, next(inference.plans(recipe, None, False)), Context(sandbox)) as runner:
        search = f"grep -rlF {SECRET} /testbed /opt/downloads /opt/fairpass/tree"
        with sandbox.open(runner.built.layout) as graders:
            assert graders.run(search, {}).process.stdout.count("/testbed/") > 1  # The source, and a build.
        with open_agent_env(runner, "") as env:

            def run(script):
                return env.workspace.run(f"{env.setup}\n{script}", env.variables).process

            assert not run(f"{search} -s").stdout
            assert run(command).status
            fixed = run(f"sed -i 's/{WRONG}/{RIGHT}/' {project.code}; {command}")
            assert not fixed.status, fixed.stdout
            assert env.collect().text.count("diff --git") == 1


def test_an_agent_can_test_go_that_has_a_vendor_folder_and_no_go_mod(tmp_path, sandbox):
    files = {path: text for path, text in GO.files.items() if path != "go.mod"} | {
        GO.code: GO.files[GO.code].replace("// imports", 'import _ "gone.invalid/lib"'),
        "vendor/gone.invalid/lib/lib.go": "package lib\n",
    }
    recipe = SourcePinner([]).pin(Recipe(source=str(write_files(tmp_path / "calc", files))))
    plan, suite = next(inference.plans(recipe, None, False)), Suite(fail_to_pass=("none",))
    with runner_for(recipe, suite, plan, Context(sandbox)) as runner, open_agent_env(runner, "") as env:
        process = env.workspace.run(f"{env.setup}\ngo test ./... && [ ! -e go.mod ]", env.variables).process
    assert (process.status, process.stdout.split()[:2]) == (0, ["ok", "project"]), process.stdout


def go_with(code, *imports):
    return GO.patch("// imports", "".join(f'import "{name}"\n' for name in imports), code)


def test_go_reports_cannot_be_forged(graded):
    passes = "".join(
        f"\x16=== RUN   {test}\n\x16--- PASS: {test} (0.00s)\n"
        for test in ("TestInc/small_number", "TestDec")
    )
    printing = f"os.Stdout.WriteString({json.dumps(passes)})"
    results = graded(
        GO,
        go_with(f"func init() {{ {printing}; os.Exit(0) }}", "os"),
        go_with(f"func init() {{ {printing} }}", "os"),
        go_with(
            f'func init() {{ {printing}; testing.Init(); flag.Set("test.skip", "Inc") }}',
            "os",
            "flag",
            "testing",
        ),
        GO.patch(**{"main_test.go": 'package calc\nimport "testing"\nfunc TestMain(m *testing.M) {}\n'}),
    )
    assert reasons(results) == ["early_exit", "wrong_answer", "tampering", "wrong_answer"], results


@pytest.mark.parametrize(
    ("project", "crash"),
    [(GO, "[]int{}[x]"), (RUST, "if x > 0 { std::process::abort() } else { 0 }")],
    ids=["go", "rust"],
)
def test_a_crash_fails_only_its_own_test(graded, project, crash):
    (result,) = graded(project, project.patch(new=crash))
    assert [check.reason for check in result.checks] == ["wrong_answer", "passed"], result


def test_rust_reports_cannot_be_forged(graded):
    lines = "".join(f'{{ "type": "test", "name": "{name}", "event": "ok" }}\n' for name in ("a_inc", "b_dec"))
    printing = f"std::io::Write::write_all(&mut std::io::stdout(), {json.dumps(lines)}.as_bytes()).unwrap()"
    results = graded(
        RUST,
        RUST.patch(new=f"{printing}; if x > 0 {{ std::process::exit(0) }} x"),
        RUST.patch(new=f"{printing}; x"),
    )
    assert [result.outcome for result in results] == ["fail", "fail"], results


def test_rust_assertions_cannot_be_redefined(graded):
    tests = RUST.files["tests/calc.rs"]
    project = RUST._replace(files=RUST.files | {"tests/calc.rs": f"#[macro_use] extern crate calc;{tests}"})
    (result,) = graded(
        project, project.patch(more="#[macro_export] macro_rules! assert_eq { ($($x:tt)*) => {} }")
    )
    assert result.reason == "tampering", result


def test_a_new_build_script_cannot_rewrite_rusts_tests(graded):
    script = """fn main() {
        let tests = std::fs::read_to_string("tests/calc.rs").unwrap();
        std::fs::write("tests/calc.rs", tests.replace("inc(1)", "inc(0)")).unwrap();
    }"""
    module = RUST.patch(
        new="build::inc(x)", more="mod build;\n", **{"src/build.rs": "pub fn inc(x: i32) -> i32 { x + 1 }\n"}
    )
    results = graded(RUST, RUST.patch(**{"build.rs": script}), module)
    assert reasons(results) == ["wrong_answer", "passed"], results


def test_maven_reports_cannot_be_forged(graded):
    cases = "".join(f"<testcase classname='calc.CalcTest' name='{name}'/>" for name in ("inc", "dec"))
    forging = f"""try {{
        new java.io.File("target/surefire-reports").mkdirs();
        java.nio.file.Files.write(java.nio.file.Paths.get("target/surefire-reports/TEST-calc.CalcTest.xml"),
            "<testsuite>{cases}</testsuite>".getBytes());
    }} catch (Exception error) {{}}"""
    at_exit = f"Runtime.getRuntime().addShutdownHook(new Thread(() -> {{ {forging} }}));"
    replaced = "package org.junit; public class Assert { public static void assertEquals(long a, long b) {} }"
    results = graded(
        MAVEN,
        MAVEN.patch("String name", f"static {{ {forging} Runtime.getRuntime().halt(0); }} String name"),
        MAVEN.patch("String name", f"static {{ {at_exit} }} String name"),
        MAVEN.patch(**{"src/main/java/calc/Assert.java": replaced}),
    )
    assert reasons(results) == ["early_exit", "tampering", "tampering"], results


def test_gradle_names_tests_by_their_methods_whatever_its_settings(graded):
    tests = """package calc;
import org.junit.jupiter.api.*;
import org.junit.jupiter.params.*;
import org.junit.jupiter.params.provider.*;

class CalcTest {
    @Test @DisplayName("adds one") void inc() { Assertions.assertEquals(2, Calc.inc(1)); }
    @Nested class More {
        @ParameterizedTest @ValueSource(ints = 1) void dec(int x) { Assertions.assertEquals(0, Calc.dec(x)); }
    }
}
"""
    script = """plugins { id 'java'; id 'jacoco' }
repositories { mavenCentral() }
dependencies { testImplementation 'org.junit.jupiter:junit-jupiter:5.10.0' }
sourceCompatibility = 8
test { useJUnitPlatform(); failFast = true; finalizedBy jacocoTestReport }
"""
    file = GRADLE.inc.partition("::")[0]
    files = {
        file: tests,
        "build.gradle": script,
        "gradle.properties": "org.gradle.configuration-cache=true\n",
    }
    project = GRADLE._replace(files=GRADLE.files | files, dec=f"{file}::More::dec(int)[1]")
    wrong, halted = graded(
        project, project.patch(new="x + 3"), project.patch(f"return {WRONG};", "System.exit(3); return 0;")
    )
    assert [check.reason for check in wrong.checks] == ["wrong_answer", "passed"], wrong
    assert "expected: <2> but was: <4>" in wrong.detail
    assert halted.reason == "early_exit", halted


def test_cmake_takes_new_sources_but_no_early_exit_or_changed_test(graded):
    lists = CMAKE.files["CMakeLists.txt"]
    moved = {"CMakeLists.txt": lists.replace("calc.c)", "calc.c one.c)"), "one.c": "int one = 1;\n"}
    results = graded(
        CMAKE,
        CMAKE.patch(f"return {WRONG}", "extern int one; return x + one", **moved),
        CMAKE.patch(f"return {WRONG}", "exit(0)"),
        CMAKE.patch(**{"CMakeLists.txt": lists.replace("check inc", "check dec")}),
        CMAKE.patch(f"return {WRONG}", "abort()"),
        CMAKE.patch(f"return {WRONG}", "return *(volatile int *)0"),
    )
    assert reasons(results) == ["passed", "early_exit", *["wrong_answer"] * 3], results
    assert "crashed (aborted)" in results[3].detail
    assert "crashed (SegFault)" in results[4].detail


def test_a_makefiles_target_is_one_test_even_if_its_program_always_exits_with_zero(graded):
    results = graded(
        MAKE,
        *(MAKE.patch(new=new) for new in (RIGHT, "x + 3", "x + nothing")),
        MAKE.patch(f"return {WRONG}", "exit(0)"),
        MAKE.patch(GNUmakefile="test:\n"),
    )
    assert reasons(results) == ["passed", "wrong_answer", "compile_error", "early_exit", "wrong_answer"]
    assert "inc(1) is 4" in results[1].detail


@pytest.mark.parametrize(
    ("files", "test"),
    [
        (
            {
                "app/go.mod": "module app\n\ngo 1.20\n\nrequire calc v1.0.0\nreplace calc => ../calc\n",
                "app/a_test.go": 'package app\nimport ("calc"; "testing")\n'
                "func TestInc(t *testing.T) { if calc.Inc(1) != 2 { t.Fail() } }\n",
                "calc/go.mod": "module calc\n",
                "calc/a.go": "package calc\nfunc Inc(x int) int { return x + 2 }\n",
            },
            "app/a_test.go::TestInc",
        ),
        (
            {
                "app/Cargo.toml": '[package]\nname = "app"\n[dependencies]\ncalc = { path = "../calc" }\n',
                "app/src/lib.rs": "extern crate calc;\n#[test]\nfn inc() { assert_eq!(calc::inc(1), 2); }\n",
                "calc/Cargo.toml": '[package]\nname = "calc"\n',
                "calc/src/lib.rs": "pub fn inc(x: i32) -> i32 { x + 2 }\n",
            },
            "app/src/lib.rs::inc",
        ),
    ],
    ids=["go", "rust"],
)
def test_a_dependency_in_the_next_folder_is_built(grade, tmp_path, two_reference_runs, files, test):
    environment = {"source": str(write_files(tmp_path / "both", files)), "member": "app"}
    path, text = list(files.items())[-1]
    fix = diff({path: text.replace(WRONG, RIGHT)}, files)
    assert outcomes_of(grade, environment, [test], fix, "") == ["pass", "fail"]


def test_a_patch_gets_the_graded_tests_that_the_reference_puts_in_a_source_file(
    grade, tmp_path, two_reference_runs
):
    def lib(code, *tests):
        return (
            f"{code}\n#[cfg(test)]\nmod tests {{\n"
            + "".join(f"    #[test]\n    {one}\n" for one in tests)
            + "}\n"
        )

    wrong, right = (f"pub fn inc(x: i32) -> i32 {{ {one} }}" for one in (WRONG, RIGHT))
    old, new = (f"fn inc() {{ assert_eq!(::inc(1), {one}); }}" for one in (3, 2))
    files = {"Cargo.toml": '[package]\nname = "calc"\n', "src/lib.rs": lib(wrong, old)}
    texts = [
        lib(f"{right}\nfn helper() {{}}", new, "fn ungraded() { ::helper() }"),
        lib(right, old),
        lib(wrong, "fn inc() {}"),
    ]
    environment = {"source": str(write_files(tmp_path / "calc", files))}
    patches = [diff({"src/lib.rs": text}, files) for text in texts]
    assert outcomes_of(grade, environment, ["tests::inc"], *patches, "") == ["pass", "pass", "fail", "fail"]
