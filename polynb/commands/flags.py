"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from polynb.commands.outcome import Door
from polynb.commands.traits import Mark

FromDoor = Annotated[Door, Parameter(parse=False)]
Json = Annotated[bool, Parameter(negative="", show_default=False, help="Print JSON.")]
ProjectRoot = Annotated[
    Path | None, Parameter(metavar="DIR", help="The folder of the poly.json to use, in place of the nearest one.")
]
MaxStates = Annotated[
    str | None, Parameter(metavar="N", allow_leading_hyphen=True, help="Stop each search at this many states.")
]
Timeout = Annotated[
    str | None, Parameter(metavar="TIME", allow_leading_hyphen=True, help="Stop after this long: 30s, 5m, 1h.")
]
Jobs = Annotated[
    str | None,
    Parameter(
        metavar="N",
        allow_leading_hyphen=True,
        help="Use at most this many cores. By default POLY_JOBS, or else all that the process may use.",
    ),
]
MaxMemory = Annotated[
    str | None,
    Parameter(
        metavar="SIZE",
        allow_leading_hyphen=True,
        help="Stop at this much memory: 500M, 2G. By default, half of what the process may use.",
    ),
]
Cluster = Annotated[
    str | None,
    Parameter(metavar="ADDRESS", help="Check on the workers of the Dask scheduler at tcp://HOST:PORT."),
    Mark.NOT_FOR_AGENTS,
]
