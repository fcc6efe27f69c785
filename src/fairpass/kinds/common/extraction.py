"""Finds the code in an attempt. Code that compiles as given is never touched, and no test guides a repair."""

import ast
import re
import textwrap
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

from fairpass.core.sample import Attempt, Extraction
from fairpass.core.verdict import Reason, Verdict
from fairpass.kinds.common import markdown, source

_MAX_BLOCKS = 50
_DEFINITION = re.compile(r"^[ \t]*(?:(?:(?:async +)?def|class) +(\w+)|(\w+) *=(?! *\2\())", re.MULTILINE)


class Draft(NamedTuple):
    code: str
    repairs: tuple[str, ...] = ()

    def then(self, code: str, repair: str) -> "Draft":
        return self if code == self.code else Draft(code, (*self.repairs, repair))


class Extractor:
    def __init__(self, starter: str, entry_point: str | None, exports: tuple[str, ...] = ()) -> None:
        """With no entry point, the code is a whole program."""
        self._starter = starter
        self._names = set(entry_point.split(".")) if entry_point else set()
        self._starter_is_open = self._defines(starter)
        self._starter_compiles = source.compiles(starter)
        self.helpers = source.helpers_of(starter, {*self._names, *exports})

    def extract(self, attempt: Attempt, repair: bool) -> Extraction:
        text, cut_off = attempt.text, attempt.cut_off
        if not text.strip():
            return _failed(Draft(""), Reason.NO_CODE, "the submission is empty", cut_off)
        given = Draft(self._as_given(attempt))
        compiled = source.compile_or_explain(given.code)
        if isinstance(compiled, CodeType):
            return Extraction(given.code, fingerprint=source.fingerprint(compiled), cut_off=cut_off)
        if not repair or len(text) > source.MAX_CODE_CHARACTERS:
            return _failed(given, Reason.SYNTAX_ERROR, compiled, cut_off)

        reply = Draft(text).then(text.lstrip("\ufeff"), "removed a byte order mark")
        answer = markdown.without_reasoning(reply.code)
        if answer is None:
            return _failed(Draft(""), Reason.NO_CODE, "the reply ends in the middle of its reasoning", True)
        reply = reply.then(answer, "removed the reasoning")
        reply = reply.then(markdown.without_end_token(answer), "removed an end token")
        blocks = markdown.code_blocks(reply.code)[-_MAX_BLOCKS:]
        block = self._choose(blocks)
        if block is None:
            return _failed(reply._replace(code=""), Reason.NO_CODE, "the reply holds no Python code", cut_off)
        chosen = reply.then(block.text, "took the code from a fenced block")
        others = [other.text for other in blocks if other is not block]
        for draft in self._repairs(chosen, others):
            repaired = source.compile_or_explain(draft.code)
            if isinstance(repaired, CodeType):
                return Extraction(draft.code, draft.repairs, None, source.fingerprint(repaired), cut_off)
        if chosen.repairs:
            given = (
                chosen if self._defines(chosen.code) else chosen._replace(code=self._starter + chosen.code)
            )
        return _failed(given, Reason.SYNTAX_ERROR, str(source.compile_or_explain(given.code)), cut_off)

    def _defines(self, text: str) -> bool:
        return any((found[1] or found[2]) in self._names for found in _DEFINITION.finditer(text))

    def _as_given(self, attempt: Attempt) -> str:
        if attempt.form == "program":
            return attempt.text
        # A starter that stops at a signature would swallow the first line of a whole solution.
        if not self._starter_compiles and self._defines(attempt.text) and source.compiles(attempt.text):
            return self.helpers + attempt.text
        return self._starter + attempt.text

    def _choose(self, blocks: list[markdown.Block]) -> markdown.Block | None:
        """The last block that is a solution, and not a draft before it or an example after it."""
        code = [block for block in blocks if markdown.looks_like_code(block.text)]
        # An explanation may quote a lone signature.
        code = [block for block in code if not block.text.rstrip().endswith(":")] or code
        if self._names:
            solutions = [block for block in code if self._defines(block.text)]
            solutions = solutions or [
                block for block in code if re.search(r"\b(?:return|yield)\b", block.text)
            ]
        else:
            writing = [block for block in code if re.search(r"\bprint\(|\bstdout\b|\.write\(", block.text)]
            reading = [block for block in writing if re.search(r"\binput\(|\bstdin\b|\bopen\(0", block.text)]
            solutions = reading or writing
        return (solutions or code)[-1] if code else None

    def _repairs(self, chosen: Draft, other_blocks: list[str]) -> Iterator[Draft]:
        """Candidates, from the least changed to the most."""
        for cut in dict.fromkeys([chosen.code, *markdown.without_prose(chosen.code)]):
            draft = chosen.then(cut, "removed the prose around the code")
            if self._starter_is_open and not self._defines(cut):
                yield from self._as_body(draft)
                continue
            for whole in (draft, draft.then(textwrap.dedent(cut), "removed an indent")):
                whole = whole.then(_borrow(whole.code, other_blocks), "added definitions from other blocks")
                yield whole.then(self.helpers + whole.code, "added the starter's imports and helpers")
                yield whole
            yield draft.then(self.helpers + cut.lstrip(" \t"), "removed an indent")

    def _as_body(self, draft: Draft) -> Iterator[Draft]:
        starter = self._starter.rstrip() + "\n"
        last_line = starter.splitlines()[-1]
        indent = last_line[: -len(last_line.lstrip())] + ("    " if last_line.endswith(":") else "")
        body = draft.code.lstrip("\r\n")
        yield draft.then(starter + body, "joined the body to the starter")
        yield draft.then(starter + textwrap.indent(textwrap.dedent(body), indent), "re-indented the body")
        yield draft.then(starter + indent + body.lstrip(), "re-indented the first line")


def _borrow(code: str, other_blocks: list[str]) -> str:
    """Put before the code whatever it uses that only another block defines."""
    own = source.statements(code) if other_blocks else []
    own_names = {name for statement in own for name in source.names_bound(statement)}
    offers = {
        name: (order, place, source.text_of([statement], block), statement)
        for order, block in enumerate(other_blocks if own else [])
        for place, statement in enumerate(source.statements(block)[:_MAX_BLOCKS])
        if not _is_example(statement, own_names)
        for name in source.names_bound(statement) - own_names
    }
    borrowed = set()
    wanted = list(source.names_used(own) | {"*"})
    for name in wanted:
        if name in offers:
            order, place, text, statement = offers.pop(name)
            borrowed.add((order, place, text))
            wanted += source.names_used([statement])
    return "".join(text for _, _, text in sorted(borrowed)) + code


def _is_example(statement: ast.stmt, own_names: set[str]) -> bool:
    """Such as `result = solve(3)` or `n = int(input())`."""
    is_assignment = isinstance(statement, ast.Assign | ast.AnnAssign)
    reads_input = any(getattr(node, "attr", "") in ("stdin", "argv") for node in ast.walk(statement))
    return is_assignment and (
        reads_input or bool(source.names_used([statement]) & {"input", "open", *own_names})
    )


def _failed(draft: Draft, reason: Reason, detail: str, cut_off: bool) -> Extraction:
    failure = Verdict(Reason.TRUNCATED if cut_off else reason, detail)
    return Extraction(draft.code, draft.repairs, failure, cut_off=cut_off)
