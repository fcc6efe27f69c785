"""How things that are not plain data cross between the judge and the submission.

Instances of the task's own classes cross as their fields, and each side uses its own copy of the class.
Anything else stays where it is, and the other side gets a numbered handle.
"""

from enum import Enum
from typing import Any, Callable, Dict, List, Optional

from . import codec


class Objects:
    """One side's table of what has crossed. The judge numbers from 0 and the submission from 1, by twos."""

    def __init__(
        self,
        first_number: int,
        find_class: Callable[[str], Any],
        crosses_as_fields: Callable[[type], bool],
        make_handle: Callable[[str, bool], Any],
    ) -> None:
        self._next_number = first_number
        self._own_parity = first_number
        self._find_class = find_class
        self._crosses_as_fields = crosses_as_fields
        self._make_handle = make_handle
        self._objects: Dict[int, Any] = {}
        self._numbers: Dict[int, int] = {}
        self._unsent: List[Any] = []
        self._queued: Dict[int, Any] = {}
        self.decode = codec.decoder(
            {
                "handle": lambda parts: self._handle(*parts),
                "instance": lambda parts: self._instance(*parts),
                "member": lambda parts: self._member(*parts),
                "fields": lambda parts: self._fill_in(*parts),
            }
        )

    def encode(self, value: Any) -> codec.Payload:
        self._unsent, self._queued = [], {}
        payload = codec.encode(value, self._tag)
        if not self._unsent:
            return payload
        # Fields go in a flat table, so that cycles and long chains cross too.
        table = []
        while self._unsent:
            instance = self._unsent.pop()
            table.append([self._tag(instance), codec.simplify(vars(instance), self._tag)])
        return b'{"$":"fields","v":[%b,%b]}' % (bytes(payload), codec.to_json(table).encode())

    def _tag(self, value: Any) -> Dict[str, Any]:
        kind = type(value)
        as_fields = self._crosses_as_fields(kind) and hasattr(value, "__dict__")
        if as_fields and isinstance(value, Enum):
            return codec.tagged("member", [kind.__name__, value.name])
        if id(value) not in self._numbers:
            self._remember(self._next_number, value)
            self._next_number += 2
        if as_fields and id(value) not in self._queued:
            self._queued[id(value)] = value
            self._unsent.append(value)
        if as_fields:
            return codec.tagged("instance", [self._numbers[id(value)], kind.__name__])
        return codec.tagged("handle", [self._numbers[id(value)], kind.__name__, hasattr(kind, "__next__")])

    def _remember(self, number: int, value: Any) -> None:
        self._objects[number] = value
        self._numbers[id(value)] = number

    def _known(self, number: int) -> Optional[Any]:
        return self._objects[number] if number % 2 == self._own_parity else self._objects.get(number)

    def _handle(self, number: int, type_name: str, is_iterator: bool) -> Any:
        if self._known(number) is None:
            self._remember(number, self._make_handle(type_name, is_iterator))
        return self._objects[number]

    def _instance(self, number: int, class_name: str) -> Any:
        if self._known(number) is None:
            self._remember(number, object.__new__(self._find_class(class_name)))
        return self._objects[number]

    def _member(self, class_name: str, name: str) -> Any:
        return self._find_class(class_name).__members__[name]

    def _fill_in(self, value: Any, table: List[Any]) -> Any:
        for instance, fields in table:
            kind = type(instance)
            # A field must not stand in for one of the class's methods.
            hides_method = any(callable(getattr(kind, name, None)) for name in fields)
            if hides_method or isinstance(instance, Enum) or not self._crosses_as_fields(kind):
                raise ValueError("these fields cannot be set")
            vars(instance).clear()
            vars(instance).update(fields)
        return value
