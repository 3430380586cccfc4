// The way that an arrow takes between two events: straight, unless a bend keeps it clear of the labels on its way.

import type { Point } from '../graph/shapes';
import { type Link, NOTE, NOTE_CHARACTER, type Pill, PILL } from './chart';

export interface Route {
  path: string;
  /** The arrow's head points from the first to the second. */
  head: [Point, Point];
}

const HEAD = 6;
const CLEARANCE = 4;
const SAMPLES = 96;
const MOST_OBSTACLES = 40;
// How far its middle is moved toward the corner that it would turn by going across and then down, or the reverse.
const BENDS = [0, 0.25, -0.25, 0.5, -0.5, 0.75, -0.75, 1, -1];

/** `pills` are all the chart's, from the top. */
export function route(link: Link, pills: Pill[]): Route {
  const { from, to } = link;
  const side = Math.sign(to.lane.x - from.lane.x);
  if (!side) return roundTrip(link);
  // Arrows leave below a label's middle and arrive above it, so that the two do not meet.
  let start: Point = [from.lane.x + side * (from.width / 2 - 2), from.y + 4];
  let tip: Point = [to.lane.x - side * (to.width / 2 + 1), to.y - 3];
  // Where two wide labels leave no room between them, it comes down onto the second.
  if ((tip[0] - start[0]) * side < 24) {
    if ((to.lane.x - start[0]) * side < 16) start = [from.lane.x + side * 12, from.y];
    tip = [to.lane.x - side * 8, to.y - PILL / 2 - 1.5];
  }
  const obstacles = to.order - from.order > MOST_OBSTACLES ? [] : pills.slice(from.order, to.order);
  const controlOf = (bend: number): Point => [(start[0] + tip[0] + bend * (tip[0] - start[0])) / 2, (start[1] + tip[1] - bend * (tip[1] - start[1])) / 2];
  let [control, fewest] = [controlOf(0), Infinity];
  for (const bend of BENDS) {
    const hits = collisions([start, controlOf(bend), tip], obstacles, from);
    if (hits < fewest) [control, fewest] = [controlOf(bend), hits];
    if (!hits) break;
  }
  const short = HEAD / Math.hypot(tip[0] - control[0], tip[1] - control[1]);
  const end = [tip[0] - (tip[0] - control[0]) * short, tip[1] - (tip[1] - control[1]) * short];
  return { path: `M${start.join(' ')}Q${control.join(' ')} ${end.join(' ')}`, head: [control, tip] };
}

function collisions([start, control, tip]: [Point, Point, Point], obstacles: Pill[], sender: Pill): number {
  let hits = 0;
  for (let sample = 1; sample < SAMPLES; sample++) {
    const t = sample / SAMPLES;
    const along = (axis: 0 | 1) => (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * control[axis] + t * t * tip[axis];
    const [x, y] = [along(0), along(1)];
    for (const pill of obstacles) {
      const [across, below] = [Math.abs(x - pill.lane.x) - CLEARANCE, y - pill.y];
      const note = pill.notes[Math.floor((below - PILL / 2 - 2) / NOTE)];
      const onCapsule = pill !== sender && Math.abs(below) < PILL / 2 + CLEARANCE && across < pill.width / 2;
      if (onCapsule || (note && across < (note[1].length * NOTE_CHARACTER) / 2 + CLEARANCE)) hits++;
    }
  }
  return hits;
}

/** What an instance sends itself goes round on the right, and its timers on the left. */
function roundTrip({ kind, from, to }: Link): Route {
  const out = kind === 'timer' ? -1 : 1;
  const widest = Math.max(from.width, to.width, ...from.notes.map(([, words]) => words.length * NOTE_CHARACTER - 12));
  const [x, top, bottom] = [from.lane.x, from.y + 4, to.y - 3];
  const [far, turn] = [x + out * (widest / 2 + 22), out * 10];
  const tip: Point = [x + out * (to.width / 2 + 1), bottom];
  const down = `H${far - turn}q${turn} 0 ${turn} 10V${bottom - 10}q0 10 ${-turn} 10`;
  return { path: `M${x + out * (from.width / 2 - 2)} ${top}${down}H${tip[0] + out * HEAD}`, head: [[far, bottom], tip] };
}
