// Draws the graph with vis-network, which pyvis puts in the page.
import { type Arrow, type Graph, type Mark, marksOf, type State } from './graph';

interface DataSet {
  update(items: object[]): void;
}

interface Network {
  on(event: string, listener: (event: { nodes: number[] }) => void): void;
  setOptions(options: object): void;
  redraw(): void;
  fit(options: object): void;
  focus(id: number, options: object): void;
  getScale(): number;
  canvasToDOM(point: object): { x: number; y: number };
  getPosition(id: number): object;
}

declare const vis: {
  DataSet: new (items: object[]) => DataSet;
  Network: new (container: HTMLElement, data: object, options: object) => Network;
};

// Marks differ in shape as well as in colour.
const SHAPES: Record<Mark, string> = {
  initial: 'triangle',
  plain: 'dot',
  terminal: 'square',
  deadlocked: 'diamond',
  violating: 'hexagon',
  frontier: 'dot'
};
const MOST_LABELLED_ARROWS = 60;
const MANY_STATES = 300;

export class Drawing {
  readonly network: Network;
  private readonly nodes: DataSet;
  private readonly edges: DataSet;
  private readonly large: boolean;
  private readonly markSize: number;
  private readonly pairs: Set<string>;
  private colours = new Map<string, string>();
  private path = new Set<number>();
  private chosen: State | undefined;
  private found = new Set<number>();

  constructor(
    private readonly graph: Graph,
    private readonly container: HTMLElement,
    onSettled: () => void
  ) {
    this.large = graph.states.size > MANY_STATES;
    this.pairs = new Set(graph.arrows.map(arrow => `${arrow.from} ${arrow.to}`));
    const states = [...graph.states.values()];
    // A few marked states among thousands must still be seen with the whole graph in view.
    const marked = states.filter(state => marksOf(state).some(mark => mark !== 'frontier')).length;
    this.markSize = Math.min(60, Math.max(this.large ? 24 : 13, 2.2 * Math.sqrt(states.length / marked)));
    this.nodes = new vis.DataSet(
      states.map(state => ({ ...this.node(state), x: state.x, y: state.y, title: graph.describe(state) }))
    );
    this.edges = new vis.DataSet(graph.arrows.map((arrow, id) => ({ ...this.edge(arrow, id), ...this.course(arrow) })));
    this.network = new vis.Network(container, { nodes: this.nodes, edges: this.edges }, this.options());
    this.network.on('stabilizationIterationsDone', () => {
      // From here a state stays where it is dragged, and the page uses no processor while idle.
      this.network.setOptions({ physics: false });
      this.fit();
      onSettled();
    });
  }

  fit(): void {
    this.network.redraw(); // takes the canvas's present size
    this.network.fit({ maxZoomLevel: 1.2 });
  }

  /** Brings a state into view, if it is outside or too small to read. */
  reveal(state: State): void {
    const { x, y } = this.network.canvasToDOM(this.network.getPosition(state.id));
    const inside = x > 20 && y > 20 && x < this.container.clientWidth - 20 && y < this.container.clientHeight - 20;
    if (!inside || this.network.getScale() < 0.4) {
      this.network.focus(state.id, { scale: Math.max(0.7, this.network.getScale()) });
    }
  }

  choose(state: State | undefined): void {
    const before = this.path;
    this.chosen = state;
    this.path = new Set(state ? this.graph.pathTo(state).map(each => each.id) : []);
    this.repaint(id => before.has(id) || this.path.has(id));
  }

  ring(states: State[]): void {
    const before = this.found;
    this.found = new Set(states.map(state => state.id));
    this.repaint(id => before.has(id) !== this.found.has(id));
  }

  changeTheme(): void {
    this.colours.clear();
    this.repaint(() => true);
  }

  private repaint(changed: (id: number) => boolean): void {
    this.nodes.update([...this.graph.states.values()].filter(({ id }) => changed(id)).map(state => this.node(state)));
    this.edges.update(this.graph.arrows.flatMap((arrow, id) => (changed(arrow.to) ? [this.edge(arrow, id)] : [])));
  }

  private colour(name: string): string {
    const colour = this.colours.get(name) ?? getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
    this.colours.set(name, colour);
    return colour;
  }

  private node(state: State): object {
    const mark = marksOf(state)[0] ?? 'plain';
    const ordinary = mark === 'plain' || mark === 'frontier';
    const ring = state === this.chosen || (ordinary && this.path.has(state.id)) ? 'path' : this.found.has(state.id) ? 'ink' : undefined;
    const look = {
      background: this.colour(mark === 'frontier' ? 'paper' : mark),
      border: this.colour(ring ?? (mark === 'frontier' ? 'plain' : mark))
    };
    return {
      id: state.id,
      label: state.label,
      shape: SHAPES[mark],
      size: (ordinary ? 9 * (this.large ? 2 : 1) : this.markSize) * (state === this.chosen || this.found.has(state.id) ? 1.4 : 1),
      color: { ...look, highlight: look, hover: look },
      borderWidth: ring ? 4 : 2,
      font: { color: this.colour('ink'), size: 14, strokeWidth: 4, strokeColor: this.colour('paper') }
    };
  }

  private edge(arrow: Arrow, id: number): object {
    const target = this.graph.states.get(arrow.to);
    const onPath = this.path.has(arrow.to) && target?.parent === arrow.from;
    const color = this.colour(onPath ? 'path' : arrow.witness ? 'witness' : 'arrow');
    const labelled = onPath || this.graph.arrows.length <= MOST_LABELLED_ARROWS;
    return {
      id,
      // vis-network cannot take a label away again, only blank it.
      label: labelled ? shortName(arrow) : ' ',
      color: { color, highlight: color, hover: color },
      width: (onPath ? 4 : arrow.witness ? 2.5 : 1.3) * (this.large && (onPath || arrow.witness) ? 2 : 1),
      font: { color: this.colour('muted'), size: 12, strokeWidth: 5, strokeColor: this.colour('paper') }
    };
  }

  private course({ from, to, inputs }: Arrow): object {
    const twoWay = from !== to && this.pairs.has(`${to} ${from}`);
    const smooth = twoWay && !this.large && { enabled: true, type: 'curvedCW', roundness: 0.15 };
    return { from, to, smooth, title: inputs.join('\n') };
  }

  private options(): object {
    const work = this.graph.states.size + this.graph.arrows.length / 4;
    return {
      layout: { improvedLayout: false, randomSeed: 1 },
      nodes: { chosen: false, font: { face: 'system-ui, sans-serif' } },
      edges: {
        chosen: false,
        smooth: false,
        arrows: { to: { enabled: true, scaleFactor: 0.7 } },
        selfReference: { size: 14 },
        font: { face: 'system-ui, sans-serif' }
      },
      interaction: { tooltipDelay: 150, hideEdgesOnDrag: this.large, hideEdgesOnZoom: this.large },
      physics: {
        barnesHut: { gravitationalConstant: -4000, centralGravity: 0.05, springLength: 130, damping: 0.4 },
        stabilization: { iterations: Math.ceil(Math.min(500, 70_000 / work)), updateInterval: 10, fit: false }
      }
    };
  }
}

function shortName({ inputs }: Arrow): string {
  const [first = ''] = inputs;
  const names = [...new Set(inputs.filter(input => input.includes('(')).map(input => input.split('(')[0]))].join(', ');
  const name = inputs.length === 1 && first.length <= 22 ? first.replace(/\(\)$/, '') : names;
  return name.length > 22 ? `${name.slice(0, 21)}…` : name;
}
