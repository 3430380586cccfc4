// A lasso's shape: a straight stem, then the loop as a ring; and why the loop is fair.

import type { Cursor } from './cursor';
import { button, clip, counted, h, icon, numeral, svg } from './dom';
import { arrowHead, type Point } from './graph/shapes';

const RADIUS = 52;
const STATION = 10;
const CHARACTER = 6.7;
const MIDDLE = RADIUS + 30;
const MOST_ON_STEM = 3;
const MOST_ON_RING = 7;
const MOST_NAMED_ON_RING = 6;

/** The rows after `from`, up to `to`: one step, or several where there is no room for each. */
type Stretch = [from: number, to: number];

export function lassoView(cursor: Cursor): HTMLElement {
  const entrance = cursor.loop - 1;
  const stepOf = (index: number) => cursor.rows[index]?.step ?? 0;
  const nameOf = ([from, to]: Stretch) =>
    to - from > 1 ? counted(stepOf(to) - stepOf(from), 'step') : clip(cursor.rows[to]?.move?.call || (cursor.rows[to]?.move?.input ?? ''), 18);
  const [links, stations] = [svg('g'), svg('g')];

  function link([from, to]: Stretch, classes: string, path: string, head: [Point, Point], label: SVGElement | null): void {
    const element = svg(
      'g',
      { class: `pn-arrow pn-walked ${classes}` },
      svg('path', { class: 'pn-curve', d: path, 'stroke-dasharray': to - from > 1 && to <= entrance ? '2 4' : 'none' }),
      arrowHead(...head),
      label
    );
    element.addEventListener('click', () => cursor.goTo(to));
    cursor.follow(() => element.classList.toggle('pn-current', !!cursor.row && from < cursor.index && cursor.index <= to));
    links.append(element);
  }

  function station([x, y]: Point, classes: string, ...indices: [number, ...number[]]): void {
    const number = String(stepOf(indices[0]));
    const width = Math.max(2 * STATION, number.length * CHARACTER + 6);
    const shape = svg('rect', { x: x - width / 2, y: y - STATION, width, height: 2 * STATION, rx: STATION });
    const element = svg('g', { class: `pn-station ${classes}` }, shape, svg('text', { x, y }, number));
    element.addEventListener('click', () => cursor.goTo(indices[0]));
    cursor.follow(() => element.classList.toggle('pn-current', !!cursor.row && indices.includes(cursor.index)));
    stations.append(element);
  }

  let x = STATION + 4;
  const stem = stemStretches(entrance);
  for (const stretch of stem) {
    const name = nameOf(stretch);
    const end = x + Math.max(96, name.length * CHARACTER + 44);
    const tip = end - STATION - 3;
    const label = svg('text', { x: (x + end) / 2, y: MIDDLE - 12 }, name);
    link(stretch, '', `M${x} ${MIDDLE}H${tip - 6}`, [[tip - 8, MIDDLE], [tip, MIDDLE]], label);
    station([x, MIDDLE], '', stretch[0]);
    x = end;
  }
  if (stem.length) {
    links.append(svg('text', { class: 'pn-caption', x: x / 2 - 8, y: MIDDLE + 24 }, `stem, ${counted(stepOf(entrance), 'step')}`));
  }

  const ring = ringStretches(entrance, cursor.last);
  const named = ring.length <= MOST_NAMED_ON_RING;
  const longest = named ? Math.max(...ring.map(stretch => nameOf(stretch).length)) * CHARACTER : 0;
  const centre = Math.max(x, ring.length > 2 ? longest + 10 : longest / 2 - RADIUS) + RADIUS;
  // Clockwise from the ring's left, where the stem joins it.
  const at = (turn: number, radius = RADIUS): Point => [
    centre - radius * Math.cos(2 * Math.PI * turn),
    MIDDLE - radius * Math.sin(2 * Math.PI * turn)
  ];
  const gap = (STATION + 3) / (2 * Math.PI * RADIUS);
  const shift = centre - RADIUS - x;
  ring.forEach((stretch, index) => {
    const [start, end] = [index / ring.length, (index + 1) / ring.length - gap];
    const [nameX, nameY] = at((index + 0.5) / ring.length, RADIUS + 13);
    const side = Math.abs(nameX - centre) < 1 ? '' : nameX < centre ? 'pn-before' : 'pn-after';
    const arc = `M${at(start).join(' ')}A${RADIUS} ${RADIUS} 0 ${ring.length === 1 ? 1 : 0} 1 ${at(end - 0.018).join(' ')}`;
    const label = named ? svg('text', { class: side, x: nameX, y: nameY }, nameOf(stretch)) : null;
    link(stretch, 'pn-loop', arc, [at(end - 0.025), at(end)], label);
    station(at(start), 'pn-loop', stretch[0], index ? stretch[0] : cursor.last);
  });
  // The stem moves up to the ring, which may have made room for a name on its left.
  for (const each of [...links.children, ...stations.children]) {
    if (!each.classList.contains('pn-loop')) each.setAttribute('transform', `translate(${shift})`);
  }
  links.append(
    svg('text', { class: 'pn-caption', x: centre, y: MIDDLE - 7 }, 'loop,'),
    svg('text', { class: 'pn-caption', x: centre, y: MIDDLE + 7 }, counted(stepOf(cursor.last) - stepOf(entrance), 'step'))
  );

  const width = centre + RADIUS + 20 + (ring.length === 2 ? 0 : longest);
  const frame = { width, viewBox: `0 0 ${width} ${2 * MIDDLE}`, role: 'img', 'aria-label': 'The stem and the loop' };
  return h('div', 'pn-lasso', svg('svg', { class: 'pn-ring', ...frame }, links, stations), fairnessView(cursor));
}

function stemStretches(entrance: number): Stretch[] {
  const count = Math.min(entrance, MOST_ON_STEM);
  return Array.from({ length: count }, (_, index) => [index && entrance - count + index, entrance - count + index + 1]);
}

function ringStretches(entrance: number, last: number): Stretch[] {
  const count = Math.min(last - entrance, MOST_ON_RING);
  const boundary = (index: number) => entrance + Math.floor(((last - entrance) * index) / count);
  return Array.from({ length: count }, (_, index) => [boundary(index), boundary(index + 1)]);
}

function fairnessView(cursor: Cursor): HTMLElement {
  const groups = (cursor.trace?.fairness ?? []).map(({ name, status, step }) => {
    const taken = status === 'taken';
    return button(
      'pn-group',
      () => cursor.goToStep(taken ? step : step - 1),
      icon(taken ? 'tick' : 'barred'),
      h('span', 'pn-mono', name),
      h('span', 'pn-quiet', `${taken ? 'taken at' : 'disabled at the start of'} step ${numeral(step)}`)
    );
  });
  return h(
    'div',
    'pn-fairness',
    h('div', 'pn-label', groups.length ? 'The loop is fair to' : 'Fairness'),
    groups.length ? h('div', 'pn-scroll', ...groups) : h('div', 'pn-quiet', 'None is assumed, so any loop counts.')
  );
}
