"""What a text declares and needs, found without parsing it.

Neighbours are sifted by their outlines, so a broken one that nobody uses does no harm, and a broken one that
somebody uses is still found and reported.
"""

import re
from functools import lru_cache

from msgspec import Struct

_GAP = r"(?>(?:[\s\ufeff]++|//[^\r\n]*+)+)"
_DOTTED = rf"[\w$]++(?>(?:{_GAP}?\.{_GAP}?[\w$]++)*)"
_STRING = r'"(?>(?:[^"\\\r\n]++|\\.)*)"?'
_HEADER = re.compile(rf"{_GAP}?module(?![\w$])(?:{_GAP}(?P<name>{_DOTTED}))?")
_OF_A_MACHINE = re.compile(r'"([\w$.]+?)\.[A-Z][\w$.]*"')
_MARK = re.compile(
    rf"//[^\r\n]*+|(?P<string>{_STRING})|(?P<open>\{{)|(?P<close>\}})|(?<![\w$.-])(?:"
    rf"use{_GAP}(?=(?P<use>{_DOTTED}))"
    rf"|policy{_GAP}(?P<policy>[\w$-]++)"
    rf"|scope{_GAP}?(?P<scope>{_STRING})"
    rf"|(?P<runs>machine|configuration)(?![\w$]))"
)


class Outline(Struct, frozen=True):
    has_header: bool
    module: str | None
    uses: tuple[str, ...]
    policies: tuple[str, ...]
    governed: tuple[str, ...]  # the scopes of its policies
    scopes: tuple[str, ...]  # the scopes that its configurations give to instances
    runs: bool  # it has a machine or a configuration
    spoken_of: tuple[str, ...] = ()  # the modules whose machines its policies name

    def governs(self, other: "Outline") -> bool:
        return other.runs and any(
            scope in other.scopes or other.module in (scope, scope.rpartition(".")[0]) for scope in self.governed
        )


def module_name(text: str) -> str | None:
    header = _HEADER.match(text)
    return re.sub(_GAP, "", header["name"]) if header and header["name"] else None


@lru_cache(maxsize=256)
def outline(text: str) -> Outline:
    uses, policies, named = [], [], []
    governed: list[str] = []
    scopes: list[str] = []
    depth, runs, in_policy = 0, False, False
    for mark in _MARK.finditer(text):
        match mark.lastgroup:
            case "open":
                depth += 1
            case "close":
                depth = max(0, depth - 1)
            case "use" if depth == 0:
                uses.append(re.sub(_GAP, "", mark["use"]))
            case "policy" if depth == 0:
                policies.append(mark["policy"])
                in_policy = True
            case "runs" if depth == 0:
                runs, in_policy = True, False
            case "scope" if depth == 1:
                (governed if in_policy else scopes).append(mark["scope"].strip('"'))
            case "string" if in_policy and (machine := _OF_A_MACHINE.fullmatch(mark["string"])):
                named.append(machine[1])
    has_header = _HEADER.match(text) is not None
    return Outline(
        has_header, module_name(text), tuple(uses), tuple(policies), tuple(governed), tuple(scopes), runs, tuple(named)
    )
