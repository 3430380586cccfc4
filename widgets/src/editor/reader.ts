// Reads text that may be half typed, and says what part each token plays. polynb/editing/reading.py recovers alike.
import { advance, END, reach, read, scan, type Stack, startOf, starts, type Token } from './automaton';

export const MAGIC = /^\s*%%poly(?!\S)/;

export type Role =
  | 'keyword'
  | 'definition'
  | 'type'
  | 'constructor'
  | 'field'
  | 'name'
  | 'string'
  | 'number'
  | 'operator'
  | 'punctuation'
  | 'comment'
  | 'magic';

export interface Part {
  role: Role;
  text: string;
  start: number;
  end: number;
}

const LITERALS = new Map<string, Role>([
  ['STRING', 'string'],
  ['INT', 'number'],
  ['DECIMAL', 'number'],
  ['DURATION', 'number'],
  ['PRIMED', 'field'],
  ['DASHED', 'definition'],
  ['true', 'constructor'],
  ['false', 'constructor'],
  ['map', 'type'],
  ['Ref', 'type'],
  ['_PAYLOAD', 'punctuation']
]);
const NAMES_A_TYPE = new Set(['enum', 'type', 'claims', 'machine']);
const NAMES_A_MEMBER = new Set(['action', 'on', 'effect', 'decision', 'emit', 'decide', 'route', 'budget', 'source']);
// A cell may leave out the `module` line, or hold only a machine's members.
const ROOTS = [advance(advance(startOf('module'), 'module')!, 'NAME')!, startOf('members'), startOf('module')];
// After a mistake, reading resumes only where this many more tokens fit too.
const PROOF = 3;
const DEEPEST_RECOVERY = 200;

export class Reader {
  offset = 0;
  private readonly parts: Part[] = [];
  private stack = ROOTS[0]!;
  private lineStart: { stack: Stack; token: Token; parts: number } | undefined;
  private readonly declared = new Map<string, Role>([['none', 'constructor']]);

  constructor(private readonly text: string) {
    const magic = MAGIC.exec(text)?.[0];
    if (magic) {
      const end = text.indexOf('\n', magic.length);
      this.add('magic', magic.length - '%%poly'.length, end < 0 ? text.length : end);
    }
  }

  /** Reads one token, and says whether there was one. */
  step(): boolean {
    const token = scan(this.text, this.offset);
    const gap = this.text.slice(this.offset, token.start);
    const gapStart = this.offset;
    for (const comment of gap.matchAll(/\/\/.*/g)) {
      this.add('comment', gapStart + comment.index, gapStart + comment.index + comment[0].length);
    }
    if (token.kind === END) {
      this.offset = this.text.length;
      return false;
    }
    if (gap.includes('\n')) {
      this.lineStart = { stack: this.stack, token, parts: this.parts.length };
    }
    const after = read(this.stack, this.text, token) ?? this.recover(token);
    const taken = after?.token ?? token;
    this.stack = after ?? this.stack;
    this.add(this.roleOf(taken, after), taken.start, taken.end);
    return true;
  }

  /** Declarations come in any order, so a name's uses are known only at the end. */
  finish(): Part[] {
    return this.parts.map(part =>
      part.role === 'name' ? { ...part, role: this.declared.get(part.text) ?? 'name' } : part
    );
  }

  private add(role: Role, start: number, end: number): void {
    this.parts.push({ role, text: this.text.slice(start, end), start, end });
    this.offset = end;
  }

  private recover(token: Token): Stack | undefined {
    // An unfinished line swallows the start of the next, so that is the first place to try again.
    const line = this.lineStart;
    this.lineStart = undefined;
    if (line && line.token !== token) {
      const taken = this.parts.length - line.parts;
      const resumed = this.resume(line.stack, line.token, taken + 1);
      if (resumed) {
        this.parts.length = line.parts;
        return resumed;
      }
    }
    return this.resume(this.stack, token, PROOF);
  }

  /** Gives up unfinished forms, innermost first, until `token` fits. */
  private resume(stack: Stack, token: Token, proof: number): Stack | undefined {
    const places = [];
    let closed = false; // between braces that are both behind us
    for (let at: Stack | undefined = stack, depth = 0; at && depth < DEEPEST_RECOVERY; at = at.below, depth++) {
      const sign = at.token?.text;
      if (!closed && (sign === undefined || sign === '{' || sign === '}')) {
        places.push(at);
      }
      closed = sign === '}' || (closed && sign !== '{');
    }
    const needed = token.kind === '}' ? 0 : proof;
    for (const place of [...places, ...ROOTS]) {
      const after = read(place, this.text, token);
      if (after && reach(after, this.text, needed) === needed) {
        return after;
      }
    }
    return undefined;
  }

  private roleOf({ kind, text }: Token, stack: Stack | undefined): Role {
    if (kind === 'NAME') {
      return stack ? this.roleOfName(text, stack) : 'name';
    }
    return LITERALS.get(kind) ?? (/^\w/.test(kind) ? 'keyword' : /^[()[\]{},.:]$/.test(kind) ? 'punctuation' : 'operator');
  }

  private roleOfName(text: string, stack: Stack): Role {
    const before: string[] = [];
    for (let at = stack.below; at && before.length < 6; at = at.below) {
      before.push(at.token?.kind ?? '');
    }
    const [previous = ''] = before;
    const listed = before.slice(before.indexOf('{')).slice(0, 3).join(' ') === '{ NAME enum';
    const role = starts(stack, 'field') ? 'field' : listed || starts(stack, 'variant') ? 'constructor' : undefined;
    if (role) {
      this.declared.set(text, role);
      return role;
    }
    if (NAMES_A_TYPE.has(previous) || starts(stack, 'type')) {
      return 'type';
    }
    if (NAMES_A_MEMBER.has(previous) || starts(stack, 'invocation') || starts(stack, 'fair_one')) {
      return 'definition';
    }
    return previous === 'is' ? 'constructor' : 'name';
  }
}
