"""Has Cargo build a project's test programs, and runs each for libtest's JSON. Doctests are left out.

Each program gets last tests that must fail, and one that aborts is started again for its other tests.
"""

import mmap
import os
import re
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from typing import Any, Dict, Iterable, Iterator, List, NamedTuple, Tuple

from .channel import FAILED, MOST_RESTARTS, PASSED, SKIPPED, Channel, Tool, object_in, show

_CANARY = "zzz_fairpass_must_fail"
_IS_GRADING = "FAIRPASS_IS_GRADING"
# A project can redefine these macros. The tests pass outside grading, since an agent may run a cached build.
_CANARY_SOURCE = f"""
#[cfg(test)]
mod {_CANARY} {{
    extern crate std;
    fn is_grading() -> bool {{ self::std::env::var_os("{_IS_GRADING}").is_some() }}
    #[test] fn assert() {{ assert!(!is_grading()); }}
    #[test] fn assert_eq() {{ assert_eq!(is_grading(), false); }}
    #[test] fn assert_ne() {{ assert_ne!(is_grading(), true); }}
}}
"""
_CANARIES = 3
# Cargo runs this in place of each program, so that the program later gets the variables that Cargo sets.
_NOTE_VARIABLES = 'exec env -0 >"${0%/*}/${1##*/}"'
_RUNNER = f"CARGO_TARGET_{os.uname().machine.upper()}_UNKNOWN_LINUX_GNU_RUNNER"
_STATUSES = {"ok": PASSED, "failed": FAILED, "ignored": SKIPPED}
_SELECTS_TARGETS = (
    "--lib",
    "--bin",
    "--bins",
    "--test",
    "--tests",
    "--example",
    "--examples",
    "--all-targets",
)
_PANIC_HEADER = re.compile(r"^thread '.*?'(?: \(\d+\))? panicked at (?:\S+:\d+:\d+:\n)?", re.MULTILINE)
_SHARED_CODE_FAILS = re.compile(r"could not compile \S+ \((?:lib|build script)\)")
_OPERAND = re.compile(r"\n *(?=(?:left|right): )")
_BACKTRACE_NOTE = re.compile(r"^note: run with `RUST_BACKTRACE.*", re.MULTILINE)


class Program(NamedTuple):
    """A test program that Cargo has built."""

    path: str
    root: str
    """The source file at the root of its crate."""
    variables: Dict[str, str]


def run(command: List[str], channel: Channel) -> None:
    files = [word for word in command[2:] if word.endswith(".rs")]
    words = [word for word in command if word not in files]
    end = words.index("--") if "--" in words else len(words)
    words, arguments = words[:end], words[end + 1 :]
    targets = _targets(words)
    wanted = {os.path.abspath(file) for file in files}
    if wanted and wanted <= targets.keys():  # Any other file is a module, which several targets may use.
        targets = {root: targets[root] for root in sorted(wanted)}
    is_selected = any(word.partition("=")[0] in _SELECTS_TARGETS for word in words)
    selectors = [] if is_selected else list(dict.fromkeys(targets.values()))
    with ExitStack() as stack:
        for root in targets:
            stack.enter_context(_with_canary(root))
        programs, log = _build([*words, *(selectors if wanted or is_selected else ["--tests"])], channel)
        # A test target that does not compile must not stop the others.
        if len(selectors) > 1 and "could not compile" in log and not _SHARED_CODE_FAILS.search(log):
            programs = [one for selector in selectors for one in _build([*words, selector], channel)[0]]
    for program in programs:
        if program.root in targets:
            _run_program(program, arguments, channel)


