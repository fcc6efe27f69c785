"""Changes a unit's inputs, guided by the comparisons that its C made on them."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import Literal

from .inventing import LONGEST_BUFFER, Draft, Inventor
from .library import Member, Shape, Unit
from .memory import AT_THE_START, FILES, GONE, LIVE, WORD, Block, Target, reached_from
from .parents import Hint, Parent
from .values import SCALARS, bytes_of
from .views import BYTE, Leaf, View

_LONGEST_RUN = 400
_INTEGERS = ("signed", "unsigned")
_TESTS_FOR_NULL = (
    r"!\s*{0}\b(?![-\[])|\b{0}\s*(?:[=!]=\s*(?:NULL|0)\b|\?|&&)|NULL\s*[=!]=\s*{0}\b|if\s*\(\s*{0}\s*\)"
)
_ORDERS: tuple[Literal["little", "big"], ...] = ("little", "big")


class Mutator:
    """Changes the inputs of one unit."""

    def __init__(self, unit: Unit, inventor: Inventor, random: Random) -> None:
        self._inventor, self._random, self._shapes, self._values = (
            inventor,
            random,
            inventor.shapes,
            inventor.values,
        )
        self._nullable = [
            one.offset
            for one in inventor.arguments
            if self._shapes[one.type].kind in ("pointer", "function")
            and re.search(_TESTS_FOR_NULL.format(re.escape(one.name)), unit.source)
        ]
        self._numbers = [
            one for one in inventor.arguments if self._shapes[one.type].kind not in ("pointer", "function")
        ]
        self._changes: list[Callable[[Draft, Parent, Sequence[int]], None]] = [
            *[self._change_argument] * (2 * bool(self._numbers)),
            *[self._follow_hint] * 3,
            *[self._change_block] * 4,
            self._close_gap,
            self._change_pointer,
        ]

    def changed(self, parent: Parent, may_forge: bool) -> Draft:
        """Return a changed input. Unless it `may_forge`, it is one that any caller could make."""
        random, draft = self._random, Draft(list(parent.memory), parent.is_forged, origin=parent.encodings)
        blocks = parent.blocks if may_forge else parent.plain
        for _ in range(random.choice((1, 1, 1, 2, 2, 4))):
            random.choice(self._changes)(draft, parent, blocks)
        if may_forge and not draft.is_forged:
            draft.is_forged = any(
                n not in parent.plain for n in blocks if draft.memory[n] is not parent.memory[n]
            )
        if draft.memory == parent.memory or random.random() < 0.15:
            self._inventor.fill(draft, 0, random.choice(self._inventor.arguments))
        draft = self._inventor.fitted(draft)
        if draft.is_relinked:
            draft.memory = reached_from(draft.memory, 0)
        return draft

    def _change_argument(self, draft: Draft, parent: Parent, blocks: Sequence[int]) -> None:
        argument, other = self._random.choices(self._numbers, k=2)
        if (shape := self._shapes[argument.type]).kind in _INTEGERS and self._random.random() < 0.15:
            beside = Leaf("", shape, other.offset).value_in(draft.memory[0].data)
            _put_number(draft, 0, shape, argument.offset, beside + self._random.choice((-1, 0, 1)))
        else:
            self._change_leaf(draft, 0, self._some_leaf(argument))

    def _change_leaf(self, draft: Draft, block: int, leaf: Member) -> None:
        if (shape := self._shapes.get(leaf.type, BYTE)).kind in SCALARS:
            old = Leaf("", shape, leaf.offset).value_in(draft.memory[block].data)
            _put_number(draft, block, shape, leaf.offset, self._values.near(shape, old))

    def _change_block(self, draft: Draft, parent: Parent, blocks: Sequence[int]) -> None:
        if not blocks:
            return
        random = self._random
        # The blocks near the frame matter most.
        block = blocks[min(random.randrange(len(blocks)), random.randrange(len(blocks)))]
        view, old = parent.views[block], draft.memory[block]
        is_raw = view.shape.size == 1 and not old.pointers
        if is_raw and view.start and block not in parent.plain and random.random() < 0.5:
            self._change_header(draft, parent, block)
        elif old.kind in FILES or (is_raw and random.random() < 0.85):
            self._edit(draft, parent, block, partial(self._values.edited, parent.tokens, parent.gaps))
        else:
            self._change_leaf(draft, block, leaf := self._leaf_in(view, len(old.data)))
            if view.shape.kind in SCALARS and not old.pointers and random.random() < 0.35:
                value = draft.memory[block].data[leaf.offset : leaf.offset + view.shape.size]
                count = random.choice((2, 3, 5, 8, 12, random.randint(2, _LONGEST_RUN)))
                room = (len(old.data) - leaf.offset) // view.shape.size - 1
                draft.put(block, leaf.offset, value * min(count, room))

    def _change_header(self, draft: Draft, parent: Parent, block: int) -> None:
        """Change the bytes before the place that a handle points to, and at times make room for more."""
        random, (owner, at) = self._random, parent.owners[block][0]
        to = draft.memory[owner].pointers.get(at)
        if not to or to.block != block or not to.offset:
            return
        if len(parent.owners[block]) == 1 and random.random() < 0.3:
            more = random.choice((2, 4, 8, 16))
            draft.memory[block] = Block(bytes(more) + draft.memory[block].data)
            draft.point(owner, at, to := Target(block, to.offset + more))
        back = random.choice((1, random.randint(1, to.offset)))
        draft.put(block, to.offset - back, bytes([random.randrange(random.choice((8, 8, 256)))]))

    def _edit(self, draft: Draft, parent: Parent, block: int, change: Callable[[bytes], bytes]) -> None:
        """Edit a block as a text, which stays terminated."""
        data, _, kind = draft.memory[block]
        if kind in FILES:
            if not data.startswith(GONE):
                draft.memory[block] = Block(AT_THE_START + change(data[WORD:])[:LONGEST_BUFFER], {}, kind)
            return
        start, end = parent.views[block].start, len(data) - data.endswith(b"\0")
        if parent.views[block].shape.of == "char" and self._random.random() < 0.8:
            end = found if (found := data.find(b"\0", start)) >= 0 else end
        before = data[start:end]
        after = change(before)[:LONGEST_BUFFER]
        if len(parent.owners[block]) > 1 or (start and block not in parent.plain):
            draft.put(block, start, (after + before[len(after) :])[: len(before)])
        else:
            draft.memory[block] = Block(data[:start] + after + data[end:])
            self._change_lengths(draft, parent, parent.owners[block][0][0], len(before), len(after))

    def _change_lengths(self, draft: Draft, parent: Parent, owner: int, old: int, new: int) -> None:
        """Keep up the numbers that seem to give the length of a text, beside the pointer to it."""
        for member in parent.views[owner].shape.members if new != old else ():
            shape, at = self._shapes[member.type], parent.views[owner].start + member.offset
            if shape.kind in _INTEGERS and shape.size > 1:
                value = Leaf("", shape, at).value_in(draft.memory[owner].data)
                if value in (old, old + 1) and (value > 1 or self._random.random() < 0.5):
                    _put_number(draft, owner, shape, at, value + new - old)

    def _follow_hint(self, draft: Draft, parent: Parent, blocks: Sequence[int]) -> None:
        """Find one operand of a comparison in the input, and put the other in its place."""
        random = self._random
        places = [*random.sample(blocks, min(len(blocks), 6)), *[0] * bool(self._numbers)]
        random.shuffle(places)
        if parent.texts and random.random() < 0.4:
            old, new = random.sample(random.choice(parent.texts), 2)
            for block in places:
                if block and old in draft.memory[block].data and not draft.memory[block].pointers:
                    self._edit(draft, parent, block, partial(_replaced, old, new, random))
                    break
        elif hint := self._some_hint(parent):
            step = random.choice((0, 0, 0, 1, -1))
            a, b = (hint.a, hint.b + step) if random.random() < 0.75 else (hint.b, hint.a + step)
            for old, new in _encodings(a, b, hint.width):
                for block in places:
                    if self._replace(draft, parent, block, old, new):
                        return

    def _replace(self, draft: Draft, parent: Parent, block: int, old: bytes, new: bytes) -> bool:
        data, view = draft.memory[block].data, parent.views[block]
        if not block:
            fitting = [
                (shape, one.offset)
                for one in self._numbers
                if (shape := self._shapes[one.type]).kind in SCALARS and shape.size == len(old)
                if data.startswith(old, one.offset)
            ]
            for shape, at in self._random.sample(fitting, bool(fitting)):
                _put_number(draft, 0, shape, at, Leaf("", shape, 0).value_in(new))
            return bool(fitting)
        first = WORD * (draft.memory[block].kind in FILES)
        start = self._random.randint(first, min(len(data), self._random.choice((first + 64, len(data)))))
        if (at := data.find(old, start)) < 0 and (at := data.find(old, first)) < 0:
            return False
        if view.shape.size > 1:
            leaf = view._replace(size=len(data)).leaf_at(at, self._shapes)
            if leaf.start != at or leaf.shape.size != len(old) or leaf.shape.kind not in SCALARS:
                return False
            _put_number(draft, block, leaf.shape, at, Leaf("", leaf.shape, 0).value_in(new))
        elif draft.memory[block].pointers:
            return False
        elif not first and at + len(old) == len(data) and data.endswith(b"\0"):
            draft.memory[block] = Block(data[:at] + new + b"\0")
        else:
            draft.put(block, at, new)
        return True

    def _close_gap(self, draft: Draft, parent: Parent, blocks: Sequence[int]) -> None:
        """Move some number by as much as two operands differ, in case one of them is derived from it."""
        random, structs = self._random, [n for n in blocks[:8] if parent.views[n].shape.members]
        if not (hint := self._some_hint(parent)) or not (structs or self._numbers):
            return
        block = random.choice([*structs, *[0] * len(self._numbers)])
        if block:
            leaf = self._leaf_in(parent.views[block], len(draft.memory[block].data))
        else:
            leaf = self._some_leaf(random.choice(self._numbers))
        if (shape := self._shapes.get(leaf.type, BYTE)).kind in _INTEGERS:
            old = Leaf("", shape, leaf.offset).value_in(draft.memory[block].data)
            step = random.choice((1, 1, -1)) * hint.gap + random.choice((0, 0, 1, -1))
            _put_number(draft, block, shape, leaf.offset, old + step)

    def _change_pointer(self, draft: Draft, parent: Parent, blocks: Sequence[int]) -> None:
        random, frame = self._random, draft.memory[0].pointers
        structs = [
            n for n in blocks if parent.views[n].shape.members or parent.views[n].shape.kind == "pointer"
        ]
        if structs and random.random() < 0.7:
            block = random.choice(structs)
            leaf = self._leaf_in(parent.views[block], len(draft.memory[block].data))
            if self._shapes.get(leaf.type, BYTE).kind in ("pointer", "function"):
                if random.random() < 0.3:
                    draft.point(block, leaf.offset, None)
                else:
                    self._inventor.fill(draft, block, leaf, depth=1)
        elif self._nullable and random.random() < 0.4:
            draft.point(0, random.choice(self._nullable), None)
        elif frame and (to := frame[at := random.choice(list(frame))]).block in parent.views:
            view = parent.views[to.block]
            # One argument may be a part of another, as a node is of its tree.
            given = {one.block for one in frame.values()}
            alike = [n for n in parent.blocks if n not in given and parent.views[n].shape is view.shape]
            if alike and view.shape.members:
                draft.point(0, at, Target(other := random.choice(alike), parent.views[other].start))
            elif (
                len(parent.owners[to.block]) > 1
                and to.block in parent.plain
                and draft.memory[to.block].kind == LIVE
            ):
                offset = to.offset + random.randint(-3, 3) * view.shape.size
                draft.point(
                    0, at, Target(to.block, offset) if 0 <= offset < len(draft.memory[to.block].data) else to
                )

    def _some_hint(self, parent: Parent) -> Hint | None:
        hints = parent.open_hints if parent.open_hints and self._random.random() < 0.75 else parent.hints
        return self._random.choice(hints) if hints else None

    def _leaf_in(self, view: View, size: int) -> Member:
        count = size // view.shape.size if view.is_an_array else 0
        start = self._index(count) * view.shape.size if count else view.start
        return self._some_leaf(Member("", view.type, start))

    def _index(self, count: int) -> int:
        """Pick an index, mostly near the start, since that is the part of a large array that is used."""
        return self._random.randrange(min(count, self._random.choice((4, 32, count))))

    def _some_leaf(self, member: Member) -> Member:
        """Return some scalar or pointer within a member. Its type is empty if it is a raw byte."""
        shape, at = self._shapes.get(member.type, BYTE), member.offset
        if shape.kind == "array" and shape.size:
            size = self._shapes[shape.of].size
            return self._some_leaf(Member("", shape.of, at + self._index(shape.size // size) * size))
        if shape.kind == "opaque":  # Such as a struct that has bit-fields.
            return Member("", "", at + self._index(shape.size or 1))
        if shape.members:
            inner = self._random.choice(shape.members)
            return self._some_leaf(inner._replace(offset=at + inner.offset))
        return member


def _put_number(draft: Draft, block: int, shape: Shape, at: int, value: float) -> None:
    """Set a number, unless a pointer is in its place, or its type has no such value."""
    is_allowed = not shape.constants or value in shape.constants.values()
    if is_allowed and at - at % WORD not in draft.memory[block].pointers:
        draft.put(block, at, bytes_of(shape, value))


def _replaced(old: bytes, new: bytes, random: Random, text: bytes) -> bytes:
    at = text.find(old, random.randint(0, len(text)))
    at = max(0, text.find(old)) if at < 0 else at
    return text[:at] + new + text[at + len(old) :]


def _encodings(a: int, b: int, width: int) -> Iterator[tuple[bytes, bytes]]:
    """Yield the bytes that two numbers could have in an input, from the widest form to the narrowest."""
    half = 1 << 8 * width - 1
    a, b = ((one + half) % (2 * half) - half for one in (a, b))
    for size in (8, 4, 2, 1):
        if all(-(1 << 8 * size - 1) <= one < 1 << 8 * size for one in (a, b)):
            for order in _ORDERS[: 2 if size > 1 else 1]:
                yield (a % (1 << 8 * size)).to_bytes(size, order), (b % (1 << 8 * size)).to_bytes(size, order)
