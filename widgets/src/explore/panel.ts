// The words around the drawing: the legend, and the chosen state's values, shortest path and next steps.
import { type Graph, type Mark, MARK_NAMES, marksOf, markText, type State } from './graph';

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

export function button(onClick: () => void, ...children: (Node | string)[]): HTMLButtonElement {
  const node = element('button', '', ...children);
  node.addEventListener('click', onClick);
  return node;
}

const key = (look: string, text: string) => element('span', 'key', element('i', look), text);

export function legend(graph: Graph): HTMLElement {
  const used = new Set([...graph.states.values()].map(state => marksOf(state)[0] ?? 'plain'));
  const marks = (Object.keys(MARK_NAMES) as Mark[]).filter(mark => used.has(mark));
  return element(
    'footer',
    '',
    ...marks.map(mark => key(mark, MARK_NAMES[mark])),
    ...(graph.arrows.some(arrow => arrow.witness) ? [key('witness', 'the witness')] : []),
    key('path', 'shortest path to the chosen state')
  );
}

export function invitation(graph: Graph, go: (state: State) => void): Node[] {
  const firsts = (['initial', 'deadlocked', 'violating', 'terminal'] as const).flatMap(mark => {
    const states = [...graph.states.values()].filter(state => marksOf(state).includes(mark));
    const [first] = states;
    const text = MARK_NAMES[mark] + (states.length > 1 ? ` (first of ${states.length.toLocaleString('en')})` : '');
    return first ? [element('li', '', button(() => go(first), key(mark, text)))] : [];
  });
  return [
    element('p', 'muted', 'Click a state for its values and its shortest path. Drag to move, and scroll to zoom.'),
    element('h2', '', 'Go to'),
    element('ul', '', ...firsts)
  ];
}

export function details(graph: Graph, state: State, go: (state: State) => void): Node[] {
  const path = graph.pathTo(state);
  const steps = path.length - 1;
  const before = path.at(-2);
  const row = (field: string, at: number) => {
    const changed = before && before.values[at] !== state.values[at];
    const value = element(changed ? 'mark' : 'span', '', state.values[at] ?? '');
    return element('tr', '', element('th', '', field), element('td', '', value));
  };
  const step = (input: string, to: State) =>
    element('li', '', button(() => go(to), element('code', '', input), element('span', 'muted', to.label)));
  const next = graph.arrows.flatMap(({ from, to, inputs }) => {
    const target = from === state.id && graph.states.get(to);
    return target ? [step(inputs.join(', '), target)] : [];
  });
  return [
    element('h2', '', `State ${state.id.toLocaleString('en')}`),
    ...marksOf(state).map(mark => element('p', '', key(mark, markText(state, mark)))),
    element('table', '', ...graph.fields.map(row)),
    element('h2', '', `Shortest path: ${steps.toLocaleString('en')} step${steps === 1 ? '' : 's'}`),
    element('ol', 'route', ...path.map(each => step(each.via || 'start', each))),
    ...(next.length ? [element('h2', '', 'Next'), element('ul', 'next', ...next)] : [])
  ];
}
