"""What any command may print."""

from typing import Any, Literal, NotRequired, TypedDict

Object = dict[str, Any]


class Failure(TypedDict):
    """The command did not do its job. `error` says why, or else `report` is that of a program that was refused."""

    verdict: Literal["REFUSED", "INCONCLUSIVE", "USAGE", "ERROR"]
    exit: int
    error: NotRequired[str]
    code: NotRequired[str]
    name: NotRequired[str]
    files: NotRequired[list[str]]
    report: NotRequired[Object]
