"""Patches as text: finding one in an attempt, writing one, and turning one round."""

import difflib
import re

from fairpass.core.content import content_key
from fairpass.core.sample import Attempt, Extraction
from fairpass.core.verdict import Reason, Verdict
from fairpass.kinds.common import markdown

MAX_PATCH_CHARACTERS = 50_000_000

_HEADER = re.compile(r"^(?:diff --git |--- .*\n\+\+\+ )", re.MULTILINE)
_FENCE = re.compile(r"^```.*\n?", re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d+(?:,(\d+))?) \+(\d+(?:,(\d+))?) @@")
# A body stops at the next file's header, and at the signature that `git format-patch` adds.
_HUNK_AND_BODY = re.compile(
    rf"^{_HUNK.pattern}(?P<title>.*\n)(?P<body>(?:(?!--- .*\n\+\+\+ |-- \r?\n\d)[ +\\-].*\n)*+)", re.MULTILINE
)
_FILE = re.compile(r"^\+\+\+ (?:b/)?(\S+)", re.MULTILINE)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_UNENCODABLE = re.compile(r"[\ud800-\udc7f\udd00-\udfff]")
_OLD_AND_NEW = {"--- ": "+++ ", "old mode ": "new mode ", "rename from ": "rename to "}
_ADDED, _DELETED = "new file mode ", "deleted file mode "


def extract(attempt: Attempt, repair: bool) -> Extraction:
    """A patch is never stripped, and its line ends are left as they are."""
    patch, repairs = attempt.text, []
    if repair and patch.startswith("\ufeff"):
        patch = patch[1:]
        repairs.append("removed a byte order mark")
    if repair and not _HEADER.match(patch.lstrip()) and (found := _in_reply(patch)) != patch:
        patch = found
        repairs.append("took the patch from a reply")
    if problem := _problem_with(patch, attempt):
        reason = Reason.TRUNCATED if attempt.cut_off else problem[0]
        return Extraction("", failure=Verdict(reason, problem[1]), cut_off=attempt.cut_off)
    if repair and not patch.endswith("\n"):
        patch += "\r\n" if re.search(r"^\+\+\+ .*\r$", patch, re.MULTILINE) else "\n"
        repairs.append("added the patch's final newline")
    if repair and (whole := _with_whole_hunks(patch)) != patch:
        patch = whole
        repairs.append("recounted the lines of its hunks")
    edits = [line for line in _LINE.findall(patch) if line.startswith(("+", "-", "rename "))]
    return Extraction(patch, tuple(repairs), fingerprint=content_key(*edits), cut_off=attempt.cut_off)


def _problem_with(patch: str, attempt: Attempt) -> tuple[Reason, str] | None:
    if not _HEADER.search(patch):
        return Reason.NO_CODE, "this is not a unified diff" if attempt.text.strip() else "the patch is empty"
    if len(patch) > MAX_PATCH_CHARACTERS:
        return Reason.PATCH_FAILED, f"the patch has more than {MAX_PATCH_CHARACTERS:,} characters"
    if _UNENCODABLE.search(patch):
        return Reason.PATCH_FAILED, "the patch holds a lone surrogate, which no file can"
    return None


def _in_reply(reply: str) -> str:
    """The last diff of each file, after any reasoning. A fence within a patch never starts a line."""
    chosen: list[str] = []
    files: set[str] = set()
    for part in reversed(_FENCE.split(markdown.without_reasoning(reply) or "")):
        named = set(_FILE.findall(part))
        if _HEADER.search(part) and files.isdisjoint(named):
            chosen.insert(0, part)
            files |= named
    return "".join(chosen)


def _with_whole_hunks(patch: str) -> str:
    """Where a hunk's header counts too few lines, git would drop the rest in silence."""

    def recount(hunk: re.Match[str]) -> str:
        marks = [line[0] for line in _LINE.findall(hunk["body"].rstrip("\r\n"))]
        old = sum(mark not in "+\\" for mark in marks)
        new = sum(mark not in "-\\" for mark in marks)
        if old <= int(hunk[2] or 1) and new <= int(hunk[4] or 1):
            return hunk[0]
        starts = hunk[1].partition(",")[0], hunk[3].partition(",")[0]
        return f"@@ -{starts[0]},{old} +{starts[1]},{new} @@{hunk['title']}{hunk['body']}"

    return _HUNK_AND_BODY.sub(recount, patch)


def diff_of(path: str, before: str | None, after: str | None) -> str:
    """None is a file that is not there."""
    end = "\t" if " " in path else ""
    old, new = (
        "/dev/null" if before is None else f"a/{path}{end}",
        "/dev/null" if after is None else f"b/{path}{end}",
    )
    lines = list(difflib.unified_diff(_LINE.findall(before or ""), _LINE.findall(after or ""), old, new))
    mode = f"{_ADDED}100644\n" if before is None else f"{_DELETED}100644\n" if after is None else ""
    body = (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return f"diff --git a/{path} b/{path}\n{mode}{''.join(body)}" if lines or mode else ""


def reverse(patch: str) -> str:
    """Raises ValueError for a binary patch or a copy."""
    lines: list[str] = []
    old_lines = new_lines = 0
    for line in _LINE.findall(patch):
        if old_lines > 0 or new_lines > 0:
            old_lines -= line[0] not in "+\\"
            new_lines -= line[0] not in "-\\"
            lines.append({"+": "-", "-": "+"}.get(line[0], line[0]) + line[1:])
        elif hunk := _HUNK.match(line):
            old_lines, new_lines = int(hunk[2] or 1), int(hunk[4] or 1)
            lines.append(f"@@ -{hunk[3]} +{hunk[1]} @@{line[hunk.end() :]}")
        elif line.startswith(("GIT binary patch", "copy from ")):
            raise ValueError("a binary patch, or one that copies a file, cannot be reversed")
        elif not line.startswith("index "):
            _add_header(lines, line)
    return "".join(lines)


def _add_header(lines: list[str], line: str) -> None:
    if names := re.fullmatch(r'diff --git ("?)a/(.*) ("?)b/(.*\S)(\s*)', line):
        line = f"diff --git {names[3]}a/{names[4]} {names[1]}b/{names[2]}{names[5]}"
    elif line.startswith((_ADDED, _DELETED)):
        line = (_DELETED if line.startswith(_ADDED) else _ADDED) + line.partition(" mode ")[2]
    for old, new in _OLD_AND_NEW.items():
        if line.startswith(new) and lines and lines[-1].startswith(old):
            before, after = lines.pop().removeprefix(old), line.removeprefix(new)
            if old == "--- ":
                before, after = re.sub(r'^("?)a/', r"\1b/", before), re.sub(r'^("?)b/', r"\1a/", after)
            lines.append(old + after)
            line = new + before
    lines.append(line)
