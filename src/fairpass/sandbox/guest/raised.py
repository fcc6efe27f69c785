"""How an exception in the submission reaches the tests."""

import builtins
import sys
from typing import Any, Dict, List, Optional

from .codec import Parts, pairs

_SIMPLE = (str, int, float, bool, type(None))


def lineage(kind: type) -> Parts:
    return Parts(f"{base.__module__}:{base.__name__}" for base in kind.__mro__)


def take_apart(error: BaseException, text: str) -> List[Any]:
    """In the submission's process: the arguments of `Raised`."""
    fields = {name: value for name, value in vars(error).items() if type(value) in _SIMPLE}
    return [
        lineage(type(error)),
        Parts(item for item in error.args if type(item) in _SIMPLE),
        pairs(fields),
        text,
    ]


def nearest_class(names: List[Any], namespace: Dict[str, Any]) -> Optional[type]:
    """The first of a lineage that the tests know: their own, a built-in one, or one of a loaded module."""
    for module, _, name in (str(name).partition(":") for name in names):
        for scope in (namespace, vars(sys.modules.get(module, builtins))):
            kind = scope.get(name)
            if isinstance(kind, type) and issubclass(kind, Exception) and _is_foreign(kind):
                return kind
    return None


def _is_foreign(kind: type) -> bool:
    """The grader's own exceptions, and a test runner's, decide verdicts. A submission may not raise them."""
    return kind.__module__.partition(".")[0] not in (__name__.partition(".")[0], "unittest")


class Raised(Exception):
    """The submission raised an exception."""

    def __init__(self, names: List[Any], arguments: List[Any], fields: List[Any], text: str) -> None:
        self.text = text[:600]
        self._names = names
        self._arguments = tuple(arguments)
        self._fields = fields

    def rebuild(self, namespace: Dict[str, Any], may_stop_iteration: bool) -> Exception:
        kind: Any = nearest_class(self._names, namespace)
        # A stray StopIteration would end `all(map(candidate, ...))` early, with success.
        if kind is None or (issubclass(kind, StopIteration) and not may_stop_iteration):
            return RuntimeError(self.text)
        try:
            error: Exception = kind.__new__(kind)
            vars(error).update((name, value) for name, value in self._fields if type(value) in _SIMPLE)
        except (TypeError, ValueError):
            return RuntimeError(self.text)
        error.args = self._arguments
        return error
