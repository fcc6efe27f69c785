"""Lists a file's functions and classes with tree-sitter, which is quick and reads any Python version."""

from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from fairpass.languages.syntax import python_parser
from fairpass.text.diffs import lines_of

_DEFINITIONS = ("function_definition", "class_definition")
_BRANCHES = {"if_statement", "elif_clause", "for_statement", "while_statement", "except_clause"}
_BRANCHES |= {"boolean_operator", "comparison_operator"}


class Definition(NamedTuple):
    """A function or a class, with its place in its file."""

    name: str
    """The name with its enclosing classes, as in `Cache.get`."""
    is_class: bool
    first: int
    """Its first line, counting from 1 and including any decorator."""
    last: int
    text: str
    complexity: int
    """One more than its conditions, loops, handlers, comparisons and boolean operators."""


class Outline:
    """The lines and the definitions of one file."""

    lines: list[str]
    root: Node | None
    definitions: list[Definition]
    """Every definition that is not nested in a function."""
    _statements: tuple[str, ...] = ("_statement", "_definition")
    """How the names of the grammar's statements end."""

    def named(self, name: str) -> Definition | None:
        """Return the last definition with this name, since Python would use that definition."""
        return next((one for one in reversed(self.definitions) if one.name == name), None)

    def statement_at(self, line: int) -> tuple[int, int]:
        """Return the first and last lines of the innermost statement that is on this line."""
        text = self.lines[line - 1]
        point = (line - 1, len(text) - len(text.lstrip()))
        node = self.root and self.root.descendant_for_point_range(point, point)
        while node and not node.type.endswith(self._statements):
            node = node.parent
        return (node.start_point.row + 1, node.end_point.row + 1) if node else (line, line)


class FileOutline(Outline):
    """The outline of a Python file."""

    def __init__(self, text: str) -> None:
        self.lines = lines_of(text)
        self.root = python_parser().parse(text.encode(errors="replace")).root_node
        self.definitions = list(self._definitions(self.root))

    def _definitions(self, root: Node) -> Iterator[Definition]:
        pending = [(root, "")]
        while pending:
            node, owner = pending.pop()
            if node.type in _DEFINITIONS and (name := node.child_by_field_name("name")):
                definition = self._definition(node, owner + (name.text or b"").decode())
                yield definition
                if not definition.is_class:
                    continue
                owner = f"{definition.name}."
            pending += [(child, owner) for child in reversed(node.named_children)]

    def _definition(self, node: Node, name: str) -> Definition:
        whole = node.parent if node.parent and node.parent.type == "decorated_definition" else node
        first, last = whole.start_point.row + 1, whole.end_point.row + 1
        parts = [node]
        for part in parts:
            parts += part.named_children
        complexity = 1 + sum(part.type in _BRANCHES for part in parts)
        text = "".join(self.lines[first - 1 : last])
        return Definition(name, node.type == "class_definition", first, last, text, complexity)
