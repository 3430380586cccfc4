"""An ASGI app that hands each request at `/<channel>` to a runtime."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from polynb.adapters.extras import require
from polynb.runtime.channels.face import Channels
from polynb.runtime.channels.protocol import Received
from polynb.runtime.channels.threads import NoSuchChannel

if TYPE_CHECKING:
    from starlette.requests import Request
    from starlette.responses import Response
    from starlette.types import ASGIApp

_LARGEST_BODY = 4 << 20
_READ_SECONDS = 10.0


def webhook_app(runtime: Channels, *, max_body_bytes: int = _LARGEST_BODY) -> ASGIApp:
    """It serves each connected channel. It does none of the work that follows, so start the runtime's workers."""
    require("starlette", "webhooks")
    from starlette.applications import Starlette
    from starlette.concurrency import run_in_threadpool
    from starlette.requests import ClientDisconnect
    from starlette.responses import PlainTextResponse
    from starlette.routing import Route

    if not isinstance(runtime, Channels):
        raise TypeError(f"webhook_app takes the runtime that `polynb.load` gave, not a {type(runtime).__name__}")
    if type(max_body_bytes) is not int or max_body_bytes < 1:
        raise ValueError(f"max_body_bytes must be a whole number above 0, not {max_body_bytes!r:.40}")

    async def answer(request: Request, query: Mapping[str, str]) -> Received:
        try:
            async with asyncio.timeout(_READ_SECONDS):
                body = await _body(request, max_body_bytes)
        except (TimeoutError, ClientDisconnect):
            return Received(408, "incomplete")
        if body is None:
            return Received(413, "too-large")
        with suppress(NoSuchChannel):
            given = (request.path_params["channel"], body, request.headers)
            return await run_in_threadpool(runtime.receive_webhook, *given, method=request.method, query=query)
        return Received(404, "unknown-channel")

    async def serve(request: Request) -> Response:
        query = dict(request.query_params)
        # The server's access log would show WhatsApp's verify token.
        request.scope["query_string"] = b""
        received = await answer(request, query)
        return PlainTextResponse(received.text, received.status, {"x-content-type-options": "nosniff"})

    return Starlette(routes=[Route(path, serve, methods=["GET", "POST"]) for path in ("/{channel}", "/{channel}/")])


async def _body(request: Request, most: int) -> bytes | None:
    """None as soon as it is too long."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            return None
    return bytes(body)
