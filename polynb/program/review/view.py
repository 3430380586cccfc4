"""What a notebook shows of a review, and the answers to its buttons. Each answer is the whole view again."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from polynb.program.display import Forms, Output, in_a_kernel
from polynb.program.review.items import Item
from polynb.program.review.notes import Note
from polynb.program.review.review import Review
from polynb.trust.errors import Refusal
from polynb.views import html
from polynb.views.explorer import review as parts
from polynb.views.explorer.questions import Question, Unanswerable, answer
from polynb.views.explorer.saved import MIME, payload
from polynb.views.flow_paths import has_path
from polynb.views.report_data import listed
from polynb.views.words import visible

_DISPLAYED_STEPS = 40
_MOVED_ON = "The module has changed since this was drawn, so nothing was done. This is how it stands now."


class _Request(msgspec.Struct, frozen=True):
    """With no `method`, it only brings the notes that the notebook has kept."""

    notes: list[Any] = []
    method: Literal["note", "fix", "test", "export_test", "sign"] | None = None
    item: str = ""
    digest: str = ""  # of the item's module, as the view showed it
    kind: Literal["note", "accept", "fix"] = "note"
    text: str = ""
    by: str | None = None
    fix: str | None = None
    value: str | None = None


class _Reply(msgspec.Struct, omit_defaults=True):
    forms: Forms = {}
    message: str = ""
    failed: bool = False
    test: str = ""
    notes: list[Note] = []  # for the notebook to keep


def output(review: Review) -> Output:
    metadata = {}
    if in_a_kernel():
        from polynb.program.live import offer

        metadata[MIME] = offer(partial(respond, review))
    return Output(_forms(review), metadata)


def respond(review: Review, question: dict[str, Any]) -> str:
    if "machine" in question:
        return _about_a_state(review, msgspec.convert(question, Question))
    request = msgspec.convert(question, _Request)
    try:
        if review.kept != "project":
            review._restore(request.notes)
        reply = _call(review, request) if request.method else _Reply()
    except (Refusal, ValueError, OSError) as misuse:
        reply = _Reply(message=str(misuse), failed=True)
    try:
        reply.forms = _forms(review)
        reply.notes = [note for note in review.notes if note.kind == "applied"]
    except Refusal as refusal:
        raise Unanswerable(str(refusal)) from None
    return msgspec.json.encode(reply).decode()


def _about_a_state(review: Review, question: Question) -> str:
    pictures = review.report._pictures
    if not (atlas := pictures and pictures.atlases.get(question.machine)):
        raise Unanswerable("The check kept no states of that machine.")
    return answer(atlas, atlas.space or atlas.search_again(), question)


def _call(review: Review, request: _Request) -> _Reply:
    item = review[request.item]
    if request.method != "note" and request.digest != item.digest:
        return _Reply(message=_MOVED_ON, failed=True)
    match request.method:
        case "fix":
            review.fix(item, request.fix, request.value)
            return _Reply(message=f"The fix is applied, and the new check says {review.report.verdict}.")
        case "test":
            return _Reply(test=review.test(item))
        case "export_test":
            return _Reply(message=f"Written to {review.export_test(item)}.")
        case "sign":
            review.sign(item, by=request.by)
            return _Reply(message="The acceptance is signed.")
    if request.kind == "note":
        review.note(item, request.text, by=request.by)
    else:
        review.recommend(item, request.kind, request.text, by=request.by)
    return _Reply()


def _forms(review: Review) -> Forms:
    report, items = review.report, review.items
    numbers = {id(entry): number for number, (_, entry, _) in enumerate(listed(report._report))}
    shown = parts.Review(
        review.summary,
        review.kept,
        review.kept_words,
        tuple(_item(review, item, numbers) for item in items),
        tuple(file.module for file in report._report.files if file.module),
        review.gaps,
        review.reviewer,
        review.people,
    )
    data = report._data(0)
    entries = [each._data(_DISPLAYED_STEPS) for item in items for each in item.diagnostics]
    headings = [[_heading(item, note) for note in item.notes] for item in items]
    forms = {"text/plain": str(review), "text/html": html.review_html(data, shown, entries, headings)}
    since = report.compare(review.previous)._data if review.previous else None
    flows = any(has_path(each._entry) for item in items for each in item.diagnostics)
    view = report._view("witness", data, since, forms, report._charts.for_view("flow" if flows else "witness"))
    return {**forms, MIME: payload(replace(view, review=shown))}


def _heading(item: Item, note: Note) -> str:
    return visible(note.words) + " (before an edit)" * item.predates(note)


def _item(review: Review, item: Item, numbers: dict[int, int]) -> parts.Item:
    return parts.Item(
        item.id,
        item.kind,
        visible(item.title),
        item.status,
        item.module,
        item.place,
        visible(item.why),
        item.digest,
        tuple(numbers[id(each._entry)] for each in item.diagnostics),
        tuple(parts.Note(note.kind, note.text, note.by, note.digest) for note in item.notes),
        () if item.cannot_sign else review.signing(item),
        visible(item.cannot_sign),
        visible(item.cannot_fix) if item.fixes else "",
        item.has_test,
    )
