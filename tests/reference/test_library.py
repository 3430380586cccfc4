"""The machines of routes, budgets and credentials, against the published counts."""

import pytest

from polynb import reference, syntax
from polynb.reference import Input


def library(declaration, name):
    return reference.Program([syntax.parse(f"module m\n{declaration}")]).machine("m", name)


def route(clause, tiers=2):
    lines = "".join(f'tier t{n} provider "p" prices "p.json" calibration "c.json"\n' for n in range(tiers))
    return library(f"route x {{ {lines} escalate when {clause} budget x }} budget x {{ cap usd 1 per run }}", "x.Route")


def grant(scopes):
    return library(
        f'credential x: oauth2 {{ provider "google" grant client_credentials scopes {{ {scopes} }} }}', "x.Grant"
    )


def counts(machine):
    summary = machine.check()
    assert not summary.findings
    return summary.states, summary.transitions


def test_the_published_counts():
    assert counts(route("conf < 0.85 or failed"))[0] == 6
    assert counts(library("budget x { cap usd 5 per day }", "x.Budget")) == (96, 2976)
    assert counts(grant("gmail.send")) == (13, 104)


def test_a_grant_takes_each_subset_of_its_distinct_scopes():
    assert counts(grant("gmail.send, gmail.compose, gmail.send")) == (25, 250)


@pytest.mark.parametrize(
    ("clause", "given", "after"),
    [
        ("conf < 0.05", Input("Answer", {"conf": 49, "margin": 0}), ("Trying", 1)),
        ("conf < 0.05", Input("Answer", {"conf": 50, "margin": 0}), ("Answered", 0)),
        ("conf < 0.5 or margin < 1", Input("Answer", {"conf": 900, "margin": 999}), ("Trying", 1)),
        ("failed", Input("Answer", {"conf": 0, "margin": 0}), ("Answered", 0)),
        ("failed", Input("Fail", {}), ("Trying", 1)),
        ("conf < 0.5", Input("Fail", {}), ("Exhausted", 0)),
    ],
)
def test_a_route_moves_on_by_its_clause(clause, given, after):
    machine = route(clause)
    state = machine.step(machine.step(machine.initial, Input("Start", {})).post, given).post
    assert (state["phase"], state["tier"]) == after
