"""What a handler file may import from polynb."""

from polynb.runtime.capabilities import Capabilities, CapabilityRefused
from polynb.runtime.errors import PermanentError
from polynb.runtime.handlers import Context

__all__ = ["Capabilities", "CapabilityRefused", "Context", "PermanentError"]
