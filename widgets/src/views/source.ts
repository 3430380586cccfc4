// The program's text, with the handler of the cursor's step lit.

import type { Cursor } from './cursor';
import { type Child, fill, h, onWidth, set } from './dom';
import type { Source } from './schema';

// A comment, a string, or a word that may be a keyword: one that does not name a field.
const TOKENS = /(\/\/.*)|("(?:[^"\\]|\\.)*")|(?<![\w$'.-])([a-z]+)(?![\w$'-]|\s*:)/g;
const KEYWORDS = new Set(
  `module use enum type machine service state terminal action effect decision on require else reject if match let for in
   emit decide send spawn signal after cancel is implies with invariant never step property liveness eventually leads to
   under fair policy scope obligation rule when deny escalate warn allow`.split(/\s+/)
);

export function highlighted(text: string): Child[] {
  const pieces: Child[] = [];
  let done = 0;
  for (const { 0: token, 1: comment, 2: string, index } of text.matchAll(TOKENS)) {
    if (comment || string || KEYWORDS.has(token)) {
      pieces.push(text.slice(done, index), h('span', comment ? 'pn-comment' : string ? 'pn-string' : 'pn-keyword', token));
      done = index + token.length;
    }
  }
  return [...pieces, text.slice(done)];
}

export function numbered(line: number, ...code: Child[]): HTMLElement {
  return h('div', 'pn-line', h('span', 'pn-number', line ? String(line) : ''), h('span', 'pn-text', ...code));
}

export const sourceLine = (line: number, text: string) => numbered(line, ...highlighted(text));

/** `fault` is the line of `home` with the broken rule or property, which is shown where no handler ran. */
export function sourceView(sources: Source[], home: Source, cursor: Cursor, fault: number): HTMLElement {
  const pane = set(h('div', 'pn-scroll'), { tabindex: 0, role: 'group', 'aria-label': 'Source' });
  const name = h('div', 'pn-source-name');
  let shown: Source | undefined;
  let lines: { at: number; element: HTMLElement }[] = [];

  function show(source: Source): void {
    shown = source;
    name.textContent = source.name;
    lines = source.lines.map(([at, line, text], index) => {
      const element = sourceLine(line, text);
      element.classList.toggle('pn-after-gap', index > 0 && source.lines[index - 1]?.[0] !== at - 1);
      element.classList.toggle('pn-fault', source === home && at === fault);
      return { at, element };
    });
    fill(pane, ...lines.map(({ element }) => element));
  }

  const update = () => {
    const { row, picked } = cursor;
    const step = row ? row.move : picked?.scene.hops[picked.node.hop ?? -1];
    const source = (step?.file && sources.find(each => each.name === step.file)) || home;
    if (source !== shown) show(source);
    const handler = step?.handler;
    const [first, last] = handler ?? [0, 0];
    for (const { at, element } of lines) {
      element.classList.toggle('pn-lit', first <= at && at <= last);
      element.classList.toggle('pn-refusing', at === row?.move?.refusedAt);
    }
    const lit = lines.filter(({ at }) => (handler ? first <= at && at <= last : at === fault));
    const [top, bottom] = [lit[0]?.element, lit.at(-1)?.element];
    if (top && bottom) {
      const spare = pane.clientHeight - (bottom.offsetTop + bottom.offsetHeight - top.offsetTop);
      pane.scrollTop = top.offsetTop - Math.max(8, spare / 2);
    }
  };
  cursor.follow(update);
  onWidth(pane, update);
  return h('div', 'pn-source', name, pane);
}
