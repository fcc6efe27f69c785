"""What is inferred from the files of Go, Rust, Java and CMake projects, and from the user's own settings."""

import subprocess
import tomllib

import pytest
from sample_project import write_files

from fairpass.core.errors import BrokenTask
from fairpass.environments import inference, logins
from fairpass.environments.ecosystems import BY_NAME
from fairpass.environments.recipe import Recipe
from fairpass.environments.sources import SourcePinner
from fairpass.projects.protection import is_test_file
from fairpass.sandbox.guest.fairpass_runners import native, program

CRATE = {"Cargo.toml": "[package]\n"}


@pytest.fixture
def plans_for(tmp_path):
    def plans(files, **recipe):
        pinned = SourcePinner([]).pin(Recipe(source=str(write_files(tmp_path / "project", files)), **recipe))
        return list(inference.plans(pinned, None, needs_pytest=True))

    return plans


def pom(properties):
    return {"pom.xml": f"<project><properties>{properties}</properties></project>"}


@pytest.mark.parametrize(
    ("files", "toolchains"),
    [
        ({"go.mod": "module a\n"}, ["go-nocgo=1.26"]),
        ({"go.mod": "module a\ngo 1.18\n"}, ["go-nocgo=1.26", "go-nocgo=1.18"]),
        ({"go.mod": "\ufeffgo 1.22.0\r\nmodule a\r\n"}, ["go-nocgo=1.22", "go-nocgo=1.26"]),
        (
            {"go.mod": "go 1.20\ntoolchain go1.23.4\n"},
            ["go-nocgo>=1.23.4,<1.24", "go-nocgo=1.26", "go-nocgo=1.20"],
        ),
        ({"go.mod": "module a\n", ".tool-versions": "golang 1.24\n"}, ["go-nocgo=1.24", "go-nocgo=1.26"]),
        (CRATE | {"rust-toolchain": "1.80.0\n"}, ["rust=1.80", "rust=1.96"]),
        (
            CRATE | {"rust-toolchain.toml": '[toolchain]\r\nchannel = "1.75" # old\r\n'},
            ["rust=1.75", "rust=1.96"],
        ),
        (CRATE | {"rust-toolchain.toml": '[toolchain]\nchannel = "stable"\n'}, ["rust=1.96"]),
        (
            pom("<maven.compiler.source>1.5</maven.compiler.source>"),
            ["openjdk=8", "openjdk=11", "openjdk=17"],
        ),
        (pom("<java.version>21</java.version><!-- <release>25</release> -->"), ["openjdk=21", "openjdk=25"]),
        (
            pom("<release>21</release>") | {".sdkmanrc": "java=23.0.1-tem\n"},
            ["openjdk=23", "openjdk=21", "openjdk=25"],
        ),
        (
            {"build.gradle": "sourceCompatibility = JavaVersion.VERSION_1_8\n"},
            ["openjdk=8", "openjdk=11", "openjdk=17"],
        ),
        (
            {"build.gradle.kts": "java { toolchain { languageVersion = JavaLanguageVersion.of(21) } }"},
            ["openjdk=21"],
        ),
        (
            {"A.java": "class A {}", ".java-version": "temurin-11.0.2\n"},
            ["openjdk=11", "openjdk=17", "openjdk=8"],
        ),
    ],
)
def test_the_toolchain_that_a_project_names_comes_first(plans_for, files, toolchains):
    assert [plan.tools[0] for plan in plans_for(files)] == toolchains


