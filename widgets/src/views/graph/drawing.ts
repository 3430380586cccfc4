// One scene as SVG, with the cursor's witness laid over it.

import type { Cursor, Row } from '../cursor';
import { counted, numeral, set, svg } from '../dom';
import { pathTo } from '../inspector';
import { valueAt } from '../instances';
import type { Arrow, GraphNode, Scene, State } from '../schema';
import { canonical, valueText } from '../values';
import { arrowHead, type Look, outline, type Point, startMark } from './shapes';

const NODE_LINE = 15;
const LABEL_LINE = 13;
const LABEL_CHARACTER = 6.6;

export function lookOf(node: GraphNode, scene: Scene): Look {
  if (scene.foldedBy.length) return 'group';
  if (node.state === null) return 'outside';
  return node.deadlocked ? 'deadlocked' : node.violating ? 'violating' : node.terminal ? 'terminal' : 'plain';
}

export const wordFor = (mark: string, scene: Scene) => (scene.together && mark === 'deadlocked' ? 'stuck' : mark);

/** The mark comes from the left, or from above if only that side is free of arrows. */
function clearStartMark({ box: [x, y, width, height] }: GraphNode, scene: Scene): SVGElement {
  const ends = scene.arrows.flatMap(({ curve }) => [curve.slice(0, 2), curve.slice(-2)] as Point[]);
  const crowded = (atX: number, atY: number) => ends.some(end => Math.hypot(end[0] - atX, end[1] - atY) < 14);
  if (!crowded(x - width / 2, y) || crowded(x, y - height / 2)) return startMark(-width / 2);
  return svg('g', { transform: `translate(0 ${-height / 2}) rotate(90) scale(0.8)` }, startMark(0));
}

function nodeElement(node: GraphNode, scene: Scene): SVGGElement {
  const [x, y, width, height] = node.box;
  const look = lookOf(node, scene);
  const lines = node.label.map(line => ['', line]);
  if (look === 'group') {
    lines.push(['pn-caption', counted(node.count, scene.noun)]);
    for (const mark of ['terminal', 'deadlocked', 'violating'] as const) {
      if (node[mark]) lines.push([`pn-caption pn-tally pn-is-${mark}`, `${numeral(node[mark])} ${wordFor(mark, scene)}`]);
    }
  }
  return svg(
    'g',
    { class: `pn-node pn-is-${look}`, transform: `translate(${x} ${y})` },
    svg('rect', { class: 'pn-halo', x: -width / 2 - 4, y: -height / 2 - 4, width: width + 8, height: height + 8, rx: 9 }),
    node.initial && clearStartMark(node, scene),
    ...outline(look, width, height),
    ...lines.map(([classes = '', line = ''], row) => svg('text', { class: classes, y: (row - (lines.length - 1) / 2) * NODE_LINE }, line))
  );
}

/** `steps` are the numbers of the witness's steps along the arrow; its badge has room for the longest. */
export function arrowElement({ curve, label, at, refused }: Arrow, steps: number[]): SVGGElement {
  const element = svg('g', { class: refused ? 'pn-arrow pn-is-refused' : 'pn-arrow' });
  if (curve.length < 10) return element;
  const [end, tip] = [curve.slice(-4, -2) as Point, curve.slice(-2) as Point];
  const path = `M${curve.slice(0, 2).join(' ')}C${curve.slice(2, -2).join(' ')}`;
  element.append(svg('path', { class: 'pn-curve', d: path }), arrowHead(end, tip));
  // An arrow that was given no room is labelled at its middle, and only while it matters.
  element.classList.toggle('pn-behind', !at);
  const middle = (axis: number) => [1, 3, 3, 1].reduce((sum, weight, point) => sum + (weight * (curve[2 * point + axis] ?? 0)) / 8, 0);
  const [atX, atY] = at ? [at[0], at[1] - 3] : [middle(0), middle(1)];
  const badge = steps.length ? Math.max(15, String(steps.at(-1)).length * 6 + 7) : 0;
  const width = Math.max(0, ...label.map(line => line.length)) * LABEL_CHARACTER;
  const [x, top] = [atX + (badge && badge + 3) / 2, atY - ((label.length - 1) * LABEL_LINE) / 2];
  element.append(...label.map((line, row) => svg('text', { x, y: top + row * LABEL_LINE }, line)));
  if (badge) {
    const shape = svg('rect', { x: -badge / 2, y: -7.5, width: badge, height: 15, rx: 7.5 });
    const place = `translate(${x - width / 2 - 3 - badge / 2} ${atY})`;
    element.append(svg('g', { class: 'pn-step-badge', transform: place }, shape, svg('text', {}, String(steps[0]))));
  }
  return element;
}

export class Drawing {
  readonly element = svg('g');
  readonly nodes: Map<GraphNode, SVGGElement>;
  /** For each row of the witness, the node that holds its state, if one is drawn. */
  private readonly visited: (GraphNode | undefined)[];
  private readonly taken: (Arrow | undefined)[];
  private readonly arrows = new Map<Arrow, SVGGElement>();

