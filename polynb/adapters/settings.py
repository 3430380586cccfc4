"""Settings that several adapters take. One that could never work is refused at once, and not at its first use."""

import math
from urllib.parse import urlsplit


def require_base_url(base_url: object) -> None:
    address = urlsplit(base_url if isinstance(base_url, str) else "")
    if address.scheme not in ("http", "https") or not address.hostname or address.username is not None:
        raise ValueError("base_url must be an http or https address, with no user or password")


def require_timeout(timeout: object) -> None:
    if not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
        raise ValueError(f"timeout must be a number of seconds above 0, not {timeout!r:.40}")
