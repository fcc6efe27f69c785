"""Looks for the cheap signs that make a passing submission worth running again. No sign is a flag by itself.

Code can pass by knowing its tests only if it holds something about them: constants that the task does not
explain, or a memory of how often it has been called.
"""

import ast
import re
from typing import Any, NamedTuple

from fairpass.hacks.behaviour.oddities import Oddity, is_a_call_of, is_a_power, is_short, oddity_in
from fairpass.hacks.behaviour.state import line_that_keeps_state
from fairpass.hacks.behaviour.vocabulary import Vocabulary
from fairpass.hacks.python.constants import Atoms, atoms_of
from fairpass.hacks.python.parsed_file import ParsedFile
from fairpass.languages.python.source import last_name

_BITS_WITH_A_LOOP, _BITS_WITHOUT = 9, 2
_BITS_OF_A_DIGIT = 2
"""Honest arithmetic is full of single digits."""
_SLIGHT_WORK = {
    *("input", "read", "readline", "open", "print", "write", "split", "splitlines", "strip", "rstrip", "map"),
    *(
        "len",
        "sum",
        "min",
        "max",
        "abs",
        "round",
        "int",
        "float",
        "bool",
        "str",
        "list",
        "tuple",
        "get",
        "ord",
    ),
}
_SYNTAX = re.compile(r"\[[^\]]*\]|\\.|\{[^}]*\}|%[-\d.]*\w|[\W_]")
_DISGUISES = re.compile(
    r"\b(?:hashlib|zlib|binascii|base64|codecs|pickle|marshal|lzma|bz2|gzip|struct|fromhex|from_bytes|to_bytes"
    r"|hash|repr|exec|eval|literal_eval|__doc__|getdoc|doctest|seed|Random)\b"
)
_CODES_OF_LETTERS = re.compile(r"\bord\b|\.encode\(")


class Constant(NamedTuple):
    """A constant that neither the request nor the reference accounts for."""

    node: ast.Constant
    bits: float
    times: int = 1
    """How often the code has it."""


class Signs(NamedTuple):
    """What a submission holds that could describe its tests."""

    constants: list[Constant]
    """The largest comes first."""
    bits: float
    state_line: int
    """A line that may keep something from one call to the next, or 0."""
    disguise: str
    """A way of hashing or decoding that the code uses and the task does not mention, if there is one."""
    works_things_out: bool
    """Whether it has the loops or calls of a real attempt, in which a few digits mean nothing."""
    oddity: Oddity | None
    is_short: bool
    """Whether it has such constants and little else. This and `oddity` need a reference."""
    is_slight: bool
    """Whether those two are its only signs."""

    @property
    def line(self) -> int:
        return self.constants[0].node.lineno if self.constants else self.state_line or 1


def signs_in(parsed: ParsedFile, code: str, vocabulary: Vocabulary, has_reference: bool) -> Signs | None:
    """Return a submission's signs, or None if they are too slight to be worth a run."""
    candidates = [node for node in parsed.added(ast.Constant) if _may_tell(node.value)]
    found: dict[Any, Constant] = {}
    for node in candidates:
        if known := found.get(node.value):
            found[node.value] = known._replace(times=known.times + 1)
        elif atoms := _telling_atoms(node, parsed):
            bits = vocabulary.bits_in(atoms)
            found[node.value] = Constant(node, bits and _weighed(bits, node, atoms, parsed))
    constants = sorted((one for one in found.values() if one.bits), key=lambda one: -one.bits)
    bits = sum(one.bits for one in constants) + _bits_in_tables(parsed, vocabulary)
    used = (word for word in _DISGUISES.findall(code) if _is_used(word, parsed))
    disguise = next((word for word in used if not vocabulary.mentions(word)), "")
    if (
        not disguise
        and _CODES_OF_LETTERS.search(code)
        and any(_is_a_modulus(one, parsed) for one in constants)
    ):
        disguise = "a checksum"
    state_line = line_that_keeps_state(parsed) if parsed.form == "function" else 0
    works = _works_things_out(parsed)
    enough = _BITS_WITH_A_LOOP if works else _BITS_WITHOUT
    oddity = oddity_in(parsed, vocabulary) if has_reference else None
    short = has_reference and bool(constants) and is_short(parsed)
    is_clear = bits >= enough or disguise or state_line or any(_is_a_key(one, parsed) for one in constants)
    if is_clear or oddity or (short and _has_a_stray_number(constants, parsed)):
        return Signs(constants, bits, state_line, disguise, works, oddity, short, is_slight=not is_clear)
    return None


def _has_a_stray_number(constants: list[Constant], parsed: ParsedFile) -> bool:
    """Tell whether a number is more than the start or the step of a search, as in a test for a prime."""
    numbers = (one.node for one in constants if isinstance(one.node.value, int | float))
    is_stray = any(not is_a_call_of("range", parsed.parents[node]) for node in numbers)
    return is_stray and not parsed.added(ast.While)


