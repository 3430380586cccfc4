"""Presses a view's buttons at random, with the values that their inputs start with."""

import json

from polynb.program.simulation.console import Console


def value_of(control):
    if control.kind == "group":
        return {part.name: value_of(part) for part in control.parts}
    if control.kind == "list":
        return list(map(value_of, control.parts))
    if control.kind == "union":
        [chosen] = (part for part in control.parts if part.name == control.value)
        return {"$": chosen.name, **value_of(chosen)} if chosen.parts else chosen.name
    return control.value


def press_at_random(sim, dice, presses):
    """No press fails, and an action is accepted exactly if its button said so."""
    console = Console(sim)
    for _ in range(presses):
        view = sim._view()
        actions = [each for actor in view.actors for each in actor.actions]
        rare = [*actions, *view.tools, *(each for actor in view.actors for each in actor.unasked)]
        usual = [
            *(each for each in actions if not each.refusal),
            *(each for work in view.work for each in work.buttons),
        ]
        button = dice.choice(usual if usual and dice.random() < 0.8 else rare)
        options = {**button.options, **{each.name: value_of(each) for each in button.controls}}
        question = {"moment": view.moment, "method": button.method, "args": button.args, "options": options}
        reply = json.loads(console.answer(json.loads(json.dumps(question))))
        assert not reply.get("failed"), (question, reply["message"])
        if button.method in ("act", "inject"):
            steps = (each.body for each in sim.timeline(view.total + 1) if each.kind == "step")
            step, *_ = steps
            if step["via"] != "message" and "fault" not in step:  # a creation message comes first
                assert (step["result"] == "accepted") == (not button.refusal), (question, button.refusal, step)
