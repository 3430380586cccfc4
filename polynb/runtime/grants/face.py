"""What this package adds to the runtime's public face."""

from __future__ import annotations

from typing import NamedTuple

from polynb.model.types import State
from polynb.runtime import arrivals
from polynb.runtime.grants import consenting, revoking, tending
from polynb.runtime.grants.moves import Grant, all_grants, credentials_of, qualified, read_state, scopes_in
from polynb.runtime.kernel import Kernel
from polynb.runtime.runs import Work


class GrantStatus(NamedTuple):
    name: str  # as `poly grant-revoke` takes it
    credential: str
    holder: str | None
    phase: str
    scopes: tuple[str, ...]
    subject: str  # what a `revocation` record signs


class Grants:
    _kernel: Kernel

    def connect_vault(self, vault: object) -> None:
        """Takes the vault that keeps and attaches tokens, in place of any earlier one."""
        consenting.connect(self._kernel, vault)

    def request_grant(self, credential: str, holder: str | None = None) -> str | None:
        """Gives the URL where the holder consents. Until they do, a grant that they gave before is out of use.

        Client credentials need nobody's consent: they are granted at once, and there is no URL.
        """
        name = qualified(self._kernel.build, credential)
        if not credentials_of(self._kernel.build)[name].holder:
            if holder is not None:
                raise ValueError(f"the credential {name} has no `holder`, so leave that out")
        elif not holder or not arrivals.is_address(holder):
            raise ValueError(f"each holder has their own grant of {name}, and {holder!r:.80} is not a principal")
        return consenting.request(self._kernel, Grant(name, holder))

    def complete_grant(self, redirect: str) -> GrantStatus:
        """Takes the URL to which the provider sent the holder back, or its query. Each counts once."""
        if not isinstance(redirect, str):
            raise TypeError(f"redirect must be a URL as a str, not a {type(redirect).__name__}")
        return self._status(consenting.complete(self._kernel, redirect))

    def grants(self) -> list[GrantStatus]:
        """Each grant of the program's credentials that has been requested, by name."""
        credentials = credentials_of(self._kernel.build)
        with self._kernel.store.reading() as connection:
            work, found = Work(connection, 0), all_grants(connection)
            return [
                self._status(each, work.known(each.chain).state) for each in found if each.credential in credentials
            ]

    def revoke(self, record: object) -> GrantStatus:
        """Ends a grant for good by a person's signed `revocation`, whatever the provider then answers."""
        grant = revoking.revoke(self._kernel, record)
        tending.tend(self._kernel, [grant])
        return self._status(grant)

    def _status(self, grant: Grant, state: State | None = None) -> GrantStatus:
        state = state or read_state(self._kernel, grant) or {}
        scopes = scopes_in(grant.slot(self._kernel).declared, state)
        return GrantStatus(grant.name, *grant, state["phase"], scopes, grant.subject(self._kernel.anchor))
