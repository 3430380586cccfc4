// A sample of each mark that the drawing uses.

import { type Child, h, svg } from '../dom';
import { type Drawing, wordFor } from './drawing';
import { arrowHead, type Look, outline, startMark } from './shapes';

const LOOKS: [Look, string][] = [
  ['group', 'group: click to open'],
  ['terminal', 'terminal'],
  ['deadlocked', 'deadlocked'],
  ['violating', 'breaks an invariant'],
  ['outside', 'outside the instance']
];
const ARROWS: [string, string][] = [
  ['pn-walked', 'witness'],
  ['pn-walked pn-loop', 'its loop (square numbers)'],
  ['pn-walked pn-is-refused', 'refused'],
  ['pn-behind', 'other steps, named on a click']
];

function item(words: string, classes: string, ...shapes: SVGElement[]): HTMLElement {
  const sample = svg('svg', { viewBox: '-14 -10 28 20', width: 28, height: 20, 'aria-hidden': 'true' }, svg('g', { class: classes }, ...shapes));
  return h('span', 'pn-key', sample, words);
}

export function legendItems({ element, scene }: Drawing): Child[] {
  const drawn = (classes: string) => element.getElementsByClassName(classes).length > 0;
  return [
    drawn('pn-start-mark') && item('initial', '', startMark(11)),
    ...LOOKS.map(([look, words]) => drawn(`pn-node pn-is-${look}`) && item(wordFor(words, scene), `pn-sample pn-is-${look}`, ...outline(look, 22, 13))),
    ...ARROWS.map(
      ([classes, words]) =>
        drawn(`pn-arrow ${classes}`) &&
        item(words, `pn-sample-arrow ${classes}`, svg('path', { class: 'pn-curve', d: 'M-12 0H6' }), arrowHead([0, 0], [12, 0]))
    ),
    scene.key !== '' && h('span', 'pn-key', `label: ${scene.key}`)
  ];
}
