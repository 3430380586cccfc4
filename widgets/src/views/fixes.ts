// A typed fix: its diff, the value that it needs, and the button that applies it.

import { type Child, fill, h, icon, known, prose, set } from './dom';
import { failureText, type Kernel } from './kernel';
import type { Fix, Hunk } from './schema';
import { highlighted } from './source';

const HOLE = '\ufffc';
const UNITS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const PATIENCE_MS = 400;
const UNSEEN = /(?!\t)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Gives words for the reader, or fails with them. */
export type Apply = (fix: Fix, value: string) => Promise<string>;

const filled = (hunk: Hunk, value: string): Hunk => ({ ...hunk, added: hunk.added.map(line => line.split(HOLE).join(value)) });

/** A fix of a module that was typed in cells is applied to them. Any other needs `otherwise`. */
export function fixesView(fixes: Fix[], kernel: Kernel, otherwise: Apply | null = null): HTMLElement | null {
  const toCells: Apply = async (fix, value) => {
    if (!kernel.notebook) throw new Error('This output is in no notebook, so make the change by hand.');
    return kernel.notebook.edit(fix.cells, fix.hunks.map(hunk => (fix.needs ? filled(hunk, value) : hunk)));
  };
  const applying = (fix: Fix) => (fix.cells.length ? (kernel.inPage ? null : toCells) : otherwise);
  return fixes.length ? h('div', 'pn-fixes', ...fixes.map(fix => fixView(fix, applying(fix)))) : null;
}

function fixView(fix: Fix, apply: Apply | null): HTMLElement {
  const diff = h('div', 'pn-diff');
  const said = set(h('div', 'pn-said'), { role: 'status' });
  const field = apply && fix.needs !== '' ? valueField(fix) : null;
  const value = () => field?.value.trim() ?? '';
  const draw = () => fill(diff, ...diffLines(fix, field && !objection(fix, value()) ? value() : null));
  field?.addEventListener('input', () => {
    fill(said);
    draw();
  });
  draw();

  const press = set(h('button', 'pn-button pn-primary', icon('tick'), 'Apply'), { 'aria-label': `Apply: ${fix.title}` });
  const form = h(
    'form',
    'pn-fix-head',
    h('span', 'pn-fix-title', h('b', '', 'Fix '), ...prose(fix.title)),
    field && h('label', 'pn-field', fix.needs, field),
    apply ? press : h('span', 'pn-quiet', ...prose(fix.remark))
  );
  // The second half of a double click would be refused as stale, and say that nothing was edited.
  press.addEventListener('click', event => event.detail > 1 && event.preventDefault());
  let busy = false;
  form.addEventListener('submit', event => {
    event.preventDefault();
    if (!apply || busy) return;
    const unfit = objection(fix, value());
    if (unfit) {
      field?.focus();
      return say(said, unfit, true);
    }
    busy = true;
    void sayOutcome(said, apply(fix, value())).then(() => (busy = false));
  });
  return h('div', 'pn-fix', form, fix.hunks.length > 0 && diff, said);
}

/** Why `value` will not do, if it will not. */
function objection({ needs, window }: Fix, value: string): string | null {
  if (needs !== 'window') return needs && !value ? 'Choose the class first.' : null;
  const [, amount, unit = ''] = /^([1-9]\d*)([a-z]+)$/.exec(value) ?? [];
  const length = Number(amount) * (known(UNITS, unit) ?? NaN);
  const [least, most] = window ?? [1, Infinity];
  return least <= length && length <= most ? null : `Say how long the target keeps a key: from \`${duration(least)}\` to \`${duration(most)}\`.`;
}

function duration(ms: number): string {
  const [unit, length] = Object.entries(UNITS).find(([, each]) => ms % each === 0) ?? ['ms', 1];
  return `${ms / length}${unit}`;
}

/** Says how `work` ended, and meanwhile why it takes long: a kernel answers only between cells. */
export async function sayOutcome(place: HTMLElement, work: Promise<string>): Promise<void> {
  const slow = setTimeout(() => say(place, 'Waiting for the kernel…', false), PATIENCE_MS);
  await work.then(words => say(place, words, false), failure => say(place, failureText(failure), true));
  clearTimeout(slow);
}

export function say(place: HTMLElement, words: string, failed: boolean): void {
  place.classList.toggle('pn-failed', failed);
  fill(place, ...prose(words));
}

/** It starts empty: neither a window nor a class is ever guessed. */
function valueField({ needs, choices }: Fix): HTMLInputElement | HTMLSelectElement {
  if (needs === 'window') return set(h('input', 'pn-typed pn-typed-short'), { type: 'text', placeholder: 'e.g. 24h', spellcheck: false });
  return h('select', 'pn-typed', new Option('choose', ''), ...choices.map(choice => new Option(choice, choice)));
}

/** `text` in three parts, of which `other` has the first and the last. */
function differing(text: string, other: string): [string, string, string] {
  const [own, others] = [[...text], [...other]];
  const most = Math.min(own.length, others.length);
  let [start, end] = [0, 0];
  while (start < most && own[start] === others[start]) start++;
  while (start + end < most && own.at(-1 - end) === others.at(-1 - end)) end++;
  return [own.slice(0, start).join(''), own.slice(start, own.length - end).join(''), own.slice(own.length - end).join('')];
}

function diffLines(fix: Fix, value: string | null): Child[] {
  const code = (text: string) => highlighted(text.replace(UNSEEN, char => `\\u{${char.codePointAt(0)?.toString(16)}}`));
  const row = (classes: string, number: number | null, sign: string, ...text: Child[]) =>
    h('div', `pn-line ${classes}`, h('span', 'pn-number', String(number ?? '')), h('span', 'pn-sign', sign), h('span', 'pn-text', ...text));
  const withValue = (text: string) =>
    (fix.needs ? text.split(HOLE) : [text]).flatMap((part, at) => [at > 0 && h('span', 'pn-hole', ...code(value ?? `<${fix.needs}>`)), ...code(part)]);
  return fix.hunks.flatMap(({ place, line, above, removed, added, below, cell }, index) => {
    // Where each line has a partner, what differs between them is marked.
    const paired = !fix.needs && removed.length === added.length;
    const against = (text: string, other = '') => {
      const [start, middle, end] = differing(text, other);
      return [...code(start), middle !== '' && h('span', 'pn-differs', ...code(middle)), ...code(end)];
    };
    const last = fix.hunks[index - 1];
    const adjoins = last && last.line + last.removed.length + last.below.length === line - above.length;
    return [
      last?.place !== place || last.cell !== cell ? h('div', 'pn-diff-place', place) : !adjoins && h('div', 'pn-diff-gap'),
      ...above.map((text, at) => row('pn-kept', line - above.length + at, '', ...code(text))),
      ...removed.map((text, at) => row('pn-removed', line + at, '−', ...(paired ? against(text, added[at]) : code(text)))),
      ...added.map((text, at) => row('pn-added', null, '+', ...(paired ? against(text, removed[at]) : withValue(text)))),
      ...below.map((text, at) => row('pn-kept', line + removed.length + at, '', ...code(text)))
    ];
  });
}
