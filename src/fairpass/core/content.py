"""Keys made from content, and the size of integer that content may hold."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager

MAX_INTEGER_DIGITS = 100_000


def content_key(*parts: str) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass")
        digest.update(b"%d:" % len(data))
        digest.update(data)
    return digest.hexdigest()[:32]


@contextmanager
def long_integers() -> Iterator[None]:
    """Python refuses to read or write an integer of over 4,300 digits, and tests do hold such."""
    before = sys.get_int_max_str_digits()
    if not 0 < before < MAX_INTEGER_DIGITS:
        yield
        return
    sys.set_int_max_str_digits(MAX_INTEGER_DIGITS)
    try:
        yield
    finally:
        sys.set_int_max_str_digits(before)
