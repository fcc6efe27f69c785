"""The arguments and expected values of a hand-written task, as the tagged JSON that a run stores."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from fairpass.sandbox.guest import codec


def tag_scorer(scorer: dict[str, Any]) -> dict[str, Any]:
    """Raises ValueError for what is not plain data. Any other fault is left for the scorer's own check."""
    tagged = dict(scorer)
    for name in ("cases", "examples"):
        if isinstance(cases := scorer.get(name), list):
            tagged[name] = [_tag_case(case) if isinstance(case, Mapping) else case for case in cases]
    if isinstance(inputs := scorer.get("inputs"), Mapping):
        tagged["inputs"] = {name: _each(suite, _tag_arguments) for name, suite in inputs.items()}
    return tagged


def _tag_case(case: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _tag_arguments(value) if name == "args" else _tag(value) for name, value in case.items()}


def _tag_arguments(arguments: Any) -> Any:
    return _each(arguments, _tag)


def _each(items: Any, convert: Callable[[Any], Any]) -> Any:
    return [convert(item) for item in items] if isinstance(items, list | tuple) else items


def _tag(value: Any) -> Any:
    if isinstance(value, list):
        return [_tag(item) for item in value]
    if type(value) is not dict or not all(isinstance(key, str) for key in value):
        return _PlainOnly().simplify(value)
    table = {key: _tag(item) for key, item in value.items()}
    if "$" in table:  # Tagged by hand.
        try:
            codec.decode(codec.to_json(table).encode())
        except ValueError:
            raise ValueError(f"the test data {str(value)[:80]} has an unknown tag, or a wrong `v`") from None
    return table


class _PlainOnly(codec.Encoder):
    def other(self, value: Any) -> NoReturn:
        raise ValueError(f"test data cannot hold a {type(value).__name__}; write that test in `tests`")
