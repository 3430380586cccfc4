"""A scripted run against local stand-ins: `python -m examples.concierge`."""

import logging

from examples.scratch import Project, scratch_project

from .host import HANDLERS, HERE
from .rehearsal import rehearsal
from .story import SCENES, lose_every_answer


def play_the_story(project: Project) -> None:
    with rehearsal(project) as play:
        for scene in SCENES:
            scene(play)
    print()
    project.audit()


def run_the_faulty_variant() -> None:
    print("\nThe faulty variant reports an uncertain refund as failed, and ignores the ledger.")
    with scratch_project(HERE, HANDLERS, variant="ignores-ledger") as project:
        for finding in project.program.report.findings:
            print(f"Ada signs her acceptance of {finding.code}: {finding.message}")
            project.program.accept(finding)
        project.admit("concierge")
        with rehearsal(project) as play:
            lose_every_answer(play)
        print()
        project.audit()


def main() -> None:
    logging.getLogger("polynb").setLevel(logging.ERROR)  # Each lost answer would be a warning.
    print("A scripted run, against local stand-ins for WhatsApp, Slack and Stripe.")
    with scratch_project(HERE, HANDLERS) as project:
        project.admit("concierge")
        play_the_story(project)
    run_the_faulty_variant()


if __name__ == "__main__":
    main()
