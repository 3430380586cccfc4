from contextlib import contextmanager

from tests.support.known_answers import ROOT

LAMP = """module lamp
machine Lamp {
  state { lit: bool = false }
  action Flip()
  on Flip { lit' = !lit }
}
"""
KINDS = "module kinds\nenum Stage { Idle, Sending, Sent, Failed }\n"
POST = """module post
use kinds
machine Letter {
  state { stage: kinds.Stage = Idle  urgent: bool = false }
  terminal stage is Sent | Failed
  action Write(text: Content, hurry: bool)
  action Went()
  action Bounced()
  effect mail(text: Content) {
    kind "post.mail"
    labels { egress:external }
    class irreversible
    ok -> Went()
    failed -> Bounced()
  }
  on Write(text, hurry) {
    require stage is Idle else reject "busy"
    stage' = Sending
    urgent' = hurry
    emit mail(text)
  }
  on Went { stage' = Sent }
  on Bounced { stage' = Failed }
}
"""
POLICY = """module post_policy
policy calm {
  scope "post"
  obligation no-hurry "An urgent letter waits for a person." mitigates "R-7" implements "ISO 1" rule {
    when effect.kind == "post.mail"
    require !machine("post.Letter").urgent else escalate
    on unknown skip
  }
  recalled manners "Be polite."
}
"""
MAILER = """from urllib.parse import urljoin

import wording
from lib.stamps import STAMP

SENT = []


def send(payload, caps, ctx):
    SENT.append(wording.GREETING + caps.content.read(payload["text"]) + STAMP)


def short(payload):
    pass


async def later(payload, caps, ctx):
    pass
"""
FILES = {
    "kinds.poly": KINDS,
    "post.poly": POST,
    "post.policy.poly": POLICY,
    "handlers/mailer.py": MAILER,
    "handlers/wording.py": 'GREETING = "Dear "\n',
    "lib/__init__.py": "",
    "lib/stamps.py": "from .value import STAMP\n",
    "lib/value.py": 'STAMP = "!"\n',
    "lib/unused.py": "def send(payload, caps, ctx): pass\n",
    "assumptions.json": '\ufeff["The post office is open.", {"id": "ink", "text": "There is ink."}]',
}


def example(name):
    return {f"{name}.poly": (ROOT / "examples" / f"{name}.poly").read_text(encoding="utf-8")}


@contextmanager
def changed(path, change):
    """`change` gives the new bytes from the old, or None to remove the file."""
    before = path.read_bytes() if path.exists() else None
    try:
        path.unlink() if (after := change(before)) is None else path.write_bytes(after)
        yield
    finally:
        path.unlink(missing_ok=True) if before is None else path.write_bytes(before)
