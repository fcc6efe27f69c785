"""Builds and reads messages in the shape of OpenAI's chat, which every dialect translates to and from."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from fairpass.core.solver import Message

Json = dict[str, Any]

SYSTEM_ROLES = ("system", "developer")
NO_PARAMETERS: Json = {"type": "object", "properties": {}}
NO_LINKS = "only text, and images and files within the request, are passed on"

_NAMES_A_FILE = re.compile(r"(\w+_)?(ur[li]s?|file_?(data|id|ur[li])|images?|videos?)", re.IGNORECASE)


def objects(value: Any) -> list[Json]:
    """Return a list of JSON objects, or no objects for null. Raise ValueError for anything else."""
    if not isinstance(value, list | None) or not all(isinstance(item, dict) for item in value or ()):
        raise ValueError("expected a list of objects")
    return value or []


def only(fields: Mapping[str, Any], names: Collection[str]) -> Json:
    return {name: value for name, value in fields.items() if name in names and value is not None}


def given(**fields: Any) -> Json:
    """Return the fields that are neither null nor an empty list or object."""
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


def overlaid(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> Json:
    """Merge two objects at every depth. Where they differ, `upper` wins."""
    both = [name for name in upper if isinstance(upper[name], dict) and isinstance(lower.get(name), dict)]
    return {**lower, **upper, **{name: overlaid(lower[name], upper[name]) for name in both}}


def text_part(text: Any) -> Json:
    if not isinstance(text, str):
        raise ValueError("expected text")
    return {"type": "text", "text": text}


def media_part(media_type: str, data: str) -> Json:
    """Return the part for an image or a file whose `data` is in base64."""
    url = f"data:{media_type};base64,{data}"
    if media_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "file", "file": {"filename": "file." + media_type.rpartition("/")[2], "file_data": url}}


def media_in(part: Json) -> tuple[str, str]:
    """Return the media type and the base64 data of an image or a file. Raise ValueError if it is a link."""
    url = part["image_url"]["url"] if part["type"] == "image_url" else part["file"]["file_data"]
    return split_data_url(url)


def split_data_url(url: Any) -> tuple[str, str]:
    if not str(url).startswith("data:"):
        raise ValueError(NO_LINKS)
    header, _, data = url.removeprefix("data:").partition(",")
    return header.partition(";")[0], data


def refuse_links(value: Any, field: str = "") -> None:
    """Raise ValueError if a field at any depth names a file that is not within the request.

    Some servers fetch such a file whatever the `type` beside it says. Annotations only cite their URLs.
    """
    if isinstance(value, dict):
        for name in value.keys() - {"annotations"}:
            refuse_links(value[name], name)
    elif isinstance(value, list):
        for item in value:
            refuse_links(item, field)
    elif value and _NAMES_A_FILE.fullmatch(field):
        split_data_url(value)


def cache_options(asked: Json) -> Json:
    """Return OpenAI's options for its cache, without the longer lifetime, whose price is not listed."""
    return given(prompt_cache_options=only(asked.get("prompt_cache_options") or {}, ("mode", "prewarm")))


def reasoning_options(asked: Json) -> Json:
    """Return OpenAI's options for reasoning, without the `pro` mode, whose work no limit on tokens bounds."""
    options = asked.get("reasoning")
    return {"reasoning": only(options, options.keys() - {"mode"})} if isinstance(options, dict) else {}


def parts_of(message: Message) -> list[Json]:
    """Return a message's content as parts, without the empty texts that some vendors refuse."""
    content = message.get("content")
    parts = [text_part(content)] if isinstance(content, str) else objects(content)
    return [part for part in parts if part["type"] != "text" or part["text"]]


def text_of(message: Message) -> str:
    return "\n\n".join(part["text"] for part in parts_of(message) if part["type"] == "text")


def message_of(role: str, parts: list[Json]) -> Message:
    """Return a message whose content is one string if it can be, since some servers take nothing else."""
    message = {"role": role, "content": parts}
    return message | {"content": text_of(message)} if all(one["type"] == "text" for one in parts) else message


def assistant_message(text: str, reasoning: str, calls: list[Json], **state: Any) -> Message:
    """Return a model's message. `state` is what its vendor wants back with the next request."""
    message = {"role": "assistant", "content": text}
    return message | given(reasoning_content=reasoning or None, tool_calls=calls, **state)


def user_turn(results: list[tuple[str, list[Json]]], parts: list[Json]) -> list[Message]:
    """Return a message for each tool call's id and result, and then one for what the user adds.

    A tool's message holds only text, so its images move to the user's.
    """
    media = [part for _, result in results for part in result if part["type"] != "text"]
    messages = [
        {"role": "tool", "tool_call_id": call_id, "content": text_of({"content": result})}
        for call_id, result in results
    ]
    return [*messages, message_of("user", media + parts)] if media or parts or not results else messages


def function_tool(name: str, description: str | None, parameters: Json | None) -> Json:
    described = given(name=name, description=description) | {"parameters": parameters or NO_PARAMETERS}
    return {"type": "function", "function": described}


def function_call(call_id: str, name: str, arguments: Any) -> Json:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}}


def arguments_of(call: Json) -> Json:
    """Return a call's arguments as an object. If they are not one, the agent's tool will say so."""
    text = call["function"].get("arguments") or "{}"
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError):
        arguments = None
    return arguments if isinstance(arguments, dict) else {"invalid_arguments": text}


def forced_tool(name: str) -> Json:
    return {"type": "function", "function": {"name": name}}


def schema_format(schema: Json | None, name: str = "answer") -> Json | None:
    return {"type": "json_schema", "json_schema": {"name": name, "schema": schema}} if schema else None


def split_system(messages: list[Message]) -> tuple[str, list[Message]]:
    """Return the opening system text, and the other messages. A later system message becomes the user's."""
    count = next((at for at, one in enumerate(messages) if one["role"] not in SYSTEM_ROLES), len(messages))
    rest = [one | {"role": "user"} if one["role"] in SYSTEM_ROLES else one for one in messages[count:]]
    return "\n\n".join(filter(None, map(text_of, messages[:count]))), rest


def alternating(turns: Iterable[tuple[str, list[Json]]]) -> list[tuple[str, list[Json]]]:
    """Join the parts of neighbouring turns that have the same role, and drop the turns that have none."""
    joined: list[tuple[str, list[Json]]] = []
    for role, parts in turns:
        if joined and joined[-1][0] == role:
            joined[-1][1].extend(parts)
        elif parts:
            joined.append((role, list(parts)))
    return joined
