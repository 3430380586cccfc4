// The graph that network_page.py writes into the page.

export interface State {
  id: number;
  label: string;
  x: number;
  y: number;
  values: string[];
  parent: number | null;
  via: string;
  terminal?: true;
  deadlocked?: true;
  violates?: string[];
  leadsOn?: true;
}

export interface Arrow {
  from: number;
  to: number;
  inputs: string[];
  witness?: true;
}

export type Mark = 'deadlocked' | 'violating' | 'terminal' | 'initial' | 'frontier' | 'plain';

export const MARK_NAMES: Record<Mark, string> = {
  initial: 'initial',
  plain: 'state',
  terminal: 'terminal',
  deadlocked: 'deadlock',
  violating: 'breaks an invariant',
  frontier: 'leads to states not shown'
};

/** Every mark of a state. The first gives it its shape. */
export function marksOf(state: State): Mark[] {
  const marks = [
    state.deadlocked && 'deadlocked',
    state.violates && 'violating',
    state.terminal && 'terminal',
    state.parent === null && 'initial',
    state.leadsOn && 'frontier'
  ] as const;
  return marks.filter(mark => typeof mark === 'string');
}

export class Graph {
  readonly fields: string[];
  readonly states: Map<number, State>;
  readonly arrows: Arrow[];

  constructor(json: string) {
    const { fields, nodes, edges } = JSON.parse(json) as { fields: string[]; nodes: State[]; edges: Arrow[] };
    this.fields = fields;
    this.states = new Map(nodes.map(node => [node.id, node]));
    // What is drawn last lies on top.
    this.arrows = edges.sort((one, other) => Number(one.witness ?? false) - Number(other.witness ?? false));
  }

  /** From the initial state to `state`, both included. */
  pathTo(state: State): State[] {
    const path = [];
    for (let at: State | undefined = state; at; at = at.parent === null ? undefined : this.states.get(at.parent)) {
      path.push(at);
    }
    return path.reverse();
  }

  describe(state: State): string {
    const values = this.fields.map((field, at) => `${field} = ${state.values[at]}`);
    return [...values, ...marksOf(state).map(mark => markText(state, mark))].join('\n');
  }

  /** The states that hold every word of `query`. `field=value` must match a whole value. */
  search(query: string): State[] {
    const words = query.toLowerCase().replace(/\s*=+\s*/g, '=').split(/\s+/).filter(Boolean);
    const fields = this.fields.map(field => field.toLowerCase());
    const holds = (state: State, word: string) => {
      const [field = '', value] = word.split(/=(.*)/);
      return value !== undefined && fields.includes(field)
        ? state.values[fields.indexOf(field)]?.toLowerCase().replace(/\s/g, '') === value
        : this.describe(state).toLowerCase().includes(word);
    };
    return words.length ? [...this.states.values()].filter(state => words.every(word => holds(state, word))) : [];
  }
}

export function markText(state: State, mark: Mark): string {
  return mark === 'violating' ? `breaks ${state.violates?.join(', ')}` : MARK_NAMES[mark];
}
