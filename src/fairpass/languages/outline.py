"""Lists the functions and classes in a project's file, in any language that `make` knows."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from tree_sitter import Node

from fairpass.languages import syntax
from fairpass.languages.python.mutate.outline import Definition, FileOutline, Outline
from fairpass.text.diffs import lines_of

MAX_CHARACTERS = 2 << 20

FAMILIES = {
    "python": (".py",),
    "javascript": (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"),
    "go": (".go",),
    "rust": (".rs",),
    "java": (".java",),
    "c": (".c", ".h", ".cpp", ".cc", ".cxx", ".hpp", ".hh", ".hxx"),
}
"""The suffixes of the languages that test one another, as JavaScript and TypeScript do."""
LANGUAGE_NAMES = "Python, JavaScript, TypeScript, Go, Rust, Java, C or C++"

_ANONYMOUS = frozenset({"arrow_function", "function_expression", "generator_function", "func_literal"})
FUNCTIONS = syntax.FUNCTIONS | _ANONYMOUS | {"constructor_declaration", "compact_constructor_declaration"}
_CLASSES = syntax.CLASSES | {"trait_item", "type_spec", "abstract_class_declaration"}
_PREFIXES = ("export_statement", "template_declaration", "type_declaration")
_BRANCH = re.compile(
    r"(?:if|for|for_in|enhanced_for|while|do|loop|match|switch|binary|ternary)_\w+|catch_clause"
)


def family_of(path: str) -> str | None:
    suffix = PurePosixPath(path).suffix
    return next((family for family, suffixes in FAMILIES.items() if suffix in suffixes), None)


def parse(path: str, text: str) -> Node | None:
    """Return the root of a file's tree, or None if the file has no grammar or is too long."""
    return syntax.parse(syntax.language_of(path) or "", text, MAX_CHARACTERS)


class CodeOutline(Outline):
    """The outline of a file in a language other than Python."""

    _statements = ("_statement", "_declaration", "_definition", "_item")

    def __init__(self, path: str, text: str) -> None:
        self.path, self.lines, self.root = path, lines_of(text), parse(path, text)
        self.nodes = dict(self._definitions())
        self.definitions = list(self.nodes)

    def _definitions(self) -> Iterator[tuple[Definition, Node]]:
        pending = [(self.root, "")] if self.root else []
        while pending:
            node, owner = pending.pop()
            has_body = node.child_by_field_name("body") is not None
            if node.type in FUNCTIONS and has_body:
                yield self._definition(node, owner + _name_of_function(node)), node
                continue
            if node.type in _CLASSES and (has_body or node.type in ("type_spec", "struct_item")):
                if name := syntax.text_of(node.child_by_field_name("name")):
                    yield self._definition(node, owner + name), node
                    owner = f"{owner}{name}."
            elif node.type == "impl_item":
                owner += _type_in(node.child_by_field_name("type"))
            pending += [(child, owner) for child in reversed(node.named_children)]

    def _definition(self, node: Node, name: str) -> Definition:
        parent = node.parent
        whole = parent if parent and parent.type in _PREFIXES and parent.named_child_count < 3 else node
        first, last = whole.start_point.row + 1, whole.end_point.row + 1
        complexity = 1 + sum(bool(_BRANCH.fullmatch(part.type)) for part in syntax.walk(node))
        text = "".join(self.lines[first - 1 : last])
        return Definition(name, node.type not in FUNCTIONS, first, last, text, complexity)


def outline_of(path: str, text: str) -> Outline:
    return FileOutline(text) if family_of(path) == "python" else CodeOutline(path, text)


def _name_of_function(node: Node) -> str:
    """Return a function's name, with Go's receiver or C++'s scope. A lambda has the name that it is given."""
    if node.type in _ANONYMOUS and not node.child_by_field_name("name"):
        binding = map((node.parent or node).child_by_field_name, ("name", "key", "left", "property"))
        return syntax.text_of(next(filter(None, binding), None)).rpartition(".")[2]
    owner = _type_in(node.child_by_field_name("receiver"))
    while inner := syntax.declarator_of(node):
        node = inner
    name = node.child_by_field_name("name") if node.type in FUNCTIONS else node
    return owner + syntax.text_of(name).replace("::", ".")


def _type_in(node: Node | None) -> str:
    types = (one for one in syntax.walk(node) if one.type in ("type_identifier", "primitive_type"))
    return next((f"{syntax.text_of(one)}." for one in types), "")