@pytest.mark.parametrize(
    ("wrapper", "script", "toolchains"),
    [
        ("7.1.1", "", ["7.1 on 8", "7 on 17", "7 on 8", "8 on 17"]),
        ("8.2", "sourceCompatibility = 21", ["8 on 21"]),
        ("9.2.1", "sourceCompatibility = 11", ["9.2 on 17", "9 on 17", "9 on 21", "8 on 11"]),
        ("4.10", "", ["6 on 8", "8 on 17"]),
        ("", "dependencies { testCompile 'a:b:1' }", ["6 on 8", "8 on 17"]),
        ("", "sourceCompatibility = 25", ["9 on 25"]),
        ("", "sourceCompatibility = level\nversion = '33'", ["8 on 17", "8 on 8", "8 on 21"]),
    ],
)
def test_gradle_gets_only_jdks_that_it_runs_on(plans_for, wrapper, script, toolchains):
    properties = f"distributionUrl=gradle-{wrapper}-bin.zip"
    plans = plans_for({"build.gradle": f"{script}\n", "gradle/wrapper/gradle-wrapper.properties": properties})
    assert [" on ".join(tool.partition("=")[2] for tool in plan.tools[::-1]) for plan in plans] == toolchains


def test_a_named_jdk_is_not_given_to_a_gradle_from_before_it(plans_for):
    wrapper = {"gradle/wrapper/gradle-wrapper.properties": "distributionUrl=gradle-7.6-bin.zip"}
    plans = plans_for({"build.gradle": "\n", ".java-version": "23\n"} | wrapper)
    assert plans[0].tools == ("openjdk=17", "gradle=7.6")
    assert [plan.tools[1] for plan in plans if plan.tools[0] == "openjdk=23"] == ["gradle=8"]


def test_gradle_keeps_the_projects_own_jvm_options(plans_for):
    properties = "org.gradle.jvmargs=-Xmx2g \\\r\n  -Dfile.encoding=UTF-8\r\n"
    plan = plans_for({"build.gradle": "\n", "gradle.properties": properties})[0]
    assert "'-Dorg.gradle.jvmargs=-Xmx2g -Dfile.encoding=UTF-8 -XX:" in dict(plan.variables)["GRADLE_OPTS"]


def test_the_language_with_the_most_tests_is_chosen(plans_for):
    files = {"pyproject.toml": "[project]\n", "package.json": "{}", "go.mod": "module a\n", "a_test.go": "x"}
    assert plans_for(files)[0].ecosystem == "go"
    assert plans_for({"test_a.py": "x"})[0].ecosystem == ""
    assert plans_for({}, ecosystem="go")[0].ecosystem == "go"
    with pytest.raises(BrokenTask, match="must be one of python, "):
        plans_for({}, ecosystem="golang")


@pytest.mark.parametrize(
    ("files", "ecosystem"),
    [
        ({"a/a_test.go": "x", "gen.py": "x", "lint.py": "x"}, "go"),
        ({"a.go": "x"}, "go"),
        ({"CMakeLists.txt": "enable_testing()", "check.c": "x", "util/generate.go": "x"}, "cmake"),
        ({"calc.py": "x", "cli.py": "x", "sample.go": "x", "testdata/a_test.go": "x"}, ""),
        ({"calc.py": "x", "agent/go.mod": "module a", "agent/a_test.go": "x"}, ""),
    ],
)
def test_go_needs_no_go_mod(plans_for, files, ecosystem):
    assert plans_for(files)[0].ecosystem == ecosystem


def test_a_recipe_that_sets_go_up_gets_no_second_module(plans_for):
    assert "GOENV" in dict(plans_for({"a_test.go": "x"})[0].variables)
    assert "GOENV" not in dict(plans_for({}, install="go mod init a")[0].variables)


def test_a_recipes_own_choices_are_kept(plans_for):
    (plan,) = plans_for({"go.mod": "module a\ngo 1.22\n"}, tools=["go=1.24", "jq"], install="go generate")
    assert plan.tools == ("go=1.24", "jq")
    assert plan.install.startswith("go generate\n")
    assert not plan.fetch


def test_every_module_of_a_go_workspace_is_tested_unless_one_is_named(plans_for):
    files = {"go.work": "go 1.22\nuse (\n  ./a // first\n  b/c\n)\nuse .\n", "a/go.mod": "module a\n"}
    assert "./a/... ./b/c/... ./..." in plans_for(files)[0].test_command
    assert "set -- ./a/...\n" in plans_for(files, member="a")[0].test_command


