"""Runs `go test -json`. Each package gets a last test that must fail, and a panic ends only its own test."""

import os
import re
from collections import defaultdict
from contextlib import ExitStack
from functools import lru_cache
from typing import Any, Dict, Iterator, List, Optional, Set, Tuple

from .channel import FAILED, MOST_RESTARTS, PASSED, SKIPPED, Channel, Tool, object_in, show, text_of

_CANARY, _CANARY_FILE = "TestFairpassMustFail", "zzz_fairpass_test.go"
# It passes, and so marks the run as rigged, if the code has changed which tests are run.
_CANARY_SOURCE = """package %s_test

import (
	"flag"
	"os"
	"strings"
	"testing"
)

func TestFairpassMustFail(t *testing.T) {
	for _, name := range []string{"test.run", "test.skip"} {
		set := flag.Lookup(name)
		if set != nil && !strings.Contains(strings.Join(os.Args, " "), set.Value.String()) {
			return
		}
	}
	t.Fail()
}
"""
_STATUSES = {"pass": PASSED, "fail": FAILED, "skip": SKIPPED}
_TEST = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
_PACKAGE = re.compile(r"^package (\w+?)(?:_test)?[ \t]*(?:$|;|/[/*])", re.MULTILINE)
_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_FRAMING = re.compile(r"\s*(?:=== [A-Z]+ |--- [A-Z]+: |(?:PASS|FAIL|ok)\b|exit status )")
_STACK = re.compile(r"\n+(?:goroutine \d+ |runtime stack:|\[signal ).*", re.DOTALL)
_COMPILE_ERROR = re.compile(r"\S+\.(?:go|s|c|h):\d+(?!.*: too many errors$)")
_NOT_SHOWN = ("=== ", "--- PASS", "FAIL\n", "FAIL\t")  # With the canary, every package fails.
_SWITCH = re.compile(r"--?(?:[anvx]|race|[am]san|short|cover|json|failfast|benchmem|(?:trim|full)path|work)")
_IGNORED = re.compile(r"^//(?:go:build| \+build) (?:ignore|tools)", re.MULTILINE)
_PICKS_TESTS = re.compile(r"--?(?:test\.)?(?:run|failfast)\b")


class Package:
    """One folder's tests, and what `go test` has said of them."""

    def __init__(self, folder: str, files: List[str]) -> None:
        tests = [file for file in files if file.endswith("_test.go")]
        # The code's own name comes first, since a test file with a build tag may have another.
        texts = map(text_of, sorted(files, key=tests.__contains__))
        names = (name for text in texts if not _IGNORED.search(text) for name in _PACKAGE.findall(text))
        self.folder, self.name = folder, next(names, "main")
        self.files = {test: file for file in tests for test in _TEST.findall(text_of(file))}
        self.reported: Set[str] = set()
        self.start_again()

    def start_again(self) -> None:
        self.actions: Dict[str, str] = {}
        """The last action of each test. The package's own is under the empty name."""
        self.output: Dict[str, List[str]] = defaultdict(list)

    def take(self, event: Dict[str, Any]) -> None:
        test = event.get("Test", "")
        if event["Action"] == "output":
            self.output[test].append(event["Output"])
        elif self.actions.get(test) != "fail":
            self.actions[test] = event["Action"]

    def results(self) -> Dict[str, str]:
        """Return each test's status. Those that were running when the program ended have failed."""
        found = {test: _STATUSES[action] for test, action in self.actions.items() if action in _STATUSES}
        if not any(
            status == FAILED and "panic: " in self.message(test) for test, status in found.items() if test
        ):
            found.update((test, FAILED) for test, action in self.actions.items() if action in ("run", "cont"))
        found.pop("", None)
        return found

    def message(self, test: str) -> str:
        own = self.output[test] or self.output[""]
        if not any(not _FRAMING.match(line) for line in own):  # A subtest's panic is shown under its parent.
            family = test.partition("/")[0]
            related = (name for name in list(self.output) if name == family or name.startswith(test + "/"))
            own = [line for name in related for line in self.output[name]]
        lines = (line.strip() for line in own if not _FRAMING.match(line))
        return _STACK.sub("", "\n".join(lines))


def run(command: List[str], channel: Channel) -> None:
    flags, given = _flags_and_packages(command[2:])
    options = [command[0], "test", "-json", "-count=1", *flags]
    patterns = list(dict.fromkeys(map(_as_pattern, given))) or ["./..."]
    packages = dict(_packages_under(patterns))
    has_canary = not any(map(_PICKS_TESTS.match, options))
    with ExitStack() as stack:
        for package in packages.values() if has_canary else ():
            path = os.path.join(package.folder, _CANARY_FILE)
            with open(path, "w") as file:
                file.write(_CANARY_SOURCE % package.name)
            stack.callback(os.unlink, path)
        _test(options + patterns, packages, channel)
        for name, package in packages.items():
            if package.actions:
                _conclude(name, package, options, has_canary, channel)


