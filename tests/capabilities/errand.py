"""One effect with given lines, over transports that only record, so that a broken guard reaches nothing."""

from polynb.handler import CapabilityRefused, Response
from tests.support.running import Rig

WEB = """labels { egress:external }  class none
    targets { egress: ["https://pay.example/v1/refunds", "https://files.example:8443/",
                       exact "http://one.example/x"] }"""
KEYED = f'{WEB}  idempotent header "Idempotency-Key" window 24h'
LOCAL = """labels { read:store, write:store, read:private, exec }
    targets { store: "orders", secrets: "PAY_KEY", exec: "lp" }"""
REFUNDS = "https://pay.example/v1/refunds"


class Errand(Rig):
    def __init__(self, lines, *answers, **options):
        text = f"""module errand
machine Errand {{
  state {{ busy: bool = false }}
  action Go()
  effect go() {{ {lines}
    retry {{ attempts 3, timeout 5s }} }}
  on Go {{ busy' = true  emit go() }}
}}"""
        super().__init__(text, **options)
        self.sent, self.answers = [], list(answers)
        self.kernel.transports = {"http": self._carry, "store": self, "secrets": self._carry, "exec": self._carry}

    def _carry(self, *arguments):
        self.sent.append(arguments[0] if len(arguments) == 1 else arguments)
        answer = self.answers.pop(0) if self.answers else Response(200)
        if isinstance(answer, BaseException):
            raise answer
        return answer

    read = write = _carry

    def perform(self, act):
        """Runs `act(caps)` as the handler to the intent's end, and gives that end."""
        self.bind("go", lambda payload, caps, ctx: act(caps))
        self.dispatch(self.create("Errand").id, "Go", {})
        return self.drain()

    def drain(self):
        for _ in range(4):
            self.run_until_idle()
            self.clock.advance(10_000)
        return self.events("outcome")[-1]["end"]

    def each(self, *calls):
        """What each call gives in one attempt, or the audited reason of its refusal."""
        results = []

        def act(caps):
            for call in calls:
                try:
                    results.append(call(caps))
                except CapabilityRefused as refusal:
                    assert refusal.code == "PL6406"
                    results.append(self.rows("audit")[-1].reason)

        assert self.perform(act) == "ok"
        return results
