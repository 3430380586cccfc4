// A whole output, from its saved form.

import { outcomeView } from './board/status';
import { boardView } from './board/view';
import { counted, h, isForTyping, prose } from './dom';
import { entryView, witnessedView } from './entry';
import { explorerView } from './explorer';
import { fixesView } from './fixes';
import { flowView } from './flow';
import { failureText, Kernel } from './kernel';
import { policyView } from './policy';
import { reviewView } from './review/view';
import { type Entry, readView, type View } from './schema';
import { simulatorView } from './simulator/view';
import { comparisonView, verdictView } from './verdict';

/** A payload that cannot be read gives a message, and `plain`, the result as text. */
export function render(payload: unknown, plain: string, kernel: Kernel): HTMLElement {
  const orMessage = (build: () => HTMLElement) => {
    try {
      return build();
    } catch (failure) {
      const message = `This output is damaged, or from a later polynb, and cannot be drawn (${failureText(failure)}).`;
      return h('div', 'pn-damaged', h('div', '', message), plain !== '' && h('div', 'pn-excerpt pn-block', plain));
    }
  };
  // Without these classes, MathJax would typeset whatever stands between two dollar signs.
  const root = h('div', 'pn tex2jax_ignore mathjax_ignore', orMessage(() => contents(readView(payload), kernel, orMessage)));
  root.addEventListener('keydown', keepKeys);
  return root;
}

function contents(view: View, kernel: Kernel, orMessage: (build: () => HTMLElement) => HTMLElement): HTMLElement {
  if (view.simulator) return simulatorView(view.simulator, kernel);
  if (view.review) return reviewView(view, view.review, kernel, orMessage);
  if (view.board) return boardView(view.board, kernel, inner => orMessage(() => contents(readView({ version: 1, view: inner }), kernel, orMessage)));
  // A promotion's check is of a text that was never written, so no kernel knows its states.
  if (view.promotion) kernel = new Kernel('To see it, put the rule in the program and check that.');
  const witnessed = view.machines.map((_, index) => view.entries.filter(entry => entry.trace && entry.machine === index));
  const leading = witnessed.map(entries => entries.find(entry => entry.severity === 'finding') ?? entries[0]);
  const ofEntry = (entry: Entry) => {
    const machine = entry.trace && view.machines[entry.machine ?? -1];
    const fixes = fixesView(entry.fixes, kernel);
    if (!machine) return entryView(entry, fixes);
    return witnessedView(entry, leading.includes(entry), () => orMessage(() => explorerView(view, machine, entry, kernel)), fixes);
  };
  const element = h('div', 'pn-stack', view.promotion && outcomeView(view.promotion), view.verdict && verdictView(view.verdict), view.comparison && comparisonView(view.comparison));
  for (const entry of view.entries) element.append(ofEntry(entry));
  if (view.moreEntries) element.append(h('div', 'pn-quiet', `and ${counted(view.moreEntries, 'other')}; print the report to see all`));
  // A finding with a path shows the flow with its witness.
  if (view.flow && !leading.some(entry => entry?.path != null)) {
    element.append(h('div', 'pn-explorer', flowView(view.flow, view.flow.paths[0] ?? null, null)));
  }
  element.append(...view.policies.map(policyView), ...view.remarks.map(remark => h('div', 'pn-quiet', ...prose(remark))));
  view.machines.forEach((machine, index) => {
    if (!leading[index] && machine.scenes.length) element.append(explorerView(view, machine, null, kernel));
  });
  return element;
}

/** In a notebook, plain keys are commands: `dd` deletes the cell. Escape, and chords such as Shift+Enter, still pass. */
function keepKeys(event: KeyboardEvent): void {
  const chord = event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.key === 'Enter');
  const typing = isForTyping(event.target);
  if (event.key !== 'Escape' && (!chord || (typing && /^[acvxyz]$/i.test(event.key)))) event.stopPropagation();
}
