"""What the runtime raises, and what a handler may raise to it."""


class RefusedDispatch(Exception):
    """No step was taken. `reason` is a stable word, such as `unknown-action`."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class StoreError(Exception):
    """The store could not be opened, read or written. Nothing of the failed call was committed, unless it says so."""


class StoreBusy(StoreError):
    """Another transaction has held a lock for too long."""


class StoreDamaged(StoreError):
    """One row is not as the runtime wrote it. The rest of the store may be sound."""


class PermanentError(Exception):
    """Raised by a handler when the target refused for certain and did not act, so that no retry follows."""
