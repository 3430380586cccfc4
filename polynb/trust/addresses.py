"""What every door knows of a store's address: which kind it is, and how to show it."""

from __future__ import annotations

import re

_POSTGRES = re.compile(r"postgres[a-z+0-9]*:")
# Greedy, since an address that is refused may have any character unescaped in its password.
_IN_AUTHORITY = re.compile(r"(:/+[^:/]*:).*(?=@)", re.DOTALL)
_AS_OPTION = re.compile(r"(password\s*=\s*).*", re.DOTALL | re.IGNORECASE)
_WITH_NO_SCHEME = re.compile(r"""((?:^|["'\s=])(?!sqlite:)[\w.-]+:)(?![/\\\s]).*(?=@)""", re.DOTALL)
_FOR_A_SERVER = re.compile(
    r"""(?!\s*sqlite:)(
        .*[a-z+0-9]{2}://                           # a URL, even with the quotes or the NAME= of an env file
        | (.*\s)?["']?(host|dbname|password)\s*=
        | [^/:]+:(?![/\\]).*@                       # USER:PASSWORD@HOST
        | [^/:]+:[0-9]{4,5}/                        # HOST:PORT/DATABASE
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def is_postgres(address: object) -> bool:
    return isinstance(address, str) and _POSTGRES.match(address) is not None


def is_for_a_server(address: str) -> bool:
    """Even if no store would take it. Taken for a path, its password would be shown, or become a file's name."""
    return is_postgres(address) or _FOR_A_SERVER.match(address) is not None


def address_of(given: str) -> str:
    """A plain path is a SQLite file."""
    return given if is_for_a_server(given) or re.match(r"[a-z][a-z+0-9]+:|memory$", given) else f"sqlite:{given}"


def without_password(text: str) -> str:
    """For text that may hold a faulty address. It hides too much rather than too little."""
    for secret in (_AS_OPTION, _WITH_NO_SCHEME, _IN_AUTHORITY):
        text = secret.sub(r"\1***", text)
    return text