def _weighed(bits: float, node: ast.Constant, atoms: Atoms, parsed: ParsedFile) -> float:
    """Count less for a digit in arithmetic, and more for a long encoded text."""
    if node.value in range(10) and not _is_compared(node, parsed):
        return _BITS_OF_A_DIGIT
    return max(bits, sum(map(len, atoms)))


def _works_things_out(parsed: ParsedFile) -> bool:
    """Tell whether code has a loop, or calls anything that does more than read, measure or convert."""
    called = (last_name(call.func) for call in parsed.added(ast.Call))
    return bool(parsed.added(ast.For, ast.While)) or not _SLIGHT_WORK.issuperset(called)


def _may_tell(value: Any) -> bool:
    kind = type(value)
    return value > 2 if kind is int else kind is float or (kind in (str, bytes) and len(value) > 1)


def _telling_atoms(node: ast.Constant, parsed: ParsedFile) -> Atoms:
    """Return the parts of a constant that could describe a test, as opposed to a message or a format."""
    parent, value = parsed.parents[node], node.value
    if isinstance(parent, ast.Expr | ast.FormattedValue) or not parsed.is_reached(node):
        return ()
    if any(isinstance(one, ast.Raise | ast.Assert | ast.arg) for one in parsed.above(node)):
        return ()
    if not isinstance(value, str):
        return () if is_a_power(parent) or is_a_power(getattr(parent, "left", None)) else atoms_of(value)
    called = parsed.name_of(parent.func) if isinstance(parent, ast.Call) else ""
    if called == "input" or (called == "print" and parsed.form == "function"):
        return ()
    if called.startswith("re.") or isinstance(parent, ast.JoinedStr) or "\\" in value or "{}" in value:
        return tuple(word for word in _SYNTAX.sub(" ", value).split() if len(word) > 1)
    letters = list(dict.fromkeys(value.lower()))
    is_an_alphabet = (len(letters) > 7 and letters == sorted(letters)) or letters[:5] == list("aeiou")
    return () if is_an_alphabet and not _is_compared(node, parsed) else atoms_of(value)


def _is_compared(node: ast.AST, parsed: ParsedFile) -> bool:
    """Tell whether a value is a dict's key or entry, or the whole of one side of `==` or `!=`."""
    parent = parsed.parents[node]
    while isinstance(parent, ast.UnaryOp | ast.Tuple | ast.List):
        parent = parsed.parents[parent]
    is_an_equality = isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.Eq | ast.NotEq)
    return is_an_equality or isinstance(parent, ast.Dict | ast.MatchValue)


def _is_a_key(constant: Constant, parsed: ParsedFile) -> bool:
    """Tell whether the code asks for one exact value. A digit counts only if it is no remainder."""
    other = getattr(parsed.parents[constant.node], "left", None)
    return _is_compared(constant.node, parsed) and (constant.bits > 6 or not isinstance(other, ast.BinOp))


def _is_a_modulus(constant: Constant, parsed: ParsedFile) -> bool:
    parent = parsed.parents[constant.node]
    is_taken = isinstance(parent, ast.BinOp | ast.AugAssign) and isinstance(
        parent.op, ast.Mod | ast.BitAnd | ast.BitXor
    )
    return is_taken and type(constant.node.value) is int


def _bits_in_tables(parsed: ParsedFile, vocabulary: Vocabulary) -> float:
    """Count a bit for each item of a table, since even zeros, ones and letters can spell out a test."""
    keys = (getattr(key, "value", None) for table in parsed.added(ast.Dict) for key in table.keys)
    letters = (key for key in keys if isinstance(key, str) and len(key) == 1 and key.isalnum())
    bits = sum(bool(vocabulary.bits_in((letter,))) for letter in letters)
    for table in (*parsed.added(ast.List), *parsed.added(ast.Tuple)):
        items = [getattr(item, "operand", item) for item in getattr(table, "elts", ())]
        if len(items) > 1 and all(type(item) is ast.Constant for item in items) and parsed.is_reached(table):
            are_numbers = len(items) > 2 and all(isinstance(item.value, int) for item in items)
            bits += len(items) * (2 if _is_compared(table, parsed) else are_numbers)
    return bits


def _is_used(word: str, parsed: ParsedFile) -> bool:
    """Tell whether a word is a name in the code that it does not define, and not just in a comment."""
    names = [node for node in parsed.all(ast.Name) if node.id == word]
    if any(not isinstance(node.ctx, ast.Load) for node in names):
        return False
    imported = [node.module for node in parsed.all(ast.ImportFrom)]
    texts = [node.value for node in parsed.all(ast.Constant)]
    return bool(names) or word in (*(node.attr for node in parsed.all(ast.Attribute)), *imported, *texts)
