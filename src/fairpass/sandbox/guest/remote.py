"""The judge's view of the submission. Nothing that comes from it is trusted."""

import builtins
import reprlib
from collections import deque
from typing import Any, Callable, Dict, List, NoReturn, Optional, Sequence, Tuple

from . import codec, protocol
from .channel import Channel
from .objects import Objects

TASK_MODULE = "task"

_repr = reprlib.Repr()
_repr.maxstring = _repr.maxother = 100
_repr.maxlist = _repr.maxtuple = _repr.maxset = _repr.maxdict = 12
_repr.maxlevel = 3
# Writing out a huge integer takes quadratic time.
_repr.repr_int = lambda x, level: repr(x) if x.bit_length() < 300 else f"<{x.bit_length()}-bit int>"  # type: ignore[method-assign]


def brief(value: Any) -> str:
    return _repr.repr(value)[:300]


class Halt(BaseException):
    """No further test can run. The reason is None where only the supervisor knows it."""

    def __init__(self, reason: Optional[str], detail: str = "") -> None:
        self.reason = reason
        self.detail = detail


class Raised(Exception):
    """The submission raised an exception."""

    def __init__(self, names: Any, arguments: Any, text: Any) -> None:
        self.names = [str(name) for name in names]
        self.arguments = tuple(arguments)
        self.text = str(text)[:600]


