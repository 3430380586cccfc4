// The items to work through, and how far the work has come.

import { clamp, counted, fill, h, icon, type Icon, known, onKeys, reveal, set } from '../dom';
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

export class ItemList {
  readonly element = set(h('div', 'pn-scroll pn-review-list'), { tabindex: 0, role: 'listbox', 'aria-label': 'Findings' });
  private items: Item[] = [];
  private at = 0;

  constructor(private readonly choose: (item: Item) => void) {
    const go = (to: () => number) => () => {
      const item = this.items[clamp(to(), 0, this.items.length - 1)];
      if (item) choose(item);
    };
    const by = (rows: number) => go(() => this.at + rows);
    onKeys(this.element, { ArrowUp: by(-1), ArrowDown: by(1), PageUp: by(-6), PageDown: by(6), Home: go(() => 0), End: go(() => Infinity) });
  }

  draw(items: Item[], chosen: Item | undefined): void {
    this.items = items;
    this.at = chosen ? items.indexOf(chosen) : 0;
    const rows = items.map(item => {
      const notes = h('span', 'pn-quiet', item.notes.length > 0 && counted(item.notes.length, 'note'));
      const row = h('div', 'pn-review-row', h('span', '', statusView(item)), h('span', 'pn-review-title', item.title), notes, h('span', 'pn-place', item.place));
      row.addEventListener('click', () => this.choose(item));
      return set(row, { role: 'option', 'aria-selected': item === chosen });
    });
    const top = this.element.scrollTop;
    fill(this.element, ...rows).hidden = !rows.length;
    this.element.scrollTop = top;
    const row = rows[this.at];
    Object.assign(this.element, { ariaActiveDescendantElement: row ?? null });
    if (row) reveal(this.element, row, 0);
  }
}
