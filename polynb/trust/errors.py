"""How a command, an admission or a load says no."""

from collections.abc import Iterator
from contextlib import contextmanager

from polynb.diagnostics import Code


class Refusal(Exception):
    """The message names the file, key or record at fault. `code` is the diagnostic code, where there is one."""

    def __init__(self, message: str, code: Code | None = None) -> None:
        super().__init__(f"{code.value} {code.name}: {message}" if code else message)
        self.message, self.code = message, code


@contextmanager
def within(place: object, code: Code | None = None) -> Iterator[None]:
    """Says where a refusal arose, and gives it `code` if it has none."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"{place}: {refusal.message}", refusal.code or code) from None
