// The state graph with its controls. A picture comes from the saved view if it is there, and else from the kernel.

import type { Cursor, Picked } from '../cursor';
import { button, type Child, fill, h, icon, iconButton, numeral, onKeys, set } from '../dom';
import { failureText, type Kernel } from '../kernel';
import { type GraphNode, type Machine, readScene, type Request, requestFor, type Scene } from '../schema';
import { Drawing } from './drawing';
import { legendItems } from './legend';
import { Viewport } from './viewport';

const ZOOM = 1.3;
const KEYS = 'Arrow keys move between states, Enter opens one, plus and minus zoom, and 0 fits.';

export class GraphPanel {
  readonly element: HTMLElement;
  private drawing!: Drawing;
  private readonly history: Scene[] = [];
  private readonly home: Request;
  private latest: Request | null = null;
  private found: GraphNode[] = [];
  private readonly viewport = new Viewport(() => this.drawing.current ?? this.drawing.scene.nodes[0]);
  private readonly caption = h('span', 'pn-graph-caption');
  private readonly folds = set(h('div', 'pn-chips'), { role: 'group', 'aria-label': 'Fold by' });
  private readonly legend = h('div', 'pn-legend');
  private readonly notice = set(h('div', 'pn-notice'), { role: 'status' });
  private readonly absence = h('span', 'pn-quiet');
  private readonly matches = set(h('span', 'pn-quiet'), { role: 'status' });
  private readonly query = set(h('input', 'pn-search'), { type: 'search', placeholder: 'Find a state', 'aria-label': 'Find a state' });
  private readonly back = button('pn-button', () => this.goBack(), icon('previous'), 'Back');

  /** `first` is shown at once, and gives way to `wanted` where that can be had. */
  constructor(
    private readonly machine: Machine,
    first: Scene,
    wanted: Request | null,
    private readonly cursor: Cursor,
    private readonly kernel: Kernel
  ) {
    const { viewport } = this;
    const tools = h(
      'div',
      'pn-tools',
      iconButton('minus', 'Zoom out', () => viewport.zoom(1 / ZOOM)),
      iconButton('plus', 'Zoom in', () => viewport.zoom(ZOOM)),
      iconButton('fit', 'Fit the graph', () => viewport.fit())
    );
    this.element = h(
      'div',
      'pn-graph',
      h('div', 'pn-bar', this.back, this.caption, this.absence, h('div', 'pn-finder', this.matches, this.query, tools)),
      set(viewport.element, { tabindex: 0, role: 'application', 'aria-label': `State graph. ${KEYS}` }),
      this.notice,
      h('div', 'pn-bar pn-under', this.legend, this.folds)
    );
    this.listen();
    this.home = wanted ?? first.request;
    this.buildFolds();
    this.show(this.saved(this.home) ?? first);
    cursor.follow(() => {
      this.drawing.update();
      viewport.reveal(this.drawing.current);
      const away = cursor.row && !this.drawing.current && !this.drawing.scene.foldedBy.length;
      this.absence.textContent = away ? `Step ${numeral(cursor.row?.step ?? 0)} is not in this picture.` : '';
    });
    kernel.follow(() => {
      this.element.classList.toggle('pn-live', kernel.ask !== null);
      this.notice.textContent = '';
      if (!this.saved(this.home) && !this.history.length) void this.open(this.home, false);
    });
  }

  /** The button that goes with a picked node. */
  actionFor({ scene, node }: Picked): Child {
    const request = this.inside(scene, node);
    const words = scene.foldedBy.length ? 'Open' : 'Show its neighbours';
    return request && button('pn-button', () => void this.open(request), words);
  }

  private inside(scene: Scene, node: GraphNode): Request | null {
    if (node.state === null) return null;
    if (scene.foldedBy.length) return requestFor({ within: [...scene.request.within, ...scene.foldedBy], member: node.state });
    return scene.nodes.length < this.machine.states ? requestFor({ around: node.state }) : null;
  }

  private saved(request: Request): Scene | undefined {
    return this.machine.scenes.find(scene => JSON.stringify(scene.request) === JSON.stringify(request));
  }

