"""Takes requests for a real address to a stand-in."""

from __future__ import annotations

from collections.abc import Mapping

from polynb.adapters.standins.server import StandIn
from polynb.runtime.capabilities import http, urls
from polynb.runtime.capabilities.errors import OutOfBounds, TransportError


def transport(stand_ins: Mapping[str, StandIn]) -> http.Send:
    """An `http` transport, from such as `{"https://api.stripe.com": stripe}`. It reaches no other address."""
    bases = {_origin(address): stand_in.url for address, stand_in in stand_ins.items()}

    def send(request: http.Request) -> http.Response:
        url = urls.normalised(request.url)
        if url.origin not in bases:
            raise TransportError(f"nothing stands in for {url.origin}")
        headers = {**request.headers, "host": url.origin.partition("//")[2]}
        return http.send(request._replace(url=str(url._replace(origin=bases[url.origin])), headers=headers))

    return send


def _origin(address: str) -> str:
    try:
        url = urls.normalised(address)
    except OutOfBounds as fault:
        raise ValueError(f"{address!r:.80} is no address: {fault}") from None
    if str(url) != f"{url.origin}/":
        raise ValueError(f"a stand-in takes a whole host, so write {url.origin!r}")
    return url.origin
