"""The commands that work on a store."""

from polynb.commands.operating import auditing, costing, dispatching, moving, running, upgrading
from polynb.commands.outcome import Command

COMMANDS: dict[str, Command] = {
    "dispatch": dispatching.dispatch,
    "run": running.run,
    "upgrade": upgrading.upgrade,
    "journal verify": auditing.verify,
    "replay": auditing.replay,
    "cost": costing.cost,
    "store copy": moving.copy,
    "store reopen": moving.reopen,
}
