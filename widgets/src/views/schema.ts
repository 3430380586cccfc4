// Reads version 1 of the saved form (polynb/views/explorer/saved.py). A notebook may hold anything, so every value is
// checked here, and the views rely on the types. Unknown fields are ignored, which lets later releases add some.

import { board, outcome } from './board/schema';
import { count, fail, flag, isObject, key, list, maybe, or, type Reader, record, state, text, tuple, value, whole, words } from './readers';
import { review } from './review/schema';
import { simulator } from './simulator/schema';

export { isObject, type State, type Value } from './readers';

const pair = tuple(whole, whole);
const whyNot = maybe(list(whole));

const refusal = record({
  action: text,
  reason: text,
  refused: whole,
  tried: whole,
  example: words,
  at: count,
  line: count,
  text: words,
  instance: words
});
const request = record({ by: list(text), within: list(text), member: count, around: maybe(whole), witness: maybe(text) });
const move = record({
  input: text,
  result: or(text, 'accepted'),
  reason: words,
  effects: list(text),
  handler: maybe(pair),
  refusedAt: count,
  file: words,
  notes: list(text),
  target: words,
  via: or(text, 'input'),
  call: words,
  asides: list(whole),
  cascade: list(record({ source: text, target: text, call: text, failure: words }))
});
const lifeline = record({ address: text, machine: words, born: count, ended: maybe(whole) });
const message = record({ to: text, sent: whole, taken: maybe(whole), call: words, kind: or(text, 'message') });
const trace = record({
  id: text,
  initial: state,
  moves: list(move),
  steps: list(record({ move: whole, set: list(tuple(list(key), value)), whyNot, skipped: count, state: maybe(whole) })),
  refusals: list(refusal),
  whyNot,
  cycle: maybe(whole),
  fairness: list(record({ name: text, status: text, step: whole })),
  remarks: list(text),
  footnotes: list(text),
  graph: maybe(request),
  lifelines: list(lifeline),
  messages: list(message),
  proposals: flag
});
const node = record({
  box: tuple(whole, whole, whole, whole),
  label: list(text),
  values: state,
  state: maybe(whole),
  count: or(whole, 1),
  initial: flag,
  terminal: count,
  deadlocked: count,
  violating: count,
  violates: list(text),
  hop: maybe(whole),
  whyNot
});
const arrow = record({ ends: pair, curve: list(whole), label: list(text), at: maybe(pair), refused: flag });
const hop = record({ depth: whole, input: words, after: maybe(whole), handler: maybe(pair), file: words });
const scene = record({
  request,
  caption: text,
  size: pair,
  nodes: list(node),
  arrows: list(arrow),
  foldedBy: list(text),
  key: words,
  hops: list(hop),
  together: flag,
  noun: or(text, 'state'),
  refusals: list(refusal)
});
const source = record({ name: text, lines: list(tuple(whole, whole, text)) });
const machine = record({ name: text, source: maybe(whole), fields: list(text), states: count, scenes: list(scene) });
const hunk = record({
  place: text,
  line: whole,
  removed: list(text),
  added: list(text),
  above: list(text),
  below: list(text),
  cell: maybe(whole)
});
const fix = record({
  id: text,
  title: text,
  hunks: list(hunk),
  needs: words,
  choices: list(text),
  window: maybe(pair),
  cells: list(whole),
  remark: words
});
const entry = record({
  title: text,
  severity: text,
  subject: words,
  place: words,
  message: list(text),
  hint: list(text),
  line: count,
  at: count,
  excerpt: maybe(tuple(text, text, text)),
  machine: maybe(whole),
  trace: maybe(trace),
  path: maybe(whole),
  fixes: list(fix)
});
const place = record({ box: tuple(whole, whole, whole, whole), kind: text, name: text, lines: list(text), details: list(text) });
const flowPath = record({ title: text, places: list(pair), arrows: list(pair), end: whole });
const flow = record({ caption: text, size: maybe(pair), places: list(place), arrows: list(arrow), paths: list(flowPath), text: list(text) });
// A table may have more rows than a safe integer counts.
const amount: Reader<number> = given => (typeof given === 'number' ? given : fail('a number'));
const policyRow = record({
  cells: list(whole),
  verdict: text,
  reason: words,
  rule: maybe(whole),
  warnings: list(text),
  count: or(amount, 1),
  findings: list(text)
});
const policy = record({
  title: text,
  columns: list(record({ name: text, values: list(text), tracker: flag })),
  rows: list(policyRow),
  rules: list(source),
  tally: list(tuple(text, amount)),
  complete: flag
});
const verdict = record({
  name: text,
  meaning: text,
  covers: list(record({ name: text, verdict: text, instance: text })),
  notes: list(record({ label: text, text }))
});
const comparison = record({
  summary: text,
  changes: list(record({ status: text, title: text, subject: text, remarks: list(text), line: count, text: words })),
  more: count
});
const view = record({
  verdict: maybe(verdict),
  comparison: maybe(comparison),
  entries: list(entry),
  moreEntries: count,
  machines: list(machine),
  sources: list(source),
  graphsOnly: flag,
  flow: maybe(flow),
  policies: list(policy),
  remarks: list(text),
  simulator: maybe(simulator),
  review: maybe(review),
  board: maybe(board),
  promotion: maybe(outcome)
});

export type Refusal = ReturnType<typeof refusal>;
export type Request = ReturnType<typeof request>;
export type Move = ReturnType<typeof move>;
export type Lifeline = ReturnType<typeof lifeline>;
export type Message = ReturnType<typeof message>;
export type Trace = ReturnType<typeof trace>;
export type GraphNode = ReturnType<typeof node>;
export type Arrow = ReturnType<typeof arrow>;
export type Hop = ReturnType<typeof hop>;
export type Scene = ReturnType<typeof scene>;
export type Source = ReturnType<typeof source>;
export type Machine = ReturnType<typeof machine>;
export type Hunk = ReturnType<typeof hunk>;
export type Fix = ReturnType<typeof fix>;
export type Entry = ReturnType<typeof entry>;
export type Place = ReturnType<typeof place>;
export type FlowPath = ReturnType<typeof flowPath>;
export type Flow = ReturnType<typeof flow>;
export type PolicyRow = ReturnType<typeof policyRow>;
export type Policy = ReturnType<typeof policy>;
export type Verdict = ReturnType<typeof verdict>;
export type Comparison = ReturnType<typeof comparison>;
export type View = ReturnType<typeof view>;

export function readView(payload: unknown): View {
  if (!isObject(payload) || payload.version !== 1) fail('version 1');
  return view(JSON.parse(text(payload.view)));
}

export const readScene = (json: string): Scene => scene(JSON.parse(json));
export const readRefusals = (json: string): Refusal[] => list(refusal)(JSON.parse(json));
export const requestFor = (parts: Partial<Request>): Request => request(parts);

/** The entries of a shared table that `numbers` name; null where they were not worked out. */
export function lookUp<T>(table: T[], numbers: number[] | null): T[] | null {
  return numbers && numbers.flatMap(number => table[number] ?? []);
}
