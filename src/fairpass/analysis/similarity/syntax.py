"""The syntax score: which shapes of parse subtree two pieces of code share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import blake2b

from tree_sitter import Node

from fairpass.analysis.similarity.parsing import is_docstring

# A digest of a subtree's node types. Spelling each subtree out would be quadratic in the depth.
Shape = bytes


def count_shapes(top_level: Sequence[Node]) -> Counter[Shape]:
    """Count the shapes of the whole module and of every subtree that is not a leaf."""
    counts: Counter[Shape] = Counter()
    # Each entry is a node, its children still to visit, and the shapes of those visited.
    path: list[tuple[Node | None, list[Node], list[Shape]]] = [(None, _to_visit(top_level), [])]
    while True:
        node, unvisited, child_shapes = path[-1]
        if unvisited:
            child = unvisited.pop()
            path.append((child, _to_visit(child.named_children), []))
        elif node is None:
            counts[_shape("module", child_shapes)] += 1
            return counts
        else:
            path.pop()
            shape = _shape(node.type, child_shapes)
            _, _, sibling_shapes = path[-1]
            sibling_shapes.append(shape)
            if node.child_count:
                counts[shape] += 1


def syntax_match(candidate: Counter[Shape], reference: Counter[Shape]) -> float:
    """The share of the reference's subtrees whose shape occurs anywhere in the candidate."""
    return sum(reference[shape] for shape in candidate) / reference.total()


def _to_visit(nodes: Sequence[Node]) -> list[Node]:
    return [node for node in reversed(nodes) if not is_docstring(node)]


def _shape(node_type: str, child_shapes: Iterable[Shape]) -> Shape:
    return blake2b(b"".join([node_type.encode(), b"\0", *child_shapes]), digest_size=16).digest()