  constructor(
    readonly scene: Scene,
    private readonly cursor: Cursor,
    click: (node: GraphNode) => void
  ) {
    const fields = Object.keys(scene.nodes[0]?.values ?? {});
    const keyOf = (state: State) => canonical(fields.map(field => valueAt(state, field)));
    const byKey = new Map(scene.nodes.map(node => [keyOf(node.values), node]));
    const counts = (result?: string) => result !== 'cut' || !scene.foldedBy.length;
    // A global state is not saved whole, and under symmetry its node is another state of its arrangement.
    const numbered = scene.together && !scene.foldedBy.length;
    const nodeOf = ({ state, number }: Row) => (numbered ? scene.nodes.find(node => node.state === number) : byKey.get(keyOf(state)));
    this.visited = cursor.rows.map(row => (counts(row.move?.result) ? nodeOf(row) : undefined));
    this.taken = cursor.rows.map(({ move, skipped }, index) => {
      const refused = move?.result !== 'accepted' && move?.result !== 'cut';
      return skipped ? undefined : this.between(this.visited[index - 1], this.visited[index], refused);
    });

    const walked = svg('g');
    for (const arrow of scene.arrows) {
      const indices = this.taken.flatMap((each, index) => (each === arrow ? [index] : []));
      const element = arrowElement(arrow, indices.map(index => cursor.rows[index]?.step ?? 0));
      element.classList.toggle('pn-walked', indices.length > 0);
      element.classList.toggle('pn-loop', cursor.loop > 0 && (indices.at(-1) ?? 0) >= cursor.loop);
      if (indices.length) element.addEventListener('click', () => cursor.goTo(this.after(indices)));
      this.arrows.set(arrow, element);
      (indices.length ? walked : this.element).append(element);
    }
    this.nodes = new Map(scene.nodes.map(node => [node, nodeElement(node, scene)]));
    for (const [node, element] of this.nodes) {
      element.classList.toggle('pn-walked', this.visited.includes(node));
      element.addEventListener('click', () => click(node));
      set(element, { role: 'button' });
    }
    this.element.append(walked, ...this.nodes.values());
  }

  /** The node under the cursor. */
  get current(): GraphNode | undefined {
    const { picked, index } = this.cursor;
    return picked ? picked.node : this.visited[index];
  }

  /** Moves the cursor to a node, and to a step of the witness that ends there if one does. */
  pick(node: GraphNode): void {
    const { cursor, scene } = this;
    const index = this.visited[cursor.index] === node ? cursor.index : this.visited.indexOf(node);
    cursor.pick({ scene, node, onWitness: index >= 0 }, index >= 0 ? index : cursor.index);
  }

  update(): void {
    const { cursor, scene, current } = this;
    const hops = cursor.picked && !cursor.picked.onWitness ? pathTo(scene, cursor.picked.node) : [];
    const way = hops.map(hop => scene.nodes.find(node => scene.hops[node.hop ?? -1] === hop));
    const path = new Set(way.map((node, index) => this.between(way[index - 1], node, false)));
    const taken = cursor.row && this.taken[cursor.index];
    for (const [node, element] of this.nodes) element.classList.toggle('pn-current', node === current);
    for (const [arrow, element] of this.arrows) {
      element.classList.toggle('pn-current', arrow === taken);
      element.classList.toggle('pn-on-path', path.has(arrow));
      element.classList.toggle('pn-leaving', cursor.picked !== null && scene.nodes[arrow.ends[0]] === current);
    }
    const badge = taken && this.arrows.get(taken)?.querySelector('.pn-step-badge text');
    if (badge) badge.textContent = String(cursor.row?.step);
  }

  /** Dims the nodes that lack any word of `query`, and returns the others. */
  search(query: string): GraphNode[] {
    const words = query.toLowerCase().replace(/\s*[:=]+\s*/g, '=').split(/\s+/).filter(Boolean);
    const found = this.scene.nodes.filter(node => {
      const marks = (['initial', 'terminal', 'deadlocked', 'violating'] as const).filter(mark => node[mark]).map(mark => wordFor(mark, this.scene));
      const values = Object.entries(node.values).map(([field, value]) => `${field}: ${valueText(value)}`);
      const text = ` ${[...values, ...node.label, ...marks, ...node.violates].join(' ')} `.toLowerCase().replaceAll(': ', '=');
      // A word starts a name or a value, so `locked` does not find Unlocked; and a number is whole.
      return words.every(word => new RegExp(`(?<![\\w])${word.replace(/[^\w]/g, '\\$&')}${/\d$/.test(word) ? '(?!\\d)' : ''}`).test(text));
    });
    for (const [node, element] of this.nodes) element.classList.toggle('pn-dimmed', !found.includes(node));
    return found;
  }

  private between(from: GraphNode | undefined, to: GraphNode | undefined, refused: boolean): Arrow | undefined {
    const { arrows, nodes } = this.scene;
    return from && to && arrows.find(each => nodes[each.ends[0]] === from && nodes[each.ends[1]] === to && each.refused === refused);
  }

  private after(indices: number[]): number {
    return indices.find(index => index > this.cursor.index) ?? indices[0] ?? 0;
  }
}