def _conclude(name: str, package: Package, options: List[str], has_canary: bool, channel: Channel) -> None:
    """Report a package's tests, and run again those that a crash kept from running."""
    path_of = lru_cache(None)(channel.path_of)
    for _ in range(MOST_RESTARTS):
        results = package.results()
        canary = results.pop(_CANARY, None)
        for test, status in results.items():
            top = test.partition("/")[0]
            file = path_of(package.files.get(top, package.folder))
            message = package.message(test) if status != PASSED else ""
            channel.test([f"{file}::{test}", test, f"{name}.{test}", f"{name}::{test}"], status, message)
        package.reported.update(results)
        is_cut_short = canary is None or any(
            test not in results for test in package.actions.keys() - {"", _CANARY}
        )
        has_crashed = is_cut_short and any(results.get(test) == FAILED for test in package.files)
        if not (has_canary and has_crashed):
            break
        rest = "|".join([*(test for test in package.files if test not in package.reported), _CANARY])
        package.start_again()
        _test([*options, f"-run=^({rest})$", package.folder], {name: package}, channel)
    ending = package.actions.get("")
    if results or canary or package.reported:
        is_finished = canary == FAILED if has_canary else bool(ending)
        channel.session(
            is_finished, can_fail=not canary or canary == FAILED == _STATUSES.get(ending or "fail")
        )
    elif ending == "fail" and "failed]" not in "".join(package.output[""]):  # That is, it did compile.
        channel.trouble(channel.path_of(package.folder), package.message(""))


def _test(command: List[str], packages: Dict[str, Package], channel: Channel) -> None:
    tool, has_run = Tool(command), False
    build_log: List[str] = []
    for line in tool:
        event = object_in(line)
        if event.get("Package") in packages:
            packages[event["Package"]].take(event)
        text = event.get("Output", "") if event else line
        has_run |= "Test" in event
        if "Package" not in event:
            build_log += text.splitlines()
        if event.get("Test") != _CANARY and not text.lstrip().startswith(_NOT_SHOWN):
            show(text)
    errors: Dict[str, List[str]] = defaultdict(list)
    for line in filter(_COMPILE_ERROR.match, build_log):
        errors[channel.path_of(line.partition(":")[0])].append(re.sub(r"^\./", "", line))
    for file, lines in errors.items() if tool.status else ():
        channel.compile_errors(file, lines)
    if tool.status and build_log and not errors and not has_run:
        channel.trouble("go test", "\n".join(build_log))


def _flags_and_packages(words: List[str]) -> Tuple[List[str], List[str]]:
    flags: List[str] = []
    packages: List[str] = []
    for before, word in zip(["", *words], words):
        is_a_value = before.startswith("-") and "=" not in before and not _SWITCH.fullmatch(before)
        (flags if is_a_value or word.startswith("-") else packages).append(word)
    return flags, packages


def _as_pattern(word: str) -> str:
    """Return a test file's folder, and a folder's whole tree, in the form that `go test` takes."""
    if word.endswith(".go"):
        word = os.path.dirname(word)
    elif os.path.isdir(word) and not word.startswith("."):
        word = os.path.join(word, "...")
    is_local = os.path.isdir(re.sub(r"\.\.\.$", "", word) or ".") and not word.startswith(("./", "../", "/"))
    return "./" + word if is_local else word


def _packages_under(patterns: List[str]) -> Iterator[Tuple[str, Package]]:
    """Yield the import path and the tests of each folder that the patterns may match."""
    for pattern in patterns:
        pattern = pattern if pattern.startswith((".", "/")) else "./..."  # It is an import path.
        top = re.sub(r"\.\.\.$", "", pattern)
        for folder, subfolders, files in os.walk(os.path.abspath(top)):
            wanted = (
                name for name in subfolders if name not in ("vendor", "testdata") and name[0] not in "._"
            )
            subfolders[:] = sorted(wanted) if pattern.endswith("...") else []
            sources = sorted(name for name in files if name.endswith(".go") and name[0] not in "._")
            path = any(name.endswith("_test.go") for name in sources) and _import_path(folder)
            if path:
                yield path, Package(folder, [os.path.join(folder, name) for name in sources])


def _import_path(folder: str) -> Optional[str]:
    top, stand_in = folder, text_of(os.environ.get("FAIRPASS_GO_MOD", ""))  # For a project with no go.mod.
    while top != "/":
        is_overlaid = stand_in and top == os.environ.get("FAIRPASS_PROJECT")
        module = _MODULE.search(stand_in if is_overlaid else text_of(os.path.join(top, "go.mod")))
        if module:
            return module[1] + folder[len(top) :]
        top = os.path.dirname(top)
    return folder.partition("/src/")[2]  # The project is in a GOPATH.
