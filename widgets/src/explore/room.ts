// Keeps labels off one another. The physics knows a state only as a point, and an arrow's label not at all.

export interface Point {
  x: number;
  y: number;
}

/** A rectangle about its centre. */
export interface Box extends Point {
  width: number;
  height: number;
}

const GAP = 4;
const MOST_ROUNDS = 100;

function overlap(one: Box, other: Box): Point {
  return {
    x: (one.width + other.width) / 2 + GAP - Math.abs(one.x - other.x),
    y: (one.height + other.height) / 2 + GAP - Math.abs(one.y - other.y)
  };
}

export function touches(one: Box, other: Box): boolean {
  const { x, y } = overlap(one, other);
  return x > 0 && y > 0;
}

/** Moves the boxes, each pair by its shortest way out, until none touches another. */
export function part(boxes: Box[]): void {
  for (let round = 0, moved = true; moved && round < MOST_ROUNDS; round++) {
    moved = false;
    for (const [at, one] of boxes.entries()) {
      for (const other of boxes.slice(at + 1).filter(each => touches(one, each))) {
        const depth = overlap(one, other);
        const axis = depth.x < depth.y ? 'x' : 'y';
        const shift = (depth[axis] / 2 + GAP) * (one[axis] < other[axis] ? 1 : -1);
        one[axis] -= shift;
        other[axis] += shift;
        moved = true;
      }
    }
  }
}
