"""What a capability raises. No text quotes what a handler passed or a target answered, as either may be private."""

from polynb.diagnostics import Code
from polynb.trust.errors import Refusal


class CapabilityRefused(Refusal):
    """A handler asked for something that its effect does not grant. The call was audited, and did nothing."""

    def __init__(self, message: str) -> None:
        super().__init__(message, Code.CAPABILITY_REFUSED)


class TransportError(Exception):
    """A call has no whole answer, so its target may have acted."""


class OutOfBounds(Exception):
    """`reason` is the word for the audit row."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason
