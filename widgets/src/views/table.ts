// The witness as a row for each step, with a filter for its fields.

import type { Cursor, Row } from './cursor';
import { button, type Child, clip, counted, fill, h, icon, numeral, onWidth, reveal, set } from './dom';
import { failureOf } from './instances';
import type { Move } from './schema';
import { marked, same, valueText } from './values';

const MOST_FIELDS = 6; // past this, those that never change start hidden
const WIDEST_VALUE = 46; // a column with a longer value shows only the parts that change
export const HEADER_HEIGHT = 52;

export function outcomes(move: Move | null): HTMLElement[] {
  const failure = move && failureOf(move);
  return [
    ...(move?.notes ?? []).map(note => h('span', 'pn-effect pn-noted', note)),
    ...(move?.effects ?? []).map(effect => h('span', 'pn-effect', effect)),
    ...(failure ? [h('span', 'pn-effect pn-failed', failure)] : [])
  ];
}

export function tableView(cursor: Cursor): { filter: HTMLElement; table: HTMLElement } {
  const { rows } = cursor;
  const initial = rows[0]?.state ?? {};
  const fields = [...new Set(rows.flatMap(row => Object.keys(row.state)))];
  const changes = (field: string) => rows.some(row => !same(row.state[field], initial[field]));
  const shown = new Set(fields.length > MOST_FIELDS ? fields.filter(changes) : fields);
  const wide = new Set(fields.filter(field => rows.some(row => valueText(row.state[field]).length > WIDEST_VALUE)));
  const withEffects = rows.some(row => outcomes(row.move).length > 0);
  const pane = set(h('div', 'pn-steps pn-scroll'), { tabindex: 0, role: 'group', 'aria-label': 'Steps' });
  let elements: HTMLElement[] = [];
  let current: HTMLElement | undefined;

  function cell(row: Row, field: string): HTMLElement {
    const value = row.state[field];
    if (!same(value, row.before[field])) return h('td', '', marked(value, row.before[field], wide.has(field)));
    const whole = row.step === 0 || row.skipped > 0;
    if (!wide.has(field)) return h('td', whole ? '' : 'pn-quiet', valueText(value));
    return h('td', whole ? '' : 'pn-quiet', whole ? clip(valueText(value), 22) : '·');
  }

  function build(): void {
    const columns = fields.filter(field => shown.has(field));
    const band = (classes: string, ...words: Child[]) =>
      h('tr', `pn-band ${classes}`, set(h('td', '', ...words), { colspan: columns.length + 3 }));
    const body = h('tbody');
    elements = rows.map((row, index) => {
      if (row.skipped) body.append(band('', `${counted(row.skipped, 'step')} not shown`));
      if (index === cursor.loop) body.append(band('pn-loop', icon('loop'), 'Loop, repeated for ever'));
      const element = h(
        'tr',
        cursor.loop > 0 && index >= cursor.loop ? 'pn-row pn-loop' : 'pn-row',
        h('td', 'pn-count', numeral(row.step)),
        h('td', row.move ? 'pn-input' : 'pn-start', row.move?.input ?? 'initial'),
        ...columns.map(field => cell(row, field)),
        withEffects && h('td', 'pn-effects', ...outcomes(row.move))
      );
      element.addEventListener('click', () => cursor.goTo(index));
      return body.appendChild(element);
    });
    const names = columns.map(field => h('th', 'pn-mono', field));
    const [moves, effects] = cursor.trace?.proposals ? ['Step', 'Ruling and facts'] : ['Action', 'Effects'];
    const head = h('tr', '', h('th', 'pn-count', '#'), h('th', '', moves), ...names, withEffects && h('th', '', effects));
    fill(pane, h('table', '', h('thead', '', head), body));
  }

  function update(): void {
    current?.removeAttribute('aria-current');
    current = cursor.row && elements[cursor.index];
    if (current) reveal(pane, set(current, { 'aria-current': 'step' }), HEADER_HEIGHT);
    // In a table wider than its pane, what the step changed may be off to the right.
    const change = current?.querySelector('.pn-changed')?.getBoundingClientRect();
    if (change) pane.scrollLeft = Math.max(0, pane.scrollLeft + change.right + 12 - pane.getBoundingClientRect().right);
  }

  const chips = fields.map(field => {
    const toggle = () => {
      if (!shown.delete(field)) shown.add(field);
      set(chip, { 'aria-pressed': shown.has(field) });
      build();
      update();
    };
    const chip: HTMLElement = set(button('pn-chip', toggle, field), { 'aria-pressed': shown.has(field) });
    return chip;
  });
  build();
  cursor.follow(update);
  onWidth(pane, update);
  const filter = h('div', 'pn-chips', fields.length > 0 && h('span', 'pn-quiet', cursor.trace?.proposals ? 'Trackers' : 'Fields'), ...chips);
  return { filter: set(filter, { role: 'group', 'aria-label': 'Fields shown' }), table: pane };
}
