// The journal as a table and a slider, which move one cursor.

import { clamp, h, iconButton, numeral, onKeys, onWidth, reveal, set } from '../dom';
import { statusView } from './panels';
import type { Row, Simulator } from './schema';

const TONES = ['refused', 'fault'];

export interface Timeline {
  stepper: HTMLElement;
  table: HTMLElement;
  goTo(index: number): void;
}

function rowView(row: Row, view: Simulator, first: boolean): HTMLTableRowElement {
  const classes = `pn-row${row.kind === 'step' ? ' pn-sim-step' : ''}${TONES.includes(row.tone) ? ` pn-sim-${row.tone}` : ''}`;
  const marks = [first && statusView(`witness step ${numeral(row.witnessStep)}`, 'underpowered'), row.injected && statusView('injected', 'refused')];
  return h(
    'tr',
    classes,
    h('td', 'pn-count', numeral(row.number)),
    h('td', 'pn-quiet', row.time),
    h('td', '', view.actors[row.actor]?.name ?? ''),
    h('td', 'pn-input', row.text),
    h('td', 'pn-sim-remarks', ...marks, row.remarks.join('; '))
  );
}

/** `fetch` asks for the page of an event that this one lacks. */
export function timelineView(view: Simulator, moved: (index: number) => void, fetch: (number: number) => void): Timeline {
  const last = view.rows.length - 1;
  let index = last;
  const rows = view.rows.map((row, at) => rowView(row, view, row.witnessStep > 0 && row.witnessStep !== view.rows[at - 1]?.witnessStep));
  const head = h('tr', '', h('th', 'pn-count', '#'), ...['Time', 'Instance', 'Event', ''].map(name => h('th', '', name)));
  const table = h('div', 'pn-steps pn-scroll pn-sim-journal', h('table', '', h('thead', '', head), h('tbody', '', ...rows)));
  set(table, { tabindex: 0, role: 'group', 'aria-label': 'Journal', 'data-key': 'journal' });
  const slider = set(h('input', 'pn-slider'), { type: 'range', min: 0, max: Math.max(last, 0), 'aria-label': 'Event', 'data-key': 'slider' });
  const position = set(h('span', 'pn-position'), { 'aria-live': 'polite' });
  const current = () => view.rows[index]?.number ?? 0;
  const show = (wanted: number) => {
    const number = clamp(wanted, 1, view.total);
    const at = view.rows.findIndex(row => row.number === number);
    if (at >= 0 || !view.total) return goTo(at);
    goTo(number < current() ? 0 : last);
    fetch(number);
  };
  const [start, earlier, later, end] = [() => show(1), () => show(current() - 1), () => show(current() + 1), () => show(view.total)];
  const back = [iconButton('first', 'First event', start), iconButton('previous', 'Previous event', earlier)];
  const on = [iconButton('next', 'Next event', later), iconButton('last', 'Last event', end)];
  const showRow = () => rows[index] && reveal(table, rows[index] as Element, 26);

  function goTo(wanted: number): void {
    rows[index]?.removeAttribute('aria-current');
    index = clamp(wanted, Math.min(0, last), last);
    rows[index]?.setAttribute('aria-current', 'step');
    showRow();
    for (const each of back) set(each, { 'aria-disabled': current() <= 1 });
    for (const each of on) set(each, { 'aria-disabled': current() === view.total });
    slider.valueAsNumber = Math.max(index, 0);
    position.textContent = `Event ${numeral(current())} of ${numeral(view.total)}`;
    set(slider, { 'aria-valuetext': position.textContent });
    moved(index);
  }

  rows.forEach((row, at) => row.addEventListener('click', () => goTo(at)));
  slider.addEventListener('input', () => goTo(slider.valueAsNumber));
  onKeys(table, { ArrowUp: earlier, ArrowLeft: earlier, ArrowDown: later, ArrowRight: later, Home: start, End: end });
  onWidth(table, showRow);
  return { stepper: h('div', 'pn-stepper', h('div', 'pn-tools', ...back, ...on), slider, position), table, goTo };
}