def _targets(words: List[str]) -> Dict[str, str]:
    """Map the root file of each target that has tests to the option that selects it."""
    manifest = [word for word in words if word.startswith("--manifest-path=")]
    asking = [words[0], "metadata", "--no-deps", "--format-version=1", *manifest]
    said = subprocess.run(asking, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout
    found = {}
    for package in object_in(said.decode()).get("packages", []):
        for target in package["targets"]:
            kind = target["kind"][0]
            if target.get("test", kind not in ("example", "bench", "custom-build")):
                selector = (
                    f"--{kind}={target['name']}" if kind in ("bin", "test", "example", "bench") else "--lib"
                )
                found[os.path.normpath(target["src_path"])] = selector
    return found


@contextmanager
def _with_canary(root: str) -> Iterator[None]:
    """Add the canary to a crate. If the cached build has it too, the file keeps its time, and stays fresh."""
    if not os.path.isfile(root):
        yield
        return
    before = os.stat(root)
    times = (before.st_atime_ns, before.st_mtime_ns)
    with open(root, "a") as file:
        file.write(_CANARY_SOURCE)
    if os.environ.get("FAIRPASS_CANARY_IS_CACHED"):
        os.utime(root, ns=times)
    try:
        yield
    finally:
        os.truncate(root, before.st_size)
        os.utime(root, ns=times)


def _build(command: List[str], channel: Channel) -> Tuple[List[Program], str]:
    """Return the test programs, which are none if the build fails, and what Cargo itself printed."""
    with tempfile.TemporaryDirectory() as notes:
        with open(f"{notes}/runner", "w") as script:
            script.write(_NOTE_VARIABLES)
        tool = Tool([*command, "--message-format=json"], None, {**os.environ, _RUNNER: f"sh {notes}/runner"})
        roots, errors, log = {}, [], []
        for line in tool:
            said = object_in(line)
            if said.get("executable") and said["profile"]["test"]:
                roots[said["executable"]] = os.path.normpath(said["target"]["src_path"])
            elif said.get("reason") == "compiler-message" and said["message"]["level"] == "error":
                show(said["message"]["rendered"])
                errors += _compile_errors(said["message"])
            elif not said:
                show(line)
                log.append(line)
        if errors:
            channel.compile_errors(errors[0].partition(":")[0], errors)
        elif tool.status:
            channel.compile_errors("cargo", re.findall(r"(?ms)^error.*", "".join(log)) or log[-5:])
        noted = {path: os.path.join(notes, os.path.basename(path)) for path in sorted(roots)}
        ran = [path for path, note in noted.items() if os.path.exists(note)]
        return [Program(path, roots[path], _variables_in(noted[path])) for path in ran], "".join(log)


def _compile_errors(message: Dict[str, Any]) -> List[str]:
    places = [f"{span['file_name']}:{span['line_start']}" for span in message["spans"] if span["is_primary"]]
    return [f"{place}: error: {message['message']}" for place in places[:1]]


def _variables_in(note: str) -> Dict[str, str]:
    with open(note, "rb") as file:
        pairs = (os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0"))
        return {name: value for name, _, value in pairs if name and name != _RUNNER}


def _run_program(program: Program, arguments: List[str], channel: Channel) -> None:
    file, folder = channel.path_of(program.root), program.variables.get("CARGO_MANIFEST_DIR")
    with open(program.path, "rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as binary:
        has_canary = binary.find(f"{_CANARY}::assert".encode()) >= 0
        is_libtest = has_canary or binary.find(b"RUST_TEST_NOCAPTURE") >= 0
    if not is_libtest:  # It has `harness = false`, so its exit status is all that it reports.
        tool = Tool([program.path], folder, program.variables)
        log = "\n".join(tool.shown()[-20:])
        channel.test([f"{file}::main"], FAILED if tool.status else PASSED, log if tool.status else "")
        channel.session()
        return
    # JSON is an unstable format, which this variable allows. One thread keeps the canary last.
    variables = {**program.variables, "RUSTC_BOOTSTRAP": "1", "RUST_TEST_THREADS": "1", _IS_GRADING: "1"}
    command = [program.path, "-Zunstable-options", "--format=json", *arguments]
    results: Dict[str, str] = {}
    skips_a_pass = False
    for _ in range(MOST_RESTARTS):
        tool = Tool(command + _skipping(results), folder, variables)
        if not _read_tests(tool, file, results, channel):
            break
        skips_a_pass = PASSED in results.values()
    if skips_a_pass:  # Code could have printed that result and exited, so all that passed must pass again.
        again = {name: status for name, status in results.items() if status == FAILED}
        _read_tests(Tool(command + _skipping(again), folder, variables), file, again, channel)
        for name in (name for name in results if name not in again):
            channel.test([f"{file}::{name}", name], FAILED, "it gave no result when its program ran again")
    canaries = [status for name, status in results.items() if name.startswith(_CANARY)]
    if has_canary and (canaries or not arguments):
        channel.session(len(canaries) == _CANARIES, can_fail=PASSED not in canaries)
    elif not results and tool.status:
        channel.trouble(file, f"its test program exited with status {tool.status}")


def _skipping(names: Iterable[str]) -> List[str]:
    skips = [f"--skip={name}" for name in names]
    return ["--exact", *skips] if skips else []


def _read_tests(tool: Tool, file: str, results: Dict[str, str], channel: Channel) -> bool:
    """Report one run of a test program, and return whether it ended within a test."""
    running, printed = "", ""

    def report(name: str, status: str, message: str) -> None:
        results[name] = FAILED if results.get(name) == FAILED else status
        if not name.startswith(_CANARY):
            message = _OPERAND.sub(", ", _BACKTRACE_NOTE.sub("", _PANIC_HEADER.sub("", message))).strip()
            show(f"test {name} ... {status}\n{message}\n" if status == FAILED else "")
            channel.test([f"{file}::{name}", name], status, message)

    for line in tool:
        # A test's child process may have left a line unfinished.
        before, mark, rest = line.partition('{ "type": ')
        said = object_in(mark + rest)
        show(before)
        printed = (printed + before)[-1000:]
        if said.get("type") == "test" and said.get("event") == "started":
            running, printed = str(said.get("name")), ""
        elif said.get("type") == "test" and said.get("event") in _STATUSES:
            output = str(said.get("stdout", ""))
            panic = _PANIC_HEADER.search(output)
            report(
                str(said.get("name")),
                _STATUSES[said["event"]],
                output[panic.start() if panic else 0 :] + str(said.get("message", "")),
            )
            running = ""
    if running:
        report(running, FAILED, printed or f"the test program exited with status {tool.status}")
    return bool(running)
