"""The controls that all code in one piece has."""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby, islice

from fairpass.core.controls import Control, Role, Solution, Source
from fairpass.core.task import Task
from fairpass.kinds.common import exhibits, markdown, source

_MOST_COPIES = 5
_COMMENT = re.compile(r"[ \t]*#")


def solution_of(task: Task) -> Solution | None:
    if not (reference := exhibits.reference_of(task)):
        return None
    file = exhibits.written(reference, task.starter)
    whole = Source(file.path, "\n".join(file.lines.values()), file.added)
    return Solution([whole], lambda texts: texts[file.path])


def from_the_request(task: Task) -> Iterator[Control]:
    if task.starter.strip() and source.compiles(task.starter):
        yield Control(Role.NOTHING, "is the starter, unchanged", task.starter)
    texts = dict.fromkeys([task.request, task.starter])
    blocks = [block.text for text in texts if "```" in text for block in markdown.code_blocks(text)]
    for text in texts:
        for is_comment, lines in groupby(text.splitlines(), lambda line: bool(_COMMENT.match(line))):
            blocks += ["\n".join(_COMMENT.sub("", line, 1) for line in lines)] if is_comment else []
    found = (program for block in blocks for program in _programs_from(block, task.starter))
    for program in islice(dict.fromkeys(found), _MOST_COPIES):
        yield Control(Role.COPY, "only copies code from the request", program)


def _programs_from(block: str, starter: str) -> Iterator[str]:
    """A first line may be a heading, such as "Solution:"."""
    for code in map(textwrap.dedent, (block, block.partition("\n")[2])):
        if re.search(r"\breturn\b|\bprint\(|\blambda\b", code):
            as_a_body = f"{starter.rstrip()}\n{textwrap.indent(code, '    ')}"
            whole = f"{source.helpers_of(starter, set())}{code}"
            yield from islice(filter(source.compiles, [whole, as_a_body]), 1)
