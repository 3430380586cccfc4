// Reads the simulator's saved form (polynb/views/explorer/simulator.py).

import { count, flag, list, maybe, or, record, state, text, type Value, value, whole, words } from '../readers';

export interface Control {
  name: string;
  kind: string;
  value: Value;
  low: number | null;
  high: number | null;
  options: string[];
  optional: boolean;
  parts: Control[];
}

const control = (given: unknown): Control =>
  record<Control>({
    name: text,
    kind: text,
    value: or(value, null),
    low: maybe(Number),
    high: maybe(Number),
    options: list(text),
    optional: flag,
    parts: list(control)
  })(given);
const button = record({ label: text, method: text, args: list(text), options: or(state, {}), controls: list(control), refusal: words });
const actor = record({ id: text, name: text, machine: text, state: maybe(state), status: words, actions: list(button), unasked: list(button) });
const work = record({ sort: text, text, gate: words, detail: words, key: words, buttons: list(button) });
const row = record({
  number: whole,
  time: text,
  actor: whole,
  kind: text,
  text,
  remarks: list(text),
  tone: words,
  injected: flag,
  witnessStep: count,
  state: maybe(state),
  status: words
});

export const simulator = record({
  title: text,
  standing: text,
  why: text,
  total: whole,
  rows: list(row),
  actors: list(actor),
  notes: list(text),
  readOnly: flag,
  clock: words,
  work: list(work),
  moreWork: count,
  others: list(text),
  tools: list(button),
  branches: list(text),
  branch: count,
  moment: words
});

export const reply = record({ forms: state, message: words, failed: flag, test: words });

export type Button = ReturnType<typeof button>;
export type Actor = ReturnType<typeof actor>;
export type Work = ReturnType<typeof work>;
export type Row = ReturnType<typeof row>;
export type Simulator = ReturnType<typeof simulator>;
