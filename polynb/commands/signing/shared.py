"""The flags and the form of answer that the signing commands share."""

from collections.abc import Iterable
from typing import Annotated

import msgspec
from cyclopts import Parameter

from polynb.commands.outcome import Outcome
from polynb.views.json_report import json_text
from polynb.views.words import visible

By = Annotated[
    str | None,
    Parameter(metavar="KEYID", help="Who signs: a key id or a name. By default, the person whose key is here."),
]
Key = Annotated[
    str | None,
    Parameter(
        metavar="FILE",
        allow_leading_hyphen=True,
        help="The private key, or env:NAME. By default, theirs under ~/.poly/keys.",
    ),
]
Production = Annotated[
    bool, Parameter(negative="", show_default=False, help="Mark the anchor as production. This cannot be undone.")
]


def said(lines: Iterable[str], json: bool, **fields: object) -> Outcome:
    if json:
        return Outcome(json_text({"exit": 0, **msgspec.to_builtins(fields, enc_hook=str)}))
    return Outcome("\n".join(map(visible, lines)))
