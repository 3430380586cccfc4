// The one place that all views of a witness agree on. A view joins by calling `follow`, and moves it by `goTo` or `pick`.

import { clamp } from './dom';
import { type GraphNode, lookUp, type Move, type Refusal, type Scene, type State, type Trace } from './schema';
import { changed } from './values';

/** A step with the state that it leads to. The first row is the initial state, and has no move. */
export interface Row {
  step: number;
  move: Move | null;
  state: State;
  before: State;
  skipped: number;
  /** Of a global state, its number in the search. */
  number: number | null;
  refusals: Refusal[] | null;
}

export interface Picked {
  scene: Scene;
  node: GraphNode;
  /** Whether the cursor's row is in this node. */
  onWitness: boolean;
}

function rowsOf(trace: Trace): Row[] {
  const refusals = lookUp(trace.refusals, trace.whyNot);
  let last: Row = { step: 0, move: null, state: trace.initial, before: trace.initial, skipped: 0, number: 0, refusals };
  const rows = [last];
  for (const { move, set, skipped, whyNot, state: number } of trace.steps) {
    const state = set.reduce((so, [path, part]) => changed(so, path, part), last.state);
    last = {
      step: last.step + skipped + 1,
      move: trace.moves[move] ?? null,
      state,
      // After a gap the state before is not known, so nothing is marked as this step's change.
      before: skipped ? state : last.state,
      skipped,
      number,
      refusals: lookUp(trace.refusals, whyNot)
    };
    rows.push(last);
  }
  return rows;
}

export class Cursor {
  readonly rows: Row[];
  /** The row of the loop's first step, or -1. */
  readonly loop: number;
  index: number;
  picked: Picked | null = null;
  private readonly followers: (() => void)[] = [];

  constructor(readonly trace: Trace | null) {
    this.rows = trace ? rowsOf(trace) : [];
    this.loop = this.rows.findIndex(row => row.step > 0 && row.step === trace?.cycle);
    // It opens on the fault, or where the loop begins.
    this.index = this.loop > 0 ? this.loop : this.last;
  }

  get last(): number {
    return this.rows.length - 1;
  }

  /** None while a state off the witness is picked. */
  get row(): Row | undefined {
    return this.picked && !this.picked.onWitness ? undefined : this.rows[this.index];
  }

  follow(follower: () => void): void {
    this.followers.push(follower);
    follower();
  }

  goTo(index: number): void {
    this.index = clamp(index, 0, this.last);
    this.pick(null);
  }

  goToStep(step: number): void {
    this.goTo(this.rows.findIndex(row => row.step >= step));
  }

  /** Past a lasso's last step comes its loop's first. */
  forward(): void {
    this.goTo(this.index === this.last && this.loop > 0 ? this.loop : this.index + 1);
  }

  pick(picked: Picked | null, index = this.index): void {
    this.picked = picked;
    this.index = index;
    for (const follower of this.followers) follower();
  }
}
