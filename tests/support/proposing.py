"""Transcripts made from lists of step names. A name that starts with `!` is a failed attempt."""

import json

from polynb import learn


def lines_of(sessions):
    return [
        json.dumps({"session": f"s{number}", "step": step.removeprefix("!"), "ok": not step.startswith("!")})
        for number, session in enumerate(sessions)
        for step in session
    ]


def transcripts(folder, sessions):
    (folder / "transcripts").mkdir(parents=True, exist_ok=True)
    (folder / "transcripts" / "all.jsonl").write_text("\n".join(lines_of(sessions)))
    return folder / "transcripts"


def proposed(folder, sessions, step="ship", **options):
    return learn.propose(step, transcripts=transcripts(folder, sessions), **{"out": folder / "out"} | options)
