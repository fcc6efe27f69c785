"""Tells what an endpoint's refusal calls for: another try, giving up on one request, or stopping the run."""

import datetime
import email.utils
import re
from collections.abc import Mapping
from contextlib import suppress

from fairpass.core.errors import InputError

_TOO_LONG = re.compile(
    r"context.(length|size|window|limit)|maximum context|(prompt|input) is too long|max_model_len",
    re.IGNORECASE,
)
_WORTH_ANOTHER_TRY = (408, 409, 425, 429)
_ADVICE = {
    401: "Set OPENAI_API_KEY to a key for this endpoint.",
    402: "The account has no credit left.",
    403: "Check that OPENAI_API_KEY may use this model.",
    404: "Check --model, and --base-url, which most often ends in /v1.",
    405: "Check --base-url, which most often ends in /v1.",
}


class EndpointError(Exception):
    """One request got no reply. That is never the model's failure."""


class Refused(EndpointError):
    """The request itself is at fault, so it would be refused again."""

    @property
    def is_too_long(self) -> bool:
        return bool(_TOO_LONG.search(str(self)))


class Busy(EndpointError):
    def __init__(self, problem: str, retry_after: float = 0, unreachable: bool = False) -> None:
        super().__init__(problem)
        self.retry_after = retry_after
        self.unreachable = unreachable


def failure_for(status: int, said: str, headers: Mapping[str, str], address: str) -> Exception:
    problem = f"HTTP {status}: {said}"
    advice = _ADVICE.get(402 if "insufficient_quota" in said else status)
    if advice and not (status == 403 and "moderation" in said):
        return InputError(f"{address} answered {problem}\n{advice}")
    if status in _WORTH_ANOTHER_TRY or (status >= 500 and not _TOO_LONG.search(said)):
        return Busy(problem, _seconds_until(headers.get("retry-after", "")))
    return Refused(problem)


def _seconds_until(retry_after: str) -> float:
    if re.fullmatch(r"\d+(\.\d*)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, TypeError):
        then = email.utils.parsedate_to_datetime(retry_after)
        return (then - datetime.datetime.now(datetime.UTC)).total_seconds()
    return 0
