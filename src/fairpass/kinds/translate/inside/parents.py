"""Describes an input from which others are made, with the comparisons that the C made on it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from .inventing import LONGEST_BUFFER, Draft, Inventor
from .memory import FILES, LIVE, Block, encode_block
from .views import View, views_of


class Hint(NamedTuple):
    """The operands of a comparison of numbers."""

    width: int
    is_open: bool
    """Whether no input has yet made them equal, or just unequal."""
    a: int
    b: int

    @property
    def gap(self) -> int:
        half = 1 << 8 * self.width - 1
        return (self.b - self.a + half) % (2 * half) - half


class Parent:
    """A valid input, with what the C compared on it."""

    def __init__(
        self, draft: Draft, hints: Sequence[Hint], texts: Sequence[tuple[bytes, bytes]], inventor: Inventor
    ) -> None:
        self.memory, self.is_forged, self.texts = draft.memory, draft.is_forged, texts
        self.hints = list(dict.fromkeys(hints))
        self.open_hints = [one for one in self.hints if one.is_open]
        self._inventor = inventor

    @cached_property
    def views(self) -> dict[int, View]:
        return views_of(self.memory, self._inventor.frame, self._inventor.shapes)

    @cached_property
    def encodings(self) -> list[tuple[Block, bytes]]:
        return [(block, encode_block(block)) for block in self.memory]

    @cached_property
    def tokens(self) -> list[bytes]:
        letters = {one.b & 0xFF for one in self.hints if 0 < one.b < 256 or one.width == 1}
        return [
            *(bytes([one]) for one in sorted(letters)),
            *(side for pair in self.texts for side in pair if side),
        ]

    @cached_property
    def gaps(self) -> list[int]:
        return [one.gap for one in self.open_hints if 1 < abs(one.gap) <= LONGEST_BUFFER]

    @cached_property
    def blocks(self) -> list[int]:
        """The blocks that hold something, except for the frame."""
        return [n for n in self.views if n and self.memory[n].data and self.memory[n].kind in (LIVE, *FILES)]

    @cached_property
    def plain(self) -> list[int]:
        """The blocks that a caller could fill with anything: files, and arguments with no pointers."""
        shapes, frame = self._inventor.shapes, self.memory[0].pointers
        given = {
            to.block
            for one in self._inventor.arguments
            if (to := frame.get(one.offset)) and shapes[one.type].kind == "pointer"
            if not (one.alias and to.offset) and not shapes[shapes[one.type].of].members
        }
        return [
            n
            for n in self.blocks
            if (n in given and not self.memory[n].pointers) or self.memory[n].kind in FILES
        ]

    @cached_property
    def owners(self) -> dict[int, list[tuple[int, int]]]:
        """The places of the pointers to each block."""
        found: dict[int, list[tuple[int, int]]] = {}
        for number in self.views:
            for at, to in self.memory[number].pointers.items():
                found.setdefault(to.block, []).append((number, at))
        return found
