// A review's notes. Outside a project they live in the notebook's metadata, which outlasts outputs and kernels.

import { button, fill, h, known, prose, set } from '../dom';
import { type Item, keptNote, type Note, type Review } from './schema';

const DEEDS: Record<string, string> = { accept: 'recommends accepting', fix: 'recommends a fix', applied: 'tried a fix' };
const NO_ITEM = { kind: 'gone', status: 'gone', place: '', why: '', digest: '', cannotSign: '', cannotFix: '', hasTest: false };

const recommends = (note: Note) => ['accept', 'fix'].includes(note.kind);
const isSame = (a: Note, b: Note) => a.kind === b.kind && a.text === b.text && a.by === b.by;

function readable(kept: unknown[]) {
  return kept.flatMap(each => {
    try {
      return [keptNote(each)];
    } catch {
      return [];
    }
  });
}

/** `kept` with those of `more` that it lacks. What cannot be read is left as it is. */
export function union(kept: unknown[], more: unknown[]): unknown[] {
  const have = readable(kept);
  return [...kept, ...more.filter(each => readable([each]).some(a => !have.some(b => a.finding === b.finding && isSame(a, b))))];
}

/** The review's items with the notebook's notes too. */
export function itemsWith(review: Review, kept: unknown[]): Item[] {
  const items = review.items.map(item => ({ ...item, notes: [...item.notes] }));
  for (const note of readable(kept)) {
    if (note.module && !review.modules.includes(note.module)) continue;
    let item = items.find(each => each.id === note.finding);
    if (!item) items.push((item = { ...NO_ITEM, id: note.finding, title: note.title, module: note.module, entries: [], notes: [], signing: [] }));
    const old = item.notes.find(each => isSame(each, note));
    // A recommendation that is made again, after a change of mind or an edit, is its writer's last word.
    const last = item.notes.filter(each => recommends(each) && each.by === note.by).at(-1);
    if (old && (!recommends(note) || (old === last && old.digest === note.digest))) continue;
    item.notes = [...item.notes.filter(each => each !== old), note];
    if (['open', 'noted'].includes(item.status)) item.status = recommends(note) ? 'recommended' : 'noted';
  }
  return items;
}

export function notesView({ notes, digest }: Item): HTMLElement[] {
  return notes.map(note => {
    const deed = known(DEEDS, note.kind);
    const early = digest !== '' && note.digest !== '' && note.digest !== digest;
    const heading = [h('b', '', note.by || 'A reviewer'), deed ? ` ${deed}` : null, early && h('span', 'pn-quiet', ' · before an edit')];
    const words = note.kind === 'applied' ? prose(note.text) : [note.text];
    return h('li', `pn-review-note ${deed ? 'pn-review-deed' : ''}`, h('div', '', ...heading), note.text !== '' && h('div', 'pn-review-words', ...words));
  });
}

// Running the cell again makes a new form, which should not ask for the name again.
let lastName = '';

/** One form serves every item, so that the name is typed once. Each item keeps its own draft. */
export class NoteForm {
  readonly element = h('div', 'pn-review-form');
  readonly text = set(h('textarea', 'pn-typed'), { rows: 2, placeholder: 'Write a note', 'aria-label': 'Note' });
  readonly by = set(h('input', 'pn-typed pn-review-name'), { type: 'text', maxlength: 100, placeholder: 'Your name', 'aria-label': 'Your name' });
  private readonly drafts = new Map<string, string>();
  private readonly fixing: HTMLElement;
  private readonly accepting: HTMLElement;
  private id = '';
  private unfinished = 'note';

  constructor(reviewer: string, send: (kind: string) => void) {
    this.by.value = reviewer || lastName;
    this.by.addEventListener('input', () => (lastName = this.by.value));
    // A press that lacked the name is finished by Enter in the name's field.
    const write = (kind: string) => {
      this.unfinished = this.by.value.trim() ? 'note' : kind;
      send(kind);
    };
    this.fixing = button('pn-button', () => write('fix'), 'Recommend a fix');
    this.accepting = button('pn-button', () => write('accept'), 'Recommend accepting');
    fill(this.element, this.text, h('div', 'pn-fields', this.by, button('pn-button pn-primary', () => write('note'), 'Add note'), this.fixing, this.accepting));
    this.element.addEventListener('keydown', event => {
      const inName = event.target === this.by;
      const chord = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
      if (event.key !== 'Enter' || event.isComposing || !(inName || (chord && event.target === this.text))) return;
      // JupyterLab would run the cell, and the draft would go with the output.
      event.preventDefault();
      event.stopPropagation();
      write(inName ? this.unfinished : 'note');
    });
  }

  turnTo(item: Item): void {
    if (item.id !== this.id) {
      this.unfinished = 'note';
      this.drafts.set(this.id, this.text.value);
      this.text.value = this.drafts.get((this.id = item.id)) ?? '';
    }
    this.fixing.hidden = item.kind === 'gone';
    this.accepting.hidden = item.kind !== 'finding';
  }

  clear(id: string): void {
    this.drafts.delete(id);
    if (id === this.id) this.text.value = '';
  }
}
