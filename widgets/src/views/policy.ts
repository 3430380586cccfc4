// A decision table, with filters, and the rule behind the chosen row.

import { button, clamp, counted, fill, h, icon, type Icon, known, numeral, onKeys, reveal, set } from './dom';
import type { Policy, PolicyRow } from './schema';
import { sourceLine } from './source';

const [ANY, UNKNOWN] = ['(any)', '(unknown)'];
const HEADER_HEIGHT = 76;
const LOOKS: Record<string, [classes: string, sign: Icon]> = {
  allow: ['pn-clean', 'tick'],
  escalate: ['pn-inconclusive', 'query'],
  deny: ['pn-refused', 'barred']
};

/** A cell is one value, or several: `0..49`, `Low | High | unknown`. */
const piecesOf = (cell: string) => cell.split(' | ').map(piece => piece.replace(/^\((unknown)\)$|^"(.*)"$/, '$1$2'));

function stretchOf(piece: string): [number, number] | null {
  const [, low, high] = /^(-?\d+)(?:\.\.(-?\d+))?$/.exec(piece) ?? [];
  return low === undefined ? null : [Number(low), Number(high ?? low)];
}

/** Whether some row of a line with this cell has the value. A list that was cut short may. */
function holds(cell: string, value: string): boolean {
  const asked = stretchOf(value);
  return piecesOf(cell).some(piece => {
    const stretch = stretchOf(piece);
    return piece === value || piece === ANY || piece.endsWith('…') || Boolean(asked && stretch && asked[0] <= stretch[1] && stretch[0] <= asked[1]);
  });
}

function verdictOf({ verdict }: PolicyRow): HTMLElement {
  const [look, sign] = known(LOOKS, verdict) ?? ['pn-neutral', 'query'];
  return h('span', `pn-status ${look}`, icon(sign), verdict);
}

export function policyView(policy: Policy): HTMLElement {
  const { columns, rows } = policy;
  const cellsOf = (row: PolicyRow) => columns.map((column, at) => column.values[row.cells[at] ?? -1] ?? '');
  const sum = (some: PolicyRow[]) => some.reduce((total, row) => total + row.count, 0);
  const judged = policy.tally.reduce((total, [, count]) => total + count, 0);
  const withCounts = rows.some(row => row.count > 1);
  const verdicts = new Set<string>();
  const caption = set(h('span', 'pn-policy-caption'), { 'aria-live': 'polite' });
  const search = set(h('input', 'pn-search'), { type: 'search', placeholder: 'Filter rows', 'aria-label': 'Filter rows' });
  const body = h('tbody');
  const rule = h('div', 'pn-rule');
  let shown = rows;
  let chosen = rows.find(row => row.findings.length) ?? rows.find(row => row.rule !== null);

  const selects = columns.map(column => {
    const options = [...new Set(column.values.flatMap(piecesOf))].filter(value => value !== ANY && !value.endsWith('…')).map(value => new Option(value, value));
    return set(h('select', '', new Option('all', ''), ...options), { 'aria-label': column.name });
  });
  const elements = new Map(
    rows.map(row => {
      const element = h(
        'tr',
        row.findings.length ? 'pn-ruling pn-broken' : 'pn-ruling',
        h('td', '', verdictOf(row)),
        h(
          'td',
          '',
          row.reason,
          ...row.warnings.map(warning => h('span', 'pn-effect', `warns ${warning}`)),
          ...row.findings.map(finding => h('span', 'pn-effect pn-failed', finding))
        ),
        ...cellsOf(row).map(cell => (cell === ANY || cell === UNKNOWN ? h('td', 'pn-start', cell.slice(1, -1)) : h('td', 'pn-cell', cell))),
        withCounts && h('td', 'pn-count', numeral(row.count))
      );
      element.addEventListener('click', () => choose(row));
      return [row, element];
    })
  );
  const names = columns.map(({ name, tracker }, at) => {
    const lines = tracker ? ['tracker', name] : name.split(/(?<=\))(?=\.)/);
    return h('th', 'pn-mono', ...lines.map(line => h('div', '', line)), selects[at] ?? null);
  });
  const head = h('tr', '', h('th', '', 'Verdict'), h('th', '', 'Why'), ...names, withCounts && h('th', 'pn-count', 'Rows'));
  const pane = h('div', 'pn-steps pn-scroll', h('table', '', h('thead', '', head), body));
  set(pane, { tabindex: 0, role: 'group', 'aria-label': 'Decision table' });

  function choose(row: PolicyRow | undefined): void {
    chosen = row;
    for (const [each, element] of elements) {
      if (each === row) reveal(pane, set(element, { 'aria-current': 'true' }), HEADER_HEIGHT);
      else element.removeAttribute('aria-current');
    }
    const source = policy.rules[row?.rule ?? -1];
    const why = !row ? 'No row matches.' : row.reason || 'No obligation denies or escalates this proposal.';
    fill(
      rule,
      h('div', 'pn-label', row ? verdictOf(row) : null, why, source ? h('span', 'pn-place', source.name) : null),
      ...(row?.findings ?? []).map(finding => h('div', 'pn-reason', `This row is the witness of ${finding}.`)),
      source ? h('div', 'pn-excerpt', ...source.lines.map(([, line, text]) => sourceLine(line, text))) : null
    );
  }

  function filter(): void {
    const words = search.value.toLowerCase().split(/\s+/);
    shown = rows.filter(row => {
      const cells = cellsOf(row);
      const text = [row.verdict, row.reason, ...row.warnings, ...row.findings, ...cells].join(' ').toLowerCase();
      const fits = selects.every(({ value }, at) => value === '' || holds(cells[at] ?? '', value));
      return fits && (!verdicts.size || verdicts.has(row.verdict)) && words.every(word => text.includes(word));
    });
    fill(body, ...shown.map(row => elements.get(row) ?? null));
    const unsaved = sum(rows) < judged ? `; filters see only the ${numeral(sum(rows))} that this output keeps` : '';
    const counts = `showing ${numeral(sum(shown))} of ${counted(judged, 'row')}${unsaved}${policy.complete ? '' : '; not all were judged'}`;
    fill(caption, h('b', '', policy.title), `: ${counts}`);
    choose(chosen && shown.includes(chosen) ? chosen : shown[0]);
  }

  const chips = policy.tally.map(([verdict, count]) => {
    const toggle = () => {
      if (!verdicts.delete(verdict)) verdicts.add(verdict);
      set(chip, { 'aria-pressed': verdicts.has(verdict) });
      filter();
    };
    const chip: HTMLElement = set(button('pn-chip', toggle, `${verdict} ${numeral(count)}`), { 'aria-pressed': false });
    return chip;
  });
  for (const control of [search, ...selects]) control.addEventListener('input', filter);
  const by = (count: number) => () => choose(shown[clamp((chosen ? shown.indexOf(chosen) : 0) + count, 0, shown.length - 1)]);
  onKeys(pane, { ArrowDown: by(1), ArrowUp: by(-1), PageDown: by(10), PageUp: by(-10), Home: by(-rows.length), End: by(rows.length) });
  // In a list of values, these keys are the list's own.
  for (const select of selects) select.addEventListener('keydown', event => /^(Arrow|Page|Home|End)/.test(event.key) && event.stopPropagation());
  filter();
  const filters = h('div', 'pn-finder', set(h('div', 'pn-chips', h('span', 'pn-quiet', 'Only'), ...chips), { role: 'group', 'aria-label': 'Verdicts shown' }), search);
  return h('section', 'pn-explorer pn-policy', h('div', 'pn-bar', caption, filters), pane, rule);
}