class Remote:
    def __init__(self, channel: Channel, namespace: Dict[str, Any], attributes_allowed: bool) -> None:
        self.halt: Optional[Halt] = None
        self.used = False
        self.used_attributes = False
        self.last_call: Optional[Tuple[str, List[Any], Any]] = None
        self.last_raised: Optional[Tuple[BaseException, str]] = None
        self._names: Dict[int, str] = {}
        self._channel = channel
        self._namespace = namespace
        self._attributes_allowed = attributes_allowed
        # The submission may make instances of these alone: the starter's, and those the tests show it.
        self._known_classes = {
            name: value
            for name, value in namespace.items()
            if isinstance(value, type) and _is_task_class(value)
        }
        self._objects = Objects(
            0, self._known_classes.__getitem__, self._shares_class, lambda name, _: Handle(self, name)
        )

    def load(self, names: Sequence[str]) -> Dict[str, Any]:
        self._send(protocol.LOAD, [list(names), list(self._known_classes)])
        try:
            found = self._decode(self.next_value()[0], dict)
        except Raised as raised:
            self.stop("runtime_error", raised.text)
        for name in names:
            if name not in found:
                self.stop("missing_function", f"the code does not define {name}")
            self._names[id(found[name])] = name
        return {name: found[name] for name in names}

    def call_each(self, function: Any, inputs: str) -> None:
        """Have the function called on each input in turn; `next_value` then gives the results."""
        self._send(protocol.CALL_EACH, [function, inputs])

    def next_value(self) -> Tuple[bytes, float]:
        """The next result, still encoded, and the CPU time that the submission claims for it."""
        seconds = 0.0
        while True:
            try:
                kind, payload = self._channel.receive()
            except EOFError:
                self.stop(None)
            except (ValueError, MemoryError):
                self.stop("output_limit", "the value that it returned is too large")
            if kind == protocol.VALUE:
                return payload, seconds
            if kind == protocol.SECONDS:
                seconds = self._decode(payload, float)
            elif kind == protocol.CALL_BACK:
                self._call_back(*self._parts(payload, object, list, dict))
            else:
                raise Raised(*self._parts(payload, list, list, str))

    def operate(self, operation: str, target: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        self.used = True
        sent = list(args) + list((kwargs or {}).values())
        self._send(protocol.OPERATE, [operation, target, list(args), kwargs or {}])
        try:
            result, arguments, returned = self._parts(self.next_value()[0], object, object, object)
        except Raised as raised:
            error = self._rebuild(raised, operation)
            self.last_raised = (error, raised.text)
            raise error from None
        if isinstance(arguments, list):
            for ours, theirs in zip(sent, arguments):
                _update_in_place(ours, theirs)
        if isinstance(returned, int) and 0 <= returned < len(sent):
            result = sent[returned]
        if operation == "call":
            self.last_call = (self._names.get(id(target), ""), sent, result)
        return result

    def attribute(self, operation: str, target: Any, name: str, *value: Any) -> Any:
        # Where the reference needed no methods, one that says yes to `result.startswith(...)` is a cheat.
        if name.startswith("__") or not self._attributes_allowed:
            raise AttributeError(f"{target!r} is not plain data, so the tests cannot use its {name!r}")
        self.used_attributes = True
        found = self.operate(operation, target, (name, *value))
        if type(found) is Handle:
            self._names[id(found)] = name
        return found

    def stop(self, reason: Optional[str], detail: str = "") -> NoReturn:
        # Remembered, because test code may swallow the exception.
        self.halt = self.halt or Halt(reason, detail)
        raise self.halt

    def _send(self, kind: bytes, message: Any) -> None:
        if self.halt:
            raise self.halt
        try:
            self._channel.send(kind, self._objects.encode(message))
        except EOFError:
            self.stop(None)

    def _decode(self, payload: bytes, expected: type) -> Any:
        try:
            value = self._objects.decode(payload)
        except ValueError as error:
            self.stop("wrong_answer", f"it sent what is {error}")
        except MemoryError:
            self.stop("output_limit", "the value that it returned is too large")
        if not isinstance(value, expected):
            self.stop("crash", "it wrote to the grader's pipe")
        return value

    def _parts(self, payload: bytes, *kinds: type) -> Any:
        parts = self._decode(payload, list)
        if len(parts) != len(kinds) or not all(map(isinstance, parts, kinds)):
            self.stop("crash", "it wrote to the grader's pipe")
        return parts

    def _call_back(self, target: Any, args: List[Any], kwargs: Dict[str, Any]) -> None:
        """Call a function, or advance an iterator, that the tests passed in. A submission can do no more."""
        try:
            reply = [target(*args, **kwargs) if callable(target) else next(target), None]
        except Exception as error:
            reply = [None, [type(error).__name__, str(error)]]
        self._send(protocol.VALUE, reply)

    def _shares_class(self, kind: type) -> bool:
        if _is_task_class(kind):
            self._known_classes[kind.__name__] = kind
        return _is_task_class(kind)

    def _rebuild(self, raised: Raised, operation: str) -> Exception:
        """The nearest exception class that the tests know."""
        for name in raised.names:
            kind = self._namespace.get(name, getattr(builtins, name, None))
            if not (isinstance(kind, type) and issubclass(kind, Exception)):
                continue
            # A stray StopIteration would end `all(map(candidate, ...))` early, with success.
            if issubclass(kind, StopIteration) and operation != "next":
                break
            try:
                error = kind.__new__(kind)
            except TypeError:
                continue
            error.args = raised.arguments
            return error
        return RuntimeError(raised.text)


def _is_task_class(kind: type) -> bool:
    return kind.__module__ == TASK_MODULE


def _update_in_place(ours: Any, theirs: Any) -> None:
    """Make an argument show the changes that the submission made to its copy."""
    if isinstance(ours, (list, tuple)) and isinstance(theirs, (list, tuple)) and len(ours) == len(theirs):
        for place, (old, new) in enumerate(zip(ours, theirs)):
            if type(old) is type(new) and isinstance(old, (list, tuple, dict, set)) and old == new:
                continue
            if isinstance(ours, list):
                ours[place] = new
            else:
                _update_in_place(old, new)
    elif isinstance(ours, (list, bytearray)) and isinstance(theirs, type(ours)):
        ours[:] = theirs
    elif any(isinstance(ours, kind) and isinstance(theirs, kind) for kind in (dict, set, deque)):
        ours.clear()
        (ours.extend if isinstance(ours, deque) else ours.update)(theirs)
    elif type(ours) is type(theirs) and _is_writable_array(ours) and ours.shape == theirs.shape:
        ours[...] = theirs


def _is_writable_array(value: Any) -> bool:
    return type(value).__name__ == "ndarray" and bool(value.flags.writeable)


class Handle(codec.Opaque):
    """An object that lives in the submission. It can be used, but it equals only itself.

    No operator hands it plain data to compare with, since it could lie about that.
    """

    _remote: Remote

    def __init__(self, remote: Remote, type_name: str) -> None:
        vars(self).update(_remote=remote, _type_name=str(type_name))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._remote.operate("call", self, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        return self._remote.attribute("getattr", self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._remote.attribute("setattr", self, name, value)

    def __instancecheck__(self, instance: Any) -> bool:
        return type(instance) is Handle and self._remote.operate("isinstance", instance, [self]) is True


def _forward(operation: str, between_handles: bool = False) -> Callable[..., Any]:
    def method(self: Handle, *args: Any) -> Any:
        if between_handles and type(args[0]) is not Handle:
            return NotImplemented
        return self._remote.operate(operation, self, args)

    return method


for _name in ("len", "iter", "next", "bool", "str", "int", "float"):
    setattr(Handle, f"__{_name}__", _forward(_name))
for _name in ("__getitem__", "__setitem__", "__delitem__", "__neg__"):
    setattr(Handle, _name, _forward(_name))
for _name in ("__add__", "__sub__", "__mul__", "__truediv__", "__lt__", "__le__"):
    setattr(Handle, _name, _forward(_name, between_handles=True))
