"""Reads the JUnit XML that a tool wrote."""

from typing import Iterator, NamedTuple
from xml.etree import ElementTree

from .channel import FAILED, PASSED, SKIPPED


class Case(NamedTuple):
    """One test's result."""

    owner: str
    name: str
    status: str
    message: str
    output: str
    title: str = ""
    """What the tool shows in place of the name, if it has both."""


def cases_in(report: str) -> Iterator[Case]:
    """Yield a report's tests. One that is missing, or that a crash cut short, has none."""
    try:
        root = ElementTree.parse(report).getroot()
    except (OSError, ElementTree.ParseError):
        return
    for case in root.iter("testcase"):
        status, message = SKIPPED if case.get("status") in ("notrun", "disabled") else PASSED, ""
        for tag, meaning in (("skipped", SKIPPED), ("error", FAILED), ("failure", FAILED)):
            for found in case.findall(tag)[:1]:
                status, message = meaning, _message_of(found)
        owner, name = case.get("classname", ""), case.get("name", "")
        yield Case(owner, name, status, message, case.findtext("system-out") or "")


def _message_of(found: ElementTree.Element) -> str:
    kind, message = found.get("type", ""), found.get("message", "")
    if kind and not message.startswith(kind):
        return kind.rpartition(".")[2] + (f": {message}" if message else "")
    return message or found.text or ""
