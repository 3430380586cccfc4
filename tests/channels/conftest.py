import json
import logging

import pytest

import polynb
from polynb.adapters.standins import Slack, WhatsApp
from tests.channels.desks import MEMBER, PHONE, ROOM, WORDS, desk
from tests.support.admitted import admitted
from tests.support.databases import columns, sql


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    files = {"chat.poly": desk("whatsapp"), "team.poly": desk("slack", "team")}
    return admitted(tmp_path_factory.mktemp("channels"), files)


def part_of(body, path):
    for name in path.split("."):
        body = body and body.get(name)
    return body


class Office:
    """An admitted project with both services."""

    def __init__(self, site, address):
        self.address, self.clock = address, polynb.ManualClock(1_800_000_000_000)
        self.rt = site.load(store=address, clock=self.clock)
        self.whatsapp, self.slack = WhatsApp(clock=self.clock), Slack(clock=self.clock)
        self.rt.connect_channel("chat", self.whatsapp.adapter())
        self.rt.connect_channel("team", self.slack.adapter(), principals={MEMBER: "ana"})
        self.whatsapp.subscribe(self.rt, "chat")
        self.slack.subscribe(self.rt, "team")

    def query(self, statement):
        return sql(self.address, statement)

    def events(self, kind, *fields):
        found = self.query(f"select body from poly_events where kind = '{kind}' order by position")
        rows = [tuple(part_of(json.loads(body), field) for field in fields) for (body,) in found]
        return rows if len(fields) > 1 else [row[0] for row in rows]

    def heard_by_the_desk(self):
        return [each for each in self.events("step", "action") if each in ("Heard", "Arrived", "Barred", "Lost")]

    def say(self, service, text=WORDS):
        return self.whatsapp.say(PHONE, text) if service is self.whatsapp else self.slack.say(ROOM, text, user=MEMBER)

    def after(self, ms=0):
        self.clock.advance(ms)
        self.rt.run_until_idle()


@pytest.fixture
def office(site, address, caplog):
    """Each test ends with a journal that verifies and replays, and with no marker outside the content store."""
    caplog.set_level(logging.DEBUG)
    office = Office(site, address)
    with office.rt, office.whatsapp as whatsapp, office.slack as slack:
        yield office
    for audit in (polynb.verify_journal, polynb.replay):
        report = audit(address, project=site.root)
        assert report.verdict.value == "CLEAN", str(report)
    rows = [
        office.query(f"select * from {name}") for name in columns(address).keys() - {"poly_bodies", "poly_subjects"}
    ]
    logged = [record for when in ("setup", "call") for record in caplog.get_records(when)]
    told = repr([rows, [record.getMessage() for record in logged]])
    secrets = [whatsapp.access_token, whatsapp.app_secret, whatsapp.verify_token, slack.bot_token, slack.signing_secret]
    assert [marker for marker in (PHONE, ROOM, MEMBER, WORDS, *secrets) if marker in told] == []
    assert [record for record in logged if record.exc_info or record.levelno >= logging.ERROR] == []


@pytest.fixture(params=["whatsapp", "slack"])
def service(request, office):
    return getattr(office, request.param)
