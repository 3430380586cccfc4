"""The message and the hint of each flow finding."""

from __future__ import annotations

from polynb.checker.flow.runs import Shown
from polynb.checker.report import Taint
from polynb.diagnostics import Code
from polynb.encoding.flow.pending import MOST_PENDING
from polynb.encoding.flow.taints import EVERY_PRINCIPAL
from polynb.model.modules import Channel

CODES = {
    "recipient": Code.AUDIENCE_LEAK,
    "model": Code.AUDIENCE_LEAK,
    "remember": Code.TAINT_DOWNGRADE,
    "unfollowed": Code.FLOW_NOT_FOLLOWED,
    "fourth": Code.BOUND_HIT,
}


def _data(taint: Taint) -> str:
    owners = "any principal" if taint.owners == (EVERY_PRINCIPAL,) else " and ".join(taint.owners)
    return f"`{taint.audience}` data" + (f" of {owners}" if owners else "")


def _reader(shown: Shown) -> str:
    return (
        f"{shown.reader}, whose class is `{shown.audience}`" if shown.reader else f"anyone of class `{shown.audience}`"
    )


def describe(shown: Shown, channel: Channel | None) -> tuple[str, str]:
    """`channel` is the one whose conversation takes the step, if it is a conversation's."""
    breach, taint = shown.breach, shown.taint
    name, data, through = breach.name, _data(taint), f"`{breach.parameter}` of `{breach.name}`"
    match breach.rule:
        case "recipient":
            way = f"a message on channel `{channel.name}`" if channel else through
            return f"{data} reaches {_reader(shown)}, through {way}", _for_a_recipient(shown, channel)
        case "model":
            return (
                f"{data} reaches a model through {through}, whose `audience` lets it see at most `{shown.audience}`",
                f"pass something else, or write `audience {taint.audience}` in `{name}` if the model may see it",
            )
        case "remember":
            assert breach.effect and breach.effect.remembers
            memory = breach.effect.remembers
            message = f"{data} is stored in `{memory.source}` through {through}, which opens it to {_reader(shown)}"
            return message, _for_a_memory(taint, memory.about)
        case "unfollowed":
            return (
                f"{data} is sent as {through}, and no configuration holds both machines, so it was not followed there",
                "declare a configuration with an instance of each, and list under `inputs` each action on the way",
            )
    return (
        f"a step asks for `{name}` while {MOST_PENDING} earlier askings still wait for an outcome; "
        "the flow of data past that step was not searched",
        "record in a field that it was asked, and `require` the outcome before asking again",
    )


def _for_a_memory(taint: Taint, about: str) -> str:
    if not taint.owners:
        return f"use a memory that is not `owned`, of class `{taint.audience}` or above: an owner may always read"
    if len(taint.owners) == 1 and taint.owners != (EVERY_PRINCIPAL,):
        return f"use an `owned` memory of class `{taint.audience}` or above, and pass the data's owner as `{about}`"
    return f"it may hold several owners' data, so use a memory that is not `owned`, of a class above `{taint.audience}`"


def _for_a_recipient(shown: Shown, channel: Channel | None) -> str:
    taint = shown.taint
    where = f"channel `{channel.name}`" if channel else f"`{shown.breach.name}`"
    if not taint.owners and shown.breach.by_claims:
        return f"the class in the step's claims is the recipient's: emit it only for `{taint.audience}` and above"
    if not taint.owners:
        return f"send something else, or give {where} `audience {taint.audience}` if all who get it have that class"
    if taint.owners == (EVERY_PRINCIPAL,):
        return "retrieve it `where owner == …`, and send it only to that owner"
    if len(taint.owners) > 1:
        return f"it mixes several owners' data, which only a class above `{taint.audience}` may read: keep them apart"
    if shown.reader or (shown.breach.effect and shown.breach.effect.to):
        return f"only {taint.owners[0]}, or a class above `{taint.audience}`, may read it: " + (
            "retrieve it for the sender of the message" if channel else "send it to the one for whom it was retrieved"
        )
    line = "`principal from`" if channel else "`to`"
    return (
        f"name the recipient with {line} in {where}: only its owner, or a class above `{taint.audience}`, may read it"
    )
