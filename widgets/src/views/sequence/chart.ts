// Where everything in a sequence diagram goes. Each event has a row to itself, so no two labels can meet.

import type { Cursor, Row } from '../cursor';
import { clamp, clip, counted } from '../dom';
import { changesOf, failureOf } from '../instances';
import type { Lifeline, Message, Trace } from '../schema';
import { valueText } from '../values';

export const PILL = 22;
export const NOTE = 15;
export const CHARACTER = 7.25;
export const NOTE_CHARACTER = 6.65;
const GAP = 15;
const BAND = 26;
const WIDEST_LANE = 400;
const LONGEST_CALL = 46;
const SHARED_LINE = 26;
const LONGEST_NOTE = 40;
const MOST_NOTES = 4;
export const LONGEST_NAME = 24;

export type Look = 'input' | 'timer' | 'delivery' | 'gate' | 'waiting';
export type Note = [kind: 'change' | 'effect' | 'failure', text: string];

export interface Lane {
  line: Lifeline;
  x: number;
  /** Where the lifeline starts and ends. Null is the top or the bottom. */
  from: number | null;
  to: number | null;
}

/** A step, a delivery in its cascade, or a message that is never taken. */
export interface Pill {
  index: number | null;
  /** Its place among all pills. */
  order: number;
  lane: Lane;
  y: number;
  width: number;
  look: Look;
  text: string;
  whole: string;
  notes: Note[];
  failed: boolean;
}

export interface Link {
  kind: 'message' | 'timer' | 'waiting' | 'cascade';
  from: Pill;
  to: Pill;
  overtaken: boolean;
}

export interface Band {
  /** The cursor's row, or null for a caption. */
  index: number | null;
  top: number;
  bottom: number;
  caption: string;
  loop: boolean;
}

export class Chart {
  readonly lanes: Lane[];
  readonly pills: Pill[] = [];
  readonly links: Link[] = [];
  readonly bands: Band[] = [];
  readonly births: { by: Pill; lane: Lane }[] = [];
  width = 0;
  height = 4;
  private readonly byAddress: Map<string, Lane>;
  private readonly byStep = new Map<number, Pill>();

  /** Instances that take no part get no lane. */
  constructor(cursor: Cursor, trace: Trace) {
    const moves = cursor.rows.flatMap(row => row.move ?? []);
    const busy = new Set([...moves.flatMap(move => [move, ...move.cascade].map(each => each.target)), ...trace.messages.map(each => each.to)]);
    const lines = trace.lifelines.filter(line => line.born > 0 || busy.has(line.address));
    this.lanes = lines.map(line => ({ line, x: 0, from: null, to: null }));
    this.byAddress = new Map(this.lanes.map(lane => [lane.line.address, lane]));

    cursor.rows.forEach((row, index) => {
      const loop = cursor.loop > 0 && index >= cursor.loop;
      if (row.skipped) this.caption(`${counted(row.skipped, 'step')} not shown`, loop && index > cursor.loop);
      if (index === cursor.loop) this.caption('Loop, repeated for ever', true);
      if (index > 0) this.step(row, index, loop);
    });
    this.connect(trace.messages, cursor.loop > 0);
    this.height += 6;
  }

  /** Spreads the lanes over `room`, or further if their names need it. */
  spread(room: number): void {
    const { lanes } = this;
    const named = Math.max(...lanes.map(({ line }) => Math.min(LONGEST_NAME, Math.max(line.address.length, line.machine.length))));
    const half = (pill: Pill) => Math.max(pill.width / 2 + 26, ...pill.notes.map(([, text]) => (text.length * NOTE_CHARACTER) / 2 + 20));
    const reach = (lane: Lane) => this.pills.reduce((most, pill) => (pill.lane === lane ? Math.max(most, half(pill)) : most), 0);
    const reaches = lanes.map(lane => Math.max(reach(lane), (named * CHARACTER) / 2 + 16));
    const gaps = Math.max(1, lanes.length - 1);
    const widest = this.pills.reduce((most, pill) => Math.max(most, pill.width), 0);
    const least = Math.max(named * CHARACTER + 22, Math.min(widest / 2 + 14, 110));
    const pitch = clamp((room - (reaches[0] ?? 0) - (reaches.at(-1) ?? 0)) / gaps, least, WIDEST_LANE);
    const left = Math.max(...reaches.map((each, index) => each - index * pitch));
    const needed = left + Math.max(...reaches.map((each, index) => each + index * pitch));
    this.width = Math.max(room, Math.floor(needed));
    lanes.forEach((lane, index) => (lane.x = Math.round(left + (this.width - needed) / 2 + index * pitch)));
  }

  private caption(caption: string, loop: boolean): void {
    this.bands.push({ index: null, top: this.height, bottom: (this.height += BAND), caption, loop });
  }

