"""Guesses at what a mistyped name was meant to be."""

from collections.abc import Iterable

# Comparing takes quadratic time, and nobody mistypes a name this long.
_LONGEST_NAME = 100


def did_you_mean(name: str, candidates: Iterable[str]) -> str | None:
    """The hint "did you mean `x`?" for the candidate closest to `name`, or None if none is close."""
    if len(name) > _LONGEST_NAME:
        return None
    from difflib import get_close_matches

    by_folded = {other.casefold(): other for other in sorted(candidates) if other != name}
    closest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.65)
    return f"did you mean `{by_folded[closest[0]]}`?" if closest else None
