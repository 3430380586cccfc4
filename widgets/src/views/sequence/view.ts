// A witness of several instances as lifelines, with an arrow from the step that sends each message to the step that takes it.

import type { Cursor } from '../cursor';
import { type Child, counted, fill, h, numeral, onWidth, set, svg } from '../dom';
import { arrowHead } from '../graph/shapes';
import type { Trace } from '../schema';
import { type Band, Chart, type Look, PILL } from './chart';
import { birthMark, capsule, endMark, lifelineMark, linkMark, nameMark, pillMark } from './marks';
import { route } from './routes';

const HEAD = 50;
const GUTTER = 44;

export function sequenceView(cursor: Cursor, trace: Trace): HTMLElement | null {
  const chart = new Chart(cursor, trace);
  if (!chart.pills.length) return null;
  const pane = set(h('div', 'pn-chart pn-scroll'), { tabindex: 0, role: 'group', 'aria-label': 'Sequence diagram' });
  const legend = h('div', 'pn-legend');
  let marks: [element: Element, from: number, to: number][] = [];
  let lit: Element[] = [];

  /** `element` is current at row `to`, and under way from row `from`. */
  function mark<E extends Element>(element: E, to: number | null, from = to): E {
    const goal = to ?? from;
    if (goal !== null) {
      marks.push([element, from ?? goal, to ?? Infinity]);
      element.addEventListener('click', () => cursor.goTo(goal));
    }
    return element;
  }

  function strip({ index, top, bottom, loop }: Band, width: number, ...children: Child[]): SVGGElement {
    const classes = `pn-strip${loop ? ' pn-loop' : ''}${index === null ? ' pn-is-caption' : ''}`;
    const rule = index === null && svg('path', { d: `M0 ${top + 0.5}H${width}` });
    return mark(svg('g', { class: classes }, svg('rect', { y: top, width, height: bottom - top }), rule, ...children), index);
  }

  function numberOf(band: Band): Child[] {
    const { index, top, bottom, loop } = band;
    const step = cursor.rows[index ?? -1]?.step;
    return [
      (loop || index !== null) && svg('rect', { class: 'pn-edge', y: top, width: 3, height: bottom - top }),
      step !== undefined && svg('text', { class: 'pn-before', x: GUTTER - 8, y: Math.min(top + 7.5 + PILL / 2, (top + bottom) / 2) }, numeral(step))
    ];
  }

  function draw(): void {
    chart.spread(Math.max(0, pane.clientWidth - GUTTER));
    const { width, height, lanes, bands } = chart;
    marks = [];
    const births = chart.births.map(({ by, lane }) => {
      const line = svg('path', { class: 'pn-curve', d: `M${by.lane.x} ${by.y}H${lane.x}` });
      return mark(svg('g', { class: 'pn-link pn-is-spawn' }, line, birthMark(lane.x, by.y)), by.index);
    });
    const captions = bands.flatMap(({ caption, top, loop }) =>
      caption ? svg('text', { class: `pn-caption pn-after pn-heading-text${loop ? ' pn-loop' : ''}`, x: 2, y: top + 14 }, caption) : []
    );
    const body = svg(
      'svg',
      { width, height, role: 'img', 'aria-label': `${counted(lanes.length, 'lifeline')}; the table below lists the same steps` },
      ...bands.map(band => strip(band, width)),
      ...lanes.map(lane => lifelineMark(lane, height)),
      ...chart.links.map(link => mark(linkMark(link, route(link, chart.pills)), link.to.index, link.from.index)),
      ...births,
      ...chart.pills.map(pill => mark(pillMark(pill, cursor.loop > 0 && (pill.index ?? 0) >= cursor.loop), pill.index)),
      ...captions
    );
    const names = svg('svg', { class: 'pn-names', width, height: HEAD }, ...lanes.map(lane => nameMark(lane, HEAD)));
    const numbers = svg('svg', { class: 'pn-numbers', width: GUTTER, height }, ...bands.map(band => strip(band, GUTTER, ...numberOf(band))));
    fill(pane, h('div', 'pn-sheet', h('div', 'pn-corner'), names, numbers, body));
    fill(legend, ...legendItems(pane, trace.lifelines.length - lanes.length));
    update();
  }

  function update(): void {
    const index = cursor.row ? cursor.index : -1;
    for (const element of lit) element.classList.remove('pn-current', 'pn-under-way');
    const now = marks.filter(([, from, to]) => from <= index && index <= to);
    for (const [element, , to] of now) element.classList.add(to === index ? 'pn-current' : 'pn-under-way');
    lit = now.map(([element]) => element);

    const band = chart.bands.find(each => each.index === index);
    const pill = chart.pills.find(each => each.index === index);
    if (index === 0) pane.scrollTop = 0;
    if (band) {
      // At the end, what is still in transit comes into view too, as far as the step itself stays there.
      const bottom = index === cursor.last ? chart.height : band.bottom + 24;
      pane.scrollTop = Math.min(band.top - 28, Math.max(pane.scrollTop, bottom + HEAD - pane.clientHeight));
    }
    if (pill) {
      const [x, reach] = [pill.lane.x, pill.width / 2 + 30];
      pane.scrollLeft = Math.min(x - reach, Math.max(pane.scrollLeft, x + reach + GUTTER - pane.clientWidth));
    }
  }

  draw();
  cursor.follow(update);
  onWidth(pane, draw);
  return h('div', 'pn-sequence', pane, legend);
}

const EVENTS: [Look, string][] = [
  ['input', 'input'],
  ['timer', 'timer fires'],
  ['delivery', 'delivery'],
  ['gate', 'gate verdict']
];
const LINKS: [string, string][] = [
  ['pn-is-message', 'message'],
  ['pn-is-overtaken', 'overtaken'],
  ['pn-is-waiting', 'still in transit'],
  ['pn-is-cascade', 'cascade, within one step'],
  ['pn-is-timer', 'armed timer']
];

function legendItems(body: Element, idle: number): Child[] {
  const item = (classes: string, words: string, ...shapes: SVGElement[]) => {
    if (!body.getElementsByClassName(classes).length) return null;
    const sample = svg('g', { class: classes.replace(/^pn-(event|link)/, 'pn-sample-$1') }, ...shapes);
    return h('span', 'pn-key', svg('svg', { viewBox: '-14 -10 28 20', width: 28, height: 20, 'aria-hidden': 'true' }, sample), words);
  };
  const line = () => svg('path', { class: 'pn-curve', d: 'M-13 0H6' });
  return [
    ...EVENTS.map(([look, words]) => item(`pn-event pn-is-${look}`, words, ...capsule(look, 24, 15))),
    item('pn-event pn-has-failed', 'not accepted', ...capsule('delivery', 24, 15)),
    ...LINKS.map(([classes, words]) => item(`pn-link ${classes}`, words, line(), arrowHead([0, 0], [12, 0]))),
    item('pn-link pn-is-spawn', 'spawns', line(), birthMark(8, 0)),
    item('pn-lane pn-is-spawned', 'spawned on the way', svg('rect', { x: -11, y: -7, width: 22, height: 14, rx: 3 })),
    body.querySelector('.pn-end') && item('pn-lifeline', 'has ended', svg('path', { d: 'M0-8V4' }), endMark(0, 4)),
    idle > 0 && h('span', 'pn-key', `not drawn: ${counted(idle, 'instance')} with no part in this`)
  ];
}
