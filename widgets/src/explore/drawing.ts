// Draws the graph with vis-network, which pyvis puts in the page.
import { type Arrow, type Graph, type Mark, marksOf, type State } from './graph';
import { type Box, part, type Point, touches } from './room';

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
  getPosition(id: number): Point;
  moveNode(id: number, x: number, y: number): void;
  body: { edges: Record<number, { edgeType: { getPoint(share: number): Point } }> };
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
const FACE = 'system-ui, sans-serif';
const STATE_FONT = 14;
const ARROW_FONT = 12;
const LOOP_SIZE = 14;
const ruler = document.createElement('canvas').getContext('2d');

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
  private named = new Set<Arrow>();

  constructor(
    private readonly graph: Graph,
    private readonly container: HTMLElement,
    onSettled: () => void
  ) {
    this.large = graph.states.size > MANY_STATES;
    this.pairs = new Set(graph.arrows.map(arrow => `${arrow.from} ${arrow.to}`));
    // What is drawn last lies on top.
    const states = [...graph.states.values()].sort((one, other) => Number(isMarked(one)) - Number(isMarked(other)));
    // A few marked states among thousands must still be seen with the whole graph in view.
    const marked = states.filter(isMarked).length;
    this.markSize = Math.min(60, Math.max(this.large ? 24 : 13, 2.2 * Math.sqrt(states.length / marked)));
    this.nodes = new vis.DataSet(
      states.map(state => ({ ...this.node(state), x: state.x, y: state.y, title: graph.describe(state) }))
    );
    this.edges = new vis.DataSet(graph.arrows.map((arrow, id) => ({ ...this.edge(arrow, id), ...this.course(arrow) })));
    this.network = new vis.Network(container, { nodes: this.nodes, edges: this.edges }, this.options());
    this.network.on('stabilizationIterationsDone', () => {
      // From here a state stays where it is dragged, and the page uses no processor while idle.
      this.network.setOptions({ physics: false });
      this.partStates();
      this.fit();
      this.nameArrows();
      onSettled();
    });
    this.network.on('dragEnd', ({ nodes }) => nodes.length && this.nameArrows());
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
    this.nameArrows();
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

  /** A state's shape with the label that hangs below it. */
  private stateBox(state: State): Box {
    const { x, y } = this.network.getPosition(state.id);
    const width = Math.max(2 * this.markSize, textWidth(state.label, STATE_FONT));
    return { x, y: y + STATE_FONT, width, height: 2 * (this.markSize + STATE_FONT) };
  }

  private labelBox(arrow: Arrow, id: number): Box {
    const { x, y } = this.network.getPosition(arrow.from);
    const line = arrow.from === arrow.to ? undefined : this.network.body.edges[id]?.edgeType;
    const middle = line?.getPoint(0.5) ?? { x: x + 2.2 * LOOP_SIZE, y: y - 2.2 * LOOP_SIZE };
    return { ...middle, width: textWidth(shortName(arrow), ARROW_FONT), height: ARROW_FONT };
  }

  private partStates(): void {
    if (this.large) {
      return;
    }
    const boxes = [...this.graph.states.values()].map(state => ({ id: state.id, ...this.stateBox(state) }));
    part(boxes);
    boxes.forEach(({ id, x, y }) => this.network.moveNode(id, x, y - STATE_FONT));
  }

  /** In a small graph, labels the arrows that have room, those of the witness first. The rest have their tooltips. */
  private nameArrows(): void {
    const { arrows, states } = this.graph;
    if (arrows.length > MOST_LABELLED_ARROWS) {
      return;
    }
    const taken = [
      ...[...states.values()].map(state => ({ ...this.stateBox(state), state: state.id })),
      ...arrows.flatMap((arrow, id) => (this.isOnPath(arrow) ? [this.labelBox(arrow, id)] : []))
    ];
    this.named.clear();
    for (const [id, arrow] of [...arrows.entries()].reverse()) {
      const box = this.labelBox(arrow, id);
      // A loop's label sits just above its own state, clear of the name below.
      const others = taken.filter(each => !(arrow.from === arrow.to && 'state' in each && each.state === arrow.to));
      if (!others.some(other => touches(box, other))) {
        taken.push(box);
        this.named.add(arrow);
      }
    }
    this.edges.update(arrows.map((arrow, id) => this.edge(arrow, id)));
  }

  private isOnPath({ from, to }: Arrow): boolean {
    return this.path.has(to) && this.graph.states.get(to)?.parent === from;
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
      font: { color: this.colour('ink'), size: STATE_FONT, strokeWidth: 4, strokeColor: this.colour('paper') }
    };
  }

  private edge(arrow: Arrow, id: number): object {
    const onPath = this.isOnPath(arrow);
    const color = this.colour(onPath ? 'path' : arrow.witness ? 'witness' : 'arrow');
    const labelled = onPath || this.named.has(arrow);
    return {
      id,
      // vis-network cannot take a label away again, only blank it.
      label: labelled ? shortName(arrow) : ' ',
      color: { color, highlight: color, hover: color },
      width: (onPath ? 4 : arrow.witness ? 2.5 : 1.3) * (this.large && (onPath || arrow.witness) ? 2 : 1),
      font: { color: this.colour('muted'), size: ARROW_FONT, strokeWidth: 5, strokeColor: this.colour('paper') }
    };
  }

  private course({ from, to, inputs }: Arrow): object {
    const twoWay = from !== to && this.pairs.has(`${to} ${from}`);
    const smooth = twoWay && !this.large && { enabled: true, type: 'curvedCW', roundness: 0.15 };
    return { from, to, smooth, title: inputs.join('\n') };
  }

  private options(): object {
    const work = this.graph.states.size + this.graph.arrows.length / 4;
    const widths = this.large ? [] : [...this.graph.states.values()].map(({ label }) => textWidth(label, STATE_FONT));
    const springLength = Math.min(190, Math.max(130, ...widths));
    return {
      layout: { improvedLayout: false, randomSeed: 1 },
      nodes: { chosen: false, font: { face: FACE } },
      edges: {
        chosen: false,
        smooth: false,
        arrows: { to: { enabled: true, scaleFactor: 0.7 } },
        selfReference: { size: LOOP_SIZE },
        font: { face: FACE }
      },
      interaction: { tooltipDelay: 150, hideEdgesOnDrag: this.large, hideEdgesOnZoom: this.large },
      physics: {
        barnesHut: { gravitationalConstant: -4000, centralGravity: 0.05, springLength, damping: 0.4 },
        stabilization: { iterations: Math.ceil(Math.min(500, 70_000 / work)), updateInterval: 10, fit: false }
      }
    };
  }
}

function isMarked(state: State): boolean {
  return marksOf(state).some(mark => mark !== 'frontier');
}

function textWidth(text: string, size: number): number {
  return ruler ? Object.assign(ruler, { font: `${size}px ${FACE}` }).measureText(text).width : text.length * size;
}

function shortName({ inputs }: Arrow): string {
  const [first = ''] = inputs;
  const names = [...new Set(inputs.filter(input => input.includes('(')).map(input => input.split('(')[0]))].join(', ');
  const name = inputs.length === 1 && first.length <= 22 ? first.replace(/\(\)$/, '') : names;
  return name.length > 22 ? `${name.slice(0, 21)}…` : name;
}
