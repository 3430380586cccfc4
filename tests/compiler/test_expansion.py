"""The channel kinds, and what a channel adds to the model."""

from importlib.resources import files

import msgspec
import pytest

from polynb import Program, Verdict
from polynb.checker import explore
from polynb.checker.options import Options
from polynb.compiler.library import CHANNEL_KINDS
from polynb.model.domains import input_count
from polynb.model.expressions import ChildAddress, Self, Tag
from polynb.model.modules import Channel
from polynb.model.statements import Send, Spawn
from polynb.model.types import Ref
from polynb.model.walk import find
from tests.support.compiling import compiled, model_of
from tests.support.edits import edited
from tests.support.known_answers import CASES

# States, transitions, and transitions with `principal from`.
COUNTS = {
    "whatsapp": (342, 10_602, 16_074),
    "slack": (666, 41_958, 73_926),
    "sms": (342, 32_148, 59_508),
    "email": (1_026, 63_612, 112_860),
    "webhook": (603, 18_693, 28_341),
}


def case(name):
    return (CASES / "channels" / f"{name}.poly").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", CHANNEL_KINDS)
def test_each_kind_is_a_clean_program(kind):
    source = (files("polynb") / "std" / f"{kind}.poly").read_text(encoding="utf-8")
    assert Program.from_source(source).check().verdict is Verdict.CLEAN


@pytest.mark.parametrize("kind", CHANNEL_KINDS)
@pytest.mark.parametrize("principal", [False, True])
def test_a_conversation_has_its_kinds_counts(kind, principal):
    compilation = compiled(case(f"{kind}-principal" if principal else kind))
    [conversation] = compilation.model.modules[1].machines
    states = explore(compilation, conversation.qualified, Options()).count
    transitions = states * input_count(compilation.model, conversation)
    assert (states, transitions) == (COUNTS[kind][0], COUNTS[kind][1 + principal])


def test_the_conversation_is_bound_to_the_application():
    model = model_of(case("sms"))
    owner, module = model.modules
    [conversation] = module.machines
    receipts = ("Delivered", "Barred", "Lost")
    names = ("chat", "channel/chat", "sms.Desk", "sms.chat.Conversation", "Start", "Heard")
    channel = Channel(*names, receipts, kind="sms", thread="{from}", on_inbound=True)
    assert (owner.channels, module.expands, conversation.qualified) == ((channel,), channel, channel.conversation)
    assert {field.type for field in conversation.fields if isinstance(field.type, Ref)} == {Ref("sms.Desk")}
    sends = {(send.machine, send.action) for send in find(conversation, Send)}
    assert sends == {("sms.Desk", action) for action in ("Heard", *receipts)}
    assert [effect.kind for effect in conversation.effects] == ["channel.chat.send"]
    assert b"App" not in msgspec.json.encode(module)


def test_the_starting_handler_ends_by_spawning_each_conversation():
    desk = model_of(case("two-channels")).modules[0].machines[0]
    assert desk.action("Start").handler.body[-2:] == tuple(
        Spawn(Tag(key), f"two_channels.{key}.Conversation", f"channel/{key}/starts", True, "Open", (("app", Self()),))
        for key in ("chat", "hook")
    )


@pytest.mark.parametrize("binding", ["Desk.Lost", "Lost", "sms.Desk.Lost"])
def test_a_receipts_handler_ends_with_an_ack(binding):
    text = edited(case("sms"), "-> Desk.Lost", f"-> {binding}", "on Lost { }", "on Lost { emit chat.template(none) }")
    compilation = compiled(text)
    desk = compilation.model.modules[0].machines[0]
    template, ack = desk.action("Lost").handler.body
    assert (template.action, ack.action) == ("Template", "Ack")
    assert template.target == ack.target == ChildAddress("sms.chat.Conversation", Tag("chat"))
    assert "Failed ->" in text.splitlines()[compilation.units[0].spans[ack.node].line - 1]
    assert [send.action for send in find(desk.action("Heard"), Send)] == ["Reply"]


def test_a_conversations_digest_follows_its_binding_and_not_the_layout():
    def digest(text):
        return model_of(text).modules[1].digest

    text = case("sms")
    assert digest(text) == digest(f"// A comment.\n{text}") != digest(text.replace("Lost", "Gone"))
