// The verdict with what it covers, and what changed since the last check.

import { counted, h, icon, type Icon, known, prose } from './dom';
import type { Comparison, Verdict } from './schema';
import { sourceLine } from './source';

type Look = [classes: string, sign: Icon];

const VERDICTS: Record<string, Look> = {
  CLEAN: ['pn-clean', 'tick'],
  FINDINGS: ['pn-findings', 'cross'],
  INCONCLUSIVE: ['pn-inconclusive', 'query'],
  UNDERPOWERED: ['pn-underpowered', 'triangle'],
  REFUSED: ['pn-refused', 'barred']
};
const STATUSES: Record<string, Look> = {
  fixed: ['pn-clean', 'tick'],
  new: ['pn-findings', 'cross'],
  remains: ['pn-neutral', 'equal'],
  unconfirmed: ['pn-inconclusive', 'query'],
  removed: ['pn-underpowered', 'minus']
};
const UNKNOWN: Look = ['pn-inconclusive', 'query'];

export function verdictView({ name, meaning, covers, notes }: Verdict): HTMLElement {
  const [look, sign] = known(VERDICTS, name) ?? UNKNOWN;
  const facts = [
    ...covers.flatMap(cover => [
      h('dt', '', 'covers'),
      h(
        'dd',
        '',
        h('b', '', cover.name),
        covers.length > 1 && h('span', 'pn-quiet', ` ${cover.verdict}`),
        ' ',
        h('span', 'pn-mono', cover.instance)
      )
    ]),
    ...notes.flatMap(note => [h('dt', note.label ? 'pn-stressed' : '', note.label || 'note'), h('dd', '', ...prose(note.text))])
  ];
  return h(
    'section',
    `pn-verdict ${look}`,
    h('div', 'pn-headline', h('span', 'pn-badge', icon(sign), name), h('span', '', meaning)),
    facts.length > 0 && h('dl', 'pn-facts', ...facts)
  );
}

export function comparisonView({ summary, changes, more }: Comparison): HTMLElement {
  const rows = changes.flatMap(change => {
    const [look, sign] = known(STATUSES, change.status) ?? UNKNOWN;
    return [
      h('dt', look, h('span', 'pn-status', icon(sign), change.status)),
      h(
        'dd',
        '',
        h('div', '', h('b', '', change.title), ' ', h('span', 'pn-mono', change.subject)),
        ...change.remarks.map(remark => h('div', '', ...prose(remark))),
        change.text !== '' && h('div', 'pn-excerpt', sourceLine(change.line, change.text))
      )
    ];
  });
  return h(
    'section',
    'pn-comparison',
    h('div', '', h('b', '', 'Since the last check: '), summary),
    rows.length > 0 && h('dl', 'pn-facts', ...rows),
    more > 0 && h('div', 'pn-quiet', `and ${counted(more, 'other')}`)
  );
}
