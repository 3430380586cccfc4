// The views of one witness, or of a machine that has none, joined by one cursor.

import { Cursor } from './cursor';
import { h, onKeys, set } from './dom';
import { flowView } from './flow';
import { GraphPanel } from './graph/panel';
import { inspectorView } from './inspector';
import { instanceTableView } from './instance-table';
import type { Kernel } from './kernel';
import { lassoView } from './lasso';
import type { Entry, Machine, View } from './schema';
import { sequenceView } from './sequence/view';
import { sourceView } from './source';
import { stepperView } from './stepper';
import { tableView } from './table';

const PAGE = 10;

export function explorerView(view: View, machine: Machine, entry: Entry | null, kernel: Kernel): HTMLElement {
  const trace = entry?.trace ?? null;
  const cursor = new Cursor(trace);
  const source = view.sources[machine.source ?? -1];
  const [first] = machine.scenes;
  const wanted = view.graphsOnly && first?.request.by.length ? null : (trace?.graph ?? null);
  // A witness that names no picture does not run through this machine's states.
  const graph = first && (!trace || trace.graph) ? new GraphPanel(machine, first, wanted, cursor, kernel) : null;
  const together = trace !== null && trace.lifelines.length > 0;
  const steps = trace && !view.graphsOnly ? (together ? instanceTableView(cursor, trace) : tableView(cursor)) : null;
  const path = view.flow?.paths[entry?.path ?? -1];

  const element = h(
    'div',
    'pn-explorer',
    trace && h('div', 'pn-bar', stepperView(cursor), steps && steps.filter),
    view.flow && path ? flowView(view.flow, path, cursor) : null,
    steps && together && sequenceView(cursor, trace),
    steps && cursor.loop > 0 && lassoView(cursor),
    steps && h('div', 'pn-panes', steps.table, source ? sourceView(view.sources, source, cursor, entry?.at ?? 0) : null),
    ...(trace?.remarks ?? []).map(remark => h('div', 'pn-remark', remark)),
    trace && trace.footnotes.length > 0 && h('div', 'pn-remark pn-block', trace.footnotes.join('\n')),
    graph && graph.element,
    !trace?.proposals && inspectorView(cursor, kernel, machine.name, picked => graph && graph.actionFor(picked))
  );
  if (trace) {
    const by = (rows: number) => () => cursor.goTo(cursor.index + rows);
    onKeys(element, {
      ArrowLeft: by(-1),
      ArrowUp: by(-1),
      ArrowRight: () => cursor.forward(),
      ArrowDown: () => cursor.forward(),
      PageUp: by(-PAGE),
      PageDown: by(PAGE),
      Home: () => cursor.goTo(0),
      End: () => cursor.goTo(cursor.last)
    });
  }
  // A click anywhere in it gives it the keys.
  return set(element, { tabindex: -1 });
}
