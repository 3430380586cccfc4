"""What a handler may reach."""

from __future__ import annotations

from polynb.runtime.endings import Attempt
from polynb.runtime.kernel import Kernel


class Capabilities:
    def __init__(self, kernel: Kernel, attempt: Attempt) -> None:
        self._kernel, self._attempt = kernel, attempt
