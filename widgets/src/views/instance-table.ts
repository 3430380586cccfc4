// A witness of several instances as a row for each step, with a filter for the instances.

import type { Cursor, Row } from './cursor';
import { button, type Child, clip, counted, fill, h, icon, numeral, onWidth, reveal, set } from './dom';
import { changesOf, isAddress, isFresh, linesOf, TRANSIT } from './instances';
import type { Trace } from './schema';
import { HEADER_HEIGHT, outcomes } from './table';
import { marked, valueText } from './values';

const MOST_IN_TRANSIT = 3;

export function instanceTableView(cursor: Cursor, trace: Trace): { filter: HTMLElement; table: HTMLElement } {
  const { rows } = cursor;
  const partsIn = ({ move }: Row) => (move?.target ? [move, ...move.cascade].map(each => each.target) : []);
  const busy = new Set(rows.flatMap(partsIn));
  const addresses = trace.lifelines.map(line => line.address).filter(address => busy.has(address));
  const withTransit = rows.some(row => linesOf(row.state[TRANSIT]).length > 0);
  // With none chosen, all are shown.
  const chosen = new Set<string>();
  const pane = set(h('div', 'pn-steps pn-instance-steps pn-scroll'), { tabindex: 0, role: 'group', 'aria-label': 'Steps' });
  let elements: (HTMLElement | undefined)[] = [];
  let current: HTMLElement | undefined;

  function changes(row: Row): Child[] {
    const named = (row.move?.cascade.length ?? 0) > 0;
    return Object.keys(row.state)
      .filter(isAddress)
      .flatMap(address => {
        if (row.state[address] !== null && row.before[address] === null) return h('div', '', h('span', 'pn-quiet', 'new '), h('mark', 'pn-changed', address));
        return changesOf(row, address).map(({ part, value, old }) =>
          h('div', '', h('span', 'pn-quiet', `${named ? `${address}.` : ''}${part}: `), marked(value, old, valueText(value).length > 30))
        );
      });
  }

  function inTransit(row: Row): Child[] {
    const lines = linesOf(row.state[TRANSIT]);
    const fresh = lines.filter(line => isFresh(line, linesOf(row.before[TRANSIT])));
    const ordered = [...fresh, ...lines.filter(line => !fresh.includes(line))];
    const shown = ordered.length > MOST_IN_TRANSIT ? ordered.slice(0, MOST_IN_TRANSIT - 1) : ordered;
    return [
      ...shown.map(line => h('div', fresh.includes(line) ? '' : 'pn-quiet', fresh.includes(line) ? h('mark', 'pn-changed', clip(line, 60)) : clip(line, 60))),
      shown.length < lines.length && h('div', 'pn-quiet', `and ${numeral(lines.length - shown.length)} more`)
    ];
  }

  function build(): void {
    const band = (classes: string, ...words: Child[]) => h('tr', `pn-band ${classes}`, set(h('td', '', ...words), { colspan: 4 }));
    const body = h('tbody');
    elements = rows.map((row, index) => {
      const { move } = row;
      if (row.skipped) body.append(band('', `${counted(row.skipped, 'step')} not shown`));
      if (index === cursor.loop) body.append(band('pn-loop', icon('loop'), 'Loop, repeated for ever'));
      if (chosen.size && move?.target && !partsIn(row).some(address => chosen.has(address))) return undefined;
      const cascade = (move?.cascade ?? []).map(({ call, target, failure }) =>
        h('div', 'pn-cascade', `↳ ${call} → ${target}`, failure !== '' && h('span', 'pn-reason', ` ${failure}`))
      );
      const [, via, rest] = /^(\w+ )(.*)$/.exec(move?.target ? move.input : '') ?? ['', '', move?.input ?? 'initial'];
      const asides = move && { ...move, effects: move.asides.map(aside => move.effects[aside] ?? '') };
      const element = h(
        'tr',
        cursor.loop > 0 && index >= cursor.loop ? 'pn-row pn-loop' : 'pn-row',
        h('td', 'pn-count', numeral(row.step)),
        h('td', move ? '' : 'pn-start', h('div', 'pn-move', h('span', 'pn-quiet', via ?? ''), h('span', move ? 'pn-input' : '', rest ?? '')), ...cascade),
        h('td', '', ...changes(row), ...outcomes(asides)),
        withTransit && h('td', '', ...inTransit(row))
      );
      element.addEventListener('click', () => cursor.goTo(index));
      return body.appendChild(element);
    });
    const head = h('tr', '', h('th', 'pn-count', '#'), h('th', '', 'Step'), h('th', '', 'Changes'), withTransit && h('th', '', 'In transit'));
    fill(pane, h('table', '', h('thead', '', head), body));
  }

  function update(): void {
    current?.removeAttribute('aria-current');
    current = cursor.row && elements[cursor.index];
    if (current) reveal(pane, set(current, { 'aria-current': 'step' }), HEADER_HEIGHT);
  }

  const chips = addresses.map(address => {
    const toggle = () => {
      if (!chosen.delete(address)) chosen.add(address);
      set(chip, { 'aria-pressed': chosen.has(address) });
      build();
      update();
    };
    const chip: HTMLElement = set(button('pn-chip', toggle, address), { 'aria-pressed': false });
    return chip;
  });
  build();
  cursor.follow(update);
  onWidth(pane, update);
  const filter = h('div', 'pn-chips', ...(chips.length > 1 ? [h('span', 'pn-quiet', 'Only rows of'), ...chips] : []));
  return { filter: set(filter, { role: 'group', 'aria-label': 'Instances shown' }), table: pane };
}
