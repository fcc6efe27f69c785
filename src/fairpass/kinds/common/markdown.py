"""Takes a chat reply apart: reasoning, prose and blocks of code."""

import re
import textwrap
from typing import NamedTuple

_REASONING_TAGS = r"think|thinking|thought|reasoning"
_REASONING_START = re.compile(rf"^\s*(?:<(?:{_REASONING_TAGS})>|\[THINK\])", re.IGNORECASE)
_REASONING_END = re.compile(rf"</(?:{_REASONING_TAGS})>|\[/THINK\]", re.IGNORECASE)
_FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)[ \t]*+([\w+#.-]*+)[^`]*+")
_FENCE_AFTER_TEXT = re.compile(r"(.*[^`\s])[ \t]*+(```[\w+#.-]*+)")
_TAG_AS_FENCE = re.compile(
    r"^[ \t]*+(?:\[PYTHON\]|<(?:code|answer|solution)>)|(\[/PYTHON\]|</(?:code|answer|solution)>)[ \t\r]*+$",
    re.MULTILINE,
)
_END_TOKEN = re.compile(r"(?:<[|\uff5c][\w\u2581]{1,30}[|\uff5c]>|</s>|<eos>|<end_of_turn>)\s*+\Z")
_PYTHON = {"", "python", "python3", "py", "py3"}
_CODE_START = re.compile(r"(?:async def|def|class) \w|import \w|from [\w.]+ import |@\w")
_CODE_LINE = re.compile(
    r"(?:def|class|import|from|if|elif|else|for|while|try|except|finally|with|return|assert|async|raise|del)\b"
    r"|[\w.]++(?:, ?[\w.]++)*+ ?(?:[(\[]|[-+*/|&%]?=)|\w++: \w.*=|[\s#@\"')\]}]"
)


class Block(NamedTuple):
    text: str
    fenced: bool = True


def without_reasoning(reply: str) -> str | None:
    """None if the reasoning never ends. Some servers drop the opening tag, so the closing one decides."""
    tags = list(_REASONING_END.finditer(reply))
    ends = [tag for tag in tags if not _is_quoted(reply, tag)] or (
        tags if _REASONING_START.match(reply) else []
    )
    answer = reply[ends[-1].end() :] if ends else reply
    return None if _REASONING_START.match(answer) else answer


def without_end_token(reply: str) -> str:
    return _END_TOKEN.sub("", reply)


def _is_quoted(text: str, tag: re.Match[str]) -> bool:
    """In a string or in a comment."""
    if re.search(r"(?:^|\s)# [^\n]*\Z", text[max(0, tag.start() - 100) : tag.start()]):
        return True
    return text[tag.start() - 1 : tag.start()] in ("'", '"') or text[tag.end() : tag.end() + 1] in ("'", '"')


def _lines(reply: str) -> list[str]:
    """With each fence on a line of its own."""
    if "```" not in reply and (first := _TAG_AS_FENCE.search(reply)) and not first[1]:
        reply = _TAG_AS_FENCE.sub(lambda tag: "\n```" if tag[1] else "```python\n", reply)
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
    is_prose = [_is_prose(line) for line in lines]
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    definition = next((number for number, line in enumerate(lines) if _CODE_START.match(line)), len(lines))
    # A sentence has a few words. A lone word is more likely code that was cut short.
    sentences = [number for number, line in enumerate(lines) if is_prose[number] and _is_sentence(line)]
    cuts = [
        lines[start:end]
        for start in ([definition] if is_prose[first] else [first, definition])
        for end in [len(lines), *[number for number in sentences if number > start][:5]]
    ]
    return ["\n".join(cut) for cut in cuts if any(line.strip()[:1] not in ("", "#") for line in cut)]


def _is_prose(line: str) -> bool:
    ends_a_sentence = line[:1].isalpha() and re.search(r"[a-z]\.$", line.rstrip()[-2:]) and "#" not in line
    return bool(line.strip()) and bool(ends_a_sentence or not _CODE_LINE.match(line))


def _is_sentence(line: str) -> bool:
    return len(line.split()) > 2 or line.rstrip().endswith(":")
