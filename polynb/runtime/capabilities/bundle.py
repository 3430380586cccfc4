"""A handler's `caps`."""

from polynb.runtime.capabilities import local, payload, web
from polynb.runtime.capabilities.guard import Guard


class Capabilities:
    """Each is always there. One that the effect does not grant refuses its calls, so that they are audited."""

    def __init__(self, guard: Guard) -> None:
        self.egress, self.api = web.Egress(guard), web.Api(guard)
        self.store, self.secrets, self.exec = local.Store(guard), local.Secrets(guard), local.Exec(guard)
        self.content, self.items = payload.Content(guard), payload.Items(guard)