def test_cmake_turns_the_usual_tests_on_and_brings_what_must_be_found(plans_for):
    names = [
        "JSON_BuildTests",
        "ENABLE_CJSON_TEST",
        "X_DISABLE_TESTS",
        "X_FUZZ_TESTS",
        "X_TEST_TIMEOUT",
        "LATEST",
    ]
    text = "".join(f'option({name} "" OFF)\n' for name in names)
    text += "find_package(ZLIB REQUIRED)\nfind_package(Boost)\nFetchContent_Declare(Catch2 GIT_TAG v2.13.9)\n"
    first, second = plans_for({"CMakeLists.txt": text})
    assert [name for name in names if f"-D{name}=ON" in first.install] == names[:2]
    assert first.tools[-1] == "zlib"
    assert second.tools[-2:] == ("catch2=2", "zlib")


@pytest.mark.parametrize(
    ("after", "is_allowed"),
    [
        ("add_library(a a.c\n  src/b.cpp)\nadd_executable(t test_a.c)", True),
        ("add_library(a a.c)\nadd_executable(t empty_main.c)", False),
        ("add_library(a a.c)\nadd_executable(t test_a.c)\nadd_definitions(-DNDEBUG)", False),
    ],
)
def test_a_patch_may_list_sources_in_cmake_and_nothing_else(after, is_allowed):
    before = "add_library(a a.c)\nadd_executable(t test_a.c)"
    assert BY_NAME["cmake"].is_harmless("CMakeLists.txt", before, after) == is_allowed


def test_test_files_are_told_from_code():
    tests = [
        "a/b_test.go",
        "tests/a.rs",
        "src/a/tests.rs",
        "m/src/test/java/Util.java",
        "test/a.cc",
        "a_test.cpp",
        "selftest.c",
    ]
    code = ["src/lib.rs", "src/contests.rs", "src/main/java/a/ABTest.java", "src/latest.c", "testing.go"]
    assert list(filter(is_test_file, tests + code)) == tests


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("GOENV", "GOPROXY", "CARGO_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def test_the_users_go_proxy_is_used(home, monkeypatch):
    write_files(
        home, {".config/go/env": "GOPROXY=https://me:open-sesame@proxy.invalid,direct\r\nGOFLAGS=-x\n"}
    )
    monkeypatch.setenv("GOPRIVATE", "corp.invalid")
    settings = BY_NAME["go"].registry()
    assert settings.variables["GOPROXY"] == "https://me:open-sesame@proxy.invalid,direct"
    assert settings.variables["GOPRIVATE"] == "corp.invalid"
    assert "GOFLAGS" not in settings.variables
    assert "open-sesame" not in logins.redacted("denied: open-sesame", settings.urls)


def test_cargo_gets_the_users_mirrors_but_not_the_token_for_publishing(home):
    sources = {"crates-io": {"replace-with": "our-own"}}
    config = "[source.crates-io]\nreplace-with = 'our-own'\n[build]\njobs = 9\n"
    config += "[registries.our-own]\nindex = 'sparse+https://crates.invalid/'\n"
    tokens = "[registry]\ntoken = 'publishing'\n[registries.our-own]\ntoken = 'reading'\n"
    tokens += "secret-key = 'signing'\n"
    write_files(home / ".cargo", {"config.toml": config, "credentials.toml": tokens})
    settings = BY_NAME["rust"].registry()
    assert tomllib.loads(settings.files["cargo.toml"].decode()) == {
        "source": sources,
        "registries": {"our-own": {"index": "sparse+https://crates.invalid/"}},
    }
    assert settings.variables["CARGO_REGISTRIES_OUR_OWN_TOKEN"] == "reading"
    assert "publishing" not in repr(settings)


def test_maven_gets_only_the_logins_for_downloading(home, monkeypatch):
    servers = "".join(
        f"<server><id>{name}</id><password>{password}</password></server>"
        for name, password in [("mirror", "${env.MIRROR_KEY}"), ("releases", "publishing")]
    )
    mirror = "<mirror><id>mirror</id><url>https://maven.invalid</url><mirrorOf>*</mirrorOf></mirror>"
    text = f'<settings xmlns="urn:x"><servers>{servers}</servers><mirrors>{mirror}</mirrors></settings>'
    write_files(home, {".m2/settings.xml": text})
    monkeypatch.setenv("MIRROR_KEY", "reading")
    monkeypatch.setenv("https_proxy", "http://proxy.invalid:3128/")
    settings = BY_NAME["maven"].registry()
    assert mirror.encode() in settings.files[".m2/settings.xml"]
    assert b"publishing" not in settings.files[".m2/settings.xml"]
    assert list(settings.secrets) == ["reading"]
    assert "-Dhttps.proxyHost=proxy.invalid -Dhttps.proxyPort=3128" in settings.variables["JAVA_TOOL_OPTIONS"]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({}, "run make test"),
        ({"Makefile": "all: check\r\nlint check: tests.c\r\n"}, "run make check"),
        ({"CMakeLists.txt": "add_library(a a.c)  # add_test(a a)"}, "run make test"),
        ({"CMakeLists.txt": "add_subdirectory(t)", "t/CMakeLists.txt": "ADD_TEST (a a)"}, "ctest"),
        ({"CMakeLists.txt": "add_library(a a.c)", "Makefile": "test := 1\n.PHONY: test\n"}, "ctest"),
        ({"setup.py": "", "tests/test_a.py": ""}, ""),
    ],
)
def test_a_makefile_runs_the_tests_of_c_unless_cmake_has_them(plans_for, files, command):
    plan = plans_for({"Makefile": "test: tests.c\n\t./a\n", "tests.c": "int a;", "a.c": "int b;"} | files)[0]
    assert plan.test_command.removeprefix("fairpass-report ").partition(" --")[0] == command


