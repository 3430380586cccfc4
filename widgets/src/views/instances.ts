// States of several instances: each address has its fields, and each name in brackets has lines of text.

import type { Row } from './cursor';
import { known } from './dom';
import { isObject, type Move, type State, type Value } from './schema';
import { same } from './values';

export const TRANSIT = '(transit)';
const RESULTS: Record<string, string> = { rejected: 'rejected', unhandled: 'unhandled', cut: 'leaves the instance' };
const VERDICTS: Record<string, string> = { deny: 'denied at the gate', escalate: 'escalated at the gate' };
const TITLES: Record<string, string> = { [TRANSIT]: 'in transit', '(timers)': 'timers', '(pending)': 'pending', '(principals)': 'principals' };

export const isAddress = (name: string) => !name.startsWith('(');
export const titleOf = (name: string) => known(TITLES, name) ?? name;
export const linesOf = (value: Value | undefined) => (Array.isArray(value) ? value.filter(line => typeof line === 'string') : []);

/** Whether a line is new, or counts more copies than it did: `2 x Go → boss`. */
export function isFresh(line: string, before: string[]): boolean {
  const text = (each: string) => each.replace(/^\d+ x /, '');
  const copies = (each: string) => Number(/^(\d+) x /.exec(each)?.[1] ?? 1);
  return !before.some(old => text(old) === text(line) && copies(old) >= copies(line));
}

/** Empty for a step that is accepted. */
export function failureOf({ result, reason, via, target }: Move): string {
  if (result === 'cut' && target) return 'the search is cut here';
  const words = known(RESULTS, result) ?? '';
  return known(VERDICTS, via) ?? (words && reason ? `${words}: ${reason}` : words);
}

/** The fields of one instance that a step changes. One that it spawns has none. */
export function changesOf({ state, before }: Row, address: string): { part: string; value: Value; old: Value }[] {
  const [now, then] = [state[address], before[address]];
  if (!isObject(now) || !isObject(then)) return [];
  return Object.entries(now).flatMap(([part, value]) => (same(value, then[part]) ? [] : { part, value, old: then[part] ?? null }));
}

/** A field, an instance, or `address.field`. */
export function valueAt(state: State, name: string): Value {
  const [address = '', field] = name.split('.');
  const whole = state[address];
  return (field !== undefined && !Object.hasOwn(state, name) && isObject(whole) ? whole[field] : state[name]) ?? null;
}
