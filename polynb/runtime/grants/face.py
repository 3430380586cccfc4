"""What this package adds to the runtime's public face."""

from polynb.runtime.kernel import Kernel


class Grants:
    _kernel: Kernel
