"""Judges a URL against an effect's targets. What it gives back is the very text to be sent."""

from __future__ import annotations

import re
import string
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin

from polynb.model.machines import Target
from polynb.runtime.capabilities.errors import OutOfBounds

LONGEST_URL = 16_384
_PARTS = re.compile(r"(https?)://([^/?#]*)([^?#]*)(?:\?([^#]*))?(?:#.*)?", re.IGNORECASE | re.ASCII)
_AUTHORITY = re.compile(r"([^:]+)(?::([0-9]{1,5})?)?")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_UNRESERVED = string.ascii_letters + string.digits + "-._~"
_IN_PATH = "/%!$&'()*+,;=:@"
_MOST_DECODINGS = 4


class Url(NamedTuple):
    origin: str
    path: str
    query: str

    def __str__(self) -> str:
        return self.origin + self.path + f"?{self.query}" * bool(self.query)


def within(url: str, targets: Iterable[Target]) -> Url:
    normal = normalised(url)
    if not any(_covers(target, normal) for target in targets):
        raise OutOfBounds("outside-targets", "the URL is outside the effect's targets")
    return normal


def redirected(start: Url, location: str, targets: Iterable[Target]) -> Url:
    _require_plain(location)  # joining would drop some of these characters
    try:
        joined = urljoin(str(start), location)
    except ValueError:
        raise _malformed("cannot be read") from None
    return within(joined, targets)


def normalised(url: str) -> Url:
    _require_plain(url)
    if not (parts := _PARTS.fullmatch(url)):
        raise _malformed("must start with `https://` or `http://`")
    scheme, authority, path, query = parts.groups("")
    if "@" in authority:
        raise _malformed("names a user")
    if not (place := _AUTHORITY.fullmatch(authority)):
        raise _malformed("has no plain host and port")
    usual = _DEFAULT_PORTS[scheme.lower()]
    port = int(place[2] or usual)
    origin = f"{scheme}://{place[1]}".lower() + f":{port}" * (port != usual)
    return Url(origin, _path(path), quote(query, safe=f"{_IN_PATH}?[]"))


def _covers(target: Target, url: Url) -> bool:
    with suppress(OutOfBounds):  # a target that no URL may spell covers none
        origin, path, _ = normalised(target.address)
        continues = not target.exact and url.path.startswith(path.removesuffix("/") + "/")
        return url.origin == origin and (url.path == path or continues)
    return False


def _require_plain(url: str) -> None:
    if len(url) > LONGEST_URL:
        raise _malformed(f"is longer than {LONGEST_URL:,} characters")
    if "\\" in url:
        raise _malformed("holds a backslash")
    if not url.isprintable():
        raise _malformed("holds a control character")


def _path(written: str) -> str:
    """RFC 3986, section 6.2.2: /a/%62/%2e%2e/c is /a/c."""
    kept: list[str] = []
    segments = re.sub("%([0-9A-Fa-f]{2})?", _escape, quote(written, safe=_IN_PATH)).split("/")[1:]
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            _require_one_segment(segment)
            kept.append(segment)
    return "/" + "/".join(kept + [""] * (segments[-1:] in (["."], [".."])))


def _escape(found: re.Match[str]) -> str:
    if found[1] is None:
        return "%25"
    character = chr(int(found[1], 16))
    return character if character in _UNRESERVED else found[0].upper()


def _require_one_segment(segment: str) -> None:
    """Some servers decode twice, fold wide characters, or cut a segment at `;`. To none may it lead elsewhere."""
    for _ in range(_MOST_DECODINGS):
        try:
            decoded = unicodedata.normalize("NFKC", unquote(segment, errors="strict"))
        except UnicodeError:
            raise _malformed("has an escape in its path that is not UTF-8") from None
        if re.search(r"[/\\\x00-\x1f\x7f]", decoded):
            raise _malformed("holds an encoded slash, backslash or control character")
        if re.match(r"\.\. *([;?#]|\Z)", decoded):
            raise _malformed("holds a disguised `..` segment")
        if decoded == segment:
            return
        segment = decoded
    raise _malformed("is encoded too many times over")


def _malformed(fault: str) -> OutOfBounds:
    return OutOfBounds("malformed-url", f"the URL {fault}")
