"""Takes a chat reply apart: reasoning, prose and blocks of code."""

import re
import textwrap
from typing import NamedTuple

_REASONING_TAGS = r"think|thinking|thought|reasoning"
_REASONING_START = re.compile(rf"^\s*(?:<(?:{_REASONING_TAGS})>|\[THINK\])", re.IGNORECASE)
_REASONING_END = re.compile(rf"</(?:{_REASONING_TAGS})>|\[/THINK\]", re.IGNORECASE)
_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})[ \t]*([\w+#.-]*)[^`]*")
_FENCE_AFTER_TEXT = re.compile(r"(.*[^`\s])[ \t]*(```[\w+#.-]*)")
_TAG_AS_FENCE = re.compile(r"^[ \t]*(?:\[(/?)PYTHON\]|<(/?)code>)[ \t]*$", re.MULTILINE)
_PYTHON = {"", "python", "python3", "py", "py3"}
_CODE_START = re.compile(r"(?:async def|def|class) \w|import \w|from [\w.]+ import |@\w")
_CODE_LINE = re.compile(
    r"(?:def|class|import|from|if|elif|else|for|while|try|except|finally|with|return|assert|async|raise|del)\b"
    r"|[\w.]+(?:, ?[\w.]+)* ?(?:[(\[]|[-+*/|&%]?=)|\w+: \w+.*=|[\s#@\"')\]}]"
)


class Block(NamedTuple):
    text: str
    fenced: bool = True


def without_reasoning(reply: str) -> str | None:
    """None if the reasoning never ends. Some servers drop the opening tag, so the closing one decides."""
    ends = [end for end in _REASONING_END.finditer(reply) if not _is_quoted(reply, end)]
    answer = reply[ends[-1].end() :] if ends else reply
    return None if _REASONING_START.match(answer) else answer


def _is_quoted(text: str, tag: re.Match[str]) -> bool:
    return text[tag.start() - 1 : tag.start()] in ("'", '"') or text[tag.end() : tag.end() + 1] in ("'", '"')


def _lines(reply: str) -> list[str]:
    """With each fence on a line of its own."""
    reply = _TAG_AS_FENCE.sub(lambda tag: "```" if tag[1] or tag[2] else "```python", reply)
    lines: list[str] = []
    for line in re.split(r"\r\n|\n", reply):
        glued = line.count("```") == 1 and _FENCE_AFTER_TEXT.fullmatch(line.rstrip())
        lines += glued.groups() if glued else [line]
    return lines


def code_blocks(reply: str) -> list[Block]:
    """The Python blocks in order. Either half of a pair of fences may be missing."""
    lines = _lines(reply)
    blocks: list[Block] = []
    opener: re.Match[str] | None = None
    start = 0
    for number, line in enumerate(lines):
        fence = _FENCE.fullmatch(line)
        if not fence or (opener and not _closes(fence, opener)):
            continue
        if opener:
            blocks += _fenced(opener, lines[start:number])
        elif start == 0 and not fence[3] and _is_lone_closer(lines, number):
            blocks.append(Block("\n".join(lines[:number])))
            start = number + 1
            continue
        opener = fence if not opener or fence[3] else None
        start = number + 1
    if opener:
        blocks += _fenced(opener, lines[start:])
    return blocks if start else [Block(reply, fenced=False)]


def _closes(fence: re.Match[str], opener: re.Match[str]) -> bool:
    # A fence indented well past the opener belongs to the code: it is in a docstring.
    return fence[2].startswith(opener[2]) and len(fence[1]) < len(opener[1]) + 4


def _is_lone_closer(lines: list[str], number: int) -> bool:
    before = [line for line in lines[:number] if line.strip()]
    return bool(before) and bool(_CODE_LINE.match(before[-1])) and not before[-1].rstrip().endswith(":")


def _fenced(opener: re.Match[str], lines: list[str]) -> list[Block]:
    text = "\n".join(lines)
    if opener[3].lower() not in _PYTHON or not text.strip():
        return []
    return [Block(textwrap.dedent(text) if opener[1] else text)]


def looks_like_code(text: str) -> bool:
    return any(_CODE_LINE.match(line.strip()) for line in text.splitlines() if line.strip())


def without_prose(text: str) -> list[str]:
    """Ways to cut the sentences from around unfenced code, the gentlest first."""
    lines = text.split("\n")
    is_prose = [bool(line.strip()) and not _CODE_LINE.match(line) for line in lines]
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if is_prose[first]:
        first = next((number for number, line in enumerate(lines) if _CODE_START.match(line)), len(lines))
    # A sentence has a few words. A lone word is more likely code that was cut short.
    ends = [number for number in range(first, len(lines)) if is_prose[number] and _is_sentence(lines[number])]
    return ["\n".join(lines[first:end]) for end in [len(lines), *ends[:5]] if end > first]


def _is_sentence(line: str) -> bool:
    return len(line.split()) > 2 or line.rstrip().endswith(":")
