// Pans and zooms a drawing. The wheel zooms only with Ctrl, so that the notebook still scrolls.

import { clamp, fill, h, onWidth, set, svg } from '../dom';
import type { GraphNode } from '../schema';

const HEIGHTS = [110, 480] as const;
// Below this, labels cannot be read, so a large graph opens on the cursor and not whole.
const LEAST_LEGIBLE = 0.6;
const DRAG_PIXELS = 4;

export class Viewport {
  private readonly layer = svg('g');
  private readonly canvas = svg('svg', { height: HEIGHTS[0] }, this.layer);
  readonly element = h('div', 'pn-canvas', this.canvas);
  private size = { width: 1, height: 1 };
  private height: number = HEIGHTS[0];
  private view = { x: 0, y: 0, scale: 1 };

  /** `focus` gives the node to keep in sight. */
  constructor(private readonly focus: () => GraphNode | undefined) {
    onWidth(this.element, () => this.reset());
    this.element.addEventListener('pointerdown', event => this.drag(event));
    const zoom = (event: WheelEvent) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const frame = this.element.getBoundingClientRect();
      this.zoom(Math.exp(-clamp(event.deltaY, -30, 30) / 120), event.clientX - frame.left, event.clientY - frame.top);
    };
    this.element.addEventListener('wheel', zoom, { passive: false });
  }

  show(content: SVGElement, [width, height]: [number, number]): void {
    this.size = { width: Math.max(1, width), height: Math.max(1, height) };
    fill(this.layer, content);
    this.reset();
  }

  fit(): void {
    this.centre(this.fitting(this.height));
  }

  zoom(factor: number, x = this.width / 2, y = this.height / 2): void {
    const { view } = this;
    const scale = clamp(view.scale * factor, Math.min(0.3, this.fitting(this.height)), 3);
    const ratio = scale / view.scale;
    this.move(x - (x - view.x) * ratio, y - (y - view.y) * ratio, scale);
  }

  /** Pans only if `node` is not wholly in sight. */
  reveal(node: GraphNode | undefined): void {
    if (!node || !this.element.clientWidth) return;
    const { x, y, scale } = this.view;
    const along = (offset: number, middle: number, extent: number, frame: number, whole: number) => {
      const seen = Math.abs(offset + middle * scale - frame / 2) + (extent * scale) / 2 <= frame / 2;
      const spare = frame - whole * scale;
      return seen ? offset : spare > 0 ? spare / 2 : clamp(frame / 2 - middle * scale, spare, 0);
    };
    const [middleX, middleY, width, height] = node.box;
    this.move(along(x, middleX, width, this.width, this.size.width), along(y, middleY, height, this.height, this.size.height), scale);
  }

  private get width(): number {
    return this.element.clientWidth || 800;
  }

  private fitting(height: number): number {
    return Math.min(1, this.width / this.size.width, height / this.size.height);
  }

  private reset(): void {
    const whole = this.fitting(HEIGHTS[1]);
    const scale = whole < LEAST_LEGIBLE ? 0.8 : whole;
    this.height = Math.round(clamp(this.size.height * scale, ...HEIGHTS));
    set(this.canvas, { height: this.height });
    this.centre(scale);
    this.reveal(this.focus());
  }

  private centre(scale: number): void {
    this.move((this.width - this.size.width * scale) / 2, (this.height - this.size.height * scale) / 2, scale);
  }

  private move(x: number, y: number, scale: number): void {
    this.view = { x, y, scale };
    set(this.layer, { transform: `translate(${x} ${y})scale(${scale})` });
    const clipped = Math.min(x, y, this.width - x - this.size.width * scale, this.height - y - this.size.height * scale) < -14;
    this.element.classList.toggle('pn-clipped', clipped);
  }

  private drag(down: PointerEvent): void {
    if (down.button !== 0) return;
    const { x, y, scale } = this.view;
    const ended = new AbortController();
    const follow = (event: PointerEvent) => {
      const [dx, dy] = [event.clientX - down.clientX, event.clientY - down.clientY];
      // Capturing sends the closing click to the frame, so a drag that began on a node does not pick it.
      if (Math.hypot(dx, dy) > DRAG_PIXELS) this.element.setPointerCapture(down.pointerId);
      if (this.element.hasPointerCapture(down.pointerId)) this.move(x + dx, y + dy, scale);
    };
    window.addEventListener('pointermove', follow, { signal: ended.signal });
    for (const name of ['pointerup', 'pointercancel']) window.addEventListener(name, () => ended.abort(), { signal: ended.signal });
  }
}
