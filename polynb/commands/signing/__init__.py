"""The commands that make keys and sign with them."""

from polynb.commands.outcome import Command
from polynb.commands.signing import anchors, forget, keys, records, revoking

COMMANDS: dict[str, Command] = {
    "init": keys.init,
    "keygen": keys.keygen,
    "anchor keyrings": anchors.anchor_keyrings,
    "anchor export": anchors.anchor_export,
    "anchor import": anchors.anchor_import,
    "sign keyrings": records.sign_keyrings,
    "sign policy": records.sign_policy,
    "accept": records.accept,
    "approve": records.approve,
    "grant-revoke": revoking.grant_revoke,
    "forget": forget.forget,
}
