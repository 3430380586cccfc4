// Reads the Review view's part of the saved form (polynb/views/explorer/review.py), and the kernel's replies.

import { fail, flag, isObject, list, type Reader, record, text, tuple, whole, words } from '../readers';

const note = record({ kind: text, text: words, by: words, digest: words });
const item = record({
  id: text,
  kind: text,
  title: text,
  status: text,
  module: words,
  place: words,
  why: words,
  digest: words,
  entries: list(whole),
  notes: list(note),
  signing: list(tuple(text, text)),
  cannotSign: words,
  cannotFix: words,
  hasTest: flag
});
export const review = record({
  summary: text,
  kept: text,
  keptWords: words,
  items: list(item),
  modules: list(text),
  gaps: list(text),
  reviewer: words,
  people: list(text)
});
/** A note as the notebook's metadata has it. */
export const keptNote = record({ finding: text, kind: text, text: words, by: words, digest: words, title: words, module: words });

const forms: Reader<Record<string, unknown>> = given => (isObject(given) ? given : fail('an object'));
export const reply = record({ forms, message: words, failed: flag, test: words, notes: list(forms) });

export type Note = ReturnType<typeof note>;
export type Item = ReturnType<typeof item>;
export type Review = ReturnType<typeof review>;
export type Reply = ReturnType<typeof reply>;
