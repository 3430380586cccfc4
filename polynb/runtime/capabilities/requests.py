"""Makes the parts of a request from a handler's arguments."""

from __future__ import annotations

import json as jsonlib
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from polynb.runtime.capabilities.errors import OutOfBounds

Fields = Mapping[str, Any] | Sequence[tuple[str, Any]]

_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_VALUE = re.compile(r"[\t\x20-\x7e]*")
# Each would change where a request leads, what its method is, or where it ends.
_RESERVED = (
    "host", "content-length", "transfer-encoding", "connection", "upgrade", "proxy-authorization",
    "forwarded", "x-forwarded-host", "x-original-url", "x-rewrite-url",
    "x-http-method", "x-http-method-override", "x-method-override",
)  # fmt: skip


def folded(name: str) -> str:
    """Servers that pass headers on as variables cannot tell `_` from `-`."""
    return name.lower().replace("_", "-")


def headers_of(given: Mapping[str, str], *reserved: str) -> dict[str, str]:
    headers = {}
    for name, value in given.items():
        if not (isinstance(name, str) and isinstance(value, str) and _NAME.fullmatch(name) and _VALUE.fullmatch(value)):
            raise OutOfBounds("malformed-header", "a header's name and value must be printable ASCII text, on one line")
        if folded(name) in (*_RESERVED, *reserved):
            raise OutOfBounds("reserved-header", f"a handler may not set the header `{folded(name)}`")
        headers[name.lower()] = value.strip()
    return headers


def with_query(url: str, params: Fields | None) -> str:
    if not isinstance(url, str):
        raise OutOfBounds("malformed-url", "the URL must be text")
    start = url.partition("#")[0]
    return start + ("&" if "?" in start else "?") + _encoded(params) if params else url


def body_of(json: Any, data: Fields | str | bytes | None) -> tuple[dict[str, str], bytes]:
    """With the header that says what it is."""
    if json is not None and data is not None:
        raise TypeError("a request takes `json` or `data`, not both")
    if json is not None:
        return {"content-type": "application/json"}, jsonlib.dumps(json, allow_nan=False).encode()
    if data is None or isinstance(data, bytes):
        return {}, data or b""
    if isinstance(data, str):
        return {"content-type": "text/plain; charset=utf-8"}, data.encode()
    return {"content-type": "application/x-www-form-urlencoded"}, _encoded(data).encode()


def _encoded(fields: Fields) -> str:
    pairs = fields.items() if isinstance(fields, Mapping) else fields
    values = ((name, each) for name, value in pairs for each in (value if isinstance(value, list | tuple) else [value]))
    return urlencode([(name, _spelt(value)) for name, value in values])


def _spelt(value: object) -> object:
    if isinstance(value, Mapping):
        raise TypeError('a form or a query is flat; write a nested field as {"metadata[order]": …}')
    # None is sent empty, not left out: to Stripe, a refund with no amount is one of everything.
    return "" if value is None else str(value).lower() if isinstance(value, bool) else value
