"""Programs of machines that talk. One seed always gives one text.

roles             a machine's fields, and its handlers' openings and writes
cast              which machines there are, and the instances that a configuration declares
script            chains of messages, timers, spawns and outcomes, each begun by an input
configuration     the configuration's text; `claims` has its properties
family, channels  a parent with attached children, and an application with conversations
"""

import re
from contextlib import suppress

from tests.generated.dice import Dice
from tests.generated.findings import Trial
from tests.generated.programs import MOST_STATES, assemble
from tests.generated.talking.channels import channel_parts
from tests.generated.talking.configuration import configuration_parts
from tests.generated.talking.family import family_parts

LIVELY = range(25, 2_500)  # states of the search of several instances
DRAFTS = 8


def talking_program(seed):
    """Most drafts are tiny or vast, so the reference sizes a few. One seed in eight keeps its first, whatever it is."""
    drafts = (draft(seed, number) for number in range(DRAFTS if seed % 8 else 0))
    return next((sample for sample in drafts if _is_lively(sample)), None) or draft(seed)


def draft(seed, number=0):
    write = Dice(seed).weighted((14, configuration_parts), (4, family_parts), (2, channel_parts))
    dice = Dice(f"{seed}/{number}")
    parts = write(dice)
    # A conversation holds two bodies, so one representative is what keeps it small.
    few = dice.chance(0.9 if write is channel_parts else 0.05)
    return assemble(dice, seed, parts, 1 if few else None, MOST_STATES)


def _is_lively(sample):
    trial = Trial(sample)
    if trial.compilation.model is None:
        return True  # so that a refusal is seen, and not drawn again
    names = re.findall(r"^(?:configuration|channel) (\w+)", sample.text, re.MULTILINE)
    system = trial.reference("configuration", names[0]) if names else trial.reference("family", "Parent")

    def stop_when_vast():
        if len(system.search.nodes) >= LIVELY.stop:
            raise OverflowError

    with suppress(OverflowError):
        summary = system.check(stop_when_vast)
        # A long cascade does much in few states.
        return summary.states in LIVELY or any(finding.code == "PL5201" for finding in summary.findings)
    return False
