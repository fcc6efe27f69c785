"""Works out what a patch changes, on copies of just the files that it names.

So every try starts clean and is all or nothing, and the host chooses which changes reach the tree.
"""

import glob
import os
import re
import shutil
import stat
import subprocess
import tempfile
from contextlib import suppress
from typing import Any, Dict, Iterator, List, Optional, Set, Tuple

_SECONDS = 60
_MAX_CHANGED_BYTES = 256 << 20
_GIT_APPLY = ["git", "apply", "--whitespace=nowarn"]
# Without --forward, `patch` would undo a change that is already there and call that success.
_FUZZY = ["patch", "-p1", "--batch", "--forward", "--fuzz=5", "--no-backup-if-mismatch", "--reject-file=-"]
_HAS_NO_PREFIX = re.compile(rb"^--- (?![ab]/)(\S+).*\n\+\+\+ \1\s|^diff --git (\S+) \2$", re.MULTILINE)
_BINARY_WITHOUT_CONTENT = re.compile(rb"^Binary files .* differ\r?$", re.MULTILINE)

File = Tuple[bytes, int]


def try_patch(text: str) -> Dict[str, Any]:
    try:
        return _try_patch(text.encode(errors="surrogateescape"))
    except (OSError, ValueError, RecursionError) as error:  # Such as a file with no permissions.
        return _refusal(f"its files cannot be made: {getattr(error, 'strerror', None) or error}")


def _try_patch(patch: bytes) -> Dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        spellings = {patch, patch.replace(b"\r\n", b"\n")}
        paths = {path for one in spellings for path in _paths_named(one, scratch)}
        before = {path: file for path, file in zip(paths, map(_load, paths)) if file}
        complaints = []
        for method, command, variant in _tries(patch):
            stage = tempfile.mkdtemp(dir=scratch)
            for path, file in before.items():
                _save(os.path.join(stage, path), file)
            status, said = _run(command, variant, stage)
            after = dict(_files_in(stage)) if status == 0 else {}
            if sum(len(content) for content, _ in after.values()) > _MAX_CHANGED_BYTES:
                return _refusal(f"the files that it changes come to more than {_MAX_CHANGED_BYTES >> 20} MB")
            if status == 0:
                return {"changes": _differences(before, after), "method": method, "complaint": ""}
            complaints.append(said.decode(errors="replace").strip() or f"{command[0]} failed")
    return _refusal(complaints[0][-1000:])


def write(changes: Dict[str, List[Any]]) -> str:
    # Deletions come first, since a file may take the place of a folder.
    for path, (content, mode, _) in sorted(changes.items(), key=lambda item: item[1][0] is not None):
        try:
            if not _is_within(path):
                return f"{path} lies beyond a symbolic link"
            if os.path.isdir(path) and not os.path.islink(path):
                os.rmdir(path)
            elif os.path.lexists(path):
                os.unlink(path)
            _forget_bytecode(path)
            if content is not None:
                _save(path, (content.encode("latin-1"), mode))
            else:
                _remove_empty_folders(os.path.dirname(path))
        except (OSError, RecursionError) as error:
            return f"{path[:200]}: {getattr(error, 'strerror', None) or error}"
    return ""


def _remove_empty_folders(folder: str) -> None:
    """Remove empty folders, since Python would still import a deleted package from one."""
    with suppress(OSError):
        os.rmdir(os.path.join(folder, "__pycache__"))
    with suppress(OSError):
        os.removedirs(folder)


def _forget_bytecode(path: str) -> None:
    """Delete bytecode, which reveals inserted bugs.

    Python would also trust stale bytecode after an edit in the same second.
    """
    folder, name = os.path.split(path)
    if name.endswith(".py"):
        for file in glob.glob(glob.escape(os.path.join(folder, "__pycache__", name[:-2])) + "*.pyc"):
            os.unlink(file)


def _refusal(complaint: str) -> Dict[str, Any]:
    return {"changes": {}, "method": "", "complaint": complaint}


def _tries(patch: bytes) -> Iterator[Tuple[str, List[str], bytes]]:
    """Yield the ways to apply a patch, from the strictest to the loosest."""
    if _HAS_NO_PREFIX.search(patch):
        yield "applied it with no a/ and b/ before its paths", [*_GIT_APPLY, "-p0"], patch
    # CRs on the diff's header lines mean that its line ends were converted in transit.
    if re.search(rb"^\+\+\+ .*\r$", patch, re.MULTILINE):
        patch = patch.replace(b"\r\n", b"\n")
        yield "turned the patch's CRLF into LF", _GIT_APPLY, patch
    else:
        yield "", _GIT_APPLY, patch
    yield "applied it ignoring changes of white space", [*_GIT_APPLY, "--ignore-whitespace"], patch
    yield "recounted the lines of its hunks", [*_GIT_APPLY, "--recount"], patch
    if shutil.which("patch"):
        method = "applied it with a fuzz of up to 5 lines"
        if _BINARY_WITHOUT_CONTENT.search(patch):
            method += ", without binary files whose content it lacks"
        yield method, _FUZZY, patch


def _paths_named(patch: bytes, scratch: str) -> Set[str]:
    paths: Set[str] = set()
    unprefixed = [["-p0"], ["-p0", "--reverse"]] if _HAS_NO_PREFIX.search(patch) else []
    for recount in ([], ["--recount"]):
        for reading in ([], ["--reverse"], *unprefixed):
            status, listed = _run([*_GIT_APPLY, "--numstat", "-z", *recount, *reading], patch, scratch)
            rows = listed.split(b"\0")[:-1] if status == 0 else []
            paths.update(os.fsdecode(row.split(b"\t", 2)[-1]) for row in rows)
        if paths:
            break
    return set(filter(_is_within, paths))


def _run(command: List[str], patch: bytes, folder: str) -> Tuple[int, bytes]:
    variables = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_DIR": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    try:
        done = subprocess.run(
            command,
            input=patch,
            cwd=folder,
            env=variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return 1, b"applying it took too long"
    return done.returncode, done.stderr if done.returncode else done.stdout


def _is_within(path: str) -> bool:
    parent = os.path.dirname(path)
    is_plain = not os.path.isabs(path) and not {"", ".", ".."} & set(path.split("/"))
    return is_plain and os.path.realpath(parent) == os.path.abspath(parent)


def _load(path: str) -> Optional[File]:
    if os.path.islink(path):
        return os.fsencode(os.readlink(path)), stat.S_IFLNK
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return file.read(_MAX_CHANGED_BYTES + 1), 0o755 if os.stat(path).st_mode & stat.S_IXUSR else 0o644


def _save(path: str, file: File) -> None:
    content, mode = file
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    if mode == stat.S_IFLNK:
        os.symlink(content, path)
        return
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as opened:
        opened.write(content)


def _files_in(stage: str) -> Iterator[Tuple[str, File]]:
    for parent, folders, names in os.walk(stage):
        for path in (os.path.join(parent, name) for name in names + folders):
            file = _load(path)
            if file:
                yield os.path.relpath(path, stage), file


def _differences(before: Dict[str, File], after: Dict[str, File]) -> Dict[str, List[Any]]:
    changes: Dict[str, List[Any]] = {path: [None, 0, False] for path in before if path not in after}
    for path, (content, mode) in after.items():
        if before.get(path) != (content, mode):
            changes[path] = [content.decode("latin-1"), mode, path not in before]
    return changes
