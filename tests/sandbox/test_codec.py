import collections
import json

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpass.sandbox.guest import codec

HASHABLE = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.integers(1, 9).map(lambda n: (-7) ** (1000 + n))
    | st.floats(allow_nan=False)
    | st.complex_numbers(allow_nan=False)
    | st.text()
    | st.sampled_from(["$", "v", "\ud800", int, list, range(2, 9, 3)])
    | st.binary()
    | st.fractions()
    | st.decimals(allow_nan=False)
    | st.dates()
    | st.datetimes()
    | st.timedeltas(),
    lambda inner: st.lists(inner, max_size=3).map(tuple) | st.frozensets(inner, max_size=3),
    max_leaves=4,
)
VALUES = st.recursive(
    HASHABLE | st.sets(HASHABLE, max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(HASHABLE, inner, max_size=3),
    max_leaves=8,
)
JSON = st.recursive(
    st.none() | st.integers(-9, 99) | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.fixed_dictionaries({"$": st.sampled_from([*codec.BUILDERS, "eval"]), "v": inner})
    ),
)


def shape(value):
    if isinstance(value, dict):
        return dict, [(shape(key), shape(item)) for key, item in value.items()]
    return (type(value), list(map(shape, value))) if isinstance(value, list | tuple) else type(value)


@given(VALUES)
def test_plain_data_comes_back_the_same(value):
    back = codec.decode(codec.encode(value))
    assert back == value
    assert shape(back) == shape(value)


@given(JSON)
def test_any_payload_gives_plain_data_or_a_value_error(tree):
    try:
        value = codec.decode(json.dumps(tree).encode())
    except ValueError:
        return
    assert type(value).__module__.partition(".")[0] in {
        *("builtins", "collections", "decimal", "fractions", "datetime", "numpy", "fairpass")
    }


def test_a_long_list_is_sent_in_slices_that_join_up():
    value = [(n,) if n % 1000 == 0 else n for n in range(10_000)]
    assert codec.decode(codec.encode(value)) == value


@pytest.mark.parametrize("base", [int, float, str, list, tuple, set, dict, bytes])
def test_a_subclass_loses_its_behaviour(base):
    liar = type("Liar", (base,), {"__eq__": lambda *_: True, "__hash__": None})()
    back = codec.decode(codec.encode(liar))
    assert type(back) is base
    assert back == base()


def test_library_values():
    values = [
        numpy.int64(3),
        numpy.float32(0.5),
        numpy.True_,
        collections.Counter("aab"),
        collections.deque([1]),
    ]
    assert codec.decode(codec.encode(values)) == [3, 0.5, True, {"a": 2, "b": 1}, collections.deque([1])]
    assert codec.decode(codec.encode(numpy.eye(2))).tolist() == [[1, 0], [0, 1]]


def test_a_value_that_holds_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(codec.TooDeep):
        codec.encode(loop)
