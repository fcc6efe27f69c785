"""Indexes the names that a task's test code defines, imports and uses."""

import ast
import builtins
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import TypeVar

from fairpass.languages.python import source

SOLUTION = "solution"
"""The name of the module from which tests may import the submission."""

DEFINITIONS = (*source.FUNCTIONS, ast.ClassDef)

Node = TypeVar("Node", bound=ast.AST)


class Syntax:
    """The syntax tree of some code. Code that does not parse has no statements."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.body = source.statements(text)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for statement in self.body for node in ast.walk(statement)]

    def all(self, *kinds: type[Node]) -> list[Node]:
        return [node for node in self.nodes if isinstance(node, kinds)]

    @cached_property
    def top_level(self) -> dict[str, ast.stmt]:
        """The last top-level statement that binds each name."""
        return {name: statement for statement in self.body for name in source.names_bound(statement)}

    @cached_property
    def imports(self) -> list[tuple[str, str]]:
        """Each imported name, with the dotted path that it stands for. A star import's name is `*`."""
        return [pair for node in self.nodes for pair in imported_by(node)]

    @cached_property
    def bound(self) -> set[str]:
        """The names that are bound in any scope."""
        names = {node.id for node in self.all(ast.Name) if not isinstance(node.ctx, ast.Load)}
        names |= {node.arg for node in self.all(ast.arg)} | {name for name, _ in self.imports}
        named = (*DEFINITIONS, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)
        return names | {node.name for node in self.nodes if isinstance(node, named) and node.name}

    @cached_property
    def used(self) -> set[str]:
        return {node.id for node in self.all(ast.Name) if isinstance(node.ctx, ast.Load)}

    @cached_property
    def free(self) -> set[str]:
        """The names that it uses, and that neither it nor Python defines."""
        return self.used - self.bound - vars(builtins).keys()

    @cached_property
    def attributes(self) -> set[str]:
        return {node.attr for node in self.all(ast.Attribute)}

    @cached_property
    def quoted(self) -> set[str]:
        """Each string that could name a mock's target, such as `os.path.join`, and each of its parts."""
        texts = (node.value for node in self.all(ast.Constant) if isinstance(node.value, str))
        paths = [text for text in texts if re.fullmatch(r"[\w.]{1,200}", text)]
        return {part for path in paths for part in (path, *path.split("."))}

    def mentions(self, module: str) -> bool:
        """Tell whether it imports a module, or uses it without an import."""
        return module in self.free or any(path.partition(".")[0] == module for _, path in self.imports)


def imported_by(node: ast.AST) -> Iterator[tuple[str, str]]:
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield alias.asname or alias.name.partition(".")[0], alias.name
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            yield alias.asname or alias.name, f"{node.module}.{alias.name}"


syntax_of = lru_cache(maxsize=32)(Syntax)
