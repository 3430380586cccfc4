"""Writes a routine as a linear machine. A step's name is a user's text, so it appears only inside strings."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

from polynb.learning.families import quoted
from polynb.learning.proposals import FOLDER, MARK, Evidence, term_text
from polynb.syntax import KEYWORDS
from polynb.syntax.formatting import formatted
from polynb.trust.digests import digest

_LONGEST_NAME = 40


def _words(step: str) -> list[str]:
    """Plain ASCII words, the first of which starts with a letter."""
    plain = unicodedata.normalize("NFKD", step).encode("ascii", "ignore").decode()
    spaced = " ".join(re.findall(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[0-9]+", plain))
    words = spaced[:_LONGEST_NAME].lower().split()
    if not words:
        return ["step", digest(step)[-6:]]
    return ["step", *words] if words[0][0].isdigit() else words


def module_name(step: str) -> str:
    """It is the stem of both files too."""
    return "_".join([*_words(step), "routine"])


def machine_name(step: str) -> str:
    return "".join(map(str.capitalize, _words(step))) + "Routine"


class _Names:
    """One space of names. A name that is taken gets the first free number."""

    def __init__(self, joint: str, *taken: str) -> None:
        self._joint, self._taken = joint, {*KEYWORDS, *taken}

    def new(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._taken:
            number += 1
            name = f"{wanted}{self._joint}{number}"
        self._taken.add(name)
        return name


def draft(module: str, evidence: Evidence) -> str:
    text = formatted("\n".join(_Draft(evidence).lines(module)))
    if not isinstance(text, str):
        raise RuntimeError(f"the draft is not poly: {text.message}")
    return text


class _Draft:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._steps = evidence, evidence.steps
        effects, actions, stages = _Names("_"), _Names(""), _Names("", "Stage", "Ready", "Done", "Failed")
        titles = {step: "".join(map(str.capitalize, _words(step))) for step in self._steps}
        self._effects = {step: effects.new(_effect_name(step)) for step in titles}
        self._actions = {step: actions.new(f"{title}Ok") for step, title in titles.items()}
        self._stages = [stages.new(titles[step]) for step in self._steps]

    def lines(self, module: str) -> Iterator[str]:
        evidence = self._evidence
        yield f"{MARK} {FOLDER}/{module}.json"
        yield f"// {evidence.support.holds} of {evidence.sessions} {evidence.evidence} sessions took these steps."
        yield "// Give each effect its class: none, reversible, compensable or irreversible."
        yield f"module {module}\n"
        yield f"enum Stage {{ Ready, {', '.join(self._stages)}, Done, Failed }}\n"
        yield f"machine {evidence.machine} {{"
        yield "state {\nstage: Stage = Ready\n}\nterminal stage is Done | Failed\n"
        yield from (f"action {name}()" for name in ("Start", *self._actions.values(), "Fail"))
        yield f'\non Start {{\nrequire stage is Ready else reject "started"\n{self._entering(0)}\n}}'
        yield from map(self._handler, self._actions)
        yield 'on Fail {\nrequire !(stage is Ready) else reject "not-started"\nstage\' = Failed\n}\n'
        yield from map(self._effect, self._effects)
        yield ""
        yield from self._properties()
        yield "}\n"

    def _entering(self, place: int) -> str:
        if place == len(self._steps):
            return "stage' = Done"
        return f"stage' = {self._stages[place]}\nemit {self._effects[self._steps[place]]}()"

    def _handler(self, step: str) -> str:
        """Effects of one kind must share their outcomes, so a repeated step has one handler for all its places."""
        places = [place for place, each in enumerate(self._steps) if each == step]
        body = self._entering(places[0] + 1)
        if len(places) == 1:
            body = f'require stage is {self._stages[places[0]]} else reject "out-of-turn"\n{body}'
        else:
            cases = "".join(f"{self._stages[place]} => {{\n{self._entering(place + 1)}\n}}\n" for place in places)
            body = f'match stage {{\n{cases}_ => reject "out-of-turn"\n}}'
        return f"on {self._actions[step]} {{\n{body}\n}}"

    def _effect(self, step: str) -> str:
        """One attempt is safe whichever class a person gives it."""
        return (
            f"effect {self._effects[step]}() {{\nkind {quoted(step)}\nlabels {{ exec }}\nretry {{ attempts 1 }}\n"
            f"ok -> {self._actions[step]}()\nfailed -> Fail()\nexhausted -> Fail()\n}}"
        )

    def _properties(self) -> Iterator[str]:
        names, dashed = _Names("-"), {step: name.replace("_", "-") for step, name in self._effects.items()}
        for rule in self._evidence.rules:
            if rule.is_supported:
                kind = dashed[rule.kind]
                name = names.new(
                    f"{kind}-at-most-once" if rule.prior is None else f"{dashed[rule.prior]}-before-{kind}"
                )
                yield f"path property {name}: {term_text(rule.term)} // {rule.support.holds} of {rule.support.of}"


def _effect_name(step: str) -> str:
    name = "_".join(_words(step))
    return f"{name}_step" if name in KEYWORDS else name
