// The compiler's own LALR tables, and its way of telling a keyword from a name: see polynb/syntax/automaton.py.
import tables from '../../../polynb/syntax/tables.json';

type Moves = Partial<Record<string, number>>;
type State = [shifts: Moves, reductions: Moves, fallback: number | null, gotos: Moves];

export interface Token {
  kind: string;
  text: string;
  start: number;
  end: number;
}

/** A linked list, so trying a token changes nothing. An entry keeps its token until a rule takes it in. */
export interface Stack {
  state: State;
  below?: Stack;
  token?: Token;
}

export const END = '$END';
const STATES = tables.states as unknown as State[];
const PRODUCTIONS = tables.productions as unknown as [rule: string, length: number][];
const KEYWORDS = new Set(tables.keywords);
const EXPRESSION_KEYWORDS = new Set(['true', 'false', 'forall', 'exists']);
const HORIZON = 24;

const GAP = String.raw`(?:\s|//.*(?!.))*`;
const NAME = String.raw`[\p{L}_$][\p{L}\p{N}_$]*`;
const TOKEN = new RegExp(
  `${GAP}(?:${[
    `(?<PRIMED>${NAME}')`,
    `(?<NAME>${NAME})`,
    String.raw`(?<DURATION>\d+(?:ms|[smhd])(?![\p{L}\p{N}_$]))`,
    String.raw`(?<DECIMAL>\d+\.\d+)`,
    String.raw`(?<INT>\d+)`,
    String.raw`(?<STRING>"(?:[^"\\\n]|\\.)*"?)`,
    String.raw`(?<SIGN>\.\.|->|<-|=>|[=!<>]=|&&|\|\||\S)`
  ].join('|')})?`,
  'uy'
);
const DASHED = new RegExp(String.raw`${NAME}(?:-[\p{L}\p{N}_$]+)*`, 'uy');

export function scan(text: string, offset: number): Token {
  TOKEN.lastIndex = offset;
  const [kind, found] = Object.entries(TOKEN.exec(text)?.groups ?? {}).find(([, each]) => each) ?? [END, ''];
  const end = TOKEN.lastIndex;
  return { kind: kind === 'SIGN' ? found : kind, text: found, start: end - found.length, end };
}

export function startOf(rule: keyof typeof tables.starts): Stack {
  return { state: STATES[tables.starts[rule]]! };
}

/** The stack after a token of `kind`, if one can stand here. */
export function advance(stack: Stack, kind: string, token?: Token): Stack | undefined {
  for (;;) {
    const [shifts, reductions, fallback] = stack.state;
    const shifted = shifts[kind];
    if (shifted !== undefined) {
      return { state: STATES[shifted]!, below: stack, token };
    }
    const production = PRODUCTIONS[reductions[kind] ?? fallback ?? -1];
    if (!production) {
      return undefined;
    }
    for (let count = production[1]; count > 0; count--) {
      stack = stack.below!;
    }
    stack = { state: STATES[stack.state[3][production[0]]!]!, below: stack };
  }
}

/** Whether the token on top of `stack` can be the start of `rule`. */
export function starts(stack: Stack, rule: string): boolean {
  return stack.below?.state[3][rule] !== undefined;
}

/** The stack after `token`, read as a keyword or as a name, whichever the text after it bears out. */
export function read(stack: Stack, text: string, token: Token): Stack | undefined {
  const [keyword, name] = readings(stack, text, token);
  return name && reach(name, text, HORIZON) > reach(keyword!, text, HORIZON) ? name : keyword;
}

/** How many more tokens fit after the one on top of `stack`, up to `most`. The text may end anywhere. */
export function reach(stack: Stack, text: string, most: number): number {
  let branches = [stack];
  for (let count = 0; count < most; count++) {
    const next = branches.map(branch => scan(text, branch.token!.end));
    if (next.some(token => token.kind === END)) {
      return most;
    }
    branches = branches.flatMap((branch, at) => readings(branch, text, next[at]!)).slice(0, 4);
    if (!branches.length) {
      return count;
    }
  }
  return most;
}

function readings(stack: Stack, text: string, token: Token): Stack[] {
  let options = [token];
  if (token.kind === 'NAME' && stack.state[0].DASHED !== undefined) {
    DASHED.lastIndex = token.start;
    const whole = DASHED.exec(text)?.[0] ?? token.text;
    options = [{ kind: 'DASHED', text: whole, start: token.start, end: token.start + whole.length }];
  } else if (token.kind === 'NAME' && KEYWORDS.has(token.text)) {
    const certain = EXPRESSION_KEYWORDS.has(token.text) && advance(stack, '!') && scan(text, token.end).kind !== ':';
    options = [{ ...token, kind: token.text }, ...(certain ? [] : [token])];
  } else if (token.kind === '{' && advance(stack, '_PAYLOAD')) {
    const first = scan(text, token.end);
    options = first.kind === 'NAME' && scan(text, first.end).kind === ':' ? [{ ...token, kind: '_PAYLOAD' }] : options;
  } else if (token.kind === '>=' && !advance(stack, '>=')) {
    options = [{ kind: '>', text: '>', start: token.start, end: token.start + 1 }];
  }
  return options.flatMap(option => advance(stack, option.kind, option) ?? []);
}
