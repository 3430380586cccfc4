"""What a handler file may import from polynb."""

from polynb.runtime.capabilities.bundle import Capabilities
from polynb.runtime.capabilities.errors import CapabilityRefused, TransportError
from polynb.runtime.capabilities.http import Response
from polynb.runtime.errors import PermanentError
from polynb.runtime.handlers import Context

__all__ = ["Capabilities", "CapabilityRefused", "Context", "PermanentError", "Response", "TransportError"]
