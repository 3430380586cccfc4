"""The points between a dispatch and its outcome at which tests stop the runtime."""

from enum import StrEnum


class Commit(StrEnum):
    """Each kind of transaction. A crash point is `before-` or `after-` one of these, or `after-handler`."""

    CREATE = "create"
    STEP = "step"
    TIMER = "timer"
    MESSAGE = "message"
    VERDICT = "verdict"
    APPROVAL = "approval"
    START = "start"
    END = "end"
    RECOVERY = "recovery"


AFTER_HANDLER = "after-handler"
CRASH_POINTS = (*(f"{side}-{commit}" for commit in Commit for side in ("before", "after")), AFTER_HANDLER)
