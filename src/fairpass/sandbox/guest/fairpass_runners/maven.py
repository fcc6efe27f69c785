"""Runs Maven, and reads Surefire's reports. They must agree with the totals that Maven itself prints."""

import glob
import hashlib
import os
import re
import shutil
from typing import Dict, List

from . import jvm
from .channel import Channel, Tool, text_of
from .junit import cases_in

_OPTIONS = (
    *("--batch-mode", "--fail-at-end", "-Dmaven.test.failure.ignore=true"),
    *("-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"),
)
_TOTALS = re.compile(
    r"(?:\[\w+\] )?Tests run: \d+, Failures: (\d+), Errors: (\d+), Skipped: \d+(?:, Flakes: \d+)?$"
)
_COMPILE_ERROR = re.compile(
    r"\[ERROR\] +(?:file://)?(/\S+\.(?:java|kt|groovy|scala)):\[?(\d+)[\d,:]*\]? (.*)"
)
_CRASH = re.compile(
    r"forked VM terminated without|error in the forked process|Error occurred in starting fork"
)
_STAMP = "fairpass-sources"


def run(command: List[str], channel: Channel) -> None:
    files = [word for word in command if word.endswith(jvm.SUFFIXES)]
    classes = jvm.classes_in(files)
    if any("@Nested" in text_of(file) for file in files):
        classes += [f"{name}$*" for name in classes]
    sources = list(jvm.sources_under(os.getcwd(), "target"))
    outputs = _clear_stale_outputs(sources)
    selection = [f"-Dtest={','.join(classes)}"] if classes else []
    tool = Tool([*(word for word in command if word not in files), *_OPTIONS, *selection])
    log = tool.shown()
    reports = [
        path for one in outputs for path in glob.glob(f"{glob.escape(one)}/surefire-reports/TEST-*.xml")
    ]
    failures = jvm.report(
        ((path, case) for path in sorted(reports) for case in cases_in(path)), sources, channel
    )
    errors, has_crashed = jvm.compile_errors(log, _COMPILE_ERROR), any(map(_CRASH.search, log))
    if errors:
        channel.compile_errors(channel.path_of(errors[0].partition(":")[0]), errors)
    elif tool.status and not failures:
        channel.trouble(
            "mvn", next((line for line in log if line.startswith("[ERROR]")), "\n".join(log[-5:]))
        )
    counted = sum(int(found[1]) + int(found[2]) for found in map(_TOTALS.match, log) if found)
    is_rigged = (counted > failures and not has_crashed) or jvm.replaces_a_framework(
        f"{one}/classes" for one in outputs
    )
    if reports or has_crashed:
        channel.session(not has_crashed, can_fail=not is_rigged)


def _clear_stale_outputs(sources: List[str]) -> List[str]:
    """Remove old reports, and the classes of each module that has changed. Return the output folders.

    An old compiler plug-in would keep the classes of a file that was emptied or deleted.
    """
    modules: Dict[str, List[str]] = {}
    for source in sources:
        module = os.path.dirname(source)
        while module != os.getcwd() and not os.path.exists(f"{module}/pom.xml"):
            module = os.path.dirname(module)
        found = os.stat(source)
        modules.setdefault(f"{module}/target", []).append(f"{source} {found.st_size} {found.st_mtime_ns}")
    for output, files in modules.items():
        stamp = hashlib.sha256(os.fsencode("\n".join(files))).hexdigest()
        is_stale = text_of(f"{output}/{_STAMP}") not in ("", stamp)
        for name in ["surefire-reports", *["classes", "test-classes", "maven-status"] * is_stale]:
            shutil.rmtree(f"{output}/{name}", ignore_errors=True)
        os.makedirs(output, exist_ok=True)
        with open(f"{output}/{_STAMP}", "w") as file:
            file.write(stamp)
    return list(modules)
