// The Review view: a list, and under it the chosen item's evidence, notes and acceptance.
// Signing, a test and a fix to a file ask Python, whose answer is the whole view again.

import { button, type Child, fill, h, numeral, prose, set } from '../dom';
import { explanation } from '../entry';
import { explorerView } from '../explorer';
import { type Apply, fixesView, say, sayOutcome } from '../fixes';
import { failureText, type Kernel, MIME } from '../kernel';
import { Listbox, refocus } from '../listbox';
import { fail } from '../readers';
import { type Entry, readView, type View } from '../schema';
import { testView } from '../test-file';
import { comparisonView, verdictView } from '../verdict';
import { itemCells, progressView, statusView } from './list';
import { itemsWith, NoteForm, notesView, union } from './notes';
import { type Item, type Reply, reply, type Review } from './schema';

const LONGEST_NOTE = 20_000;
const NO_KERNEL = 'That needs a kernel: run the notebook.';

const sentence = (words: string) => `${words.charAt(0).toUpperCase()}${words.slice(1)}.`;
const asking = (label: string, press: () => void, classes = '') => set(button(`pn-button pn-asks ${classes}`, press, label), { 'data-key': label });

export function reviewView(first: View, firstReview: Review, kernel: Kernel, orMessage: (build: () => HTMLElement) => HTMLElement): HTMLElement {
  let [view, review] = [first, firstReview];
  let chosen: Item | undefined;
  let busy = false;
  // Kept while the entries stay the same, so that a note or a signature leaves each witness at its step.
  const evidence = new Map<string, HTMLElement>();

  const [top, bar, gaps] = [h('div', 'pn-stack'), h('div', 'pn-bar'), h('div', 'pn-review-gaps')];
  const [heading, shown, notes, acceptance, test] = [h('div'), h('div'), h('ol'), h('div', 'pn-review-pane'), h('div', 'pn-review-test')];
  const where = h('div', 'pn-quiet pn-review-small');
  const tests = h('div', 'pn-fields pn-review-export');
  const said = set(h('div', 'pn-said'), { role: 'status' });
  const form = new NoteForm(review.reviewer, kind => attempt(item => write(item, kind), inNotebook() === null));
  const list = new Listbox<Item>('Findings', itemCells, item => {
    fill(said);
    draw(item.id);
  });
  const panes = h('div', 'pn-panes', h('div', 'pn-review-pane', h('div', 'pn-label', 'Notes'), notes, form.element, where), acceptance);
  const detail = h('div', 'pn-review-detail', h('div', 'pn-review-evidence', heading, shown), panes);
  const frame = h('div', 'pn-explorer pn-review', bar, gaps, list.element, detail, said, tests, test);

  const inNotebook = () => (review.kept === 'project' ? null : kernel.notebook);

  /** Rejects with words for the reader. */
  async function ask(question: object): Promise<Reply> {
    if (!kernel.ask) throw new Error(NO_KERNEL);
    const answer = reply(JSON.parse(await kernel.ask({ notes: inNotebook()?.notes() ?? [], ...question })));
    const next = readView(answer.forms[MIME]);
    if (!next.review) fail('a review');
    keepNotes(answer.notes);
    if (JSON.stringify(next) !== JSON.stringify(view)) {
      if (JSON.stringify([next.entries, next.sources]) !== JSON.stringify([view.entries, view.sources])) evidence.clear();
      [view, review] = [next, next.review];
      kernel.keep(answer.forms);
      draw();
    }
    if (answer.failed) throw new Error(answer.message);
    return answer;
  }

  function keepNotes(more: unknown[]): void {
    const notebook = inNotebook();
    const kept = notebook?.notes() ?? [];
    const all = union(kept, more);
    if (all.length > kept.length) notebook?.keepNotes(all);
  }

  /** The kernel is asked one thing at a time. Work that does without it never waits. */
  function attempt(work: (item: Item) => Promise<string>, asks = true): void {
    if (!chosen || (asks && busy)) return;
    if (asks) set(frame, { 'aria-busy': (busy = true) });
    void sayOutcome(said, work(chosen)).then(() => asks && set(frame, { 'aria-busy': (busy = false) }));
  }

  /** With the digest, so that Python does nothing to a module other than the one that was shown. */
  const about = ({ id, digest }: Item, method: string, parts: object = {}) => ask({ method, item: id, digest, ...parts });

  async function write(item: Item, kind: string): Promise<string> {
    const [text, by] = [form.text.value.trim(), form.by.value.trim()];
    if ([...text].length > LONGEST_NOTE) throw new Error(`A note has at most ${numeral(LONGEST_NOTE)} characters. Split this one.`);
    const lacking = kind === 'note' && !text ? form.text : !by ? form.by : null;
    lacking?.focus();
    if (lacking) throw new Error(lacking === form.by ? 'Give your name, so that the author knows whose note it is.' : 'Write the note first.');
    const notebook = inNotebook();
    if (!notebook) {
      await about(item, 'note', { kind, text, by });
      form.clear(item.id);
      return 'Noted.';
    }
    const { id, title, module, digest } = item;
    const at = new Date().toISOString().replace(/\.\d+/, '');
    notebook.keepNotes([...notebook.notes(), { finding: id, kind, text, by, title, module, digest, at }]);
    form.clear(item.id);
    draw();
    sync();
    return 'Noted. Save the notebook to keep it.';
  }

  /** Not awaited, since a busy kernel must not hold up a note. */
  function sync(): void {
    if (kernel.ask && inNotebook()?.notes().length) ask({}).catch(failure => say(said, failureText(failure), true));
  }

  function evidenceView(item: Item): HTMLElement {
    const entries = item.entries.flatMap(number => view.entries[number] ?? []);
    const toFile: Apply = async (fix, value) => {
      const { message } = await about(item, 'fix', { fix: fix.id, value: value || null });
      // The fix's own place for words goes when the view is drawn again.
      say(said, message, false);
      return message;
    };
    const ofEntry = (entry: Entry): Child[] => {
      const machine = entry.trace && view.machines[entry.machine ?? -1];
      const fixes = item.cannotFix ? entry.fixes.map(fix => ({ ...fix, remark: item.cannotFix })) : entry.fixes;
      const witness = machine ? orMessage(() => explorerView(view, machine, entry, kernel)) : null;
      return [...explanation(entry), witness, fixesView(fixes, kernel, item.cannotFix || kernel.inPage ? null : toFile)];
    };
    const unsaved = item.kind !== 'gone' && !entries.length && h('div', 'pn-quiet', 'This output has no room for it. Print the review’s report to see it.');
    return h('div', `pn-entry ${item.kind === 'error' ? 'pn-refused' : 'pn-findings'}`, ...entries.flatMap(ofEntry), unsaved);
  }

  function acceptanceView(item: Item): Child[] {
    const people = set(h('select', 'pn-typed', ...review.people.map(person => new Option(person, person))), { 'aria-label': 'Who signs', 'data-key': 'who' });
    if (review.people.includes(form.by.value.trim())) people.value = form.by.value.trim();
    const sign = () => attempt(async () => (await about(item, 'sign', { by: people.value || null })).message);
    const signable = item.kind === 'finding' && item.status !== 'accepted' && !item.cannotSign;
    const facts = item.signing.flatMap(([label, value]) => [h('dt', '', label), h('dd', /[0-9a-f]{64}$/.test(value) ? 'pn-review-digest' : '', ...prose(value))]);
    return [
      h('div', 'pn-label', 'Acceptance'),
      item.status === 'accepted'
        ? h('div', 'pn-review-standing pn-clean', ...prose(sentence(item.why)))
        : item.status === 'sign again' && h('div', 'pn-review-standing pn-inconclusive', ...prose(sentence(item.why))),
      signable && h('div', '', 'Your signature lets this finding stand in a build. It covers:'),
      signable && h('dl', 'pn-facts', ...facts),
      signable && h('div', 'pn-fields', review.people.length > 0 && h('label', 'pn-field', 'As', people), asking('Sign acceptance', sign, 'pn-primary')),
      !signable && item.status !== 'accepted' && h('div', 'pn-quiet', ...prose(sentence(item.cannotSign || 'there is nothing to accept')))
    ];
  }

  const exporting = (method: string) => () =>
    attempt(async item => {
      const answer = await about(item, method);
      if (answer.test && item.id === chosen?.id) fill(test, testView(answer.test, 'test_finding.py'));
      return answer.message;
    });
  fill(tests, h('b', '', 'Failing test'), asking('Show the test', exporting('test')), asking('Write it to a file', exporting('export_test')));

  function draw(id = chosen?.id): void {
    const active = document.activeElement;
    const held = frame.contains(active);
    const items = itemsWith(review, inNotebook()?.notes() ?? []);
    const before = chosen;
    chosen = items.find(item => item.id === id) ?? items[0];
    if (chosen?.id !== before?.id) fill(test);
    fill(top, view.verdict && verdictView(view.verdict), view.comparison && comparisonView(view.comparison));
    const kernelless = !kernel.ask && items.length > 0 && h('div', 'pn-quiet pn-review-saved', `${inNotebook() ? 'Signing' : 'New notes, signing'}, tests and fixes to files need a kernel: run the notebook.`);
    fill(bar, h('div', 'pn-fields', h('b', '', 'Review'), items.length === 0 && h('span', '', review.summary)), progressView(items), kernelless);
    fill(gaps, ...review.gaps.map(gap => h('div', '', h('b', '', 'Not covered '), ...prose(gap)))).hidden = !review.gaps.length;
    frame.classList.toggle('pn-review-live', kernel.ask !== null);
    list.draw(items, chosen);
    detail.hidden = !chosen;
    tests.hidden = !chosen?.hasTest;
    if (!chosen) return;

    const why = !['accepted', 'sign again'].includes(chosen.status) && chosen.why;
    fill(heading, h('div', 'pn-heading', h('b', '', chosen.title), statusView(chosen), h('span', 'pn-place', chosen.place)), why && h('div', 'pn-quiet', ...prose(sentence(why))));
    const seen = evidence.get(chosen.id) ?? evidenceView(chosen);
    evidence.set(chosen.id, seen);
    if (seen.parentNode !== shown) fill(shown, seen);
    fill(notes, ...notesView(chosen));
    form.turnTo(chosen);
    form.element.hidden = !kernel.ask && !inNotebook();
    fill(where, ...prose(review.keptWords));
    fill(acceptance, ...acceptanceView(chosen));
    if (held) refocus(frame, active, list.element);
  }

  kernel.follow(() => {
    draw();
    sync();
  });
  return h('div', 'pn-stack', top, frame);
}
