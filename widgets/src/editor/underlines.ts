// Underlines what the cell's last run found. They come from its outputs' metadata: see polynb/notebook/underlines.py.
import { type ChangeSet, type Extension, StateEffect, StateField, type Text } from '@codemirror/state';
import { Decoration, EditorView, hoverTooltip, type Tooltip, tooltips, ViewPlugin } from '@codemirror/view';
import type { ICodeCellModel } from '@jupyterlab/cells';

const KEY = 'polynb-underlines';
const SEVERITIES = ['error', 'finding', 'note', 'warning'];

interface Underline {
  from: number;
  to: number;
  severity: string;
  title: string;
  message: string;
  hint: string;
}

/** `text` is the line without the blanks at its ends, and its marks count UTF-16 units in that. */
interface MarkedLine {
  line: number;
  text: string;
  marks: Underline[];
}

const replace = StateEffect.define<Underline[]>();

export function underlines(cell: ICodeCellModel): Extension {
  const field = StateField.define<Underline[]>({
    create: state => saved(cell, state.doc),
    update: (marks, { effects, docChanged, changes }) =>
      effects.find(effect => effect.is(replace))?.value ?? (docChanged ? follow(marks, changes) : marks),
    provide: self => EditorView.outerDecorations.from(self, marks => Decoration.set(marks.map(decorate), true))
  });
  const listener = ViewPlugin.define(view => {
    let alive = true;
    // Outputs can change in the middle of an editor's update, which must not start another.
    const refresh = () =>
      queueMicrotask(() => alive && view.dispatch({ effects: replace.of(saved(cell, view.state.doc)) }));
    const { changed } = cell.outputs;
    changed.connect(refresh);
    return {
      destroy: () => {
        alive = false;
        changed.disconnect(refresh);
      }
    };
  });
  const hover = hoverTooltip((view, at) => explain(view.state.field(field), at), {
    hideOnChange: true,
    hoverTime: 150
  });
  // A cell clips whatever overflows it.
  return [field, listener, hover, tooltips({ parent: document.body, position: 'fixed' })];
}

function saved(cell: ICodeCellModel, doc: Text): Underline[] {
  const outputs = Array.from({ length: cell.outputs.length }, (_, at) => cell.outputs.get(at));
  const lines = outputs.flatMap(output => output.metadata[KEY] as unknown).filter(isMarkedLine);
  return lines.flatMap(({ line, text, marks }) => {
    const start = locate(doc, line, text);
    return start === undefined
      ? []
      : marks
          .filter(mark => mark && mark.from >= 0 && mark.from < mark.to && mark.to <= text.length)
          .map(mark => ({ ...mark, from: start + mark.from, to: start + mark.to }));
  });
}

/** A notebook is a file that anyone may have written. */
function isMarkedLine(value: unknown): value is MarkedLine {
  const { line, text, marks } = (value ?? {}) as Partial<MarkedLine>;
  return Number.isInteger(line) && typeof text === 'string' && Array.isArray(marks);
}

/** Where `text` starts: on its old line, or else on the only line that now reads so. */
function locate(doc: Text, line: number, text: string): number | undefined {
  const startOn = (number: number) => {
    const { from, text: now } = doc.line(number);
    return now.trim() === text.trim() && now.includes(text) ? [from + now.indexOf(text)] : [];
  };
  const unmoved = line >= 1 && line <= doc.lines ? startOn(line) : [];
  const starts = unmoved.length ? unmoved : Array.from({ length: doc.lines }, (_, at) => startOn(at + 1)).flat();
  return starts.length === 1 ? starts[0] : undefined;
}

function follow(marks: Underline[], changes: ChangeSet): Underline[] {
  const spoils = ({ from, to }: Underline) => {
    let spoiled = false;
    changes.iterChanges((start, end, _from, _to, inserted) => {
      const added = inserted.toString();
      const lengthens = (start === to && /^[\p{L}\p{N}_$]/u.test(added)) || (end === from && /[\p{L}\p{N}_$]$/u.test(added));
      spoiled ||= (start < to && end > from) || lengthens;
    });
    return spoiled;
  };
  return marks
    .filter(mark => !spoils(mark))
    .map(mark => ({ ...mark, from: changes.mapPos(mark.from, 1), to: changes.mapPos(mark.to, -1) }));
}

const classOf = ({ severity }: Underline) => `polynb-at-${SEVERITIES.includes(severity) ? severity : 'note'}`;

function decorate(mark: Underline) {
  return Decoration.mark({ class: `polynb-underline ${classOf(mark)}` }).range(mark.from, mark.to);
}

function withCode(text: string): (Node | string)[] {
  const code = (textContent: string) => Object.assign(document.createElement('code'), { textContent });
  return text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? code(part) : part));
}

function explain(marks: Underline[], at: number): Tooltip | null {
  const here = marks.filter(({ from, to }) => from <= at && at <= to);
  if (!here.length) {
    return null;
  }
  const dom = document.createElement('div');
  dom.className = 'polynb-hover';
  for (const mark of here) {
    const section = dom.appendChild(document.createElement('section'));
    section.className = classOf(mark);
    for (const [tag, text] of [['b', mark.title], ['p', mark.message], ['small', mark.hint]] as const) {
      if (text) {
        section.appendChild(document.createElement(tag)).append(...withCode(String(text)));
      }
    }
  }
  const [pos, end] = [Math.max(...here.map(mark => mark.from)), Math.min(...here.map(mark => mark.to))];
  return { pos, end, create: () => ({ dom, offset: { x: 0, y: 5 } }) };
}