  private pill(index: number | null, address: string, look: Look, whole: string, notes: Note[]): Pill | undefined {
    const lane = this.byAddress.get(address);
    if (!lane) return undefined;
    const text = clip(whole, LONGEST_CALL);
    const kept = condensed(notes);
    const pill: Pill = {
      index,
      order: this.pills.length,
      lane,
      y: this.height + (GAP + PILL) / 2,
      width: text.length * CHARACTER + (look === 'delivery' || look === 'waiting' ? 20 : 34),
      look,
      text,
      whole: [whole, ...notes.map(([, words]) => words)].join('\n'),
      notes: kept,
      failed: look !== 'gate' && notes.some(([kind]) => kind === 'failure')
    };
    this.height += GAP + PILL + kept.length * NOTE;
    this.pills.push(pill);
    return pill;
  }

  private step(row: Row, index: number, loop: boolean): void {
    const { move } = row;
    const top = this.height;
    const latest = new Map<string, Pill>();
    if (move?.target) {
      // A cascade's changes are known only as a whole, so each instance's go under the last thing that it takes.
      const events = [{ ...move, failure: move.cascade.length && move.result === 'cut' ? '' : failureOf(move) }, ...move.cascade];
      const notesOf = (at: number, { target, failure }: { target: string; failure: string }): Note[] => {
        const last = !events.slice(at + 1).some(later => later.target === target && !later.failure);
        const changes = last && (!failure || move.result === 'cut') ? changesOf(row, target) : [];
        const cut = at > 0 && at === events.length - 1 && move.result === 'cut' ? failureOf(move) : '';
        return [
          ...[failure, cut].filter(Boolean).map((words): Note => ['failure', words]),
          ...(at ? [] : move.asides.map((aside): Note => ['effect', move.effects[aside] ?? ''])),
          ...changes.map(({ part, value }): Note => ['change', `${part}: ${valueText(value)}`])
        ];
      };
      events.forEach((event, at) => {
        const pill = this.pill(index, event.target, at ? 'delivery' : lookOf(move.via), event.call, notesOf(at, event));
        const from = 'source' in event && latest.get(event.source);
        if (!pill) return;
        if (from) this.links.push({ kind: 'cascade', from, to: pill, overtaken: false });
        if (!at) this.byStep.set(row.step, pill);
        if (at && pill.lane.line.born === row.step) pill.lane.from ??= pill.y;
        latest.set(event.target, pill);
      });
    } else this.height += BAND;

    for (const lane of this.lanes) {
      const { born, ended, address } = lane.line;
      const by = this.byStep.get(row.step);
      if (born > 0 && born <= row.step && lane.from === null) {
        lane.from = by?.y ?? top;
        if (by && born === row.step) this.births.push({ by, lane });
      }
      if (ended !== null && ended <= row.step && lane.to === null) {
        const pill = latest.get(address);
        lane.to = pill ? pill.y + PILL / 2 + pill.notes.length * NOTE + 7 : Math.max(top, (lane.from ?? 0) + 12);
      }
    }
    if (this.lanes.some(lane => lane.line.ended === row.step)) this.height += 5;
    this.bands.push({ index, top, bottom: this.height, caption: move?.target ? '' : 'no step is possible', loop });
  }

  private connect(messages: Message[], lasso: boolean): void {
    const sent = messages.filter(message => this.byStep.has(message.sent));
    if (sent.some(message => message.taken === null)) this.caption(lasso ? 'In transit as the loop repeats' : 'Still in transit', false);
    // From the last sent back, so that it is known how soon a later one between the same two instances is taken.
    const soonest = new Map<string, number>();
    const overtaken = new Set<Message>();
    for (const message of sent.filter(each => each.kind === 'message').reverse()) {
      const route = JSON.stringify([this.byStep.get(message.sent)?.lane.line.address, message.to]);
      const [taken, later] = [message.taken ?? Infinity, soonest.get(route) ?? Infinity];
      if (later < taken) overtaken.add(message);
      soonest.set(route, Math.min(taken, later));
    }
    for (const message of sent) {
      const from = this.byStep.get(message.sent);
      const to = message.taken === null ? this.pill(null, message.to, 'waiting', message.call, []) : this.byStep.get(message.taken);
      const kind = message.taken === null ? 'waiting' : message.kind === 'timer' ? 'timer' : 'message';
      if (from && to) this.links.push({ kind, from, to, overtaken: overtaken.has(message) });
    }
  }
}

/** Short notes of one kind share a line, and an effect loses its data. The table has all of it. */
function condensed(notes: Note[]): Note[] {
  const lines: Note[] = [];
  for (const [kind, whole] of notes) {
    const [words, last] = [kind === 'effect' ? whole.replace(/^(emits \S+) .*/, '$1') : whole, lines.at(-1)];
    if (last?.[0] === kind && last[1].length + words.length < SHARED_LINE) last[1] += `, ${words}`;
    else lines.push([kind, clip(words, LONGEST_NOTE)]);
  }
  return lines.length > MOST_NOTES ? [...lines.slice(0, MOST_NOTES - 1), ['change', 'and more']] : lines;
}

function lookOf(via: string): Look {
  if (via === 'deny' || via === 'escalate') return 'gate';
  return via === 'deliver' ? 'delivery' : via === 'timer' ? 'timer' : 'input';
}
