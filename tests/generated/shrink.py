"""Cuts a program down, a line or a block at a time, while it keeps failing in the same way."""


def shrink(text, still_fails):
    lines = text.splitlines()
    while True:
        before = len(lines)
        for start in reversed(range(len(lines))):
            for shorter in _without(lines, start):
                if still_fails("\n".join(shorter) + "\n"):
                    lines = shorter
                    break
        if len(lines) == before:
            return "\n".join(lines) + "\n"


def _without(lines, start):
    """`lines` less the line or block that begins at `start`, then less that block's first and last lines alone."""
    if start >= len(lines) or lines[start].lstrip().startswith(("}", "//")):
        return
    depth = 0
    for end in range(start, len(lines)):
        depth += lines[end].count("{") - lines[end].count("}")
        if depth <= 0:
            yield lines[:start] + lines[end + 1 :]
            if end > start:
                yield lines[:start] + lines[start + 1 : end] + lines[end + 1 :]
            return
