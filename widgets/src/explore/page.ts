// The page of explore(), in a notebook's sandboxed frame or as a file.
import { Drawing } from './drawing';
import { Graph, type State } from './graph';
import { button, details, element, invitation, legend } from './panel';

const graph = new Graph(document.getElementById('graph')?.textContent ?? '');
const canvas = element('div', 'canvas');
const waiting = element('p', 'waiting muted', 'Laying out the states…');
const panel = element('aside', '', ...invitation(graph, go));
const search = element('input', '');
const tally = element('output', 'muted');
const fit = button(() => drawing.fit(), 'Fit');
let found: State[] = [];
let visited = -1;

panel.tabIndex = -1;
Object.assign(search, { type: 'search', placeholder: 'Find: a value, or field=value', ariaLabel: 'Find states' });
document.body.append(
  element('header', '', element('h1', '', document.title), tally, search, fit),
  element('main', '', canvas, waiting),
  panel,
  legend(graph)
);

const drawing = new Drawing(graph, canvas, () => {
  waiting.remove();
  document.body.classList.add('settled');
});
// For scripts, under the name that pyvis's own pages use.
Object.assign(window, { network: drawing.network });

function choose(state: State | undefined): void {
  const focused = panel.contains(document.activeElement);
  drawing.choose(state);
  panel.replaceChildren(...(state ? details(graph, state, go) : invitation(graph, go)));
  panel.scrollTop = 0;
  if (focused) {
    panel.focus();
  }
  // A sandboxed page cannot know its parent's origin, and tells it only a number.
  window.parent.postMessage({ polynbState: state?.id ?? null }, '*');
}

function go(state: State): void {
  choose(state);
  drawing.reveal(state);
}

drawing.network.on('click', ({ nodes: [id] }) => choose(id === undefined ? undefined : graph.states.get(id)));
search.addEventListener('input', () => {
  found = graph.search(search.value);
  visited = -1;
  tally.value = search.value.trim() && `${found.length.toLocaleString('en')} found`;
  drawing.ring(found);
});
search.addEventListener('keydown', event => {
  const state = event.key === 'Enter' && found[(visited = (visited + 1) % (found.length || 1))];
  if (state) {
    tally.value = `${(visited + 1).toLocaleString('en')} of ${found.length.toLocaleString('en')}`;
    go(state);
  }
});
window.addEventListener('keydown', event => event.key === 'Escape' && choose(undefined));
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => drawing.changeTheme());

// A notebook draws outputs that are out of sight with no size, so the first fit may have had nothing to fit to.
let width = canvas.clientWidth;
new ResizeObserver(() => {
  if (!width && canvas.clientWidth) {
    drawing.fit();
  }
  width = canvas.clientWidth;
}).observe(canvas);
