// An error, a finding, a note or a warning. One with a witness opens to show it.

import { type Child, counted, h, icon, known, prose } from './dom';
import type { Entry } from './schema';
import { highlighted, numbered } from './source';

const SEVERITIES: Record<string, string> = { error: 'pn-refused', finding: 'pn-findings', note: 'pn-inconclusive' };

function heading(entry: Entry, ...extra: Child[]): Child[] {
  return [
    h('b', 'pn-title', entry.title),
    entry.subject !== '' && h('span', 'pn-mono pn-subject', entry.subject),
    ...extra,
    h('span', 'pn-place', entry.place)
  ];
}

export function explanation({ message, excerpt, line, hint: [hint, ...example] }: Entry): Child[] {
  const underlined =
    excerpt && numbered(line, ...highlighted(excerpt[0]), h('span', 'pn-underline', excerpt[1] || ' '), ...highlighted(excerpt[2]));
  return [
    ...message.map(text => h('div', 'pn-message', ...prose(text))),
    underlined && h('div', 'pn-excerpt', underlined),
    hint !== undefined && h('div', 'pn-hint', h('b', '', 'Hint '), ...prose(hint)),
    example.length > 0 && h('div', 'pn-excerpt pn-block', example.join('\n'))
  ];
}

const classesOf = (entry: Entry) => `pn-entry ${known(SEVERITIES, entry.severity) ?? 'pn-neutral'}`;

export function entryView(entry: Entry, fixes: Child): HTMLElement {
  return h('section', classesOf(entry), h('div', 'pn-heading', ...heading(entry)), ...explanation(entry), fixes);
}

/** `explorer` is built when the entry is first opened, so that many findings cost little. */
export function witnessedView(entry: Entry, open: boolean, explorer: () => HTMLElement, fixes: Child): HTMLElement {
  const steps = entry.trace?.steps.reduce((sum, step) => sum + step.skipped + 1, 0) ?? 0;
  const length = h('span', 'pn-quiet', `${entry.trace?.cycle ? 'lasso' : 'witness'} of ${counted(steps, 'step')}`);
  const fixable = entry.fixes.length > 0 && h('span', 'pn-status pn-underpowered', entry.fixes.length > 1 ? `${entry.fixes.length} fixes` : '1 fix');
  const summary = h('summary', 'pn-heading', icon('next'), ...heading(entry, length, fixable));
  const details = h('details', classesOf(entry), summary, ...explanation(entry), fixes);
  let built = false;
  const build = () => {
    if (details.open && !built) details.append(explorer());
    built ||= details.open;
  };
  details.open = open;
  details.addEventListener('toggle', build);
  build();
  return details;
}
