// The instances as they are at one event, and the work that waits.

import { counted, h, known, prose, set } from '../dom';
import type { State } from '../readers';
import { marked } from '../values';
import { formOf, type Press } from './buttons';
import type { Actor, Button, Simulator, Work } from './schema';

const MOST_CARDS = 12;
const HUES = { allowed: 'clean', escalated: 'inconclusive', denied: 'findings', poisoned: 'findings', terminal: 'neutral' };

export const statusView = (word: string, hue = known(HUES, word) ?? 'neutral') => h('span', `pn-status pn-${hue}`, word);

interface Standing {
  actor: Actor;
  state: State | null;
  before: State | null;
  status: string;
  touched: number;
}

/** As of row `index`, with what the latest step changed marked. */
function standings(view: Simulator, index: number): Standing[] {
  const all = view.actors.map((actor): Standing => ({ actor, state: actor.state, before: actor.state, status: actor.status, touched: -1 }));
  let latest: Standing | undefined;
  view.rows.slice(0, index + 1).forEach((row, at) => {
    const own = all[row.actor];
    if (!own) return;
    own.touched = at;
    own.status = row.status || own.status;
    if (!row.state) return;
    if (latest) latest.before = latest.state;
    [own.before, own.state, latest] = [own.state ?? row.state, row.state, own];
  });
  return all.filter(each => each.state);
}

function actionsView(buttons: Button[], place: string, press: Press): HTMLElement[] {
  const sorted = [...buttons].sort((a, b) => Number(Boolean(a.refusal)) - Number(Boolean(b.refusal)));
  return sorted.map(button => formOf([button], place, press, button.refusal !== '' && h('span', 'pn-sim-refusal', `refused: ${button.refusal}`)));
}

function cardView({ actor, state, before, status }: Standing, press: Press | null, opened: Set<string>): HTMLElement {
  const values = Object.entries(state ?? {}).flatMap(([name, value]) => [h('dt', '', name), h('dd', '', marked(value, before?.[name]))]);
  const label = h('div', 'pn-label', actor.name, h('span', 'pn-mono pn-quiet', actor.machine), status !== '' && statusView(status));
  const card = set(h('div', 'pn-sim-card', label, h('dl', 'pn-values', ...values)), { role: 'group', 'aria-label': actor.name });
  if (!press) return card;
  const folded = (name: string, summary: string, buttons: Button[]) => {
    const details = h('details', 'pn-sim-more', h('summary', 'pn-quiet', summary), ...actionsView(buttons, `${actor.id}/${name}`, press));
    const key = `${name}/${actor.id}`;
    details.open = opened.has(key);
    details.addEventListener('toggle', () => (details.open ? opened.add(key) : opened.delete(key)));
    return buttons.length ? [details] : [];
  };
  const actions = status ? folded('ended', 'Its actions, all refused', actor.actions) : actionsView(actor.actions, actor.id, press);
  card.append(h('div', 'pn-sim-actions', ...actions, ...folded('inject', 'Inject an outcome or a timer', actor.unasked)));
  return card;
}

/** `press` is null in the past, where nothing can be done. */
export function cardsView(view: Simulator, index: number, press: Press | null, opened: Set<string>): HTMLElement[] {
  const all = standings(view, index);
  const rank = (each: Standing) => (press && each.actor.actions.length + each.actor.unasked.length ? Infinity : each.touched);
  const kept = new Set([...all].sort((a, b) => rank(b) - rank(a) || 0).slice(0, view.readOnly ? MOST_CARDS / 2 : MOST_CARDS));
  return all.filter(each => kept.has(each)).map(each => cardView(each, press, opened));
}

function itemView(work: Work, press: Press): HTMLElement {
  const key = work.key !== '' && h('span', 'pn-quiet', ...prose(`key \`${work.key}\``));
  const facts = [work.gate !== '' && statusView(work.gate), work.detail !== '' && h('span', 'pn-quiet', work.detail), key];
  const what = h('div', 'pn-fields', h('span', 'pn-sim-sort', work.sort), h('span', 'pn-mono', work.text), ...facts);
  return set(h('div', 'pn-sim-item', what, formOf(work.buttons, work.text, press)), { role: 'group', 'aria-label': work.text });
}

export function workView(view: Simulator, press: Press): HTMLElement {
  const more = view.moreWork > 0 && h('div', 'pn-quiet', ...prose(`and ${counted(view.moreWork, 'other')}; \`pending()\` lists all`));
  const none = !view.work.length && h('span', 'pn-quiet pn-sim-plain', 'Nothing waits.');
  return h('div', 'pn-sim-work', h('div', 'pn-label', 'Pending', none), ...view.work.map(work => itemView(work, press)), more);
}
