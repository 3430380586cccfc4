"""A runtime over a certified build."""

from __future__ import annotations

from typing import Any

from polynb.runtime.handlers import performer_of
from polynb.runtime.kernel import Kernel
from polynb.runtime.loading.code import CertifiedCode
from polynb.runtime.runtime import Runtime as Unbound
from polynb.trust.certificate import Certificate
from polynb.trust.certificate_handlers import require_kind, require_signature


class Runtime(Unbound):
    """Made by `polynb.load`. Any thread may call it."""

    def __init__(self, kernel: Kernel, certificate: Certificate, code: CertifiedCode, **options: Any) -> None:
        kernel.anchor = certificate.anchor
        super().__init__(kernel, **options)
        self._certificate, self._code = certificate, code

    @property
    def certificate(self) -> Certificate:
        return self._certificate

    def handle(self, kind: str, handler: str) -> None:
        """Binds "handlers/FILE.py:FUNCTION" of a certified file to a kind of effect, in place of any earlier one."""
        if self._closed:
            raise RuntimeError("this runtime is closed")
        require_kind(self._kernel.build.model, kind)
        function = self._code.function(handler)
        require_signature(function, handler)
        self._kernel.performers[kind] = performer_of(self._kernel, function)
        self._kernel.changed.set()

    def close(self, *, grace: float = 30.0) -> None:
        try:
            super().close(grace=grace)
        finally:
            self._code.close()
