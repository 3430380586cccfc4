// The marks of a sequence diagram. The diagram and its legend both draw from here.

import { clip, svg } from '../dom';
import { arrowHead } from '../graph/shapes';
import { CHARACTER, type Lane, type Link, LONGEST_NAME, type Look, NOTE, NOTE_CHARACTER, type Pill, PILL } from './chart';
import type { Route } from './routes';

// Each is drawn about the origin, in a square of ten.
const SIGNS: Partial<Record<Look, string>> = {
  input: 'M-4.5 0H4M.5-3.5 4 0 .5 3.5',
  timer: 'M0-4.7a4.7 4.7 0 1 0 .01 0M0-2.4V.2L2 1.4',
  gate: 'M0-5 5 0 0 5-5 0Z'
};

/** Centred on the origin. */
export function capsule(look: Look, width: number, height: number): SVGElement[] {
  const [sign, round] = [SIGNS[look], look === 'delivery' || look === 'waiting'];
  return [
    svg('rect', { class: 'pn-capsule', x: -width / 2, y: -height / 2, width, height, rx: round ? height / 2 : 4 }),
    ...(sign ? [svg('path', { class: 'pn-sign', d: sign, transform: `translate(${Math.min(0, 13 - width / 2)})` })] : [])
  ];
}

export function pillMark({ lane, y, width, look, text, whole, notes, failed }: Pill, looping: boolean): SVGGElement {
  const lines = notes.flatMap(([kind, words], row) => {
    const [middle, wide] = [PILL / 2 + 9 + row * NOTE, words.length * NOTE_CHARACTER + 8];
    const backing = svg('rect', { class: `pn-note-backing pn-is-${kind}`, x: -wide / 2, y: middle - 7, width: wide, height: 14, rx: 3 });
    return [backing, svg('text', { class: `pn-note pn-is-${kind}`, y: middle }, words)];
  });
  return svg(
    'g',
    { class: `pn-event pn-is-${look}${failed ? ' pn-has-failed' : ''}${looping ? ' pn-in-loop' : ''}`, transform: `translate(${lane.x} ${y})` },
    svg('title', {}, whole),
    ...lines,
    ...capsule(look, width, PILL),
    svg('text', { class: 'pn-call', x: SIGNS[look] ? 7 : 0 }, text)
  );
}

export function linkMark({ kind, overtaken }: Link, { path, head }: Route): SVGGElement {
  const classes = `pn-link pn-is-${kind}${overtaken ? ' pn-is-overtaken' : ''}`;
  return svg('g', { class: classes }, svg('path', { class: 'pn-target', d: path }), svg('path', { class: 'pn-curve', d: path }), arrowHead(...head));
}

export const endMark = (x: number, y: number) => svg('path', { class: 'pn-end', d: `M${x - 9} ${y}h18` });
export const birthMark = (x: number, y: number) => svg('circle', { class: 'pn-birth', cx: x, cy: y, r: 4 });

export function lifelineMark({ x, from, to }: Lane, height: number): SVGGElement {
  // An instance that has ended is still offered inputs and messages, so its place stays marked.
  const afterwards = to === null ? [] : [svg('path', { class: 'pn-afterwards', d: `M${x} ${to}V${height}` }), endMark(x, to)];
  return svg('g', { class: 'pn-lifeline' }, svg('path', { d: `M${x} ${from ?? 0}V${to ?? height}` }), ...afterwards);
}

export function nameMark({ x, line, from }: Lane, height: number): SVGGElement {
  const [address, machine] = [clip(line.address, LONGEST_NAME), clip(line.machine, LONGEST_NAME)];
  const width = Math.max(address.length, machine.length) * CHARACTER + 16;
  return svg(
    'g',
    { class: from === null ? 'pn-lane' : 'pn-lane pn-is-spawned', transform: `translate(${x})` },
    svg('title', {}, line.address),
    from === null && svg('path', { d: `M0 40V${height}` }),
    svg('rect', { x: -width / 2, y: 8, width, height: 36, rx: 6 }),
    svg('text', { class: 'pn-address', y: machine ? 20 : 26 }, address),
    svg('text', { class: 'pn-caption', y: 34 }, machine)
  );
}
