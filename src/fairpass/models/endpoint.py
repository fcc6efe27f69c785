"""An OpenAI-compatible endpoint: where it is, how long to keep trying it, and which fields it takes."""

import dataclasses
import json
import logging
import math
import os
import random
import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from fairpass.core.errors import Cancelled, InputError
from fairpass.core.solving import Reply
from fairpass.models.failures import Busy, EndpointError, Refused

if TYPE_CHECKING:
    from fairpass.models.transport import Transport

OPENAI = "https://api.openai.com/v1"

_FIRST_WAIT, _LONGEST_WAIT, _LONGEST_RETRY_AFTER = 0.5, 60, 600
_RETRIES_IF_NEVER_REACHED = 2
_FAILURES_BEFORE_GIVING_UP = 16
_SHORTEST_REAL_KEY = 16

log = logging.getLogger("fairpass")


def base_url_of(given: str | None) -> str:
    url = (given or os.environ.get("OPENAI_BASE_URL") or OPENAI).strip().rstrip("/")
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or not url.isprintable() or " " in url or parts.query or parts.username:
        raise InputError(
            "--base-url must be like http://localhost:8000/v1, with no query. A key goes in OPENAI_API_KEY"
        )
    return re.sub(r"(/chat)?/completions$", "", url)


class Endpoint(ExitStack):
    """For any number of threads. Nothing is imported or contacted until the first request."""

    def __init__(self, base_url: str, retries: int, key_variable: str = "") -> None:
        """The key is read from `key_variable` if that is set, and otherwise from OPENAI_API_KEY."""
        super().__init__()
        self._base_url, self._retries = base_url, retries
        self._key = os.environ.get(key_variable, os.environ.get("OPENAI_API_KEY", "")).strip()
        self._transport: Transport | None = None
        self._lock = threading.Lock()
        self._cancelled = threading.Event()
        self._was_reached = False
        self._failures_in_a_row = 0
        self._last_told = -math.inf
        self._unwanted: set[str] = set()
        self._refused_cap = math.inf

    def ask(
        self, body: Mapping[str, Any], seconds: float, cap: int | None, lost: Callable[[float], None]
    ) -> Reply:
        """Raises EndpointError, or InputError if no request can succeed.

        `cap` is a limit on the reply's tokens that is sent only if the endpoint takes one so large.
        `lost` is told of the seconds that go on failed tries and on waiting.
        """
        if cap is None or cap >= min(self._refused_cap, body.get("max_tokens") or math.inf):
            return self._ask_patiently(body, seconds, lost)
        try:
            return self._ask_patiently({**body, "max_tokens": cap}, seconds, lost)
        except Refused:
            reply = self._ask_patiently(body, seconds, lost)
            self._refused_cap = min(self._refused_cap, cap)
            return reply

    def connect(self) -> "Transport":
        with self._lock:
            if self._cancelled.is_set():
                raise Cancelled
            if self._transport is None:
                if not self._key and self._base_url == OPENAI:
                    raise InputError("set OPENAI_API_KEY, or name another endpoint with --base-url")
                if not (self._key.isascii() and self._key.isprintable()):
                    raise InputError("OPENAI_API_KEY holds a character that no key has")
                from fairpass.models.transport import Transport

                self._transport = self.enter_context(Transport(self._base_url, self._key))
            return self._transport

    def cancel(self) -> None:
        with self._lock:
            self._cancelled.set()
            if self._transport:
                self._transport.cancel()

    def _ask_patiently(self, body: Mapping[str, Any], seconds: float, lost: Callable[[float], None]) -> Reply:
        if self._failures_in_a_row >= _FAILURES_BEFORE_GIVING_UP:
            raise EndpointError(f"not asked, since {_FAILURES_BEFORE_GIVING_UP} requests in a row had failed")
        retry = 0
        while True:
            started = time.monotonic()
            try:
                transport = self.connect()
                lost(time.monotonic() - started)
                started = time.monotonic()
                return self._ask_once(transport, body, seconds)
            except Busy as busy:
                self._back_off(busy, retry)
                retry += 1
            lost(time.monotonic() - started)

    def _ask_once(self, transport: "Transport", body: Mapping[str, Any], seconds: float) -> Reply:
        sent = {name: value for name, value in body.items() if name not in self._unwanted}
        if "max_tokens" in body and "max_tokens" not in sent:
            sent["max_completion_tokens"] = body["max_tokens"]
        try:
            reply = transport.post(sent, seconds)
        except Refused as refusal:
            signs = {"max_tokens": r"use .?max_completion_tokens", "stream_options": "stream_options"}
            named = {
                name
                for name, sign in signs.items()
                if name in sent and re.search(f"(?i){sign}", str(refusal))
            }
            if not named:
                raise
            self._unwanted |= named
            return self._ask_once(transport, body, seconds)
        if self._cancelled.is_set() and reply.cut_off:
            raise Cancelled
        self._was_reached, self._failures_in_a_row = True, 0
        if len(self._key) < _SHORTEST_REAL_KEY:  # A stand-in, such as "none", may well be part of an answer.
            return reply
        message = json.loads(json.dumps(reply.message).replace(self._key, "[key]"))
        return dataclasses.replace(reply, message=message)

    def _back_off(self, busy: Busy, retry: int) -> None:
        self._was_reached |= not busy.unreachable
        if not self._was_reached and retry >= min(self._retries, _RETRIES_IF_NEVER_REACHED):
            raise InputError(
                f"cannot reach {self._base_url}: {busy}\nCheck --base-url, and that the server is up."
            )
        if retry >= self._retries or busy.retry_after > _LONGEST_RETRY_AFTER:
            self._failures_in_a_row += 1
            asked = f"; it asks for a wait of {busy.retry_after:.0f} s" if busy.retry_after else ""
            raise EndpointError(f"{busy} (try {retry + 1}{asked})")
        # Spread out, so that requests which were refused together do not come back together.
        wait = max(busy.retry_after, min(_FIRST_WAIT * 2**retry, _LONGEST_WAIT) * random.uniform(0.75, 1))
        if time.monotonic() - self._last_told >= 1:
            self._last_told = time.monotonic()
            log.warning("%s; retry %d of %d in %.1f s", busy, retry + 1, self._retries, wait)
        if self._cancelled.wait(wait):
            raise Cancelled
