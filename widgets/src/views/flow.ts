// Sources, decisions, effects and gates. A finding's path is marked, and is followed by its witness's cursor.

import type { Cursor } from './cursor';
import { fill, h, known, onKeys, prose, set, svg } from './dom';
import { arrowElement } from './graph/drawing';
import type { Flow, FlowPath, Place } from './schema';

const LINE = 14;
const SMALLEST = 0.72; // a wider picture scrolls
const KINDS: Record<string, string> = { source: 'pn-is-source', decision: 'pn-is-decision', gate: 'pn-is-gate', outside: 'pn-is-beyond' };

/** Each kind has a shape of its own, about the origin. */
function outline(kind: string, width: number, height: number): SVGElement {
  const [x, y] = [width / 2, height / 2];
  const shapes: Record<string, string> = {
    source: `M${-x} ${5 - y}a${x} 5 0 0 1 ${width} 0V${y - 5}a${x} 5 0 0 1 ${-width} 0ZM${x} ${5 - y}a${x} 5 0 0 1 ${-width} 0`,
    decision: `M${-x} 0l10 ${-y}H${x - 10}l10 ${y}l-10 ${y}H${10 - x}Z`,
    gate: `M${-x} ${-y}H${x}V${y}H${-x}ZM${4 - x} ${-y}V${y}M${x - 4} ${-y}V${y}`,
    message: `M${-x} ${-y}H${x - 8}l8 8V${y}H${-x}Z`
  };
  const d = known(shapes, kind);
  const rx = kind === 'outside' ? y : kind === 'field' ? 0 : 7;
  return d ? svg('path', { class: 'pn-shape', d }) : svg('rect', { class: 'pn-shape', x: -x, y: -y, width, height, rx });
}

function placeElement({ box: [x, y, width, height], kind, name, lines }: Place, step: number | undefined): SVGGElement {
  const texts = [...(kind === 'outside' ? [] : [['pn-caption', kind]]), ['', name], ...lines.map(line => ['pn-caption pn-told', line])];
  const top = (kind === 'source' ? 4 : 0) - ((texts.length - 1) * LINE) / 2;
  return svg(
    'g',
    { class: `pn-place-node ${known(KINDS, kind) ?? ''}`, transform: `translate(${x} ${y})`, role: 'button', tabindex: -1 },
    svg('rect', { class: 'pn-halo', x: -width / 2 - 4, y: -height / 2 - 4, width: width + 8, height: height + 8, rx: 9 }),
    outline(kind, width, height),
    ...texts.map(([classes = '', line = ''], row) => svg('text', { class: classes, y: top + row * LINE }, line)),
    step !== undefined &&
      svg(
        'g',
        { class: 'pn-step-badge', transform: `translate(${2 - width / 2} ${-height / 2})` },
        svg('rect', { x: -9, y: -7.5, width: 18, height: 15, rx: 7.5 }),
        svg('text', {}, String(step))
      )
  );
}

export function flowView(flow: Flow, path: FlowPath | null, cursor: Cursor | null): HTMLElement {
  const [placeSteps, arrowSteps] = [new Map(path?.places), new Map(path?.arrows)];
  const places = flow.places.map((place, index) => placeElement(place, ['gate', 'outside', 'source'].includes(place.kind) ? undefined : placeSteps.get(index)));
  const arrows = flow.arrows.map((arrow, index) => arrowElement({ ...arrow, refused: arrow.refused && !arrowSteps.has(index) }, []));
  const details = set(h('div', 'pn-flow-details'), { 'aria-live': 'polite' });
  let chosen = 0;

  function describe(index: number): void {
    chosen = index;
    places.forEach((element, at) => set(element, { tabindex: at === index ? 0 : -1, 'aria-pressed': at === index }));
    const place = flow.places[index];
    if (place) fill(details, h('b', 'pn-mono', place.name), ...place.details.map(line => h('span', '', ...prose(line))));
  }
  function open(index: number): void {
    describe(index);
    const step = placeSteps.get(index);
    if (step !== undefined) cursor?.goToStep(step);
  }
  const by = (count: number) => () => {
    describe((chosen + count + places.length) % places.length);
    places[chosen]?.focus();
  };
  const mark = (now: number) => {
    for (const [elements, steps] of [[places, placeSteps], [arrows, arrowSteps]] as const) {
      for (const [index, step] of steps) {
        elements[index]?.classList.add('pn-leak');
        elements[index]?.classList.toggle('pn-ahead', step > now);
        elements[index]?.classList.toggle('pn-now', step === now);
      }
    }
  };

  const [width, height] = flow.size ?? [0, 0];
  const picture = svg('svg', { viewBox: `0 0 ${width} ${height}`, role: 'group', 'aria-label': 'Flow' }, ...arrows, ...places);
  Object.assign(picture.style, { maxWidth: `${width}px`, minWidth: `${Math.round(width * SMALLEST)}px` });
  places.forEach((element, index) => element.addEventListener('click', () => open(index)));
  onKeys(picture, { ArrowRight: by(1), ArrowDown: by(1), ArrowLeft: by(-1), ArrowUp: by(-1), Enter: () => open(chosen), ' ': () => open(chosen) });
  describe(path?.end ?? Math.max(0, flow.places.findIndex(place => place.kind === 'decision')));
  if (cursor) cursor.follow(() => mark(cursor.row?.step ?? 0));
  else mark(Infinity);

  const key = [
    path && `thick: the path of ${path.title}, with its steps`,
    flow.arrows.some(arrow => arrow.label.length) && 'an arrow has the highest class that can take it',
    flow.arrows.some(arrow => arrow.refused) && 'dashed: nothing tainted goes this way'
  ];
  return h(
    'div',
    'pn-flow',
    h('div', 'pn-bar', h('span', 'pn-flow-caption', flow.caption), h('span', 'pn-legend', key.filter(Boolean).join(' · '))),
    places.length > 0 ? h('div', 'pn-scroll', picture) : h('div', 'pn-block', flow.text.join('\n')),
    places.length > 0 && details
  );
}
