"""Programs with one channel, whose desk answers each message with its own body."""

from polynb import PermanentError
from polynb.runtime.channels.protocol import Inbound
from tests.support.running import Rig

REASONS = {
    "whatsapp": '"window-closed"',
    "slack": '"channel-archived", "rate-limited"',
    "sms": '"opted-out"',
    "email": '"suppressed", "unsubscribed"',
    "webhook": '"endpoint-disabled"',
}
ADDRESS = {"slack": "channel", "webhook": "source"}
PHONE, ROOM, MEMBER, WORDS = "15550107777", "CMARKERROOM", "UMARKERMEMBER", "marker-words"


def desk(kind, name="chat", *, lines="", starts="on inbound", start="Start", guard="true", thread=None):
    return f"""module {name}_desk
enum Trust {{ Unverified, Verified }}
claims Caller {{ principal: Principal, verified: Trust }}
channel {name}: {kind} {{
  thread "{thread or "{" + ADDRESS.get(kind, "from") + "}"}"
  {lines}
  starts Desk.Start {starts}
  Message -> Desk.Heard
  Delivered -> Desk.Arrived
  Rejected -> Desk.Barred
  Failed -> Desk.Lost
}}
service machine Desk {{
  state {{ open: bool = false }}
  action Start()
  action Heard(body: Content)
  action Greet(body: Content)
  action Arrived()
  action Barred(reason: string check {{ {REASONS[kind]} }})
  action Lost()
  on {start} {{
    require !open && {guard} else reject "started"
    open' = true
  }}
  on Heard(body) by caller: Caller {{ emit {name}.reply(body: body) }}
  on Greet(body) {{
    require open else reject "closed"
    emit {name}.template(body: body)
  }}
  on Arrived {{ }}
  on Barred {{ }}
  on Lost {{ }}
}}
"""


class Own:
    """A host's adapter."""

    def __init__(self, kind):
        self.kind, self.sent, self.fails = kind, [], None

    def receive(self, webhook):
        return [Inbound(webhook.headers["id"], webhook.headers["from"], webhook.body, verified=True)]

    def send(self, message):
        if self.fails is not PermanentError:
            self.sent.append((message.address, message.body, message.kind))
        if self.fails:
            raise self.fails(f"{message.address} {message.body}")


class Line(Rig):
    def __init__(self, kind, *more, principals=None, store=None, **shape):
        super().__init__(desk(kind, **shape), *more, store=store)
        self.own, self.count = Own(kind), 0
        self.connect_channel("chat", self.own, principals=principals)

    def hear(self, body="hello", address=PHONE, *, id=None, verified=True, **more):
        self.count += 1
        return self.receive_message("chat", Inbound(id or f"m{self.count}", address, body, verified=verified, **more))

    def talk(self, *args, **options):
        arrival = self.hear(*args, **options)
        self.run_until_idle()
        return arrival

    def steps(self, action):
        return [step for step in self.events("step") if step["action"] == action]

    def refusals(self):
        return [(each["what"], each["reason"]) for each in self.events(run="runtime:ingress")[1:]]
