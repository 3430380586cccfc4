// The recorded steps of one episode. Those that count for or against the rule are marked.

import { type Child, counted, h, set } from '../dom';
import type { Example, SideName, Story } from './schema';

const gap = (steps: number) => steps > 0 && h('tr', '', set(h('td', 'pn-quiet', `… ${counted(steps, 'step')} not shown`), { colspan: 5 }));

export function storyView(story: Story, example: Example, side: SideName): HTMLElement {
  const [look, word] = side === 'supporting' ? ['pn-clean', 'for'] : ['pn-findings', 'against'];
  const rows = story.rows.flatMap((row): Child[] => {
    const counts = example.steps.includes(row.number);
    const changes = row.changes.map(([field, value]) => h('div', '', `${field} = `, h('span', 'pn-changed', value)));
    const cells = [[String(row.number)], [row.input], changes, row.remarks.map(remark => h('div', '', remark)), [counts && h('span', `pn-status ${look}`, word)]];
    return [gap(row.skipped), h('tr', counts ? `pn-board-counted ${look}` : '', ...cells.map(cell => h('td', '', ...cell)))];
  });
  const head = h('tr', '', ...['step', 'input', 'changes', 'effects', 'counts'].map(name => h('th', '', name)));
  const start = h('tr', 'pn-quiet', h('td'), h('td', '', 'at first'), set(h('td', '', story.initial), { colspan: 3 }));
  const table = h('table', 'pn-board-steps', h('thead', '', head), h('tbody', '', start, ...rows, gap(story.more)));
  return set(h('div', 'pn-scroll', table), { tabindex: 0, role: 'group', 'aria-label': `The steps of episode ${example.name}` });
}
