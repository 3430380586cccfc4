"""What this package adds to the runtime's public face."""

from polynb.runtime import arrivals, mandates
from polynb.runtime.kernel import Kernel
from polynb.runtime.sources import erasure
from polynb.runtime.sources.protocol import Adapter


class Sources:
    _kernel: Kernel

    def connect_source(self, name: str, adapter: Adapter) -> None:
        """Has the adapter answer the source's retrievals, in place of any earlier one."""
        self._kernel.sources.connect(name, adapter)

    def forget(self, record: object, *, subject: str | None = None) -> erasure.Forgotten:
        """Erases a subject's data by a person's signed `forget`. `subject` is needed if the store has none of it."""
        return erasure.forget(self._kernel, record, subject)

    def revoke_mandate(self, id: str) -> None:
        """From now on no dispatch or intent passes under this mandate, or under one that was delegated from it."""
        if not arrivals.is_id(id):
            raise ValueError(f"a mandate's id is a string of 1 to {arrivals.LONGEST_ID} characters, not {id!r:.80}")
        mandates.revoke(self._kernel, id)
