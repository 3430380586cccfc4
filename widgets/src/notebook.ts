// What a view may do to the notebook around it: edit `%%poly` cells, and keep a review's notes in its metadata.
// An output may come from anyone, so nothing here relies on it: only poly is edited, and only poly is run.

import { type Cell, CodeCell } from '@jupyterlab/cells';
import { NotebookActions, NotebookPanel } from '@jupyterlab/notebook';
import type { Widget } from '@lumino/widgets';
import type { Notebook } from './views/kernel';
import { type Hunk, isObject } from './views/schema';

// Stricter than the editor's test: IPython reads such a cell as poly, whatever lies below this line.
const MAGIC = /^(?:[ \t]*\n)*%%poly(?:[ \t].*)?\n/;
const STALE = 'PL0201 STALE_FIX: a cell of this module has changed since the check, so nothing was edited. Run it again for a new fix.';
const KEY = 'polynb';

const sourceOf = (cell: Cell) => cell.model.sharedModel.getSource();
const isPoly = (cell: Cell) => cell instanceof CodeCell && !cell.isDisposed && MAGIC.test(sourceOf(cell));

function above<T>(widget: Widget | null, kind: new (...parts: never[]) => T): T | null {
  return !widget || widget instanceof kind ? widget : above(widget.parent, kind);
}

/** Null for an output that is shown elsewhere, as in a console. */
export function notebookAround(output: Widget, trusted: boolean): Notebook | null {
  const [panel, own] = [above(output, NotebookPanel), above(output, CodeCell)];
  const model = panel?.model;
  if (!panel || !own || !model) return null;
  const ours = () => objectOr(model.getMetadata(KEY));
  return {
    edit: (stamps, hunks) => edit(panel, own, trusted, stamps, hunks),
    notes: () => {
      const { notes } = objectOr(ours().review);
      return Array.isArray(notes) ? (notes as unknown[]) : [];
    },
    keepNotes: notes => model.setMetadata(KEY, { ...ours(), review: { ...objectOr(ours().review), version: 1, notes } })
  };
}

const objectOr = (given: unknown) => (isObject(given) ? given : {});

async function edit(panel: NotebookPanel, own: Cell, trusted: boolean, stamps: number[], hunks: Hunk[]): Promise<string> {
  const notebook = panel.content;
  const all = [...notebook.widgets];
  // Of two cells with the same text, the one that ran last is likeliest the nearest above.
  const at = all.indexOf(own);
  const nearestFirst = [...all.slice(0, at + 1).reverse(), ...all.slice(at + 1)].filter(isPoly);
  const cells = stamps.map(stamp => nearestFirst.find(cell => crc32(sourceOf(cell)) === stamp) ?? refuse(STALE));
  const changes = hunks.map(hunk => changeOf(cells[hunk.cell ?? -1] ?? refuse(STALE), hunk)).sort((a, b) => b.from - a.from);
  const edited = all.filter(cell => changes.some(change => change.cell === cell));
  const [first] = edited;
  const overlap = changes.some((a, index) => changes.slice(index + 1).some(b => a.cell === b.cell && (b.to > a.from || b.from === a.from)));
  if (!first || overlap) refuse(STALE);
  if (edited.some(cell => cell.model.getMetadata('editable') === false)) refuse('That cell is locked, so nothing was edited.');

  for (const cell of edited) {
    const { sharedModel } = cell.model;
    // One step of undo, apart from whatever was typed just before.
    (sharedModel as { undoManager?: { stopCapturing(): void } }).undoManager?.stopCapturing();
    sharedModel.transact(() => {
      for (const change of changes) if (change.cell === cell) sharedModel.updateSource(change.from, change.to, change.text);
    });
  }
  if (!trusted) return 'The cell is edited. This notebook is not trusted, so run the cell yourself to check it.';
  // Run in a fresh kernel, the cell would only lose its saved output to "Cell magic not found".
  if (!(await knowsPoly(panel))) return 'The cell is edited. No kernel has loaded polynb, so run the notebook to check it.';
  // A busy kernel answers late, and by then the user may be typing elsewhere.
  const stayed = own.node.contains(document.activeElement);

  // A module's first cell starts it afresh, so the `--into` cells below an edited one run again too.
  const again = all.slice(all.indexOf(first)).filter(cell => cells.includes(cell) || cell === own);
  if (!again.includes(own)) again.push(own);
  void NotebookActions.runCells(notebook, again.filter(isPoly), panel.sessionContext);
  if (!isPoly(own)) return 'The module’s cell is edited, and run again. Run this cell to see what is left.';
  // This output is about to go, and the focus with it. In the editor, Ctrl+Z undoes the fix.
  if (stayed) {
    notebook.activeCellIndex = notebook.widgets.indexOf(first);
    notebook.mode = 'edit';
    const from = Math.min(...changes.filter(change => change.cell === first).map(change => change.from));
    const position = first.editor?.getPositionAt(Math.min(from, sourceOf(first).length));
    if (position) first.editor?.setCursorPosition(position);
  }
  return 'The cell is edited.';
}

async function knowsPoly({ sessionContext }: NotebookPanel): Promise<boolean> {
  // The expression fails, quietly, where there is no such magic.
  const question = { code: '', silent: true, user_expressions: { magic: "get_ipython().magics_manager.magics['cell']['poly'] and 1" } };
  const reply = await sessionContext.session?.kernel?.requestExecute(question).done.catch(() => null);
  return reply?.content.status === 'ok' && objectOr(reply.content.user_expressions.magic).status === 'ok';
}

function changeOf(cell: Cell, { line, removed, added }: Hunk) {
  const source = sourceOf(cell);
  const lines = source.split('\n');
  const magic = MAGIC.exec(source)?.[0].length ?? Infinity;
  const fits = line >= 1 && line <= lines.length + 1 && removed.every((text, at) => lines[line - 1 + at]?.replace(/\r$/, '') === text);
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  if (!fits || start < magic || added.some(text => /[\r\n]/.test(text))) refuse(STALE);
  const end = lines.slice(line - 1, line - 1 + removed.length).reduce((sum, text) => sum + text.length + 1, start);
  const text = added.map(each => `${each}\n`).join('');
  // The last line has no end of its own.
  if (start > source.length) return { cell, from: source.length, to: source.length, text: `\n${text}`.slice(0, -1) };
  return end > source.length ? { cell, from: start, to: source.length, text: text.slice(0, -1) } : { cell, from: start, to: end, text };
}

function refuse(words: string): never {
  throw new Error(words);
}

/** As Python's `zlib.crc32`. The browser's own digests are missing from a page that is served over plain HTTP. */
function crc32(text: string): number {
  let sum = -1;
  for (const byte of new TextEncoder().encode(text)) {
    sum ^= byte;
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0);
  }
  return ~sum >>> 0;
}