@pytest.mark.parametrize(
    ("line", "tells"),
    [
        *((line, True) for line in ["not ok 3", "12 a == b - FAILED", "[FAIL] a", "a.c:3:b:FAIL"]),
        *((line, True) for line in ["Tests failed: 2", "5 passed, 1 failed", "2 tests failed"]),
        *((line, False) for line in ["Tests failed: 0", "FAIL: 0", "5 PASSED, 0 FAILED", "not ok 1 # TODO"]),
        *(
            (line, False)
            for line in ["ok test_failed_parse", "gcc -DFAIL -c a.c", "parse failed: as it should"]
        ),
    ],
)
def test_a_line_of_output_that_tells_of_a_failure_is_noticed(line, tells):
    assert bool(program._FAILURE.search(line)) == tells


def test_the_gist_of_a_c_test_starts_at_its_failure_and_not_at_an_error_that_it_provoked():
    output = "Error: no such file\n[pass] open\nreading\nexpected 1, got 2\n[fail] read\ndone\n"
    assert native.gist(output) == "expected 1, got 2\n[fail] read\ndone"


@pytest.mark.parametrize(("lock", "plans"), [({}, 2), ({"Cargo.lock": 'name = "a"\n'}, 1)])
def test_a_crate_with_no_lock_is_also_resolved_without_its_oldest_compiler(plans_for, tmp_path, lock, plans):
    manifest = '[package]\nrust-version = "1.60"\n'
    found = plans_for({"Cargo.toml": manifest} | lock)
    stubs = "mkdir() { :; }; cp() { :; }; cargo() { grep -c ^rust-version Cargo.toml; }\n"
    scripts = (["bash", "-c", stubs + plan.fetch] for plan in found)
    seen = [subprocess.run(one, cwd=tmp_path / "project", capture_output=True).stdout for one in scripts]
    assert seen == [b"1\n", b"0\n"][:plans]
    assert (tmp_path / "project/Cargo.toml").read_text() == manifest