  private async open(request: Request, remember = true): Promise<void> {
    this.latest = request;
    let scene = this.saved(request);
    if (!scene && this.kernel.ask) {
      this.notice.textContent = 'Asking the kernel…';
      try {
        scene = readScene(await this.kernel.ask({ machine: this.machine.name, scene: request }));
        this.machine.scenes.push(scene);
      } catch (failure) {
        if (this.latest === request) this.notice.textContent = failureText(failure);
        return;
      }
    }
    if (this.latest !== request) return;
    if (!scene) {
      this.notice.textContent = `${remember ? 'That picture' : "This witness's own picture"} is not saved. ${this.kernel.remedy}`;
      return;
    }
    if (remember) this.history.push(this.drawing.scene);
    this.show(scene);
  }

  private goBack(): void {
    this.latest = null;
    const scene = this.history.pop();
    if (scene) this.show(scene);
  }

  private show(scene: Scene): void {
    const { cursor, viewport } = this;
    // What has the focus may be about to go, and the next key would then reach the notebook.
    const focused = document.activeElement;
    this.drawing = new Drawing(scene, cursor, node => this.choose(node));
    this.caption.textContent = scene.caption;
    this.notice.textContent = '';
    this.back.hidden = this.history.length === 0;
    fill(this.legend, ...legendItems(this.drawing));
    for (const chip of this.folds.querySelectorAll('button')) {
      set(chip, { 'aria-pressed': scene.foldedBy.includes(chip.textContent ?? '') });
    }
    cursor.pick(null);
    viewport.show(this.drawing.element, scene.size);
    this.search();
    if (focused && (!focused.isConnected || (focused === this.back && this.back.hidden))) viewport.element.focus({ preventScroll: true });
  }

  private choose(node: GraphNode): void {
    this.drawing.pick(node);
    if (this.drawing.scene.foldedBy.length) this.enter();
  }

  private enter(): void {
    const { current, scene } = this.drawing;
    const request = current && this.inside(scene, current);
    if (request) void this.open(request);
  }

  private buildFolds(): void {
    const { fields } = this.machine;
    const toggle = (field: string) => {
      const { foldedBy, request } = this.drawing.scene;
      const by = fields.filter(each => foldedBy.includes(each) !== (each === field));
      const { within, member } = request;
      const unfolded = within.length ? requestFor({ within, member }) : (this.cursor.trace?.graph ?? requestFor({}));
      void this.open(by.length ? requestFor({ by, within, member }) : unfolded);
    };
    if (fields.length < 2) return;
    fill(this.folds, h('span', 'pn-quiet', 'Fold by'), ...fields.map(field => button('pn-chip', () => toggle(field), field)));
  }

  private search(): void {
    this.found = this.drawing.search(this.query.value);
    this.matches.textContent = this.query.value.trim() && `${numeral(this.found.length)} ${this.found.length === 1 ? 'match' : 'matches'} among those drawn`;
    if (this.query.value.trim()) this.viewport.reveal(this.found[0]);
  }

  /** Picks the nearest node in a direction, preferring one straight ahead. */
  private walk(dx: number, dy: number): void {
    const { current, scene } = this.drawing;
    const distance = ({ box: [x, y] }: GraphNode) => {
      if (!current) return 0;
      const [right, down] = [x - current.box[0], y - current.box[1]];
      const ahead = right * dx + down * dy;
      return ahead > 0 ? ahead + 2 * Math.abs(right * dy + down * dx) : Infinity;
    };
    const [next] = scene.nodes.filter(node => distance(node) < Infinity).sort((a, b) => distance(a) - distance(b));
    if (next) this.drawing.pick(next);
  }

  private listen(): void {
    const { viewport, query } = this;
    query.addEventListener('input', () => this.search());
    query.addEventListener('keydown', ({ key }) => {
      const next = this.found[(this.found.findIndex(node => node === this.cursor.picked?.node) + 1) % this.found.length];
      if (key === 'Enter' && next) this.drawing.pick(next);
    });
    onKeys(viewport.element, {
      ArrowLeft: () => this.walk(-1, 0),
      ArrowRight: () => this.walk(1, 0),
      ArrowUp: () => this.walk(0, -1),
      ArrowDown: () => this.walk(0, 1),
      Enter: () => this.enter(),
      Backspace: () => this.goBack(),
      '+': () => viewport.zoom(ZOOM),
      '=': () => viewport.zoom(ZOOM),
      '-': () => viewport.zoom(1 / ZOOM),
      '0': () => viewport.fit()
    });
  }
}
