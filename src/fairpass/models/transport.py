"""One HTTP request to a model, through the `openai` client, which any thread can make or drop."""

import json
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

import anyio
import openai
from anyio.from_thread import start_blocking_portal

from fairpass.core.solving import CUT_BY_CLOCK, Reply
from fairpass.models.failures import Busy, failure_for
from fairpass.models.replies import Assembly

_SILENT_SECONDS, _CONNECT_SECONDS = 1800, 20
_LONGEST_COMPLAINT = 400
_SHORTEST_SECRET = 4


class Transport(ExitStack):
    """The client is asynchronous, since only then can a request be dropped at a deadline."""

    def __init__(self, base_url: str, key: str) -> None:
        super().__init__()
        self._base_url, self._key = base_url, key
        self._client = openai.AsyncOpenAI(
            base_url=base_url,
            api_key=key or "none",
            max_retries=0,
            timeout=openai.Timeout(_SILENT_SECONDS, connect=_CONNECT_SECONDS),
        )
        self._portal = self.enter_context(start_blocking_portal())
        self.callback(self._portal.call, self._client.close)
        self._under_way: set[anyio.CancelScope] = set()
        self._cancelled = False

    def post(self, body: Mapping[str, Any], seconds: float) -> Reply:
        """After `seconds`, or `cancel`, the reply is what has come so far."""
        reply: Reply = self._portal.call(self._post, body, seconds)
        return reply

    def cancel(self) -> None:
        self._cancelled = True
        with suppress(RuntimeError):  # It has already closed.
            for scope in self._under_way.copy():
                self._portal.call(scope.cancel)

    async def _post(self, body: Mapping[str, Any], seconds: float) -> Reply:
        assembly = Assembly(body)
        try:
            with anyio.move_on_after(0 if self._cancelled else seconds) as scope:
                self._under_way.add(scope)
                await self._receive(body, assembly)
            if scope.cancelled_caught and not assembly.is_whole:
                assembly.finish_reason = CUT_BY_CLOCK
            if not assembly.is_whole:
                raise Busy("the reply ended early; if the endpoint cannot stream, use --no-stream")
            return assembly.reply()
        except openai.APIStatusError as error:
            said = self._complaint(error.body or error.message)
            raise failure_for(error.status_code, said, error.response.headers, self._base_url) from None
        except openai.APIConnectionError as error:
            said = self._complaint(str(error.__cause__ or "") or error.message)
            is_unreachable = type(error.__cause__).__name__.startswith(("Connect", "Proxy"))
            raise Busy(f"the connection failed: {said}", unreachable=is_unreachable) from None
        except openai.APIError as error:
            raise Busy(f"the reply broke off: {self._complaint(error.body or error.message)}") from None
        except (TypeError, ValueError, LookupError, AttributeError, OverflowError, RecursionError) as error:
            raise Busy(f"the reply is not in OpenAI's format: {self._complaint(repr(error))}") from None
        finally:
            self._under_way.discard(scope)

    async def _receive(self, body: Mapping[str, Any], assembly: Assembly) -> None:
        path = "/chat/completions" if "messages" in body else "/completions"
        # As ASCII, since text from tasks and models can hold what UTF-8 cannot.
        options: Any = {"content": json.dumps(body).encode(), "cast_to": object}
        if not body.get("stream"):
            assembly.add_response(await self._client.post(path, **options))
            return
        stream: Any = await self._client.post(
            path, **options, stream=True, stream_cls=openai.AsyncStream[Any]
        )
        async with stream:
            async for chunk in stream:
                assembly.add_chunk(chunk)
                if assembly.is_full:
                    break

    def _complaint(self, said: object) -> str:
        if isinstance(said, dict) and said.get("message"):
            code = said.get("code")
            said = f"{said['message']} ({code})" if isinstance(code, str) else said["message"]
        text = str(said).replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else str(said)
        return " ".join(text.split())[:_LONGEST_COMPLAINT]
