// The state under the cursor: its values, how to get there, and why each refused action is refused.

import type { Cursor, Picked, Row } from './cursor';
import { type Child, counted, fill, h, numeral } from './dom';
import { isAddress, isFresh, linesOf, titleOf, TRANSIT } from './instances';
import { failureText, type Kernel } from './kernel';
import { type GraphNode, type Hop, lookUp, readRefusals, type Refusal, type Scene, type State } from './schema';
import { sourceLine } from './source';
import { outcomes } from './table';
import { marked } from './values';

/** A node's shortest path, from as near the start as the scene knows it. */
export function pathTo(scene: Scene, node: GraphNode): Hop[] {
  const hops: Hop[] = [];
  for (let hop = scene.hops[node.hop ?? -1]; hop && !hops.includes(hop); hop = scene.hops[hop.after ?? -1]) hops.unshift(hop);
  return hops;
}

/** `actions` gives the buttons that go with a picked node. */
export function inspectorView(cursor: Cursor, kernel: Kernel, machine: string, actions: (picked: Picked) => Child): HTMLElement {
  const element = h('div', 'pn-inspector');

  function whyNot(refusals: Refusal[] | null, question: object): HTMLElement {
    const list = h('div', 'pn-scroll');
    const say = (words: string) => fill(list, h('div', 'pn-quiet', words));
    const show = (found: Refusal[]) => (found.length ? fill(list, ...merged(found).map(refusalView)) : say('No action is refused here.'));
    if (refusals) show(refusals);
    else if (kernel.ask) {
      say('Asking the kernel…');
      kernel.ask({ machine, ...question }).then(
        answer => show(readRefusals(answer)),
        failure => say(failureText(failure))
      );
    } else say(`Not saved for this state. ${kernel.remedy}`);
    return h('div', 'pn-why-not', h('div', 'pn-label', 'Why not?'), list);
  }

  const outside = () =>
    h('div', 'pn-why-not', h('div', 'pn-label', 'Why not?'), h('div', 'pn-quiet', 'This state is outside the instance, so no action was tried.'));

  function ofRow(row: Row): Child[] {
    const title = row.move ? [`After step ${numeral(row.step)} `, h('span', 'pn-mono', row.move.input)] : ['Initial state'];
    const effects = outcomes(row.move);
    const state = h(
      'div',
      'pn-state',
      h('div', 'pn-label', ...title),
      valuesView(row.state, row.before, Boolean(cursor.trace?.lifelines.length)),
      effects.length > 0 && h('div', 'pn-effects', ...effects)
    );
    // No kernel can answer for a witness that does not run through one machine's states.
    if (!row.refusals && !cursor.trace?.graph) return [state];
    const question = { witness: cursor.trace?.id, step: row.step };
    return [state, row.move?.result === 'cut' && !row.refusals ? outside() : whyNot(row.refusals, question)];
  }

  function ofNode(picked: Picked): Child[] {
    const { scene, node } = picked;
    const folded = scene.foldedBy.length > 0;
    const title = folded ? `A group of ${counted(node.count, scene.noun)}` : node.state === null ? 'Outside the instance' : `${scene.noun === 'state' ? 'State' : 'Arrangement'} ${numeral(node.state)}`;
    const state = h(
      'div',
      'pn-state',
      h('div', 'pn-label', title, ...marksView(node, scene), actions(picked)),
      valuesView(node.values, node.values, scene.together),
      pathView(pathTo(scene, node))
    );
    if (folded) return [state];
    return [state, node.state === null ? outside() : whyNot(lookUp(scene.refusals, node.whyNot), { state: node.state })];
  }

  const update = () => {
    const { picked, row } = cursor;
    const invitation = h('div', 'pn-quiet', 'Click a state for its values, its shortest path and the actions that it refuses.');
    fill(element, ...(picked ? ofNode(picked) : row ? ofRow(row) : [invitation]));
  };
  cursor.follow(update);
  kernel.follow(update);
  return element;
}

function valuesView(state: State, before: State, together: boolean): HTMLElement {
  const pairs = Object.entries(state).flatMap(([name, value]) => {
    if (!together) return [h('dt', '', name), h('dd', '', marked(value, before[name]))];
    if (isAddress(name)) return value === null && !name.includes('.') ? [] : [h('dt', '', name), h('dd', '', marked(value, before[name]))];
    const lines = linesOf(value).map(line => h('div', '', isFresh(line, linesOf(before[name])) ? h('mark', 'pn-changed', line) : line));
    return lines.length || name === TRANSIT ? [h('dt', '', titleOf(name)), h('dd', '', ...(lines.length ? lines : ['nothing']))] : [];
  });
  return h('dl', 'pn-values pn-scroll', ...pairs);
}

function marksView(node: GraphNode, scene: Scene): Child[] {
  const folded = scene.foldedBy.length > 0;
  const mark = (count: number, classes: string, words: string) =>
    count > 0 && h('span', `pn-status ${classes}`, folded ? `${numeral(count)} ${words}` : words);
  return [
    node.initial && !folded && h('span', 'pn-status pn-neutral', 'initial'),
    mark(node.terminal, 'pn-clean', 'terminal'),
    mark(node.deadlocked, 'pn-findings', scene.together ? 'stuck' : 'deadlocked'),
    mark(node.violating, 'pn-refused', folded ? 'violating' : `breaks ${node.violates.join(', ')}`)
  ];
}

function pathView(hops: Hop[]): Child {
  const steps = hops.filter(hop => hop.depth > 0);
  if (!steps[0]) return null;
  const earlier = steps[0].depth - 1;
  return h(
    'div',
    'pn-path',
    h('div', 'pn-quiet', `Shortest path, ${counted(earlier + steps.length, 'step')}`),
    h('ol', 'pn-scroll', earlier > 0 && h('li', 'pn-quiet', `${numeral(earlier)} earlier`), ...steps.map(hop => h('li', '', hop.input)))
  );
}

/** Instances that refuse alike share an entry. */
function merged(refusals: Refusal[]): Refusal[] {
  const alike = new Map<string, Refusal[]>();
  for (const refusal of refusals) {
    const key = JSON.stringify({ ...refusal, instance: '' });
    alike.set(key, [...(alike.get(key) ?? []), refusal]);
  }
  return [...alike.values()].flatMap(group => {
    const names = group.map(each => each.instance);
    const instance = names.length > 3 ? `${names.slice(0, 2).join(', ')} and ${numeral(names.length - 2)} more` : names.join(', ');
    return group.slice(0, 1).map(first => ({ ...first, instance }));
  });
}

function refusalView({ action, reason, refused, tried, example, line, text, instance }: Refusal): HTMLElement {
  const some = refused < tried && `${numeral(refused)} of ${counted(tried, 'input')}, such as ${example}`;
  return h(
    'div',
    'pn-refusal',
    h('div', 'pn-refusal-head', h('span', 'pn-mono', h('b', '', action), instance && `@${instance}`), h('span', 'pn-reason', reason), some && h('span', 'pn-quiet', some)),
    text !== '' && sourceLine(line, text)
  );
}
