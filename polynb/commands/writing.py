"""Writes a file whole or not at all."""

from pathlib import Path

from polynb.project.writing import write_whole

__all__ = ["write_new", "write_whole"]


def write_new(path: Path, text: str) -> None:
    """Raises FileExistsError if anything has the name, even if it came a moment ago. A failure leaves no file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("x", encoding="utf-8")
    try:
        with file:
            file.write(text)
    except BaseException:
        path.unlink()
        raise
