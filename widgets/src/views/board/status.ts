// How a candidate stands: its support, a person's word, and what the checker said.

import { type Child, clamp, h, icon, type Icon, known, numeral, prose, set } from '../dom';
import type { Card, Outcome } from './schema';

const STATUSES: Record<string, [classes: string, sign: Icon]> = {
  open: ['pn-neutral', 'query'],
  real: ['pn-underpowered', 'tick'],
  spurious: ['pn-neutral', 'barred'],
  defer: ['pn-inconclusive', 'loop'],
  promoted: ['pn-clean', 'tick'],
  refuted: ['pn-findings', 'cross']
};

export const lookOf = (status: string) => known(STATUSES, status) ?? (['pn-inconclusive', 'triangle'] as const);

export function statusView(status: string): HTMLElement {
  const [look, sign] = lookOf(status);
  return h('span', `pn-status ${look}`, icon(sign), status);
}

function supportView({ holds, of }: Card): HTMLElement {
  const share = h('i');
  share.style.width = `${clamp((100 * holds) / of, 0, 100)}%`;
  return h('span', 'pn-board-support', h('span', '', `${numeral(holds)} of ${numeral(of)}`), set(h('span', 'pn-board-meter', share), { 'aria-hidden': true }));
}

export function cardCells(card: Card): Child[] {
  return [h('span', '', statusView(card.status)), h('span', 'pn-review-title', ...prose(card.sentence)), supportView(card)];
}

export function outcomeView({ status, why, sequel }: Outcome): HTMLElement {
  const [look, sign] = lookOf(status);
  const headline = h('div', 'pn-headline', h('span', 'pn-badge', icon(sign), status.toUpperCase()), h('span', '', ...prose(why)));
  return h('section', `pn-verdict pn-board-verdict ${look}`, headline, ...sequel.map(line => h('div', 'pn-board-sequel', ...prose(line))));
}
