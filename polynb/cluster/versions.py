"""Holds every process of a cluster to one Python and one polynb."""

from __future__ import annotations

import hashlib
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

from polynb.cluster.errors import ClusterError

OUR_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


@cache
def polynb_version() -> str:
    """With a digest of the source, since two clones can differ under one number."""
    root, digest = Path(__file__).parents[1], hashlib.sha256()
    paths = (path.relative_to(root).as_posix() for path in root.rglob("*.py"))
    for name in sorted(each for each in paths if "/." not in f"/{each}"):  # editors leave hidden files about
        digest.update(f"{name}\0{(root / name).read_text(encoding='utf-8')}\0".encode())
    return f"{version('polynb')} (source {digest.hexdigest()[:12]})"


def require_our_python(who: str, release: str) -> None:
    _require_same(who, "Python", ".".join(release.split(".")[:2]), OUR_PYTHON)


def require_our_polynb(who: str, answer: object) -> None:
    """`answer` is what `polynb_version` gave there, or raised."""
    if isinstance(answer, ImportError | AttributeError):
        raise ClusterError(f"{who} lacks polynb {polynb_version()}: install it there with the extra polynb[cluster]")
    if isinstance(answer, Exception):
        raise ClusterError(f"{who} cannot tell its version of polynb: {answer}")
    _require_same(who, "polynb", str(answer), polynb_version())


def _require_same(who: str, what: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise ClusterError(
            f"{who} runs {what} {theirs}, and this is {what} {ours}: install the same on each machine, and restart Dask"
        )
