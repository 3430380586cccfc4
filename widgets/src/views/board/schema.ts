// Reads the board's part of the saved form (polynb/views/explorer/board.py), and the kernel's replies.

import { count, fail, flag, isObject, list, maybe, type Reader, record, text, tuple, whole, words } from '../readers';

const row = record({ number: whole, input: text, changes: list(tuple(text, text)), remarks: list(text), skipped: count });
const story = record({ initial: text, rows: list(row), more: count });
const example = record({ name: text, steps: list(whole), story: maybe(whole) });
const side = record({ examples: list(example), more: count });
const card = record({
  id: text,
  sentence: text,
  machine: text,
  holds: whole,
  of: whole,
  counts: text,
  status: text,
  supporting: side,
  opposing: side,
  source: words,
  scopes: list(text),
  word: words,
  standing: words,
  outcome: words
});
export const board = record({
  summary: text,
  cards: list(card),
  stories: list(story),
  thin: list(text),
  synthetic: flag,
  noSteps: words,
  cannotSign: words,
  people: list(text)
});
export const outcome = record({ status: text, why: text, sequel: list(text) });

const forms: Reader<Record<string, unknown>> = given => (isObject(given) ? given : fail('an object'));
export const reply = record({ forms, message: words, failed: flag });

export type Story = ReturnType<typeof story>;
export type Example = ReturnType<typeof example>;
export type Card = ReturnType<typeof card>;
export type Board = ReturnType<typeof board>;
export type Outcome = ReturnType<typeof outcome>;
export type SideName = 'supporting' | 'opposing';
