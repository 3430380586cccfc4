"""What connects a runtime to outside services. `polynb.adapters.standins` has local stand-ins for those services."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from polynb.adapters.channels.slack import SlackChannel as SlackChannel
    from polynb.adapters.channels.webhooks import webhook_app as webhook_app
    from polynb.adapters.channels.whatsapp import WhatsAppChannel as WhatsAppChannel
    from polynb.adapters.oauth import OAuthClient as OAuthClient
    from polynb.adapters.providers.anthropic_messages import Anthropic as Anthropic
    from polynb.adapters.providers.openai_compatible import OpenAICompatible as OpenAICompatible
    from polynb.adapters.providers.recorded import Recorded as Recorded
    from polynb.adapters.sources.gmail import GmailSource as GmailSource
    from polynb.adapters.sources.postgres import PostgresSource as PostgresSource
    from polynb.adapters.vault import DevelopmentVault as DevelopmentVault
    from polynb.adapters.vault import EncryptedVault as EncryptedVault
    from polynb.runtime.channels.protocol import Challenge as Challenge
    from polynb.runtime.channels.protocol import Inbound as Inbound
    from polynb.runtime.channels.protocol import RefusedWebhook as RefusedWebhook
    from polynb.runtime.sources.protocol import SourceUnavailable as SourceUnavailable

_HOMES = {
    "Anthropic": "adapters.providers.anthropic_messages",
    "Challenge": "runtime.channels.protocol",
    "DevelopmentVault": "adapters.vault",
    "EncryptedVault": "adapters.vault",
    "GmailSource": "adapters.sources.gmail",
    "Inbound": "runtime.channels.protocol",
    "OAuthClient": "adapters.oauth",
    "OpenAICompatible": "adapters.providers.openai_compatible",
    "PostgresSource": "adapters.sources.postgres",
    "Recorded": "adapters.providers.recorded",
    "RefusedWebhook": "runtime.channels.protocol",
    "SlackChannel": "adapters.channels.slack",
    "SourceUnavailable": "runtime.sources.protocol",
    "WhatsAppChannel": "adapters.channels.whatsapp",
    "webhook_app": "adapters.channels.webhooks",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    # Each adapter loads only when it is named, since its library may be an extra that is not installed.
    if name not in _HOMES:
        raise AttributeError(f"module 'polynb.adapters' has no attribute {name!r}")
    return getattr(import_module(f"polynb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
