// Each mark of a state differs in outline as well as colour. The graph and its legend both draw from here.

import { svg } from '../dom';

export type Point = [x: number, y: number];
export type Look = 'plain' | 'terminal' | 'deadlocked' | 'violating' | 'outside' | 'group';

export function arrowHead([fromX, fromY]: Point, [x, y]: Point): SVGElement {
  const angle = (Math.atan2(y - fromY, x - fromX) * 180) / Math.PI;
  return svg('path', { class: 'pn-head', d: 'M0 0-8 3.6V-3.6Z', transform: `translate(${x} ${y})rotate(${angle})` });
}

/** Centred on the origin. */
export function outline(look: Look, width: number, height: number): SVGElement[] {
  const [x, y] = [width / 2, height / 2];
  const box = (inset: number, shift = 0) =>
    svg('rect', {
      class: 'pn-shape',
      x: inset - x + shift,
      y: inset - y - shift,
      width: Math.max(0, width - 2 * inset),
      height: Math.max(0, height - 2 * inset),
      rx: Math.max(1, Math.min(6, height / 4) - inset)
    });
  const bevelled = (dx: number, dy: number) => [
    svg('path', { class: 'pn-shape', d: `M${dx - x} ${-y}H${x - dx}L${x} ${dy - y}V${y - dy}L${x - dx} ${y}H${dx - x}L${-x} ${y - dy}V${dy - y}Z` })
  ];
  const corner = Math.min(8, height / 3.2);
  switch (look) {
    case 'terminal':
      return [box(0), box(Math.min(3, height / 5))];
    case 'deadlocked':
      return bevelled(corner, corner);
    case 'violating':
      return bevelled(corner + 1, y);
    case 'group':
      return [box(0, 3), box(0)];
    default:
      return [box(0)];
  }
}

/** Points at the initial state, whose left edge is at `x`. */
export function startMark(x: number): SVGElement {
  return svg(
    'g',
    { class: 'pn-start-mark' },
    svg('circle', { cx: x - 17, r: 3 }),
    svg('path', { class: 'pn-curve', d: `M${x - 17} 0h10` }),
    arrowHead([x - 9, 0], [x - 1, 0])
  );
}
