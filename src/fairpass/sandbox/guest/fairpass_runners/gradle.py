"""Runs Gradle, which records each test's result once the tests' own process has ended.

Its JUnit reports will not do, since they give a test's title in place of its method.
"""

import glob
import os
import re
import tempfile
from typing import Iterator, List, Tuple

from . import jvm
from .channel import FAILED, PASSED, SKIPPED, Channel, Tool, object_in, text_of
from .junit import Case

# Its text never varies, so that Gradle compiles it only once.
_SETTINGS = """
gradle.taskGraph.whenReady { graph ->
    graph.allTasks.findAll { it.class.name.contains('.jacoco.') }.each { it.enabled = false }
    graph.allTasks.findAll { it instanceof Test }.each { task ->
        task.ignoreFailures = true
        if (task.hasProperty('failFast')) task.failFast = false
        task.extensions.findByName('jacoco')?.enabled = false
        task.filter.failOnNoMatchingTests = false
        System.getProperty('fairpass.classes').tokenize(',').each { task.filter.includeTestsMatching(it) }
        task.outputs.upToDateWhen { false }
        task.outputs.cacheIf { false }
        def lines = [].asSynchronized(), module = task.project.projectDir.path
        def report = new File(System.getProperty('fairpass.reports'), "${UUID.randomUUID()}.jsonl")
        task.addTestListener([
            beforeSuite: { suite -> },
            beforeTest: { test -> },
            afterTest: { test, result ->
                lines << groovy.json.JsonOutput.toJson([
                    module: module, owner: test.className ?: '', name: test.name,
                    title: test.hasProperty('displayName') ? test.displayName : test.name,
                    status: result.resultType.name(), message: result.exception?.toString() ?: '',
                ])
            },
            afterSuite: { suite, result -> if (!suite.parent) report.text = lines.join('\\n') },
        ] as TestListener)
    }
}
"""
_OPTIONS = (
    *("--continue", "--console=plain"),
    *("-Dorg.gradle.configuration-cache=false", "-Dorg.gradle.unsafe.configuration-cache=false"),
)
_STATUSES = {"SUCCESS": PASSED, "SKIPPED": SKIPPED}
_COMPILE_ERROR = re.compile(
    r"\s*(?:e: (?:file://)?)?(/\S+\.(?:java|kt|groovy|scala)):(\d+)\S* (?!warning:)(.*)"
)
_CRASH = re.compile(r"Gradle Test Executor \d+' finished with|Could not complete execution for Gradle Test")


def run(command: List[str], channel: Channel) -> None:
    files = [word for word in command if word.endswith(jvm.SUFFIXES)]
    classes = jvm.classes_in(files)
    classes += [f"{name}$*" for name in classes]
    with tempfile.TemporaryDirectory() as scratch:
        with open(f"{scratch}/init.gradle", "w") as script:
            script.write(_SETTINGS)
        options = [f"-Dfairpass.classes={','.join(classes)}", f"-Dfairpass.reports={scratch}", *_OPTIONS]
        tool = Tool(
            [*(word for word in command if word not in files), *options, "--init-script", script.name]
        )
        log = tool.shown()
        cases = sorted(_cases_in(scratch))
    failures = jvm.report(cases, jvm.sources_under(os.getcwd(), "build"), channel)
    errors = jvm.compile_errors(log, _COMPILE_ERROR)
    if errors and tool.status:
        channel.compile_errors(channel.path_of(errors[0].partition(":")[0]), errors)
    elif tool.status and not failures:
        cause = re.search(r"What went wrong:\n(.*?)(?:\n\n|$)", "\n".join(log), re.DOTALL)
        channel.trouble("gradle", cause[1] if cause else "\n".join(log[-5:]))
    has_crashed = any(map(_CRASH.search, log))
    if cases or has_crashed:
        compiled = glob.glob("**/build/classes/*/main", recursive=True)
        channel.session(not has_crashed, can_fail=not jvm.replaces_a_framework(compiled))


def _cases_in(folder: str) -> Iterator[Tuple[str, Case]]:
    for report in glob.glob(f"{folder}/*.jsonl"):
        for said in filter(None, map(object_in, text_of(report).split("\n"))):
            status = _STATUSES.get(said["status"], FAILED)
            yield (
                said["module"],
                Case(said["owner"], said["name"], status, said["message"], "", said["title"]),
            )
