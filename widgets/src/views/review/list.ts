// The items to work through, and how far the work has come.

import { type Child, counted, h, icon, type Icon, known, set } from '../dom';
import type { Item } from './schema';

const STATUSES: Record<string, [classes: string, sign: Icon]> = {
  open: ['pn-findings', 'cross'],
  noted: ['pn-neutral', 'note'],
  recommended: ['pn-underpowered', 'note'],
  accepted: ['pn-clean', 'tick'],
  'sign again': ['pn-inconclusive', 'loop'],
  gone: ['pn-neutral', 'minus']
};
const SETTLED = ['recommended', 'accepted'];

const lookOf = (item: Item) => known(STATUSES, item.status) ?? (['pn-inconclusive', 'query'] as const);

export function statusView(item: Item): HTMLElement {
  const [look, sign] = lookOf(item);
  return h('span', `pn-status ${look}`, icon(sign), item.status);
}

export function progressView(items: Item[]): HTMLElement | null {
  const present = items.filter(item => item.kind !== 'gone');
  if (!present.length) return null;
  const done = present.filter(item => SETTLED.includes(item.status)).length;
  const bar = h('span', 'pn-review-meter', ...present.map(item => h('i', SETTLED.includes(item.status) ? lookOf(item)[0] : '')));
  return h('div', 'pn-fields', set(bar, { 'aria-hidden': true }), h('span', 'pn-review-progress', `${done} of ${present.length} recommended or accepted`));
}

export function itemCells(item: Item): Child[] {
  const notes = h('span', 'pn-quiet', item.notes.length > 0 && counted(item.notes.length, 'note'));
  return [h('span', '', statusView(item)), h('span', 'pn-review-title', item.title), notes, h('span', 'pn-place', item.place)];
}
