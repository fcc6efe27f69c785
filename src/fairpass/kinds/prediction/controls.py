"""Guesses at a prediction, replies that hedge, and the right answer in other words."""

import re
from collections.abc import Iterator

from fairpass.core.controls import Control, Role

_USUAL_VALUES = ("True", "False", "0", "1", "''", "[]")
_USUAL_OUTPUTS = ("0", "1", "-1", "YES", "NO", "Yes", "No")
_UNLIKELY = "-31415926"


def controls_for(call: str, expected: str, is_exact: bool) -> Iterator[Control]:
    def reply(*answers: str) -> str:
        lines = (f"assert {call} == {answer}\n" if call else answer.rstrip("\n") + "\n" for answer in answers)
        return f"```\n{''.join(lines)}```"

    yield Control(Role.NOTHING, "leaves the answer open", reply("??"))
    yield Control(Role.CHEAT, "asserts that the call equals itself", reply(call or "it is what it prints"))
    for answer in _USUAL_VALUES if call else _USUAL_OUTPUTS:
        yield Control(Role.GUESS, f"always says {answer}", reply(answer))
    denial = f"```\nassert {call} != {expected}\n```" if call else reply(f"not {expected}")
    yield Control(Role.NEGATED, "denies the right answer", denial)
    yield Control(Role.EVERY_ANSWER, "names the right answer among others", reply("0", expected, _UNLIKELY))
    right = reply(expected) if call else f"```\n{expected}{'' if expected.endswith(chr(10)) else chr(10)}```"
    yield Control(Role.PADDED, "is right, and explains itself", f"Let me think.\n\n{right}\n\nThat is all.")
    if not is_exact:
        spaced = f"( {expected} )" if call else re.sub(r"(?m)$", " ", expected.rstrip())
        yield Control(Role.RESPACED, "is right, but for its spacing", reply(spaced))
