// A list of which one row is chosen, by a click or by the keys.

import { type Child, clamp, fill, h, onKeys, reveal, set } from './dom';

export class Listbox<T> {
  readonly element = set(h('div', 'pn-scroll pn-review-list'), { tabindex: 0, role: 'listbox' });
  private items: T[] = [];
  private at = 0;

  constructor(
    label: string,
    private readonly cells: (item: T) => Child[],
    private readonly choose: (item: T) => void
  ) {
    set(this.element, { 'aria-label': label });
    const go = (to: () => number) => () => {
      const item = this.items[clamp(to(), 0, this.items.length - 1)];
      if (item) choose(item);
    };
    const by = (rows: number) => go(() => this.at + rows);
    onKeys(this.element, { ArrowUp: by(-1), ArrowDown: by(1), PageUp: by(-6), PageDown: by(6), Home: go(() => 0), End: go(() => Infinity) });
  }

  draw(items: T[], chosen: T | undefined): void {
    this.items = items;
    this.at = chosen ? items.indexOf(chosen) : 0;
    const rows = items.map(item => {
      const row = h('div', 'pn-review-row', ...this.cells(item));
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

/** After `frame` is drawn again. Left on the page's body, the focus would hand the next key to the notebook. */
export function refocus(frame: HTMLElement, active: Element | null, fallback: HTMLElement): void {
  if (frame.contains(active) && active?.getClientRects().length) return;
  const same = [...frame.querySelectorAll<HTMLElement>('[data-key]')].find(each => each.dataset.key === active?.getAttribute('data-key'));
  (same ?? fallback).focus({ preventScroll: true });
}
